// Package activities adapts pawl's steps to Temporal. The steps themselves are in the packages below, and each can
// be repeated at any point of an earlier try: a retry means "attach again".
package activities

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/notify"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// Deps is what the activities work with.
type Deps struct {
	Home home.Home
	// Host is this host's id, and Queue its task queue.
	Host, Queue string
	Client      client.Client
	Jobs        *job.Runner
	Sender      notify.Sender
	// Env is the service's environment, for features that no pawl command has run.
	Env []string
	// Indexed says that pawl's search attributes are registered.
	Indexed bool
	// Describe writes a status as `pawl status` does.
	Describe Describe
	Log      *slog.Logger
	// Metrics may be nil.
	Metrics client.MetricsHandler
}

// Activities are the steps of pawl's workflows, as its methods.
type Activities struct {
	deps       Deps
	workspaces *workspace.Manager
	// reserving has, by repository, whether a task may have reserved files. Only Reserve can make that so.
	reserving   map[string]bool
	reservingMu sync.Mutex
}

// New returns the activities of one host.
func New(deps Deps) *Activities {
	a := &Activities{deps: deps, reserving: map[string]bool{}}
	a.workspaces = &workspace.Manager{Home: deps.Home, Jobs: deps.Jobs, Env: deps.Env, Heard: a.heard}
	return a
}

// The types of the errors that activities end with. Each makes the feature wait for a person.
const (
	SetupError    = workspace.HaltSetup
	CheckoutError = workspace.HaltCheckout
	HookError     = workspace.HaltHook
	SandboxError  = workspace.HaltSandbox
	StoppedError  = workspace.HaltStopped
	SigningError  = "signing"
	DiskError     = "disk"
	FaultError    = "fault"
)

const (
	// heartbeatEvery is also how soon a step learns that it has been cancelled.
	heartbeatEvery = 500 * time.Millisecond
	// tries is how often a step that fails is run, in case a git was killed or met another's lock. Temporal's own
	// retries have no limit, so they are kept for workers that die.
	tries     = 4
	tryPause  = 250 * time.Millisecond
	textLimit = 4000
)

// perform runs a step on its feature's workspace.
func perform[In, Out any](ctx context.Context, a *Activities, ref store.Ref, in In,
	step func(context.Context, *workspace.Feature, In) (Out, error),
) (Out, error) {
	return attend(ctx, a, func() (out Out, err error) {
		f, err := a.workspaces.Open(ref)
		if err != nil {
			return out, err
		}
		if f.Spec == nil {
			defer func() { // some steps can do without
				if recover() != nil {
					err = &workspace.Halt{Cause: FaultError, Text: "the feature's stored settings are lost; `pawl run` with its plan " +
						"and its flags makes them again, and goes on"}
				}
			}()
		}
		out, err = step(ctx, f, in)
		if err != nil {
			err = masked{err, f.Mask(err.Error())}
		}
		return out, err
	})
}

// masked is an error whose text is fit for history.
type masked struct {
	error
	text string
}

func (m masked) Error() string { return m.text }
func (m masked) Unwrap() error { return m.error }

// attend heartbeats while a step runs, and sorts its error by who can fix it.
func attend[Out any](ctx context.Context, a *Activities, step func() (Out, error)) (Out, error) {
	beating, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for ticks := time.Tick(heartbeatEvery); ; {
			select {
			case <-beating.Done():
				return
			case <-ticks:
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	for try := 1; ; try++ {
		out, err := guarded(a, step)
		kind := FaultError
		switch halt := (*workspace.Halt)(nil); {
		case err == nil:
			return out, nil
		case ctx.Err() != nil: // the job goes on: the next attempt attaches, or the workflow has it stopped
			return out, ended(ctx)
		case errors.As(err, &unreachable{}):
			return out, temporal.NewApplicationError(err.Error(), "unreachable")
		case errors.As(err, &halt):
			kind = halt.Cause
		case disk.Full(err) || disk.NoSpace(a.deps.Home.Dir):
			kind = DiskError
		case git.SigningFailed(err):
			kind, err = SigningError, fmt.Errorf("%w\nThe work is kept. Unlock or set up the key, and `pawl run` commits it", err)
		case try < tries:
			a.deps.Log.Warn("step failed; trying again", "activity", activity.GetInfo(ctx).ActivityType.Name, "error",
				err.Error())
			time.Sleep(time.Duration(try) * tryPause)
			continue
		}
		return out, temporal.NewNonRetryableApplicationError(textutil.Cut(err.Error(), textLimit), kind, nil)
	}
}

// guarded makes a panic an error like any other. Temporal would retry it for ever, and nobody would be told.
func guarded[Out any](a *Activities, step func() (Out, error)) (out Out, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			a.deps.Log.Error("a step panicked", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("a bug in pawl, which the service's log has in full: %v", cause)
		}
	}()
	return step()
}

// ended tells a cancellation that the workflow asked for from a worker that stops or has lost touch.
func ended(ctx context.Context) error {
	if cause := context.Cause(ctx); temporal.IsCanceledError(cause) {
		return cause
	}
	return temporal.NewApplicationError("the worker let go of this step; its job goes on", "detached")
}

// OwnEnv returns the environment of a feature's latest run, or nil if that is not known. It is no method, since those are activities.
func OwnEnv(a *Activities, folder store.Folder) []string {
	env, _, _ := a.workspaces.OwnEnv(folder) // the step that needs it reports a damaged file
	return env
}
