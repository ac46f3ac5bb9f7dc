package activities

import (
	"context"

	"github.com/pawl/pawl/internal/forge"
	"github.com/pawl/pawl/internal/step/watch"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// Look looks at a feature's pull request, for as long as the feature is open and wants that.
func (a *Activities) Look(ctx context.Context, in store.Ref) (watch.Looked, error) {
	return perform(ctx, a, in, in, func(ctx context.Context, f *workspace.Feature, _ store.Ref) (watch.Looked, error) {
		claim, _, err := f.Claim()
		url := watch.PullRequest(f)
		if err != nil || claim.Ended != "" || url == "" {
			return watch.Looked{}, err
		}
		if open, err := a.running(ctx, store.Owner{WorkflowID: claim.WorkflowID, Instance: claim.Instance}); err != nil || !open {
			return watch.Looked{}, err
		}
		looked := watch.Look(ctx, f, forge.GitHub{Dir: f.Spec.Repo, Env: f.Repo.Env}, url)
		looked.WorkflowID = claim.WorkflowID
		return looked, ctx.Err()
	})
}
