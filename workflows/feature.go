package workflows

import (
	"encoding/json"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// Feature drives a plan to checked commits on a branch. For each phase it schedules tasks, lands their commits, runs
// the phase's checks, reviews and gate, and continues as new; then it delivers. A blocked feature stays open.
func Feature(ctx workflow.Context, in Input) (Result, error) {
	f, err := newFeature(ctx, in)
	if err != nil {
		return Result{}, err
	}
	if workflow.GetInfo(ctx).TaskQueueName == TaskQueue {
		return Result{}, f.moveToHost(ctx, in)
	}
	if !f.Opened {
		if err := f.open(ctx, in); err != nil {
			return Result{}, err
		}
	}
	// A cancellation is one more thing to act on, in good order.
	f.onCancel(ctx)
	ctx = lasting(ctx)
	for {
		began := workflow.Now(ctx)
		f.poked = false
		f.readInbox(ctx)
		f.flush(ctx)
		if f.dueToRenew(ctx) {
			if f.quietTask(ctx) {
				return Result{}, f.renew(ctx)
			}
			continue
		}
		standing := f.advance(ctx)
		f.announce(ctx, standing)
		if f.mayEnd(ctx, standing) {
			return f.end(ctx, standing)
		}
		f.flush(ctx)
		f.setAlarm(ctx, began)
		if err := workflow.Await(ctx, func() bool { return f.poked }); err != nil {
			return Result{}, err
		}
	}
}

// featureRun is a Feature's state, with what lasts only as long as one run of the workflow.
type featureRun struct {
	state
	workflowID string
	standing   standing
	// poked says that something has changed since the loop last looked.
	poked bool

	// busy counts the coroutines that have to end before the workflow may.
	busy int
	// teams has the task of each team that is at work, by team number less one.
	teams []*row
	// The work, other than a task's, that is under way. Each ends early if its function is called.
	landing, closing, pushing workflow.CancelFunc
	// exclusive is set while a reload or an undo needs the branch and the tasks to stand still.
	exclusive bool
	// leading and revising are set while the lead is called, and while a resume or an edited plan
	// changes the spec.
	leading, revising bool

	// acted says that this run has done something; phaseEnded, that it has seen a phase through.
	acted, phaseEnded bool
	cancelled, ended  bool
	// asked reports whether the workflow has been asked to cancel, which cancelled may not show yet.
	asked func() bool
	// pauses counts them, so that a resume which was under way does not undo one.
	pauses int
	// refusal is why the feature did not open.
	refusal error
	// releases counts the word from Reservations that some lease has ended.
	releases int
	alarm    time.Time
	indexed  string

	// unread counts the signals whose coroutines have not begun.
	unread              int
	verbs               []listener
	flushing, referring workflow.Mutex
}

func newFeature(ctx workflow.Context, in Input) (*featureRun, error) {
	f := &featureRun{workflowID: workflow.GetInfo(ctx).WorkflowExecution.ID, flushing: workflow.NewMutex(ctx),
		referring: workflow.NewMutex(ctx),
		standing:  standing{State: FeatureRunning, Detail: "opening"}}
	f.Feature.Name, f.Parcel = in.Name, in.Parcel
	if in.fault != "" {
		return nil, refuse(in.fault)
	}
	f.asked = func() bool { return ctx.Err() != nil }
	if len(in.Carried) > 0 {
		if workflow.GetInfo(ctx).ContinuedExecutionRunID == "" {
			return nil, refuse(`"carried" is for pawl's own use`)
		}
		if err := json.Unmarshal(in.Carried, &f.state); err != nil { //workflowcheck:ignore
			return nil, refuse(fmt.Sprintf(`"carried" is for pawl's own use: %v`, err))
		}
		f.standing.Detail = ""
	}
	return f, f.listen(ctx)
}

func refuse(text string) error {
	return temporal.NewNonRetryableApplicationError(text, RefusedError, nil)
}

// advance starts all that can start, and returns how the feature then stands.
func (f *featureRun) advance(ctx workflow.Context) standing {
	if f.cancelled {
		return standing{State: FeatureCancelled, Detail: "cancelled"}
	}
	f.land(ctx)
	a := f.agenda()
	if f.blockLastHeld(a) {
		a = f.agenda()
	}
	switch {
	case f.Hold != nil || f.Gate != nil || f.exclusive || f.closing != nil || f.crowded(ctx):
	case f.Policy.Research && !f.Researched && len(a.ready) > 0:
		f.research(ctx)
	case len(a.ready) > 0:
		f.launch(ctx, a.ready)
	case a.milestone != nil && !f.working():
		f.reach(ctx, *a.milestone)
	}
	f.deliver(ctx, a)
	return f.judge(ctx, a)
}

// spawn runs work beside the loop, and returns the function that cancels it.
func (f *featureRun) spawn(ctx workflow.Context, work func(workflow.Context)) workflow.CancelFunc {
	ctx, cancel := workflow.WithCancel(ctx)
	f.busy++
	workflow.Go(ctx, func(ctx workflow.Context) {
		work(ctx)
		f.busy--
		f.acted, f.poked = true, true
	})
	return cancel
}

// working reports whether a task is between its launch and the branch.
func (f *featureRun) working() bool {
	return f.landing != nil || len(f.Queue) > 0 || f.atWork() > 0
}

func (f *featureRun) atWork() int {
	count := 0
	for _, t := range f.Tasks {
		if t.crew != nil {
			count++
		}
	}
	return count
}

// interrupt stops the agents, and the milestone's checks. Their edits are saved.
func (f *featureRun) interrupt() {
	for _, t := range f.Tasks {
		if t.crew != nil && (t.crew.team > 0 || f.cancelled) {
			t.crew.cancel()
		}
	}
	if f.closing != nil {
		f.closing()
	}
}

func (f *featureRun) onCancel(ctx workflow.Context) {
	done := ctx.Done()
	workflow.Go(lasting(ctx), func(ctx workflow.Context) {
		done.Receive(ctx, nil)
		f.cancelled, f.poked = true, true
		f.interrupt()
		for _, cancel := range []workflow.CancelFunc{f.landing, f.pushing} {
			if cancel != nil {
				cancel()
			}
		}
	})
}

// setAlarm has a durable timer wake the loop when the next wait ends, of those that had not when it last looked.
func (f *featureRun) setAlarm(ctx workflow.Context, now time.Time) {
	var next time.Time
	var why string
	consider := func(at time.Time, reason string) {
		if at.After(now) && (next.IsZero() || at.Before(next)) {
			next, why = at, reason
		}
	}
	for _, l := range f.Limits {
		consider(l.Until, "Until the limit of "+l.Agent+" resets")
	}
	for _, t := range f.Tasks {
		consider(t.AskAgain, "Until a reservation is asked for again")
	}
	consider(f.Delivery.Next, "Until the push is tried again")
	if next.IsZero() || f.alarm.After(now) && !f.alarm.After(next) {
		return
	}
	f.alarm = next
	workflow.Go(ctx, func(ctx workflow.Context) {
		if sleep(ctx, max(next.Sub(workflow.Now(ctx)), time.Millisecond), why) == nil {
			f.alarm, f.poked = time.Time{}, true
		}
	})
}
