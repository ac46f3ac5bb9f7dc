package view

import (
	"io"
	"slices"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/workflows"
)

// proofMark is a task's proof where that says more than "done".
func proofMark(t workflows.TaskStatus) string {
	if t.Level == flow.Proven || t.Level == flow.ToReview {
		return t.Level
	}
	return when(t.Unchecked, flow.Unchecked)
}

// toReview lists the tasks that a person should read, each with its reasons.
func (out *sheet) toReview(tasks []workflows.TaskStatus) {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t workflows.TaskStatus) bool { return t.Level != flow.ToReview })
	if len(tasks) > 0 {
		out.heading("Read first")
	}
	for _, t := range first(tasks, listLimit) {
		out.hang("  ", t.ID+" "+t.Title+"  (pawl diff "+Quote(t.ID)+")")
		for _, flag := range t.Flags {
			out.hang("    - ", flag)
		}
	}
	out.more(len(tasks), listLimit, "pawl report lists all")
}

// ToReview writes that list alone.
func ToReview(w io.Writer, status workflows.Status) {
	var out sheet
	out.toReview(status.Tasks)
	out.flush(w)
}
