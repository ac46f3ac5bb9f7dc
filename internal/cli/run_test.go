package cli

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/query/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/workflows"
)

// scripted is a Temporal that fails at the moments that a test picks, which a real one cannot be made to do.
type scripted struct {
	sdk.Client
	// answer gives the outcome of the nth Update, from 1.
	answer func(ctx context.Context, n int) error
	status func() workflows.Status
	// closed is how the workflow closed, if it has, and closedWith its error.
	closed     enums.WorkflowExecutionStatus
	closedWith error

	updates []sdk.UpdateWorkflowOptions
	starts  []workflows.Input
	signals []string
}

func (s *scripted) Close() {}

func (s *scripted) UpdateWorkflow(
	ctx context.Context, o sdk.UpdateWorkflowOptions,
) (sdk.WorkflowUpdateHandle, error) {
	s.updates = append(s.updates, o)
	if s.answer == nil {
		return replied{}, nil
	}
	return replied{}, s.answer(ctx, len(s.updates))
}

func (s *scripted) NewWithStartWorkflowOperation(
	_ sdk.StartWorkflowOptions, _ any, args ...any,
) sdk.WithStartWorkflowOperation {
	s.starts = append(s.starts, args[0].(workflows.Input))
	return nil
}

func (s *scripted) UpdateWithStartWorkflow(
	ctx context.Context, o sdk.UpdateWithStartWorkflowOptions,
) (sdk.WorkflowUpdateHandle, error) {
	return s.UpdateWorkflow(ctx, o.UpdateOptions)
}

func (s *scripted) SignalWorkflow(_ context.Context, _, _, name string, _ any) error {
	s.signals = append(s.signals, name)
	return nil
}

func (s *scripted) QueryWorkflowWithOptions(
	context.Context, *sdk.QueryWorkflowWithOptionsRequest,
) (*sdk.QueryWorkflowWithOptionsResponse, error) {
	if s.status == nil {
		return &sdk.QueryWorkflowWithOptionsResponse{QueryRejected: &query.QueryRejected{Status: s.closed}}, nil
	}
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(s.status())
	return &sdk.QueryWorkflowWithOptionsResponse{QueryResult: sdk.NewValue(payloads)}, err
}

func (s *scripted) DescribeWorkflowExecution(
	context.Context, string, string,
) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	return &workflowservice.DescribeWorkflowExecutionResponse{
		WorkflowExecutionInfo: &workflow.WorkflowExecutionInfo{Status: s.closed},
	}, nil
}

func (s *scripted) GetWorkflow(context.Context, string, string) sdk.WorkflowRun {
	return closedRun{err: s.closedWith}
}

type closedRun struct {
	sdk.WorkflowRun
	err error
}

func (r closedRun) Get(context.Context, any) error { return r.err }

type replied struct{ sdk.WorkflowUpdateHandle }

func (replied) Get(_ context.Context, into any) error {
	*into.(*workflows.Reply) = workflows.Reply{Text: "Noted.", Path: "/a path"}
	return nil
}

func settledAs(state workflows.State) func() workflows.Status {
	return func() workflows.Status { return workflows.Status{Feature: "demo", State: state, Settled: true} }
}

func runArgs(more ...string) []string {
	return append([]string{"run", "plan.md", "--name", "demo", "--agent-cmd", "true", "--check", "true"}, more...)
}

func TestRunKeepsFlagsAndSecretsOutOfHistoryAndOffTheScreen(t *testing.T) {
	u, s := newUser(t), &scripted{status: settledAs(workflows.FeatureBlocked)}
	u.temporal, u.env = s, append(u.env, "API_TOKEN=tok-4f9a7c21b8")
	u.write("stray.txt", "uncommitted")
	u.write("docs/plans/next.md", "# Next\n\n- [ ] Something else\n")
	var payload request.Payload
	s.answer = func(context.Context, int) (err error) {
		payload, err = request.Receive(u.home, s.starts[0].Parcel)
		return err
	}
	o := u.pawl(exitBlocked, runArgs("--check", "login tok-4f9a7c21b8", "--lead=false")...)

	history, err := json.Marshal(s.updates[0].Args)
	require.NoError(t, err)
	assert.NotContains(t, string(history)+o.stderr, "tok-4f9a7c21b8")
	assert.Equal(t, []any{s.starts[0]}, s.updates[0].Args)
	_, err = request.Receive(u.home, s.starts[0].Parcel)
	assert.Error(t, err, "the environment is not left on disk once the request is answered")
	assert.Equal(t, []string{"true", "login tok-4f9a7c21b8"}, payload.Flags.Check)
	assert.Equal(t, new(false), payload.Flags.Lead)
	assert.Nil(t, payload.Flags.Teams, "a flag that was not given must leave an earlier run's alone")
	for _, said := range []string{"the command true", "Billing", "Permissions", "login ", "$50.00", "stray.txt"} {
		assert.Contains(t, o.stderr, said)
	}
	assert.Contains(t, o.stdout, "pawl run docs/plans/next.md")
}

func TestABareRunResumesTheOpenFeatureUnderItsOwnWorkflowID(t *testing.T) {
	u, s := newUser(t), &scripted{}
	u.temporal = s
	u.feature("auth", "")
	u.write("docs/plans/newer.md", "# Newer\n\n- [ ] Something else\n")
	u.pawl(exitDone, "run", "--agent-cmd", "true", "--check", "true", "--detach")
	assert.Equal(t, "by-hand-auth", s.updates[0].WorkflowID)
	assert.Equal(t, u.dir+"/plan.md", s.starts[0].Plan)
}

func TestAnUpdateIsSentAgainUnderOneIDWhenTheServiceDies(t *testing.T) {
	u := newUser(t)
	s := &scripted{answer: func(ctx context.Context, n int) error {
		switch n {
		case 1: // killed, and the call hangs
			u.pid.Store(0)
			<-ctx.Done()
			return ctx.Err()
		case 2:
			return serviceerror.NewUnavailable("busy")
		}
		return nil
	}}
	u.temporal, u.env = s, append(u.env, "API_TOKEN=tok-4f9a7c21b8")
	u.feature("demo", "")
	assert.Equal(t, "Noted.\n", u.pawl(exitDone, "say", "--task", "2", "use", "tok-4f9a7c21b8").stdout)
	require.Len(t, s.updates, 3)
	assert.Equal(t, s.updates[0], s.updates[2])
	assert.EqualValues(t, 2, u.starts.Load())
	note := s.updates[0].Args[0].(workflows.Note)
	assert.Equal(t, "T2", note.Task)
	assert.NotContains(t, note.Text, "tok-4f9a7c21b8")
}

func TestADeclinedMessageIsExit1InPlainWords(t *testing.T) {
	u := newUser(t)
	u.temporal = &scripted{answer: func(context.Context, int) error {
		return temporal.NewApplicationError("no gate is open", workflows.DeclinedError)
	}}
	u.feature("demo", "")
	assert.Equal(t, "pawl: no gate is open\n", u.pawl(exitFailed, "approve").stderr)
}

func TestRunStartsAgainOnlyIfTheWorkflowThatClosedUnderItWasDone(t *testing.T) {
	for _, c := range []struct {
		with   error
		want   exit
		starts int
	}{
		{nil, exitDone, 2},
		{temporal.NewApplicationError("make test is red", workflows.RefusedError), exitUsage, 1},
		{temporal.NewCanceledError(), exitFailed, 1},
	} {
		u := newUser(t)
		s := &scripted{status: settledAs(workflows.FeatureDone), closed: enums.WORKFLOW_EXECUTION_STATUS_FAILED,
			closedWith: c.with}
		s.answer = func(_ context.Context, n int) error {
			if n == 1 {
				return temporal.NewApplicationError("closed", "AcceptedUpdateCompletedWorkflow")
			}
			return nil
		}
		u.temporal = s
		u.pawl(c.want, runArgs()...)
		assert.Len(t, s.starts, c.starts)
	}
}

func TestACommandToAFeatureThatIsEndingOpensItAgain(t *testing.T) {
	u := newUser(t)
	s := &scripted{answer: func(_ context.Context, n int) error {
		if n < 4 {
			return temporal.NewApplicationError("the feature has just ended", workflows.EndedError)
		}
		return nil
	}}
	u.temporal = s
	u.feature("demo", "")
	u.pawl(exitDone, "undo", "T1")
	assert.Len(t, s.starts, 3)
}

func TestRunRestartsAKilledServiceButNotAStoppedOne(t *testing.T) {
	u := newUser(t)
	u.temporal = &scripted{status: func() workflows.Status {
		if u.starts.Load() == 2 {
			assert.NoError(t, client.MarkStop(u.home))
		}
		u.pid.Store(0)
		return workflows.Status{State: workflows.FeatureRunning}
	}}
	assert.Contains(t, u.pawl(exitFailed, runArgs()...).stderr, "pawl service stop")
	assert.EqualValues(t, 2, u.starts.Load())
}

func TestCtrlCPauses(t *testing.T) {
	u, s := newUser(t), &scripted{}
	ctx, interrupt := context.WithCancel(t.Context())
	s.status = func() workflows.Status {
		interrupt()
		return workflows.Status{State: workflows.FeatureRunning, Settled: len(s.signals) > 0}
	}
	u.temporal = s
	o := u.try(ctx, runArgs()...)
	assert.EqualValues(t, exitInterrupted, o.code)
	assert.Equal(t, []string{"pause"}, s.signals)
	assert.Contains(t, o.stderr, "Paused")
}

func TestOnlyOfAnUnknownTaskIsANoop(t *testing.T) {
	u := newUser(t)
	u.temporal = &scripted{status: settledAs(workflows.FeatureWaiting)}
	assert.Regexp(t, `^\[NOOP\] T9`, u.pawl(exitDone, runArgs("--only", "T9")...).stdout)
	assert.Equal(t, view.Noop, decoded[onlyResult](u, u.pawl(exitDone, runArgs("--only", "T9", "--json")...)).Result)
}

func TestATerminatedWorkflowReadsAsCancelledAndCanBeReopened(t *testing.T) {
	u, s := newUser(t), &scripted{closed: enums.WORKFLOW_EXECUTION_STATUS_TERMINATED}
	u.temporal = s
	folder := u.feature("demo", "", &store.Blocked{Header: store.Header{ID: "1", Task: "T1"}, Reason: "red"})
	status := decoded[workflows.Status](u, u.pawl(exitDone, "status", "--json"))
	assert.Equal(t, workflows.FeatureCancelled, status.State)
	assert.Contains(t, status.Detail, "terminated")
	assert.Equal(t, workflows.TaskBlocked, status.Tasks[0].State)
	claim, _, err := folder.Claim()
	require.NoError(t, err)
	assert.Equal(t, "cancelled", claim.Ended)

	assert.Equal(t, "/a path\n", u.pawl(exitDone, "take", "T1").stdout)
	require.Len(t, s.starts, 1)
	assert.True(t, s.starts[0].Paused)
	assert.Equal(t, folder.WorkflowID(), s.updates[0].WorkflowID)
}
