package workflows

import (
	"cmp"
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/step/task"
)

// TaskInput is a Task's whole state, and so also what it continues as new with.
type TaskInput struct {
	Feature Ref    `json:"feature"`
	Task    string `json:"task"`
	// Team is 0 for work that a person has done.
	Team     int           `json:"team,omitempty"`
	BuildsOn []flow.Work   `json:"builds_on,omitempty"`
	Counters flow.Counters `json:"counters"`
	Caps     flow.Caps     `json:"caps"`
	// Permit pays for the next launch, and Paid settles the last. Without a permit, the Task asks for one.
	Permit *flow.Permit    `json:"permit,omitempty"`
	Paid   flow.Settlement `json:"paid,omitzero"`
	// Handoff is what a continuation reads in place of walking the plan again.
	Handoff *plan.Handoff `json:"handoff,omitempty"`
	// Trouble is as in flow.Checkpoint.
	Trouble bool `json:"trouble,omitempty"`
}

// clearance is Feature's reply to a checkpoint: go, or with no permit, stop.
type clearance struct {
	Permit *flow.Permit `json:"permit,omitempty"`
	Caps   flow.Caps    `json:"caps,omitzero"`
}

// Task loops agent, commit, checks, until it has a checked commit or a reason to stop. Each launch after the first
// needs Feature's word, and a handoff continues as new. A cancellation is an interrupt: the work is saved.
func Task(ctx workflow.Context, in TaskInput) (flow.TaskResult, error) {
	if workflow.GetInfo(ctx).ParentWorkflowExecution == nil {
		return flow.TaskResult{}, refuse("only a Feature starts a Task; start the workflow type Feature")
	}
	t := taskRun{TaskInput: in}
	for {
		end := t.iterate(ctx)
		if end == nil && t.Counters.Proposal != nil {
			end = t.examine(ctx)
		}
		switch {
		case end == nil && t.handedOff && ctx.Err() == nil:
			return flow.TaskResult{}, workflow.NewContinueAsNewError(ctx, Task, t.TaskInput)
		case end == nil:
		case end.Ending == flow.EndChecked || end.Ending == flow.EndAwaitingGreen:
			return t.result(*end), nil
		default:
			return t.result(t.shelve(ctx, *end)), nil
		}
	}
}

type taskRun struct {
	TaskInput
	handedOff bool
	// launching is the id of a launch's permit, until its outcome is counted.
	launching string
}

func (t *taskRun) step() task.Step {
	return task.Step{Feature: t.Feature, Task: t.Task, Team: t.Team, BuildsOn: t.BuildsOn, Iteration: t.Counters.Iteration,
		Round: t.Counters.Round}
}

func (t *taskRun) result(end flow.TaskResult) flow.TaskResult {
	end.Counters, end.Paid = t.Counters, t.Paid
	return end
}

// iterate launches the agent once, unless its work already waits to be checked.
func (t *taskRun) iterate(ctx workflow.Context) *flow.TaskResult {
	c := &t.Counters
	c.Round++
	if c.Proposal != nil {
		return nil
	}
	if end := t.awaitPermit(ctx); end != nil {
		return end
	}
	c.Iteration++
	permit := *t.Permit
	t.Permit, t.Trouble, t.launching = nil, false, permit.ID
	run, err := do(ctx, fmt.Sprintf("%s: iteration %d, %s", t.Task, c.Iteration, permit.Agent), steps.RunAgent,
		task.Launch{Step: t.step(), Permit: permit, Attempt: c.Used() + 1, Attempts: t.Caps.Attempts, Handoff: t.Handoff})
	if err != nil {
		return halted(ctx, err)
	}
	t.Paid, t.launching = run.Paid, ""
	if run.Kind != agent.Overload {
		c.Overloads = 0
	}
	switch run.Kind {
	case agent.Done, agent.Noop:
		c.Proposal, t.Handoff = run.Proposal, nil
	case agent.Handoff:
		return t.handOff(run)
	case agent.Question:
		return &flow.TaskResult{Ending: flow.EndAsked, Reason: run.Reason}
	case agent.Blocked:
		c.Attempts++
		return &flow.TaskResult{Ending: flow.EndBlocked, Reason: "the agent gave up: " + run.Reason}
	case agent.Limit:
		return &flow.TaskResult{Ending: flow.EndLimited, Reason: run.Reason, Agent: permit.Agent, Until: run.ResetAt}
	case agent.Login, agent.Billing, agent.Disk:
		return &flow.TaskResult{Ending: flow.EndHalted, Pause: pauseAfter(run.Kind, permit.Agent, run.Reason)}
	case agent.Overload:
		c.Overloads++
		if c.Overloads > maxOverloads {
			return &flow.TaskResult{Ending: flow.EndBlocked, Reason: "the model could not be reached, for hours: " + run.Reason}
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
		if run.Kind == agent.Budget && run.Paid.Cost.USD > 0 {
			break // the budget is the cap on these
		}
		c.Losses++
		if c.Losses > maxLosses {
			return &flow.TaskResult{Ending: flow.EndBlocked, Reason: "its agent was stopped from outside again and again: " + run.Reason}
		}
	}
	return nil
}

func (t *taskRun) handOff(run task.Run) *flow.TaskResult {
	c := &t.Counters
	if run.Failure != nil {
		return t.fail(*run.Failure)
	}
	if c.Continuations-c.Forgiven.Continuations >= t.Caps.Continuations {
		return &flow.TaskResult{Ending: flow.EndOutOfContinuations, Reason: fmt.Sprintf("it is unfinished after %d continuations; "+
			"it may be too large for one task", t.Caps.Continuations)}
	}
	c.Continuations++
	t.Handoff, t.handedOff = run.Handoff, true
	return nil
}

// examine commits what the agent proposes, and checks that commit.
func (t *taskRun) examine(ctx workflow.Context) *flow.TaskResult {
	c := &t.Counters
	committed, err := doQuickly(ctx, t.Task+": commit", steps.CommitAtOnce, steps.Commit, task.Proposal{Step: t.step(), Proposal: *c.Proposal})
	if err != nil {
		return halted(ctx, err)
	}
	verdict := task.Verdict{Failure: committed.Failure}
	if verdict.Failure == nil {
		verdict, err = doQuickly(ctx, t.Task+": checks", steps.VerifyAtOnce, steps.Verify,
			task.CheckRequest{Step: t.step(), Work: committed.Work, ExpectRed: c.Proposal.ExpectRed})
		if err != nil {
			return halted(ctx, err)
		}
	}
	committed.Work.Commit = cmp.Or(verdict.Commit, committed.Work.Commit)
	if verdict.Judge {
		if end := t.judge(ctx, committed.Work, &verdict); end != nil {
			return end
		}
		committed.Work.Commit = cmp.Or(verdict.Commit, committed.Work.Commit)
	}
	c.Proposal = nil
	switch {
	case verdict.SentBack:
		return nil
	case verdict.Failure != nil && t.Team == 0:
		return &flow.TaskResult{Ending: flow.EndBlocked, Reason: verdict.Failure.Reason}
	case verdict.Failure != nil:
		return t.fail(*verdict.Failure)
	case t.Team > 0:
		c.Attempts++
	}
	if verdict.AwaitingGreen {
		return &flow.TaskResult{Ending: flow.EndAwaitingGreen, Work: committed.Work}
	}
	return &flow.TaskResult{Ending: flow.EndChecked, Work: committed.Work, Unchecked: verdict.Unchecked, Proof: verdict.Proof}
}

// judge adds the judge's word to a verdict.
func (t *taskRun) judge(ctx workflow.Context, work flow.Work, verdict *task.Verdict) *flow.TaskResult {
	for try := 1; ; try++ {
		if end := t.awaitPermit(ctx); end != nil {
			return end
		}
		permit := *t.Permit
		t.Permit = nil
		heard, err := do(ctx, t.Task+": judge", steps.Judge, task.Hearing{Step: t.step(), Work: work, Permit: permit, Try: try, Last: try == consultTries})
		if err != nil {
			return halted(ctx, err)
		}
		t.Paid, verdict.Failure = heard.Paid, heard.Failure
		switch {
		case heard.Failure != nil:
			return nil
		case heard.Proof != nil:
			verdict.Proof, verdict.Commit = *heard.Proof, heard.Commit
			return nil
		case heard.Kind == agent.Limit:
			return &flow.TaskResult{Ending: flow.EndLimited, Reason: heard.Reason, Agent: permit.Agent, Until: heard.ResetAt}
		case needsPerson(heard.Kind):
			return &flow.TaskResult{Ending: flow.EndHalted, Pause: pauseAfter(heard.Kind, "the judge's agent", heard.Reason)}
		}
	}
}

func (t *taskRun) fail(failure flow.Failure) *flow.TaskResult {
	t.Counters.Attempts++
	reason := t.Counters.Failed(failure, t.Caps.Attempts)
	t.Trouble = t.Counters.Repeats > 1
	if reason != "" {
		return &flow.TaskResult{Ending: flow.EndBlocked, Reason: reason}
	}
	return nil
}

func (t *taskRun) backOff(ctx workflow.Context, d time.Duration, why string) *flow.TaskResult {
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
		return &flow.TaskResult{Ending: flow.EndStopped}
	}
	return nil
}

func (t *taskRun) report(ctx workflow.Context, until time.Time) error {
	report := flow.Checkpoint{Task: t.Task, Counters: t.Counters, Paid: t.Paid, Trouble: t.Trouble, Until: until}
	parent := workflow.GetInfo(ctx).ParentWorkflowExecution
	return workflow.SignalExternalWorkflow(ctx, parent.ID, "", checkpointSignal, report).Get(ctx, nil)
}

// awaitPermit tells Feature how the task stands, and waits for its one reply.
func (t *taskRun) awaitPermit(ctx workflow.Context) *flow.TaskResult {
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
		return &flow.TaskResult{Ending: flow.EndStopped}
	}
	return nil
}

// shelve stops whatever still runs and saves the work, so that the team is free and any other can go on with it.
func (t *taskRun) shelve(ctx workflow.Context, end flow.TaskResult) flow.TaskResult {
	shelved, err := do(lasting(ctx), t.Task+": save the work", steps.Shelve, t.step())
	if err != nil {
		if end.Ending == flow.EndStopped {
			end = *halted(lasting(ctx), err)
		}
		return end // the work is still in the worktree, and is saved before that is used again
	}
	if t.launching != "" && shelved.Iteration == t.Counters.Iteration {
		// An agent that finished just as it was interrupted is not paid for again.
		t.Counters.Proposal, t.Paid, t.Paid.Permit = shelved.Proposal, shelved.Paid, t.launching
	}
	t.Counters.Iteration = shelved.Iteration
	return end
}

// halted turns a step's error into an ending.
func halted(ctx workflow.Context, err error) *flow.TaskResult {
	if ctx.Err() != nil {
		return &flow.TaskResult{Ending: flow.EndStopped}
	}
	return &flow.TaskResult{Ending: flow.EndHalted, Pause: pauseFor(err)}
}
