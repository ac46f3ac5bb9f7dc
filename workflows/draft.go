package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/step/draft"
)

// DraftInput starts a Draft. Only the pawl command can make one, since the draft's folder must be ready.
type DraftInput struct {
	Draft    Ref    `json:"draft"`
	Parcel   string `json:"parcel"`
	Attempts int    `json:"attempts"`
}

// Draft has a planner write a plan, until pawl can read it or the attempts are used up, and saves it.
func Draft(ctx workflow.Context, in DraftInput) (draft.Outcome, error) {
	in.Draft.Instance = activities.Instance(workflow.GetInfo(ctx).FirstRunID)
	var out draft.Outcome
	var err error
	for try := 1; try <= in.Attempts; try++ {
		out, err = do(ctx, fmt.Sprint("Plan: try ", try), steps.Plan, draft.Launch{Draft: in.Draft, Parcel: in.Parcel, Try: try})
		if err != nil || out.Kind == agent.Done || out.Kind == agent.Question || out.Kind == agent.Blocked ||
			out.Kind == agent.Limit || out.Kind == agent.Budget || needsPerson(out.Kind) {
			break
		}
		if out.Kind == agent.Overload && try < in.Attempts {
			_ = sleep(ctx, overloadBackoff(try), "Backoff: the model is overloaded or out of reach")
		}
	}
	out, unsaved := do(lasting(ctx), "Save the plan", steps.EndDraft, draft.Ending{Draft: in.Draft, Outcome: out})
	if err != nil {
		return out, err
	}
	return out, unsaved
}
