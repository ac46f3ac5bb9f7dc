package workflows

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/packed"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/step/lifecycle"
)

// moveToHost continues as new on the queue of the host that has the repository, with the messages that have come.
func (f *feature) moveToHost(ctx workflow.Context, in Input) error {
	if !filepath.IsAbs(in.Repo) {
		return refuse(fmt.Sprintf(`"repo" must be an absolute path, not %q; %s`, in.Repo, inputExample))
	}
	host, err := try(ctx, "Find the repository's host", placeTimeout, placeRetries(), steps.Place,
		activities.Placement{Repo: in.Repo, Host: in.Host, Queue: HostQueue(in.Host)})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return refuse(pauseFor(err).Detail)
	}
	in.Host = host
	return f.continueAs(workflow.WithWorkflowTaskQueue(ctx, HostQueue(host)), in)
}

// open opens the feature, or fails the workflow with the reason, once all who wait have heard it.
func (f *feature) open(ctx workflow.Context, in Input) error {
	f.Instance = cmp.Or(f.Instance, activities.Instance(workflow.GetInfo(ctx).FirstRunID))
	stock, err := f.load(ctx, in, f.NextSerial())
	if err != nil {
		f.refusal, f.Ended = err, true
		await(lasting(ctx), func() bool { return workflow.AllHandlersFinished(ctx) })
		return err
	}
	f.Opened, f.Visiting = true, in.Paused && in.Parcel != ""
	f.Open(stock, in.Paused, workflow.Now(ctx))
	return nil
}

// load reads the plan, the settings and the branch, for the first run or a later one.
func (f *feature) load(ctx workflow.Context, in Input, round int) (flow.Stock, error) {
	asked := request.Request{Repo: in.Repo, Plans: in.Plans, Name: in.Name, Flags: in.Flags, From: in.From, Only: in.Only,
		SkipBlockers: in.SkipBlockers, Fresh: in.Fresh, IncludeDirty: in.IncludeDirty}
	if in.Plan != "" {
		asked.Plans = slices.Concat([]string{in.Plan}, in.Plans)
	}
	if f.Opened {
		asked.Repo, asked.Name = cmp.Or(in.Repo, f.Repo), f.Name
	}
	opened, err := do(ctx, "Read the plan and the settings", steps.Open, lifecycle.Request{Request: asked, Parcel: in.Parcel,
		WorkflowID: f.workflowID, Instance: f.Instance, Round: round, Reload: f.Opened, Visit: in.Paused && in.Parcel != ""})
	switch {
	case ctx.Err() != nil:
		return flow.Stock{}, ctx.Err()
	case err != nil:
		return flow.Stock{}, temporal.NewNonRetryableApplicationError(pauseFor(err).Detail, activities.FaultError, nil)
	case opened.Refusal != "":
		return flow.Stock{}, refuse(opened.Refusal)
	}
	f.Feature, f.Repo, f.Indexed, f.Restless = opened.Feature, opened.Repo, opened.Indexed, opened.Restless
	f.Name, f.Branch = f.Feature.Name, f.Feature.Branch()
	return opened.Stock.Value, nil
}

// end marks the feature as ended, and only then tells of it.
func (f *feature) end(ctx workflow.Context) (Result, error) {
	last := f.Close(workflow.Now(ctx))
	last.WorkflowID = f.workflowID
	await(ctx, f.Written)
	_, err := do(ctx, "Close the feature", steps.Close, lifecycle.Ending{Feature: f.Feature, State: last.State, Status: packed.Of(last)})
	if err != nil {
		f.Log("warning", "", "The feature's last status was not stored: "+pauseFor(err).Detail)
	}
	f.Reopened = f.Reopened || f.Visiting
	f.Closed(last.State)
	// A signal that came meanwhile still gets its receipt, or its refusal.
	for {
		await(ctx, func() bool { return f.upToDate(ctx) && f.shown == f.toShow(ctx) })
		if len(f.Requests) == 0 {
			break
		}
		f.serve(ctx, f.Requests[0])
	}
	if last.State == FeatureCancelled {
		return Result{}, temporal.NewCanceledError()
	}
	return Result{Feature: f.Name, Branch: f.Branch, Commit: f.Head, CostUSD: f.Ledger.Spend.USD}, nil
}
