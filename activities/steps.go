package activities

import (
	"context"

	"github.com/pawl/pawl/internal/branch"
	"github.com/pawl/pawl/internal/desk"
	"github.com/pawl/pawl/internal/feature"
	"github.com/pawl/pawl/internal/opening"
	"github.com/pawl/pawl/internal/role"
	"github.com/pawl/pawl/internal/team"
)

// None is the result of a step that has none.
type None struct{}

// Open starts a feature, or takes a new run into one that is open.
func (a *Activities) Open(ctx context.Context, in opening.Request) (opening.Opened, error) {
	return watch(ctx, a, func() (opening.Opened, error) {
		opened, err := opening.Open(ctx, a.office, in, func(ctx context.Context, claim feature.Claim) (bool, error) {
			return a.running(ctx, feature.Owner{WorkflowID: claim.WorkflowID, Instance: claim.Instance})
		})
		opened.Indexed = a.deps.Indexed
		return opened, err
	})
}

// Adjust takes in the environment and the budget of a resume.
func (a *Activities) Adjust(ctx context.Context, in opening.Adjustment) (*float64, error) {
	return perform(ctx, a, in.Feature, in, func(_ context.Context, d *desk.Desk, in opening.Adjustment) (*float64, error) {
		return opening.Adjust(d, a.deps.Home, in)
	})
}

// Revise takes in the rows of an edited plan.
func (a *Activities) Revise(ctx context.Context, in opening.Revision) (opening.Outline, error) {
	return perform(ctx, a, in.Feature, in, opening.Revise)
}

// Stop ends the jobs of steps that were cancelled.
func (a *Activities) Stop(ctx context.Context, in opening.Stoppage) (feature.Spend, error) {
	return perform(ctx, a, in.Feature, in, opening.Stop)
}

// Close marks a feature as ended.
func (a *Activities) Close(ctx context.Context, in opening.Ending) (None, error) {
	defer a.office.Forget(in.Feature)
	return perform(ctx, a, in.Feature, in, func(ctx context.Context, d *desk.Desk, in opening.Ending) (None, error) {
		return None{}, opening.Close(ctx, d, in)
	})
}

// RunAgent runs one iteration of a task.
func (a *Activities) RunAgent(ctx context.Context, in team.Launch) (team.Run, error) {
	return perform(ctx, a, in.Feature, in, team.RunAgent)
}

// Commit commits a task's work.
func (a *Activities) Commit(ctx context.Context, in team.Proposal) (team.Committed, error) {
	return perform(
		ctx,
		a,
		in.Feature,
		in,
		func(ctx context.Context, d *desk.Desk, in team.Proposal) (c team.Committed, err error) {
			if in.Reserved, err = a.reservedByOthers(ctx, in.Feature, in.Task); err != nil {
				return c, err
			}
			return team.Commit(ctx, d, in)
		},
	)
}

// Verify checks a task's commit.
func (a *Activities) Verify(ctx context.Context, in team.Examination) (team.Verdict, error) {
	return perform(ctx, a, in.Feature, in, team.Verify)
}

// Shelve stops a task and saves its work.
func (a *Activities) Shelve(ctx context.Context, in team.Step) (team.Shelved, error) {
	return perform(ctx, a, in.Feature, in, team.Shelve)
}

// Take readies a task's work for a person, and returns the worktree's path.
func (a *Activities) Take(ctx context.Context, in team.Step) (string, error) {
	return perform(ctx, a, in.Feature, in, team.Take)
}

// SetAside has a task start without its saved work.
func (a *Activities) SetAside(ctx context.Context, in team.Step) (None, error) {
	return perform(ctx, a, in.Feature, in, func(ctx context.Context, d *desk.Desk, in team.Step) (None, error) {
		return None{}, team.SetAside(ctx, d, in.Task)
	})
}

// Land puts checked commits on the branch.
func (a *Activities) Land(ctx context.Context, in branch.Batch) (branch.Landing, error) {
	return perform(ctx, a, in.Feature, in, branch.Land)
}

// Inspect runs the checks of a phase's end, or the feature's.
func (a *Activities) Inspect(ctx context.Context, in branch.Milestone) (branch.Inspection, error) {
	return perform(ctx, a, in.Feature, in, branch.Inspect)
}

// Sync has the plan show all that is known.
func (a *Activities) Sync(ctx context.Context, in branch.Pause) (branch.Synced, error) {
	return perform(ctx, a, in.Feature, in, branch.Sync)
}

// Tip returns the commit that the branch is at.
func (a *Activities) Tip(ctx context.Context, in feature.Ref) (string, error) {
	return perform(ctx, a, in, in,
		func(ctx context.Context, d *desk.Desk, _ feature.Ref) (string, error) { return d.Head(ctx) })
}

// Undo takes a task's commit off the branch.
func (a *Activities) Undo(ctx context.Context, in branch.Removal) (branch.Undone, error) {
	return perform(ctx, a, in.Feature, in, branch.Undo)
}

// MergeBranch puts a feature's work on its base branch.
func (a *Activities) MergeBranch(ctx context.Context, in branch.Merging) (branch.Merged, error) {
	return perform(ctx, a, in.Feature, in, owned(branch.Merge))
}

// Deliver pushes the branch and opens its pull request.
func (a *Activities) Deliver(ctx context.Context, in branch.Shipment) (branch.Delivery, error) {
	return perform(ctx, a, in.Feature, in, branch.Deliver)
}

// Consult runs an agent in a role that writes no code.
func (a *Activities) Consult(ctx context.Context, in role.Consultation) (role.Advice, error) {
	return perform(ctx, a, in.Feature, in, role.Consult)
}
