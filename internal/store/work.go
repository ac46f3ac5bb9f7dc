package store

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/textutil"
)

// Work returns the ends of the launches whose edits the task's work holds: none from before an undo or a fresh retry.
func (h History) Work() []*Returned {
	return slices.DeleteFunc(slices.Clone(h.Returns), func(r *Returned) bool { return r.Seq < h.WorkSince })
}

// Story returns the notes in which those agents said what they had done, each once. That nothing needed doing, or that a
// conflict was resolved, is told only where nothing else is.
func (h History) Story() []string {
	var notes []string
	for _, run := range h.Runs {
		r := run.Return
		if r == nil || r.Seq < h.WorkSince || !r.Tells() || len(notes) > 0 && (r.Outcome.Kind == agent.Noop || len(run.Launch.Conflicts) > 0) {
			continue
		}
		if note := strings.TrimSpace(r.Outcome.Report.Note); note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

// Tells reports whether the agent's note is about what it did.
func (r *Returned) Tells() bool { return r.Completed() || r.Outcome.Kind == agent.Handoff }

// Told returns the Story in one line of about limit bytes, in which each note has its share.
func (h History) Told(limit int) string {
	notes := h.Story()
	if len(notes) > 4 {
		notes = slices.Concat(notes[:2], notes[len(notes)-2:])
	}
	for i, note := range notes {
		notes[i] = strings.TrimSuffix(textutil.Line(note, limit/len(notes)), ".")
	}
	return strings.Join(notes, ". Then: ")
}

// UndoneStory is the Story of the commit that was last taken off the branch.
func (h History) UndoneStory() []string { return h.undoneStory }

// Tries returns the launches since the task was last undone.
func (h History) Tries() []Run {
	return slices.DeleteFunc(slices.Clone(h.Runs), func(run Run) bool { return run.Launch.Seq < h.UndoneAt })
}

// learn adds what an agent has learnt, unless its work is gone: it may have been about that.
func (j *Journal) learn(r *Returned) {
	for _, learning := range r.Outcome.Report.Learnings {
		if !j.learnt[learning] && r.Seq > j.tasks[r.Task].WorkSince {
			j.feature.Learnings, j.learnt[learning] = append(j.feature.Learnings, learning), true
		}
	}
}

func (j *Journal) relearn() {
	j.feature.Learnings = nil
	clear(j.learnt)
	for _, r := range j.feature.Returns {
		j.learn(r)
	}
}
