package view

import (
	"cmp"
	"time"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

// Snapshot is all that a view shows of a feature at one moment.
type Snapshot client.Snapshot

func (s Snapshot) records() *evidence.Records { return evidence.NewRecords(s.Spec, s.Journal) }

func (s Snapshot) ended() bool { return client.Ended(s.Status) }

func (s Snapshot) tasksIn(state workflows.TaskState) []workflows.TaskStatus {
	var tasks []workflows.TaskStatus
	for _, t := range s.Status.Tasks {
		if t.State == state {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// manual lists what a person has yet to verify of the finished work.
func (s Snapshot) manual() []evidence.ManualItem {
	records := s.records()
	var tasks []evidence.Task
	for _, t := range s.Status.Tasks {
		if client.Finished(t) {
			tasks = append(tasks, evidence.Task{ID: Line(t.ID), Phase: s.phaseName(t.Phase),
				Criteria: records.Criteria(t.ID, true)})
		}
	}
	return records.Manual(tasks)
}

func (s Snapshot) phaseName(index int) string {
	if index < 0 || index >= len(s.Status.Phases) {
		return ""
	}
	return Line(s.Status.Phases[index])
}

// span returns how long the feature has run since it was last started afresh, waits included.
func (s Snapshot) span() time.Duration {
	history := s.Journal.Feature()
	if len(history.Records) == 0 {
		return 0
	}
	start, end := history.Records[0].Head().Time, store.Last(history.Records).Head().Time
	if !s.ended() {
		end = s.Now
	} else if closed := store.Last(history.Closings); closed != nil && s.Status.State == workflows.FeatureDone {
		end = closed.Time
	}
	return end.Sub(start)
}

// spend describes the spend against the budget.
func (s Snapshot) spend() string {
	st := s.Status
	if st.BudgetUSD <= 0 {
		return Money(st.Spend)
	}
	budget := evidence.Dollars(st.BudgetUSD)
	if st.Spend.Unknown > 0 || st.Spend.Unpriced > 0 || st.Spend.NotionalUSD > 0 {
		return Money(st.Spend) + "; budget " + budget
	}
	return Money(st.Spend) + " of " + budget
}

// cost writes the spend, with what a person must know to read it.
func (out *sheet) cost(s Snapshot) {
	out.line("Cost      " + s.spend())
	if s.Status.Spend.Unpriced > 0 {
		out.hang("          ", unpricedNote)
	}
}

// billing names the implementers' agent and who pays for it, or is empty where that is not known.
func (s Snapshot) billing() string {
	env, found, _ := s.Folder.Env()
	if !found || s.Spec == nil {
		return ""
	}
	choice, err := s.Spec.Settings.Choice(store.Implement, "", env)
	if err != nil {
		return ""
	}
	name := when(choice.Command == "", join(" ", choice.Name, choice.Model))
	route := agent.BillingRoute(choice, env, s.Spec.Repo)
	if shown := s.Status.Spend.Billing(route.Payment); route.Payment == cost.BySubscription && shown != route.Payment {
		route.Description = "some runs were not covered by the subscription, and count against the budget"
	}
	return Line(join(": ", name, route.Description))
}

// budgetUsed is the share of the budget that is gone.
func (s Snapshot) budgetUsed() float64 {
	if s.Status.BudgetUSD <= 0 {
		return 0
	}
	return min(1, s.Status.Spend.Counted(s.Status.BudgetGiven)/s.Status.BudgetUSD)
}

// state describes the state of the feature, in a few words.
func (s Snapshot) state() string {
	st := s.Status
	if st.State != workflows.FeatureWaiting {
		return Line(string(st.State))
	}
	switch st.Cause {
	case workflows.Billing:
		return "waiting for credit"
	case workflows.Disk:
		return "waiting for disk space"
	case workflows.Setup:
		return "paused: set-up failed"
	case workflows.Sandbox:
		return "paused: the sandbox refused something"
	case workflows.Signing:
		return "waiting for a signature"
	case workflows.Checkout:
		return "waiting for your checkout"
	case workflows.Fault:
		return "paused after a fault"
	case workflows.Undelivered:
		return "waiting to be delivered"
	case workflows.Scope:
		return "paused after the chosen tasks"
	}
	switch st.Reason {
	case workflows.ForGate:
		return "waiting at a gate"
	case workflows.ForQuestion:
		return "waiting for an answer"
	case workflows.ForBudget:
		return "waiting for more budget"
	case workflows.ForLogin:
		return "waiting for a login"
	case workflows.ForPR:
		return join(", CI ", "watching its pull request", cmp.Or(st.PR, &workflows.PullRequestStatus{}).Checks)
	case workflows.ForLimit:
		return "waiting out a usage limit"
	case workflows.ForPause:
		return "paused"
	}
	return "waiting"
}

// until describes the end of a wait that has one.
func (s Snapshot) until() string {
	if s.Status.Until.IsZero() || s.ended() {
		return ""
	}
	return "until " + clock(s.Status.Until, s.Now) + " (in " + duration(s.Status.Until.Sub(s.Now)) + ")"
}

// GateReason says why a gate is open, which may be a review that did not pass, and what approving it means. It is
// empty while the status describes another wait, such as a pause.
func GateReason(status workflows.Status) string {
	return when(status.Reason == workflows.ForGate && status.Detail != "",
		status.Detail+". `pawl approve` accepts the work as it is.")
}

// detail says what the feature is doing or waiting for, where its state alone does not.
func (s Snapshot) detail() string {
	st := s.Status
	return cmp.Or(GateReason(st), when(st.Detail != string(st.Reason) && st.Detail != string(st.State), st.Detail))
}

// gateName says which gate is open.
func gateName(gate *workflows.GateStatus) string {
	if gate.Final {
		return "Final gate"
	}
	return join(" after ", "Gate", Line(gate.Phase))
}
