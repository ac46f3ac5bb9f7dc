package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/workflows"
)

// outlived is the server's name for the failure of an Update whose workflow closed before it had replied.
const outlived = "AcceptedUpdateCompletedWorkflow"

// closings bounds how often a workflow may close under one Update.
const closings = 10

// errEnded marks a message to a feature whose workflow has closed.
var errEnded = errors.New("has ended")

// update sends a message to an open feature and returns its reply.
func update[T any](ctx context.Context, t *target, verb workflows.Command[T], payload T) (workflows.Reply, error) {
	options := verb.Options(t.claim.WorkflowID, uuid.NewString(), payload)
	for tries := 1; t.claim.Ended == ""; tries++ {
		reply, err := call(ctx, t.link, func(ctx context.Context, c client.Client) (workflows.Reply, error) {
			handle, err := c.UpdateWorkflow(ctx, options)
			return replyOf(ctx, handle, err)
		})
		if failureType(err) == workflows.EndedError {
			break
		}
		if !closedUnder(err) || tries == closings {
			return reply, err
		}
		// It may only have continued as new.
		if status, err := t.status(ctx); err != nil {
			return reply, err
		} else if hasEnded(status) {
			break
		}
	}
	return workflows.Reply{}, fmt.Errorf("the feature %s %w; `pawl run` opens it again", t.claim.Name, errEnded)
}

// updateOrReopen is update for a message that also makes sense after the end. It opens an ended feature again,
// paused, so that nothing is spent unasked.
func updateOrReopen[T any](ctx context.Context, t *target, verb workflows.Command[T], payload T) (workflows.Reply, error) {
	reply, err := update(ctx, t, verb, payload)
	if !errors.Is(err, errEnded) {
		return reply, err
	}
	input := workflows.Input{Repo: t.claim.Repo, Name: t.claim.Name, Paused: true}
	if !exists(input.Repo) {
		input.Repo = t.repo.Dir
	}
	if input.Host, err = t.home.HostID(); err != nil {
		return reply, err
	}
	parcel, answered, err := t.sendEnv(config.Flags{})
	if err != nil {
		return reply, err
	}
	input.Parcel = parcel
	reply, err = updateWithStart(ctx, t.link, input, verb.Options(t.claim.Ref.WorkflowID(), uuid.NewString(), payload))
	answered(err)
	return reply, err
}

// updateWithStart sends an Update to a feature's workflow, which is first started from input unless it is open.
func updateWithStart(
	ctx context.Context, l *link, input workflows.Input, options client.UpdateWorkflowOptions,
) (workflows.Reply, error) {
	start := workflows.StartOptions(options.WorkflowID, input.Host)
	start.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING
	start.StaticSummary = "Feature " + input.Name
	for tries, began := 1, time.Now(); ; {
		reply, err := call(ctx, l, func(ctx context.Context, c client.Client) (workflows.Reply, error) {
			handle, err := c.UpdateWithStartWorkflow(ctx, client.UpdateWithStartWorkflowOptions{
				StartWorkflowOperation: c.NewWithStartWorkflowOperation(start, workflows.FeatureType, input),
				UpdateOptions:          options,
			})
			return replyOf(ctx, handle, err)
		})
		// A feature that is writing its last records takes no more, and is about to make way for a new one.
		if failureType(err) == workflows.EndedError && time.Since(began) < patience && sleep(ctx, retryAfter) == nil {
			continue
		}
		if tries++; !closedUnder(err) || tries > closings {
			return reply, err
		}
		// Starting again would only repeat a refusal, or undo the wish of whoever ended it while it opened.
		closed, why := closing(ctx, l, options.WorkflowID)
		_, terminated := errors.AsType[*temporal.TerminatedError](why)
		switch {
		case closed && failureType(why) != "":
			return reply, why
		case closed && (terminated || temporal.IsCanceledError(why)) && failureType(err) == outlived:
			return reply, fmt.Errorf("the feature %s was cancelled before it could reply", input.Name)
		}
	}
}

func replyOf(ctx context.Context, handle client.WorkflowUpdateHandle, err error) (workflows.Reply, error) {
	var reply workflows.Reply
	if err == nil {
		err = handle.Get(ctx, &reply)
	}
	return reply, err
}

func closedUnder(err error) bool {
	return notFound(err) || failureType(err) == outlived || failureType(err) == workflows.EndedError
}

// cancel ends the feature's workflow and returns once its agents have stopped and it has closed.
func (t *target) cancel(ctx context.Context) error {
	_, err := call(ctx, t.link, func(ctx context.Context, c client.Client) (struct{}, error) {
		return struct{}{}, c.CancelWorkflow(ctx, t.claim.WorkflowID, "")
	})
	if notFound(err) {
		return nil
	}
	for err == nil {
		var closed bool
		if closed, err = closing(ctx, t.link, t.claim.WorkflowID); closed {
			return nil
		} else if err == nil {
			err = sleep(ctx, retryAfter)
		}
	}
	return err
}
