package activities

import (
	"context"
	"time"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/task"
)

// patience is how long a step may keep its workflow task waiting. Two fit within WorkflowTaskTimeout.
const patience = time.Second

// Tried is the result of a step that was run as a local activity, if it got that far.
type Tried[Out any] struct {
	Result *Out `json:"result,omitempty"`
}

// briefly lets go of a step that waits for a job or fails. The ordinary activity then attaches, or reports the error.
func briefly[In, Out any](ctx context.Context, step func(context.Context, In) (Out, error), in In) (tried Tried[Out], _ error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	out, err := step(ctx, in)
	if err == nil && ctx.Err() == nil {
		tried.Result = &out
	}
	return tried, nil
}

// CommitAtOnce is Commit, for as long as it is quick.
func (a *Activities) CommitAtOnce(ctx context.Context, in task.Proposal) (Tried[task.Committed], error) {
	return briefly(ctx, a.Commit, in)
}

// VerifyAtOnce is Verify, for as long as it is quick.
func (a *Activities) VerifyAtOnce(ctx context.Context, in task.CheckRequest) (Tried[task.Verdict], error) {
	return briefly(ctx, a.Verify, in)
}

// LandAtOnce is Land, for as long as it is quick.
func (a *Activities) LandAtOnce(ctx context.Context, in branch.Batch) (Tried[flow.Landing], error) {
	return briefly(ctx, a.Land, in)
}
