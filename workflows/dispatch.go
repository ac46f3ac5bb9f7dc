package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/task"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// dispatch starts each task that the rules let start.
func (f *feature) dispatch(ctx workflow.Context) {
	for {
		await(ctx, func() bool {
			return f.upToDate(ctx) && (f.Assigned() || !f.mustDrain(ctx) && f.CanStart(workflow.Now(ctx)))
		})
		t := f.Start(workflow.Now(ctx))
		workflow.Go(ctx, func(ctx workflow.Context) {
			result := f.work(ctx, t)
			f.TaskEnded(t, result, workflow.Now(ctx))
		})
	}
}

// work takes a task to its next ending.
func (f *feature) work(ctx workflow.Context, t *flow.Task) flow.TaskResult {
	worker := t.Worker
	ctx, cancel := until(ctx, func() bool { return t.Worker != worker || f.MustStop(t) })
	defer cancel()
	if t.Reserves && worker.Team > 0 {
		granted := f.reserve(lasting(ctx), t)
		if !granted {
			return flow.TaskResult{Ending: flow.EndStopped, Counters: t.Counters}
		}
	}
	result := f.runTask(ctx, t)
	if result.Ending == flow.EndAsked {
		f.Report(t, result.Counters, result.Paid, workflow.Now(ctx)) // the lead may need its share
		answered := f.askLead(ctx, t, result.Reason)
		if answered {
			result.Ending = flow.EndStopped
		}
	}
	return result
}

func (f *feature) reserve(ctx workflow.Context, t *flow.Task) bool {
	releases := f.releases
	grant, err := do(ctx, t.ID+": reserve its files", steps.Reserve, f.lease(t.ID))
	if err != nil {
		f.Halt(pauseFor(err))
	}
	f.Reserved(t, grant.Files, grant.WaitsFor, f.releases != releases, workflow.Now(ctx))
	return err == nil && grant.WaitsFor == ""
}

func (f *feature) lease(task string) activities.Lease {
	return activities.Lease{Feature: f.Feature, WorkflowID: f.workflowID, Task: task}
}

// runTask runs the task's workflow, and answers its checkpoints.
func (f *feature) runTask(ctx workflow.Context, t *flow.Task) flow.TaskResult {
	worker, steady := t.Worker, lasting(ctx)
	worker.Workflow = fmt.Sprintf("%s/%s/%.4s-%d", f.workflowID, store.ASCII(t.ID), f.Instance, f.NextSerial())
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: worker.Workflow, WaitForCancellation: true, WorkflowTaskTimeout: activities.WorkflowTaskTimeout,
		StaticSummary: plain(t.ID + " " + t.Title),
	}), Task, TaskInput{Feature: f.Feature, Task: t.ID, Team: worker.Team, BuildsOn: worker.BuildsOn, Counters: t.Counters,
		Caps: f.Policy.Caps, Permit: worker.Permit})
	for {
		await(steady, func() bool { return child.IsReady() || worker.Checkpoint != nil })
		if child.IsReady() {
			break
		}
		reply := f.answerCheckpoint(ctx, t)
		workflow.SignalExternalWorkflow(steady, worker.Workflow, "", clearanceSignal, reply) // it fails if the Task has ended
	}
	var result flow.TaskResult
	if err := child.Get(steady, &result); err != nil {
		return f.rescue(ctx, t, err)
	}
	return result
}

// answerCheckpoint decides on a task's next launch.
func (f *feature) answerCheckpoint(ctx workflow.Context, t *flow.Task) clearance {
	trouble := t.Worker.Checkpoint.Trouble
	t.Worker.Checkpoint = nil
	if trouble {
		f.diagnose(ctx, t)
	}
	await(ctx, func() bool { return f.upToDate(ctx) && !f.MustQueue(flow.Implementer, f.Sharers(t), workflow.Now(ctx)) })
	if ctx.Err() != nil {
		return clearance{}
	}
	return clearance{Permit: f.Renew(t, workflow.Now(ctx)), Caps: f.Policy.Caps}
}

// rescue saves the work of a Task that ended without a word, as when someone terminates it.
func (f *feature) rescue(ctx workflow.Context, t *flow.Task, cause error) flow.TaskResult {
	result := flow.TaskResult{Ending: flow.EndStopped, Counters: t.Counters}
	if ctx.Err() == nil {
		result.Ending, result.Reason = flow.EndBlocked, "its workflow was ended from outside: "+textutil.Line(cause.Error(), 200)
	}
	shelved, err := do(lasting(ctx), t.ID+": save the work", steps.Shelve, task.Step{Feature: f.Feature, Task: t.ID, Team: t.Worker.Team})
	if err == nil && shelved.Iteration > t.Counters.Iteration {
		result.Counters.Iteration, result.Counters.Proposal, result.Paid = shelved.Iteration, shelved.Proposal, shelved.Paid
	}
	result.Counters.Round += 2 // past any step that it had begun
	return result
}
