package temporalserver

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/failure/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	persistence "go.temporal.io/server/api/persistence/v1"
	"go.temporal.io/server/api/token/v1"
	"go.temporal.io/server/common"
	"go.temporal.io/server/common/primitives"
	"google.golang.org/protobuf/proto"

	"github.com/pawl/pawl/internal/service/embedded"
)

// orphans are the tasks that the worker was running when this process last ended.
//
// Temporal would notice each only at its timeout. Here the worker and the server die together, so a task that is
// started when the server starts is certainly lost, and failing it now makes Temporal retry it now.
type orphans struct {
	activities    []*workflowservice.RespondActivityTaskFailedByIdRequest
	workflowTasks []*workflowservice.RespondWorkflowTaskFailedRequest
}

const (
	openRuns = `SELECT c.workflow_id, c.run_id, t.data FROM current_executions c CROSS JOIN `
	ofRun    = ` t USING (shard_id, namespace_id, workflow_id, run_id) WHERE c.status = ?`
)

// findOrphans reads the database itself: Temporal's own list lags, and would miss a child that had just started.
func findOrphans(ctx context.Context, path, queuePrefix string) (orphans, error) {
	var found orphans
	db, err := inspect(path)
	if err != nil {
		return found, err
	}
	defer db.Close()
	ours := func(queue string) bool { return queuePrefix != "" && strings.HasPrefix(queue, queuePrefix) }
	restarted := &failure.Failure{
		Message: "the pawl service restarted",
		FailureInfo: &failure.Failure_ApplicationFailureInfo{
			ApplicationFailureInfo: &failure.ApplicationFailureInfo{Type: "ServiceRestarted"},
		},
	}
	activity := &persistence.ActivityInfo{}
	err = each(ctx, db, "activity_info_maps", activity, func(run *commonpb.WorkflowExecution) error {
		// One that is being cancelled would not be retried, and its workflow expects a timeout.
		if ours(activity.TaskQueue) && activity.StartedEventId != common.EmptyEventID && !activity.CancelRequested {
			found.activities = append(found.activities, &workflowservice.RespondActivityTaskFailedByIdRequest{
				Namespace: embedded.Namespace, WorkflowId: run.WorkflowId, RunId: run.RunId,
				ActivityId: activity.ActivityId, Failure: restarted,
			})
		}
		return nil
	})
	if err != nil {
		return found, err
	}
	state := &persistence.WorkflowExecutionInfo{}
	err = each(ctx, db, "executions", state, func(run *commonpb.WorkflowExecution) error {
		if !ours(state.TaskQueue) || state.WorkflowTaskStartedEventId == common.EmptyEventID {
			return nil
		}
		task, err := proto.Marshal(&token.Task{
			NamespaceId: state.NamespaceId, WorkflowId: run.WorkflowId, RunId: run.RunId,
			ScheduledEventId: state.WorkflowTaskScheduledEventId, StartedEventId: state.WorkflowTaskStartedEventId,
			Attempt: state.WorkflowTaskAttempt, Version: state.WorkflowTaskVersion,
		})
		found.workflowTasks = append(found.workflowTasks, &workflowservice.RespondWorkflowTaskFailedRequest{
			Namespace: embedded.Namespace, TaskToken: task, Failure: restarted,
			Cause: enums.WORKFLOW_TASK_FAILED_CAUSE_RESET_STICKY_TASK_QUEUE,
		})
		return err
	})
	return found, err
}

// each decodes into row, and visits, every row of the table that belongs to an open workflow.
func each(
	ctx context.Context, db *sql.DB, table string, row proto.Message, visit func(*commonpb.WorkflowExecution) error,
) error {
	rows, err := db.QueryContext(ctx, openRuns+table+ofRun, int(enums.WORKFLOW_EXECUTION_STATUS_RUNNING))
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var id string
		var run, blob []byte
		if err := rows.Scan(&id, &run, &blob); err != nil {
			return err
		}
		if err := proto.Unmarshal(blob, row); err != nil {
			return err
		}
		if err := visit(&commonpb.WorkflowExecution{WorkflowId: id, RunId: primitives.UUIDString(run)}); err != nil {
			return err
		}
	}
	return rows.Err()
}

// release fails the orphans. It must finish before a worker polls, or it could fail a task's next attempt.
func (o orphans) release(ctx context.Context, address, key string) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	conn, err := dialFrontend(address, key)
	if err != nil {
		return err
	}
	defer conn.Close()
	frontend := workflowservice.NewWorkflowServiceClient(conn)
	var problems error
	note := func(err error) {
		// A task that is not found has timed out meanwhile.
		if gone := (*serviceerror.NotFound)(nil); !errors.As(err, &gone) {
			problems = errors.Join(problems, err)
		}
	}
	for _, request := range o.workflowTasks {
		_, err := frontend.RespondWorkflowTaskFailed(ctx, request)
		note(err)
	}
	for _, request := range o.activities {
		_, err := frontend.RespondActivityTaskFailedById(ctx, request)
		note(err)
	}
	return problems
}
