package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

func (a *app) askCommand() *cobra.Command {
	return a.onFeature(&cobra.Command{
		Use:   "ask TEXT",
		Short: "Put a message to the operator agent and print its reply",
		Long: `Put a message to the operator, a read-only agent that knows the feature's status and your earlier
messages. It can pass an instruction on to the teams. Its cost counts against the budget.`,
		Example: "  pawl ask 'Why is T4 taking so long?'",
		Args:    takes(1, many),
	}, func(ctx context.Context, t *target, args []string) error {
		text, err := t.text(args)
		if err != nil {
			return err
		}
		return t.replied(t.ask(ctx, workflows.Question{ID: uuid.NewString(), Text: text}))
	})
}

func (t *target) ask(ctx context.Context, question workflows.Question) (workflows.Reply, error) {
	reply := workflows.Reply{ID: question.ID}
	host, err := t.home.HostID()
	if err != nil {
		return reply, err
	}
	if err := t.lendEnv(); err != nil {
		return reply, err
	}
	id, events := workflows.OperatorID(t.claim.Ref), newsOf(t.folder)
	_, err = call(ctx, t.link, func(ctx context.Context, c client.Client) (client.WorkflowRun, error) {
		return c.SignalWithStartWorkflow(ctx, id, workflows.Ask.Name, question, workflows.StartOptions(id, host),
			workflows.OperatorType, workflows.OperatorInput{Feature: t.claim.Ref})
	})
	var gone error
	for asked, replied := time.Now(), false; err == nil; {
		err = events.read(func(event store.Event) {
			if event.ID == workflows.ReplyID(question.ID) {
				reply.Text, replied = event.Text, true
			}
		})
		if replied {
			return reply, nil
		}
		if err != nil || gone != nil {
			return reply, cmp.Or(err, gone)
		}
		if time.Since(asked) > queryEvery {
			// The log is read once more after this, since the reply comes just before the workflow closes.
			if closed, _ := closing(ctx, t.link, id); closed {
				gone = fmt.Errorf("the operator's workflow %s ended without a reply; ask again", id)
			}
			asked = time.Now()
		}
		if err = sleep(ctx, readEvery); err == nil {
			_, err = t.link.connect(ctx)
		}
	}
	return reply, err
}
