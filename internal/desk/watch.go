package desk

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/feature"
	"github.com/pawl/pawl/internal/plan"
)

// watchPlan records what was taken out of the user's plan, and whether an agent may have done it.
func (d *Desk) watchPlan() error {
	live := d.Plan()
	now := live.Plan
	if !live.OnDisk || live.Tracker != "" {
		var err error
		if now, err = feature.LoadPlan(live.Paths, d.Spec.Repo, d.Spec.Settings, d.Env); err != nil {
			return nil //nolint:nilerr // a plan that cannot be read ends nothing
		}
		plan.Identify(now, d.Spec.Known)
	}
	return d.RecordOwed(d.Journal.Watch(d.Spec.Plan, now))
}

// RecordOwed records what Journal.Watch found, and tells of it. An agent's ticks in its own task are routine.
func (d *Desk) RecordOwed(entries []feature.Entry) error {
	var tasks, checks []string
	for _, entry := range entries {
		switch {
		case entry.Kind == feature.Owed && d.Journal.Of(entry.Task).Last(feature.Launched) == nil:
			tasks = append(tasks, entry.Task)
		case entry.Kind == feature.CheckOwed && !slices.Contains(checks, entry.Text):
			checks = append(checks, entry.Text)
		}
	}
	if len(tasks) > 0 {
		d.Tell(entries[0].ID, "warning", "", fmt.Sprintf("Ticked or removed in the plan while an agent ran, and so still "+
			"to do: %s. If that was you, say so with `pawl skip %s`.", feature.Cut(strings.Join(tasks, ", "), 300), tasks[0]))
	}
	if len(checks) > 0 {
		d.Tell(entries[0].ID+"/checks", "warning", "", "Removed from the plan while an agent ran, and so still run: "+
			feature.Line(strings.Join(checks, "; "), 600)+". If that was you, say so with `pawl run --drop-check`.")
	}
	return d.Journal.Append(entries...)
}
