package flow

import (
	"fmt"

	"github.com/pawl/pawl/internal/textutil"
)

// Outbox holds what the rules have decided and the world is yet to hear.
type Outbox struct {
	Decisions []Decision `json:"decisions,omitempty"`
	Events    []Event    `json:"events,omitempty"`
	// Releases are the tasks whose files are no longer reserved.
	Releases []string `json:"releases,omitempty"`
	// Failed says that the decisions could not be written. They are tried again with whatever is added next.
	Failed bool `json:"failed,omitempty"`
	// Counts numbers the records that are about no one task, by kind.
	Counts map[string]int `json:"counts,omitempty"`
}

// Event is a line for the event log.
type Event struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	Task string `json:"task,omitempty"`
	Text string `json:"text"`
	// Attention says that a person is needed, or that the feature has ended.
	Attention bool `json:"attention,omitempty"`
}

// DecisionKind says what a decision is.
type DecisionKind string

// The decisions that prompts, the plan or a later workflow need to know of.
const (
	Noted     DecisionKind = "noted"
	Blocked   DecisionKind = "blocked"
	Skipped   DecisionKind = "skipped"
	Reopened  DecisionKind = "reopened"
	Confirmed DecisionKind = "confirmed"
	Added     DecisionKind = "added"
	Closed    DecisionKind = "closed"
)

// Decision is a record for the store.
type Decision struct {
	ID   string       `json:"id"`
	Kind DecisionKind `json:"kind"`
	Task string       `json:"task,omitempty"`
	// Text is the note, or why the task is blocked.
	Text string `json:"text,omitempty"`
	// By wrote the note, which with a Question is its answer.
	By       Author `json:"by,omitempty"`
	Question string `json:"question,omitempty"`
	// Fresh says that a reopened task's saved work has been set aside.
	Fresh  bool         `json:"fresh,omitempty"`
	Added  *AddedTask   `json:"added,omitempty"`
	Closed *ClosedPhase `json:"closed,omitempty"`
}

// AddedTask is an extra task, with its phase and the tip that called for it.
type AddedTask struct {
	Extra
	Phase  string `json:"phase"`
	Final  bool   `json:"final,omitempty"`
	Commit string `json:"commit"`
}

// ClosedPhase is a phase, or with no Phase the feature, that got through its checks, reviews and gate.
type ClosedPhase struct {
	Phase  string `json:"phase,omitempty"`
	Commit string `json:"commit"`
	// How is "approved" by a person, "ended" for the feature's end without one, or else "".
	How    string `json:"how,omitempty"`
	Checks string `json:"checks"`
}

// recordID is the same when a workflow task is run again after a kill, although other things may then happen in it
// too: so records are counted by task or by kind, and not all together.
func (s *State) recordID(kind, task, text string) string {
	o := &s.Outbox
	if o.Counts == nil {
		o.Counts = map[string]int{}
	}
	count := o.Counts[kind] + 1
	if t := s.Task(task); t != nil && kind != string(Noted) && kind != "message.queued" {
		t.Records++
		count = t.Records
	} else {
		o.Counts[kind] = count
	}
	o.Failed = false
	return fmt.Sprintf("%s/%.12s-%d", s.Instance, textutil.Digest(kind, task, text), count)
}

// Log adds to the event log.
func (s *State) Log(kind, task, text string) {
	id := s.recordID(kind, task, text)
	s.Outbox.Events = append(s.Outbox.Events, Event{ID: id, Type: kind, Task: task, Text: textutil.Cut(text, 4000)})
}

// Alert is Log for an event that a person should hear of at once.
func (s *State) Alert(kind, task, text string) {
	s.Log(kind, task, text)
	s.Outbox.Events[len(s.Outbox.Events)-1].Attention = true
}

func (s *State) decide(d Decision) string {
	text := d.Text
	if d.Closed != nil {
		text = d.Closed.Phase + d.Closed.Commit
	}
	if d.Added != nil {
		text = d.Added.Title + d.Added.Text
	}
	d.ID = s.recordID(string(d.Kind), d.Task, text)
	s.Outbox.Decisions = append(s.Outbox.Decisions, d)
	return d.ID
}

// Written reports whether the outbox has nothing that could be sent.
func (s *State) Written() bool {
	o := &s.Outbox
	return len(o.Events)+len(o.Releases) == 0 && (len(o.Decisions) == 0 || o.Failed)
}

// Sent takes what was in an earlier copy of the outbox out of it. If that failed, the decisions stay, and the
// feature waits, since no agent may start without them.
func (s *State) Sent(sent Outbox, failure *Pause) {
	o := &s.Outbox
	o.Events, o.Releases = o.Events[len(sent.Events):], o.Releases[len(sent.Releases):]
	if failure == nil {
		o.Decisions = o.Decisions[len(sent.Decisions):]
	} else if len(sent.Decisions) > 0 {
		o.Failed = true
		s.Halt(*failure)
	}
}
