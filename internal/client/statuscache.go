package client

import (
	"context"
	"fmt"
	"sync"

	"go.temporal.io/api/workflowservice/v1"
	sdk "go.temporal.io/sdk/client"

	"github.com/pawl/pawl/workflows"
)

// statusCache spares a workflow the query while its history has not grown. One that has waited since before the service
// started is in no worker's memory, and every query would replay all of its history.
type statusCache struct {
	mu    sync.Mutex
	known map[string]knownStatus
}

type knownStatus struct {
	// at names the last event before the query.
	at     string
	status workflows.Status
}

func (c *statusCache) of(ctx context.Context, f *Feature) (workflows.Status, error) {
	id, at := f.Claim.WorkflowID, ""
	if isOpen(f.Claim) {
		described, err := call(ctx, f.client, func(ctx context.Context, tc sdk.Client) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
			return tc.DescribeWorkflowExecution(ctx, id, "")
		})
		if info := described.GetWorkflowExecutionInfo(); err == nil && info.GetCloseTime() == nil { // else the query says what is wrong
			at = fmt.Sprint(info.GetExecution().GetRunId(), "/", info.GetHistoryLength())
		}
	}
	c.mu.Lock()
	last := c.known[id]
	c.mu.Unlock()
	if at != "" && last.at == at {
		return last.status, nil
	}
	status, err := f.queryStatus(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.known, id)
	if err == nil && at != "" {
		c.known[id] = knownStatus{at, status}
	}
	return status, err
}
