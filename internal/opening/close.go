package opening

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/pawl/pawl/internal/desk"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/feature"
	"github.com/pawl/pawl/internal/team"
)

// Ending asks for a feature to be marked as ended.
type Ending struct {
	Feature feature.Ref `json:"feature"`
	// State is "done" or "cancelled".
	State string `json:"state"`
	// Status is the feature's last, to be shown from now on.
	Status json.RawMessage `json:"status"`
}

// Close stops what is left of a feature's jobs, saves what is left in its teams' worktrees, and frees its name.
func Close(ctx context.Context, d *desk.Desk, in Ending) error {
	if err := d.Jobs.StopUnder(ctx, d.Folder.Jobs()); err != nil {
		return err
	}
	if err := team.Salvage(ctx, d, func(name, owner string) bool { return name != feature.HandTree(owner) }); err != nil {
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
	Feature feature.Ref `json:"feature"`
	Folders []string    `json:"folders"`
}

// Stop ends the jobs of steps that were cancelled, and returns the spend with theirs.
func Stop(ctx context.Context, d *desk.Desk, in Stoppage) (feature.Spend, error) {
	for _, folder := range in.Folders {
		if err := d.Jobs.StopUnder(ctx, d.Folder.Jobs(folder)); err != nil {
			return feature.Spend{}, err
		}
	}
	others := func(entry *feature.Entry) bool {
		return !slices.ContainsFunc(in.Folders, func(folder string) bool { return entry.Job == d.Folder.Jobs(folder) })
	}
	err := d.Collect(ctx, slices.DeleteFunc(slices.Clone(d.Journal.Only(feature.Launched)), others))
	return d.Journal.Spend(), err
}
