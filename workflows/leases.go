package workflows

import (
	"cmp"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
)

// reserve reports whether the task holds its files, or has none to hold.
func (f *featureRun) reserve(ctx workflow.Context, t *row) bool {
	if !t.Reserves {
		return true
	}
	released := f.releases
	grant, err := do(lasting(ctx), t.ID+": reserve its files", steps.Reserve, f.lease(t))
	if err != nil {
		f.Hold = cmp.Or(f.Hold, holdOn(err))
		return false
	}
	if grant.WaitsFor != "" && grant.WaitsFor != t.WaitsFor {
		f.tell("task.waiting", t.ID, "its files are reserved by "+grant.WaitsFor)
	}
	t.Holds, t.WaitsFor, f.poked = grant.Files, grant.WaitsFor, true
	// The end of a task of this feature's is seen without a timer.
	if holder := f.task(t.WaitsFor); t.WaitsFor != "" && released == f.releases &&
		(holder == nil || holder.State != TaskRunning) {
		t.AskAgain = workflow.Now(ctx).Add(askAgain)
	}
	return t.WaitsFor == ""
}

func (f *featureRun) release(ctx workflow.Context, t *row) {
	if len(t.Holds) > 0 {
		t.Holds, ctx = nil, lasting(ctx)
		// With no Reservations running there is no lease to end.
		_ = workflow.SignalExternalWorkflow(ctx, activities.ReservationsID(f.Feature), "", releaseSignal, f.lease(t)).Get(
			ctx, nil)
	}
}

func (f *featureRun) lease(t *row) activities.Lease {
	return activities.Lease{Feature: f.Feature, WorkflowID: f.workflowID, Task: t.ID}
}

// keptOut reports whether a task's files are known to be still reserved.
func (f *featureRun) keptOut(ctx workflow.Context, t *row) bool {
	if t.WaitsFor == "" {
		return false
	}
	if holder := f.task(t.WaitsFor); holder != nil && t.AskAgain.IsZero() {
		// Of those that waited for one task, one asks at a time; the rest then wait for that one.
		return holder.State == TaskRunning || slices.ContainsFunc(f.teams, func(other *row) bool {
			return other != nil && other.WaitsFor == t.WaitsFor
		})
	}
	return t.AskAgain.After(workflow.Now(ctx))
}
