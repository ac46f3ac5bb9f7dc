package lifecycle

import (
	"context"
	"errors"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/packed"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// Ending asks for a feature to be marked as ended.
type Ending struct {
	Feature store.Ref `json:"feature"`
	// State is "done" or "cancelled".
	State flow.FeatureState `json:"state"`
	// Status is the feature's last, to be shown from now on.
	Status packed.Value[flow.Status] `json:"status"`
}

// Close stops what is left of a feature's jobs, saves what is left in its teams' worktrees, and frees its name.
func Close(ctx context.Context, f *workspace.Feature, in Ending) error {
	if err := f.Jobs.StopUnder(ctx, f.Folder.Jobs()); err != nil {
		return err
	}
	var unsaved error // the work stays in its worktree, and the feature ends all the same
	if f.Spec != nil {
		unsaved = f.SaveWorktrees(ctx, func(name, owner string) bool { return name != store.TakeTree(owner) })
	}
	if _, halt := errors.AsType[*workspace.Halt](unsaved); unsaved != nil && !halt {
		return unsaved
	}
	if err := disk.Save(f.StatusFile(), in.Status.Value); err != nil {
		return err
	}
	claim, found, err := f.Claim()
	if err != nil || !found || claim.Instance != f.Instance {
		return err
	}
	claim.Ended = string(in.State)
	return f.SaveClaim(claim)
}

// StopRequest asks for the jobs in one of an instance's folders to be stopped.
type StopRequest struct {
	Feature store.Ref `json:"feature"`
	Folder  string    `json:"folder"`
}

// Stop ends the jobs of a step that was cancelled, and returns what its agent cost, if it had one.
func Stop(ctx context.Context, f *workspace.Feature, in StopRequest) (flow.Settlement, error) {
	if err := f.Jobs.StopUnder(ctx, f.Folder.Jobs(in.Folder)); err != nil {
		return flow.Settlement{}, err
	}
	id := f.Key(in.Folder)
	err := f.Collect(ctx, func(l *store.Launched) bool { return l.ID == id })
	return f.Settlement(f.Journal.ReturnOf(id)), err
}
