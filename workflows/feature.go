package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/flow"
)

// Feature drives a plan to checked commits on a branch. A feature that is blocked, or waits for a person, stays open.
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
	// A cancellation arrives as state, like any message, so that edits are saved first.
	ctx = lasting(ctx)
	for _, coroutine := range []func(workflow.Context){f.readSignals, f.writeOutbox, f.dispatch, f.deliver, f.keepTime, f.show, f.watch} {
		workflow.Go(ctx, coroutine)
	}
	return f.ownBranch(ctx)
}

// ownBranch is a feature's life. It alone moves the branch, one step at a time, while dispatch keeps the teams at work.
func (f *feature) ownBranch(ctx workflow.Context) (Result, error) {
	for {
		step := f.awaitStep(ctx)
		f.Begin(step)
		switch step.Kind {
		case flow.Serve:
			f.serve(ctx, step.Request)
		case flow.Research:
			f.research(ctx)
		case flow.Land:
			f.land(ctx)
		case flow.WritePlan:
			f.writePlan(ctx, nil)
		case flow.ClosePhase:
			f.closePhase(ctx, step.Closing)
		case flow.Announce:
			f.announce(ctx)
		case flow.End:
			return f.end(ctx)
		default: // there is nothing to do, and the history is large
			if f.staysIdle(ctx) {
				return Result{}, f.continueAs(ctx, Input{Repo: f.Repo, Name: f.Name})
			}
		}
		f.Begin(flow.Step{})
		if step.Kind != flow.Serve {
			f.CutOff = nil // only a restored feature's first step can be the one that was cut off
		}
	}
}

// closePhase runs a phase's checks, then its reviews, then opens its gate. A red check or a high finding adds a task,
// as a rejection of the gate does later; once that task has landed, the phase is closed again from the start.
func (f *feature) closePhase(ctx workflow.Context, c flow.Closing) {
	if !f.ChecksPassed(c) {
		f.runChecks(ctx, c)
	}
	if f.ChecksPassed(c) {
		f.review(ctx, c)
	}
	needsGate := f.Conclude(c)
	if needsGate {
		f.OpenGate(c, f.askLeadAboutGate(ctx, c))
	}
}

// awaitStep returns the owner's next step, or the zero Step when it is time to continue as new.
func (f *feature) awaitStep(ctx workflow.Context) (step flow.Step) {
	await(ctx, func() bool {
		if !f.upToDate(ctx) {
			return false
		}
		step = f.Next(workflow.Now(ctx))
		if step.Kind == flow.End {
			return workflow.AllHandlersFinished(ctx)
		}
		return step.Kind != "" || f.historyIsLarge(ctx) && f.idle(ctx)
	})
	return step
}

// during runs a long part of a step, and meanwhile serves the requests that fit beside it. It reports whether the work
// was left to end, and not cancelled because its verdict would no longer hold.
func (f *feature) during(ctx workflow.Context, work func(workflow.Context)) bool {
	workCtx, cancel := until(ctx, f.MustAbandon)
	defer cancel()
	ended := false
	workflow.Go(workCtx, func(ctx workflow.Context) {
		work(ctx)
		ended = true
	})
	for {
		await(ctx, func() bool { return ended || f.upToDate(ctx) && f.NextRequest() != nil })
		if ended {
			return workCtx.Err() == nil
		}
		f.serve(ctx, f.NextRequest())
	}
}

// upToDate reports whether every message has been read and every decision written, as must be before any step.
func (f *feature) upToDate(ctx workflow.Context) bool { return f.Written() && !f.hasUnread(ctx) }
