package lifecycle_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/job/jobtest"
	"github.com/pawl/pawl/internal/packed"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/lifecycle"
	"github.com/pawl/pawl/internal/step/steptest"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/internal/workspace"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

// states lists the tasks of an outline, as in "T1 done, T2 pending".
func states(o flow.Outline) string {
	var tasks []string
	for _, task := range o.Tasks {
		tasks = append(tasks, task.ID+" "+string(task.State))
	}
	return strings.Join(tasks, ", ")
}

func land(x *steptest.Fixture, id, script string) string {
	x.T.Helper()
	return steptest.Do(x, branch.Land, branch.Batch{Units: []flow.Unit{{x.Work(id, script)}}}).Head
}

func TestOpenMakesTheBranchOnce(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	x.Request.Flags.Budget = new(7.0)
	base := x.Git("rev-parse", "main")

	stock := x.Open()

	assert.Equal(t, "T1 pending, T2 pending, T3 pending", states(stock.Outline))
	assert.Equal(t, []string{base, base, base, base}, []string{stock.Head, stock.Approved, x.Tip(), x.Git("rev-parse", x.Ref.BaseRef())})
	assert.Equal(t, map[string][]string{store.Implement: {"command"}}, stock.Policy.Agents)
	assert.InDelta(t, 7, stock.Policy.BudgetUSD, 0)
	x.Commit("later.txt", "")
	assert.Equal(t, stock, x.Open())
}

func TestOpenStartsARepositoryThatHasNoCommit(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	x.Git("update-ref", "-d", "refs/heads/main")
	x.Write("draft.txt", "")
	x.Write(".env", "")
	x.Request.IncludeDirty = true

	stock := x.Open()

	assert.Equal(t, request.DirtySubject+"\nStart the project", x.Git("log", "--format=%s", stock.Head))
	assert.Equal(t, []string{"draft.txt"}, x.Files(stock.Head))
}

func TestOpenRefusals(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*lifecycle.Request){
		"the feature demo is already run by the workflow workflow": func(r *lifecycle.Request) { r.WorkflowID, r.Instance = "other", "second" },
		"end it with `pawl cancel` before starting over":           func(r *lifecycle.Request) { r.Reload, r.Fresh = true, true },
		"--from T9: the plan has no such task":                     func(r *lifecycle.Request) { r.From = "T9" },
		`"../x" is not a valid "parcel"`:                           func(r *lifecycle.Request) { r.Parcel = "../x" },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			x := steptest.Opened(t)
			before, _, err := x.Feature().Claim()
			require.NoError(t, err)
			change(&x.Request)

			assert.Contains(t, x.TryOpen().Refusal, want)
			after, _, err := x.Feature().Claim()
			require.NoError(t, err)
			assert.Equal(t, before, after)
		})
	}
}

func TestARedBaseIsRefusedUnlessAllowed(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	x.Commit("Makefile", "test:\n\t@echo broken; false\n")
	x.Request.Flags.Check = nil

	assert.Regexp(t, "(?s)^the checks are red before any change.*broken", x.TryOpen().Refusal)
	claims, err := store.Claims(x.Manager.Home, "*")
	require.NoError(t, err)
	assert.Empty(t, claims)
	assert.Empty(t, x.Git("branch", "--list", "pawl/*"))

	x.Request.Flags.AllowRed = new(true)
	x.Open()
	assert.Len(t, x.Feature().Spec.Baseline, 1)
}

func TestTheBranchAloneSaysWhatIsDone(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	first, second := land(x, "T1", "edit"), land(x, "T3", "report noop there")
	require.NoError(t, os.RemoveAll(x.Home))
	x.StartService()
	x.Request.Instance = "second"

	stock := x.Open()

	require.Equal(t, "T1 done, T2 pending, T3 noop", states(stock.Outline))
	assert.Equal(t, []string{first, second, second}, []string{stock.Tasks[0].Commit, stock.Tasks[2].Commit, stock.Head})
	assert.Equal(t, x.Git("rev-parse", "main"), stock.Approved)
}

func TestANewWorkflowTakesOverFromATerminatedOne(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	x.Busy(steptest.Launch("T1", 1, 1), "edit")
	x.Request.Instance = "second"

	stock := x.Open()

	assert.Empty(t, x.Manager.Jobs.Live())
	assert.Equal(t, flow.Counters{Iteration: 1}, stock.Tasks[0].Counters)
	assert.Equal(t, 1, stock.Spend.Runs)
	assert.Equal(t, []string{"T1.txt", "plan.md"}, x.Files(x.Ref.WorkRef("T1")))
}

func TestFreshStartsOverAndKeepsTheOldWork(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	tip, unlanded := land(x, "T1", "edit"), x.Work("T2", "edit").Commit
	x.Request.Instance, x.Request.Fresh = "second", true

	stock := x.Open()

	assert.Equal(t, "T1 pending, T2 pending, T3 pending", states(stock.Outline))
	assert.Equal(t, x.Git("rev-parse", "main"), x.Tip())
	assert.ElementsMatch(t, []string{x.Ref.SavedRef(tip), x.Ref.SavedRef(unlanded)},
		strings.Fields(x.Git("for-each-ref", "--format=%(refname)", "refs/pawl/", "refs/pawl-saved/")))
	assert.Equal(t, stock, x.Open())
}

func TestReviseTakesInRowsButNotTicks(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	x.Write("plan.md", "# Test plan\n\n- [ ] Write the manual\n- [x] Make part 1\n- [ ] Make part 2\n")

	outline := steptest.Twice(x, lifecycle.Revise, lifecycle.Revision{Round: 1})

	assert.Equal(t, "T4 pending, T1 pending, T2 pending", states(outline))
	assert.Equal(t, []string{"The plan was edited. New: T4"}, x.Events("plan.changed"))
	assert.Equal(t, []string{"No longer in the plan, and so not run: T3 Make part 3. To run them, put them back and run again."},
		x.Events("warning"))
}

func TestAClosingCheckOutlastsARevisionAndAnAgentsEdit(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	x.Write("plan.md", testutil.Checklist(2)+"\n## Verification\n- `make check`\n")
	x.Open()
	x.Write("../out/edited.md", testutil.Checklist(3))
	x.Work("T1", `edit; cp "$OUT/edited.md" "$OUT/../repo/plan.md"`)

	steptest.Twice(x, lifecycle.Revise, lifecycle.Revision{Round: 1})
	assert.Equal(t, []string{"make check"}, x.Feature().Spec.Plan.FinalChecks)

	x.Request.Reload, x.Request.Round = true, 2
	x.Open()
	assert.Equal(t, "make check", workspace.Commands(x.Feature().Checks().Final))
}

func TestAnAgentCannotEndTasksByEditingThePlan(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	x.Write("../out/edited.md", strings.Replace(testutil.Checklist(2), "[ ] Make part 2", "[x] Make part 2", 1))
	x.Work("T1", `edit; cp "$OUT/edited.md" "$OUT/../repo/plan.md"`)
	x.Request.Reload, x.Request.Round = true, 1

	assert.Equal(t, "T1 pending, T2 pending, T3 blocked", states(x.Open().Outline))
}

func TestAdjustStoresABudgetAndAnEnvironment(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	parcel, err := request.Send(x.Manager.Home, request.Payload{Flags: config.Flags{Budget: new(9.0)}, Env: append(x.Env, "NEW=1")})
	require.NoError(t, err)

	for _, c := range []struct {
		in   lifecycle.Adjustment
		want *float64
	}{
		{lifecycle.Adjustment{}, nil},
		{lifecycle.Adjustment{Parcel: parcel}, new(9.0)},
		{lifecycle.Adjustment{Parcel: parcel}, new(9.0)},
		{lifecycle.Adjustment{Parcel: parcel, Budget: new(3.0)}, new(3.0)},
	} {
		budget, err := lifecycle.Adjust(x.Feature(), x.Manager.Home, c.in)
		require.NoError(t, err)
		assert.Equal(t, c.want, budget)
		assert.Equal(t, c.want, x.Feature().Spec.Flags.Budget)
	}
	assert.Contains(t, x.Feature().Env, "NEW=1")
}

func TestRecordedDecisionsOutliveTheWorkflow(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	opened := x.Open()
	decisions := []flow.Decision{
		{ID: "1", Kind: flow.Skipped, Task: "T1"},
		{ID: "2", Kind: flow.Skipped, Task: "T2"},
		{ID: "3", Kind: flow.Reopened, Task: "T2"},
		{ID: "4", Kind: flow.Noted, Task: "T3", Text: "use " + steptest.Secret},
		{ID: "5", Kind: flow.Closed, Closed: &flow.ClosedPhase{Commit: opened.Head, How: "ended", Checks: opened.Policy.Checks}},
	}

	for range 2 {
		require.NoError(t, lifecycle.Record(x.Feature(), decisions, cost.Spend{Runs: 2, USD: 1.5}))
	}

	stock := x.Open()
	assert.Equal(t, "T1 skipped, T2 pending, T3 pending", states(stock.Outline))
	assert.Equal(t, cost.Spend{Runs: 2, USD: 1.5}, stock.Spend)
	assert.True(t, stock.Finished)
	notes := x.Feature().Notes("T3")
	require.Len(t, notes, 1)
	assert.NotContains(t, notes[0].Text, steptest.Secret)
}

func TestAnExtraTaskHasTheTextOfItsLatestRecord(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	x.Request.Flags.Check = nil
	x.Commit("pawl.yaml", "checks:\n  final: ['echo out of order; false']\n")
	phase := x.Open().Phases[0].Name
	tip := land(x, "T1", "edit")
	steptest.Do(x, branch.Inspect, branch.PhaseEnd{Closing: flow.Closing{Final: true}})
	add := func(id string, extra flow.Extra) string {
		added := &flow.AddedTask{Extra: extra, Phase: phase, Final: true, Commit: tip}
		require.NoError(t, lifecycle.Record(x.Feature(), []flow.Decision{{ID: id, Kind: flow.Added, Task: "fix-1", Added: added}}, cost.Spend{}))
		return x.Feature().Task("fix-1").Body
	}

	assert.Regexp(t, "(?s)^Each task passed its own checks.*\n\nout of order", add("1", flow.Extra{Source: flow.FromChecks, Title: "Fix it"}))
	assert.Equal(t, "Make it blue", add("2", flow.Extra{Source: flow.FromPerson, Title: "Rework", Text: "Make it blue"}))

	stock := x.Open()
	require.Equal(t, "T1 done, T2 pending, T3 pending, fix-1 pending", states(stock.Outline))
	assert.Equal(t, "Rework", stock.Tasks[3].Title)
	assert.Equal(t, 1, stock.Extras)
}

func TestStopEndsAnAgentAndCountsIt(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	launch := steptest.Launch("T1", 1, 1)
	x.Busy(launch, "edit")

	paid := steptest.Twice(x, lifecycle.Stop, lifecycle.StopRequest{Folder: "T1/1/agent-0"})

	assert.Empty(t, x.Manager.Jobs.Live())
	assert.Equal(t, launch.Permit.ID, paid.Permit)
	assert.Equal(t, []int{1, 1}, []int{paid.Cost.Runs, paid.Total.Runs})
}

func TestCloseSavesWorkAndFreesTheName(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	x.Busy(steptest.Launch("T1", 1, 1), "edit")
	status := flow.Status{Feature: "demo", State: flow.FeatureCancelled}

	for range 2 {
		require.NoError(t, lifecycle.Close(t.Context(), x.Feature(), lifecycle.Ending{State: status.State, Status: packed.Of(status)}))
	}

	assert.Empty(t, x.Manager.Jobs.Live())
	assert.Equal(t, []string{"T1.txt", "plan.md"}, x.Files(x.Ref.WorkRef("T1")))
	saved, _, err := disk.Load[flow.Status](x.Feature().StatusFile())
	require.NoError(t, err)
	assert.Equal(t, status, saved)
	x.Request.WorkflowID, x.Request.Instance = "other", "second"
	assert.Empty(t, x.TryOpen().Refusal)
}
