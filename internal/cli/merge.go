package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/workflows"
)

func (a *app) mergeCommand() *cobra.Command {
	var squash bool
	var paragraphs []string
	command := &cobra.Command{
		Use:   "merge",
		Short: "Bring the feature into its base branch, checked against that branch's tip",
		Long: `Replay the feature on its base branch's tip, run the checks there, and fast-forward that branch.
Your uncommitted edits stay. If the result is red or in conflict, nothing changes.`,
		Example: "  pawl merge\n  pawl merge --squash\n  pawl merge --squash -m 'feat: add the cart'",
	}
	command.Flags().BoolVar(&squash, "squash", false, "make one commit of the whole feature")
	command.Flags().StringArrayVarP(&paragraphs, "message", "m", nil, "the squashed commit's message; each further `TEXT` is a paragraph")
	return a.forPeople(a.onFeature(command, func(ctx context.Context, t *target, _ []string) error {
		message, err := squashMessage(squash, paragraphs)
		if err != nil {
			return err
		}
		merged, err := withProgress(a, t.NewEvents(), func() (workflows.MergeResult, error) {
			return t.Merge(ctx, squash, message)
		})
		if ctx.Err() != nil {
			a.tell("The merge goes on in the background; `pawl merge` follows it again.")
		}
		if err != nil {
			return errors.New(err.Error()) // a merge that is refused is no bad usage
		}
		status, _ := t.Status(ctx) // it only adds to the result
		view.ToReview(a.err, status)
		return result(a, merged, line("%s", t.DescribeMerge(merged, status)))
	}))
}

// squashMessage makes one message of the values of -m. It is "" if there are none.
func squashMessage(squash bool, paragraphs []string) (string, error) {
	if len(paragraphs) == 0 {
		return "", nil
	}
	if !squash {
		return "", client.Invalidf("-m is the message of a squashed commit, so it needs --squash")
	}
	text, err := client.SquashMessage(strings.Join(paragraphs, "\n\n"))
	if err == nil && text == "" {
		err = client.Invalidf("the message is empty; leave out -m, and pawl writes one")
	}
	return text, err
}
