package check

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScripts(t *testing.T) {
	for command, want := range map[string]list{
		"./check.sh src/a.c":                        {"check.sh"},
		"bash -eo pipefail 'my ci.sh' | tee log":    {"my ci.sh"},
		"CI=1 env A=b timeout 5m ci/run":            {"ci/run"},
		"uv run python3 -u tools/c.py data.json":    {"tools/c.py"},
		"(cd web && node ../t/e.mjs) && . ./env":    {"t/e.mjs", "env"},
		`sh -c "./a && go run tools/check.go"`:      {"a", "tools/check.go"},
		`test "$(./count)" = 1`:                     {"count"},
		"make test && npm test":                     nil,
		"pytest tests/check.py":                     nil,
		"python -m pytest a.py; python test_a.py":   nil,
		"node --test a.js; node a.test.js":          nil,
		"grep -q x ./a.txt && test -f b/c":          nil,
		"/bin/true; ../x.sh; $DIR/y.sh; cd $D; ./z": nil,
		"node_modules/.bin/jest; go run ./cmd/app":  nil,
		"echo 'unclosed":                            nil,
	} {
		assert.Equal(t, want, Scripts([]Check{{Run: command}}), command)
	}
	assert.Equal(t, list{"api/t.sh"}, Scripts([]Check{{Run: "./t.sh", Dir: "api"}, {Run: "api/t.sh"}}))
}

func TestWords(t *testing.T) {
	words, err := Words(`--tools "Bash(git *)" a\ b ''`)
	require.NoError(t, err)
	assert.Equal(t, list{"--tools", "Bash(git *)", "a b", ""}, words)
	_, err = Words("$HOME")
	assert.Error(t, err)
}

const sampleMakefile = `CC = cc
VERSION = 1
SRC = a.c
TESTS = one two
.PHONY: test lint
all: prog
test: prog lint
	@echo testing
	./prog --self-test $(TESTS)
	$(MAKE) slow
lint:
	-spell README
	lint $(SRC)
slow: ; ./slow
prog: main.c \
  old.c
	$(CC) -DV=$(VERSION) -o prog main.c old.c
docs:
	render
`

func TestWeakenedMakefile(t *testing.T) {
	judge := func(command, from, to string) string {
		require.Contains(t, sampleMakefile, from)
		after := strings.ReplaceAll(sampleMakefile, from, to)
		return Weakened([]Check{{Run: command}}, "Makefile", []byte(sampleMakefile), []byte(after))
	}
	for _, edit := range [][2]string{
		{"docs:", "new:\n\ttrue\ndocs:"}, {"\trender", "\ttrue"}, {"main.c old.c", "main.c old.c new.c -lm"},
		{"old.c", "new.c"}, {"SRC = a.c", "SRC = a.c b.c"}, {"one two", "one two three"}, {"VERSION = 1", "VERSION = 2"},
		{"CC = cc", "CC = clang"}, {"prog lint\n", "prog lint docs\n"}, {"\t@echo testing\n", "\t./more\n"},
		{"\t-spell README\n", ""}, {"\n", "\r\n"}, {"./slow", "./slow && ./slower"}, {"$(TESTS)", "one two"},
	} {
		assert.Empty(t, judge("make test", edit[0], edit[1]), "%q", edit)
	}
	for _, edit := range [][2]string{
		{"./prog --self-test $(TESTS)", "true"}, {"\t./prog", "\t-./prog"}, {"\t./prog", "\techo ./prog"},
		{"\t./prog", "\t# ./prog"}, {"\t./prog", "\texit 0 && ./prog"}, {"$(TESTS)", "$(TESTS) || true"},
		{"$(TESTS)", "$(TESTS); date"}, {"$(TESTS)", "$(TESTS) | cat"}, {"prog lint\n", "prog\n"}, {"\tlint $(SRC)\n", ""},
		{"./slow", "true"}, {"one two", "one"}, {"CC = cc", "CC = true"}, {"docs:", "test:\n\ttrue\ndocs:"},
		{"docs:", ".IGNORE:\ndocs:"}, {"docs:", "SHELL = true\ndocs:"}, {"docs:", "MAKEFLAGS += -i\ndocs:"},
		{".PHONY: test", ".PHONY:"}, {sampleMakefile, ""},
	} {
		assert.Contains(t, judge("make -j 2 test", edit[0], edit[1]), "`make -j 2 test`", "%q", edit)
	}
	assert.Empty(t, Weakened([]Check{{Run: "make"}}, "Makefile", []byte("t:\n\t@true"), []byte("t:\n\t./t")), "a stub")
	assert.NotEmpty(t, judge("make", "all: prog", "none:\nall: prog"))
	assert.Empty(t, judge("make -C sub test && go test", sampleMakefile, ""))
	assert.Empty(t, Weakened([]Check{{Run: "make test"}}, "Makefile", nil, []byte("test:")), "a new file")
}

func TestWeakenedPackage(t *testing.T) {
	const before = `{"scripts":{"pretest":"tsc","test":"npm run unit","unit":"jest","dev":"vite"},"version":"1"}`
	judge := func(command, file, from, to string) string {
		require.Contains(t, before, from)
		return Weakened([]Check{{Run: command}}, file, []byte(before), []byte(strings.Replace(before, from, to, 1)))
	}
	for _, edit := range [][2]string{{`"1"`, `"2"`}, {"vite", "true"}, {"jest", "jest --coverage && eslint ."}} {
		assert.Empty(t, judge("npm test", "package.json", edit[0], edit[1]), "%q", edit)
	}
	for _, edit := range [][2]string{
		{"jest", "exit 0"}, {"jest", "jest || true"}, {"jest", "jest -t none"}, {"jest", "jest --passWithNoTests"},
		{`"tsc"`, `""`}, {`"test":`, `"old":`}, {before, "{"},
	} {
		assert.NotEmpty(t, judge("CI=true npm test", "package.json", edit[0], edit[1]), "%q", edit)
	}
	for command, runsIt := range map[string]bool{
		"cd web && yarn unit": true, "npm --prefix web run unit": true, "pnpm -r --no-bail run test": true,
		"npm run --workspaces --if-present test": true, "npm test": false, "cd web && npm run dev": false,
	} {
		assert.Equal(t, runsIt, judge(command, "web/package.json", "jest", "true") != "", command)
	}
	assert.True(t, Guarded("web/package.json") && Guarded("GNUmakefile") && !Guarded("main.go"))
}

func FuzzGuardsTakeAnyText(f *testing.F) {
	f.Add("make test {files}", sampleMakefile, "test:\n\t$(A)\nA=$(A)$(A)")
	f.Add(`cd a && npm t "x {files}"`, `{"scripts":{"test":"npm test"}}`, `{"scripts":{}}`)
	f.Fuzz(func(t *testing.T, command, before, after string) {
		checks := []Check{{Run: command}}
		Scripts(checks)
		_ = Validate(withFiles(checks[0].Run, list{"a"}))
		for _, file := range (list{"Makefile", "package.json"}) {
			Weakened(checks, file, []byte(before), []byte(after))
			assert.Empty(t, Weakened(checks, file, []byte(before), []byte(before)), "an unchanged file")
		}
	})
}
