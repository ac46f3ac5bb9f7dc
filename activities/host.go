package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// WorkflowTaskTimeout is how long a killed worker's workflow task is waited for, in place of Temporal's 10 s.
const WorkflowTaskTimeout = 3 * time.Second

// Placement asks which host should run a feature that came in on the shared queue.
type Placement struct {
	Repo string `json:"repo"`
	// Host is the one that the client asked for, if any, and Queue is that host's.
	Host  string `json:"host,omitempty"`
	Queue string `json:"queue,omitempty"`
}

// Place returns the id of the host. Where this one lacks the repository, it fails so that another worker may try.
func (a *Activities) Place(ctx context.Context, in Placement) (string, error) {
	if in.Host == "" {
		if _, err := os.Stat(in.Repo); err != nil {
			return "", temporal.NewApplicationError(fmt.Sprintf(`no worker that was asked has the repository %q; `+
				`"repo" is an absolute path, and "host" picks the worker`, in.Repo), "elsewhere")
		}
		return a.deps.Host, nil
	}
	if in.Host == a.deps.Host {
		return in.Host, nil
	}
	queue, err := a.deps.Client.DescribeTaskQueue(ctx, in.Queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	if err == nil && len(queue.GetPollers()) == 0 {
		err = temporal.NewApplicationError(fmt.Sprintf("no worker with the host id %q is running; `pawl service status` "+
			"on a host shows its id", in.Host), "elsewhere")
	}
	return in.Host, err
}

// unreachable is a Temporal server that did not answer, which is no fault of a step and is retried without limit.
type unreachable struct{ error }

func (a *Activities) running(ctx context.Context, owner store.Owner) (bool, error) {
	described, err := a.deps.Client.DescribeWorkflowExecution(ctx, owner.WorkflowID, "")
	if missing := (*serviceerror.NotFound)(nil); errors.As(err, &missing) {
		return false, nil
	}
	if err != nil {
		return false, unreachable{err}
	}
	info := described.GetWorkflowExecutionInfo()
	instance := Instance(info.GetFirstRunId())
	if memo := info.GetMemo().GetFields()[InstanceMemo]; memo != nil {
		err = converter.GetDefaultDataConverter().FromPayload(memo, &instance)
	}
	return info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING && instance == owner.Instance, err
}

// InstanceMemo holds the instance of a workflow that was started from another one's snapshot, and so has its jobs.
const InstanceMemo = "instance"

// Instance shortens a workflow's first run id to its random end, since it is part of every job's path.
func Instance(firstRunID string) string { return firstRunID[max(0, len(firstRunID)-12):] }

// owned has a step of a workflow other than Feature mark its jobs as that workflow's.
func owned[In, Out any](
	step func(context.Context, *workspace.Feature, In) (Out, error),
) func(context.Context, *workspace.Feature, In) (Out, error) {
	return func(ctx context.Context, f *workspace.Feature, in In) (out Out, err error) {
		if f.Spec != nil {
			if err := f.SaveOwner(activity.GetInfo(ctx).WorkflowExecution.ID); err != nil {
				return out, err
			}
		}
		return step(ctx, f, in)
	}
}
