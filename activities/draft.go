package activities

import (
	"context"

	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/step/draft"
	"github.com/pawl/pawl/internal/workspace"
)

// Plan runs the planner of a draft once.
func (a *Activities) Plan(ctx context.Context, in draft.Launch) (draft.Outcome, error) {
	return perform(ctx, a, in.Draft, in, owned(func(ctx context.Context, f *workspace.Feature, in draft.Launch) (draft.Outcome, error) {
		payload, err := request.Receive(a.deps.Home, in.Parcel)
		if err != nil {
			return draft.Outcome{}, err
		}
		f.Use(f.Spec, payload.Env)
		return draft.Plan(ctx, f, in)
	}))
}

// EndDraft saves a draft's plan, and removes its worktree.
func (a *Activities) EndDraft(ctx context.Context, in draft.Ending) (draft.Outcome, error) {
	defer a.workspaces.Forget(in.Draft)
	return perform(ctx, a, in.Draft, in, draft.End)
}
