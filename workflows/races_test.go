package workflows

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/advisor"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/lifecycle"
)

// These tests make one step slow, and have something else happen in the middle of it.

func TestPauseWinsOverAnEarlierOrderThatIsStillUnderWay(t *testing.T) {
	t.Run("resume", func(t *testing.T) {
		scenario(t, serial(1), func(t *testing.T, w *world) {
			w.expect().Adjust(anything, anything).Return(after[*float64](time.Hour, nil))
			w.start(sentSignal{name: Pause.Name})
			send[Reply](w.stage, Resume.Name, Resumption{Parcel: "parcel"})
			tell(w, Pause, Nothing{})
			w.wait(day)
			w.requireWaiting(ForPause)
			assert.Empty(t, w.launches)
		})
	})
	t.Run("run", func(t *testing.T) {
		scenario(t, serial(1), func(t *testing.T, w *world) {
			opened, _ := w.open(t.Context(), lifecycle.Request{})
			w.expect().Open(anything, anything).Return(opened, nil)
			w.expect().Open(anything, anything).Return(after(time.Hour, opened))
			w.start(sentSignal{name: Pause.Name})
			send[Reply](w.stage, Run.Name, Input{})
			tell(w, Pause, Nothing{})
			w.wait(day)
			w.requireWaiting(ForPause)
			assert.Empty(t, w.launches)
		})
	})
}

func TestChecksThatChangeWhileTheOldOnesRunAreRunToo(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.expect().Inspect(anything, anything).Return(after(time.Hour, flow.Inspection{Commit: sha("T1", "1")}))
		w.start()
		w.policy.Checks = "stricter"
		tell(w, Run, Input{})
		w.wait(day)
		w.requireDone()
		assert.Equal(t, []string{"P1 final"}, w.inspected)
	})
}

func TestWaitThatEndsWhileTheLoopIsBusyIsNotForgotten(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.policy.Push, w.policy.Deliver, w.policy.Gate = true, true, flow.GateFinal
		w.expect().Deliver(anything, anything).Return(after(time.Hour, flow.Shipped{Failure: "no route"}))
		w.expect().Deliver(anything, anything).Return(flow.Shipped{Pushed: true}, nil)
		w.expect().Sync(anything, anything).Return(after(time.Hour, branch.Synced{From: sha("T1", "1"), Head: sha("T1", "1")}))
		w.start()
		w.wait(day)
		assert.Equal(t, &DeliveryStatus{Pushed: w.head}, w.requireWaiting(ForGate).Delivery)
	})
}

func TestMessagesThatMeetAClosingFeatureChangeNothing(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		closing := func(ctx context.Context, in lifecycle.Ending) (activities.None, error) {
			_, err := w.close(ctx, in)
			assert.NoError(t, err)
			return after(time.Hour, activities.None{})
		}
		w.expect().Close(anything, anything).DoAndReturn(closing)
		undone := false
		w.expect().Undo(anything, anything).DoAndReturn(func(context.Context, branch.Removal) (flow.Undone, error) {
			undone = true
			return flow.Undone{}, nil
		}).AnyTimes()
		w.start()
		requireFailure(t, send[Reply](w.stage, Undo.Name, "T1").err, EndedError, "ended")
		w.signal(Undo.Name, "T1")
		w.wait(day)
		w.requireDone()
		assert.False(t, undone, "a feature that says it is done has lost a task")
		assert.Len(t, w.told("warning"), 1)
	})
}

func TestTwoApprovalsAtOncePassOneGate(t *testing.T) {
	scenario(t, phased(2), func(t *testing.T, w *world) {
		w.policy.Gate = flow.GatePhase
		w.expect().Tip(anything, anything).Return(after(time.Hour, sha("T1", "1"))).Times(2)
		w.start()
		first, second := send[Reply](w.stage, Approve.Name, nil), send[Reply](w.stage, Approve.Name, nil)
		w.wait(day)
		require.NoError(t, first.err)
		requireFailure(t, second.err, DeclinedError, "has just been decided")
		assert.Equal(t, "P2", w.requireWaiting(ForGate).Gate.Phase)
	})
}

func TestSignalsThatMeetAContinueAsNewAreKept(t *testing.T) {
	w := newWorld(t, serial(1))
	w.opened.Restless, w.policy.Gate = true, flow.GateFinal
	w.expect().Sync(anything, anything).Return(after(time.Hour, branch.Synced{From: sha("T1", "1"), Head: sha("T1", "1")}))
	w.start()
	w.signal(Say.Name, "one")
	w.signal(Say.Name, "two")
	w.signal(Reject.Name, "again")
	w.wait(day)
	assert.Equal(t, []MessageStatus{{Text: "one", State: Delivered, DeliveredTo: "fix-1", Iteration: 1},
		{Text: "two", State: Delivered, DeliveredTo: "fix-1", Iteration: 1}}, w.requireWaiting(ForGate).Messages)
}

func TestUpdateThatIsSentAgainActsOnce(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.start(sentSignal{name: Pause.Name})
		first, again := sendAs[Reply](w.stage, "u1", Say.Name, "hello"), sendAs[Reply](w.stage, "u1", Say.Name, "hello")
		assert.Equal(t, first, again)
		tell(w, Say, Note{Text: "hello"})
		assert.Len(t, w.status().Messages, 2)
	})
}

func TestCancelThatMeetsAContinueAsNewIsKept(t *testing.T) {
	w := newWorld(t, serial(1))
	w.opened.Restless, w.policy.Gate = true, flow.GateFinal
	w.expect().Sync(anything, anything).Return(after(time.Hour, branch.Synced{From: sha("T1", "1"), Head: sha("T1", "1")}))
	w.start()
	w.signal(Say.Name, "this is a reason to continue as new")
	w.env.CancelWorkflow()
	w.wait(day)
	assert.Equal(t, FeatureCancelled, w.status().State)
}

func TestResumeSignalWithABudgetEndsAChoiceOfTasks(t *testing.T) {
	scenario(t, serial(2), func(t *testing.T, w *world) {
		w.stock.Only = "T1"
		w.start()
		w.signal(Resume.Name, Resumption{Budget: new(60.0)})
		w.requireDone()
	})
}

func TestInputThatOnlyPawlMaySendIsRefusedWithoutAPanic(t *testing.T) {
	for kind, input := range map[string]string{
		"Task":      `{}`,
		FeatureType: `{"repo": "/repo", "carried": {"opened": true, "tasks": [null]}}`,
	} {
		t.Run(kind, func(t *testing.T) {
			s := newStage(t)
			s.play(kind, json.RawMessage(input))
			var refused *temporal.ApplicationError
			require.ErrorAs(t, s.err, &refused)
		})
	}
}

func TestStateThatThisVersionCannotReadWaitsForAnother(t *testing.T) {
	for _, carried := range []string{`{"format": 3, "opened": true}`, `{"format": 2, "tasks": 7}`} {
		s := newStage(t)
		s.prepare(dawn)
		s.env.SetContinuedExecutionRunID("the-run-before")
		s.env.ExecuteWorkflow(FeatureType, Input{Repo: "/repo", Carried: json.RawMessage(carried)})
		var panicked *temporal.PanicError // on a server, that fails the workflow task and not the workflow
		require.ErrorAs(t, s.env.GetWorkflowError(), &panicked)
		assert.Contains(t, panicked.Error(), "cannot read the feature's state")
	}
}

func TestWorkThatComesDuringTheReviewLandsBeforeTheGate(t *testing.T) {
	for name, add := range map[string]func(*world){
		"retried": func(w *world) { tell(w, Retry, Order{Task: "T2"}) },
		"added": func(w *world) {
			w.stock.Tasks[1].ID = "T3"
			tell(w, Run, Input{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, serial(2), func(t *testing.T, w *world) {
				w.policy.Gate, w.stock.Phases[0].Review = flow.GateFinal, []string{"code"}
				w.turns["T2"] = []turn{ends(agent.Blocked, "stuck")}
				w.expect().Consult(anything, anything).Return(after(day, advisor.Advice{Kind: agent.Done}))
				w.start()
				tell(w, Skip, Order{Task: "T2"})
				add(w)
				assert.Equal(t, w.head, w.requireWaiting(ForGate).Gate.Commit)
				assert.Len(t, w.batches, 2)
				assert.Equal(t, w.head, w.consults[0].To, "the review began again, on the new tip")
				assert.Len(t, w.told("gate.opened"), 1)
			})
		})
	}
}
