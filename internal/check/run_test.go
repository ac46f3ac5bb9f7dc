package check

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/job/jobtest"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

func request(t *testing.T, tree files, commands ...string) Request {
	root, _ := tree.write(t)
	r := Request{Dir: t.TempDir(), Worktree: root, Env: list{"PATH=" + os.Getenv("PATH")}}
	for _, command := range commands {
		r.Checks = append(r.Checks, Check{Run: command})
	}
	return r
}

func run(t *testing.T, r Request) []Result {
	t.Helper()
	results, err := Run(t.Context(), jobtest.Runner(t), r)
	require.NoError(t, err)
	return results
}

func content(r Request, name string) string {
	data, _ := os.ReadFile(filepath.Join(r.Worktree, name))
	return string(data)
}

func TestRunStopsAtRedAndNeverRunsTwice(t *testing.T) {
	r := request(t, nil, "echo a >> ran", "echo b >> ran; echo token-12345 >&2; exit 3", "echo c >> ran")
	r.Secrets = list{"token-12345"}
	results := run(t, r)
	require.Len(t, results, 2)
	assert.False(t, results[0].Red())
	assert.True(t, results[1].Red())
	assert.Equal(t, "exit 3", results[1].Detail)
	assert.NotEmpty(t, results[1].Excerpt)
	assert.NotContains(t, results[1].Excerpt, "token-12345")
	assert.Equal(t, results, run(t, r))

	r.All = true
	assert.Len(t, run(t, r), 3)
	assert.Equal(t, "a\nb\nc\n", content(r, "ran"))
}

func TestRunNamesOddEndings(t *testing.T) {
	r := request(t, nil, "no-such-program", "echo x >> ran; kill -9 $$", "[ -e once ] || { : > once; kill -9 $$; }")
	r.All = true
	r.Checks = append(r.Checks, Check{Run: "sleep 600", Timeout: 50 * time.Millisecond}, Check{Run: "true", Dir: "gone"})
	results := run(t, r)
	for i, want := range (list{"not found", "killed", "exit 0", "timed out after 50ms", "gone does not exist"}) {
		assert.Contains(t, results[i].Detail, want)
		assert.Equal(t, i != 2, results[i].Red(), want)
	}
	assert.Equal(t, "x\nx\nx\n", content(r, "ran"))
}

func TestRunDetachesAndRunsAStoppedCheckAgain(t *testing.T) {
	r, runner := request(t, nil, "echo x >> ran; [ -e go ] || sleep 600"), jobtest.Runner(t)
	ctx, detach := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := Run(ctx, runner, r)
		ended <- err
	}()
	require.Eventually(t, func() bool { return content(r, "ran") != "" }, time.Minute, 10*time.Millisecond)
	detach()
	require.ErrorIs(t, <-ended, context.Canceled)
	require.Len(t, runner.Live(), 1)

	require.NoError(t, runner.StopUnder(t.Context(), r.Dir))
	require.NoError(t, os.WriteFile(filepath.Join(r.Worktree, "go"), nil, 0o644))
	assert.True(t, run(t, r)[0].Passed)
	assert.Equal(t, "x\nx\n", content(r, "ran"))
}

func TestFileNamesStayText(t *testing.T) {
	tree := files{"w/a b.js": "", "w/it's $(echo x) `echo y` \".js": "", "w/-n.js": "", "w/c.css": "", "d.js": ""}
	const want = "<a b.js><it's $(echo x) `echo y` \".js><./-n.js>"
	for _, command := range (list{
		`printf '<%s>' {files}`, `printf '<%s>' "{files}"`, `printf '<%s>' '{files}'`,
		`sh -c 'printf "<%s>" {files}'`, `sh -c "printf '<%s>' {files}"`, `echo "$(printf '<%s>' {files})${files}"`,
	}) {
		r := request(t, tree)
		r.Checks = []Check{{Run: command, Dir: "w", Paths: list{"*.js"}}}
		r.Changed = list{"w/a b.js", "w/it's $(echo x) `echo y` \".js", "w/-n.js", "w/c.css", "w/deleted.js", "d.js"}
		assert.Equal(t, want, strings.TrimSpace(run(t, r)[0].Excerpt), command)
	}

	r := request(t, nil, `cat "$PAWL_CHANGED_FILES"`, "false {files}")
	r.Changed = list{"deleted", "also gone"}
	results := run(t, r)
	assert.Equal(t, "deleted\nalso gone", strings.TrimSpace(results[0].Excerpt))
	assert.Contains(t, results[1].Detail, "not run")
}

func TestEachSubprojectUsesItsOwnVirtualenv(t *testing.T) {
	r := request(t, files{"api/.venv/pyvenv.cfg": ""})
	r.Checks = []Check{{Run: `echo "${PATH%%:*}"`, Dir: "api"}}
	assert.Equal(t, filepath.Join(r.Worktree, "api/.venv/bin"), strings.TrimSpace(run(t, r)[0].Excerpt))
}

func TestIsolate(t *testing.T) {
	env := Isolate(list{
		"HOME=/h", "VIRTUAL_ENV=/envs/a", "PATH=/envs/a/bin:/h/app/bin:/h/app2:/bin", "PYTHONPATH=/h/app/src:/lib", "A=b",
	}, "/wt", "/h/app")
	assert.Equal(t, list{
		"HOME=/h", "PATH=/wt/.venv/bin:/h/app2:/bin", "PYTHONPATH=/wt/src:/lib", "A=b", "PYTHONDONTWRITEBYTECODE=1",
	}, env)
	assert.Equal(t, env, Isolate(env, "/wt", "/h/app"))
	assert.Contains(t, Isolate(list{"HOME=/h", "PATH=/h/bin"}, "/wt", "/h"), "PATH=/wt/.venv/bin:/h/bin")
}

func TestBaseline(t *testing.T) {
	fails := func(names ...string) (out string) {
		for _, name := range names {
			out += "--- FAIL: " + name + " (0.00s)\n"
		}
		return out + "FAIL\tshop\t0.1s\n"
	}
	var many list
	for i := range 3 * shownFailures {
		many = append(many, fmt.Sprint("Test", i))
	}
	for name, c := range map[string]struct{ base, now, exit, want string }{
		"the same":           {fails("TestA", "TestB"), fails("TestB"), "1", "tolerated"},
		"a new one":          {fails("TestA"), fails("TestA", "TestB"), "1", "red"},
		"a new build error":  {fails("TestA"), fails("TestA") + "FAIL\tcart [build failed]\n", "1", "red"},
		"a new panic":        {fails("TestA"), "panic: x\n" + fails("TestA"), "1", "red"},
		"no names now":       {fails("TestA"), "syntax error\n", "1", "red"},
		"a crash after them": {fails("TestA"), fails("TestA"), "139", "red"},
		"no names before":    {"it broke\n", fails("TestA"), "1", "unenforced"},
		"only a build error": {"error: could not compile `a`\n", "anything\n", "1", "unenforced"},
		"beyond the list":    {fails(many...), fails(many[shownFailures:]...), "1", "tolerated"},
		"new among many":     {fails(many...), fails(append(many, "TestNew")...), "1", "red"},
	} {
		t.Run(name, func(t *testing.T) {
			const command = "cat out; exit $(cat code)"
			r := request(t, files{"out": c.now, "code": c.exit}, command)
			r.Baseline = run(t, request(t, files{"out": c.base, "code": "1"}, command))
			got := run(t, r)[0]
			states := map[string]bool{"tolerated": got.Tolerated, "unenforced": got.Unenforced, "red": got.Red()}
			for state, is := range states {
				assert.Equal(t, state == c.want, is, state)
			}
			assert.LessOrEqual(t, len(got.Failing), shownFailures)
			if name == "new among many" {
				assert.Equal(t, "shop TestNew", got.Failing[0])
				assert.Equal(t, "exit 1; new since the base: shop TestNew", got.Detail)
			}
		})
	}
}

// The logs in testdata are the real runners' output, for small projects in /repo.
func TestFailingNames(t *testing.T) {
	for runner, want := range map[string]list{
		"go": {
			"shop TestSum", "shop TestSum/two_items", "shop/cart [build failed]", "shop/tax TestRate", "shop/tax (panic)",
		},
		"pytest": {"tests/test_cart.py::test_sums[a - b]", "tests/test_cart.py::TestTax::test_rate", "tests/test_bad.py"},
		"unittest": {
			"test_bad (unittest.loader._FailedTest.test_bad)", "test_raises (test_cart.Cart.test_raises)",
			"test_sums (test_cart.Cart.test_sums)",
		},
		"jest":   {"./a.test.js > cart › sums two items", "./b.test.js > Test suite failed to run"},
		"vitest": {"b.test.js [ b.test.js ]", "a.test.js > cart > sums two items"},
		"tap":    {"a.test.js > sums two items", "a.test.js > cart", "b.test.js > b.test.js"},
		"spec":   {"a.test.js > sums two items", "b.test.js > b.test.js"},
		"mocha":  {"top level", "cart > sums two items"},
		"cargo":  {"shop tests::sums", unfinished, "shop shop/src/lib.rs - add"},
		"exunit": {"test sums two items (ShopTest)"},
		"pnpm": {
			"pk/a/a.test.js > sums two items", "pk/a/a.test.js > cart", "(pk/a failed)",
			"pk/b/b.test.js > sums two items", "pk/b/b.test.js > cart", "(pk/b failed)",
		},
		"npm": {
			"pk/a/a.test.js > sums two items", "pk/a/a.test.js > cart", "(a failed)",
			"pk/b/b.test.js > sums two items", "pk/b/b.test.js > cart", "(b failed)",
		},
	} {
		assert.ElementsMatch(t, want, failuresIn(filepath.Join("testdata", runner+".txt"), "/repo"), runner)
	}
}

func TestSignature(t *testing.T) {
	sign := func(excerpt string) string { return Signature(Result{Check: Check{Run: "t"}, Excerpt: excerpt}) }
	first := sign("got 3 at 0xc000123 in /tmp/Test12/a\nok\tp\t0.31s\n=== 1 failed in 9.5s ===\ngoroutine 7")
	assert.Equal(t, first, sign("ok\tp\t(cached)\ngot 3 at 0xc0ff in /tmp/Test9/a\n== 1 failed in 1m2s ==\ngoroutine 18"))
	assert.NotEqual(t, first, sign("got 4 at 0xc0ff in /tmp/Test9/a\nok\tp\t1s\n= 1 failed in 9s =\ngoroutine 7"))
}

func BenchmarkFailures(b *testing.B) {
	const line = "    cart_test.go:12: added item 4711 to the cart of a customer who has not paid yet"
	f := newFailures("/repo")
	b.SetBytes(int64(len(line)))
	for b.Loop() {
		f.read(line)
	}
}

func TestFilesPastTheSystemsLimitRunInBatches(t *testing.T) {
	tree := files{}
	for i := range 600 {
		tree[fmt.Sprintf("%s/it's %s%d", strings.Repeat("a", 200), strings.Repeat("b", 200), i)] = ""
	}
	r := request(t, tree, `ls {files} >>plain`, `sh -c 'ls {files} >>quoted; true'`, `sh -c "ls {files} {files} >/dev/null"`,
		`ls {files} >>all; ! grep 'b1$' all`)
	r.Changed = slices.Sorted(maps.Keys(tree))
	results := run(t, r)
	require.Len(t, results, 4)
	for _, name := range (list{"plain", "quoted", "all"}) {
		assert.ElementsMatch(t, r.Changed, strings.Split(strings.TrimSpace(content(r, name)), "\n"), name)
	}
	assert.Equal(t, "exit 1, in 3 of 3 batches of files", results[3].Detail)

	require.NoError(t, os.Remove(filepath.Join(r.Worktree, r.Changed[0])))
	assert.Equal(t, results, run(t, r), "the same jobs are found again")
}

func TestACheckThatCannotStartIsNotRed(t *testing.T) {
	r := request(t, nil, "true")
	working := r.Env
	r.Env = list{"PATH=/nowhere"}
	_, err := Run(t.Context(), jobtest.Runner(t), r)
	require.ErrorContains(t, err, "could not start")
	r.Env = working
	assert.True(t, run(t, r)[0].Passed)
}

func TestACheckThatPrintsWithoutEndIsRed(t *testing.T) {
	options := jobtest.Options(t)
	options.MaxOutput = 1 << 20
	results, err := Run(t.Context(), jobtest.RunnerWith(t, options), request(t, nil, "yes"))
	require.NoError(t, err)
	assert.True(t, results[0].Red())
	assert.Equal(t, "stopped for printing more than the limit of 1 MB", results[0].Detail)
}

func TestNoBoundHidesANewFailure(t *testing.T) {
	long := "FAILED a.py::test[" + strings.Repeat("x", 5000)
	var lines strings.Builder
	for i := range mostFailures + 1 {
		fmt.Fprintf(&lines, "FAILED a.py::test%d\n", i)
	}
	many := lines.String()
	deep := "1 failing\n1) top\n" + strings.Repeat("suite\n", 30)
	for base, now := range map[string]string{
		"FAILED a.py::old\n" + long + "a]\n": "FAILED a.py::old\n" + long + "b]\n",
		many:                                 many + "FAILED a.py::new\n",
		deep + "old:\n":                      deep + "new:\n",
	} {
		r := request(t, files{"out": now}, "cat out && false")
		r.Baseline = run(t, request(t, files{"out": base}, "cat out && false"))
		assert.True(t, run(t, r)[0].Red(), "%.40s", now)
	}
}
