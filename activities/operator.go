package activities

import (
	"context"
	"encoding/json"
	"os"

	"go.temporal.io/sdk/client"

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

// Operate has the operator agent answer one message.
func (a *Activities) Operate(ctx context.Context, in advisor.Enquiry) (Answered, error) {
	return perform(
		ctx,
		a,
		in.Feature,
		in,
		owned(func(ctx context.Context, d *workspace.Feature, in advisor.Enquiry) (Answered, error) {
			claim, _, err := d.Claim()
			if err != nil {
				return Answered{}, err
			}
			var answered Answered
			if err := textutil.CheckSize(in.Text, "the message"); err != nil {
				answered.Note = "No agent has read this: " + err.Error()
				return answered, nil //nolint:nilerr // the refusal is the reply
			}
			if claim.Ended == "" {
				answered.WorkflowID = claim.WorkflowID
			}
			answered.Advice, err = advisor.Operate(ctx, d, in, a.status(ctx, d, claim))
			return answered, err
		}),
	)
}

// status returns the feature's status as JSON, or nothing if it cannot be had: the operator can say that too.
func (a *Activities) status(ctx context.Context, d *workspace.Feature, claim store.Claim) string {
	var status json.RawMessage
	if claim.Ended != "" {
		status, _ = os.ReadFile(d.StatusFile())
	} else if value, err := a.deps.Client.QueryWorkflow(ctx, claim.WorkflowID, "", StatusQuery); err == nil {
		_ = value.Get(&status)
	}
	return string(status)
}
