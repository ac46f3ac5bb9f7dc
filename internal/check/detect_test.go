package check

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/job/jobtest"
)

type files map[string]string

func (f files) write(t testing.TB) (root string, names []string) {
	t.Helper()
	root = t.TempDir()
	for name, text := range f {
		require.NoError(t, os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	return root, slices.Collect(maps.Keys(f))
}

func spelled[T fmt.Stringer](items []T) []string {
	var out []string
	for _, item := range items {
		out = append(out, item.String())
	}
	return out
}

type list = []string

const (
	goBuild = "go build -o /dev/null ./..."
	pytest  = "python3 -m pytest --continue-on-collection-errors"
	green   = " || [ $? -eq 5 ]"
)

func TestDetectForRowPlans(t *testing.T) {
	for name, c := range map[string]struct {
		files              files
		task, phase, final list
	}{
		"nothing": {files: files{"README.md": "", "tools/x.py": ""}},
		"go": {
			files: files{"go.mod": "", "a.go": "", "testdata/m/go.mod": "", "examples/e/go.mod": "", "vendor/v/go.mod": ""},
			task:  list{goBuild, "go vet ./..."}, phase: list{"go test ./..."},
		},
		"go workspace": {
			files: files{"go.work": "use (\n./a\n./b\n// ./c\n)", "a/go.mod": "", "a/a.go": "", "b/go.mod": ""},
			task:  list{"go build -o /dev/null ./a/... ./b/...", "go vet ./a/... ./b/..."},
			phase: list{"go test ./a/... ./b/..."},
		},
		"bare make": {
			files: files{"Makefile": "all test: x\n\t./t", "lib/Makefile": "test:"},
			task:  list{"make test", "cd lib && make test"}, final: list{"cd lib && make test"},
		},
		"recursive make": {
			files: files{"Makefile": "test:\n\t$(MAKE) -C lib test", "lib/Makefile": "test:"}, task: list{"make test"},
		},
		"make check, far down": {
			files: files{"Makefile": "include $(wildcard mk/*.mk)", "mk/a.mk": "include b Makefile", "b": "check:\n\tx"},
			task:  list{"make check"},
		},
		"make without test": {files: files{"Makefile": "test := 1\n.PHONY: test\ntest-all:\n\techo test: x\n"}},
		"make by include":   {files: files{"Makefile": "include t.mk", "t.mk": "test:\n\tx"}, task: list{"make test"}},
		"npm placeholder": {
			files: files{"package.json": `{"scripts":{"test":"echo \"Error: no test specified\" && exit 1"}}`},
		},
		"npm test only": {
			files: files{"package.json": "\ufeff" + `{"scripts":{"test":"node t"}}`}, task: list{"npm test"},
		},
		"pnpm": {
			files: files{
				"package.json":   `{"scripts":{"test":"vitest","lint":"eslint .","build":"tsc -b && vite build"}}`,
				"pnpm-lock.yaml": "", ".gitignore": "/dist/\n",
			},
			task: list{"pnpm run build", "pnpm run lint"}, phase: list{"CI=true pnpm test"},
		},
		"scripts that write files": {
			files: files{
				"package.json":  `{"scripts":{"build":"tsc","lint":"eslint --fix ."},"devDependencies":{"typescript":"5"}}`,
				"tsconfig.json": "{}",
			},
			task: list{"npm run build", "npm run lint"},
		},
		"typescript": {
			files: files{"package.json": `{"devDependencies":{"typescript":"5"}}`, "tsconfig.json": "{}"},
			task:  list{"npx --no-install tsc --noEmit"},
		},
		"a workspace's member in a folder of tests": {
			files: files{"package.json": `{"workspaces":["tests"]}`, "tests/package.json": `{"scripts":{"test":"x"}}`},
			task:  list{"npm run --workspaces --if-present test"},
		},
		"a broken package.json": {files: files{"package.json": `{"scripts":{"test":"x",}}`}, task: list{"npm test"}},
		"a large package.json": {
			files: files{"package.json": `{"a":"` + strings.Repeat("x", 2<<20) + `","scripts":{"test":"x"}}`},
			task:  list{"npm test"},
		},
		"a Makefile past the limit": {
			files: files{"Makefile": "#" + strings.Repeat("x", manifestLimit) + "\ntest:"},
			task:  list{refusal("Makefile is larger than the 16 MB that detection reads")},
		},
		"go workspace with a module of tests": {
			files: files{"go.work": "use ./tests", "tests/go.mod": "", "tests/a.go": ""},
			task:  list{"go build -o /dev/null ./tests/...", "go vet ./tests/..."}, phase: list{"go test ./tests/..."},
		},
		"a crate that mentions fuzzing": {
			files: files{"Cargo.toml": "# see cargo-fuzz", "fuzz/Cargo.toml": "[package.metadata]\ncargo-fuzz = true"},
			task:  list{"cargo check"}, phase: list{"cargo test --no-fail-fast"},
		},
		"bun runs the script": {
			files: files{"package.json": `{"scripts":{"test":"node t"}}`, "bun.lock": ""}, task: list{"bun run test"},
		},
		"watch mode": {
			files: files{"package.json": `{"scripts":{"test":"jest --watchAll -w 2"}}`},
			task:  list{`export CI=true PATH="$PWD/node_modules/.bin:$PATH" && jest -w 2`},
		},
		"watch mode beside a script for CI": {
			files: files{"package.json": `{"scripts":{"test":"mocha -w","test:ci":"mocha"}}`}, task: list{"npm run test:ci"},
		},
		"workspace counts once": {
			files: files{
				"package.json":     `{"workspaces":["p/*"],"scripts":{"lint":"eslint ."}}`,
				"p/a/package.json": `{"scripts":{"test":"node t","lint":"x"}}`, "p/b/package.json": `{}`,
			},
			task: list{"npm run lint"}, phase: list{"npm run --workspaces --if-present test"},
		},
		"workspace with a placeholder": {
			files: files{
				"package.json":     `{"workspaces":{"packages":["p/*"]}}`,
				"p/a/package.json": `{"scripts":{"test":"node t"}}`, "p/b/package.json": `{"scripts":{"test":"echo no"}}`,
			},
			task: list{"(cd p/a && npm test)"},
		},
		"unittest outside a package": {
			files: files{"tests/test_a.py": "import unittest"}, task: list{"python3 -m unittest discover -s tests" + green},
		},
		"unittest in a package": {
			files: files{"tests/test_a.py": "", "tests/__init__.py": ""}, task: list{"python3 -m unittest discover" + green},
		},
		"pytest by style": {files: files{"test_a.py": "def test_a(): pass"}, task: list{pytest + green}},
		"uv with tools": {
			files: files{"pyproject.toml": "[project]\n[tool.ruff]\n[tool.mypy]\nfiles=[]\n[tool.pytest]", "uv.lock": ""},
			task:  list{"uv run --frozen ruff check .", "uv run --frozen python3 -m mypy"},
			phase: list{"uv run --frozen " + pytest + green},
		},
		"python tool settings alone": {files: files{"pyproject.toml": "[tool.codespell]", "docs/requirements.txt": "x"}},
		"cargo workspace": {
			files: files{"Cargo.toml": "[workspace]\nmembers=['a']", "a/Cargo.toml": "[package]"},
			task:  list{"cargo check --workspace"}, phase: list{"cargo test --workspace --no-fail-fast"},
		},
		"elixir umbrella": {
			files: files{"mix.exs": "apps_path: \"apps\"\n{:credo, \"1\"}", ".formatter.exs": "", "apps/a/mix.exs": ""},
			task:  list{"mix format --check-formatted", "mix compile --warnings-as-errors"},
			phase: list{"mix test --stale", "mix credo"}, final: list{"mix test"},
		},
		"monorepo": {
			files: files{"my api/go.mod": "", "my api/a.go": "", "web/package.json": `{"scripts":{"test":"node t"}}`},
			task:  list{"cd 'my api' && " + goBuild, "cd 'my api' && go vet ./...", "cd web && npm test"},
			phase: list{"cd 'my api' && go test ./..."},
			final: list{
				"cd 'my api' && " + goBuild, "cd 'my api' && go vet ./...", "cd 'my api' && go test ./...", "cd web && npm test",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			root, names := c.files.write(t)
			set := Detect(root, names, true)
			assert.Equal(t, c.task, spelled(set.Task), "task")
			assert.Equal(t, c.phase, spelled(set.Phase), "phase")
			assert.Equal(t, c.final, spelled(set.Final), "final")

			whole := Detect(root, names, false)
			assert.ElementsMatch(t, slices.Concat(c.task, c.phase), spelled(whole.Task), "other plans run all per task")
			assert.Empty(t, whole.Phase)
		})
	}
}

func TestATestScriptIsNeverDropped(t *testing.T) {
	const inline = `export PATH="$PWD/node_modules/.bin:$PATH" && `
	for script, want := range map[string]string{
		"lint --fix && node t":                   "npm test",
		"prettier --write . && node t":           "npm test",
		"mocha test/chokidar.js test/nodemon.js": "npm test",
		"npm run nowatch":                        "npm test",
		"echo 'no test specified yet' && node t": "npm test",
		"echo broken && exit 1":                  "npm test",
		"nodemon -e js --exec 'mocha -R dot' -q": inline + "mocha -R dot",
		"nodemon t.js":                           inline + "node t.js",
		"onchange 'src/**' -- mocha":             inline + "mocha",
		"chokidar 'src/**' -c 'mocha'":           inline + "mocha",
		"tsx watch t.ts":                         inline + "tsx t.ts",
		"cypress open":                           inline + "cypress run",
		"node lint && npm run watch":             inline + "node lint && (mocha )",
		"nodemon --config tests.json":            refusal("the script test only watches for changes, and would never end"),
	} {
		text := fmt.Sprintf(`{"scripts":{"test":%q,"watch":"mocha --watch ","nowatch":"mocha"}}`, script)
		root, names := files{"package.json": text}.write(t)
		assert.Equal(t, list{want}, spelled(Detect(root, names, false).Task), script)
	}
	root, names := files{"package.json": `{"scripts":{"pretest":"a","test":"mocha -w","posttest":"b"}}`}.write(t)
	assert.Equal(t, list{inline + "npm run pretest && mocha && npm run posttest"}, spelled(Detect(root, names, false).Task))
}

func TestPytestIsFoundInAnyTestFile(t *testing.T) {
	tree := files{"test_z.py": "def test_z(): pass"}
	for i := range 200 {
		tree[fmt.Sprintf("test_%d.py", i)] = "import unittest"
	}
	root, names := tree.write(t)
	assert.Equal(t, list{pytest + green}, spelled(Detect(root, names, false).Task))
}

func TestWhatDetectionLeavesOutIsNamed(t *testing.T) {
	root, names := files{
		"web/package.json": `{"scripts":{"test":"npm run test:unit","test:unit":"a","test:e2e":"b","test:watch":"c",` +
			`"lint":"run-s lint:*","lint:css":"d","start":"e"}}`,
		"Makefile":              "test: test-a\ntest-a:\ntest-slow:\nlint:\ninstall:\n",
		"c/Makefile":            "A=$(B)\nB=$(C)\nC=$(D)\nD=$(E)\nE=test\n$(A):\n",
		"tests/e2e/go.mod":      "",
		"tests/fixtures/go.mod": "", "vendor/a/test/package.json": "",
	}.write(t)
	assert.Equal(t, list{"cd web && npm run test:e2e", "make lint", "make test-slow", "c/Makefile", "tests/e2e/go.mod"},
		Omitted(root, names))
}

func TestSubprojectsRunOnlyWhenTheyChange(t *testing.T) {
	root, names := files{"a[1]/Makefile": "test:", "b/Makefile": "test:"}.write(t)
	set := Detect(root, names, false)
	assert.Equal(t, list{"cd 'a[1]' && make test"}, spelled(Select(set.Task, list{"a[1]/x/y.c", "bb/z"})))
	assert.Len(t, Select(set.Final, nil), 2)
	for _, c := range set.All() {
		assert.Empty(t, c.Paths, "All keeps the widest scope")
	}
}

func TestDetectSetup(t *testing.T) {
	const deps = `{"dependencies":{"a":"1"}}`
	for name, c := range map[string]struct {
		files files
		run   string
		locks list
	}{
		"npm":  {files{"package.json": deps, "package-lock.json": ""}, "npm ci", list{"package-lock.json"}},
		"bare": {files{"package.json": deps}, "npm install --no-package-lock", list{"package.json"}},
		"pnpm": {files{"w/package.json": deps, "w/pnpm-lock.yaml": ""}, "cd w && pnpm install", list{"w/pnpm-lock.yaml"}},
		"yarn": {files{"package.json": deps, "yarn.lock": ""}, "yarn install --frozen-lockfile", list{"yarn.lock"}},
		"new yarn": {
			files{"package.json": deps, "yarn.lock": "#\n__metadata:"}, "yarn install --immutable", list{"yarn.lock"},
		},
		"bun": {files{"package.json": deps, "bun.lockb": ""}, "bun install --frozen-lockfile", list{"bun.lockb"}},
		"uv": {
			files{"pyproject.toml": "[project.optional-dependencies]\ntest=[]\ngpu=[]\n[project]", "uv.lock": ""},
			"uv sync --frozen --compile-bytecode --extra test &&", list{"uv.lock"},
		},
		"poetry": {files{"pyproject.toml": "[tool.poetry]", "poetry.lock": ""}, "poetry install", list{"poetry.lock"}},
		"requirements": {
			files{"a.py": "", "requirements.txt": "a", "requirements/dev.txt": "b", "requirements-gpu.txt": "c"},
			"-r requirements.txt -r requirements/dev.txt", list{"requirements.txt", "requirements/dev.txt"},
		},
		"package": {
			files{"pyproject.toml": "[build-system]\n[project]\n[project.optional-dependencies]\ndev=['a']"},
			"-e '.[dev]'", list{"pyproject.toml"},
		},
		"application": {
			files{"pyproject.toml": "[project]\ndependencies=['a>=1']\n[dependency-groups]\ndev=[{include-group='x'}]\nx=['b']"},
			" b 'a>=1'", list{"pyproject.toml"},
		},
		"mix": {files{"mix.exs": "", "mix.lock": ""}, "mix deps.get --check-locked", list{"mix.exs", "mix.lock"}},
	} {
		t.Run(name, func(t *testing.T) {
			steps := DetectSetup(c.files.write(t))
			require.Len(t, steps, 1)
			assert.Contains(t, steps[0].String(), c.run)
			assert.Equal(t, c.locks, steps[0].Locks)
		})
	}
	ready := files{"go.mod": "", "package.json": "{}", "Cargo.toml": "", ".gitignore": "target"}
	assert.Empty(t, DetectSetup(ready.write(t)))
}

func TestStampFollowsCommandsAndLocks(t *testing.T) {
	root, names := files{"yarn.lock": "1", "package.json": "", "a.js": "", "testdata/go.sum": ""}.write(t)
	steps := []Step{{Run: "install", Locks: LockFiles(names)}}
	require.Equal(t, list{"yarn.lock"}, steps[0].Locks)
	first := Stamp(root, steps)
	require.NoError(t, os.WriteFile(filepath.Join(root, "a.js"), []byte("2"), 0o644))
	assert.Equal(t, first, Stamp(root, steps))
	assert.NotEqual(t, first, Stamp(root, []Step{{Run: "other", Locks: steps[0].Locks}}))
	require.NoError(t, os.WriteFile(filepath.Join(root, "yarn.lock"), []byte("2"), 0o644))
	assert.NotEqual(t, first, Stamp(root, steps))
}

func TestDetectedGoChecksPassAndLeaveNothing(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("go is not on PATH")
	}
	for _, project := range []files{
		{"go.mod": "module new\n"},
		{"go.mod": "module shop\n", "main.go": "package main\n\nfunc main() {}\n"},
	} {
		root, names := project.write(t)
		results, err := Run(t.Context(), jobtest.Runner(t), Request{
			Dir: t.TempDir(), Worktree: root, Checks: Detect(root, names, false).All(), Env: os.Environ(),
		})
		require.NoError(t, err)
		require.Len(t, results, 3)
		assert.True(t, results[2].Passed, results[2].Excerpt)
		entries, err := os.ReadDir(root)
		require.NoError(t, err)
		assert.Len(t, entries, len(project))
	}
}

func BenchmarkDetect50000Files(b *testing.B) {
	root, names := files{"go.mod": "", "web/package.json": `{"scripts":{"test":"x"}}`}.write(b)
	for i := range 50_000 {
		names = append(names, fmt.Sprintf("pkg/%d/file%d.go", i%500, i))
	}
	slices.Sort(names)
	for b.Loop() {
		Detect(root, names, true)
	}
}
