package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

// decision is something that a person may decide now.
type decision struct {
	// key stays the same for as long as the decision is open.
	key   string
	title string
	// text is worked out only for the selected decision: thousands of tasks may be blocked.
	text    func() string
	choices []choice
	// commit is set for a gate.
	commit string
}

// choice is one way to decide. It holds the commit or task that was on the screen, whatever has happened since.
type choice struct {
	key, label string
	// ask is the prompt. Without one, the key alone sends the command.
	ask string
	// confirm wants "yes" typed out: with a single key, a stray "today" would approve. Optional lets a text be empty.
	confirm, optional bool
	sends             client.Decision
	// receipt is shown once the command has arrived.
	receipt string
}

var noteChoice = choice{key: "n", label: "note", ask: "Note for all later prompts", receipt: "The note is queued.",
	sends: client.Decision{Command: client.Say}}

func decisions(s Snapshot) []decision {
	var all []decision
	if s.ended() {
		return nil
	}
	if d, ok := waitDecision(s); ok {
		all = append(all, d)
	}
	if s.Status.Gate != nil {
		all = append(all, gateDecision(s, s.Status.Gate))
	}
	for _, q := range s.Status.Questions {
		all = append(all, questionDecision(q))
	}
	for _, t := range s.tasksIn(workflows.TaskBlocked) {
		if !t.Taken {
			all = append(all, blockedDecision(s, t))
		}
	}
	return all
}

func gateDecision(s Snapshot, gate *workflows.GateStatus) decision {
	short := evidence.Short(gate.Commit)
	why := cmp.Or(GateReason(s.Status), "Commit "+short+" waits for your approval.")
	text := func() string { return join("\n", why, reviewSummary(s.Journal)) }
	return decision{key: "gate/" + gate.Commit, title: gateName(gate), text: text, commit: gate.Commit,
		choices: []choice{
			{key: "a", label: "approve", ask: "Type yes to approve commit " + short, confirm: true,
				receipt: "Approved " + short + ".",
				sends:   client.Decision{Command: client.Approve, Commit: gate.Commit}},
			{key: "r", label: "reject", ask: "What must change", receipt: "Sent back for rework.",
				sends: client.Decision{Command: client.Reject, Commit: gate.Commit}},
		}}
}

// reviewSummary sums up what the reviewers have said since the last approval, and the lead since the last landing.
func reviewSummary(journal *store.Journal) string {
	var text, lead string
	history, reviewed := journal.Feature(), map[string]bool{}
	closed, landed := store.Last(history.Closings), store.Last(history.Landings)
	for _, r := range history.Returns {
		switch {
		case r.Role == store.Review && (closed == nil || r.Seq > closed.Seq):
			reviewed[r.Commit] = true
		case r.Role == store.Lead && (landed == nil || r.Seq > landed.Seq):
			lead = Line(r.Outcome.Report.Note)
		}
	}
	for _, r := range evidence.Reviews(journal, func(commit string) bool { return reviewed[commit] }) {
		text += " Reviewer " + r.Reviewer + ": " + r.Verdict() + "."
	}
	return join("\n", strings.TrimSpace(text), when(lead != "", "The lead says: "+lead))
}

func questionDecision(q workflows.QuestionStatus) decision {
	task := fit(q.Task, 30)
	return decision{key: "question/" + client.QuestionID(q), title: task + " asks", text: func() string { return q.Text },
		choices: []choice{{key: "a", label: "answer", ask: "Answer to " + task, receipt: "Answered " + task + ".",
			sends: client.Decision{Command: client.Answer, Task: q.Task, Question: client.QuestionID(q)}}}}
}

func blockedDecision(s Snapshot, t workflows.TaskStatus) decision {
	task := fit(t.ID, 30)
	return decision{key: fmt.Sprintf("blocked/%s/%d", t.ID, s.Journal.Of(t.ID).Iteration()), title: task + " is blocked: " + t.Title,
		text: func() string { return s.explain(t) }, choices: []choice{
			{key: "r", label: "retry", ask: "Note for the retry of " + task + " (may be empty)", optional: true,
				receipt: "Retrying " + task + ".",
				sends:   client.Decision{Command: client.Retry, Task: t.ID}},
			{key: "s", label: "skip", ask: "Type yes to go on without " + task, confirm: true,
				receipt: "Skipped " + task + ".",
				sends:   client.Decision{Command: client.Skip, Task: t.ID}},
		}}
}

func waitDecision(s Snapshot) (decision, bool) {
	st, state := s.Status, s.state()
	if st.State != workflows.FeatureWaiting || st.Cause == workflows.Scope {
		return decision{}, false
	}
	resume := choice{key: "r", label: "resume", receipt: "Resumed.",
		sends: client.Decision{Command: client.Resume}}
	text := "No agent runs until you resume. Their edits are kept."
	switch st.Reason {
	case workflows.ForBudget:
		text, st.Detail = "No agent starts until the budget is raised.", ""
		resume = choice{key: "b", label: "raise the budget", receipt: "The budget is raised.",
			ask:   "New budget in dollars, such as " + s.suggestedBudget(),
			sends: client.Decision{Command: client.Resume}}
	case workflows.ForLimit:
		text, resume.label = "The run goes on by itself.", "try now"
	case workflows.ForLogin:
		text = when(st.Cause == "", "Log the agent in from another terminal, then resume.")
	case workflows.ForPause:
		if s.needsRun() {
			text = "If the cure is in pawl.yaml, go on with `pawl run`, which reads that again. Resume does not."
		}
	default:
		return decision{}, false
	}
	return decision{key: "wait/" + string(st.Reason), title: join(" ", strings.ToUpper(state[:1])+state[1:], s.until()),
		text: func() string { return join("\n", st.Detail, text) }, choices: []choice{resume}}, true
}
