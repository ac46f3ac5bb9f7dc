package client

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

// bySDK is the Go SDK as a Client. It sends signals, or else Updates.
type bySDK struct {
	*testutil.Fixture
	temporal sdk.Client
	ctx      context.Context
	updates  bool
}

func newSDK(t *testing.T, r *testutil.Fixture) bySDK {
	ctx, cancel := context.WithTimeout(context.Background(), testutil.Patience)
	t.Cleanup(cancel)
	return bySDK{Fixture: r, temporal: Dial(r), ctx: ctx}
}

func arguments(payload string) []any {
	if payload == "" {
		return nil
	}
	return []any{json.RawMessage(payload)}
}

func (c bySDK) start(id, kind string, args ...any) sdk.WorkflowRun {
	run, err := c.temporal.ExecuteWorkflow(c.ctx, sdk.StartWorkflowOptions{ID: id, TaskQueue: "pawl"}, kind, args...)
	require.NoError(c.T, err)
	return run
}

func (c bySDK) Start(id, input string) { c.start(id, "Feature", arguments(input)...) }

func (c bySDK) update(id, name string, args ...any) (reply workflows.Reply, err error) {
	handle, err := c.temporal.UpdateWorkflow(c.ctx, sdk.UpdateWorkflowOptions{WorkflowID: id, UpdateName: name,
		Args: args, WaitForStage: sdk.WorkflowUpdateStageCompleted})
	if err == nil {
		err = handle.Get(c.ctx, &reply)
	}
	return reply, err
}

func (c bySDK) Send(id, name, payload string) {
	c.T.Helper()
	if c.updates {
		reply, err := c.update(id, name, arguments(payload)...)
		require.NoError(c.T, err, name)
		require.NotEmpty(c.T, reply.Text, name)
		return
	}
	var value any
	if payload != "" {
		value = json.RawMessage(payload)
	}
	require.NoError(c.T, c.temporal.SignalWorkflow(c.ctx, id, "", name, value), name)
}

func (c bySDK) Status(id string) (status workflows.Status) {
	c.T.Helper()
	answer, err := c.temporal.QueryWorkflow(c.ctx, id, "", "status")
	require.NoError(c.T, err)
	require.NoError(c.T, answer.Get(&status))
	return status
}

func (c bySDK) settled(id string) (status workflows.Status) {
	c.T.Helper()
	c.Until(id+" has settled", func() bool {
		status = c.Status(id)
		return status.Settled
	})
	return status
}

// events returns the history of one run, or of the latest.
func (c bySDK) events(id, run string) (events []*history.HistoryEvent) {
	all := c.temporal.GetWorkflowHistory(c.ctx, id, run, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for all.HasNext() {
		event, err := all.Next()
		if missing := (*serviceerror.NotFound)(nil); errors.As(err, &missing) {
			break
		}
		require.NoError(c.T, err)
		events = append(events, event)
	}
	return events
}

// wedged returns why the worker failed a workflow task of the latest run, which Temporal would retry for ever.
func (c bySDK) wedged(id string) string {
	for _, event := range c.events(id, "") {
		failed := event.GetWorkflowTaskFailedEventAttributes()
		if failed.GetCause() == enums.WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE {
			return failed.GetFailure().GetMessage()
		}
	}
	return ""
}

// failure waits for a workflow to fail, and returns the error.
func (c bySDK) failure(t *testing.T, id string) *temporal.ApplicationError {
	t.Helper()
	var stuck string
	c.Until(id+" has closed", func() bool {
		described, err := c.temporal.DescribeWorkflowExecution(c.ctx, id, "")
		require.NoError(t, err)
		stuck = c.wedged(id)
		status := described.GetWorkflowExecutionInfo().GetStatus()
		return stuck != "" ||
			status != enums.WORKFLOW_EXECUTION_STATUS_RUNNING && status != enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW
	})
	require.Empty(t, stuck, "a workflow task retries for ever")
	var failed *temporal.ApplicationError
	require.ErrorAs(t, c.temporal.GetWorkflow(c.ctx, id, "").Get(c.ctx, nil), &failed)
	return failed
}

func TestTourBySignals(t *testing.T) {
	t.Parallel()
	r := testutil.New(t)
	Tour(r, newSDK(t, r))
}

func TestTourByUpdates(t *testing.T) {
	t.Parallel()
	r := testutil.New(t)
	c := newSDK(t, r)
	c.updates = true
	Tour(r, c)
}

func TestCommandsSteerAFeatureThatAClientStarted(t *testing.T) {
	t.Parallel()
	r := testutil.New(t)
	r.Commit("plan.md", testutil.Checklist(2))
	r.Agent(`[ "$task" = T2 ] && report blocked "by hand, please" || edit`)
	c, id := newSDK(t, r), "nightly 42"
	run := c.start(id, workflows.FeatureType, workflows.Input{Repo: r.Repo, Plan: "plan.md", Name: "demo",
		Host: r.Service().Host, Flags: workflows.Flags{AgentCmd: testutil.AgentCmd, Check: []string{"true"}, Gate: "final"}})
	require.Equal(t, workflows.FeatureBlocked, c.settled(id).State)

	r.Pawl(0, "say", "from the terminal")
	r.Pawl(3, "run")
	require.Equal(t, id, r.Status().WorkflowID)
	require.Contains(t, r.Pawl(0, "list").Stdout, "demo")

	taken, err := workflows.Take.Update(c.ctx, c.temporal, id, workflows.Order{Task: "T2"})
	require.NoError(t, err)
	require.Zero(t, r.Exec("touch", taken.Path+"/by-hand.txt").Code)
	landed, err := workflows.Done.Update(c.ctx, c.temporal, id, workflows.Order{Task: "T2"})
	require.NoError(t, err)
	require.Contains(t, r.Git("show", "--name-only", landed.Commit), "by-hand.txt")
	require.Equal(t, workflows.ForGate, c.settled(id).Reason)
	_, err = workflows.Confirm.Update(c.ctx, c.temporal, id, workflows.Order{Task: "T2"})
	require.NoError(t, err)

	r.Agent("edit")
	_, err = workflows.Undo.Update(c.ctx, c.temporal, id, workflows.Order{Task: "T2", Text: "by an agent after all"})
	require.NoError(t, err)
	_, err = workflows.Run.Update(c.ctx, c.temporal, id, workflows.Input{Flags: workflows.Flags{Teams: new(1)}})
	require.NoError(t, err)
	require.Equal(t, workflows.ForGate, c.settled(id).Reason)
	r.Pawl(0, "approve")

	var result workflows.Result
	require.NoError(t, run.Get(c.ctx, &result))
	tip := r.Git("rev-parse", "pawl/demo")
	require.Equal(t, workflows.Result{Feature: "demo", Branch: "pawl/demo", Commit: tip}, result)
	require.Equal(t, "T1.txt\nT2.txt\nplan.md", r.Git("ls-tree", "--name-only", "pawl/demo"))
}

// An Update that comes before the feature has moved to its host must move with it.
func TestUpdateWithStart(t *testing.T) {
	t.Parallel()
	r := testutil.New(t)
	r.Commit("plan.md", testutil.Checklist(1))
	c := newSDK(t, r)
	in := workflows.Input{Repo: r.Repo, Plan: "plan.md", Name: "demo",
		Flags: workflows.Flags{AgentCmd: testutil.AgentCmd, Check: []string{"true"}}}
	start := c.temporal.NewWithStartWorkflowOperation(sdk.StartWorkflowOptions{ID: "both", TaskQueue: workflows.TaskQueue,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_FAIL}, workflows.FeatureType, in)
	handle, err := c.temporal.UpdateWithStartWorkflow(c.ctx, sdk.UpdateWithStartWorkflowOptions{
		StartWorkflowOperation: start, UpdateOptions: workflows.Say.Options("both", "", workflows.Note{Text: "first thing"})})
	require.NoError(t, err)
	require.NoError(t, handle.Get(c.ctx, nil))
	require.NoError(t, c.temporal.GetWorkflow(c.ctx, "both", "").Get(c.ctx, nil))
	require.Contains(t, r.Read("prompt-T1-1"), "first thing")
}
