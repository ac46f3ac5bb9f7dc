package activities

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
)

// sweepEvery is how soon the agent of a terminated workflow is stopped.
const sweepEvery = 2 * time.Second

// Sweep cleans up after workflows that have ended, until ctx ends. Terminating a workflow runs none of its code.
func Sweep(ctx context.Context, a *Activities) {
	for ticks := time.Tick(sweepEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		a.stopStrayJobs(ctx)
		a.dropSecrets(ctx)
	}
}

func (a *Activities) stopStrayJobs(ctx context.Context) {
	asked := map[string]bool{}
	for _, live := range a.deps.Jobs.Live() {
		owner, dir, found := store.OwnerOf(a.deps.Home.Repos(), live)
		if !found || asked[dir] {
			continue
		}
		asked[dir] = true
		if open, err := a.running(ctx, owner); err == nil && !open {
			a.deps.Log.Info("stopping the jobs of a workflow that has ended", "workflow", owner.WorkflowID)
			if err := a.deps.Jobs.StopUnder(ctx, dir); err != nil {
				a.deps.Log.Warn("jobs were not stopped", "workflow", owner.WorkflowID, "error", err)
			}
		}
	}
}

// dropSecrets takes the environments that no job can need any more off the disk.
func (a *Activities) dropSecrets(ctx context.Context) {
	request.Prune(a.deps.Home, request.PayloadLife)
	for _, claim := range store.EndedWithEnv(a.deps.Home) {
		// The feature's merge, its operator and its notices have ids below its own.
		busy, err := a.deps.Client.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{PageSize: 1,
			Query: fmt.Sprintf("ExecutionStatus = 'Running' AND (WorkflowId = %q OR WorkflowId STARTS_WITH %q)",
				claim.WorkflowID, claim.Ref.WorkflowID()+"/")})
		if err == nil && len(busy.GetExecutions()) == 0 {
			patient, cancel := context.WithTimeout(ctx, sweepEvery)
			err = a.workspaces.DropSecrets(patient, store.At(a.deps.Home, claim.Ref))
			cancel()
		}
		if err != nil && ctx.Err() == nil {
			a.deps.Log.Warn("an ended feature's environment is still on disk", "feature", claim.Name, "error", err)
		}
	}
}
