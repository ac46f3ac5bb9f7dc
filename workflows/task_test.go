package workflows

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/step/task"
)

func crashes(n int, ran time.Duration) []turn {
	turns := make([]turn, n)
	for i := range turns {
		turns[i].Run = task.Run{Kind: agent.Crash, Failure: failure("exit " + strconv.Itoa(i+1)), Elapsed: ran}
	}
	return turns
}

func handsOff(done string) turn {
	return turn{Run: task.Run{Kind: agent.Handoff, Handoff: &plan.Handoff{Task: "T1", Done: done}}}
}

func times(n int, one turn) []turn { return slices.Repeat([]turn{one}, n) }

func TestRedCheckFeedsTheNextAttempt(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.turns["T1"] = []turn{{red: "vet"}, {red: "test"}}
		w.start()
		w.requireDone()
		assert.Equal(t, []int{1, 2, 3}, each(w.launches, func(l launch) int { return l.Attempt }))
		assert.Equal(t, []time.Duration{0, 0}, w.gaps())
		assert.Equal(t, 3, w.task("T1").Attempts)
		assert.Equal(t, sha("T1", "3"), w.task("T1").Commit)
	})
}

func TestWhatBlocksATask(t *testing.T) {
	stalled := turn{Run: task.Run{Kind: agent.Handoff, Failure: failure("no new change")}}
	for name, c := range map[string]struct {
		allowed, launches, attempts int
		turns                       []turn
		reason                      string
	}{
		"its attempts": {3, 3, 3, []turn{{red: "a"}, {red: "b"}, {red: "c"}}, "attempt 3 of 3 failed: c"},
		"crashes":      {3, 3, 3, crashes(3, 0), "attempt 3 of 3 failed: exit 3"},
		"being stuck":  {9, 3, 3, times(9, turn{red: "a"}), "stuck, with the same failure 3 times: a"},
		"only in a row": {9, 6, 6, append([]turn{{red: "a"}, {red: "a"}, {red: "b"}}, times(3, turn{red: "a"})...),
			"stuck"},
		"giving up":     {3, 1, 1, []turn{ends(agent.Blocked, "no database")}, "gave up: no database"},
		"idle handoffs": {2, 2, 2, times(2, stalled), "no new change"},
		"overloads":     {3, maxOverloads + 1, 0, times(99, ends(agent.Overload, "529")), "could not be reached"},
		"losses":        {3, maxLosses + 1, 0, times(99, ends(agent.Lost, "killed")), "stopped from outside"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, serial(2), func(t *testing.T, w *world) {
				w.policy.Caps.Attempts, w.turns["T1"] = c.allowed, c.turns
				w.start()
				w.wait(day)
				assert.Equal(t, c.attempts, w.requireBlocked("T1", c.reason).Attempts)
				assert.Equal(t, slices.Repeat([]string{"T1"}, c.launches), w.launched())
				assert.Equal(t, []string{"T1"}, w.shelved, "its work is saved")
				assert.Equal(t, []string{"feature.blocked"}, w.called())
			})
		})
	}
}

func TestCrashBackoffGrowsAndIsLongerAfterAFastExit(t *testing.T) {
	gaps := func(ran time.Duration) []time.Duration {
		w := newWorld(t, serial(1))
		w.policy.Caps.Attempts, w.turns["T1"] = 5, crashes(4, ran)
		w.start()
		w.wait(day)
		w.requireDone()
		require.Len(t, w.gaps(), 4)
		return w.gaps()
	}
	fast, slow := gaps(time.Second), gaps(time.Hour)
	assert.IsIncreasing(t, fast)
	assert.IsIncreasing(t, slow)
	for i := range fast {
		assert.Positive(t, slow[i])
		assert.Greater(t, fast[i], slow[i])
	}
}

func TestOverloadBacksOffWithinBoundsAndCostsNoAttempt(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		overload := ends(agent.Overload, "529")
		w.turns["T1"] = append(times(maxOverloads, overload), turn{red: "vet"}, overload)
		w.start()
		w.wait(day)
		w.requireDone()
		gaps := w.gaps()
		assert.IsIncreasing(t, gaps[:5])
		assert.Equal(t, 15*time.Minute, slices.Max(gaps))
		assert.Equal(t, gaps[0], gaps[len(gaps)-1], "an answer from the model starts the backoff over")
		assert.Equal(t, 2, w.task("T1").Attempts)
		assert.Empty(t, w.called()[:len(w.called())-1], "nobody is called before the end")
	})
}

func TestResumeCutsABackoffShort(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.turns["T1"] = times(maxOverloads, ends(agent.Overload, "529"))
		w.start()
		w.wait(25 * time.Minute)
		launches := len(w.launches)
		require.Greater(t, w.task("T1").Until.Sub(w.env.Now()), 2*tick)
		tell(w, Resume, Resumption{})
		assert.Len(t, w.launches, launches+1)
	})
}

func TestContinuationsReadTheHandoffAndCostNoAttempt(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		first, second := handsOff("half"), handsOff("most")
		w.policy.Caps.Attempts, w.turns["T1"] = 2, []turn{first, second, {red: "vet"}}
		w.start()
		w.requireDone()
		assert.Equal(t, []*plan.Handoff{nil, first.Handoff, second.Handoff, nil},
			each(w.launches, func(l launch) *plan.Handoff { return l.Handoff }))
		assert.Equal(t, []int{1, 1, 1, 2}, each(w.launches, func(l launch) int { return l.Attempt }))
		assert.Equal(t, []int{1, 2, 3, 4}, each(w.launches, func(l launch) int { return l.Iteration }))
		assert.Equal(t, 2, w.task("T1").Continuations)
		assert.Len(t, w.told("task.continued"), 2)
	})
}

func TestContinuationsHaveACapThatARetryRenews(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.turns["T1"] = times(21, handsOff("more"))
		w.start()
		task := w.requireBlocked("T1", "after 10 continuations")
		assert.True(t, task.OutOfContinuations)
		assert.Zero(t, task.Attempts)
		assert.Len(t, w.launches, 11)

		tell(w, Retry, Order{Task: "T1"})
		w.requireDone()
		assert.Equal(t, 20, w.task("T1").Continuations)
	})
}

func TestTaskContinuesAsNewWithATypedHandoff(t *testing.T) {
	handoff := &plan.Handoff{Task: "T1", Files: []string{"a.go"}, Done: "the parser", Remaining: "its tests",
		Decisions: []string{"no regexp"}, DeadEnds: []string{"yacc"}, LastCommit: sha("last"),
		DiffStat: "1 file changed"}
	s, paid := newStage(t), flow.Settlement{Permit: "first", Cost: Spend{Runs: 1, USD: 2}}
	s.expect().RunAgent(anything, anything).Return(task.Run{Kind: agent.Handoff, Handoff: handoff, Paid: paid}, nil)
	s.prepare(dawn)
	in := TaskInput{Task: "T1", Team: 1, Caps: flow.Caps{Attempts: 3, Continuations: 10},
		Permit: &flow.Permit{Agent: "claude"}}
	s.env.ExecuteWorkflow(func(ctx workflow.Context) (flow.TaskResult, error) {
		workflow.GetInfo(ctx).ParentWorkflowExecution = &workflow.Execution{ID: "feature"}
		return Task(ctx, in)
	})

	var next *workflow.ContinueAsNewError
	require.ErrorAs(t, s.env.GetWorkflowError(), &next)
	var carried TaskInput
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(next.Input, &carried))
	assert.Equal(t, handoff, carried.Handoff)
	assert.Equal(t, flow.Counters{Iteration: 1, Round: 1, Continuations: 1}, carried.Counters)
	assert.Equal(t, paid, carried.Paid)
	assert.Nil(t, carried.Permit, "the successor has to ask for its own launch")
}

func TestInterruptKeepsTheWorkAndCostsNoAttempt(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.turns["T1"] = []turn{{takes: day}}
		w.start()
		assert.Equal(t, 1, w.task("T1").Team)
		tell(w, Pause, Nothing{})
		w.wait(7 * day)
		w.requireWaiting(ForPause)
		assert.Equal(t, []string{"T1"}, w.shelved)
		assert.Equal(t, TaskPending, w.task("T1").State)
		assert.Len(t, w.launches, 1)

		tell(w, Resume, Resumption{})
		w.requireDone()
		assert.Equal(t, 2, w.last("T1").Iteration)
		assert.Equal(t, 1, w.task("T1").Attempts)
	})
}

func TestInterruptedWorkThatWasFinishedIsNotPaidForAgain(t *testing.T) {
	t.Run("in its checks", func(t *testing.T) {
		scenario(t, serial(1), func(t *testing.T, w *world) {
			w.turns["T1"] = []turn{{checks: time.Hour}}
			w.start()
			tell(w, Pause, Nothing{})
			w.requireWaiting(ForPause)
			tell(w, Resume, Resumption{})
			w.wait(day)
			w.requireDone()
			assert.Len(t, w.launches, 1)
		})
	})
	t.Run("unless it has a note to read", func(t *testing.T) {
		scenario(t, serial(1), func(t *testing.T, w *world) {
			w.turns["T1"] = []turn{{checks: time.Hour}}
			w.start()
			tell(w, Say, Note{Text: "not like that", Now: true})
			w.requireDone()
			assert.Equal(t, 2, w.status().Messages[0].Iteration)
		})
	})
	t.Run("as the agent ended", func(t *testing.T) {
		scenario(t, serial(1), func(t *testing.T, w *world) {
			w.turns["T1"] = []turn{{takes: time.Hour}}
			w.expect().Shelve(anything, anything).Return(task.Shelved{Iteration: 1, Proposal: &flow.Proposal{}}, nil)
			w.start()
			tell(w, Pause, Nothing{})
			tell(w, Resume, Resumption{})
			w.requireDone()
			assert.Len(t, w.launches, 1)
		})
	})
}

func TestRefusedCommitIsAFailedAttemptWithNoChecks(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.expect().Commit(anything, anything).Return(task.Committed{Failure: failure("nothing changed")}, nil)
		w.expect().Verify(anything, anything).
			DoAndReturn(func(_ context.Context, in task.CheckRequest) (task.Verdict, error) {
				assert.Equal(t, 2, in.Iteration)
				return task.Verdict{Unchecked: true}, nil
			})
		w.start()
		w.requireDone()
		assert.Equal(t, 2, w.task("T1").Attempts)
		assert.True(t, w.task("T1").Unchecked)
	})
}

func TestNoopIsShownApartFromDone(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.turns["T1"] = []turn{ends(agent.Noop, "it is there already")}
		w.start()
		w.requireDone()
		assert.Equal(t, TaskNoop, w.task("T1").State)
	})
}

func TestBrokenStepWaitsForAPerson(t *testing.T) {
	for kind, cause := range map[string]Cause{activities.SetupError: Setup, activities.DiskError: Disk,
		activities.FaultError: Fault} {
		t.Run(kind, func(t *testing.T) {
			scenario(t, serial(1), func(t *testing.T, w *world) {
				w.expect().RunAgent(anything, anything).Return(task.Run{}, broke(kind, "it broke"))
				w.start()
				w.wait(day)
				status := w.requireWaiting(ForPause)
				assert.Equal(t, cause, status.Cause)
				assert.Contains(t, status.Detail, "it broke")
				assert.Equal(t, []string{"feature.waiting"}, w.called())

				tell(w, Resume, Resumption{})
				w.requireDone()
				assert.Equal(t, 1, w.task("T1").Attempts)
			})
		})
	}
}

func TestNewsOfAFaultThatARunHasMendedStopsNothing(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.expect().RunAgent(anything, anything).Return(task.Run{}, broke(activities.FaultError, "the settings are lost"))
		w.expect().Shelve(anything, anything).Return(after(time.Minute, task.Shelved{}))
		w.start()
		tell(w, Run, Input{})
		w.wait(time.Hour)
		w.requireDone()
	})
}

func TestStepThatEndsAtOnceIsNotRunAgainAsAnActivity(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.expect().VerifyAtOnce(anything, anything).Return(activities.Tried[task.Verdict]{Result: &task.Verdict{Unchecked: true}}, nil)
		w.start()
		w.requireDone()
		assert.True(t, w.task("T1").Unchecked, "the activity's verdict would be another")
	})
}
