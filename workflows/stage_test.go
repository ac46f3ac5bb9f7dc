package workflows

import (
	"encoding/json"
	"errors"
	"log/slog"
	"reflect"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	sdkactivity "go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"go.uber.org/mock/gomock"
)

const (
	day = 24 * time.Hour
	// tick is how long a test lets a message take. While a mock runs, time passes at its real pace, so this is long.
	tick = time.Minute
	// stageID is the workflow id of whatever is on the stage.
	stageID = "repo/demo"
)

var (
	dawn     = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	anything = gomock.Any()
	silent   = sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler))
)

// stage runs one workflow in the SDK's time-skipping environment, through all its continuations. The workflow stands
// still while the test runs, and moves in wait, so that a test reads from top to bottom.
type stage struct {
	t     *testing.T
	steps *MockSteps
	env   *testsuite.TestWorkflowEnvironment
	queue string

	resume, parked chan struct{}
	wake           time.Time
	ended          bool
	err            error
	// renewals has the input of each continue-as-new.
	renewals []converter.RawValue

	mu sync.Mutex
	// sent has the signals to workflows that are not on the stage. All fail if gone is set.
	sent []sentSignal
	gone bool
}

type sentSignal struct {
	to, name string
	payload  any
}

func newStage(t *testing.T) *stage {
	return &stage{t: t, steps: NewMockSteps(gomock.NewController(t)), queue: HostQueue("host"),
		resume: make(chan struct{}), parked: make(chan struct{})}
}

// expect is where a test says what activities return. Of expectations that match, the first made is used.
func (s *stage) expect() *MockStepsMockRecorder { return s.steps.EXPECT() }

// play starts a workflow, with signals that come before its first task, and lets it run for a tick.
func (s *stage) play(kind string, input any, early ...sentSignal) {
	s.wake = dawn.Add(tick)
	s.prepare(dawn)
	s.env.RegisterDelayedCallback(func() {
		for _, signal := range early {
			s.env.SignalWorkflowSkippingWorkflowTask(signal.name, signal.payload)
		}
	}, 0)
	go func() {
		defer close(s.parked)
		for {
			s.env.RegisterDelayedCallback(s.park, s.wake.Sub(s.env.Now()))
			s.env.ExecuteWorkflow(kind, input)
			var next *workflow.ContinueAsNewError
			if s.err = s.env.GetWorkflowError(); !errors.As(s.err, &next) {
				s.ended = true
				return
			}
			raw := converter.NewRawValue(next.Input.GetPayloads()[0])
			input, s.queue, s.renewals = raw, next.TaskQueueName, append(s.renewals, raw)
			s.prepare(s.env.Now())
			s.env.SetContinuedExecutionRunID("the-run-before")
		}
	}()
	<-s.parked
	s.t.Cleanup(func() {
		close(s.resume)
		<-s.parked
		var panicked *temporal.PanicError
		require.NotErrorAs(s.t, s.err, &panicked)
	})
}

func (s *stage) prepare(now time.Time) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(silent)
	s.env = suite.NewTestWorkflowEnvironment()
	s.env.SetStartTime(now)
	s.env.SetTestTimeout(2 * time.Minute)
	s.env.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: stageID, TaskQueue: s.queue})
	s.env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: 2 * time.Minute,
		Interceptors: []interceptor.WorkerInterceptor{&patient{}}})
	RegisterWorkflows(s.env)
	s.env.RegisterActivityWithOptions(s.steps, sdkactivity.RegisterOptions{SkipInvalidStructFunctions: true})
	for _, name := range shownEvents() {
		s.env.RegisterActivityWithOptions(s.steps.Record, sdkactivity.RegisterOptions{Name: name})
	}
	s.env.OnSignalExternalWorkflow(mock.Anything, mock.Anything, mock.Anything, mock.Anything, mock.Anything).Return(
		func(_, to, _, name string, payload any) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.gone {
				return &temporal.UnknownExternalWorkflowExecutionError{}
			}
			s.sent = append(s.sent, sentSignal{to, name, payload})
			return nil
		})
}

// park hands over to the test until it waits again.
func (s *stage) park() {
	if s.busy() {
		time.Sleep(time.Millisecond)
		s.env.RegisterDelayedCallback(s.park, time.Nanosecond)
		return
	}
	s.parked <- struct{}{}
	if _, more := <-s.resume; !more {
		runtime.Goexit()
	}
	s.env.RegisterDelayedCallback(s.park, s.wake.Sub(s.env.Now()))
}

// busy reports whether a step is still under way. The environment then fires timers by the wall clock, so a test that
// did not wait for it would depend on the machine's speed; and it offers no other way to ask.
func (s *stage) busy() bool {
	env := reflect.ValueOf(s.env).Elem().FieldByName("impl").Elem()
	return env.FieldByName("runningCount").Int() > 0 || env.FieldByName("callbackChannel").Len() > 0
}

// wait lets time pass, or the workflow end. It overshoots a little, so as not to tie with a timer.
func (s *stage) wait(d time.Duration) {
	if !s.ended {
		s.wake = s.env.Now().Add(d + time.Millisecond)
		s.resume <- struct{}{}
		<-s.parked
	}
}

func (s *stage) signal(name string, payload any) {
	s.t.Helper()
	require.False(s.t, s.ended, "the workflow has ended: %v", s.err)
	s.env.SignalWorkflow(name, payload)
	s.wait(tick)
}

// answer is how an Update has ended, once done is set.
type answer[T any] struct {
	done  bool
	value T
	err   error
}

// send sends an Update and lets a tick pass.
func send[T any](s *stage, name string, payload any) *answer[T] {
	s.t.Helper()
	return sendAs[T](s, "", name, payload)
}

func sendAs[T any](s *stage, id, name string, payload any) *answer[T] {
	s.t.Helper()
	require.False(s.t, s.ended, "the workflow has ended: %v", s.err)
	a := &answer[T]{}
	s.env.UpdateWorkflow(name, id, &testsuite.TestUpdateCallback{
		OnAccept: func() {},
		OnReject: func(err error) { a.done, a.err = true, err },
		OnComplete: func(value any, err error) {
			a.value, _ = value.(T)
			a.done, a.err = true, err
		},
	}, payload)
	s.wait(tick)
	return a
}

func query[T any](s *stage, name string) T {
	s.t.Helper()
	var out T
	value, err := s.env.QueryWorkflow(name)
	require.NoError(s.t, err)
	require.NoError(s.t, value.Get(&out))
	return out
}

// renewal decodes the input of the latest continue-as-new.
func renewal[T any](s *stage) T {
	s.t.Helper()
	var in T
	require.NotEmpty(s.t, s.renewals, "the workflow has not continued as new")
	require.NoError(s.t, converter.GetDefaultDataConverter().FromPayload(s.renewals[len(s.renewals)-1].Payload(), &in))
	return in
}

// after is how a mocked activity returns out once d has passed in the workflow's time. See slowFuture.
func after[T any](d time.Duration, out T) (T, error) {
	if d == 0 {
		return out, nil
	}
	return out, temporal.NewNonRetryableApplicationError("", takesTime, nil, d, out)
}

// broke is an activity's error that only a person can fix.
func broke(kind, text string) error { return temporal.NewNonRetryableApplicationError(text, kind, nil) }

func requireFailure(t *testing.T, err error, kind, text string) {
	t.Helper()
	var failed *temporal.ApplicationError
	require.ErrorAs(t, err, &failed)
	require.Equal(t, kind, failed.Type())
	require.Contains(t, failed.Message(), text)
}

// patient lets activities take time, and drops their heartbeat timeout, which the environment measures in real time.
type patient struct {
	interceptor.WorkerInterceptorBase
}

func (*patient) InterceptWorkflow(
	_ workflow.Context, next interceptor.WorkflowInboundInterceptor,
) interceptor.WorkflowInboundInterceptor {
	return &patientIn{interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

type patientIn struct {
	interceptor.WorkflowInboundInterceptorBase
}

func (p *patientIn) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return p.Next.Init(&patientOut{interceptor.WorkflowOutboundInterceptorBase{Next: next}})
}

type patientOut struct {
	interceptor.WorkflowOutboundInterceptorBase
}

func (p *patientOut) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	return slowFuture{p.Next.ExecuteActivity(workflow.WithHeartbeatTimeout(ctx, 0), name, args...)}
}

const takesTime = "takes time"

// slowFuture does the waiting for after, since the environment skips no time while an activity runs.
type slowFuture struct{ workflow.Future }

func (f slowFuture) Get(ctx workflow.Context, out any) error {
	var slow *temporal.ApplicationError
	if err := f.Future.Get(ctx, out); !errors.As(err, &slow) || slow.Type() != takesTime {
		return err
	}
	var d time.Duration
	var result json.RawMessage
	if err := slow.Details(&d, &result); err != nil {
		return err
	}
	if err := workflow.Sleep(ctx, d); err != nil {
		return err
	}
	return json.Unmarshal(result, out)
}
