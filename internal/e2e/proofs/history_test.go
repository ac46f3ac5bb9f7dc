package proofs

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	checks "github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/internal/textutil"
)

var (
	repo     = flag.String("repo", "", "a clone whose history is replayed")
	check    = flag.String("check", "", "the command that runs its tests")
	programs = flag.String("programs", "", "the programs that this needs, with commas")
	tests    = flag.String("tests", "*test*", "the pathspec of its tests")
	commits  = flag.Int("commits", 20, "how many of its latest commits")
)

// replaying returns a fixture with the clone's history, and an agent that makes the changes of the commit that its task ends
// in. That agent explains nothing, and does the same when it is sent back.
func replaying(t testing.TB) *testutil.Fixture {
	if *repo == "" {
		t.Skip("-repo names no clone")
	}
	f := testutil.New(t)
	lend(t, f, strings.Split(*programs, ",")...)
	f.Git("fetch", "--quiet", *repo, "HEAD:refs/heads/upstream")
	f.Agent(`git restore --source "$(cat "$OUT/commit-$task")" --staged --worktree .`)
	return f
}

// planFor checks out the first commit's parent, and returns a plan with a task for each.
func planFor(f *testutil.Fixture, list ...string) string {
	f.Git("checkout", "--quiet", "-B", "main", list[0]+"^")
	text, path := "# Replay\n", filepath.Join(f.Out, "plan.md")
	for i, commit := range list {
		text += fmt.Sprintf("\n### Task %d: %s\n", i+1, f.Git("log", "-1", "--format=%s", commit))
		require.NoError(f.T, os.WriteFile(filepath.Join(f.Out, fmt.Sprint("commit-T", i+1)), []byte(commit), 0o644))
	}
	require.NoError(f.T, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// TestHistory replays the latest commits that touch tests, each as a feature of its own, and logs the verdicts.
func TestHistory(t *testing.T) {
	f := replaying(t)
	for _, commit := range strings.Fields(f.Git("rev-list", "--no-merges", fmt.Sprint("--max-count=", *commits), "upstream", "--", *tests)) {
		f.Try(testutil.RunArgs(planFor(f, commit), "--fresh", "--attempts", "1", "--check", *check)...)
		task := f.Status().Tasks[0]
		t.Logf("%.7s %-7s %s: %s%s", commit, task.Level, textutil.Line(task.Title, 70), task.Reason, strings.Join(task.Flags, "; "))
		assert.NotContains(t, task.Reason, "can no longer fail")
	}
}

// BenchmarkProof replays the latest commits as one plan, with proof on and off side by side, and compares the time in checks.
func BenchmarkProof(b *testing.B) {
	var took [2]time.Duration
	var both sync.WaitGroup
	for i, proof := range []string{"off", "on"} {
		f := replaying(b)
		list := strings.Fields(f.Git("rev-list", "--first-parent", fmt.Sprint("--max-count=", *commits), "upstream"))
		slices.Reverse(list)
		args := testutil.RunArgs(planFor(f, list...), "--proof", proof, "--check", *check)
		run := f.Start(args...) // which, unlike Try, may take as long as it needs
		both.Go(func() {
			assert.NoError(b, run.Wait())
			took[i] = timeInChecks(f.Home)
			for _, task := range f.Status().Tasks {
				b.Log(proof, task.Level, task.Title)
			}
		})
	}
	both.Wait()
	b.ReportMetric(took[0].Seconds(), "s-off")
	b.ReportMetric(took[1].Seconds(), "s-on")
	b.ReportMetric(float64(took[1])/float64(took[0]), "ratio")
}

func timeInChecks(home string) (sum time.Duration) {
	_ = filepath.WalkDir(home, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() && checks.IsJob(path) {
			exit, _ := job.Result(path)
			sum += exit.Elapsed
		}
		return nil
	})
	return sum
}
