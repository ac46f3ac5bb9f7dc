package task_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/job/jobtest"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/step/steptest"
	"github.com/pawl/pawl/internal/step/task"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

// propose runs an iteration of T1 with this script, and returns the request to commit its work.
func propose(x *steptest.Fixture, iteration, team int, script string) task.Proposal {
	x.T.Helper()
	x.Agent(script)
	launch := steptest.Launch("T1", iteration, team)
	run := steptest.Do(x, task.RunAgent, launch)
	require.NotNil(x.T, run.Proposal, run.Reason)
	return task.Proposal{Step: launch.Step, Proposal: *run.Proposal}
}

func reason(failure *flow.Failure) string {
	if failure == nil {
		return ""
	}
	return failure.Reason
}

func TestOutcomesOfAnAgent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script, reason, failure string
		kind                    agent.Kind
		proposal                *flow.Proposal
	}{
		"done":     {script: "edit; report done made", kind: agent.Done, reason: "made", proposal: &flow.Proposal{}},
		"noop":     {script: "report noop there", kind: agent.Noop, reason: "there", proposal: &flow.Proposal{Noop: true}},
		"question": {script: "report question 'Which port?'", kind: agent.Question, reason: "Which port?"},
		"blocked":  {script: "report blocked 'no database'", kind: agent.Blocked, reason: "no database"},
		"handoff with no change": {script: "report handoff tired", kind: agent.Handoff, reason: "tired",
			failure: "the agent handed off with no new change: tired"},
		"crash": {script: "echo boom >&2; exit 3", kind: agent.Crash, reason: "exit 3: boom",
			failure: "the agent crashed: exit 3: boom"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := steptest.Opened(t)
			x.Agent(c.script)

			run := steptest.Twice(x, task.RunAgent, steptest.Launch("T1", 1, 1))

			assert.Equal(t, c.kind, run.Kind)
			assert.Equal(t, c.reason, run.Reason)
			assert.Equal(t, c.failure, reason(run.Failure))
			assert.Equal(t, c.proposal, run.Proposal)
			assert.Nil(t, run.Handoff)
			assert.Equal(t, []string{"T1"}, x.Launched(store.Implement))
		})
	}
}

func TestHandoffsKeepDecisionsAndNeedANewChange(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	x.Agent(`edit; report handoff half '"remaining":"the rest","decisions":["use tabs"]'`)
	first := steptest.Twice(x, task.RunAgent, steptest.Launch("T1", 1, 1))
	assert.Equal(t, &plan.Handoff{Task: "T1", Files: []string{"T1.txt"}, Done: "half", Remaining: "the rest",
		Decisions: []string{"use tabs"}, LastCommit: x.Tip(), DiffStat: " T1.txt | 1 +\n 1 file changed, 1 insertion(+)"}, first.Handoff)

	x.Agent(`edit; report handoff more '"decisions":["no cache"]'`)
	second := steptest.Do(x, task.RunAgent, steptest.Launch("T1", 2, 1))
	assert.Contains(t, x.Read("prompt-T1-2"), "the rest")
	require.NotNil(t, second.Handoff)
	assert.Equal(t, []string{"use tabs", "no cache"}, second.Handoff.Decisions)

	x.Agent("report handoff idle")
	third := steptest.Do(x, task.RunAgent, steptest.Launch("T1", 3, 1))
	assert.Equal(t, "the agent handed off with no new change: idle", reason(third.Failure))
}

func TestEachLaunchIsSettledOnce(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	x.Agent(`edit; report done made '"cost_usd":0.25'`)
	steptest.Twice(x, task.RunAgent, steptest.Launch("T1", 1, 1))

	paid := steptest.Twice(x, task.RunAgent, steptest.Launch("T2", 1, 2)).Paid

	assert.Equal(t, "permit-T2-1", paid.Permit)
	assert.Equal(t, []int{1, 2}, []int{paid.Cost.Runs, paid.Total.Runs})
	assert.Equal(t, []float64{0.25, 0.5}, []float64{paid.Cost.USD, paid.Total.USD})
}

func TestANoteHasItsReceiptOnlyOnceAnAgentHasStarted(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	x.Commit("pawl.yaml", "setup: test -e \"$OUT/ready\"\n")
	x.Open()
	require.NoError(t, x.Feature().Record(&store.Note{Header: store.Header{ID: "ours", Task: "T1"}, Text: "Use port 81"},
		&store.Note{Header: store.Header{ID: "theirs", Task: "T2"}, Text: "Use port 82"}))
	var receipts []flow.Receipt
	launch := steptest.Launch("T1", 1, 1)
	launch.Read = func(receipt flow.Receipt) error {
		receipts = append(receipts, receipt)
		return nil
	}

	_, err := task.RunAgent(t.Context(), x.Feature(), launch)
	var halt *workspace.Halt
	require.ErrorAs(t, err, &halt)
	assert.Equal(t, workspace.HaltSetup, halt.Cause)
	assert.Empty(t, receipts)

	x.Signal("ready")
	launch.Round++
	steptest.Twice(x, task.RunAgent, launch)
	launch.Iteration++
	steptest.Do(x, task.RunAgent, launch)
	assert.Equal(t, []flow.Receipt{{Task: "T1", Iteration: 1, Notes: []string{"ours"}}}, receipts)
	assert.Contains(t, x.Read("prompt-T1-1"), "Use port 81")
	assert.NotContains(t, x.Read("prompt-T1-1"), "Use port 82")
}

func TestATaskGetsOneCommitEvenAfterItsWorktreeWasFreed(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	base := x.Tip()
	proposal := propose(x, 1, 1, "edit; git add .; git commit -qm own; echo more > more.txt")

	made := steptest.Twice(x, task.Commit, proposal)
	verdict := steptest.Twice(x, task.Verify, task.CheckRequest{Step: proposal.Step, Work: made.Work})

	assert.Equal(t, task.Verdict{}, verdict)
	assert.Equal(t, made, steptest.Do(x, task.Commit, proposal))
	assert.Equal(t, made.Work.Commit, x.Git("rev-list", base+".."+x.Ref.WorkRef("T1")))
	assert.Equal(t, []string{base, base}, []string{made.Work.Parent, x.Tip()})
	assert.Equal(t, []string{"T1.txt", "more.txt", "plan.md"}, x.Files(made.Work.Commit))
	assert.Contains(t, x.Git("show", made.Work.Commit+":plan.md"), "- [x] Make part 1\n- [ ] Make part 2")
}

func TestRefusalsAtCommit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, hook, want, left string }{
		"protected file": {script: "edit; echo 'teams: 2' > pawl.yaml", left: "?? T1.txt",
			want: "pawl.yaml is protected, so that edit was taken back"},
		"reserved file": {script: "edit; echo x > theirs.txt", left: "?? T1.txt",
			want: "theirs.txt is reserved by T2, so that edit was taken back"},
		"secret": {script: `echo "$API_TOKEN" > key.txt`, left: "?? key.txt",
			want: "key.txt holds the value of a secret environment variable, plain or encoded; read the variable in its place"},
		"no change": {script: "true", want: "the agent reported done, but nothing was changed, apart from the plan"},
		"unmet criterion": {script: `edit; report done made '"criteria":[{"text":"fast","done":false}]'`, left: "?? T1.txt",
			want: `the agent reported "fast" as not met`},
		"hook": {script: "edit", hook: "#!/bin/sh\necho no; exit 1\n", left: "?? T1.txt", want: "a git hook refused the commit"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := steptest.Opened(t)
			if c.hook != "" {
				x.Write(".git/hooks/pre-commit", c.hook)
			}
			proposal := propose(x, 1, 1, c.script)
			proposal.Reserved = []task.Reservation{{Holder: "T2", Files: []string{"theirs.*"}}}

			made := steptest.Twice(x, task.Commit, proposal)

			assert.Equal(t, c.want, reason(made.Failure))
			assert.Zero(t, made.Work)
			assert.Equal(t, c.left, x.Git("-C", x.Feature().Worktree(store.TeamTree(1)), "status", "--porcelain"))
			assert.Len(t, x.Feature().Journal.Of("T1").Failures, 1)
		})
	}
}

func TestAHookThatRefusesTheMessageIsForAPerson(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	x.Write(".git/hooks/commit-msg", "#!/bin/sh\nexit 1\n")

	_, err := task.Commit(t.Context(), x.Feature(), propose(x, 1, 1, "edit"))

	var halt *workspace.Halt
	require.ErrorAs(t, err, &halt)
	assert.Equal(t, workspace.HaltHook, halt.Cause)
	assert.Empty(t, x.Feature().Journal.Of("T1").Failures)
}

func TestTrailersOutliveAHookThatRewritesTheMessage(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	x.Write(".git/hooks/commit-msg", "#!/bin/sh\necho Rewritten > \"$1\"\n")

	work := x.Work("T1", "edit")

	assert.Equal(t, "Rewritten T1", x.Git("log", "-1", "--format=%s %(trailers:key=Pawl-Task,valueonly)", work.Commit))
}

func TestANoopNeedsTheFilesThatTheTaskNames(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	x.Commit("plan.md", "# Plan\n\n- [ ] Create `src/a.go`\n- [ ] Delete `src/b.go`\n")
	x.Open()

	made := steptest.Do(x, task.Commit, propose(x, 1, 2, "report noop there"))

	assert.Equal(t, "the agent reported that no change is needed, but the task names src/a.go, and there is no such file",
		reason(made.Failure))
	assert.True(t, x.Work("T2", "report noop gone").Noop)
}

func TestARedCheckGoesBackToTheAgent(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	proposal := propose(x, 1, 1, "edit; touch red")
	made := steptest.Do(x, task.Commit, proposal)

	verdict := steptest.Twice(x, task.Verify, task.CheckRequest{Step: proposal.Step, Work: made.Work})

	assert.Equal(t, "`test ! -e red` failed (exit 1)", reason(verdict.Failure))
	assert.Empty(t, x.Git("for-each-ref", x.Ref.WorkRef("T1")))
	fixed := x.Work("T1", "rm red")
	assert.Contains(t, x.Read("prompt-T1-2"), verdict.Failure.Reason)
	assert.Equal(t, []string{"T1.txt", "plan.md"}, x.Files(fixed.Commit))
	assert.Equal(t, x.Tip(), fixed.Parent)
}

func TestTheNextTaskBuildsOnAnExpectedRedCommit(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	proposal := propose(x, 1, 1, `edit; touch red; report done tests '"expect_red":true'`)
	red := steptest.Do(x, task.Commit, proposal).Work
	verdict := steptest.Twice(x, task.Verify, task.CheckRequest{Step: proposal.Step, Work: red, ExpectRed: proposal.ExpectRed})
	assert.Equal(t, task.Verdict{AwaitingGreen: true}, verdict)

	x.Agent("rm red")
	next := steptest.Launch("T2", 1, 2)
	next.BuildsOn = []flow.Work{red}
	steptest.Do(x, task.RunAgent, next)
	green := steptest.Do(x, task.Commit, task.Proposal{Step: next.Step}).Work

	assert.Equal(t, task.Verdict{}, steptest.Do(x, task.Verify, task.CheckRequest{Step: next.Step, Work: green}))
	assert.Equal(t, red.Commit, green.Parent)
	assert.Contains(t, x.Git("show", green.Commit+":plan.md"), "- [x] Make part 1\n- [x] Make part 2\n- [ ] Make part 3")
}

func TestShelvedWorkGoesOnInAnotherTeam(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	launch := steptest.Launch("T1", 1, 1)
	x.Busy(launch, "echo half > half.txt")

	shelved := steptest.Twice(x, task.Shelve, launch.Step)

	assert.Equal(t, 1, shelved.Iteration)
	assert.Nil(t, shelved.Proposal)
	assert.Equal(t, launch.Permit.ID, shelved.Paid.Permit)
	assert.Empty(t, x.Manager.Jobs.Live())
	assert.Equal(t, []string{"T2.txt", "plan.md"}, x.Files(x.Work("T2", "edit").Commit), "the first team starts clean")
	made := steptest.Do(x, task.Commit, propose(x, 2, 2, "edit"))
	assert.Equal(t, []string{"T1.txt", "half.txt", "plan.md"}, x.Files(made.Work.Commit))
}

func TestAPersonFinishesATakenTask(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	assert.Equal(t, &flow.Proposal{}, steptest.Do(x, task.Shelve, propose(x, 1, 1, "edit").Step).Proposal)
	own := task.Step{Task: "T1", Iteration: 1, Round: 1}

	dir := steptest.Twice(x, task.Take, own)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "pawl.yaml"), []byte("teams: 2\n"), 0o644))
	steptest.Do(x, task.Shelve, own)
	assert.Equal(t, "?? T1.txt\n?? pawl.yaml", x.Git("-C", dir, "status", "--porcelain"))
	made := steptest.Twice(x, task.Commit, task.Proposal{Step: own})

	require.Nil(t, made.Failure, "a person may change a protected file")
	assert.Equal(t, []string{"T1.txt", "pawl.yaml", "plan.md"}, x.Files(made.Work.Commit))
	assert.Equal(t, task.Verdict{}, steptest.Twice(x, task.Verify, task.CheckRequest{Step: own, Work: made.Work}))
}

func TestWorkThatIsSetAsideIsKeptButNotResumed(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	propose(x, 1, 1, "echo wrong > wrong.txt")

	for range 2 {
		require.NoError(t, x.Feature().SetAside(t.Context(), "T1"))
	}

	assert.Equal(t, []string{"plan.md", "wrong.txt"}, x.Files(x.Git("for-each-ref", "--format=%(refname)", "refs/pawl-saved/")))
	assert.Equal(t, []string{"T1.txt", "plan.md"}, x.Files(x.Work("T1", "edit").Commit))
}

func TestOnlyAStrayEditThatConcernsOtherWorkIsAWarning(t *testing.T) {
	t.Parallel()
	for want, reserved := range map[string][]task.Reservation{"b.go": nil, "b.go, c.go": {{Holder: "X", Files: []string{"x.go"}}}} {
		x := steptest.New(t)
		x.Commit("plan.md", "- [ ] Write `a.go`\n- [ ] Write `b.go`\n")
		x.Open()
		proposal := propose(x, 1, 1, "for f in a a_test b c; do echo x > $f.go; done")
		proposal.Reserved = reserved

		steptest.Do(x, task.Commit, proposal)

		assert.Regexp(t, "outside its reservation: "+want+"$", strings.Join(x.Events("warning"), "\n"))
	}
}
