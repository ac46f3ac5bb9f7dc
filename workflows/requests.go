package workflows

import (
	"cmp"
	"strconv"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/lifecycle"
	"github.com/pawl/pawl/internal/step/task"
)

// serve carries out a request, and replies to it.
func (f *feature) serve(ctx workflow.Context, r *flow.Request) {
	reply, err := f.carryOut(ctx, r)
	f.Served(r)
	send := f.waiting[r.Serial]
	delete(f.waiting, r.Serial)
	if send == nil { // it was queued before the feature was restored
		send = f.logIfDeclined(string(r.Kind))
	}
	if r.Kind != flow.Done || err != nil {
		send(reply, err)
		return
	}
	t := f.Task(r.Task)
	workflow.Go(ctx, func(ctx workflow.Context) {
		await(ctx, func() bool { return f.HandInEnded(t) })
		text, err := f.HandedIn(t)
		send(Reply{Text: text, Commit: t.Commit}, err)
	})
}

func (f *feature) carryOut(ctx workflow.Context, r *flow.Request) (reply Reply, err error) {
	switch {
	case r.Kind == flow.Ask:
		return f.ask(ctx, r)
	case f.Cancelled:
		return reply, flow.Decline("the feature is being cancelled; run again when it has ended")
	case r.Kind == flow.Run:
		return f.reload(ctx, r)
	case r.Kind == flow.Resume:
		return f.resume(ctx, r)
	case r.Kind == flow.Sync:
		return f.sync(ctx, r)
	case r.Kind == flow.Approve:
		return f.approve(ctx, r)
	}
	t, err := f.Subject(r)
	if err != nil {
		return reply, err
	}
	order, _ := decode[Order](r.Payload)
	switch r.Kind {
	case flow.Retry:
		return f.retry(ctx, t, order)
	case flow.Take:
		return f.take(ctx, t, r.Stops)
	case flow.Undo:
		return f.undo(ctx, t, order, r.Serial)
	case flow.Skip:
		reply.Text = f.Skip(t)
	case flow.Done:
		f.HandIn(t)
	}
	return reply, nil
}

func (f *feature) ask(ctx workflow.Context, r *flow.Request) (Reply, error) {
	q, _ := decode[Question](r.Payload)
	q.ID = cmp.Or(q.ID, f.Instance+"-"+strconv.Itoa(r.Serial))
	_, err := do(ctx, "Pass a message to the operator", steps.Refer, activities.Referral{WorkflowID: OperatorID(f.Feature),
		Type: OperatorType, Input: encode(OperatorInput{Feature: f.Feature}), Signal: Ask.Name, Payload: encode(q)})
	return Reply{ID: q.ID, Text: "The reply will be in `pawl events`."}, err
}

func (f *feature) reload(ctx workflow.Context, r *flow.Request) (Reply, error) {
	in, _ := decode[Input](r.Payload)
	loadCtx, cancel := until(ctx, func() bool { return f.Cancelled })
	defer cancel()
	stock, err := f.load(loadCtx, in, r.Serial)
	if err != nil {
		return Reply{}, err
	}
	f.Reload(stock, workflow.Now(ctx))
	f.Unpause(r)
	only, _ := f.Find(in.Only)
	return Reply{Text: f.Name + " is open.", Launched: only != nil && only.Open() && only.State != TaskRunning}, nil
}

func (f *feature) resume(ctx workflow.Context, r *flow.Request) (_ Reply, err error) {
	given, _ := decode[Resumption](r.Payload)
	if given.Budget != nil || given.Parcel != "" {
		given.Budget, err = do(ctx, "Take in the environment and the budget", steps.Adjust,
			lifecycle.Adjustment{Feature: f.Feature, Budget: given.Budget, Parcel: given.Parcel})
		if err != nil {
			return Reply{}, err
		}
	}
	for _, t := range f.Working() {
		if r.Resumes && !t.Worker.Until.IsZero() {
			workflow.SignalExternalWorkflow(ctx, t.Worker.Workflow, "", hurrySignal, nil)
		}
	}
	return Reply{Text: f.Resume(r, given.Budget, workflow.Now(ctx))}, nil
}

func (f *feature) approve(ctx workflow.Context, r *flow.Request) (Reply, error) {
	tip, err := do(ctx, "Check that the branch is as approved", steps.Tip, f.Feature)
	if err != nil {
		return Reply{}, err
	}
	text, err := f.Approve(r.Gate, tip)
	return Reply{Text: text, Commit: tip}, err
}

func (f *feature) retry(ctx workflow.Context, t *flow.Task, order Order) (Reply, error) {
	if order.Fresh {
		f.Withdraw(t)
		_, err := do(ctx, t.ID+": set its work aside", steps.SetAside, task.Step{Feature: f.Feature, Task: t.ID})
		if err != nil {
			return Reply{}, err
		}
	}
	return Reply{Text: f.Retry(t, order.Text, order.Fresh)}, nil
}

func (f *feature) take(ctx workflow.Context, t *flow.Task, stopped bool) (Reply, error) {
	f.Withdraw(t)
	t.Counters.Round++
	path, err := do(ctx, t.ID+": ready a worktree for a person", steps.Take, task.Step{Feature: f.Feature, Task: t.ID,
		Iteration: t.Counters.Iteration, Round: t.Counters.Round, BuildsOn: f.BuildsOn(t)})
	if err != nil {
		return Reply{}, err
	}
	return Reply{Path: path, Text: f.Taken(t, path, stopped)}, nil
}

func (f *feature) undo(ctx workflow.Context, t *flow.Task, order Order, round int) (Reply, error) {
	undone, err := do(ctx, "Undo "+t.ID, steps.Undo, branch.Removal{Feature: f.Feature, Round: round, Task: t.ID, Approved: f.Approved})
	if err != nil {
		return Reply{}, err
	}
	text, err := f.Undid(t, order.Text, undone)
	return Reply{Text: text, Commit: undone.Head}, err
}

// sync brings the base branch's tip, or what a pull request lacks, into the branch.
func (f *feature) sync(ctx workflow.Context, r *flow.Request) (reply Reply, err error) {
	reply.Text, err = f.BeginSync(r)
	if reply.Text != "" || err != nil {
		return reply, err
	}
	stepCtx, cancel := until(ctx, func() bool { return f.Cancelled })
	defer cancel()
	joined, err := do(stepCtx, "Sync", steps.CatchUp,
		branch.Catching{Feature: f.Feature, Round: r.Serial, Target: r.Target, Approved: f.Approved, Complete: f.Complete()})
	if err != nil {
		f.stopJobs(ctx, branch.SyncJobs)
		return reply, err
	}
	reply.Text, err = f.Synced(r, joined)
	reply.Commit = f.Head
	return reply, err
}
