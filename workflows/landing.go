package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/lifecycle"
)

// land starts on the queue, one batch at a time. Checked work lands even while the feature is paused.
func (f *featureRun) land(ctx workflow.Context) {
	if len(f.Queue) == 0 || f.landing != nil || f.closing != nil || f.exclusive || f.cannotLand() {
		return
	}
	batch := slices.Clone(f.Queue[:min(len(f.Queue), cmp.Or(f.BatchSize, len(f.Queue)))])
	f.landing = f.spawn(ctx, func(ctx workflow.Context) {
		defer func() { f.landing = nil }()
		names := make([]string, len(batch))
		for i, unit := range batch {
			names[i] = unit.Last().Task
		}
		landing, err := do(ctx, listed(names)+" onto the branch", steps.Land,
			branch.Batch{Feature: f.Feature, Round: f.next(), Units: batch})
		if err != nil {
			if ctx.Err() == nil {
				f.Hold = holdOn(err)
			}
			return
		}
		// A red batch is halved until the task at fault stands alone.
		if landing.Red > 0 {
			f.BatchSize = landing.Red / 2
		} else if len(landing.Bounced) > 0 || len(batch) == len(f.Queue) {
			f.BatchSize = 0
		}
		for _, bounce := range landing.Bounced {
			f.sendBack(ctx, bounce)
		}
		if landing.PlanChanged { // before the tasks show as done, so that no new row is overtaken
			f.revise(ctx)
		}
		for _, work := range landing.Landed {
			f.landed(ctx, work)
		}
		if landing.Head != f.Head {
			f.moved(landing.Head)
		}
	})
}

func (s *state) cannotLand() bool {
	return s.Hold != nil && (s.Hold.Cause == Disk || s.Hold.Cause == Checkout || s.Hold.Cause == Fault)
}

func (f *featureRun) landed(ctx workflow.Context, work flow.Work) {
	t := f.task(work.Task)
	f.putDown(ctx, t)
	f.unhold(t)
	f.Queue = slices.DeleteFunc(f.Queue, func(unit branch.Unit) bool { return unit.Last().Task == t.ID })
	t.State, t.Commit, t.Taken, f.Phases[t.Phase].Due, f.Finished = TaskDone, work.Commit, false, true, false
	t.Counters = counters{Iteration: t.Counters.Iteration, Round: t.Counters.Round, Attempts: t.Counters.Attempts,
		Continuations: t.Counters.Continuations}
	f.undelivered(t.ID)
	var marks []string
	if work.Noop {
		t.State, marks = TaskNoop, append(marks, ", no change needed")
	}
	if t.Unchecked {
		marks = append(marks, ", unchecked")
	}
	f.tell("task.done", t.ID, fmt.Sprintf("%s (%.10s%s)", t.Title, work.Commit, strings.Join(marks, "")))
}

// sendBack returns a commit to its task, and those that built on it to theirs. Their saved work is kept.
func (f *featureRun) sendBack(ctx workflow.Context, bounce branch.Bounce) {
	has := func(work flow.Work) bool { return work.Task == bounce.Task }
	i := slices.IndexFunc(f.Queue, func(unit branch.Unit) bool { return slices.ContainsFunc(unit, has) })
	unit := f.Queue[i]
	f.Queue = slices.Delete(f.Queue, i, i+1)
	for _, work := range slices.Backward(unit[slices.IndexFunc(unit, has):]) {
		t := f.task(work.Task)
		f.putDown(ctx, t)
		f.unhold(t)
		switch c := &t.Counters; {
		case t.Taken || bounce.Conflict && c.Conflicts >= maxConflicts:
			f.block(t, bounce.Failure.Reason)
		case bounce.Conflict || !has(work): // it did as it was asked, so it keeps its attempts
			c.Conflicts++
			c.Forgiven.Attempts++
		default:
			if reason := c.failed(bounce.Failure, f.Policy.Attempts); reason != "" {
				f.block(t, reason)
			}
		}
	}
}

func (f *featureRun) revise(ctx workflow.Context) {
	_ = workflow.Await(ctx, func() bool { return !f.revising })
	f.revising = true
	defer func() { f.revising = false }()
	f.flush(ctx)
	outline, err := do(ctx, "Take in the edited plan", steps.Revise, lifecycle.Revision{Feature: f.Feature, Round: f.next()})
	if err != nil {
		_, text := explain(err)
		f.tell("warning", "", "The edited plan was not taken in: "+text)
		return
	}
	// Where a task stands is the workflow's to know; the outline may be older than a decision made meanwhile.
	for i, found := range outline.Tasks {
		if t := f.task(found.ID); t != nil && !t.blockedByPlan() && (found.Reason == "" || t.State != TaskPending) {
			outline.Tasks[i].Standing = lifecycle.Unchanged
		}
	}
	f.takeIn(outline)
}

// deliver pushes what has landed, and at the end makes the last delivery.
func (f *featureRun) deliver(ctx workflow.Context, a agenda) {
	d := &f.Delivery
	final := a.complete && f.Finished && a.milestone == nil && !f.exclusive
	landed := slices.ContainsFunc(f.Tasks, func(t *row) bool { return t.Commit != "" })
	due := final && f.Policy.Deliver && d.Final != f.Head || !final && f.Policy.Push && landed && d.Pushed != f.Head
	if !due || f.pushing != nil || !final && d.Next.After(workflow.Now(ctx)) {
		return
	}
	f.pushing = f.spawn(ctx, func(ctx workflow.Context) {
		defer func() { f.pushing = nil }()
		commit := f.Head
		for tries := 1; !f.ship(ctx, commit, final) && final && tries < finalDeliveries; tries++ {
			if sleep(ctx, pushBackoff(tries), "Until the delivery is tried again") != nil {
				return
			}
		}
		if final {
			d.Final = commit
		}
	})
}

func (f *featureRun) ship(ctx workflow.Context, commit string, final bool) bool {
	d := &f.Delivery
	f.flush(ctx)
	done, err := do(ctx, "Deliver", steps.Deliver,
		branch.Shipment{Feature: f.Feature, Round: f.next(), Commit: commit, Final: final})
	if err != nil {
		_, done.Failure = explain(err)
	}
	if done.Pushed {
		d.Pushed = commit
	}
	if done.Failure != "" {
		if d.Failures++; d.Error == "" {
			f.call("delivery.failed", "", done.Failure+"; nothing is lost, and it will be tried again")
		}
		d.Error, d.Next = done.Failure, workflow.Now(ctx).Add(pushBackoff(d.Failures))
		return false
	}
	*d = delivery{DeliveryStatus: DeliveryStatus{Pushed: d.Pushed, PullRequest: cmp.Or(done.PullRequest, d.PullRequest)}}
	f.tell("delivery.done", "",
		strings.TrimSpace(fmt.Sprintf("%s is delivered at %.10s %s", f.Feature.Branch(), commit, done.PullRequest)))
	return true
}
