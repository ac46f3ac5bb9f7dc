package client

import (
	"context"

	sdk "go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/workflows"
)

// Note sends a text for the agents, with Say or Answer.
func (f *Feature) Note(
	ctx context.Context, command workflows.Command[workflows.Note], note workflows.Note,
) (workflows.Reply, error) {
	note.Text = f.masked(note.Text)
	return update(ctx, f, command, note)
}

// Order sends a command about one task, such as Retry or Undo. It opens an ended feature again.
func (f *Feature) Order(
	ctx context.Context, command workflows.Command[workflows.Order], order workflows.Order,
) (workflows.Reply, error) {
	order.Text = f.masked(order.Text)
	return updateOrReopen(ctx, f, command, order)
}

// Add adds a task at the end. It opens an ended feature again, and leaves it paused.
func (f *Feature) Add(ctx context.Context, text string) (workflows.Reply, error) {
	return updateOrReopen(ctx, f, workflows.Add, workflows.Addition{Text: f.masked(text)})
}

// Sync brings the branch up to its base branch's tip, or gives that to an agent. It opens an ended feature again.
func (f *Feature) Sync(ctx context.Context) (workflows.Reply, error) {
	reply, err := updateOrReopen(ctx, f, workflows.Sync, workflows.Nothing{})
	if claim, claimed, _ := f.Folder.Claim(); claimed {
		f.Claim = claim // a pause must reach the workflow that is open now
	}
	return reply, err
}

// Approve passes the open gate. With a commit, it does so only if the gate is still there.
func (f *Feature) Approve(ctx context.Context, commit string) (workflows.Reply, error) {
	return update(ctx, f, workflows.Approve, workflows.Approval{Commit: commit})
}

// Reject sends the open gate's work back, with what to change. A commit is as for Approve.
func (f *Feature) Reject(ctx context.Context, commit, text string) (workflows.Reply, error) {
	return update(ctx, f, workflows.Reject, workflows.Rejection{Text: f.masked(text), Commit: commit})
}

// Pause tells the agents to stop. It does not wait for them.
func (f *Feature) Pause(ctx context.Context) (reply workflows.Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, stopLimit)
	defer cancel()
	err = f.stopping(ctx, func(ctx context.Context) (err error) {
		reply, err = update(ctx, f, workflows.Pause, workflows.Nothing{})
		return err
	})
	return reply, err
}

// SignalPause is Pause as a signal, which is safe once Temporal has it, however busy the feature is. It reports
// whether there was a workflow to pause.
func (f *Feature) SignalPause(ctx context.Context) (bool, error) {
	found := true
	err := f.stopping(ctx, func(ctx context.Context) error {
		_, err := call(ctx, f.client, func(ctx context.Context, tc sdk.Client) (struct{}, error) {
			return struct{}{}, workflows.Pause.Signal(ctx, tc, f.Claim.WorkflowID, workflows.Nothing{})
		})
		if found = !notFound(err); found {
			return err
		}
		return nil
	})
	return found && err == nil, err
}

// Resume ends a pause or cuts a wait short, with the Feature's environment and any new budget.
func (f *Feature) Resume(ctx context.Context, budget *float64) (workflows.Reply, error) {
	_ = f.Folder.SetStopped(false) // a feature with no claim was not stopped
	envID, answered, err := f.client.sendEnv(config.Flags{}, f.env)
	if err != nil {
		return workflows.Reply{}, err
	}
	reply, err := update(ctx, f, workflows.Resume, workflows.Resumption{Budget: budget, Parcel: envID})
	answered(err)
	return reply, err
}

// Cancel ends the feature's workflow and returns once its agents have stopped and it has closed.
func (f *Feature) Cancel(ctx context.Context) error { return f.stopping(ctx, f.cancel) }

func (f *Feature) cancel(ctx context.Context) error {
	_, err := call(ctx, f.client, func(ctx context.Context, tc sdk.Client) (struct{}, error) {
		return struct{}{}, tc.CancelWorkflow(ctx, f.Claim.WorkflowID, "")
	})
	if notFound(err) {
		return nil
	}
	for err == nil {
		var closed bool
		closed, err = f.client.closed(ctx, f.Claim.WorkflowID)
		if closed {
			return nil
		}
		if err == nil {
			err = sleep(ctx, retryAfter)
		}
	}
	return err
}
