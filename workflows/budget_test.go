package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/advisor"
	"github.com/pawl/pawl/internal/step/task"
	"github.com/pawl/pawl/internal/store"
)

func limitedUntil(d time.Duration) turn {
	return turn{Run: task.Run{Kind: agent.Limit, Reason: "usage limit", ResetAt: dawn.Add(d)}}
}

func (w *world) agents() []string {
	return each(w.launches, func(l launch) string { return l.Permit.Agent })
}

func TestBudgetWarnsOnceThenWaitsUntilItIsRaised(t *testing.T) {
	scenario(t, serial(5), func(t *testing.T, w *world) {
		w.policy.BudgetUSD = 10
		w.turns = map[string][]turn{"T1": {{cost: 7.5}}, "T2": {{cost: 0.5}}, "T3": {{cost: 1}}, "T4": {{cost: 1}}}
		w.start()
		w.wait(7 * day)
		assert.InDelta(t, 10, w.requireWaiting(ForBudget).CostUSD, 1e-9)
		assert.Equal(t, []string{"$8.00 of the budget of $10.00 is spent"}, w.told("budget.warning"))
		assert.Equal(t, []float64{9, 2.25, 1.8, 0.9},
			each(w.launches, func(l launch) float64 { return l.Permit.ShareUSD }))
		assert.Equal(t, []string{"feature.waiting"}, w.called())

		assert.Contains(t, tell(w, Resume, Resumption{}).Text, "raise it")
		declined(w, Resume, Resumption{Budget: new(-1.0)}, "more than 0")
		w.requireWaiting(ForBudget)
		tell(w, Resume, Resumption{Budget: new(20.0)})
		w.requireDone()
		assert.InDelta(t, 9, w.last("T5").Permit.ShareUSD, 1e-9)
	})
}

func TestBudgetCountsFailedRunsAndStopsATaskBetweenAttempts(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		crash := crashes(1, 0)[0]
		crash.cost = 30
		w.turns["T1"] = []turn{crash, {red: "vet", cost: 20}}
		w.start()
		w.requireWaiting(ForBudget)
		assert.Len(t, w.launches, 2)
		assert.Equal(t, []string{"T1"}, w.shelved)

		tell(w, Resume, Resumption{Budget: new(60.0)})
		w.requireDone()
		assert.Equal(t, 3, w.last("T1").Attempt)
	})
}

func TestTeamsShareWhatIsLeftOfTheBudget(t *testing.T) {
	scenario(t, parallel(2), func(t *testing.T, w *world) {
		w.turns = map[string][]turn{"T1": {{takes: time.Hour}}, "T2": {{takes: time.Hour}}}
		w.start()
		assert.Equal(t, []float64{22.5, 22.5}, each(w.launches, func(l launch) float64 { return l.Permit.ShareUSD }))
	})
}

func TestReviewersSideBySideShareWhatIsLeft(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.stock.Phases[0].Review, w.turns["T1"] = []string{"code", "security", "tests", "types"}, []turn{{cost: 10}}
		w.start()
		w.requireDone()
		assert.Equal(t, []float64{9, 9, 9, 9}, each(w.consults, func(c advisor.Consultation) float64 { return c.Permit.ShareUSD }))
	})
}

func TestOperatorGetsItsShareFromTheReserveAndGivesItBack(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.turns["T1"] = []turn{{takes: day}}
		w.start()
		granted := send[activities.Granted](w.stage, activities.PermitUpdate, "asked").value
		assert.InDelta(t, 45, w.last("T1").Permit.ShareUSD, 1e-9)
		assert.InDelta(t, 2.5, granted.Permit.ShareUSD, 1e-9)
		for range 2 {
			w.signal(spentSignal, flow.Settlement{Permit: "asked", Cost: Spend{Runs: 1, USD: 2}})
			assert.InDelta(t, 2, w.status().CostUSD, 1e-9, "a settlement that comes twice counts once")
		}
	})
}

func TestBudgetCountsEveryRole(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.policy.Research, w.stock.Phases[0].Review = true, []string{"code"}
		w.advice[store.Research] = []advisor.Advice{{Kind: agent.Done, Paid: flow.Settlement{Cost: Spend{USD: 30}}}}
		w.turns["T1"] = []turn{{cost: 20}}
		w.start()
		w.requireWaiting(ForBudget)
		assert.Equal(t, []string{store.Research}, w.consulted(), "the reviewer waits too")

		tell(w, Resume, Resumption{Budget: new(60.0)})
		w.requireDone()
		assert.Equal(t, []string{store.Research, "review-code"}, w.consulted())
		assert.Len(t, w.inspected, 1, "checks that passed do not run again")
	})
}

func TestSpendThatComesTwiceOrLateIsCountedOnce(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.start(sentSignal{name: Pause.Name})
		for _, spend := range []Spend{{Runs: 2, USD: 5}, {Runs: 2, USD: 5}, {Runs: 1, USD: 3}} {
			w.signal(spentSignal, flow.Settlement{Total: spend})
			assert.InDelta(t, 5, w.status().CostUSD, 1e-9)
		}
	})
}

func TestSubscriptionIsCappedOnlyByABudgetThatWasGiven(t *testing.T) {
	for _, given := range []bool{false, true} {
		w := newWorld(t, serial(1))
		w.spend, w.policy.BudgetGiven = Spend{Runs: 1, USD: 90, NotionalUSD: 90}, given
		w.start()
		if given {
			w.requireWaiting(ForBudget)
			assert.Empty(t, w.launches)
		} else {
			w.requireDone()
		}
	}
}

func TestLimitIsWaitedOutWithoutAnAttempt(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.policy.Caps.Attempts, w.turns["T1"] = 1, []turn{limitedUntil(5 * time.Hour)}
		w.start()
		assert.Equal(t, dawn.Add(5*time.Hour), w.requireWaiting(ForLimit).Until.UTC())
		tell(w, Say, Note{Text: "this wakes the loop, and must not lose the timer"})
		w.wait(day)
		w.requireDone()
		assert.Equal(t, []time.Duration{5 * time.Hour}, w.gaps())
		assert.Equal(t, []string{"feature.done"}, w.called())
	})
}

func TestLimitWithNoResetTimeBacksOff(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.turns["T1"] = times(7, ends(agent.Limit, "429"))
		w.start()
		w.wait(day)
		w.requireDone()
		assert.Equal(t, []float64{1, 2, 4, 8, 16, 30, 30}, each(w.gaps(), time.Duration.Minutes))
	})
}

func TestResumeCutsALimitShort(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.turns["T1"] = []turn{limitedUntil(7 * day)}
		w.start()
		tell(w, Resume, Resumption{})
		w.requireDone()
	})
}

func TestFallbackTakesOverUntilTheLimitResets(t *testing.T) {
	scenario(t, serial(3), func(t *testing.T, w *world) {
		w.policy.Agents[store.Implement] = []string{"claude", "codex"}
		w.turns = map[string][]turn{"T1": {limitedUntil(time.Hour)}, "T2": {{takes: 2 * time.Hour}}}
		w.start()
		w.wait(day)
		w.requireDone()
		assert.Equal(t, []string{"claude", "codex", "codex", "claude"}, w.agents())
		assert.Zero(t, w.gaps()[0])
	})
}

func TestWithEveryAgentLimitedTheSoonestIsAwaited(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.policy.Agents[store.Implement] = []string{"claude", "codex"}
		w.turns["T1"] = []turn{limitedUntil(5 * time.Hour), limitedUntil(2 * time.Hour)}
		w.start()
		assert.Equal(t, dawn.Add(2*time.Hour), w.requireWaiting(ForLimit).Until.UTC())
		w.wait(3 * time.Hour)
		w.requireDone()
		assert.Equal(t, []string{"claude", "codex", "codex"}, w.agents())
	})
}

func TestLimitThatEveryTeamMeetsIsToldOnce(t *testing.T) {
	scenario(t, parallel(3), func(t *testing.T, w *world) {
		limited := limitedUntil(5 * time.Hour)
		limited.takes = time.Hour
		w.turns = map[string][]turn{"T1": {limited}, "T2": {limited}, "T3": {limited}}
		w.start()
		w.wait(day)
		w.requireDone()
		assert.Len(t, w.told("limit.reached"), 1)
	})
}

func TestWhatOnlyAPersonCanFixIsSaidOnce(t *testing.T) {
	for kind, want := range map[agent.Kind]flow.Pause{
		agent.Login:   {Reason: ForLogin, Detail: "claude is not logged in"},
		agent.Billing: {Reason: ForLogin, Cause: Billing, Detail: "cannot be billed"},
		agent.Disk:    {Reason: ForPause, Cause: Disk, Detail: "the disk is full"},
	} {
		t.Run(string(kind), func(t *testing.T) {
			scenario(t, parallel(4), func(t *testing.T, w *world) {
				refused := ends(kind, "no")
				refused.takes = time.Hour
				w.turns = map[string][]turn{"T1": {refused}, "T2": {refused}, "T3": {refused}}
				w.start()
				w.wait(day)
				tell(w, Say, Note{Text: "this wakes the loop"})
				w.wait(day)
				status := w.requireWaiting(want.Reason)
				assert.Equal(t, want.Cause, status.Cause)
				assert.Contains(t, status.Detail, want.Detail)
				assert.Equal(t, []string{"feature.waiting"}, w.called())
				assert.Len(t, w.launches, 3)

				tell(w, Resume, Resumption{})
				w.requireDone()
				assert.Equal(t, 1, w.task("T1").Attempts)
			})
		})
	}
}
