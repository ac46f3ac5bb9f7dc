package workflows

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/mock/gomock"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/task"
)

// redVerdicts makes the next n tasks' checks fail.
func (w *world) redVerdicts(n int) {
	w.expect().Verify(anything, anything).Return(task.Verdict{Failure: failure("vet")}, nil).Times(n)
}

func testFirst() turn {
	return turn{Run: task.Run{Kind: agent.Done, Proposal: &flow.Proposal{ExpectRed: true}}}
}

func TestTeamsAreCappedAndATaskStartsAsItsDependencyLands(t *testing.T) {
	tasks := parallel(4)
	tasks[3].After = []int{1}
	scenario(t, tasks, func(t *testing.T, w *world) {
		w.policy.Teams = 2
		w.turns = map[string][]turn{"T1": {{takes: 2 * time.Hour}}, "T2": {{takes: 5 * time.Hour}},
			"T3": {{takes: day}}}
		w.start()
		w.wait(2 * day)
		w.requireDone()
		assert.Equal(t, 1, w.last("T2").Team, "the longer chain goes first")
		assert.Equal(t, 2*time.Hour, w.last("T3").at)
		assert.Equal(t, w.last("T1").Team, w.last("T3").Team, "a team is used again")
		assert.Equal(t, 5*time.Hour, w.last("T4").at)
	})
}

func TestRedBatchIsSplitUntilTheTaskAtFaultGoesBack(t *testing.T) {
	scenario(t, parallel(5), func(t *testing.T, w *world) {
		w.policy.Teams = 5
		for i, found := range w.stock.Tasks {
			w.turns[found.ID] = []turn{{takes: time.Duration(i) * 10 * time.Minute}, {takes: day}}
		}
		var tried []string
		land := func(ctx context.Context, in branch.Batch) (flow.Landing, error) {
			tried = append(tried, tasksOf(in))
			landing := flow.Landing{Head: w.head}
			atFault := func(u flow.Unit) bool { return u.Last().Commit == sha("T3", "1") }
			switch bad := slices.ContainsFunc(in.Units, atFault); {
			case bad && len(in.Units) > 1:
				landing.Red = len(in.Units)
			case bad:
				landing.Bounced = []flow.Bounce{{Task: "T3", Failure: *failure("red together")}}
			default:
				landing, _ = w.land(ctx, in)
			}
			return after(time.Hour, landing)
		}
		w.expect().Land(anything, anything).DoAndReturn(locked(w, land)).AnyTimes()
		w.start()
		w.wait(3 * day)
		w.requireDone()
		assert.Equal(t, []string{"T1", "T2 T3 T4 T5", "T2 T3", "T2", "T3", "T4 T5", "T3"}, tried)
		assert.Equal(t, 2, w.last("T3").Attempt)
		assert.Len(t, w.launches, 6, "only the task at fault runs again")
	})
}

func TestBouncesUseUpAttempts(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		bounced := flow.Landing{Head: w.head,
			Bounced: []flow.Bounce{{Task: "T1", Failure: *failure("red together")}}}
		w.expect().Land(anything, anything).Return(bounced, nil).Times(3)
		w.start()
		w.requireBlocked("T1", "attempt 3 of 3 failed: red together")
	})
}

func TestConflictsCostNoAttemptAndHaveACapOfTheirOwn(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		conflict := flow.Bounce{Task: "T1", Failure: *failure("a conflict"), Blameless: true}
		w.expect().Land(anything, anything).
			Return(flow.Landing{Head: w.head, Bounced: []flow.Bounce{conflict}}, nil).
			Times(flow.MaxConflicts + 1)
		w.start()
		w.requireBlocked("T1", "a conflict")
		assert.Equal(t, 1, w.last("T1").Attempt)
	})
}

func TestLandingThatFailsWaitsAndKeepsTheCommit(t *testing.T) {
	for _, cause := range []Cause{Checkout, Setup, Fault} {
		scenario(t, serial(1), func(t *testing.T, w *world) {
			w.expect().Land(anything, anything).Return(flow.Landing{}, broke(string(cause), "it cannot be done"))
			w.start()
			w.wait(day)
			assert.Equal(t, cause, w.requireWaiting(ForPause).Cause)
			tell(w, Resume, Resumption{})
			w.requireDone()
			assert.Len(t, w.launches, 1)
		})
	}
}

func TestTaskAwaitingGreenLandsWithTheOneThatMakesItPassAcrossPhases(t *testing.T) {
	scenario(t, phased(3), func(t *testing.T, w *world) {
		w.turns = map[string][]turn{"T1": {testFirst()}, "T2": {{takes: time.Hour}}}
		w.start()
		assert.True(t, w.task("T1").Held)
		assert.Empty(t, w.batches, "the branch's head is never red")
		assert.Empty(t, w.inspected)
		declined(w, Skip, Order{Task: "T1"}, "is running")
		w.wait(day)
		w.requireDone()
		assert.Equal(t, []string{"T1 T2", "T3"}, w.batches)
		assert.Equal(t, []string{"P1", "P2", "P3 final"}, w.inspected)
		assert.Equal(t, []flow.Work{{Task: "T1", Commit: sha("T1", "1"), Parent: sha("base")}}, w.last("T2").BuildsOn)
		assert.Empty(t, w.last("T3").BuildsOn)
	})
}

func TestOneTaskAtATimeBuildsOnFailingTests(t *testing.T) {
	tasks := serial(3)
	tasks[2].Stage = 1
	scenario(t, tasks, func(t *testing.T, w *world) {
		w.turns = map[string][]turn{"T1": {testFirst()}, "T2": {{takes: time.Hour}}}
		w.start()
		assert.Equal(t, []string{"T1", "T2"}, w.launched())
		w.wait(day)
		w.requireDone()
		assert.Equal(t, []string{"T1 T2", "T3"}, w.batches)
	})
}

func TestWorkStillRedAtThePlansEndIsBlocked(t *testing.T) {
	scenario(t, serial(3), func(t *testing.T, w *world) {
		w.turns = map[string][]turn{"T2": {testFirst()}, "T3": {testFirst()}}
		w.start()
		w.requireBlocked("T3", "still fail at the plan's end")
		assert.True(t, w.task("T2").Held, "whoever takes T3 up builds on it")
		tell(w, Skip, Order{Task: "T3"})
		w.requireBlocked("T2", "still fail at the plan's end")
		assert.Equal(t, []string{"T1"}, w.batches)
	})
}

func TestBounceOfATaskAwaitingGreenCostsItsCarrierNoAttempt(t *testing.T) {
	scenario(t, serial(2), func(t *testing.T, w *world) {
		w.turns["T1"] = times(2, testFirst())
		bounced := flow.Landing{Head: w.head,
			Bounced: []flow.Bounce{{Task: "T1", Failure: *failure("red together")}}}
		w.expect().Land(anything, anything).Return(bounced, nil)
		w.start()
		w.requireDone()
		assert.Equal(t, []string{"T1", "T2", "T1", "T2"}, w.launched())
		assert.Equal(t, []int{1, 1, 2, 1}, each(w.launches, func(l launch) int { return l.Attempt }))
	})
}

func TestTaskWaitsForItsFilesAndReleasesThemWhenItHasLanded(t *testing.T) {
	scenario(t, parallel(2), func(t *testing.T, w *world) {
		free := false
		w.stock.Tasks[0].Reserves, w.turns["T1"] = true, []turn{{takes: time.Hour}}
		w.expect().Reserve(anything, gomock.Cond(func(activities.Lease) bool { return !free })).
			Return(activities.Grant{WaitsFor: "T7 of the feature other"}, nil).MinTimes(2).MaxTimes(60)
		w.expect().Reserve(anything, anything).Return(activities.Grant{Files: []string{"a.go"}}, nil)
		w.start()
		w.wait(10*time.Minute + time.Second)
		assert.Equal(t, FeatureRunning, w.status().State)
		assert.Equal(t, "T7 of the feature other", w.task("T1").WaitsFor)
		assert.Equal(t, []string{"T2"}, w.launched())
		assert.Len(t, w.told("task.waiting"), 1)

		free = true
		released := w.elapsed()
		w.signal(releasedSignal, Nothing{})
		assert.Equal(t, released, w.last("T1").at)
		assert.Equal(t, []string{"a.go"}, w.task("T1").Holds)
		assert.Empty(t, w.sent)
		w.wait(day)
		w.requireDone()
		lease := activities.Lease{Feature: w.opened.Feature, WorkflowID: stageID, Task: "T1"}
		assert.Equal(t, []sentSignal{{activities.ReservationsID(lease.Feature), releaseSignal, lease}}, w.sent)
	})
}

func TestTasksThatWaitedForOneHolderAllStartWhenItHasLanded(t *testing.T) {
	scenario(t, rows(3, func(t *flow.Planned, _ int) { t.Reserves = true }), func(t *testing.T, w *world) {
		w.turns = map[string][]turn{"T1": {{takes: time.Hour}}, "T2": {{takes: day}}, "T3": {{takes: day}}}
		reserve := func(_ context.Context, in activities.Lease) (activities.Grant, error) {
			if in.Task != "T1" && len(w.sent) == 0 {
				return activities.Grant{WaitsFor: "T1"}, nil
			}
			return activities.Grant{Files: []string{in.Task}}, nil
		}
		w.expect().Reserve(anything, anything).DoAndReturn(locked(w, reserve)).Times(5)
		w.start()
		w.wait(3 * day)
		w.requireDone()
		assert.Less(t, w.last("T2").at, 2*time.Hour)
		assert.Less(t, w.last("T3").at, 2*time.Hour)
	})
}

func TestFilesAreReleasedOnEveryEnding(t *testing.T) {
	for _, ending := range []turn{ends(agent.Blocked, "no"), ends(agent.Question, "why?"), ends(agent.Login, "no"),
		limitedUntil(day)} {
		w := newWorld(t, serial(1))
		w.stock.Tasks[0].Reserves, w.turns["T1"] = true, []turn{ending}
		w.expect().Reserve(anything, anything).Return(activities.Grant{Files: []string{"a.go"}}, nil)
		w.start()
		assert.Len(t, w.sent, 1, ending.Kind)
		assert.Empty(t, w.task("T1").Holds, ending.Kind)
	}
}

func TestUndoStopsWorkOnTheOldTipAndReopensTheTask(t *testing.T) {
	scenario(t, serial(3), func(t *testing.T, w *world) {
		w.turns["T3"] = times(2, turn{takes: day})
		w.expect().Undo(anything, anything).Return(flow.Undone{Refusal: "T2 conflicts"}, nil)
		w.expect().Undo(anything, anything).Return(flow.Undone{Head: sha("T2 again"), Approved: sha("base"),
			Later: []flow.Work{{Task: "T2", Commit: sha("T2 again")}}}, nil)
		w.start()
		declined(w, Undo, Order{Task: "T1"}, "nothing was changed: T2 conflicts")
		assert.Equal(t, sha("T1", "1"), w.task("T1").Commit)

		tell(w, Undo, Order{Task: "T1", Text: "wrong table"})
		w.requireDone()
		assert.Equal(t, []string{"T1", "T2", "T3", "T3", "T1", "T3"}, w.launched())
		assert.Equal(t, sha("T2 again"), w.task("T2").Commit)
		assert.Equal(t, "T1: wrong table\n", w.journal(flow.Noted))
	})
}

func TestFailedPushIsToldOnceAndRetriedWithoutStallingTheRun(t *testing.T) {
	scenario(t, serial(2), func(t *testing.T, w *world) {
		w.policy.Push, w.policy.Deliver, w.turns["T2"] = true, true, []turn{{takes: day}}
		gomock.InOrder(
			w.expect().Deliver(anything, anything).Return(flow.Shipped{Failure: "no route"}, nil).Times(8),
			w.expect().Deliver(anything, anything).Return(flow.Shipped{Pushed: true}, nil).MinTimes(2),
		)
		w.start()
		assert.Equal(t, TaskRunning, w.task("T2").State)
		assert.Equal(t, "no route", w.status().Delivery.Error)
		w.wait(time.Hour)
		assert.Equal(t, &DeliveryStatus{Pushed: sha("T1", "1")}, w.status().Delivery)
		w.wait(day)
		w.requireDone()
		assert.Equal(t, &DeliveryStatus{Pushed: w.head}, w.status().Delivery)
		assert.Equal(t, []string{"delivery.failed", "feature.done"}, w.called())
	})
}

func TestTheLastDeliveryIsTriedForDays(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.policy.Deliver = true
		gomock.InOrder(
			w.expect().Deliver(anything, anything).Return(flow.Shipped{Failure: "no route"}, nil).Times(40),
			w.expect().Deliver(anything, anything).Return(flow.Shipped{Pushed: true}, nil),
		)
		w.start()
		assert.Equal(t, Undelivered, w.requireWaiting(ForPause).Cause)
		w.wait(day)
		w.requireDone()
		assert.Equal(t, []string{"delivery.failed", "feature.waiting", "feature.done"}, w.called())
	})
}

func TestMerge(t *testing.T) {
	s := newStage(t)
	s.expect().MergeBranch(anything, gomock.Cond(func(in branch.Merging) bool { return in.Squash })).
		Return(branch.Merged{Branch: "main", Commit: sha("merged"), Commits: 1}, nil)
	s.play(MergeType, MergeInput{Squash: true})
	var result MergeResult
	require.NoError(t, s.env.GetWorkflowResult(&result))
	assert.Equal(t, MergeResult{Branch: "main", Commit: sha("merged"), Commits: 1}, result)

	s = newStage(t)
	s.expect().MergeBranch(anything, anything).Return(branch.Merged{Refusal: "it is red"}, nil)
	s.play(MergeType, MergeInput{})
	requireFailure(t, s.err, DeclinedError, "nothing was changed: it is red")
}

func TestCommitsThatComeCloseTogetherAreCheckedTogether(t *testing.T) {
	w := newWorld(t, parallel(3))
	w.turns = map[string][]turn{"T1": {{checks: time.Hour}}, "T2": {{checks: 2 * time.Hour}}, "T3": {{checks: 2*time.Hour + gatherTime/2}}}
	w.start()
	w.wait(day)
	w.requireDone()
	assert.Equal(t, []string{"T1", "T2 T3"}, w.batches)
}

func TestTaskThatNoLongerNamesFilesStarts(t *testing.T) {
	w := newWorld(t, serial(1))
	w.stock.Tasks[0].Reserves = true
	calls := 0
	w.expect().Reserve(anything, anything).DoAndReturn(locked(w, func(context.Context, activities.Lease) (activities.Grant, error) {
		calls++
		if calls > 200 {
			return after(day, activities.Grant{})
		}
		return activities.Grant{}, nil // what Reserve returns for a task that names no file any more
	})).AnyTimes()
	w.start()
	assert.Less(t, calls, 5)
	assert.NotEmpty(t, w.launches)
}

func TestPushToAMergedPullRequestIsNotTriedForEver(t *testing.T) {
	w := newWorld(t, serial(1))
	w.policy.Push, w.policy.Deliver, w.policy.Gate = true, true, flow.GateFinal
	calls := 0
	w.expect().Deliver(anything, anything).DoAndReturn(locked(w, func(context.Context, branch.Shipment) (flow.Shipped, error) {
		calls++
		if calls > 200 {
			return after(day, flow.Shipped{})
		}
		return flow.Shipped{PullRequest: "pull/1"}, nil
	})).AnyTimes()
	w.start()
	assert.Less(t, calls, 5)
}
