package client

import (
	"context"
	"errors"

	"go.temporal.io/api/enums/v1"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/workflows"
)

// squashMemo is on a merge that squashes, and holds a digest of its message.
const squashMemo = "squash"

var errOtherMerge = errors.New("a merge with another message, or without --squash, is under way, so yours was not started; " +
	"`pawl merge` follows that one")

// Merge brings the feature into its base branch, and waits for the result. It joins a merge that is under way, but a
// squash joins only one with the same message.
func (f *Feature) Merge(ctx context.Context, squash bool, message string) (workflows.MergeResult, error) {
	options, err := f.prepareWorkflow(workflows.MergeID(f.Claim.Ref))
	if err != nil {
		return workflows.MergeResult{}, err
	}
	options.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING
	digest := textutil.Digest(message)
	if squash {
		options.Memo = map[string]any{squashMemo: digest}
	}
	runID := ""
	return call(ctx, f.client, func(ctx context.Context, tc sdk.Client) (merged workflows.MergeResult, err error) {
		if runID == "" {
			run, err := tc.ExecuteWorkflow(ctx, options, workflows.MergeType,
				workflows.MergeInput{Feature: f.Claim.Ref, Squash: squash, Message: message})
			if err != nil {
				return merged, err
			}
			runID = run.GetRunID()
		}
		if squash {
			if err := sameSquash(ctx, tc, options.ID, runID, digest); err != nil {
				return merged, err
			}
		}
		err = tc.GetWorkflow(ctx, options.ID, runID).Get(ctx, &merged)
		return merged, err
	})
}

// sameSquash fails unless the run squashes with the message that has this digest.
func sameSquash(ctx context.Context, tc sdk.Client, id, runID, digest string) error {
	run, err := tc.DescribeWorkflowExecution(ctx, id, runID)
	if err != nil {
		return err
	}
	var its string
	err = converter.GetDefaultDataConverter().FromPayload(run.GetWorkflowExecutionInfo().GetMemo().GetFields()[squashMemo], &its)
	if err == nil && its != digest {
		return errOtherMerge
	}
	return err
}
