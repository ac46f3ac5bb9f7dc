package view

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

func TestEventNamesItsTaskOnceAndIndentsFurtherLines(t *testing.T) {
	event := store.Event{Time: noon, Type: "task.failed", Task: "T1", Text: "as in T12\r12:00:01 feature.done"}
	assert.Equal(t, "12:00:00 task.failed       T1: as in T12\n    12:00:01 feature.done", Event(event))
	event.Text = "[T1] failed"
	assert.Equal(t, "12:00:00 task.failed       [T1] failed", Event(event))
}

func TestWrapFitsAndLosesNothing(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"word", " ", "-", "- ", "日本", "❤️", "👩‍💻", "é", "\t", "\n", "long-long-long"})
	rapid.Check(t, func(t *rapid.T) {
		text, width := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), ""), rapid.IntRange(16, 40).Draw(t, "width")
		lines := wrap(text, width)
		for _, line := range lines {
			require.LessOrEqual(t, cells(line), width, "%q", line)
		}
		require.Equal(t, strings.Join(strings.Fields(text), ""),
			strings.Join(strings.Fields(strings.Join(lines, "")), ""))
		require.Equal(t, width, cells(pad(Line(text), width)))
	})
}

func TestStatus(t *testing.T) {
	s := shop(t)
	s.status.Messages = []workflows.MessageStatus{{Text: "use cents", State: workflows.Delivered, DeliveredTo: "T2",
		Iteration: 2}, {Text: "no floats", State: workflows.Queued}}
	text := written(Status, s.snapshot())
	assertHas(t, text, `^shop: running`, `1 of 4 tasks done, 1 running, 1 blocked`, `1 of 3 met, 1 verified, 1 manual`,
		`\$0.75 of \$50.00`, `Payment  0/3`, `team 2  T2  Charge the card +iteration 2, 8s`,
		`focus: fixing: make test failed`,
		`last: Edit pay.go +7s ago`, `T2 holds pay.go`, `T4 waits for T2`, `use cents +delivered to T2, iteration 2`,
		`no floats +queued`, `3 attempts failed`, `tried the sandbox`, `T1: It looks right`, `pawl retry T3`)
	for line := range strings.Lines(text) {
		assert.LessOrEqual(t, cells(line), columns, line)
	}
}

func TestStatusSaysWhatHasBecomeOfTheBase(t *testing.T) {
	for _, c := range []struct {
		merged    bool
		base      workflows.BaseStatus
		want, not string
	}{
		{want: `pawl merge`, not: "pawl sync"},
		{base: workflows.BaseStatus{Moved: 3}, want: `(?s)main has moved by 3 commits.*pawl sync.*pawl merge`, not: "merged"},
		{merged: true, want: `merged into main\n`, not: "pawl merge"},
		{merged: true, base: workflows.BaseStatus{Unpulled: "pawl/shop"}, want: `merged into main upstream`, not: "pawl merge"},
		{base: workflows.BaseStatus{Deleted: true}, want: `(?s)main no longer exists.*pawl run --base`, not: "pawl merge"},
	} {
		s := shop(t)
		c.base.Branch = "main"
		s.status.State, s.status.Merged, s.status.Base = workflows.FeatureDone, c.merged, &c.base
		text := written(Status, s.snapshot())
		assertHas(t, text, c.want)
		assert.NotContains(t, text, c.not)
	}
}

func TestAnEarlierTasksActivityIsNotShownAsThisOnes(t *testing.T) {
	s := shop(t)
	s.activity(2, "T1", "Edit cart.go")
	assert.NotContains(t, written(Status, s.snapshot()), "Edit cart.go")
}

func TestStatusFoldsAHugePlan(t *testing.T) {
	text := written(Status, crowd(t).snapshot())
	assertHas(t, text, `2500 of 5000 tasks done`, `41 earlier phases`, `running T2515`, `pending T2516`, `and 29 more`)
	assert.Less(t, strings.Count(text, "\n"), 150)
}

func TestEachWaitNamesItsCommand(t *testing.T) {
	for reason, want := range map[workflows.Reason]string{
		workflows.ForGate: "pawl approve --commit 1234567", workflows.ForBudget: "pawl resume --budget 100.00",
		workflows.ForLogin: "pawl resume +go on once the agent is logged in", workflows.ForPause: "pawl run",
		workflows.ForLimit: `limit until 14:30 \(in 2h26m\)`, workflows.ForQuestion: `pawl answer "TEXT" --task 'a; b'`,
	} {
		s := shop(t)
		s.wait(reason)
		switch reason {
		case workflows.ForLimit:
			s.status.Until = noon.Add(150 * time.Minute)
		case workflows.ForQuestion:
			s.status.Questions = []workflows.QuestionStatus{{Task: "a; b", Text: "Which?"}}
		}
		assertHas(t, written(Summary, s.snapshot()), want)
	}
}

func TestSummaryOfAFinishedRun(t *testing.T) {
	s := shop(t)
	s.status.State, s.status.Tasks = workflows.FeatureDone, s.status.Tasks[:1]
	s.status.Tasks[0].Unchecked = true
	s.task(plan.Task{ID: "T5"}, workflows.TaskNoop)
	s.review("code", agent.Finding{Severity: "high", Text: "prices can be negative"})
	text := written(Summary, s.snapshot())
	assertHas(t, text, `^shop: done after 4m`, `\[T1\] Add the cart +unchecked`,
		`1 of 2 tasks done, 1 needed no change`,
		`\$0.75`, `high: prices can be negative`, `pawl confirm T1`, `pawl merge  `)

	require.NoError(t, s.folder.SaveClaim(store.Claim{Updated: noon}))
	require.NoError(t, store.Folder{Dir: s.folder.Dir + "-2"}.SaveClaim(store.Claim{Updated: noon.Add(time.Hour)}))
	assertHas(t, written(Summary, s.snapshot()), `pawl merge --feature shop`)
}

func TestOnly(t *testing.T) {
	for _, c := range []struct {
		task     string
		launched bool
		change   func(*fixture)
		want     string
	}{
		{"T1", true, nil, `(?s)^\[DONE\] T1 .*Files: +T1.go.*released cart.go.*passed: make test.*Next:`},
		{"T1", false, nil, `^\[NOOP\] T1`},
		{"T9", false, nil, `^\[NOOP\] T9`},
		{"T2", false, nil, `^\[NOOP\] T2`},
		{"T3", false, func(s *fixture) { s.status.Tasks[2].Taken = true }, `^\[NOOP\] T3`},
		{"T3", true, nil, `(?s)^\[BLOCKED\] T3.*3 attempts failed.*failed: make test`},
		{"T3", true, func(s *fixture) { s.status.Tasks[2].OutOfContinuations = true }, `^\[HANDOFF\] T3`},
		{"T4", false, func(s *fixture) { s.wait(workflows.ForPause) }, `(?s)^\[BLOCKED\] T4.*pawl run --only T2`},
		{"T2", true, func(s *fixture) { s.wait(workflows.ForBudget) }, `(?s)^\[WAITING\] T2.*pawl resume --budget`},
		{"T2", true, func(s *fixture) { s.status.Questions = []workflows.QuestionStatus{{Task: "T2", Text: "Which?"}} },
			`(?s)^\[WAITING\] T2.*Which\?`},
	} {
		s := shop(t)
		if c.change != nil {
			c.change(s)
		}
		var text strings.Builder
		result := Only(&text, s.snapshot(), c.task, c.launched)
		assertHas(t, text.String(), c.want, `^\[`+string(result))
	}
}

func TestPlanShowsWhatRunsTogetherAndWholeCommands(t *testing.T) {
	command := "grep -q 'two  spaces' " + strings.Repeat("long/", 30)
	p := &plan.Plan{Title: "A shop", Format: "prd", Checks: []string{"make lint"}, Phases: []plan.Phase{{Name: "Cart"}},
		Tasks: []plan.Task{
			{ID: "C", Title: "Both", DependsOn: []string{"A", "B"}, Checks: []string{command}},
			{ID: "A", Title: "Left", Done: true, Files: []string{"a.go"}},
			{ID: "B", Title: "Right", Criteria: []plan.Criterion{{Text: "Look at it", Manual: true}}},
			{ID: "D", Title: "Last", Stage: 1}}}
	var text strings.Builder
	Plan(&text, p, check.Set{Phase: []check.Check{{Run: "make test", Detected: true}}}, []string{"line 3: odd"})
	assert.Equal(t, `A shop
Format prd, 4 tasks in 1 phase, 1 done

Cart
  ┌ 2 side by side
  │ [x] A  Left
  │        files:  a.go
  └ [ ] B  Right
           manual: Look at it
    [ ] C  Both
           after:  A, B
           check:  `+command+`
    [ ] D  Last

Checks
  each task   make lint  (from the plan)
  each phase  make test  (detected)

Warnings
  - line 3: odd
`, text.String())
}

func TestCostsSaysWhatItDoesNotKnow(t *testing.T) {
	s := shop(t)
	s.note(0, &store.Returned{Header: store.Header{Task: "lead"}, Launch: store.Launch{Role: "lead"}, Outcome: agent.Outcome{}})
	var text strings.Builder
	Costs(&text, evidence.Costs(s.snapshot().Journal))
	assertHas(t, text.String(), `Total: \$0.75 and 1 run of unknown cost`, `implement +3 .*\$0.75`, `lead +1 .*unknown`)
}

func TestNoTextViewLetsAControlCodeThrough(t *testing.T) {
	for _, write := range []func(io.Writer, Snapshot){Status, Summary,
		func(w io.Writer, s Snapshot) { Only(w, s, "0"+hostile, true) },
		func(w io.Writer, s Snapshot) { Only(w, s, "2"+hostile, true) },
		func(w io.Writer, s Snapshot) { Only(w, s, hostile, true) },
		func(w io.Writer, s Snapshot) { Costs(w, evidence.Costs(s.Journal)) },
		func(w io.Writer, s Snapshot) {
			Plan(w, s.Spec.Plan, check.Set{Task: []check.Check{{Run: hostile, Paths: []string{hostile}}}},
				[]string{hostile})
		},
	} {
		text := written(write, poisoned(t).snapshot())
		assert.Contains(t, text, "evil")
		assertNoControls(t, text)
	}
}

func TestAFeatureThatIsOpeningCanBeShown(t *testing.T) {
	loaded, err := client.Snapshot{}.Next(store.Folder{Dir: t.TempDir()},
		workflows.Status{Feature: "shop", State: workflows.FeatureRunning})
	require.NoError(t, err)
	snapshot := Snapshot(loaded)
	assertHas(t, written(Status, snapshot), "shop: running")
	assertHas(t, reportOf(t, snapshot), "No agent has run yet")
	assertHas(t, watch(t, snapshot).screen(), "shop")
}

func TestNextReadsOnlyWhatChanged(t *testing.T) {
	s := shop(t)
	before := client.Snapshot(s.snapshot())
	same, err := before.Next(s.folder, s.status)
	require.NoError(t, err)
	assert.Same(t, before.Spec, same.Spec)

	s.spec.Plan.Title = "Edited"
	s.attempt("T4", 1, "", "")
	s.snapshot()
	after, err := same.Next(s.folder, s.status)
	require.NoError(t, err)
	assert.Equal(t, "Edited", after.Spec.Plan.Title)
	assert.True(t, after.Journal.Of("T4").Known)
}
