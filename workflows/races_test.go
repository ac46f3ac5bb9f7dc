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
			w.opened.Head = w.head
			w.expect().Open(anything, anything).Return(w.opened, nil)
			w.expect().Open(anything, anything).Return(after(time.Hour, w.opened))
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
		w.expect().Inspect(anything, anything).Return(after(time.Hour, branch.Inspection{Commit: sha("T1", "1")}))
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
		w.policy.Push, w.policy.Deliver, w.policy.Gate = true, true, gateFinal
		w.expect().Deliver(anything, anything).Return(after(time.Hour, branch.Delivery{Failure: "no route"}))
		w.expect().Deliver(anything, anything).Return(branch.Delivery{Pushed: true}, nil)
		w.expect().Sync(anything, anything).Return(after(time.Hour, branch.Synced{}))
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
		w.expect().Undo(anything, anything).DoAndReturn(func(context.Context, branch.Removal) (branch.Undone, error) {
			undone = true
			return branch.Undone{}, nil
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
		w.policy.Gate = gatePhase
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
	w := newWorld(t, serial(2))
	w.opened.Restless, w.policy.Gate = true, gateFinal
	w.expect().Sync(anything, anything).Return(after(time.Hour, branch.Synced{}))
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
	w.opened.Restless, w.policy.Gate = true, gateFinal
	w.expect().Sync(anything, anything).Return(after(time.Hour, branch.Synced{}))
	w.start()
	w.signal(Say.Name, "this is a reason to continue as new")
	w.env.CancelWorkflow()
	w.wait(day)
	assert.Equal(t, FeatureCancelled, w.status().State)
}

func TestResumeSignalWithABudgetEndsAChoiceOfTasks(t *testing.T) {
	scenario(t, serial(2), func(t *testing.T, w *world) {
		w.opened.Only = "T1"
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
