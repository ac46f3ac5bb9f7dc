package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/task"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// crew is a task's workflow while it runs.
type crew struct {
	// team is 0 for a person's work.
	team   int
	held   []flow.Work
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
func (f *featureRun) launch(ctx workflow.Context, ready []*row) {
	permit, _ := f.permit(ctx, store.Implement)
	if permit != nil {
		f.Starved = ""
	}
	for _, t := range ready {
		free := slices.Index(f.teams, nil)
		if free < 0 {
			free = len(f.teams)
		}
		if free >= f.Policy.Teams || f.atWork() >= f.Policy.Teams {
			return
		}
		// Work that has been paid for is checked even when no agent may start.
		if permit == nil && t.Counters.Proposed == "" || f.keptOut(ctx, t) || f.carries(t) && f.Carrier != "" {
			continue
		}
		if free == len(f.teams) {
			f.teams = append(f.teams, nil)
		}
		f.teams[free] = t
		f.assign(ctx, t, free+1)
	}
}

// assign has a team, or with team 0 pawl alone, take a task to its next ending.
func (f *featureRun) assign(ctx workflow.Context, t *row, number int) {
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
func (f *featureRun) runTask(ctx workflow.Context, t *row) TaskResult {
	in := TaskInput{
		Feature:  f.Feature,
		Task:     t.ID,
		Team:     t.crew.team,
		Held:     t.crew.held,
		Counters: t.Counters,
		Caps:     f.caps(),
		Spend:    f.Spend,
	}
	if in.Team == 0 {
		in.Counters.Proposed = agent.Done
	}
	if in.Counters.Proposed == "" {
		if in.Permit = f.clear(ctx, t).Permit; in.Permit == nil {
			return TaskResult{Ending: endStopped, Counters: t.Counters}
		}
	}
	id := fmt.Sprintf("%s/%s/%.4s-%d", f.workflowID, store.ASCII(t.ID), f.Feature.Instance, f.next())
	t.crew.workflowID = id
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:          id,
		WaitForCancellation: true,
		WorkflowTaskTimeout: activities.WorkflowTaskTimeout,
		StaticSummary:       plain(t.ID + " " + t.Title),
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
		f.tell("warning", t.ID,
			"the model was overloaded or out of reach; it is tried again at "+clock(report.Until)+", at no attempt")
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
			f.tell("warning", task,
				"no agent was launched after this note, so none has read it: "+textutil.Line(m.Text, 200))
		}
	}
}

// clear decides on a task's next launch, whose prompt has every note so far.
func (f *featureRun) clear(ctx workflow.Context, t *row) clearance {
	waiting := func(m MessageStatus) bool { return m.State == Queued && (m.Task == "" || m.Task == t.ID) }
	for f.flush(ctx); len(f.Outbox.Entries) > 0 && f.Hold == nil; {
		f.flush(ctx)
	}
	permit, _ := f.permit(ctx, store.Implement)
	if permit == nil || ctx.Err() != nil {
		return clearance{}
	}
	// The agents at work share what is left, or each could spend all of it.
	permit.BudgetUSD /= float64(max(1, f.atWork()))
	for i, m := range f.Messages {
		if waiting(m) {
			f.Messages[i].State, f.Messages[i].DeliveredTo, f.Messages[i].Iteration = Delivered, t.ID, t.Counters.Iteration+1
			f.tell("message.delivered", t.ID,
				fmt.Sprintf("in the prompt of iteration %d: %s", t.Counters.Iteration+1, textutil.Line(m.Text, 200)))
			f.poked = true
		}
	}
	return clearance{Permit: permit, Caps: f.caps()}
}

// rescue saves the work of a Task that ended without a word, as when someone terminates it.
func (f *featureRun) rescue(ctx workflow.Context, t *row, cause error) TaskResult {
	result := TaskResult{
		Ending:   endBlocked,
		Reason:   "its workflow was ended from outside: " + textutil.Line(cause.Error(), 200),
		Counters: t.Counters,
	}
	if ctx.Err() != nil {
		result = TaskResult{Ending: endStopped, Counters: t.Counters}
	}
	shelved, err := do(lasting(ctx), t.ID+": save the work", steps.Shelve,
		task.Step{Feature: f.Feature, Task: t.ID, Team: t.crew.team})
	if err == nil {
		result.Counters.Iteration, result.Spend = shelved.Iteration, shelved.Spend
	}
	result.Counters.Round += 2 // past any step that it had begun
	return result
}
