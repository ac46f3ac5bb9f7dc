package migrate

import (
	"context"
	"fmt"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/workflows"
)

// readdressNotices starts each open Notice again with its notifier's id. Format 1 had its place in the settings.
func (h Host) readdressNotices(ctx context.Context) error {
	open, err := h.Client.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{PageSize: 1000,
		Query: fmt.Sprintf("ExecutionStatus = 'Running' AND WorkflowType = %q AND TaskQueue = %q", activities.NoticeType, workflows.HostQueue(h.ID))})
	if err != nil {
		return err
	}
	for _, listed := range open.GetExecutions() {
		if err := h.readdress(ctx, listed.GetExecution().GetWorkflowId()); err != nil {
			return err
		}
	}
	return nil
}

func (h Host) readdress(ctx context.Context, id string) error {
	events, err := h.history(ctx, id, "")
	if err != nil {
		return err
	}
	posting := first[struct {
		activities.Posting
		Target int `json:"target"`
	}](events[0].GetWorkflowExecutionStartedEventAttributes().GetInput())
	for _, event := range events {
		if event.GetActivityTaskCompletedEventAttributes() != nil || event.GetActivityTaskFailedEventAttributes() != nil {
			return nil // it has been sent, or given up
		}
	}
	d, err := h.Workspaces.Open(posting.Feature)
	if err != nil || posting.Notifier != "" || d.Spec == nil || posting.Target >= len(d.Spec.Settings.Notify) {
		return err
	}
	posting.Notifier = d.Spec.Settings.Notify[posting.Target].ID()
	options := workflows.StartOptions(id, h.ID)
	options.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING
	_, err = h.Client.ExecuteWorkflow(ctx, options, activities.NoticeType, posting.Posting)
	return err
}
