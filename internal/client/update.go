package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/api/enums/v1"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/workflows"
)

// outlived is the server's name for the failure of an Update whose workflow closed before it had replied.
const outlived = "AcceptedUpdateCompletedWorkflow"

// maxCloses bounds how often a workflow may close under one Update.
const maxCloses = 10

// errEnded marks a message to a feature whose workflow has closed.
var errEnded = errors.New("has ended")

// update sends a message to an open feature and returns its reply.
func update[T any](ctx context.Context, f *Feature, m workflows.Command[T], payload T) (workflows.Reply, error) {
	options := m.Options(f.Claim.WorkflowID, uuid.NewString(), payload)
	for tries := 1; f.Claim.Ended == ""; tries++ {
		reply, err := call(ctx, f.client, func(ctx context.Context, tc sdk.Client) (workflows.Reply, error) {
			handle, err := tc.UpdateWorkflow(ctx, options)
			return replyOf(ctx, handle, err)
		})
		if failureType(err) == workflows.EndedError {
			break
		}
		if !closedUnder(err) || tries == maxCloses {
			return reply, err
		}
		// It may only have continued as new.
		status, err := f.Status(ctx)
		if err != nil {
			return reply, err
		}
		if Ended(status) {
			break
		}
	}
	return workflows.Reply{}, fmt.Errorf("the feature %s %w; `pawl add TEXT` asks for one more change, and `pawl run` opens it again", f.Claim.Name, errEnded)
}

// updateOrReopen is update for a message that also makes sense after the end. It opens an ended feature again,
// paused, so that nothing is spent unasked.
func updateOrReopen[T any](ctx context.Context, f *Feature, m workflows.Command[T], payload T) (workflows.Reply, error) {
	reply, err := update(ctx, f, m, payload)
	if !errors.Is(err, errEnded) {
		return reply, err
	}
	input := workflows.Input{Repo: f.Claim.Repo, Name: f.Claim.Name, Paused: true}
	if !disk.Exists(input.Repo) {
		input.Repo = f.Repo.Dir
	}
	return f.start(ctx, input, config.Flags{}, func(workflows.Input) sdk.UpdateWorkflowOptions {
		return m.Options(f.Claim.Ref.WorkflowID(), uuid.NewString(), payload)
	})
}

// start is updateWithStart for an input that still lacks the host, the flags and the environment.
func (f *Feature) start(
	ctx context.Context, input workflows.Input, flags config.Flags, options func(workflows.Input) sdk.UpdateWorkflowOptions,
) (workflows.Reply, error) {
	c := f.client
	host, err := c.home.HostID()
	if err != nil {
		return workflows.Reply{}, err
	}
	envID, answered, err := c.sendEnv(flags, f.env)
	if err != nil {
		return workflows.Reply{}, err
	}
	input.Host, input.Parcel = host, envID
	reply, err := c.updateWithStart(ctx, input, options(input))
	answered(err)
	return reply, err
}

// updateWithStart sends an Update to a feature's workflow, which is first started from input unless it is open.
func (c *Client) updateWithStart(
	ctx context.Context, input workflows.Input, options sdk.UpdateWorkflowOptions,
) (workflows.Reply, error) {
	start := workflows.StartOptions(options.WorkflowID, input.Host)
	start.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING
	start.StaticSummary = "Feature " + input.Name
	for tries, began := 1, time.Now(); ; {
		reply, err := call(ctx, c, func(ctx context.Context, tc sdk.Client) (workflows.Reply, error) {
			handle, err := tc.UpdateWithStartWorkflow(ctx, sdk.UpdateWithStartWorkflowOptions{
				StartWorkflowOperation: tc.NewWithStartWorkflowOperation(start, workflows.FeatureType, input),
				UpdateOptions:          options,
			})
			return replyOf(ctx, handle, err)
		})
		// A feature that is writing its last records takes no more messages. Once it has closed, a new run starts.
		if failureType(err) == workflows.EndedError && time.Since(began) < retryFor && ctx.Err() == nil {
			_ = sleep(ctx, retryAfter) // the next try notices the end of ctx
			continue
		}
		tries++
		if !closedUnder(err) || tries > maxCloses {
			return reply, err
		}
		// Starting again would only repeat a refusal, or undo the wish of whoever ended it while it opened.
		closed, why := c.closed(ctx, options.WorkflowID)
		_, terminated := errors.AsType[*temporal.TerminatedError](why)
		switch {
		case closed && failureType(why) != "":
			return reply, why
		case closed && (terminated || temporal.IsCanceledError(why)) && failureType(err) == outlived:
			return reply, fmt.Errorf("the feature %s was cancelled before it could reply", input.Name)
		}
	}
}

func replyOf(ctx context.Context, handle sdk.WorkflowUpdateHandle, err error) (workflows.Reply, error) {
	var reply workflows.Reply
	if err == nil {
		err = handle.Get(ctx, &reply)
	}
	return reply, err
}

func closedUnder(err error) bool {
	return notFound(err) || failureType(err) == outlived || failureType(err) == workflows.EndedError
}

// closed reports whether a workflow's latest run has closed, and then returns the error that it closed with.
func (c *Client) closed(ctx context.Context, workflowID string) (bool, error) {
	return call(ctx, c, func(ctx context.Context, tc sdk.Client) (bool, error) {
		described, err := tc.DescribeWorkflowExecution(ctx, workflowID, "")
		info := described.GetWorkflowExecutionInfo()
		if err != nil || slices.Contains([]enums.WorkflowExecutionStatus{enums.WORKFLOW_EXECUTION_STATUS_RUNNING,
			enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW}, info.GetStatus()) {
			return notFound(err), err
		}
		return true, tc.GetWorkflow(ctx, workflowID, info.GetExecution().GetRunId()).Get(ctx, nil)
	})
}
