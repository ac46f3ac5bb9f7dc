package branch

import (
	"context"
	"strings"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// Reconcile makes the journal agree with the branch on what is done.
func Reconcile(ctx context.Context, d *workspace.Feature, key, head string) error {
	finished, err := d.Finished(ctx, d.Repo, d.Spec.Base, head)
	if err != nil {
		return err
	}
	var entries []store.Entry
	onBranch := map[string]bool{}
	for _, task := range finished {
		onBranch[task.ID] = true
		if own := d.Journal.Of(task.ID); own.Standing() != store.Landed ||
			own.Last(store.Landed).Commit != task.Commit {
			entries = append(entries, store.Entry{ID: d.Key(key, "landed", task.Commit), Kind: store.Landed,
				Task: task.ID, Commit: task.Commit, Noop: task.Noop})
		}
	}
	for _, entry := range d.Journal.Only(store.Landed) {
		if onBranch[entry.Task] || d.Journal.Of(entry.Task).Standing() != store.Landed {
			continue
		}
		// A task that the base has, as after a merge and a new branch, is done all the same.
		commit := d.Journal.Of(entry.Task).Last(store.Landed).Commit
		onBranch[entry.Task] = true // looked at
		inBase, _ := d.Repo.Contains(ctx, d.Spec.Base, commit)
		for _, merged := range d.Journal.Only(store.Merged) {
			had, _ := d.Repo.Contains(ctx, merged.Commit, commit)
			has, _ := d.Repo.Contains(ctx, d.Spec.Base, merged.Text)
			inBase = inBase || had && has
		}
		// A squash merge made elsewhere keeps no commit, but brings the tick to the user's checkout.
		if task, listed := d.Spec.Plan.Task(entry.Task); listed && task.Done && d.Spec.Tracked && !inBase {
			current, _ := d.Repo.Branch(ctx)
			if inBase = current != d.Branch(); inBase {
				d.Tell("ticked/"+commit, "warning", entry.Task, "its commit "+commit[:10]+" is not on "+d.Branch()+
					"; it counts as done because your plan ticks it")
			}
		}
		if !inBase {
			entries = append(entries,
				store.Entry{ID: d.Key(key, "reopened", entry.Task), Kind: store.Reopened, Task: entry.Task})
		}
	}
	return d.Record(entries...)
}

// reconciled returns the tasks that Reconcile changed under this key: with their commits now, or none if dropped.
func reconciled(d *workspace.Feature, key string) []flow.Work {
	var works []flow.Work
	for _, entry := range d.Journal.All() {
		if strings.HasPrefix(entry.ID, d.Key(key)+"/") {
			works = append(works, flow.Work{Task: entry.Task, Commit: entry.Commit})
		}
	}
	return works
}
