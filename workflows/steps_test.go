package workflows

import (
	"context"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/packed"
	"github.com/pawl/pawl/internal/step/advisor"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/draft"
	"github.com/pawl/pawl/internal/step/lifecycle"
	"github.com/pawl/pawl/internal/step/task"
	"github.com/pawl/pawl/internal/step/watch"
	"github.com/pawl/pawl/internal/store"
)

//go:generate mockgen -source steps_test.go -destination steps_mock_test.go -package workflows -write_package_comment=false

// Steps has every activity. Workflows call them by name, so a mock that is registered takes their place.
type Steps interface {
	Adjust(context.Context, lifecycle.Adjustment) (*float64, error)
	CatchUp(context.Context, branch.Catching) (flow.Joined, error)
	Look(context.Context, store.Ref) (watch.Looked, error)
	Close(context.Context, lifecycle.Ending) (activities.None, error)
	Commit(context.Context, task.Proposal) (task.Committed, error)
	Consult(context.Context, advisor.Consultation) (advisor.Advice, error)
	Deliver(context.Context, branch.Shipment) (flow.Shipped, error)
	EndDraft(context.Context, draft.Ending) (draft.Outcome, error)
	Plan(context.Context, draft.Launch) (draft.Outcome, error)
	HolderOpen(context.Context, activities.Lease) (bool, error)
	Inspect(context.Context, branch.PhaseEnd) (flow.Inspection, error)
	Judge(context.Context, task.Hearing) (task.Judgement, error)
	Land(context.Context, branch.Batch) (flow.Landing, error)
	MergeBranch(context.Context, branch.Merging) (branch.Merged, error)
	Open(context.Context, lifecycle.Request) (lifecycle.Opened, error)
	Operate(context.Context, advisor.Message) (activities.Answered, error)
	Place(context.Context, activities.Placement) (string, error)
	Post(context.Context, activities.Posting) (activities.None, error)
	Record(context.Context, activities.Records) (activities.None, error)
	Refer(context.Context, activities.Referral) (activities.None, error)
	Reserve(context.Context, activities.Lease) (activities.Grant, error)
	Revise(context.Context, lifecycle.Revision) (packed.Value[flow.Outline], error)
	RunAgent(context.Context, task.Launch) (task.Run, error)
	SetAside(context.Context, task.Step) (activities.None, error)
	Shelve(context.Context, task.Step) (task.Shelved, error)
	Stop(context.Context, lifecycle.StopRequest) (flow.Settlement, error)
	Sync(context.Context, branch.Progress) (branch.Synced, error)
	Take(context.Context, task.Step) (string, error)
	Tip(context.Context, store.Ref) (string, error)
	CommitAtOnce(context.Context, task.Proposal) (activities.Tried[task.Committed], error)
	LandAtOnce(context.Context, branch.Batch) (activities.Tried[flow.Landing], error)
	VerifyAtOnce(context.Context, task.CheckRequest) (activities.Tried[task.Verdict], error)
	Undo(context.Context, branch.Removal) (flow.Undone, error)
	Verify(context.Context, task.CheckRequest) (task.Verdict, error)
}

var _ Steps = (*activities.Activities)(nil)
