package client

import (
	"context"

	"go.temporal.io/api/enums/v1"
	sdk "go.temporal.io/sdk/client"

	"github.com/pawl/pawl/workflows"
)

// Merge brings the feature into its base branch, or joins the merge that is under way, and waits for the result.
func (f *Feature) Merge(ctx context.Context, squash bool) (workflows.MergeResult, error) {
	options, err := f.prepareWorkflow(workflows.MergeID(f.Claim.Ref))
	if err != nil {
		return workflows.MergeResult{}, err
	}
	options.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING
	runID := ""
	return call(ctx, f.client, func(ctx context.Context, tc sdk.Client) (merged workflows.MergeResult, err error) {
		if runID == "" {
			run, err := tc.ExecuteWorkflow(ctx, options, workflows.MergeType,
				workflows.MergeInput{Feature: f.Claim.Ref, Squash: squash})
			if err != nil {
				return merged, err
			}
			runID = run.GetRunID()
		}
		err = tc.GetWorkflow(ctx, options.ID, runID).Get(ctx, &merged)
		return merged, err
	})
}
