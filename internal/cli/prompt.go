package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/view"
)

func (a *app) promptCommand() *cobra.Command {
	return a.onFeature(&cobra.Command{
		Use:   "prompt [TASK]",
		Short: "Show what a task's agent was told, or would be",
		Long: `Show the latest prompt of a task or of a role such as review-code, or the one that a task's first launch
would get now. With no task, show the latest implementer's. It spends nothing.`,
		Example:           "  pawl prompt\n  pawl prompt T3",
		Args:              takes(0, 1),
		ValidArgsFunction: a.completeFirstTask,
	}, func(ctx context.Context, t *target, args []string) (err error) {
		var name string
		if len(args) > 0 {
			name, err = t.LogName(args[0])
		}
		if err != nil {
			return err
		}
		found, err := t.Prompt(ctx, name)
		if err != nil {
			return err
		}
		return result(a, found, func(w io.Writer) {
			if found.Iteration > 0 {
				a.tell("The prompt of %s, iteration %d:", found.Task, found.Iteration)
			} else {
				a.tell("%s has not been launched. It would be told this now:", found.Task)
			}
			if isTerminal(t.out) {
				found.Text = view.Clean(found.Text)
			}
			fmt.Fprint(w, found.Text)
		})
	})
}
