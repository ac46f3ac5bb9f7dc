package workflows

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"
	"go.uber.org/mock/gomock"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/lifecycle"
	"github.com/pawl/pawl/internal/textutil"
)

func TestFeatureRunsPhasesInOrderAsOneRun(t *testing.T) {
	w := newWorld(t, phased(3))
	w.turns["T2"] = []turn{{cost: 1.5}}
	w.start()
	w.requireDone()
	assert.Equal(t, []string{"T1", "T2", "T3"}, w.launched())
	assert.Equal(t, []string{"P1", "P2", "P3 final"}, w.inspected)
	assert.Empty(t, w.renewals)
	assert.Equal(t, []string{"feature.started", "task.done", "phase.done", "task.done", "phase.done", "task.done",
		"phase.done", "feature.done"}, each(w.events, func(e flow.Event) string { return e.Type }))
	var result Result
	require.NoError(t, w.env.GetWorkflowResult(&result))
	assert.Equal(t, Result{Feature: "demo", Branch: "pawl/demo", Commit: w.head, CostUSD: 1.5}, result)
}

func TestHalfTickedPlanResumesFromItsTicks(t *testing.T) {
	scenario(t, serial(3), func(t *testing.T, w *world) {
		w.stock.Tasks[0].State, w.stock.Tasks[1].State = TaskDone, TaskSkipped
		w.start()
		w.requireDone()
		assert.Equal(t, []string{"T3"}, w.launched())
	})
}

func TestLongHistoryHoldsLaunchesUntilFeatureCanContinueAsNew(t *testing.T) {
	w := newWorld(t, parallel(3))
	w.policy.Teams, w.turns = 2, map[string][]turn{"T1": {{takes: time.Hour}}, "T2": {{takes: 3 * time.Hour}}}
	w.start()
	w.env.SetContinueAsNewSuggested(true)
	w.env.SetCurrentHistoryLength(crowdedHistory + 1)
	w.wait(day)
	w.requireDone()
	assert.Len(t, w.renewals, 1)
	assert.Equal(t, 3*time.Hour, w.last("T3").at)
	assert.Empty(t, w.shelved, "no agent was cut short")
}

func TestSharedQueueMovesAFeatureToItsHostWithItsSignals(t *testing.T) {
	w := newWorld(t, serial(1))
	w.queue = TaskQueue
	w.expect().Place(anything, anything).Return(after(time.Hour, "laptop"))
	w.start(sentSignal{name: Say.Name, payload: "by signal"})
	assert.Contains(t, tell(w, Say, Note{Text: "by update"}).Text, "Queued")
	w.wait(day)
	w.requireDone()
	assert.Equal(t, HostQueue("laptop"), w.queue)
	assert.Equal(t, []MessageStatus{{Text: "by signal", State: Delivered, DeliveredTo: "T1", Iteration: 1},
		{Text: "by update", State: Delivered, DeliveredTo: "T1", Iteration: 1}}, w.status().Messages)
}

func TestBadStartIsRefusedReadably(t *testing.T) {
	t.Run("a relative path", func(t *testing.T) {
		s := newStage(t)
		s.queue = TaskQueue
		s.play(FeatureType, Input{Repo: "repo"})
		requireFailure(t, s.err, RefusedError, "must be an absolute path")
	})
	t.Run("a mistyped key", func(t *testing.T) {
		s := newStage(t)
		s.play(FeatureType, json.RawMessage(`{"repo": "/repo", "budgte": 5}`))
		require.ErrorContains(t, s.err, `unknown field "budgte"`)
	})
	t.Run("no host", func(t *testing.T) {
		s := newStage(t)
		s.queue = TaskQueue
		s.expect().Place(anything, anything).
			Return("", temporal.NewApplicationError("no worker has it", "elsewhere")).MinTimes(2)
		s.play(FeatureType, Input{Repo: "/repo"})
		requireFailure(t, s.err, RefusedError, "no worker has it")
	})
	t.Run("a bad plan", func(t *testing.T) {
		s := newStage(t)
		s.expect().Open(anything, anything).Return(after(time.Hour, lifecycle.Opened{Refusal: "no tasks"}))
		s.play(FeatureType, Input{Repo: "/repo"})
		waiting := send[Reply](s, Run.Name, Input{})
		s.wait(day)
		requireFailure(t, s.err, RefusedError, "no tasks")
		requireFailure(t, waiting.err, RefusedError, "no tasks")
	})
}

func TestMistypedSignalsAreDeclinedInTheLog(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.start(sentSignal{name: Pause.Name})
		mistakes := []struct{ name, payload, why string }{
			{Say.Name, `42`, "cannot be read"},
			{Say.Name, `{"txet": "hello"}`, `unknown field "txet"`},
			{Say.Name, `null`, "needs some text"},
			{Say.Name, `"` + strings.Repeat("a", textutil.MaxText+1) + `"`, "the limit is"},
			{Resume.Name, `{"budget": "lots"}`, "cannot be read"},
			{Retry.Name, `["T1"]`, "cannot be read"},
			{Retry.Name, `"T1"`, "has not been tried"},
			{Skip.Name, `"T9"`, `no task "T9"`},
			{Approve.Name, `{}`, "no gate is open"},
			{Answer.Name, `"yes"`, "no question is open"},
			{Undo.Name, `"T1"`, "nothing to undo"},
			{checkpointSignal, `"hello"`, "cannot be read"},
		}
		for i, mistake := range mistakes {
			w.signal(mistake.name, json.RawMessage(mistake.payload))
			require.Len(t, w.told("warning"), i+1, mistake.why)
			assert.Contains(t, w.told("warning")[i], "The signal "+mistake.name+" was declined")
			assert.Contains(t, w.told("warning")[i], mistake.why)
		}
		requireFailure(t, send[Reply](w.stage, Say.Name, 42).err, DeclinedError, "cannot be read")
		assert.Empty(t, w.requireWaiting(ForPause).Messages)
		w.signal(Resume.Name, nil)
		w.requireDone()
	})
}

func TestNoteIsInTheJournalBeforeThePromptThatItsReceiptNames(t *testing.T) {
	scenario(t, serial(3), func(t *testing.T, w *world) {
		w.turns["T1"] = []turn{{takes: time.Hour, red: "vet"}}
		w.start()
		tell(w, Say, Note{Text: "for all"})
		tell(w, Say, Note{Text: "for the last", Task: "t3"})
		assert.Equal(t, []MessageStatus{{Text: "for all", State: Queued},
			{Text: "for the last", State: Queued, Task: "T3"}},
			w.status().Messages)
		assert.Equal(t, ": for all\nT3: for the last\n", w.journal(flow.Noted))
		w.wait(day)
		w.requireDone()
		assert.Equal(t, []MessageStatus{{Text: "for all", State: Delivered, DeliveredTo: "T1", Iteration: 2},
			{Text: "for the last", State: Delivered, Task: "T3", DeliveredTo: "T3", Iteration: 1}}, w.status().Messages)
	})
}

func TestUrgentNoteInterruptsOnlyItsTask(t *testing.T) {
	scenario(t, parallel(2), func(t *testing.T, w *world) {
		w.turns = map[string][]turn{"T1": {{takes: day}}, "T2": {{takes: day}}}
		w.start()
		tell(w, Say, Note{Text: "stop that", Task: "T2", Now: true})
		assert.Equal(t, []string{"T2"}, w.shelved)
		assert.Equal(t, TaskDone, w.task("T2").State)
		assert.Equal(t, 1, w.task("T2").Attempts)
		assert.Equal(t, TaskRunning, w.task("T1").State)
	})
}

func TestNothingIsLaunchedWhileANoteCannotBeWritten(t *testing.T) {
	scenario(t, serial(2), func(t *testing.T, w *world) {
		full := false
		w.expect().Record(anything, gomock.Cond(func(activities.Records) bool { return full })).
			Return(activities.None{}, broke(activities.DiskError, "no space")).MinTimes(1)
		w.turns["T1"] = []turn{{takes: time.Hour}}
		w.start()
		full = true
		tell(w, Say, Note{Text: "keep this"})
		w.wait(day)
		assert.Equal(t, Disk, w.requireWaiting(ForPause).Cause)
		assert.Equal(t, []string{"T1"}, w.launched())

		full = false
		tell(w, Resume, Resumption{})
		w.requireDone()
		assert.Equal(t, ": keep this\n", w.journal(flow.Noted))
	})
}

func TestQuestionsReachTheOperatorInOrder(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		var passed []Question
		w.expect().Refer(anything, anything).
			DoAndReturn(func(_ context.Context, in activities.Referral) (activities.None, error) {
				q, err := decode[Question](in.Payload)
				assert.NoError(t, err)
				assert.Equal(t, OperatorID(w.opened.Feature), in.WorkflowID)
				passed = append(passed, q)
				return after(time.Hour, activities.None{})
			}).Times(3)
		w.start(sentSignal{name: Pause.Name})
		for _, text := range []string{"one", "two", "three"} {
			w.signal(Ask.Name, text)
		}
		assert.Len(t, passed, 1, "one at a time")
		w.wait(day)
		assert.Equal(t, []string{"one", "two", "three"}, each(passed, func(q Question) string { return q.Text }))
	})
}

func TestBlockedTaskHoldsUpWhatFollowsUntilAPersonDecides(t *testing.T) {
	tasks := serial(3)
	tasks[1].Stage = 0
	scenario(t, tasks, func(t *testing.T, w *world) {
		w.turns["T1"] = times(6, turn{red: "vet"})
		w.start()
		w.wait(30 * day)
		w.requireBlocked("T1", "vet")
		assert.Equal(t, TaskDone, w.task("T2").State, "the task beside it went on")
		assert.Equal(t, TaskPending, w.task("T3").State)
		declined(w, Retry, Order{Task: "T2"}, "pawl undo T2")

		w.expect().SetAside(anything, anything).Return(activities.None{}, nil)
		tell(w, Retry, Order{Task: "T1", Text: "try harder", Fresh: true})
		assert.Equal(t, 6, w.requireBlocked("T1", "attempt 3 of 3").Attempts)
		assert.Equal(t, "T1: try harder\n", w.journal(flow.Noted))
		assert.Equal(t, []string{"feature.blocked", "feature.blocked"}, w.called())

		tell(w, Skip, Order{Task: "T1"})
		w.requireDone()
		assert.Equal(t, TaskSkipped, w.task("T1").State)
	})
}

func TestPersonFinishesATaskByHandUnderTheSameChecks(t *testing.T) {
	scenario(t, serial(2), func(t *testing.T, w *world) {
		w.turns["T1"] = []turn{{takes: day}}
		w.expect().Take(anything, anything).Return("/hand", nil)
		w.redVerdicts(1)
		w.start()
		assert.Equal(t, "/hand", tell(w, Take, Order{Task: "T1"}).Path)
		assert.True(t, w.requireBlocked("T1", "you are editing it").Taken)

		declined(w, Done, Order{Task: "T1"}, "T1 is not done: vet")
		assert.True(t, w.task("T1").Taken)
		assert.Equal(t, sha("T1", "1"), tell(w, Done, Order{Task: "T1"}).Commit)
		w.requireDone()
		assert.Equal(t, []string{"T1", "T2"}, w.launched())
	})
}

func TestOnlyRunsOneTaskAndResumeRunsTheRest(t *testing.T) {
	scenario(t, serial(3), func(t *testing.T, w *world) {
		w.stock.Only = "T2"
		w.start()
		assert.Equal(t, Scope, w.requireWaiting(ForPause).Cause)
		assert.Equal(t, []string{"T2"}, w.launched())
		tell(w, Resume, Resumption{})
		w.requireDone()
		assert.Equal(t, []string{"T2", "T1", "T3"}, w.launched())
	})
}

func TestRunTakesInAnEditedPlanWithoutDisturbingTheAgent(t *testing.T) {
	scenario(t, serial(3), func(t *testing.T, w *world) {
		w.turns["T2"] = []turn{{takes: time.Hour}}
		w.start()
		w.stock.Tasks = serial(2)
		w.stock.Tasks[0].ID, w.stock.Tasks[1].ID = "T2", "T4" // T1 has landed, and T3 goes
		tell(w, Run, Input{})
		w.wait(day)
		w.requireDone()
		assert.Equal(t, []string{"T1", "T2", "T4"}, w.launched())
		assert.ElementsMatch(t, w.launched(), each(w.status().Tasks, func(t TaskStatus) string { return t.ID }))
	})
}

func TestCancelStopsEveryAgentSavesItsWorkAndFreesItsFiles(t *testing.T) {
	scenario(t, parallel(4), func(t *testing.T, w *world) {
		w.stock.Tasks[0].Reserves = true
		w.expect().Reserve(anything, anything).Return(activities.Grant{Files: []string{"a.go"}}, nil)
		w.turns = map[string][]turn{"T1": {{takes: day}}, "T2": {{checks: day}},
			"T3": times(99, ends(agent.Overload, "529"))}
		w.start()
		w.env.CancelWorkflow()
		w.wait(tick)
		require.True(t, temporal.IsCanceledError(w.err), "it ended with %v", w.err)
		assert.Equal(t, FeatureCancelled, w.closed.State)
		assert.ElementsMatch(t, []string{"T1", "T2", "T3"}, w.shelved)
		assert.NotContains(t, w.launched(), "T4")
		assert.Equal(t, []string{releaseSignal}, each(w.sent, func(s sentSignal) string { return s.name }))
		assert.Equal(t, []string{"feature.cancelled"}, w.called())
		for _, task := range w.closed.Tasks {
			assert.Equal(t, TaskPending, task.State)
		}
	})
}

func TestCancelAtAGateApprovesNothing(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.policy.Gate = flow.GateFinal
		w.start()
		w.env.CancelWorkflow()
		w.wait(tick)
		assert.Equal(t, FeatureCancelled, w.closed.State)
		assert.Nil(t, w.closed.Gate)
		assert.Empty(t, w.journal(flow.Closed))
	})
}
