package notify

import (
	"slices"
	"time"
)

// Notice is one event of a feature, as notifiers get it.
type Notice struct {
	// ID is the same on every delivery of one event, so that a receiver can drop repeats.
	ID      string `json:"id"`
	Type    string `json:"type"`
	Feature string `json:"feature"`
	Text    string `json:"text"`
	Repo    string `json:"repo,omitempty"`
	Branch  string `json:"branch,omitempty"`
	Task    string `json:"task,omitempty"`
	// Ticket is the plan's ticket, such as ENG-123.
	Ticket string    `json:"ticket,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	// Attention says that a person is needed, or that the feature ended.
	Attention bool `json:"attention"`
}

const (
	featureStarted = "feature.started"
	featureBlocked = "feature.blocked"
	featureDone    = "feature.done"
	featureMerged  = "feature.merged"
)

var eventTypes = []string{
	featureStarted, "feature.resumed", "feature.waiting", featureBlocked, featureDone, "feature.cancelled",
	featureMerged, "phase.done", "gate.opened", "gate.approved", "gate.rejected",
	"task.started", "task.failed", "task.continued", "task.held", "task.done", "task.blocked", "task.skipped",
	"task.retried", "task.undone", "question.asked", "question.answered", "check.passed", "check.failed",
	"review.done", "message.queued", "message.delivered", "operator.reply", "budget.warning", "limit.reached",
	"delivery.done", "delivery.failed", "notice.failed", "warning", "task.added", "task.waiting", "task.taken",
	"task.confirmed", "research.done", "lead.advised", "plan.changed", "check.started",
	"branch.synced", "pr.merged", "pr.closed", "pr.replied", "pr.retargeted", "pr.unreachable",
}

// EventTypes lists what a target's `on` may name, besides "all".
func EventTypes() []string { return slices.Clone(eventTypes) }

// title is the one-line heading that people see above the text.
func (n Notice) title() string {
	title := "pawl " + n.Feature
	if n.Task != "" {
		title += " " + n.Task
	}
	return title + ": " + n.Type
}
