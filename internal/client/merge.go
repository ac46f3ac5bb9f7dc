package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/api/enums/v1"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/pawl/pawl/internal/evidence"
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

// SquashMessage cleans a commit message as a person typed or pasted it.
func SquashMessage(typed string) (string, error) {
	text := strings.TrimSpace(textutil.Clean(strings.TrimPrefix(typed, "\ufeff")))
	if len(text) > textutil.MaxText {
		return "", Invalidf("the message has %d bytes, and the limit is %d", len(text), textutil.MaxText)
	}
	return text, nil
}

// DescribeMerge says what a merge did, and what of the feature it lacks.
func (f *Feature) DescribeMerge(merged workflows.MergeResult, status workflows.Status) string {
	text := fmt.Sprintf("Merged %s into %s: %s, now at %.10s.", f.Claim.Name, merged.Branch,
		evidence.Count(merged.Commits, "commit"), merged.Commit)
	if merged.Commits == 0 {
		text = fmt.Sprintf("%s already has the work of %s.", merged.Branch, f.Claim.Name)
	}
	if open := Unfinished(status); open > 0 {
		text += fmt.Sprintf(" It lacks %s.", evidence.Count(open, "unfinished task"))
	}
	return text
}
