package workspace

import (
	"context"
	"strings"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/store"
)

// Reconcile makes the journal agree with the branch on what is done.
func (f *Feature) Reconcile(ctx context.Context, key, head string) error {
	finished, err := f.Finished(ctx, f.Repo, f.Spec.Base, head)
	if err != nil {
		return err
	}
	var records []store.Record
	onBranch := map[string]bool{}
	for _, task := range finished {
		onBranch[task.ID] = true
		if own := f.Journal.Of(task.ID); own.Status != store.StatusLanded || own.Landed.Commit != task.Commit {
			records = append(records, &store.Landed{Header: f.Header(task.ID, key, "landed", task.Commit),
				Commit: task.Commit, Noop: task.Noop})
		}
	}
	for _, landed := range f.Journal.StillLanded() {
		if onBranch[landed.Task] {
			continue
		}
		// A task that the base has, as after a merge and a new branch, is done all the same.
		commit := f.Journal.Of(landed.Task).Landed.Commit
		onBranch[landed.Task] = true // looked at
		inBase, _ := f.Repo.Contains(ctx, f.Spec.Base, commit)
		for _, merged := range f.Journal.Feature().Merges {
			had, _ := f.Repo.Contains(ctx, merged.Commit, commit)
			has, _ := f.Repo.Contains(ctx, f.Spec.Base, merged.BaseTip)
			inBase = inBase || had && has
		}
		// A squash merge made elsewhere keeps no commit, but brings the tick to the user's checkout.
		if task, listed := f.Spec.Plan.Task(landed.Task); listed && task.Done && f.Spec.Tracked && !inBase {
			current, _ := f.Repo.Branch(ctx)
			inBase = current != f.Branch()
			if inBase {
				f.Tell("ticked/"+commit, "warning", landed.Task, "its commit "+commit[:10]+" is not on "+f.Branch()+
					"; it counts as done because your plan ticks it")
			}
		}
		if !inBase {
			records = append(records, &store.Reopened{Header: f.Header(landed.Task, key, "reopened", landed.Task)})
		}
	}
	return f.Record(records...)
}

// Reconciled returns the tasks that Reconcile changed under this key: with their commits now, or none if dropped.
func (f *Feature) Reconciled(key string) []flow.Work {
	var works []flow.Work
	prefix := f.Key(key) + "/"
	for _, record := range f.Journal.Feature().Records {
		if !strings.HasPrefix(record.Head().ID, prefix) {
			continue
		}
		work := flow.Work{Task: record.Head().Task}
		if landed, ok := record.(*store.Landed); ok {
			work.Commit = landed.Commit
		}
		works = append(works, work)
	}
	return works
}
