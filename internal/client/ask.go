package client

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	sdk "go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

// Ask puts a message to the operator agent, and waits for its reply. by is as in workflows.Note.
func (f *Feature) Ask(ctx context.Context, text, by string) (workflows.Reply, error) {
	question := workflows.Question{ID: uuid.NewString(), Text: f.masked(text), By: by}
	reply := workflows.Reply{ID: question.ID}
	id, events := workflows.OperatorID(f.Claim.Ref), f.NewEvents()
	options, err := f.prepareWorkflow(id)
	if err != nil {
		return reply, err
	}
	_, err = call(ctx, f.client, func(ctx context.Context, tc sdk.Client) (sdk.WorkflowRun, error) {
		return tc.SignalWithStartWorkflow(ctx, id, workflows.Ask.Name, question, options,
			workflows.OperatorType, workflows.OperatorInput{Feature: f.Claim.Ref})
	})
	var gone error
	for asked, replied := time.Now(), false; err == nil; {
		err = events.Read(func(event store.Event) {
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
			if closed, _ := f.client.closed(ctx, id); closed {
				gone = fmt.Errorf("the operator's workflow %s ended without a reply; ask again", id)
			}
			asked = time.Now()
		}
		err = f.client.waitToRead(ctx)
	}
	return reply, err
}
