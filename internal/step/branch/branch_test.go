package branch_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/forge/githubtest"
	"github.com/pawl/pawl/internal/job/jobtest"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/steptest"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/internal/workspace"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

func batch(works ...flow.Work) (b branch.Batch) {
	for _, work := range works {
		b.Units = append(b.Units, flow.Unit{work})
	}
	return b
}

// land does a task with this script and lands it.
func land(x *steptest.Fixture, id, script string) flow.Work {
	x.T.Helper()
	work := x.Work(id, script)
	require.Equal(x.T, work.Commit, steptest.Do(x, branch.Land, batch(work)).Head)
	return work
}

// marks returns the mark of each row of a commit's plan, as in "xx ".
func marks(x *steptest.Fixture, commit string) string {
	var found []byte
	for _, row := range strings.Split(x.Git("show", commit+":plan.md"), "- [")[1:] {
		found = append(found, row[0])
	}
	return string(found)
}

// onBranch does something as a person would, with the feature's branch checked out.
func onBranch(x *steptest.Fixture, do func()) {
	x.Git("switch", "--quiet", "pawl/demo")
	do()
	x.Git("switch", "--quiet", "main")
}

func TestACommitOnTheTipLandsAsItIs(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	work := x.Work("T1", "edit")

	landing := steptest.Twice(x, branch.Land, batch(work))

	assert.Equal(t, flow.Landing{Head: work.Commit, Landed: []flow.Work{work}}, landing)
	assert.Empty(t, x.Git("for-each-ref", "refs/pawl/"))
	later := land(x, "T2", "edit")
	assert.Equal(t, flow.Landing{Head: later.Commit, Landed: []flow.Work{work}}, steptest.Do(x, branch.Land, batch(work)))
	assert.Equal(t, []string{"T1", "T2"}, x.Landed())
	assert.Len(t, x.Feature().Journal.Feature().Landings, 2)
}

func TestABatchIsRebuiltOnATipThatHasMoved(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	late := batch(x.Work("T3", "edit"), x.Work("T2", "edit"))
	land(x, "T1", "edit")

	landing := steptest.Do(x, branch.Land, late)

	require.Len(t, landing.Landed, 2)
	assert.Equal(t, []string{"x x", "xxx"}, []string{marks(x, landing.Landed[0].Commit), marks(x, landing.Landed[1].Commit)})
	assert.Equal(t, []string{"T1.txt", "T2.txt", "T3.txt", "plan.md"}, x.Files(landing.Head))
	again := steptest.Do(x, branch.Land, late)
	require.Len(t, again.Landed, 2)
	assert.Equal(t, []string{landing.Head, landing.Head}, []string{again.Head, again.Landed[1].Commit})
	assert.Equal(t, []string{"T1", "T3", "T2"}, x.Landed())
	assert.Equal(t, []string{"landing checks passed: " + steptest.Check}, x.Events("check.passed"))
}

func TestAConflictBouncesOnlyItsOwnTask(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	late := batch(x.Work("T2", "echo two > same.txt"), x.Work("T3", "edit"))
	land(x, "T1", "echo one > same.txt")

	landing := steptest.Do(x, branch.Land, late)

	require.Len(t, landing.Bounced, 1)
	assert.Equal(t, "it conflicts with the work that has landed since, in same.txt", landing.Bounced[0].Failure.Reason)
	assert.True(t, landing.Bounced[0].Blameless)
	assert.Equal(t, []string{"T1", "T3"}, x.Landed())
	land(x, "T2", `cp same.txt "$OUT/seen"; echo both > same.txt`)
	assert.Regexp(t, `^<{7} .*\none\n={7}\ntwo\n>{7} `, x.Read("seen"))
}

func TestWorkThatIsRedTogetherIsSplitAndThenBlamed(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	x.Request.Flags.Check = []string{"test ! -e T1.txt -o ! -e T2.txt"}
	x.Open()
	second, third := x.Work("T2", "edit"), x.Work("T3", "edit")
	first := land(x, "T1", "edit")

	assert.Equal(t, flow.Landing{Head: first.Commit, Red: 2}, steptest.Twice(x, branch.Land, batch(second, third)))
	alone := steptest.Twice(x, branch.Land, batch(second))

	require.Len(t, alone.Bounced, 1)
	assert.Equal(t, "it was green alone, but with the work that has landed since, `test ! -e T1.txt -o ! -e T2.txt` failed (exit 1)",
		alone.Bounced[0].Failure.Reason)
	assert.False(t, alone.Bounced[0].Blameless)
	assert.Equal(t, first.Commit, x.Tip())
}

func TestATaskThatWasEditedInMidFlightBouncesBlamelessly(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	work := x.Work("T1", "edit")
	x.Write("plan.md", strings.Replace(testutil.Checklist(3), "part 1\n", "part 1\n  It must be blue.\n", 1))

	landing := steptest.Twice(x, branch.Land, batch(work))

	require.Len(t, landing.Bounced, 1)
	assert.Contains(t, landing.Bounced[0].Failure.Reason, "the task was edited in the plan")
	assert.True(t, landing.Bounced[0].Blameless)
	assert.Equal(t, work.Parent, x.Tip())
}

func TestACheckedOutBranchMovesWithItsFiles(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	work := x.Work("T1", "edit")
	x.Git("switch", "--quiet", "pawl/demo")
	x.Write("T1.txt", "the user's own\n")

	_, err := branch.Land(t.Context(), x.Feature(), batch(work))
	var halt *workspace.Halt
	require.ErrorAs(t, err, &halt)
	assert.Equal(t, workspace.HaltCheckout, halt.Cause)
	assert.Equal(t, work.Parent, x.Tip())

	x.Write("T1.txt", "T1 1\n") // the same as the commit has, so nothing is lost
	assert.Equal(t, work.Commit, steptest.Twice(x, branch.Land, batch(work)).Head)
	assert.Empty(t, x.Git("status", "--porcelain"))
}

func TestInspect(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	x.Request.Flags.Check = nil
	x.Commit("pawl.yaml", "checks:\n  task: ['"+steptest.Check+"']\n  phase: [test -e T1.txt]\n  final: [test -e T2.txt]\n")
	phase := flow.Closing{Phase: x.Open().Phases[0].Name}
	work := land(x, "T1", "edit")
	inspect := func(round int, closing flow.Closing) flow.Inspection {
		return steptest.Twice(x, branch.Inspect, branch.PhaseEnd{Round: round, Closing: closing})
	}

	assert.Equal(t, flow.Inspection{Commit: work.Commit}, inspect(1, phase))
	assert.Equal(t, []string{"phase checks passed: test -e T1.txt"}, x.Events("check.passed"))
	assert.Equal(t, flow.Inspection{Commit: work.Commit, Failure: "`test -e T2.txt` failed (exit 1)"}, inspect(2, flow.Closing{Final: true}))

	// No task check has seen a commit that a person amended.
	onBranch(x, func() {
		x.Write("red", "")
		x.Git("add", "red")
		x.Git("commit", "--quiet", "--amend", "--no-edit")
	})
	assert.Equal(t, flow.Inspection{Commit: x.Tip(), Rewritten: []flow.Work{{Task: "T1", Commit: x.Tip()}},
		Failure: "`test ! -e red` failed (exit 1)"}, inspect(3, phase))

	x.Git("branch", "--force", "pawl/demo", "main")
	assert.Equal(t, []flow.Work{{Task: "T1"}}, inspect(4, phase).Rewritten)
}

func TestSyncCommitsAnEditToThePlanThatNoTaskCarries(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	work := land(x, "T1", "edit")
	assert.Equal(t, branch.Synced{From: work.Commit, Head: work.Commit}, steptest.Do(x, branch.Sync, branch.Progress{}))
	x.Write("plan.md", testutil.Checklist(4))
	x.Write("stray.txt", "")
	stop := branch.Progress{Round: 1, Stop: &plan.Stop{Done: 1, Total: 3}}

	synced := steptest.Do(x, branch.Sync, stop)

	assert.Equal(t, branch.Synced{From: work.Commit, Head: x.Tip()}, synced)
	assert.Equal(t, "Record progress in the plan\n\nplan.md", x.Git("log", "--format=%s", "--name-only", work.Commit+"..pawl/demo"))
	assert.Equal(t, "x   ", marks(x, synced.Head))
	assert.Equal(t, branch.Synced{From: synced.Head, Head: synced.Head}, steptest.Do(x, branch.Sync, stop))
	require.Len(t, x.Events("warning"), 1)
	assert.Contains(t, x.Events("warning")[0], "changed during the run")
}

func TestUndoDropsACommitAndReplaysTheLaterOnes(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	first, second := land(x, "T1", "edit"), land(x, "T2", "edit")

	undone := steptest.Twice(x, branch.Undo, branch.Removal{Task: "T1", Approved: second.Commit})

	assert.Equal(t, flow.Undone{Head: x.Tip(), Approved: first.Parent, Saved: x.Ref.SavedRef(second.Commit),
		Later: []flow.Work{{Task: "T2", Commit: x.Tip(), Parent: first.Parent}}}, undone)
	assert.Equal(t, second.Commit, x.Git("rev-parse", undone.Saved))
	assert.Equal(t, []string{"T2.txt", "plan.md"}, x.Files(undone.Head))
	assert.Equal(t, " x ", marks(x, undone.Head))
	assert.Equal(t, store.StatusReopened, x.Feature().Journal.Of("T1").Status)
}

func TestUndoRefusals(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ task, second, want string }{
		"no commit":     {"T3", "edit", `^T3 has no commit on pawl/demo`},
		"a conflict":    {"T1", "echo more >> T1.txt", `^without T1, ".*Make part 2" conflicts in T1.txt; undo that first$`},
		"a task is red": {"T1", "touch needs", `^without T1, T2 goes red: `},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := steptest.New(t)
			x.Request.Flags.Check = []string{"test ! -e needs -o -e T1.txt"}
			base := x.Open().Head
			land(x, "T1", "edit")
			tip := land(x, "T2", c.second).Commit

			assert.Regexp(t, c.want, steptest.Twice(x, branch.Undo, branch.Removal{Task: c.task, Approved: base}).Refusal)
			assert.Equal(t, tip, x.Tip())
		})
	}
}

// withRemote opens a feature that is delivered this way to a bare repository, whose path it returns too.
func withRemote(t *testing.T, deliver string) (*steptest.Fixture, string) {
	t.Helper()
	x := steptest.New(t)
	remote := filepath.Join(x.Root, "remote.git")
	x.Git("init", "--quiet", "--bare", remote)
	x.Git("remote", "add", "origin", remote)
	x.Request.Flags.Deliver = deliver
	x.Open()
	return x, remote
}

func ship(x *steptest.Fixture, round int, commit string) flow.Shipped {
	x.T.Helper()
	return steptest.Twice(x, branch.Deliver, branch.Shipment{Round: round, Shipment: flow.Shipment{Commit: commit, Final: true}})
}

func TestUndoRevertsWhatWasPushed(t *testing.T) {
	t.Parallel()
	x, _ := withRemote(t, "push")
	land(x, "T1", "edit")
	pushed := land(x, "T2", "edit").Commit
	ship(x, 1, pushed)

	undone := steptest.Twice(x, branch.Undo, branch.Removal{Task: "T1", Approved: pushed})

	assert.Equal(t, pushed+" Revert [T1] Make part 1", x.Git("log", "-1", "--format=%P %s", "pawl/demo"))
	assert.Equal(t, []string{"T2.txt", "plan.md"}, x.Files(undone.Head))
	assert.Equal(t, " x ", marks(x, undone.Head))
}

func TestDeliverPushesButNeverByForce(t *testing.T) {
	t.Parallel()
	x, remote := withRemote(t, "push")
	other := x.Work("T2", "edit")
	work := land(x, "T1", "edit")

	assert.Equal(t, flow.Shipped{Pushed: true}, ship(x, 1, work.Commit))
	refused := ship(x, 2, other.Commit)

	assert.False(t, refused.Pushed)
	assert.Contains(t, refused.Failure, "`git push` failed")
	assert.Equal(t, work.Commit, x.Git("-C", remote, "rev-parse", "pawl/demo"))
	assert.Len(t, x.Feature().Journal.Feature().Deliveries, 1)
}

func TestDeliverOpensOnePullRequest(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	hub := githubtest.New(t, x.Repo, x.Env)
	remote := hub.Path(githubtest.Upstream)
	x.Request.Flags.Deliver = "pr"
	x.Open()
	work := land(x, "T1", "edit")

	for round := range 2 {
		assert.Equal(t, flow.Shipped{Pushed: true, PullRequest: "https://github.com/team/shop/pull/1"}, ship(x, round, work.Commit))
	}
	assert.Len(t, hub.Pulls(), 1)

	x.Git("-C", remote, "branch", "-D", "pawl/demo") // as after the pull request is merged
	assert.Equal(t, flow.Shipped{PullRequest: "https://github.com/team/shop/pull/1"}, ship(x, 2, work.Commit))
	assert.Empty(t, hub.Tip(githubtest.Upstream, "pawl/demo"))
}

func TestMerge(t *testing.T) {
	t.Parallel()
	const both = "[T2] Make part 2\n[T1] Make part 1"
	const advice = "`pawl sync` has an agent put that right; then merge again"
	for name, c := range map[string]struct {
		// onMain is a file that main gains meanwhile.
		onMain, subjects, refusal string
		squash                    bool
	}{
		"fast-forward": {subjects: both},
		"replay":       {onMain: "other.txt", subjects: both},
		"squash":       {onMain: "other.txt", squash: true, subjects: "Test plan"},
		"conflict":     {onMain: "T2.txt", refusal: `"[T2] Make part 2" conflicts with main in T2.txt. ` + advice},
		"red":          {onMain: "red", refusal: "on the tip of main, `test ! -e red` failed (exit 1)\n" + advice},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := steptest.Opened(t)
			land(x, "T1", "edit")
			tip := land(x, "T2", "edit").Commit
			if c.onMain != "" {
				x.Commit(c.onMain, "main's\n")
			}
			from := x.Git("rev-parse", "main")

			merged := steptest.Twice(x, branch.Merge, branch.Merging{Squash: c.squash})

			assert.Equal(t, c.refusal, strings.TrimSpace(merged.Refusal))
			assert.Equal(t, c.subjects, x.Git("log", "--format=%s", from+"..main"))
			assert.Equal(t, tip, x.Tip())
			assert.Empty(t, x.Git("status", "--porcelain"))
			if c.refusal == "" {
				assert.Equal(t, "xx ", marks(x, "main"))
				x.Ref.Instance = "second merge"
				assert.Zero(t, steptest.Do(x, branch.Merge, branch.Merging{}).Commits)
			}
		})
	}
}

func TestMergeKeepsAMergeCommitOfTheBranch(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	land(x, "T1", "edit")
	x.Commit("early.txt", "")
	onBranch(x, func() { x.Git("merge", "--quiet", "--no-edit", "main") })
	x.Commit("late.txt", "")

	merged := steptest.Twice(x, branch.Merge, branch.Merging{})

	assert.Equal(t, merged.From+" "+x.Tip(), x.Git("log", "-1", "--format=%P", "main"))
	assert.Equal(t, []string{"T1.txt", "early.txt", "late.txt", "plan.md"}, x.Files("main"))
}
