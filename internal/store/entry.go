package store

import (
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
)

// Kind says what a journal entry records, and so which of its fields are set.
type Kind string

// Entries about an agent in any role. Task is the task's id for an implementer, and else names the role or reviewer.
const (
	// Launched has Role, Agent, Team, Phase, Iteration, Job and Permit; Files are those with conflict markers. Keys are
	// the notes in its prompt that no agent had read, and Text is a digest of the task as the prompt had it.
	Launched Kind = "launched"
	// Returned has the same and Outcome; Handoff where a continuation follows; Commit where a reviewer saw one.
	Returned Kind = "returned"
)

// Entries about a task.
const (
	// Committed has the Commit to be checked, its Files, and Flags such as deleted tests. One with only Files comes
	// before it, when they are staged, and has the task's Edits to the plan's files.
	Committed Kind = "committed"
	// Checked has Commit and Checks. Without a Task it is of the branch, and Text says why: one of the Occasions.
	Checked Kind = "checked"
	// Failed has the Iteration, Text for why it was a failed attempt, and Excerpt and Job for the output and its file.
	Failed Kind = "failed"
	// Landed has the Commit on the branch, and Noop.
	Landed Kind = "landed"
	// Blocked has Text for why.
	Blocked Kind = "blocked"
	// Skipped is a person's decision to go on without the task.
	Skipped Kind = "skipped"
	// Reopened takes back Landed, Blocked, Skipped, and a tick in the plan.
	Reopened Kind = "reopened"
	// Confirmed says that a person has verified the manual criteria.
	Confirmed Kind = "confirmed"
	// Rework makes a task that is not in the plan, from Title, Text and Phase. Role is its cause: one of the
	// Occasions, "review" or "rejection".
	Rework Kind = "rework"
	// Owed says that the task was ticked or removed while an agent ran, which does not end it. Listed is the task as it
	// stood in its Phase.
	Owed Kind = "owed"
	// CheckOwed has in Text a check that the task, or with no Task the plan, lost while an agent ran.
	CheckOwed Kind = "check-owed"
	// CriterionOwed has in Text a manual criterion that was ticked while an agent ran.
	CriterionOwed Kind = "criterion-owed"
)

// Entries about the feature.
const (
	// Noted has Text for every later prompt, or for those of Task.
	Noted Kind = "noted"
	// Read lists in Keys the notes whose receipt has been sent.
	Read Kind = "read"
	// Spent has the Spend of launches whose entries were lost.
	Spent Kind = "spent"
	// Asked has a message to the operator in Text, and its reply in Excerpt.
	Asked Kind = "asked"
	// Detected has the checks that --check auto has found so far, in Set.
	Detected Kind = "detected"
	// Closed says that Phase, or with no Phase the feature, got through its checks, reviews and gate at Commit.
	// Title is "approved" where a person approved it, and Text is a digest of the checks.
	Closed Kind = "closed"
	// Waived lists in Keys what the plan had ticked or lost at a time when no agent ran.
	Waived Kind = "waived"
	// Stopped has Stop.
	Stopped Kind = "stopped"
	// Merged says that the branch, at Commit, has reached its base branch, whose tip then was Text.
	Merged Kind = "merged"
	// Delivered says that Commit was pushed. Text is the pull request that was opened or found for it.
	Delivered Kind = "delivered"
	// Restarted is --fresh: all before it counts only as spend.
	Restarted Kind = "restarted"
)

// The Occasions on which the branch as a whole is checked.
const (
	OnBase    = "base"
	OnLanding = "landing"
	OnPhase   = "phase"
	OnFinal   = "final"
	OnUndo    = "undo"
	OnMerge   = "merge"
)

// The roles of agents.
const (
	Implement = "implement"
	Research  = "research"
	Review    = "review"
	Lead      = "lead"
	Operator  = "operator"
)

// Entry is one line of the journal.
type Entry struct {
	// ID is the same however often the entry's author is retried.
	ID        string    `json:"id"`
	Kind      Kind      `json:"kind"`
	Time      time.Time `json:"time,omitzero"`
	Task      string    `json:"task,omitempty"`
	Iteration int       `json:"iteration,omitempty"`
	Phase     string    `json:"phase,omitempty"`
	Role      string    `json:"role,omitempty"`
	Agent     string    `json:"agent,omitempty"`
	Team      int       `json:"team,omitempty"`
	Job       string    `json:"job,omitempty"`
	Permit    string    `json:"permit,omitempty"`

	Title   string   `json:"title,omitempty"`
	Text    string   `json:"text,omitempty"`
	Excerpt string   `json:"excerpt,omitempty"`
	Commit  string   `json:"commit,omitempty"`
	Noop    bool     `json:"noop,omitempty"`
	Files   []string `json:"files,omitempty"`
	Flags   []string `json:"flags,omitempty"`
	Keys    []string `json:"keys,omitempty"`

	Outcome *agent.Outcome `json:"outcome,omitempty"`
	Handoff *plan.Handoff  `json:"handoff,omitempty"`
	Checks  []check.Result `json:"checks,omitempty"`
	Set     *check.Set     `json:"set,omitempty"`
	Stop    *plan.Stop     `json:"stop,omitempty"`
	Listed  *plan.Task     `json:"listed,omitempty"`
	Edits   []git.Edit     `json:"edits,omitempty"`
	Spend   cost.Spend     `json:"spend,omitzero"`
}

// ReturnID is the id of the Returned entry of the launch with this id.
func ReturnID(launch string) string { return launch + "/returned" }

// Entries are journal entries, oldest first. They are shared, and must not be changed.
type Entries []*Entry

// Last returns the latest entry of any of these kinds, or nil.
func (entries Entries) Last(kinds ...Kind) *Entry {
	for i := len(entries) - 1; i >= 0; i-- {
		for _, kind := range kinds {
			if entries[i].Kind == kind {
				return entries[i]
			}
		}
	}
	return nil
}

// Only returns the entries of one kind.
func (entries Entries) Only(kind Kind) Entries {
	var kept Entries
	for _, entry := range entries {
		if entry.Kind == kind {
			kept = append(kept, entry)
		}
	}
	return kept
}

// Standing returns the kind of the entry that says where a task stands, or "" if nothing has been decided of it.
func (entries Entries) Standing() Kind {
	if entry := entries.Last(Landed, Blocked, Skipped, Reopened); entry != nil {
		return entry.Kind
	}
	return ""
}

// Note returns the note of the latest agent that left one.
func (entries Entries) Note() string {
	for i := len(entries) - 1; i >= 0; i-- {
		if outcome := entries[i].Outcome; outcome != nil && outcome.Report.Note != "" {
			return outcome.Report.Note
		}
	}
	return ""
}

// HighFindings returns those of a reviewer's Returned entry, sorted.
func (e *Entry) HighFindings() []string {
	var texts []string
	for _, finding := range e.Outcome.Report.Findings {
		if strings.EqualFold(finding.Severity, "high") {
			texts = append(texts, finding.Text)
		}
	}
	slices.Sort(texts)
	return texts
}
