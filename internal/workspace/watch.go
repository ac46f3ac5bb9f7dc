package workspace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// watchPlan records what was taken out of the user's plan, and whether an agent may have done it.
func (f *Feature) watchPlan() error {
	live := f.Plan()
	now := live.Plan
	if !live.OnDisk || live.Tracker != "" {
		var err error
		now, err = f.Spec.LoadPlan(live.Paths, f.Spec.Repo, f.Env)
		if err != nil {
			return nil //nolint:nilerr // a plan that cannot be read ends nothing
		}
		plan.Identify(now, f.Spec.Known)
	}
	return f.RecordOwed(f.Journal.Watch(f.Spec.Plan, now))
}

// RecordOwed records what Journal.Watch found, and tells of it. An agent's ticks in its own task are routine.
func (f *Feature) RecordOwed(records []store.Record) error {
	var tasks, checks []string
	for _, record := range records {
		if owed, ok := record.(*store.TaskOwed); ok && f.Journal.Of(owed.Task).Launch == nil {
			tasks = append(tasks, owed.Task)
		}
		if owed, ok := record.(*store.CheckOwed); ok && !slices.Contains(checks, owed.Command) {
			checks = append(checks, owed.Command)
		}
	}
	if len(tasks) > 0 {
		f.Tell(records[0].Head().ID, "warning", "", fmt.Sprintf("Ticked or removed in the plan while an agent ran, and so still "+
			"to do: %s. If that was you, say so with `pawl skip %s`.", textutil.Cut(strings.Join(tasks, ", "), 300), tasks[0]))
	}
	if len(checks) > 0 {
		f.Tell(records[0].Head().ID+"/checks", "warning", "", "Removed from the plan while an agent ran, and so still run: "+
			textutil.Line(strings.Join(checks, "; "), 600)+". If that was you, say so with `pawl run --drop-check`.")
	}
	return f.Journal.Append(records...)
}
