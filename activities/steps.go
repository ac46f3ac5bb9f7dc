package activities

import (
	"context"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/packed"
	"github.com/pawl/pawl/internal/step/advisor"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/lifecycle"
	"github.com/pawl/pawl/internal/step/task"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// None is the result of a step that has none.
type None struct{}

// Open starts a feature, or takes a new run into one that is open.
func (a *Activities) Open(ctx context.Context, in lifecycle.Request) (lifecycle.Opened, error) {
	return attend(ctx, a, func() (lifecycle.Opened, error) {
		opened, err := lifecycle.Open(ctx, a.workspaces, in, func(ctx context.Context, claim store.Claim) (bool, error) {
			return a.running(ctx, store.Owner{WorkflowID: claim.WorkflowID, Instance: claim.Instance})
		})
		opened.Indexed = a.deps.Indexed
		return opened, err
	})
}

// Adjust takes in the environment and the budget of a resume.
func (a *Activities) Adjust(ctx context.Context, in lifecycle.Adjustment) (*float64, error) {
	return perform(ctx, a, in.Feature, in, func(_ context.Context, f *workspace.Feature, in lifecycle.Adjustment) (*float64, error) {
		return lifecycle.Adjust(f, a.deps.Home, in)
	})
}

// Revise takes in the rows of an edited plan.
func (a *Activities) Revise(ctx context.Context, in lifecycle.Revision) (packed.Value[flow.Outline], error) {
	outline, err := perform(ctx, a, in.Feature, in, lifecycle.Revise)
	return packed.Of(outline), err
}

// Stop ends the jobs of steps that were cancelled.
func (a *Activities) Stop(ctx context.Context, in lifecycle.StopRequest) (flow.Settlement, error) {
	return perform(ctx, a, in.Feature, in, lifecycle.Stop)
}

// Close marks a feature as ended.
func (a *Activities) Close(ctx context.Context, in lifecycle.Ending) (None, error) {
	defer a.workspaces.Forget(in.Feature)
	return perform(ctx, a, in.Feature, in, func(ctx context.Context, f *workspace.Feature, in lifecycle.Ending) (None, error) {
		return None{}, lifecycle.Close(ctx, f, in)
	})
}

// ReceiptSignal tells a Feature which notes an agent has got.
const ReceiptSignal = "receipt"

// RunAgent runs one iteration of a task.
func (a *Activities) RunAgent(ctx context.Context, in task.Launch) (task.Run, error) {
	return perform(ctx, a, in.Feature, in, func(ctx context.Context, f *workspace.Feature, in task.Launch) (task.Run, error) {
		in.Read = func(receipt flow.Receipt) error {
			claim, _, err := f.Claim()
			if err != nil {
				return err
			}
			if err := a.deps.Client.SignalWorkflow(ctx, claim.WorkflowID, "", ReceiptSignal, receipt); err != nil {
				return unreachable{err}
			}
			return nil
		}
		return task.RunAgent(ctx, f, in)
	})
}

// Commit commits a task's work.
func (a *Activities) Commit(ctx context.Context, in task.Proposal) (task.Committed, error) {
	return perform(ctx, a, in.Feature, in, func(ctx context.Context, f *workspace.Feature, in task.Proposal) (c task.Committed, err error) {
		in.Reserved, err = a.reservedByOthers(ctx, in.Feature, in.Task)
		if err != nil {
			return c, err
		}
		return task.Commit(ctx, f, in)
	})
}

// Verify checks a task's commit.
func (a *Activities) Verify(ctx context.Context, in task.CheckRequest) (task.Verdict, error) {
	return perform(ctx, a, in.Feature, in, task.Verify)
}

// Judge holds a green commit against its task's criteria.
func (a *Activities) Judge(ctx context.Context, in task.Hearing) (task.Judgement, error) {
	return perform(ctx, a, in.Feature, in, task.Judge)
}

// Shelve stops a task and saves its work.
func (a *Activities) Shelve(ctx context.Context, in task.Step) (task.Shelved, error) {
	return perform(ctx, a, in.Feature, in, task.Shelve)
}

// Take readies a task's work for a person, and returns the worktree's path.
func (a *Activities) Take(ctx context.Context, in task.Step) (string, error) {
	return perform(ctx, a, in.Feature, in, task.Take)
}

// SetAside has a task start without its saved work.
func (a *Activities) SetAside(ctx context.Context, in task.Step) (None, error) {
	return perform(ctx, a, in.Feature, in, func(ctx context.Context, f *workspace.Feature, in task.Step) (None, error) {
		return None{}, f.SetAside(ctx, in.Task)
	})
}

// Land puts checked commits on the branch.
func (a *Activities) Land(ctx context.Context, in branch.Batch) (flow.Landing, error) {
	return perform(ctx, a, in.Feature, in, branch.Land)
}

// Inspect runs the checks of a phase's end, or the feature's.
func (a *Activities) Inspect(ctx context.Context, in branch.PhaseEnd) (flow.Inspection, error) {
	return perform(ctx, a, in.Feature, in, branch.Inspect)
}

// Sync has the plan show all that is known.
func (a *Activities) Sync(ctx context.Context, in branch.Progress) (branch.Synced, error) {
	return perform(ctx, a, in.Feature, in, branch.Sync)
}

// Tip returns the commit that the branch is at.
func (a *Activities) Tip(ctx context.Context, in store.Ref) (string, error) {
	return perform(ctx, a, in, in,
		func(ctx context.Context, f *workspace.Feature, _ store.Ref) (string, error) { return f.Head(ctx) })
}

// Undo takes a task's commit off the branch.
func (a *Activities) Undo(ctx context.Context, in branch.Removal) (flow.Undone, error) {
	return perform(ctx, a, in.Feature, in, branch.Undo)
}

// CatchUp does the first step of a sync.
func (a *Activities) CatchUp(ctx context.Context, in branch.Catching) (flow.Joined, error) {
	return perform(ctx, a, in.Feature, in, branch.CatchUp)
}

// MergeBranch puts a feature's work on its base branch.
func (a *Activities) MergeBranch(ctx context.Context, in branch.Merging) (branch.Merged, error) {
	return perform(ctx, a, in.Feature, in, owned(branch.Merge))
}

// Deliver pushes the branch and opens its pull request.
func (a *Activities) Deliver(ctx context.Context, in branch.Shipment) (flow.Shipped, error) {
	return perform(ctx, a, in.Feature, in, branch.Deliver)
}

// Consult runs an agent in a role that writes no code.
func (a *Activities) Consult(ctx context.Context, in advisor.Consultation) (advisor.Advice, error) {
	return perform(ctx, a, in.Feature, in, advisor.Consult)
}
