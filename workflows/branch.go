package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/lifecycle"
)

// land puts the next batch of checked commits on the branch.
func (f *feature) land(ctx workflow.Context) {
	onTip := f.Queue[0][0].Parent == f.Head // so it needs no checks
	if !onTip && f.BatchSize == 0 && len(f.Working()) > 0 {
		_, _ = workflow.AwaitWithOptions(ctx, workflow.AwaitOptions{Timeout: gatherTime,
			TimerOptions: workflow.TimerOptions{Summary: "Gather commits to land together"}}, func() bool { return len(f.Working()) == 0 })
	}
	batch := branch.Batch{Feature: f.Feature, Round: f.NextSerial(), Units: f.Batch()}
	var ids []string
	for _, unit := range batch.Units {
		ids = append(ids, unit.Last().Task)
	}
	var landing flow.Landing
	var err error
	wanted := f.during(ctx, func(ctx workflow.Context) {
		if onTip {
			landing, err = doQuickly(ctx, "Land "+ids[0], steps.LandAtOnce, steps.Land, batch)
		} else {
			landing, err = do(ctx, "Land "+flow.Listed(ids), steps.Land, batch)
		}
	})
	if err != nil {
		if wanted {
			f.CouldNotLand(pauseFor(err))
		}
		return
	}
	if landing.PlanChanged { // before the tasks show as done, so that no new one is overtaken
		f.revise(ctx)
	}
	f.Landed(len(batch.Units), landing)
}

func (f *feature) revise(ctx workflow.Context) {
	await(ctx, f.Written)
	outline, err := do(ctx, "Take in the edited plan", steps.Revise, lifecycle.Revision{Feature: f.Feature, Round: f.NextSerial()})
	if err != nil {
		f.Log("warning", "", "The edited plan was not taken in: "+pauseFor(err).Detail)
		return
	}
	f.Revise(outline.Value)
}

func (f *feature) runChecks(ctx workflow.Context, c flow.Closing) {
	var found flow.Inspection
	var err error
	wanted := f.during(ctx, func(ctx workflow.Context) {
		found, err = do(ctx, "Run "+c.Checks(), steps.Inspect, branch.PhaseEnd{Feature: f.Feature, Round: f.NextSerial(), Closing: c})
	})
	if err == nil {
		f.Inspected(c, found)
		return
	}
	if wanted {
		f.Halt(pauseFor(err))
	}
	f.stopJobs(ctx, branch.InspectJobs)
}

// stopJobs ends what a failed or cancelled step has left running, and returns what its agent cost.
func (f *feature) stopJobs(ctx workflow.Context, folder string) flow.Settlement {
	paid, _ := do(lasting(ctx), "Stop what is left", steps.Stop, lifecycle.StopRequest{Feature: f.Feature, Folder: folder})
	return paid // if that failed, the feature's end stops them
}

// announce brings the plan up to date at a stop, before anyone can see the stop, and tells people of it.
func (f *feature) announce(ctx workflow.Context) {
	at := f.Summary(workflow.Now(ctx))
	switch {
	case f.Syncing() != nil: // its task builds on the branch as it is
	case at.State == FeatureBlocked:
		stop := &plan.Stop{Total: len(f.Tasks)}
		stop.Done, stop.Next, stop.Blockers = f.Progress()
		f.writePlan(ctx, stop)
	case at.Reason != ForLimit:
		f.writePlan(ctx, nil)
	}
	f.Announce(at, workflow.Now(ctx))
}

func (f *feature) writePlan(ctx workflow.Context, stop *plan.Stop) {
	f.PlanBehind = false
	synced, err := do(ctx, "Write progress to the plan", steps.Sync, branch.Progress{Feature: f.Feature, Round: f.NextSerial(), Stop: stop})
	if err != nil {
		f.Log("warning", "", "Progress was not written to the plan: "+pauseFor(err).Detail)
		return
	}
	f.PlanWritten(synced.From, synced.Head)
}

// deliver pushes what has landed, and at the end opens the pull request. A slow remote holds no task up.
func (f *feature) deliver(ctx workflow.Context) {
	for {
		var shipment flow.Shipment
		await(ctx, func() (due bool) {
			shipment, due = f.NextShipment(workflow.Now(ctx))
			return due && f.upToDate(ctx)
		})
		f.Delivery.Busy = true
		pushCtx, cancel := until(ctx, func() bool { return f.Cancelled })
		shipped, err := do(pushCtx, "Deliver", steps.Deliver, branch.Shipment{Feature: f.Feature, Round: f.round(DeliverStep), Shipment: shipment})
		cancel()
		f.Delivery.Busy = false
		if err != nil {
			shipped.Failure = pauseFor(err).Detail
		}
		if err == nil || !f.Cancelled {
			f.Shipped(shipment, shipped, workflow.Now(ctx))
		}
	}
}
