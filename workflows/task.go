package workflows

import (
	"cmp"
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/task"
)

// Task loops agent, commit, checks, until it has a checked commit or a reason to stop. Each launch after the first
// needs Feature's word, and a handoff continues as new. A cancellation is an interrupt: the work is saved.
func Task(ctx workflow.Context, in TaskInput) (TaskResult, error) {
	if workflow.GetInfo(ctx).ParentWorkflowExecution == nil {
		return TaskResult{}, refuse("only a Feature starts a Task; start the workflow type Feature")
	}
	t := taskRun{TaskInput: in}
	for {
		end := t.iterate(ctx)
		if end == nil && t.Counters.Proposed != "" {
			end = t.examine(ctx)
		}
		switch {
		case end == nil && t.handedOff && ctx.Err() == nil:
			return TaskResult{}, workflow.NewContinueAsNewError(ctx, Task, t.TaskInput)
		case end == nil:
		case end.Ending == endChecked || end.Ending == endHeld:
			return t.result(*end), nil
		default:
			return t.result(t.shelve(ctx, *end)), nil
		}
	}
}

type taskRun struct {
	TaskInput
	handedOff bool
	// launching is set from a launch until its outcome is counted.
	launching bool
}

func (t *taskRun) step() task.Step {
	return task.Step{Feature: t.Feature, Task: t.Task, Team: t.Team, Held: t.Held, Iteration: t.Counters.Iteration,
		Round: t.Counters.Round}
}

func (t *taskRun) result(end TaskResult) TaskResult {
	end.Counters, end.Spend = t.Counters, t.Spend
	return end
}

// iterate launches the agent once, unless its work already waits to be checked.
func (t *taskRun) iterate(ctx workflow.Context) *TaskResult {
	c := &t.Counters
	if c.Round++; c.Proposed != "" {
		return nil
	}
	if end := t.awaitPermit(ctx); end != nil {
		return end
	}
	c.Iteration++
	permit := *t.Permit
	t.Permit, t.Trouble, t.launching = nil, false, true
	run, err := do(ctx, fmt.Sprintf("%s: iteration %d, %s", t.Task, c.Iteration, permit.Agent), steps.RunAgent,
		task.Launch{Step: t.step(), Permit: permit, Attempt: c.used() + 1, Attempts: t.Caps.Attempts, Handoff: t.Handoff})
	if err != nil {
		return halted(ctx, err)
	}
	spent := run.Spend.USD > t.Spend.USD
	t.Spend, t.launching = run.Spend, false
	if run.Unlaunched {
		c.Iteration--
	}
	if run.Kind != agent.Overload {
		c.Overloads = 0
	}
	switch run.Kind {
	case agent.Done, agent.Noop:
		c.Proposed, c.ExpectRed, t.Handoff = run.Kind, run.ExpectRed, nil
	case agent.Handoff:
		return t.handOff(run)
	case agent.Question:
		return &TaskResult{Ending: endAsked, Reason: run.Reason}
	case agent.Blocked:
		c.Attempts++
		return &TaskResult{Ending: endBlocked, Reason: "the agent gave up: " + run.Reason}
	case agent.Limit:
		return &TaskResult{Ending: endLimited, Reason: run.Reason, Agent: permit.Agent, Until: run.ResetAt}
	case agent.Login, agent.Billing, agent.Disk:
		return &TaskResult{Ending: endHalted, Hold: holdFor(run.Kind, permit.Agent, run.Reason)}
	case agent.Overload:
		if c.Overloads++; c.Overloads > maxOverloads {
			return &TaskResult{Ending: endBlocked, Reason: "the model could not be reached, for hours: " + run.Reason}
		}
		return t.backOff(ctx, overloadBackoff(c.Overloads), "the model is overloaded or out of reach")
	case agent.Crash:
		c.Crashes++
		if end := t.fail(*run.Failure); end != nil {
			return end
		}
		t.Trouble = true
		return t.backOff(ctx, crashBackoff(c.Crashes, run.Elapsed), "the agent crashed")
	default: // killed from outside, or stopped at its share of the budget: no fault of the agent's
		if run.Kind == agent.Budget && spent {
			break // the budget is the cap on these
		}
		if c.Losses++; c.Losses > maxLosses {
			return &TaskResult{
				Ending: endBlocked,
				Reason: "its agent was stopped from outside again and again: " + run.Reason,
			}
		}
	}
	return nil
}

func (t *taskRun) handOff(run task.Run) *TaskResult {
	c := &t.Counters
	if run.Failure != nil {
		return t.fail(*run.Failure)
	}
	if c.Continuations-c.Forgiven.Continuations >= t.Caps.Continuations {
		return &TaskResult{Ending: endOutOfContinuations, Reason: fmt.Sprintf("it is unfinished after %d continuations; "+
			"it may be too large for one task", t.Caps.Continuations)}
	}
	c.Continuations++
	t.Handoff, t.handedOff = run.Handoff, true
	return nil
}

// examine commits what the agent proposes, and checks that commit.
func (t *taskRun) examine(ctx workflow.Context) *TaskResult {
	c := &t.Counters
	committed, err := do(ctx, t.Task+": commit", steps.Commit,
		task.Proposal{Step: t.step(), Noop: c.Proposed == agent.Noop, ExpectRed: c.ExpectRed})
	if err != nil {
		return halted(ctx, err)
	}
	verdict := task.Verdict{Failure: committed.Failure}
	if verdict.Failure == nil {
		verdict, err = do(ctx, t.Task+": checks", steps.Verify,
			task.Examination{Step: t.step(), Work: committed.Work, ExpectRed: c.ExpectRed})
		if err != nil {
			return halted(ctx, err)
		}
	}
	c.Proposed, c.ExpectRed = "", false
	switch {
	case verdict.Failure != nil && t.Team == 0:
		return &TaskResult{Ending: endBlocked, Reason: verdict.Failure.Reason}
	case verdict.Failure != nil:
		return t.fail(*verdict.Failure)
	case t.Team > 0:
		c.Attempts++
	}
	if verdict.Held {
		return &TaskResult{Ending: endHeld, Work: committed.Work}
	}
	return &TaskResult{Ending: endChecked, Work: committed.Work, Unchecked: verdict.Unchecked}
}

func (t *taskRun) fail(failure flow.Failure) *TaskResult {
	t.Counters.Attempts++
	reason := t.Counters.failed(failure, t.Caps.Attempts)
	if t.Trouble = t.Counters.Repeats > 1; reason != "" {
		return &TaskResult{Ending: endBlocked, Reason: reason}
	}
	return nil
}

func (t *taskRun) backOff(ctx workflow.Context, d time.Duration, why string) *TaskResult {
	_ = t.report(ctx, workflow.Now(ctx).Add(d)) // only so that the wait shows
	timer, cancel := workflow.WithCancel(ctx)
	defer cancel()
	workflow.NewSelector(ctx).
		AddFuture(workflow.NewTimerWithOptions(timer, d, workflow.TimerOptions{Summary: "Backoff: " + why}),
			func(workflow.Future) {}).
		AddReceive(workflow.GetSignalChannel(ctx, hurrySignal),
			func(c workflow.ReceiveChannel, _ bool) { c.Receive(ctx, nil) }).
		Select(ctx)
	if ctx.Err() != nil {
		return &TaskResult{Ending: endStopped}
	}
	return nil
}

func (t *taskRun) report(ctx workflow.Context, until time.Time) error {
	report := checkpoint{Task: t.Task, Counters: t.Counters, Spend: t.Spend, Trouble: t.Trouble, Until: until}
	parent := workflow.GetInfo(ctx).ParentWorkflowExecution
	return workflow.SignalExternalWorkflow(ctx, parent.ID, "", checkpointSignal, report).Get(ctx, nil)
}

// awaitPermit tells Feature how the task stands, and waits for its one reply.
func (t *taskRun) awaitPermit(ctx workflow.Context) *TaskResult {
	if t.Permit == nil && ctx.Err() == nil {
		if err := t.report(ctx, time.Time{}); err != nil {
			return halted(ctx, err)
		}
		var reply clearance
		workflow.NewSelector(ctx).
			AddReceive(workflow.GetSignalChannel(ctx, clearanceSignal),
				func(c workflow.ReceiveChannel, _ bool) { c.Receive(ctx, &reply) }).
			AddReceive(ctx.Done(), func(workflow.ReceiveChannel, bool) {}).
			Select(ctx)
		t.Permit, t.Caps = reply.Permit, cmp.Or(reply.Caps, t.Caps)
	}
	if t.Permit == nil || ctx.Err() != nil {
		return &TaskResult{Ending: endStopped}
	}
	return nil
}

// shelve stops whatever still runs and saves the work, so that the team is free and any other can go on with it.
func (t *taskRun) shelve(ctx workflow.Context, end TaskResult) TaskResult {
	shelved, err := do(lasting(ctx), t.Task+": save the work", steps.Shelve, t.step())
	if err != nil {
		if end.Ending == endStopped {
			end = *halted(lasting(ctx), err)
		}
		return end // the work is still in the worktree, and is saved before that is used again
	}
	// An agent that finished just as it was interrupted is not paid for again.
	finished := shelved.Last == agent.Done || shelved.Last == agent.Noop
	if t.launching && finished && shelved.Iteration == t.Counters.Iteration {
		t.Counters.Proposed, t.Counters.ExpectRed = shelved.Last, shelved.ExpectRed
	}
	t.Spend, t.Counters.Iteration = shelved.Spend, shelved.Iteration
	return end
}

// halted turns a step's error into an ending.
func halted(ctx workflow.Context, err error) *TaskResult {
	if ctx.Err() != nil {
		return &TaskResult{Ending: endStopped}
	}
	return &TaskResult{Ending: endHalted, Hold: holdOn(err)}
}
