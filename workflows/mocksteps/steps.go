// Package mocksteps stands in for pawl's activities in tests of the workflows.
package mocksteps

import (
	"context"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/branch"
	"github.com/pawl/pawl/internal/feature"
	"github.com/pawl/pawl/internal/opening"
	"github.com/pawl/pawl/internal/role"
	"github.com/pawl/pawl/internal/team"
)

//go:generate mockgen -source steps.go -destination mock.go -package mocksteps -typed -write_package_comment=false

// Steps has every activity. Workflows call them by name, so a mock that is registered takes their place.
type Steps interface {
	Adjust(context.Context, opening.Adjustment) (*float64, error)
	Close(context.Context, opening.Ending) (activities.None, error)
	Commit(context.Context, team.Proposal) (team.Committed, error)
	Consult(context.Context, role.Consultation) (role.Advice, error)
	Deliver(context.Context, branch.Shipment) (branch.Delivery, error)
	HolderOpen(context.Context, activities.Lease) (bool, error)
	Inspect(context.Context, branch.Milestone) (branch.Inspection, error)
	Land(context.Context, branch.Batch) (branch.Landing, error)
	MergeBranch(context.Context, branch.Merging) (branch.Merged, error)
	Open(context.Context, opening.Request) (opening.Opened, error)
	Operate(context.Context, role.Enquiry) (activities.Answered, error)
	Place(context.Context, activities.Placement) (string, error)
	Post(context.Context, activities.Posting) (activities.None, error)
	Record(context.Context, activities.Records) (activities.None, error)
	Refer(context.Context, activities.Referral) (activities.None, error)
	Reserve(context.Context, activities.Lease) (activities.Grant, error)
	Revise(context.Context, opening.Revision) (opening.Outline, error)
	RunAgent(context.Context, team.Launch) (team.Run, error)
	SetAside(context.Context, team.Step) (activities.None, error)
	Shelve(context.Context, team.Step) (team.Shelved, error)
	Stop(context.Context, opening.Stoppage) (feature.Spend, error)
	Sync(context.Context, branch.Pause) (branch.Synced, error)
	Take(context.Context, team.Step) (string, error)
	Tip(context.Context, feature.Ref) (string, error)
	Undo(context.Context, branch.Removal) (branch.Undone, error)
	Verify(context.Context, team.Examination) (team.Verdict, error)
}

var _ Steps = (*activities.Activities)(nil)
