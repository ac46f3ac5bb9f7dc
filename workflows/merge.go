package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/step/branch"
)

// Merge puts a feature's work on its base branch, checked against that branch's tip, or changes nothing.
func Merge(ctx workflow.Context, in MergeInput) (MergeResult, error) {
	in.Feature.Instance = activities.Instance(workflow.GetInfo(ctx).FirstRunID)
	merged, err := do(ctx, "Replay, check and fast-forward", steps.MergeBranch,
		branch.Merging{Feature: in.Feature, Squash: in.Squash, Message: in.Message})
	if err != nil {
		return MergeResult{}, err
	}
	if merged.Refusal != "" {
		return MergeResult{}, decline("nothing was changed: " + merged.Refusal)
	}
	return MergeResult{Branch: merged.Branch, Commit: merged.Commit, Commits: merged.Commits}, nil
}
