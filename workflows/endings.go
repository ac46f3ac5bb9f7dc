package workflows

import (
	"cmp"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// conclude acts on how a Task ended.
func (f *featureRun) conclude(ctx workflow.Context, t *row, result TaskResult) {
	t.Counters = result.Counters
	f.count(result.Spend)
	if result.Ending == endChecked {
		t.Unchecked, f.Queue = result.Unchecked, append(f.Queue, append(branch.Unit(t.crew.held), result.Work))
		return
	}
	if result.Ending == endAsked && f.askLead(ctx, t, result.Reason) {
		result.Ending = endStopped
	}
	if f.putDown(ctx, t); t.crew.again {
		t.Counters.Proposed = ""
	}
	switch result.Ending {
	case endHeld:
		t.Held, f.Held = true, append(f.Held, result.Work)
		f.tell("task.held", t.ID, "its tests fail as they should; it lands with the task that makes them pass")
	case endAsked:
		t.Question = f.kept(result.Reason)
		f.call("question.asked", t.ID, result.Reason)
	case endLimited:
		f.limited(ctx, result.Agent, result.Reason, result.Until)
	case endHalted:
		f.Hold = cmp.Or(f.Hold, result.Hold)
	case endBlocked, endOutOfContinuations:
		f.block(t, result.Reason)
		t.OutOfContinuations = result.Ending == endOutOfContinuations
	}
	if t.crew.team == 0 && t.State == TaskPending { // it is still the person's
		t.State, t.Reason, t.Counters.Proposed = TaskBlocked, "a person has it in hand", ""
	}
}

// putDown takes a task out of work and out of the queue's care.
func (f *featureRun) putDown(ctx workflow.Context, t *row) {
	f.release(ctx, t)
	if t.State = TaskPending; f.Carrier == t.ID {
		f.Carrier = ""
	}
}

func (f *featureRun) block(t *row, reason string) {
	t.State, t.Reason, t.Held, t.Question = TaskBlocked, f.kept(textutil.Cut(reason, 400)), false, ""
	f.note(store.Entry{Kind: store.Blocked, Task: t.ID, Text: reason})
	f.tell("task.blocked", t.ID, reason)
}

// kept shortens a reason or a question once so many tasks have one that they would not all fit a payload.
func (s *state) kept(text string) string {
	if len(s.ids(func(t *row) bool { return t.Reason != "" || t.Question != "" })) >= keptReasons {
		return textutil.Cut(text, 24)
	}
	return text
}

// reopen makes a task pending, with its caps anew and a note for its prompts.
func (f *featureRun) reopen(t *row, text string) {
	f.unhold(t)
	t.State, t.Reason, t.Commit, t.Question, t.Answers = TaskPending, "", "", "", 0
	t.OutOfContinuations, t.Unchecked, t.Taken = false, false, false
	t.Counters.forgive()
	f.note(store.Entry{Kind: store.Reopened, Task: t.ID})
	if text != "" {
		f.note(store.Entry{Kind: store.Noted, Task: t.ID, Text: text})
	}
	if len(f.Scope.Only) > 0 && !slices.Contains(f.Scope.Only, t.ID) {
		f.Scope.Only = append(f.Scope.Only, t.ID)
	}
	if f.order().before[t.ID] {
		f.Scope.From = ""
	}
}

func (f *featureRun) unhold(t *row) {
	t.Held, f.Held = false, slices.DeleteFunc(f.Held, func(work flow.Work) bool { return work.Task == t.ID })
}

// blockLastHeld blocks the last held task once no task is left that could make its tests pass. Those before it stay
// held, for whoever takes it up to build on.
func (f *featureRun) blockLastHeld(a agenda) bool {
	if len(f.Held) == 0 || a.complete ||
		slices.ContainsFunc(f.Tasks, func(t *row) bool { return !t.finished() && !t.Held }) {
		return false
	}
	last := f.task(f.Held[len(f.Held)-1].Task)
	f.unhold(last)
	f.block(last, "its tests still fail at the plan's end")
	return true
}
