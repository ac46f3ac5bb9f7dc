package workspace

import (
	"slices"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/prompt"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// Notes returns the remarks for a task's prompts, or with "" for those of a role. Whoever reviews or reworks the work of
// other tasks must know what the owner told those.
func (f *Feature) Notes(task string) []store.Remark {
	overAll := task == "" || f.Journal.Of(task).Extra != nil
	return slices.DeleteFunc(f.Journal.Remarks(), func(r store.Remark) bool {
		if r.As == store.AsRejection && r.Task == task { // it is the task
			return true
		}
		return !r.ForAll() && r.Task != task && (!overAll || r.By != flow.Owner)
	})
}

// signed writes a remark with its author. Only the owner's words stand bare, so that nobody else's can pass for them.
func (f *Feature) signed(r store.Remark) string {
	who, text := "The owner", r.Text
	if r.By != flow.Owner {
		who, text = r.By.Name(), prompt.Quote(text)
	}
	switch {
	case r.As == store.AsRejection:
		return who + " sent the work back at a gate, for " + r.Task + " to rework:\n" + text
	case r.As == store.AsAnswer:
		asker := "The agent of " + r.Task
		if task, listed := f.Spec.Plan.Task(r.Task); listed && task.Question != "" && !launchedBefore(f.Journal.Of(r.Task), r.Seq) {
			asker = "Before " + r.Task + ", the plan"
		}
		return asker + " asked:\n" + prompt.Quote(textutil.Clean(r.Question)) + "\n\n" + who + " answered:\n" + text
	case r.Task != "":
		return who + " said, for " + r.Task + ":\n" + text
	}
	return who + " said, for all tasks:\n" + text
}

func launchedBefore(h store.History, seq int) bool {
	return len(h.Runs) > 0 && h.Runs[0].Launch.Seq < seq
}
