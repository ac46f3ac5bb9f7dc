package workflows

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/mock/gomock"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/watch"
)

const prURL = "https://forge.example/a/b/pull/7"

// watched starts a feature, and lets it get as far as its pull request.
func watched(w *world) {
	w.policy.Push, w.policy.Deliver, w.policy.Watch = true, true, true
	w.expect().Deliver(anything, anything).Return(flow.Shipped{Pushed: true, PullRequest: prURL}, nil).AnyTimes()
	w.expect().Refer(anything, gomock.Cond(func(in activities.Referral) bool { return in.Type == WatchType })).MinTimes(1)
	w.start()
}

func (w *world) see(checks string, extras ...flow.Extra) {
	w.signal(sightingSignal, flow.Sighting{Head: w.head, Extras: extras, PR: PullRequestStatus{URL: prURL, Number: 7, State: "open", Checks: checks}})
}

func redRun(n int) flow.Extra {
	return flow.Extra{Source: flow.FromCI, Title: "Make CI pass", Brief: "ci/" + strconv.Itoa(n)}
}

func TestAWatchedFeatureActsOnceOnWhatIsNewAndEndsWithItsMerge(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		watched(w)
		status := w.status()
		assert.Equal(t, []any{FeatureWaiting, ForPR, false}, []any{status.State, status.Reason, status.Settled})
		assert.Equal(t, &PullRequestStatus{URL: prURL, Number: 7, State: "open", Checks: "pending"}, status.PR)

		comment := flow.Extra{Source: flow.FromComment, Title: "Address the comment", Brief: "comment/1"}
		w.signal(sightingSignal, flow.Sighting{Head: sha("older"), Extras: []flow.Extra{redRun(0)}, PR: *status.PR})
		w.see("red", redRun(1), comment)
		w.see("green", comment)
		assert.ElementsMatch(t, []string{"T1", "fix-1", "fix-2"}, w.launched(), "the last two run side by side")
		assert.Equal(t, ForPR, w.status().Reason)

		w.turns["fix-3"] = []turn{{takes: day}}
		w.see("red", redRun(2))
		w.signal(sightingSignal, flow.Sighting{PR: PullRequestStatus{URL: prURL, State: "merged"}})
		w.requireDone()
		assert.Equal(t, TaskSkipped, w.closed.Tasks[3].State)
	})
}

func TestRedCIHasACapThatAGreenRunLifts(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		watched(w)
		for n := range 2 * flow.MaxRounds {
			if n == flow.MaxRounds {
				w.see("green")
			}
			w.see("red", redRun(n))
		}
		w.see("red", redRun(99))
		w.requireBlocked("fix-7", "CI is still red")
		assert.Len(t, w.launched(), 7)

		w.signal(sightingSignal, flow.Sighting{PR: PullRequestStatus{URL: prURL, State: "closed"}})
		assert.Equal(t, []any{FeatureCancelled, prURL + " was closed"}, []any{w.closed.State, w.closed.Detail})
	})
}

func TestAGreenRerunDropsTheTaskThatCouldNotFixIt(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.turns["fix-1"] = []turn{{red: "no"}, {red: "no"}, {red: "no"}}
		w.turns["fix-2"] = []turn{{takes: time.Hour, red: "no"}, {red: "no"}, {red: "no"}}
		watched(w)
		w.see("red", redRun(1))
		w.signal(sightingSignal, flow.Sighting{Head: sha("older"), PR: PullRequestStatus{URL: prURL, State: "open", Checks: "green"}})
		w.requireBlocked("fix-1", "no")
		w.see("green")
		assert.Equal(t, TaskSkipped, w.status().Tasks[1].State)
		assert.Equal(t, ForPR, w.status().Reason)

		w.see("red", redRun(2))
		w.see("green") // while its agent is at work
		w.wait(day)
		assert.Equal(t, TaskSkipped, w.status().Tasks[2].State)
		assert.Equal(t, ForPR, w.status().Reason)
	})
}

func TestASyncThatWasRefusedIsTriedAgain(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.expect().CatchUp(anything, anything).Return(flow.Joined{Refusal: "commit or stash"}, nil).Times(2)
		watched(w)
		for range 2 {
			w.signal(sightingSignal, flow.Sighting{PR: *w.status().PR, Sync: flow.Target{Commit: sha("theirs"), Own: true}})
		}
		assert.Equal(t, ForPR, w.status().Reason)
	})
}

func TestAConflictThatKeepsComingBackIsSyncedOnlySoOften(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.expect().CatchUp(anything, anything).DoAndReturn(func(context.Context, branch.Catching) (flow.Joined, error) {
			return flow.Joined{Head: w.head}, nil
		}).Times(flow.MaxSyncs)
		watched(w)
		for n := range 2*flow.MaxSyncs + 6 {
			w.signal(sightingSignal, flow.Sighting{Head: w.head, PR: *w.status().PR, Sync: flow.Target{Commit: sha(strconv.Itoa(n / 2)), Name: "main"}})
		}
		require.Len(t, w.told("warning"), 1)
		assert.Contains(t, w.told("warning")[0], "is behind main again")
	})
}

func TestASyncWaitsForTheAgentsAndThenHoldsTheRestUp(t *testing.T) {
	scenario(t, serial(2), func(t *testing.T, w *world) {
		w.turns["T1"], w.turns["fix-1"] = []turn{{takes: time.Hour}}, []turn{{red: "no"}, {red: "no"}, {red: "no"}}
		w.expect().CatchUp(anything, anything).DoAndReturn(func(_ context.Context, in branch.Catching) (flow.Joined, error) {
			assert.False(t, in.Complete)
			return flow.Joined{Head: w.head, Extra: &flow.Extra{Source: flow.FromSync, Title: "Resolve"}}, nil
		})
		w.start()
		synced := send[Reply](w.stage, Sync.Name, Nothing{})
		assert.False(t, synced.done)
		w.wait(time.Hour)
		require.NoError(t, synced.err)
		assert.Equal(t, []string{"T1", "fix-1", "fix-1", "fix-1"}, w.launched())
		require.ErrorContains(t, send[Reply](w.stage, Undo.Name, Order{Task: "T1"}).err, "a sync is under way")

		tell(w, Skip, Order{Task: "fix-1"})
		w.requireDone()
	})
}

func TestWatchTellsOnlyOfChangesAndKeepsToALimit(t *testing.T) {
	s := newStage(t)
	var looks []time.Time
	s.expect().Look(anything, anything).DoAndReturn(func(context.Context, Ref) (watch.Looked, error) {
		looks = append(looks, s.env.Now())
		looked := watch.Looked{WorkflowID: "feature", Poll: time.Minute, Sighting: flow.Sighting{PR: PullRequestStatus{URL: prURL}}}
		switch len(looks) {
		case 2:
			return watch.Looked{WorkflowID: "feature", Poll: time.Minute, Until: dawn.Add(time.Hour)}, nil
		case looksInARun + 10:
			return watch.Looked{}, nil
		}
		return looked, nil
	}).AnyTimes()
	s.play(WatchType, WatchInput{})
	s.wait(day)

	require.True(t, s.ended)
	require.NoError(t, s.err)
	assert.False(t, looks[2].Before(dawn.Add(time.Hour)))
	assert.Len(t, s.renewals, 1)
	assert.Len(t, s.sent, 2, "once in each run")
}
