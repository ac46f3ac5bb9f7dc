package client

import (
	"context"
	"fmt"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/workflows"
)

// Review is what a person needs to decide on the open gate.
type Review struct {
	Gate     *workflows.GateStatus `json:"gate"`
	Evidence *evidence.Evidence    `json:"evidence"`
	// Status says why the gate is open.
	Status workflows.Status `json:"-"`
	// Stale says that the branch has moved on from the gate's commit, to Tip.
	Stale bool   `json:"-"`
	Tip   string `json:"-"`
}

// Comparison is the change that waits at the gate.
func (r Review) Comparison() Comparison { return Comparison{From: r.Gate.From, To: r.Gate.Commit} }

// Review gathers the open gate's evidence.
func (f *Feature) Review(ctx context.Context) (Review, error) {
	status, err := f.Status(ctx)
	if err != nil {
		return Review{}, err
	}
	if status.Gate == nil {
		return Review{}, fmt.Errorf("%s has no open gate; `pawl diff` and `pawl report` show its work so far", f.Claim.Name)
	}
	r := Review{Gate: status.Gate, Status: status}
	r.Tip, err = f.Repo.Resolve(ctx, f.Folder.BranchRef())
	r.Stale = err == nil && r.Tip != r.Gate.Commit
	r.Evidence, err = evidence.Gather(ctx, f.Repo, f.Folder, r.Gate.From, r.Gate.Commit)
	if err == nil {
		r.Gate.From = r.Evidence.From // it differs after a rebase by hand
	}
	return r, err
}
