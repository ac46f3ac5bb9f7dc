package workflows

import (
	"cmp"
	"strconv"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/advisor"
)

// Operator answers a feature's messages in order, with a fresh agent for each, and ends when none is left.
func Operator(ctx workflow.Context, in OperatorInput) error {
	in.Feature.Instance = activities.Instance(workflow.GetInfo(ctx).FirstRunID)
	seen := map[string]bool{}
	for {
		for _, payload := range receiveAll(ctx, Ask.Name) {
			q, err := decode[Question](payload)
			if err != nil {
				q.Text = string(payload) // whatever it is, it is somebody's message
			}
			q.ID = cmp.Or(q.ID, workflow.GetInfo(ctx).WorkflowExecution.RunID+"-"+
				strconv.Itoa(workflow.GetInfo(ctx).GetCurrentHistoryLength())+"-"+strconv.Itoa(len(in.Queue)))
			if !seen[q.ID] { // a sender that was killed sends again
				seen[q.ID], in.Queue = true, append(in.Queue, q)
			}
		}
		if len(in.Queue) == 0 {
			return nil
		}
		if workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			return workflow.NewContinueAsNewError(ctx, Operator, in)
		}
		// One reply that cannot be written must not drop the messages behind it.
		err := operate(ctx, in.Feature, in.Queue[0])
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			workflow.GetLogger(ctx).Warn("a reply was not written", "error", err)
		}
		in.Queue = in.Queue[1:]
	}
}

func operate(ctx workflow.Context, ref Ref, q Question) error {
	answered, err := do(ctx, "Answer a message", steps.Operate, advisor.Message{Feature: ref, ID: q.ID, Text: q.Text, By: q.By})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		answered.Note = advisor.Fallback(pauseFor(err).Detail)
	}
	if answered.WorkflowID != "" {
		// A feature that has just ended finds the spend in its journal, should it run again.
		_ = workflow.SignalExternalWorkflow(ctx, answered.WorkflowID, "", spentSignal, answered.Paid).Get(ctx, nil)
	}
	if answered.Relay && (answered.WorkflowID == "" ||
		workflow.SignalExternalWorkflow(ctx, answered.WorkflowID, "", Say.Name, Note{Text: q.Text, By: q.By}).Get(ctx, nil) != nil) {
		answered.Note += "\n(The feature has ended, so your message was not passed on.)"
	}
	return record(ctx, activities.Records{Feature: ref,
		Events: []flow.Event{{ID: ReplyID(q.ID), Type: "operator.reply", Text: answered.Note}}})
}
