package client

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	sdk "go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

// startGrace is how long a start that was interrupted may take to arrive, so that a pause comes after it.
const startGrace = time.Second

// Run is a request to start or resume a feature that has been found valid.
type Run struct {
	*Feature
	Resolved *request.Resolved
	flags    config.Flags
}

// Prepare works out what a request would run, and starts nothing. With resumeOnly, the feature must have begun.
func (r Repository) Prepare(ctx context.Context, req request.Request, resumeOnly bool) (*Run, error) {
	resolved, err := request.Resolve(ctx, r.client.home, req, r.client.env)
	if err != nil {
		return nil, Invalid(err)
	}
	spec, folder := resolved.Spec, resolved.Folder
	resumeOnly = resumeOnly || spec.Settings.Run.Continue
	switch {
	case resumeOnly && resolved.Fresh:
		return nil, Invalidf("--continue and --fresh cannot be used together")
	case resumeOnly && !begun(resolved):
		return nil, Invalidf("--continue: the feature %s has not begun; leave the flag out to start it", folder.Name)
	}
	claim := store.Claim{Ref: folder.Ref, WorkflowID: folder.WorkflowID(), Repo: spec.Repo, Plans: spec.Plan.Paths}
	if earlier := resolved.Claim; earlier != nil && isOpen(*earlier) {
		claim.WorkflowID = earlier.WorkflowID
	}
	return &Run{Feature: r.feature(claim), Resolved: resolved, flags: req.Flags}, nil
}

// begun reports whether a feature has run before, or its plan has ticks to resume from.
func begun(r *request.Resolved) bool {
	return r.Claim != nil || r.Head != "" ||
		slices.ContainsFunc(r.Spec.Plan.Tasks, func(task plan.Task) bool { return task.Done || task.Blocked })
}

// Connect starts the service. If a fresh run replaces an open feature, it calls cancelling and then ends that one.
func (r *Run) Connect(ctx context.Context, cancelling func()) error {
	_, err := r.client.connect(ctx)
	if earlier := r.Resolved.Claim; err != nil || !r.Resolved.Fresh || earlier == nil || !isOpen(*earlier) {
		return err
	}
	// The service would refuse this too, but only once the open feature is gone.
	if err := r.Resolved.CanDeliver(ctx, r.client.env, false); err != nil {
		return Invalid(err)
	}
	cancelling()
	err = r.Cancel(ctx)
	r.Claim.WorkflowID = r.Folder.WorkflowID()
	return err
}

// Start returns once the feature has opened, or has accepted this run.
func (r *Run) Start(ctx context.Context) (workflows.Reply, error) {
	graced, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(startGrace, cancel) })()
	resolved, paths := r.Resolved, r.Resolved.Spec.Plan.Paths
	input := workflows.Input{
		Repo: resolved.Spec.Repo, Plan: paths[0], Plans: paths[1:], Name: resolved.Folder.Name,
		From: resolved.From, Only: resolved.Only,
		SkipBlockers: resolved.SkipBlockers, Fresh: resolved.Fresh, IncludeDirty: resolved.IncludeDirty,
	}
	return r.start(graced, input, r.flags, func(input workflows.Input) sdk.UpdateWorkflowOptions {
		return workflows.Run.Options(r.Claim.WorkflowID, uuid.NewString(), input)
	})
}
