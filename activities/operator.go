package activities

import (
	"context"
	"encoding/json"
	"errors"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/advisor"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// Referral is a message on its way from a Feature to its Operator.
type Referral struct {
	WorkflowID string          `json:"workflow_id"`
	Type       string          `json:"type"`
	Input      json.RawMessage `json:"input"`
	Signal     string          `json:"signal"`
	Payload    json.RawMessage `json:"payload"`
}

// Refer signals a workflow of this host, and starts it if need be, which a workflow cannot do in one step.
func (a *Activities) Refer(ctx context.Context, in Referral) (None, error) {
	_, err := a.deps.Client.SignalWithStartWorkflow(ctx, in.WorkflowID, in.Signal, in.Payload,
		client.StartWorkflowOptions{TaskQueue: a.deps.Queue, WorkflowTaskTimeout: WorkflowTaskTimeout}, in.Type, in.Input)
	return None{}, err
}

// Answered is the operator's reply, and the workflow that should hear of its cost.
type Answered struct {
	advisor.Advice
	// WorkflowID is empty once the feature has ended.
	WorkflowID string `json:"workflow_id,omitempty"`
}

// StatusQuery is the query that a Feature answers with its status.
const StatusQuery = "status"

// PermitUpdate asks a Feature for the operator's share of the budget.
const PermitUpdate = "operator-permit"

// Granted answers PermitUpdate with a permit, or with why there is none.
type Granted struct {
	Permit  flow.Permit `json:"permit,omitzero"`
	Refusal string      `json:"refusal,omitempty"`
}

// Operate has the operator agent answer one message.
func (a *Activities) Operate(ctx context.Context, in advisor.Message) (Answered, error) {
	return perform(ctx, a, in.Feature, in, owned(a.operate))
}

func (a *Activities) operate(ctx context.Context, f *workspace.Feature, in advisor.Message) (answered Answered, err error) {
	if err := textutil.CheckSize(in.Text, "the message"); err != nil {
		answered.Note = "No agent has read this: " + err.Error()
		return answered, nil //nolint:nilerr // the refusal is the reply
	}
	claim, _, err := f.Claim()
	if err != nil {
		return answered, err
	}
	answered.Advice, err = advisor.Operate(ctx, f, in, advisor.Asked{Status: a.status(ctx, f, claim),
		Permit: func(id string) (flow.Permit, error) { return a.permit(ctx, f, claim, id) }})
	// The feature may have opened or ended while the agent worked.
	claim, _, _ = f.Claim()
	if claim.Ended == "" {
		answered.WorkflowID = claim.WorkflowID
	}
	return answered, err
}

func (a *Activities) permit(ctx context.Context, f *workspace.Feature, claim store.Claim, id string) (flow.Permit, error) {
	if claim.Ended != "" {
		return advisor.PermitAlone(f, id)
	}
	var granted Granted
	handle, err := a.deps.Client.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{WorkflowID: claim.WorkflowID,
		UpdateName: PermitUpdate, Args: []any{id}, WaitForStage: client.WorkflowUpdateStageCompleted})
	if err == nil {
		err = handle.Get(ctx, &granted)
	}
	_, missing := errors.AsType[*serviceerror.NotFound](err)
	switch {
	case missing:
		return advisor.PermitAlone(f, id)
	case err != nil:
		return flow.Permit{}, unreachable{err}
	case granted.Refusal != "":
		return flow.Permit{}, flow.Declined{Why: granted.Refusal}
	}
	return granted.Permit, nil
}

// Describe turns a feature's status into text for people.
type Describe func(store.Folder, flow.Status) string

// status returns the feature's status, or nothing if it cannot be had: the operator can say that too.
func (a *Activities) status(ctx context.Context, f *workspace.Feature, claim store.Claim) string {
	var status flow.Status
	if claim.Ended != "" {
		status, _, _ = disk.Load[flow.Status](f.StatusFile())
	} else if value, err := a.deps.Client.QueryWorkflow(ctx, claim.WorkflowID, "", StatusQuery); err == nil {
		_ = value.Get(&status)
	}
	if status.Feature == "" {
		return ""
	}
	return a.deps.Describe(f.Folder, status)
}
