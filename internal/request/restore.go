package request

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// restoreTasks puts back into the plan what was ticked or removed while an agent ran.
func (r *resolver) restoreTasks(context.Context) error {
	if r.earlier.Plan == nil {
		return nil
	}
	journal, err := r.Folder.Journal()
	if err != nil {
		return err
	}
	var unticked []string
	if r.request.Fresh {
		unticked = r.owedAfresh(journal)
	} else {
		r.Owed = journal.Watch(r.earlier.Plan, r.Spec.Plan)
		unticked = journal.Owe(r.Spec.Plan, r.Owed)
	}
	if len(unticked) > 0 {
		r.notice("Ticked while an agent ran, and so still to do: %s. `pawl skip %s` goes on without one.",
			textutil.Cut(strings.Join(unticked, ", "), 200), unticked[0])
	}
	return nil
}

// owedAfresh carries the ticks that do not count over a fresh start, where tasks are known only by their titles.
func (r *resolver) owedAfresh(journal *store.Journal) (unticked []string) {
	titles := map[string]bool{}
	for _, owed := range journal.Feature().Owed {
		titles[owed.Listed.Title] = journal.Of(owed.Task).Status != store.StatusSkipped
	}
	p := r.Spec.Plan
	for i, task := range p.Tasks {
		if titles[task.Title] && task.Done {
			p.Tasks[i].Done, unticked = false, append(unticked, task.ID)
			r.Owed = append(r.Owed, &store.TaskOwed{Header: store.Header{ID: uuid.NewString(), Task: task.ID},
				Listed: &p.Tasks[i], Phase: p.Phases[task.Phase].Name})
		}
	}
	return unticked
}
