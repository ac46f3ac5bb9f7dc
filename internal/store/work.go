package store

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/agent"
)

// Work returns the ends of the launches whose edits the task's work holds: none from before an undo or a fresh retry.
func (h History) Work() []*Returned { return since(h.Returns, h.workSince) }

// Story returns the notes in which those agents said what they had done, each once.
func (h History) Story() []string { return story(h.Work()) }

// UndoneStory is the Story of the commit that was last taken off the branch.
func (h History) UndoneStory() []string { return h.undoneStory }

// Tries returns the launches since the task was last undone.
func (h History) Tries() []Run {
	return slices.DeleteFunc(slices.Clone(h.Runs), func(run Run) bool { return run.Launch.Seq < h.UndoneAt })
}

func since(returns []*Returned, seq int) []*Returned {
	return slices.DeleteFunc(slices.Clone(returns), func(r *Returned) bool { return r.Seq < seq })
}

func story(returns []*Returned) []string {
	var notes []string
	for _, r := range returns {
		note := strings.TrimSpace(r.Outcome.Report.Note)
		if (r.Completed() || r.Outcome.Kind == agent.Handoff) && note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

// learn adds what an agent has learnt, unless its work was undone: it may have been about that.
func (j *Journal) learn(r *Returned) {
	for _, learning := range r.Outcome.Report.Learnings {
		if !j.learnt[learning] && r.Seq > j.tasks[r.Task].UndoneAt {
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
