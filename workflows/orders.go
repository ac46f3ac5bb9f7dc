package workflows

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/task"
	"github.com/pawl/pawl/internal/store"
)

// unfinished returns the task that an order is about, if no agent has it and it is still to do.
func (f *featureRun) unfinished(order Order) (*row, error) {
	t, err := f.find(order.Task)
	switch {
	case err != nil:
		return nil, err
	case len(order.Text) > maxText:
		return nil, checkText(order.Text, "a note")
	case t.State == TaskDone || t.State == TaskNoop:
		return nil, decline("%s is %s; `pawl undo %[1]s` reopens it", t.ID, t.State)
	case t.State == TaskRunning || t.Held && f.Carrier != "":
		return nil, decline("%s is running; `pawl pause` stops it", t.ID)
	}
	return t, nil
}

func (f *featureRun) retry(ctx workflow.Context, order Order) (Reply, error) {
	defer f.standStill(ctx, func() bool { return true })()
	t, err := f.unfinished(order)
	if err != nil {
		return Reply{}, err
	}
	if t.State == TaskPending && t.Counters.Iteration == 0 {
		return Reply{}, decline("%s has not been tried yet", t.ID)
	}
	from := "from its saved work"
	if order.Fresh {
		if _, err := do(ctx, t.ID+": set its work aside", steps.SetAside,
			task.Step{Feature: f.Feature, Task: t.ID}); err != nil {
			return Reply{}, err
		}
		from = "afresh"
	}
	f.reopen(t, order.Text)
	f.Gate = nil // it was opened over this task, and opens again with it
	f.tell("task.retried", t.ID, "new attempts, "+from)
	return Reply{Text: fmt.Sprintf("%s gets new attempts, %s.%s", t.ID, from, f.stillHeld())}, nil
}

func (f *featureRun) skip(ctx workflow.Context, order Order) (Reply, error) {
	defer f.standStill(ctx, func() bool { return true })()
	t, err := f.unfinished(order)
	if err != nil {
		return Reply{}, err
	}
	f.unhold(t)
	t.State, t.Reason, t.Question, t.WaitsFor, t.Taken = TaskSkipped, "", "", "", false
	f.note(store.Entry{Kind: store.Skipped, Task: t.ID})
	f.tell("task.skipped", t.ID, t.Title)
	// To skip the rework of a red check does not make it green, and must not buy a new round of the same.
	if p := f.Phases[t.Phase]; t.Rework && p.CheckRounds > 0 {
		p.CheckRounds = maxReworks
	}
	return Reply{Text: fmt.Sprintf("%s is skipped.%s", t.ID, f.stillHeld())}, nil
}

func (f *featureRun) confirm(ctx workflow.Context, order Order) (Reply, error) {
	t, err := f.find(order.Task)
	if err != nil {
		return Reply{}, err
	}
	if t.State != TaskDone && t.State != TaskNoop {
		return Reply{}, decline("%s is %s; its manual criteria can be confirmed once it is done", t.ID, t.State)
	}
	f.note(store.Entry{Kind: store.Confirmed, Task: t.ID})
	f.tell("task.confirmed", t.ID, "a person has verified its manual criteria")
	if !f.working() && f.closing == nil { // else the next commit carries the ticks
		defer f.standStill(ctx, func() bool { return f.landing == nil && f.closing == nil })()
		f.sync(ctx, nil)
	}
	return Reply{Text: "The manual criteria of " + t.ID + " are confirmed."}, nil
}

func (f *featureRun) take(ctx workflow.Context, order Order) (Reply, error) {
	defer f.standStill(ctx, func() bool { return true })()
	if t, err := f.find(order.Task); err == nil && t.crew != nil && t.crew.team > 0 {
		t.crew.cancel()
		_ = workflow.Await(ctx, func() bool { return t.crew == nil })
	}
	t, err := f.unfinished(order)
	if err != nil {
		return Reply{}, err
	}
	f.unhold(t)
	t.Counters.Round++
	step := task.Step{Feature: f.Feature, Task: t.ID, Iteration: t.Counters.Iteration, Round: t.Counters.Round}
	if f.carries(t) && f.Carrier == "" {
		step.Held = f.Held
	}
	path, err := do(ctx, t.ID+": ready a worktree for a person", steps.Take, step)
	if err != nil {
		return Reply{}, err
	}
	if !t.Taken {
		t.State, t.Taken, t.Question, t.Counters.Proposed = TaskBlocked, true, "", ""
		t.Reason = cmp.Or(t.Reason, "a person has it in hand")
		f.tell("task.taken", t.ID, "a person has it in "+path)
	}
	return Reply{Path: path, Text: fmt.Sprintf("Edit there, then `pawl done %s` checks and lands it.", t.ID)}, nil
}

// done checks and lands a person's work, and replies when that has ended either way.
func (f *featureRun) done(ctx workflow.Context, order Order) (Reply, error) {
	goOn := f.standStill(ctx, func() bool { return f.closing == nil })
	t, err := f.unfinished(order)
	if err == nil && !t.Taken && t.Counters.Iteration == 0 {
		err = decline("%s has no work yet; `pawl take %[1]s` makes a worktree for it", t.ID)
	}
	if err != nil {
		goOn()
		return Reply{}, err
	}
	f.unhold(t)
	if t.Taken, t.Question = true, ""; f.Hold != nil && f.Hold.Cause != "" && f.Hold.Reason == ForPause {
		f.Hold = &hold{Reason: ForPause, Detail: "paused"} // the person may have mended its cause; landing will show
	}
	f.assign(ctx, t, 0)
	goOn()
	_ = workflow.Await(ctx, func() bool {
		return t.State != TaskRunning || f.cancelled || t.crew == nil && f.landing == nil && f.cannotLand()
	})
	if t.State != TaskDone && t.State != TaskNoop {
		why := t.Reason
		if f.Hold != nil && f.Hold.Cause != "" && f.Hold.Reason == ForPause {
			why = f.Hold.Detail
		}
		return Reply{}, decline(
			"%s is not done: %s\nIts work is kept: `pawl take %[1]s` prints where, and `pawl logs %[1]s` has the output",
			t.ID, why)
	}
	return Reply{Commit: t.Commit, Text: fmt.Sprintf("%s has landed as %.10s.%s", t.ID, t.Commit, f.stillHeld())}, nil
}

func (f *featureRun) undo(ctx workflow.Context, order Order) (Reply, error) {
	t, err := f.find(order.Task)
	if err != nil {
		return Reply{}, err
	}
	if t.State != TaskDone && t.State != TaskNoop {
		return Reply{}, decline("%s is %s, so there is nothing to undo", t.ID, t.State)
	}
	if len(order.Text) > maxText {
		return Reply{}, checkText(order.Text, "a note")
	}
	// Work in progress is built on the commit that is to go, so it is saved, and starts again on the new tip.
	defer f.standStill(ctx, func() bool { return true })()
	f.interrupt()
	_ = workflow.Await(ctx,
		func() bool { return f.atWork() == 0 && f.landing == nil && f.closing == nil && f.pushing == nil })
	f.flush(ctx)
	undone, err := do(ctx, "Undo "+t.ID, steps.Undo, branch.Removal{Feature: f.Feature, Round: f.next(), Task: t.ID,
		Approved: f.Approved})
	if err != nil {
		return Reply{}, err
	}
	if undone.Refusal != "" {
		return Reply{}, decline("nothing was changed: %s", undone.Refusal)
	}
	for _, work := range undone.Later {
		if later := f.task(work.Task); later != nil {
			later.Commit = work.Commit
		}
	}
	f.moved(undone.Head)
	f.Approved = undone.Approved
	f.reopen(t, order.Text)
	text := fmt.Sprintf("%s is off %s and open again. The old branch is saved as %s.", t.ID, f.Feature.Branch(),
		undone.Saved)
	f.tell("task.undone", t.ID, text)
	return Reply{Commit: undone.Head, Text: text + f.stillHeld()}, nil
}
