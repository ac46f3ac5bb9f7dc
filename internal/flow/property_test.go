package flow

import (
	"encoding/json"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// TestInvariants drives the rules with random commands, results and restarts. `make properties` runs it for longer.
func TestInvariants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		for range rapid.IntRange(20, 200).Draw(t, "steps") {
			if moves := w.moves(t, luck{t}); len(moves) > 0 && rapid.IntRange(0, 3).Draw(t, "who") < 3 {
				moves[rapid.IntRange(0, len(moves)-1).Draw(t, "move")]()
			} else if !w.Ended {
				w.person(t)
			}
			w.check(t)
		}
		w.finish(t)
	})
}

// person does one thing that a user, or the clock, can do at any time.
func (w *world) person(t *rapid.T) {
	task := pick(t, "task", w.Tasks...).ID
	switch what := pick(t, "command", "wait", "restart", "say", "say now", "ask", "answer", "approve", "approve", "reject", "confirm",
		"pause", "resume", "resume", "retry", "skip", "take", "done", "undo", "run", "add", "settings", "checks", "choose", "cancel"); what {
	case "wait":
		w.now = w.now.Add(time.Minute)
		if asking := w.agents[Operator]; asking != nil { // an operator does not outlive its permit
			w.Settle(w.pay(Operator, 1), w.now)
		}
	case "restart":
		if w.Idle() {
			w.restart(t)
		}
	case "say", "say now":
		if _, err := w.Say(Owner, pick(t, "for", "", task), "a note", what == "say now"); err == nil {
			w.said = append(w.said, w.Notes[len(w.Notes)-1].ID)
		}
	case "ask":
		if w.agents[Operator] != nil {
			return
		}
		if permit, err := w.GrantOperator("asked-"+w.commit(), w.now); err == nil {
			w.launch(t, Operator, &permit)
		}
	case "answer":
		_, _ = w.Answer(task, "an answer")
	case "approve":
		if gate, err := w.GateFor(""); err == nil {
			w.Submit(Request{Kind: Approve, Gate: gate})
		}
	case "reject":
		_, _ = w.Reject("do it again")
	case "confirm":
		_, _ = w.Confirm(task)
	case "pause":
		w.Pause()
	case "resume":
		w.Submit(Request{Kind: Resume, Resumes: true})
	case "retry", "skip", "take", "done", "undo":
		if r, err := w.RequestAbout(RequestKind(what), task, ""); err == nil {
			w.Submit(r)
		}
	case "cancel":
		w.Cancelled = w.Cancelled || rapid.IntRange(0, 9).Draw(t, "really") == 9
	default:
		w.run(t, what, task)
	}
}

func (w *world) run(t *rapid.T, change, task string) {
	r := Request{Kind: Run, Resumes: true}
	switch change {
	case "add":
		w.addToPlan(t)
	case "settings":
		w.changeSettings(t)
	case "checks":
		w.plan.Policy.Checks += "+"
	case "choose":
		r.Payload = json.RawMessage(pick(t, "choice", `{"only":`+strconv.Quote(task)+`}`, `{"from":`+strconv.Quote(task)+`}`, `{"skip_blockers":true}`))
	}
	w.Submit(r)
}

func (w *world) check(t *rapid.T) {
	promised := w.spent.USD
	for _, permit := range w.agents {
		promised += permit.ShareUSD
	}
	if !w.overspent {
		require.LessOrEqual(t, promised, w.Policy.BudgetUSD+1e-6, "shares in flight and spend pass the budget")
	}
	require.Len(t, w.Ledger.Permits, len(w.agents), "a permit has leaked, or an agent has none")
	require.InDelta(t, w.spent.USD, w.Ledger.Spend.USD, 1e-6)

	teams := map[int]bool{}
	for _, task := range w.Tasks {
		require.Equal(t, task.done(), w.landed[task.ID] != "", "%s is %s", task.ID, task.State)
		if task.working() && task.Worker.Team > 0 {
			require.False(t, teams[task.Worker.Team], "two tasks share a worktree")
			teams[task.Worker.Team] = true
		}
		queued := slices.ContainsFunc(w.Queue, func(unit Unit) bool { return unit.Last().Task == task.ID })
		require.True(t, w.Ended || (task.State == TaskRunning) == (task.working() || queued), "%s is %s", task.ID, task.State)
	}
	if w.Gate != nil {
		w.checkGate(t)
	}
	for _, id := range w.said[max(0, len(w.said)-keptNotes):] {
		i := slices.IndexFunc(w.Notes, func(n Note) bool { return n.ID == id })
		require.GreaterOrEqual(t, i, 0, "a note is lost")
		require.Equal(t, w.read[id], w.Notes[i].State == Delivered, "a receipt is wrong")
	}
	if shown := w.Shown(w.now); shown.State == FeatureDone {
		w.checkDone(t)
	} else if next, _ := w.Wake(w.now); len(w.moves(t, luck{})) == 0 && next.IsZero() {
		require.True(t, shown.Settled && shown.Detail != "", "it cannot move, and does not say what it waits for: %+v", shown)
	}
}

func (w *world) checkGate(t *rapid.T) {
	require.Equal(t, w.Head, w.Gate.Commit)
	require.Empty(t, w.Queue)
	chose := w.Selection.From != "" || w.Selection.SkipBlockers
	for _, task := range w.Tasks {
		require.False(t, task.working(), "a gate is open while %s runs", task.ID)
		if !chose && (w.Gate.Final || w.Phases[task.Phase].Name == w.Gate.Phase) {
			require.True(t, task.finished(), "a gate is open over %s, which is %s", task.ID, task.State)
		}
	}
}

func (w *world) checkDone(t *rapid.T) {
	require.False(t, w.some(func(task *Task) bool { return !task.finished() }), "it is done with work left")
	require.Equal(t, w.Policy.Checks, w.Passed.Checks, "it is done, and its checks have not run")
	var last *ClosedPhase
	for _, d := range w.decisions {
		if d.Closed != nil && d.Closed.Commit == w.Reviews.Commit && (last == nil || last.How != "approved") {
			last = d.Closed
		}
	}
	clean := !slices.ContainsFunc(w.Reviews.Ended, func(r Review) bool { return r.Failed || r.High > 0 })
	require.True(t, clean || w.Reviews.Commit != w.Head || last != nil && last.How == "approved", "it is done over an open finding")
}

// finish does what each stop asks for, and requires that to lead to the end.
func (w *world) finish(t *rapid.T) {
	for range 2000 {
		w.check(t)
		if moves := w.moves(t, luck{}); len(moves) > 0 {
			moves[0]()
			continue
		}
		if w.Ended {
			ids := map[string]bool{}
			for _, event := range w.events {
				require.False(t, ids[event.ID], "two events share an id, so one is dropped: %+v", event)
				ids[event.ID] = true
			}
			return
		}
		at := w.Shown(w.now)
		switch next, _ := w.Wake(w.now); {
		case !at.Settled:
			w.now = next
		case at.Reason == ForGate:
			w.Submit(Request{Kind: Approve, Gate: w.Gate.ID})
		case at.Reason == ForQuestion:
			_, err := w.Answer(w.ids((*Task).asking)[0], "an answer")
			require.NoError(t, err)
		case at.State == FeatureBlocked:
			w.Submit(Request{Kind: Skip, Task: w.ids((*Task).blocked)[0]})
			if task := w.Task(w.ids((*Task).blocked)[0]); task.Extra {
				w.Requests[0].Kind = Retry
			}
		case at.Reason == ForBudget:
			w.plan.Policy.BudgetUSD = 2 * max(w.Policy.BudgetUSD, w.spent.USD)
			w.Submit(Request{Kind: Run, Resumes: true})
		default:
			w.Submit(Request{Kind: Resume, Resumes: true})
		}
	}
	t.Fatalf("it does not end: %+v", w.Status(w.now))
}
