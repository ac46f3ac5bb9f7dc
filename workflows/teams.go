package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/branch"
	"github.com/pawl/pawl/internal/feature"
	"github.com/pawl/pawl/internal/team"
)

// crew is a task's workflow while it runs.
type crew struct {
	// team is 0 for a person's work.
	team   int
	held   []team.Work
	cancel workflow.CancelFunc
	// report is the Task's checkpoint, until it is answered.
	report *checkpoint
	// workflowID is the Task's, and until is when its backoff ends.
	workflowID string
	until      time.Time
	// again says that a note interrupted the task, so that its agent runs again even if it had finished.
	again bool
}

// launch gives ready tasks to the teams that are free.
func (f *featureRun) launch(ctx workflow.Context, ready []*task) {
	if permit, _ := f.permit(ctx, feature.Implement); permit == nil {
		return
	}
	f.Starved = ""
	for _, t := range ready {
		free := slices.Index(f.teams, nil)
		if free < 0 {
			free = len(f.teams)
		}
		if free >= f.Policy.Teams || f.atWork() >= f.Policy.Teams {
			return
		}
		if f.keptOut(ctx, t) || f.carries(t) && f.Carrier != "" {
			continue
		}
		if free == len(f.teams) {
			f.teams = append(f.teams, nil)
		}
		f.teams[free] = t
		f.assign(ctx, t, free+1)
	}
}

// keptOut reports whether a task's files are known to be still reserved.
func (f *featureRun) keptOut(ctx workflow.Context, t *task) bool {
	if t.WaitsFor == "" {
		return false
	}
	if holder := f.task(t.WaitsFor); holder != nil && t.AskAgain.IsZero() {
		// Of those that waited for one task, one asks at a time; the rest then wait for that one.
		return holder.State == TaskRunning || slices.ContainsFunc(f.teams, func(other *task) bool {
			return other != nil && other.WaitsFor == t.WaitsFor
		})
	}
	return t.AskAgain.After(workflow.Now(ctx))
}

// assign has a team, or with team 0 pawl alone, take a task to its next ending.
func (f *featureRun) assign(ctx workflow.Context, t *task, number int) {
	t.State, t.Reason, t.AskAgain, t.crew = TaskRunning, "", time.Time{}, &crew{team: number}
	if f.carries(t) && f.Carrier == "" {
		f.Carrier, t.crew.held = t.ID, slices.Clone(f.Held)
	}
	t.crew.cancel = f.spawn(ctx, func(ctx workflow.Context) {
		result := TaskResult{Ending: endStopped, Counters: t.Counters}
		if number == 0 || f.reserve(ctx, t) {
			result = f.runTask(ctx, t)
		}
		f.conclude(ctx, t, result)
		if t.crew = nil; number > 0 {
			f.teams[number-1] = nil
		}
	})
}

// runTask runs the task's workflow, and answers its checkpoints.
func (f *featureRun) runTask(ctx workflow.Context, t *task) TaskResult {
	in := TaskInput{Feature: f.Feature, Task: t.ID, Team: t.crew.team, Held: t.crew.held, Counters: t.Counters, Caps: f.caps(),
		Spend: f.Spend}
	if in.Team == 0 {
		in.Counters.Proposed = agent.Done
	}
	if in.Counters.Proposed == "" {
		if in.Permit = f.clear(ctx, t).Permit; in.Permit == nil {
			return TaskResult{Ending: endStopped, Counters: t.Counters}
		}
	}
	id := fmt.Sprintf("%s/%s/%.4s-%d", f.workflowID, feature.ASCII(t.ID), f.Feature.Instance, f.next())
	t.crew.workflowID = id
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{WorkflowID: id,
		WaitForCancellation: true, WorkflowTaskTimeout: activities.WorkflowTaskTimeout, StaticSummary: plain(t.ID + " " + t.Title),
	}), Task, in)
	steady := lasting(ctx)
	for {
		_ = workflow.Await(steady, func() bool { return child.IsReady() || t.crew.report != nil })
		if child.IsReady() {
			break
		}
		report := *t.crew.report
		t.crew.report = nil
		if report.Trouble {
			f.diagnose(ctx, t)
		}
		// A reply that cannot be sent is to a Task that has ended.
		_ = workflow.SignalExternalWorkflow(steady, id, "", clearanceSignal, f.clear(ctx, t)).Get(steady, nil)
	}
	var result TaskResult
	if err := child.Get(steady, &result); err != nil {
		return f.rescue(ctx, t, err)
	}
	return result
}

func (f *featureRun) caps() caps {
	return caps{Attempts: f.Policy.Attempts, Continuations: f.Policy.Continuations}
}

func (f *featureRun) onCheckpoint(report checkpoint) {
	t := f.task(report.Task)
	if t == nil || t.crew == nil {
		return
	}
	if report.Counters.Continuations > t.Counters.Continuations {
		f.tell("task.continued", t.ID, fmt.Sprintf("continuation %d, from a handoff", report.Counters.Continuations))
	}
	if report.Counters.Overloads > t.Counters.Overloads {
		f.tell("warning", t.ID, "the model was overloaded or out of reach; it is tried again at "+clock(report.Until)+", at no attempt")
	}
	f.count(report.Spend)
	if t.Counters, t.crew.until = report.Counters, report.Until; report.Until.IsZero() {
		t.crew.report = &report
	}
}

func clock(at time.Time) string { return at.UTC().Format("15:04:05 MST, 2 January") }

// undelivered tells of the notes for a task, or with "" of all, that no prompt had.
func (f *featureRun) undelivered(task string) {
	for _, m := range f.Messages {
		if m.State == Queued && m.Task == task {
			f.tell("warning", task, "no agent was launched after this note, so none has read it: "+feature.Line(m.Text, 200))
		}
	}
}

// clear decides on a task's next launch, whose prompt has every note so far.
func (f *featureRun) clear(ctx workflow.Context, t *task) clearance {
	waiting := func(m MessageStatus) bool { return m.State == Queued && (m.Task == "" || m.Task == t.ID) }
	for f.flush(ctx); len(f.Outbox.Entries) > 0 && f.Hold == nil; {
		f.flush(ctx)
	}
	permit, _ := f.permit(ctx, feature.Implement)
	if permit == nil || ctx.Err() != nil {
		return clearance{}
	}
	// The agents at work share what is left, or each could spend all of it.
	permit.BudgetUSD /= float64(max(1, f.atWork()))
	for i, m := range f.Messages {
		if waiting(m) {
			f.Messages[i].State, f.Messages[i].DeliveredTo, f.Messages[i].Iteration = Delivered, t.ID, t.Counters.Iteration+1
			f.tell("message.delivered", t.ID, fmt.Sprintf("in the prompt of iteration %d: %s", t.Counters.Iteration+1, feature.Line(m.Text, 200)))
			f.poked = true
		}
	}
	return clearance{Permit: permit, Caps: f.caps()}
}

// rescue saves the work of a Task that ended without a word, as when someone terminates it.
func (f *featureRun) rescue(ctx workflow.Context, t *task, cause error) TaskResult {
	result := TaskResult{Ending: endBlocked, Reason: "its workflow was ended from outside: " + feature.Line(cause.Error(), 200),
		Counters: t.Counters}
	if ctx.Err() != nil {
		result = TaskResult{Ending: endStopped, Counters: t.Counters}
	}
	shelved, err := do(lasting(ctx), t.ID+": save the work", steps.Shelve, team.Step{Feature: f.Feature, Task: t.ID, Team: t.crew.team})
	if err == nil {
		result.Counters.Iteration, result.Spend = shelved.Iteration, shelved.Spend
	}
	result.Counters.Round += 2 // past any step that it had begun
	return result
}

// conclude acts on how a Task ended.
func (f *featureRun) conclude(ctx workflow.Context, t *task, result TaskResult) {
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
func (f *featureRun) putDown(ctx workflow.Context, t *task) {
	f.release(ctx, t)
	if t.State = TaskPending; f.Carrier == t.ID {
		f.Carrier = ""
	}
}

func (f *featureRun) block(t *task, reason string) {
	t.State, t.Reason, t.Held, t.Question = TaskBlocked, f.kept(feature.Cut(reason, 400)), false, ""
	f.note(feature.Entry{Kind: feature.Blocked, Task: t.ID, Text: reason})
	f.tell("task.blocked", t.ID, reason)
}

// kept shortens a reason or a question once so many tasks have one that they would not all fit a payload.
func (s *state) kept(text string) string {
	if len(s.ids(func(t *task) bool { return t.Reason != "" || t.Question != "" })) >= keptReasons {
		return feature.Cut(text, 24)
	}
	return text
}

// reopen makes a task pending, with its caps anew and a note for its prompts.
func (f *featureRun) reopen(t *task, text string) {
	f.unhold(t)
	t.State, t.Reason, t.Commit, t.Question, t.Answers = TaskPending, "", "", "", 0
	t.OutOfContinuations, t.Unchecked, t.Taken = false, false, false
	t.Counters.forgive()
	f.note(feature.Entry{Kind: feature.Reopened, Task: t.ID})
	if text != "" {
		f.note(feature.Entry{Kind: feature.Noted, Task: t.ID, Text: text})
	}
	if len(f.Scope.Only) > 0 && !slices.Contains(f.Scope.Only, t.ID) {
		f.Scope.Only = append(f.Scope.Only, t.ID)
	}
	if f.order().before[t.ID] {
		f.Scope.From = ""
	}
}

func (f *featureRun) unhold(t *task) {
	t.Held, f.Held = false, slices.DeleteFunc(f.Held, func(work team.Work) bool { return work.Task == t.ID })
}

// blockLastHeld blocks the last held task once no task is left that could make its tests pass. Those before it stay
// held, for whoever takes it up to build on.
func (f *featureRun) blockLastHeld(a agenda) bool {
	if len(f.Held) == 0 || a.complete || slices.ContainsFunc(f.Tasks, func(t *task) bool { return !t.finished() && !t.Held }) {
		return false
	}
	last := f.task(f.Held[len(f.Held)-1].Task)
	f.unhold(last)
	f.block(last, "its tests still fail at the plan's end")
	return true
}

// reserve reports whether the task holds its files, or has none to hold.
func (f *featureRun) reserve(ctx workflow.Context, t *task) bool {
	if !t.Reserves {
		return true
	}
	released := f.releases
	grant, err := do(lasting(ctx), t.ID+": reserve its files", steps.Reserve, f.lease(t))
	if err != nil {
		f.Hold = cmp.Or(f.Hold, holdOn(err))
		return false
	}
	if grant.WaitsFor != "" && grant.WaitsFor != t.WaitsFor {
		f.tell("task.waiting", t.ID, "its files are reserved by "+grant.WaitsFor)
	}
	t.Holds, t.WaitsFor, f.poked = grant.Files, grant.WaitsFor, true
	// The end of a task of this feature's is seen without a timer.
	if holder := f.task(t.WaitsFor); t.WaitsFor != "" && released == f.releases && (holder == nil || holder.State != TaskRunning) {
		t.AskAgain = workflow.Now(ctx).Add(askAgain)
	}
	return t.WaitsFor == ""
}

func (f *featureRun) release(ctx workflow.Context, t *task) {
	if len(t.Holds) > 0 {
		t.Holds, ctx = nil, lasting(ctx)
		// With no Reservations running there is no lease to end.
		_ = workflow.SignalExternalWorkflow(ctx, activities.ReservationsID(f.Feature), "", releaseSignal, f.lease(t)).Get(ctx, nil)
	}
}

func (f *featureRun) lease(t *task) activities.Lease {
	return activities.Lease{Feature: f.Feature, WorkflowID: f.workflowID, Task: t.ID}
}
