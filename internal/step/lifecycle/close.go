package lifecycle

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/step/task"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// Ending asks for a feature to be marked as ended.
type Ending struct {
	Feature store.Ref `json:"feature"`
	// State is "done" or "cancelled".
	State string `json:"state"`
	// Status is the feature's last, to be shown from now on.
	Status json.RawMessage `json:"status"`
}

// Close stops what is left of a feature's jobs, saves what is left in its teams' worktrees, and frees its name.
func Close(ctx context.Context, d *workspace.Feature, in Ending) error {
	if err := d.Jobs.StopUnder(ctx, d.Folder.Jobs()); err != nil {
		return err
	}
	if err := task.Salvage(ctx, d, func(name, owner string) bool { return name != store.HandTree(owner) }); err != nil {
		return err
	}
	if err := disk.Save(d.StatusFile(), in.Status); err != nil {
		return err
	}
	claim, found, err := d.Claim()
	if err != nil || !found || claim.Instance != d.Instance {
		return err
	}
	claim.Ended = in.State
	return d.SaveClaim(claim)
}

// Stoppage asks for the jobs in some of an instance's folders to be stopped.
type Stoppage struct {
	Feature store.Ref `json:"feature"`
	Folders []string  `json:"folders"`
}

// Stop ends the jobs of steps that were cancelled, and returns the spend with theirs.
func Stop(ctx context.Context, d *workspace.Feature, in Stoppage) (cost.Spend, error) {
	for _, folder := range in.Folders {
		if err := d.Jobs.StopUnder(ctx, d.Folder.Jobs(folder)); err != nil {
			return cost.Spend{}, err
		}
	}
	others := func(entry *store.Entry) bool {
		return !slices.ContainsFunc(in.Folders, func(folder string) bool { return entry.Job == d.Folder.Jobs(folder) })
	}
	err := d.Collect(ctx, slices.DeleteFunc(slices.Clone(d.Journal.Only(store.Launched)), others))
	return d.Journal.Spend(), err
}
