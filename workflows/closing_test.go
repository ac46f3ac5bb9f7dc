package workflows

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/advisor"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/store"
)

func (w *world) consulted() []string { return each(w.consults, advisor.Consultation.Label) }

// redInspections makes the next n closings' checks fail.
func (w *world) redInspections(n int) {
	w.expect().Inspect(anything, anything).
		DoAndReturn(func(context.Context, branch.PhaseEnd) (flow.Inspection, error) {
			return flow.Inspection{Commit: w.head, Failure: "go test is red"}, nil
		}).Times(n)
}

func finds(signature string) advisor.Advice {
	return advisor.Advice{Kind: agent.Done, High: 1, Signature: signature}
}

func TestGateWaitsForDaysAfterEveryPhase(t *testing.T) {
	scenario(t, phased(2), func(t *testing.T, w *world) {
		w.policy.Gate = flow.GatePhase
		w.start()
		first := *w.requireWaiting(ForGate).Gate
		assert.Equal(t, GateStatus{ID: first.ID, Commit: w.head, Phase: "P1", From: sha("base")}, first)
		events, timers := len(w.events), 0
		w.env.SetOnTimerFiredListener(func(string) { timers++ })
		w.wait(90 * day)
		assert.Equal(t, first, *w.requireWaiting(ForGate).Gate, "silence never approves")
		assert.Len(t, w.events, events)
		assert.LessOrEqual(t, timers, 3, "the wait costs next to nothing")
		assert.Equal(t, []string{"T1"}, w.launched())

		assert.Equal(t, first.Commit, tell(w, Approve, Approval{Commit: first.Commit[:7]}).Commit)
		last := *w.requireWaiting(ForGate).Gate
		assert.Equal(t, GateStatus{ID: last.ID, Commit: w.head, Phase: "P2", From: first.Commit, Final: true}, last)
		w.signal(Approve.Name, nil)
		w.requireDone()
		assert.Equal(t, []string{"gate.opened", "gate.opened", "feature.done"}, w.called())
	})
}

func TestFinalGateOpensOnlyAtTheEnd(t *testing.T) {
	scenario(t, phased(3), func(t *testing.T, w *world) {
		w.policy.Gate = flow.GateFinal
		w.start()
		assert.True(t, w.requireWaiting(ForGate).Gate.Final)
		assert.Equal(t, []string{"P1", "P2", "P3 final"}, w.inspected)
		assert.Len(t, w.told("gate.opened"), 1)
	})
}

func TestApprovalHoldsOnlyForTheGatesCommit(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.policy.Gate, w.turns["T1"] = flow.GateFinal, []turn{{takes: time.Hour}}
		w.start()
		w.signal(Approve.Name, nil)
		w.wait(day)
		seen := w.requireWaiting(ForGate).Gate.Commit // an approval is not kept for a gate to come
		declined(w, Approve, Approval{Commit: sha("other")}, "the gate is for "+seen)
		declined(w, Approve, Approval{Commit: seen[:1]}, "the gate is for "+seen)

		w.head = sha("a person's commit")
		declined(w, Approve, Approval{Commit: seen}, "has moved")
		assert.Equal(t, w.head, w.requireWaiting(ForGate).Gate.Commit)
		assert.Len(t, w.inspected, 2, "the new tip is checked before its gate opens")
		declined(w, Approve, Approval{Commit: seen}, "the gate is for "+w.head)
		tell(w, Approve, Approval{Commit: w.head})
		w.requireDone()
	})
}

func TestRejectionBecomesReworkAndTheGateOpensAgain(t *testing.T) {
	scenario(t, phased(2), func(t *testing.T, w *world) {
		w.policy.Gate = flow.GatePhase
		w.start()
		first := *w.status().Gate
		declined(w, Reject, Rejection{Text: " "}, "needs some text")
		tell(w, Reject, Rejection{Text: "use a table"})
		again := w.requireWaiting(ForGate).Gate
		assert.Equal(t, []string{"T1", "fix-1"}, w.launched())
		assert.Contains(t, w.journal(flow.Added), "use a table")
		assert.NotEqual(t, first.ID, again.ID)
		assert.Equal(t, GateStatus{ID: again.ID, Commit: w.task("fix-1").Commit, Phase: "P1", From: first.From}, *again)
	})
}

func TestRedPhaseIsReworkedBeforeTheNextBegins(t *testing.T) {
	scenario(t, phased(2), func(t *testing.T, w *world) {
		w.redInspections(2)
		w.start()
		w.requireDone()
		assert.Equal(t, []string{"T1", "fix-1", "fix-2", "T2"}, w.launched())
	})
}

func TestReworkIsBoundedAndSkippingItBuysNoMore(t *testing.T) {
	scenario(t, phased(2), func(t *testing.T, w *world) {
		w.redInspections(flow.MaxRounds + 2)
		w.start()
		w.wait(day)
		w.requireBlocked("fix-4", "still red after 3 rounds of rework: go test is red")
		tell(w, Skip, Order{Task: "fix-4"})
		w.requireBlocked("fix-5", "still red")
		assert.Equal(t, []string{"T1", "fix-1", "fix-2", "fix-3"}, w.launched())

		tell(w, Retry, Order{Task: "fix-5"})
		w.requireDone()
	})
}

func TestReviewRounds(t *testing.T) {
	for name, c := range map[string]struct {
		advice          []advisor.Advice
		rework          []turn
		reviews, rounds int
		gate            string
	}{
		"clean": {nil, nil, 1, 0, ""},
		"fixed": {[]advisor.Advice{finds("a")}, nil, 2, 1, ""},
		"bounded": {[]advisor.Advice{finds("a"), finds("b"), finds("c"), finds("d"), finds("e")}, nil, 4, 3,
			"1 high finding"},
		"stalemate": {[]advisor.Advice{finds("a"), finds("a"), finds("b")}, nil, 2, 1, "1 high finding"},
		"disputed": {[]advisor.Advice{finds("a"), finds("b")}, []turn{ends(agent.Noop, "it is right")}, 2, 1,
			"1 high finding"},
		"crashing": {[]advisor.Advice{{Kind: agent.Crash}, {Kind: agent.Crash}, finds("a")}, nil, 2, 0,
			"did not complete"},
		"limited": {[]advisor.Advice{{Kind: agent.Limit}, {Kind: agent.Limit}, {Kind: agent.Limit}}, nil, 4, 0, ""},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, phased(2), func(t *testing.T, w *world) {
				w.stock.Phases[0].Review = []string{"code"}
				w.advice["review-code"], w.turns["fix-1"] = c.advice, c.rework
				w.start()
				w.wait(day)
				if c.gate != "" {
					assert.Contains(t, w.requireWaiting(ForGate).Detail, c.gate, "though no gate was asked for")
					tell(w, Approve, Approval{})
				}
				w.requireDone()
				assert.Len(t, w.consults, c.reviews)
				assert.Len(t, w.launches, 2+c.rounds)
			})
		})
	}
}

func TestReviewersRunSideBySideAndAPauseRepeatsNoFinishedOne(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.policy.Gate, w.stock.Phases[0].Review = flow.GateFinal, []string{"code", "security"}
		w.policy.Agents["review-security"] = []string{"codex"}
		var begun []string
		slow := func(_ context.Context, in advisor.Consultation) (advisor.Advice, error) {
			begun = append(begun, in.Reviewer+" by "+in.Permit.Agent)
			takes := map[string]time.Duration{"code": day, "security": time.Hour}[in.Reviewer]
			return after(takes, advisor.Advice{Kind: agent.Done})
		}
		w.expect().Consult(anything, anything).DoAndReturn(locked(w, slow)).Times(2)
		w.start()
		assert.ElementsMatch(t, []string{"code by claude", "security by codex"}, begun)
		w.wait(2 * time.Hour)
		tell(w, Pause, Nothing{})
		assert.Nil(t, w.requireWaiting(ForPause).Gate)
		tell(w, Resume, Resumption{})
		w.requireWaiting(ForGate)
		assert.Equal(t, []string{"review-code"}, w.consulted())
	})
}

func TestQuestionWaitsWhileOtherTeamsGoOn(t *testing.T) {
	scenario(t, parallel(3), func(t *testing.T, w *world) {
		w.turns = map[string][]turn{"T1": {ends(agent.Question, "Which port?")}, "T2": {ends(agent.Question, "Why?")}}
		w.start()
		w.wait(7 * day)
		assert.Equal(t, []QuestionStatus{{Task: "T1", Text: "Which port?"}, {Task: "T2", Text: "Why?"}},
			w.requireWaiting(ForQuestion).Questions)
		assert.Equal(t, TaskDone, w.task("T3").State)
		assert.Equal(t, []string{"question.asked", "question.asked"}, w.called())

		declined(w, Answer, Note{Text: "8080"}, "pick one with --task")
		declined(w, Answer, Note{Text: "8080", Task: "T3"}, "T3 has no open question")
		tell(w, Answer, Note{Text: "8080", Task: "T1"})
		w.signal(Answer.Name, "Because.")
		w.requireDone()
		assert.Contains(t, w.journal(flow.Noted), "T1: Which port? 8080")
		assert.Contains(t, w.journal(flow.Noted), "T2: Why? Because.")
		assert.Equal(t, 1, w.task("T1").Attempts)
	})
}

func TestLeadAnswersAFewQuestionsAndThenAPersonDoes(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.policy.Lead = true
		for i := range flow.MaxLeadAnswers + 1 {
			w.turns["T1"] = append(w.turns["T1"], ends(agent.Question, "question "+strconv.Itoa(i+1)))
			w.advice[store.Lead] = append(w.advice[store.Lead], advisor.Advice{Kind: agent.Done, Note: "see the plan"})
		}
		w.start()
		assert.Equal(t, []QuestionStatus{{Task: "T1", Text: "question 4"}}, w.requireWaiting(ForQuestion).Questions)
		assert.Len(t, w.consults, flow.MaxLeadAnswers)
		assert.Contains(t, w.journal(flow.Noted), "T1: lead question 3 see the plan")
		assert.Equal(t, []string{"question.asked"}, w.called())
	})
}

func TestLeadThatPassesOrFailsLeavesTheQuestionToAPerson(t *testing.T) {
	for _, kind := range []agent.Kind{agent.Question, agent.Crash, agent.Login} {
		w := newWorld(t, serial(1))
		w.policy.Lead, w.turns["T1"] = true, []turn{ends(agent.Question, "Which port?")}
		w.advice[store.Lead] = []advisor.Advice{{Kind: kind, Note: "no idea"}}
		w.start()
		w.requireWaiting(ForQuestion)
		assert.Empty(t, w.journal(flow.Noted))
		tell(w, Answer, Note{Text: "8080"})
		w.requireDone()
	}
}

func TestLeadAdvisesRetriesAndJudgesTheGate(t *testing.T) {
	scenario(t, serial(1), func(t *testing.T, w *world) {
		w.policy.Lead, w.policy.Gate, w.policy.Caps.Attempts = true, flow.GateFinal, 5
		w.turns["T1"] = append(crashes(1, 0), turn{red: "vet"}, turn{red: "vet"})
		w.advice[store.Lead] = []advisor.Advice{{Kind: agent.Done, Note: "use less memory"}, {Kind: agent.Crash},
			{Kind: agent.Done, Note: "looks sound"}}
		w.start()
		w.requireWaiting(ForGate) // the lead does not approve
		assert.Equal(t, []string{advisor.OnFailure, advisor.OnFailure, advisor.OnGate},
			each(w.consults, func(c advisor.Consultation) string { return c.Trigger }))
		assert.Equal(t, "T1: lead use less memory\n", w.journal(flow.Noted))
		require.Len(t, w.told("gate.opened"), 1)
		assert.Contains(t, w.told("gate.opened")[0], "The lead says: looks sound")
	})
}

func TestFailedResearchHoldsNothingUp(t *testing.T) {
	scenario(t, serial(2), func(t *testing.T, w *world) {
		w.policy.Research, w.advice[store.Research] = true, []advisor.Advice{{Kind: agent.Crash}, {Kind: agent.Crash}}
		w.start()
		w.requireDone()
		assert.Len(t, w.consults, consultTries)
		assert.Len(t, w.told("warning"), 1)
	})
}

func TestRejectionIsWorkedOnThoughTheLastPhaseIsSkipped(t *testing.T) {
	w := newWorld(t, phased(2))
	w.policy.Gate, w.stock.Tasks[1].State = flow.GatePhase, TaskSkipped
	w.start()
	rejected := w.requireWaiting(ForGate).Gate.Commit
	tell(w, Reject, Rejection{Text: "wrong"})
	w.wait(day)
	assert.Equal(t, []string{"T1", "fix-1"}, w.launched())
	assert.NotEqual(t, rejected, w.requireWaiting(ForGate).Gate.Commit, "the gate is open again on the rejected commit")
}

func TestRedFinalCheckMakesOneTaskThoughTheLastPhaseIsSkipped(t *testing.T) {
	w := newWorld(t, phased(2))
	w.stock.Tasks[1].State = TaskSkipped
	w.expect().Inspect(anything, anything).DoAndReturn(locked(w, func(context.Context, branch.PhaseEnd) (flow.Inspection, error) {
		if w.head == sha("T1", "1") {
			return flow.Inspection{Commit: w.head, Failure: "red"}, nil
		}
		return flow.Inspection{Commit: w.head}, nil
	})).AnyTimes()
	w.start()
	w.wait(day)
	assert.Equal(t, []string{"T1", "fix-1"}, w.launched())
}

func TestRejectionAfterALostOneIsAnotherRecord(t *testing.T) {
	id := func(text string) string {
		s := &flow.State{Phases: []*flow.Phase{{Name: "P"}}, Gate: &flow.GateStatus{Phase: "P"}}
		_, err := s.Reject(text)
		require.NoError(t, err)
		return s.Outbox.Decisions[0].ID
	}
	assert.NotEqual(t, id("first"), id("second"))
}
