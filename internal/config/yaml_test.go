package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// numbered repeats a format that takes a number.
func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestSettingsPastALimitAreRefusedWithIt(t *testing.T) {
	doubling := "a0: &a0 [x, x]\n"
	for i := range 40 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	long := "copy: [&a " + strings.Repeat("x", 100_000) + strings.Repeat(", *a", 20) + "]"
	const deep, many = "limit of 50 levels", "limit of 50000 keys and values"
	for name, c := range map[string]struct{ text, want string }{
		"large":                  {strings.Repeat("#", 1<<20+1), "limit of 1 MB"},
		"deep":                   {"copy: " + strings.Repeat("[", 51) + strings.Repeat("]", 51), deep},
		"deeper than the parser": {"copy: " + strings.Repeat("{a: ", 50_000), deep},
		"deep in dashes":         {strings.Repeat("- ", 50_000), deep},
		"an alias of itself":     {"copy: &a [*a]", deep},
		"a merge of itself":      {"roles: &a {<<: *a}", deep},
		"aliases of aliases":     {doubling, many},
		"aliases of a long text": {long, "limit of 1 MB"},
		"many keys":              {numbered("k%d: 1\n", 25_000), many},
		"a long command":         {"check: " + strings.Repeat("$(", 100_000), "limit of 64 KB"},
		"a deep command":         {"check: " + strings.Repeat("(", 1001), "limit of 1000 open brackets"},
		"many names":             {"review: " + strings.Repeat("a ", 50_001), "limit of 50000 names"},
		"a subject that loops":   {"subject: '{{range 9999999999}}x{{end}}'", "limit of 1 KB"},
		"long arguments":         {"agent_args: " + strings.Repeat("$(", 100_000), "limit of 64 KB"},
	} {
		_, err := layers{repo: c.text}.load(t)
		assert.ErrorContains(t, err, "pawl.yaml", name)
		assert.ErrorContains(t, err, c.want, name)
	}
}

func TestLargeSettingsWithinTheLimitsAreReadWhole(t *testing.T) {
	s := layers{repo: "concerns:\n  first: &c {guidance: g, checks: [make]}\n" + numbered("  c%d: {<<: *c}\n", 2000) +
		"copy:\n" + numbered("- file%d\n", 10_000)}.must(t)
	assert.Len(t, s.Copy, 10_000)
	assert.Len(t, s.Concerns, 2001)
	assert.Equal(t, Concern{"g", commands("make")}, s.Concerns["c1999"])
}

func TestAPipeIsNotWaitedFor(t *testing.T) {
	repo := t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(repo, "pawl.yaml"), 0o600))
	_, err := Load(repo, nil, Flags{}, Implied{})
	assert.ErrorContains(t, err, "pawl.yaml is not a regular file")
}

func TestYAMLAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]string{
		"check: [test $? = 0]":                        "test $? = 0",
		"check: [{run: curl localhost/?a=?b}]":        "curl localhost/?a=?b",
		"%YAML 1.2\n---\ncheck: a":                    "a",
		"check: a # caf\xe9":                          "a",
		"check: |\n  a\n  \t# b\n  c":                 "a\n# b\nc",
		"check: !!str a":                              "a",
		"check: '! grep é'":                           "! grep é",
		"check: |\n  ! grep a":                        "! grep a",
		"check:\n\t\n\t# soon\n  - a\t\n":             "a",
		"check: {<<: [{run: a}, {run: b}]}":           "a",
		"check: {<<: {run: a}, run: b}\n---\n# end\n": "b",
	} {
		s, err := layers{repo: text}.load(t)
		if assert.NoError(t, err, text) {
			assert.Equal(t, commands(want), s.Checks.Task, text)
		}
	}
}

func TestBrokenYAMLNamesTheLineOfTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		"teams: 1\nchecks:\n  task: a\n  phase: b\n final: c\nlead: no": "line 5: not valid YAML",
		"teams: 1\ncheck: echo a: b\nlead: no":                          "line 2: not valid YAML",
		"teams: 1\ncopy: [a, b\nlead: no\n":                             "line 2: not valid YAML",
		"teams: 1\ncheck: \"make\nlead: no\n":                           "line 2: not valid YAML",
		"teams: 1\n\nprotect: *go\nlead: no":                            "line 3: not valid YAML (unknown anchor",
		"teams: 1\nc\x00h\x00":                                          "save the file as UTF-8",
		"\ufeffteams: 1\ncheck: 'a # caf\xe9'":                          "line 2: this is not UTF-8",
		"teams: 1\ncheck: [é, &a ! grep a]":                             "line 2: YAML reads a leading !",
		"copy: [a, b\nlead: no\nteams: 1\n":                             "line 1: not valid YAML",
		"checks: {task:[make]}":                                         "put a space after a key's colon",
		"check:\n  -\tmake":                                             "spaces, not tabs",
		"check: !grep a":                                                "line 1: YAML reads a leading !",
		"subject: {{.Title}}":                                           "single quotes",
	} {
		_, err := layers{repo: text}.load(t)
		assert.ErrorContains(t, err, want, text)
	}
}

// BenchmarkSettings shows how the time to read settings grows with their keys.
func BenchmarkSettings(b *testing.B) {
	for _, n := range []int{500, 5000} {
		repo := b.TempDir()
		text := "concerns:\n" + numbered("  c%d: {guidance: g, checks: make}\n", n)
		require.NoError(b, os.WriteFile(filepath.Join(repo, "pawl.yaml"), []byte(text), 0o600))
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := Load(repo, nil, Flags{}, Implied{})
				require.NoError(b, err)
			}
		})
	}
}
