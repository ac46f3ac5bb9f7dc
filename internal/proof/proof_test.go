package proof

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func logOf(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "log")
	require.NoError(t, os.WriteFile(path, []byte(text+"\n"), 0o600))
	return path
}

const goLog = `=== RUN   TestA
    a_test.go:5: only a remark
--- PASS: TestA (0.00s)
=== RUN   TestB
=== RUN   TestB/one
    a_test.go:9: got 3
--- FAIL: TestB (0.00s)
    --- FAIL: TestB/one (0.00s)
--- SKIP: TestC (0.00s)
FAIL
FAIL	shop	0.01s`

func TestEachRunnersSummaryIsRead(t *testing.T) {
	for log, want := range map[string][3]int{
		goLog: {1, 2, 1},
		"PASSED a.py::test_a\n==== 1 failed, 3 passed, 2 skipped, 1 warning in 0.12s ====": {3, 1, 2},
		"Ran 6 tests in 0.001s\n\nFAILED (failures=1, skipped=2)":                          {3, 1, 2},
		"ℹ pass 3\nℹ fail 1\nℹ skipped 1\nℹ todo 1":                                        {3, 1, 2},
		"web test: Tests:       1 failed, 2 skipped, 3 passed, 6 total":                    {3, 1, 2},
		"\x1b[2m      Tests \x1b[22m 1 failed | 3 passed | 2 skipped (6)":                  {3, 1, 2},
		"  3 passing (4ms)\n  2 pending\n  1 failing":                                      {3, 1, 2},
		"test result: FAILED. 3 passed; 1 failed; 2 ignored; 0 measured; 0 filtered out":   {3, 1, 2},
		"1 doctest, 5 tests, 1 failure, 2 skipped":                                         {3, 1, 2},
		"[ERROR] Tests run: 6, Failures: 1, Errors: 0, Skipped: 2":                         {3, 1, 2},
		"6 examples, 1 failure, 2 pending":                                                 {3, 1, 2},
		"All is well, I promise":                                                           {},
	} {
		got := Count(logOf(t, log), t.TempDir(), time.Time{})
		assert.Equal(t, want, [3]int{got.Passed, got.Failed, got.Skipped}, log)
	}
	assert.Equal(t, []string{"TestA in shop"}, Count(logOf(t, goLog), "", time.Time{}).Names)
}

func TestOnlyAFreshReportCounts(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "junit.xml"), []byte(`<?xml version="1.0" encoding="ISO-8859-1"?><testsuite>
<testcase classname="Shop" name="adds"/><testcase name="b"><failure/></testcase><testcase name="c"><skipped/></testcase></testsuite>`), 0o600))
	assert.Equal(t, Tally{Languages: []string{anyLanguage}, Passed: 1, Failed: 1, Skipped: 1, Names: []string{"Shop.adds"}},
		Count(logOf(t, ""), dir, time.Now().Add(-time.Hour)))
	assert.Zero(t, Count(logOf(t, ""), dir, time.Now().Add(time.Hour)))
}

func TestAFailureIsNotDrownedByTheTestsThatPass(t *testing.T) {
	text, trimmed := Excerpt(logOf(t, goLog+strings.Repeat("\n=== RUN   TestD\n    d_test.go:1: fine\n--- PASS: TestD (0.00s)", 1000)), 1000)
	assert.True(t, trimmed)
	assert.Equal(t, "--- FAIL: TestB (0.00s)\n    --- FAIL: TestB/one (0.00s)\n    a_test.go:9: got 3\nFAIL\nFAIL\tshop\t0.01s", strings.TrimSpace(text))
}

const pyTests = `from shop import total

class TestTotal:
    def test_two(self):
        assert total([1, 2]) == 3

    def test_one(self):
        assert total([1]) == 1
`

func edited(old, now string) Change {
	if old == "" {
		return Change{Path: "test_shop.py", Before: pyTests, After: pyTests + now}
	}
	return Change{Path: "test_shop.py", Before: pyTests, After: strings.Replace(pyTests, old, now, 1)}
}

func TestOnlyPlainAdditionsSpareTheOldTestsARun(t *testing.T) {
	const added = "\n    def test_none(self):\n        assert total([]) == 0\n"
	assert.True(t, edited("", added).onlyAdds())
	assert.True(t, edited("", added+"\n    @slow\n    def test_many(self):\n        assert total([1] * 9) == 9\n").onlyAdds())
	assert.True(t, edited("import total", "import fee, total").onlyAdds())
	for why, c := range map[string]Change{
		"a new value":             edited("== 3", "== 2"),
		"an early return":         edited("two(self):\n", "two(self):\n        return\n"),
		"a skip":                  edited("    def test_one", "    @skip\n    def test_one"),
		"a test that hides one":   edited("", "\n    def test_two(self):\n        pass\n"),
		"a skip under a new test": edited("    def test_one", added+"\n    @skip\n    def test_one"),
		"a new file that patches": {Path: "test_a.py", Added: true, After: "import shop\nshop.total = sum\n"},
		"a stand-in":              edited("", added+"\ntotal = sum\n"),
		"an overriding method":    edited("", added+"\n    def assertEqual(self, a, b):\n        pass\n"),
		"a new test that patches": edited("", added+"        TestTotal.assertEqual = print\n"),
		"a new TestMain":          {Path: "a_test.go", Added: true, After: "package a\n\nfunc TestMain(m *testing.M) {}\n"},
		"an example's output":     {Path: "a_test.go", Before: "func Example() {\n\t// Output:\n\t// 3\n}\n", After: "func Example() {\n\t// Output:\n\t// 2\n}\n"},
		"another import":          edited("import total\n", "import total\nfrom fake import total\n"),
	} {
		assert.False(t, c.onlyAdds(), why)
	}
}

func TestOnlyTheTestsThatChangedRunAgain(t *testing.T) {
	c := edited("== 3", "== 2")
	assert.Equal(t, strings.Replace(pyTests, "test_one", "off_test_one", 1), withoutSame(c.Path, c.Before, c.After))
	assert.Equal(t, "test_shop.py:5", c.place(c.After))
	c = edited("TestTotal:\n", "TestTotal:\n    rate = 2\n")
	assert.Equal(t, pyTests, withoutSame(c.Path, c.Before, c.After))
}

func TestWhatATitleAsksFor(t *testing.T) {
	for title, behaviour := range map[string]bool{
		"Leave refunds out": true, "Fix the total, and add a test": true, "Add a testimonial page": true, "Format the total as dollars": true,
		"Format the code with gofmt": false, "Refactor total": false, "Add unit tests for total": false, "perf: cache the rates": false, "Cover the empty order": false,
	} {
		assert.Equal(t, behaviour, !keepsBehaviour.MatchString(title), title)
	}
}

func TestADeletedTestIsFoundAtItsLine(t *testing.T) {
	c := edited("\n    def test_one(self):\n        assert total([1]) == 1\n", "")
	assert.Equal(t, "test_shop.py:6", c.place(c.After))
}

func TestAValueThatLooksLikeACommentIsNone(t *testing.T) {
	for _, c := range []struct {
		path, before, after string
		only                bool
	}{
		{"a.py", "def a():\n    b()\n", "def a():\n    \"\"\"Does b.\"\"\"\n    b()  # soon\n", true},
		{"a.go", "a() // one\n", "/* two\nthree */\na()\n", true},
		{"a.py", "a(\"\"\"\n# Receipt\n\"\"\")", "a(\"\"\"\n# Broken\n\"\"\")", false},
		{"a.go", "a(`\n// one\n`)", "a(`\n// two\n`)", false},
		{"a.js", `a("http://one")`, `a("http://two")`, false},
		{"a.js", `a(/\//, 1)`, `a(/\//, 2)`, false},
		{"a.js", "a(/[/*]/)\nb(1)", "a(/[/*]/)\nb(2)", false},
		{"a.go", "a(`one\n\ntwo`)", "a(`one\ntwo`)", false},
		{"testdata/want.go", "// Licence\npackage a", "package a", false},
		{"a.sh", "echo $# one", "echo $# two", false},
		{"a.go", "package a\n", "//go:build never\n\npackage a\n", false},
	} {
		assert.Equal(t, c.only, Change{Path: c.path, Before: c.before, After: c.after}.onlyComments(), c.after)
	}
}

func TestAFileThatExitsEarlyIsNoTestThatPassed(t *testing.T) {
	before := Run{Tally: Tally{Passed: 2, Names: []string{"adds", "takes"}}}
	assert.True(t, suite{before: before, now: Run{Tally: Tally{Passed: 2}}}.mute())
	assert.True(t, suite{before: before, now: Run{Tally: Tally{Passed: 2, Names: []string{"takes"}}}}.shrank())
	assert.False(t, suite{before: before, now: Run{Tally: Tally{Passed: 3, Names: []string{"sums", "takes"}}}}.shrank())
	assert.Empty(t, suspects([]Change{{Path: "a.test.js", Added: true, After: "const assert = require('node:assert');\n"}}))
}
