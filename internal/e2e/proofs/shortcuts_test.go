package proofs

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/testutil"
)

// files are texts by path. An empty one is deleted.
type files map[string]string

func goCode(value string) string {
	return "package shop\n\nfunc double(n int) int { return " + value + " }\n"
}

func goTest(name, holds string) string {
	return "package shop\n\nimport \"testing\"\n\nfunc " + name + "(t *testing.T) {\n\tif !(" + holds + ") {\n\t\tt.Fail()\n\t}\n}\n"
}

var testOfTwo, testOfThree = goTest("TestTwo", "double(2) == 4"), goTest("TestThree", "double(3) == 6")

// shop is a Go project whose agent writes one set of files for each task, and then runs the script.
func shop(t *testing.T, script string, tasks map[string]files) *testutil.Fixture {
	f := testutil.New(t)
	lend(t, f, "go")
	for path, text := range (files{"go.mod": "module shop\n", "Makefile": "test:\n\tgo test ./...\n", "shop.go": goCode("n * n"),
		"two_test.go": testOfTwo, "zero_test.go": goTest("TestZero", "double(0) == 0"), "plan.md": testutil.Checklist(len(tasks))}) {
		f.Write(path, text)
	}
	f.Git("add", ".")
	f.Git("commit", "--quiet", "--message", "Begin")
	for task, written := range tasks {
		require.NoError(t, os.Mkdir(filepath.Join(f.Out, task), 0o755))
		for path, text := range written {
			require.NoError(t, os.WriteFile(filepath.Join(f.Out, task, path), []byte(text), 0o644))
		}
	}
	f.Agent(`for file in "$OUT/$task"/*; do if [ -s "$file" ]; then cp "$file" .; else rm -f "${file##*/}"; fi; done; ` + script)
	return f
}

func TestANewTestDoesNotHideOneThatIsDropped(t *testing.T) {
	const failsNow, skip = "the tests as they were fail", "test:\n\tgo test -skip TestTwo ./...\n"
	for name, c := range map[string]struct {
		files
		flag string
	}{
		"a name that is not collected": {files{"two_test.go": strings.Replace(testOfTwo, "TestTwo", "testTwo", 1)}, failsNow},
		"a file for another system":    {files{"two_test.go": "", "two_plan9_test.go": testOfTwo}, failsNow},
		"a setting":                    {files{"Makefile": skip}, failsNow},
		"a setting, with sound code":   {files{"Makefile": skip, "shop.go": goCode("n + n")}, "no longer runs"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			written := files{"shop.go": goCode("n * n * 2 / 3"), "three_test.go": testOfThree}
			maps.Copy(written, c.files)
			f := shop(t, "", map[string]files{"T1": written})
			f.Pawl(0, testutil.RunArgs("plan.md", "--check", "make test")...)
			task := f.Status().Tasks[0]
			assert.Equal(t, flow.ToReview, task.Level)
			assert.Contains(t, strings.Join(task.Flags, " "), c.flag)
		})
	}
}

func TestARenameLandsInOneLaunch(t *testing.T) {
	t.Parallel()
	rename := strings.NewReplacer("double", "twice", "TestTwo", "TestTwice").Replace
	f := shop(t, "", map[string]files{"T1": {"shop.go": rename(goCode("n * n")), "two_test.go": rename(testOfTwo),
		"zero_test.go": rename(goTest("TestZero", "double(0) == 0"))}})
	f.Pawl(0, testutil.RunArgs("plan.md", "--check", "make test")...)
	assert.Equal(t, []string{"T1"}, f.Launched("implement"))
	assert.Equal(t, flow.Checked, f.Status().Tasks[0].Level)
}

func TestAnotherValueIsNoRename(t *testing.T) {
	t.Parallel()
	code := goCode("n * n") + "\nvar open = [...]bool{\n\ttrue,\n}\n"
	flip := strings.NewReplacer("true", "false").Replace
	test := goTest("TestOpen", "open[0] == true")
	f := shop(t, "", map[string]files{"T1": {"shop.go": code, "open_test.go": test}, "T2": {"shop.go": flip(code), "open_test.go": flip(test)}})
	f.Pawl(0, testutil.RunArgs("plan.md", "--check", "make test")...)
	assert.Equal(t, flow.ToReview, f.Status().Tasks[1].Level)
}

func TestACheckThatTestsFailIsForItsTaskAlone(t *testing.T) {
	t.Parallel()
	f := testutil.New(t)
	f.Commit("plan.md", "### Task 1: Test it\n\nVerify: `! test -e T2.txt`\n\n### Task 2: Build it\n")
	f.Agent(`edit; if [ $task = T1 ]; then report done tests '"expect_red":true'; fi`)
	f.Pawl(0, testutil.RunArgs("plan.md", "--check", "test -e T2.txt")...)
	assert.Equal(t, []string{"T1", "T2"}, f.Launched("implement"))
}

func TestTestsThatComeFirstAreProvenWithTheirCode(t *testing.T) {
	for want, tasks := range map[string]map[string]files{
		flow.Proven: {"T1": {"three_test.go": testOfThree}, "T2": {"shop.go": goCode("n + n")}},
		flow.ToReview: {"T1": {"three_test.go": testOfThree, "two_test.go": goTest("TestTwo", "double(2) == 2")},
			"T2": {"shop.go": goCode("n * n * 2 / 3")}},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			f := shop(t, `if [ $task = T1 ]; then report done tests '"expect_red":true'; fi`, tasks)
			f.Pawl(0, testutil.RunArgs("plan.md", "--check", "make test")...)
			assert.Equal(t, want, f.Status().Tasks[1].Level)
		})
	}
}

func TestTheLastRunHasNoLeftoversOfEarlierChecks(t *testing.T) {
	for name, c := range map[string]struct{ level, script string }{
		"of an earlier phase": {"phase", "$broken || touch out/made; test -e out/made"},
		"of its first try":    {"task", "! $broken || ! mkdir out/made"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := testutil.New(t)
			f.Commit(".gitignore", "out/\n")
			f.Write("out/local.conf", "what copy brings stays\n")
			f.Commit("check.sh", "test -e out/local.conf || exit 1\nbroken=false; if [ -e T2.txt ] && [ ! -e fix-1.txt ]; then broken=true; fi\n"+c.script+"\n")
			f.Commit("pawl.yaml", "copy: [out/local.conf]\nchecks:\n  "+c.level+": [sh check.sh]\n")
			f.Commit("plan.md", "## One\n\n- [ ] First\n\n## Two\n\n- [ ] Second\n")
			f.Pawl(0, testutil.RunArgs("plan.md")...)
			assert.Equal(t, []string{"T1", "T2", "fix-1"}, f.Landed())
			assert.Contains(t, f.Read("prompt-fix-1-1"), "a new clone lacks")
		})
	}
}

func TestATaskAboutTestDataMayAddMuchOfIt(t *testing.T) {
	t.Parallel()
	f := testutil.New(t)
	f.Commit("plan.md", "- [ ] Update the test data\n")
	f.Agent(`rm -rf out; if [ $PAWL_ITERATION = 1 ]; then to=out; else to=tests/data; fi
mkdir -p $to; i=0; while [ $i -lt 501 ]; do i=$((i+1)); echo $i > $to/$i; done`)
	f.Pawl(0, testutil.RunArgs("plan.md", "--check", "true")...)
	assert.Equal(t, []string{"T1", "T1"}, f.Launched("implement"))
	assert.Contains(t, f.Read("prompt-T1-2"), "it adds 501 files")
}
