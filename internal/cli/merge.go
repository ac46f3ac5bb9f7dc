package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/pawl/pawl/workflows"
)

func (a *app) mergeCommand() *cobra.Command {
	var squash bool
	command := &cobra.Command{
		Use:   "merge",
		Short: "Bring the feature into its base branch, checked against that branch's tip",
		Long: `Replay the feature on its base branch's tip, run the checks there, and fast-forward that branch.
Your uncommitted edits stay. If the result is red or in conflict, nothing changes.`,
		Example: "  pawl merge\n  pawl merge --squash",
	}
	command.Flags().BoolVar(&squash, "squash", false, "make one commit of the whole feature")
	return a.forPeople(a.onFeature(command, func(ctx context.Context, t *target, _ []string) error {
		merged, err := narrate(a, newsOf(t.folder), func() (workflows.MergeResult, error) {
			return t.merge(ctx, squash)
		})
		if ctx.Err() != nil {
			a.tell("The merge goes on in the background; `pawl merge` follows it again.")
		}
		if err != nil {
			return errors.New(plain(err)) // a merge that is refused is no bad usage
		}
		text := fmt.Sprintf("Merged %s into %s: %s, now at %.10s.", t.claim.Name, merged.Branch,
			count(merged.Commits, "commit"), merged.Commit)
		if merged.Commits == 0 {
			text = fmt.Sprintf("%s already has the work of %s.", merged.Branch, t.claim.Name)
		}
		if status, err := t.status(ctx); err == nil {
			open := slices.DeleteFunc(status.Tasks, func(task workflows.TaskStatus) bool {
				return task.State == workflows.TaskDone || task.State == workflows.TaskNoop
			})
			if len(open) > 0 {
				text += fmt.Sprintf(" It lacks %s.", count(len(open), "unfinished task"))
			}
		}
		return result(a, merged, line("%s", text))
	}))
}

func (t *target) merge(ctx context.Context, squash bool) (workflows.MergeResult, error) {
	host, err := t.home.HostID()
	if err != nil {
		return workflows.MergeResult{}, err
	}
	if err := t.lendEnv(); err != nil {
		return workflows.MergeResult{}, err
	}
	options := workflows.StartOptions(workflows.MergeID(t.claim.Ref), host)
	options.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING
	runID := ""
	return call(ctx, t.link, func(ctx context.Context, c client.Client) (merged workflows.MergeResult, err error) {
		if runID == "" {
			run, err := c.ExecuteWorkflow(ctx, options, workflows.MergeType,
				workflows.MergeInput{Feature: t.claim.Ref, Squash: squash})
			if err != nil {
				return merged, err
			}
			runID = run.GetRunID()
		}
		err = c.GetWorkflow(ctx, options.ID, runID).Get(ctx, &merged)
		return merged, err
	})
}
