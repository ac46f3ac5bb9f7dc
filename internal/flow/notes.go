package flow

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/textutil"
)

// Author is who wrote a note: the Owner, the Lead, or an agent, in a few words that say which.
type Author string

// Owner is the person whose feature it is.
const Owner Author = ""

// Name names the author at the start of a sentence.
func (a Author) Name() string {
	switch a {
	case Owner:
		return "The owner"
	case Lead:
		return "The lead"
	}
	return "An agent (" + textutil.Line(string(a), 80) + ")"
}

// Note is a person's note with its receipt. ID is that of its record.
type Note struct {
	ID string `json:"id"`
	MessageStatus
}

// Receipt says which notes were in the prompt of an agent that has started.
type Receipt struct {
	Task      string   `json:"task"`
	Iteration int      `json:"iteration"`
	Notes     []string `json:"notes"`
}

// Say queues a note for the prompts of one task, or with "" of all. Now interrupts the agents that it is for.
func (s *State) Say(by Author, task, text string, now bool) (string, error) {
	if err := checkText(text, "a note"); err != nil {
		return "", err
	}
	if task != "" {
		t, err := s.Find(task)
		if err != nil {
			return "", err
		}
		if t.finished() {
			return "", Decline("%s is %s, so no prompt would have the note; `pawl undo %[1]s TEXT` reopens it", t.ID, t.State)
		}
		task = t.ID
	}
	s.QueueNote(s.decide(Decision{Kind: Noted, Task: task, Text: text, By: by}), task, text)
	s.Log("message.queued", task, textutil.Line(text, 300))
	reply := "Queued for the next prompt, and all later ones."
	for _, t := range s.Tasks {
		if now && t.working() && t.Worker.Team > 0 && (task == "" || task == t.ID) {
			t.Worker.Interrupted, t.Worker.Again = true, true
			reply = "Queued. The agent is being interrupted, and starts again with its edits and the note."
		}
	}
	return reply, nil
}

// QueueNote adds the receipt of a note that is on record.
func (s *State) QueueNote(id, task, text string) *Note {
	s.Notes = append(s.Notes[max(0, len(s.Notes)-keptNotes+1):],
		Note{id, MessageStatus{Text: textutil.Cut(text, shownText), State: Queued, Task: task}})
	return &s.Notes[len(s.Notes)-1]
}

// Read takes in a receipt.
func (s *State) Read(r Receipt) {
	for i := range s.Notes {
		if n := &s.Notes[i]; n.State == Queued && slices.Contains(r.Notes, n.ID) {
			n.State, n.DeliveredTo, n.Iteration = Delivered, r.Task, r.Iteration
			s.Log("message.delivered", r.Task,
				fmt.Sprintf("in the prompt of iteration %d: %s", r.Iteration, textutil.Line(n.Text, 200)))
		}
	}
}

// warnOfUnread tells of the notes for a task, or with "" for all, that no prompt had.
func (s *State) warnOfUnread(task string) {
	for _, n := range s.Notes {
		if n.State == Queued && n.Task == task {
			s.Log("warning", task, "no agent was launched after this note, so none has read it: "+textutil.Line(n.Text, 200))
		}
	}
}
