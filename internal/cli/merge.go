package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/textutil"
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
		text := fmt.Sprintf("Merged %s into %s: %s, now at %.10s.", t.Claim.Name, merged.Branch,
			evidence.Count(merged.Commits, "commit"), merged.Commit)
		if merged.Commits == 0 {
			text = fmt.Sprintf("%s already has the work of %s.", merged.Branch, t.Claim.Name)
		}
		if status, err := t.Status(ctx); err == nil {
			view.ToReview(a.err, status)
			if open := client.Unfinished(status); open > 0 {
				text += fmt.Sprintf(" It lacks %s.", evidence.Count(open, "unfinished task"))
			}
		}
		return result(a, merged, line("%s", text))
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
	text := strings.TrimPrefix(strings.ReplaceAll(strings.Join(paragraphs, "\n\n"), "\r\n", "\n"), "\ufeff")
	if text = strings.TrimSpace(textutil.Clean(text)); text == "" {
		return "", client.Invalidf("the message is empty; leave out -m, and pawl writes one")
	}
	if len(text) > textutil.MaxText {
		return "", client.Invalidf("the message has %d bytes, and the limit is %d", len(text), textutil.MaxText)
	}
	return text, nil
}
