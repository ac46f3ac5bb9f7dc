package workflows

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/step/lifecycle"
)

// moveToHost continues as new on the queue of the host that has the repository, with the messages that have come.
func (f *featureRun) moveToHost(ctx workflow.Context, in Input) error {
	if !filepath.IsAbs(in.Repo) {
		return refuse(fmt.Sprintf(`"repo" must be an absolute path, not %q; a feature's input looks like `+
			`{"repo": "/abs/path", "plan": "docs/plan.md"}`, in.Repo))
	}
	host, err := try(ctx, "Find the repository's host", placeRetries(), steps.Place,
		activities.Placement{Repo: in.Repo, Host: in.Host, Queue: HostQueue(in.Host)})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		_, text := explain(err)
		return refuse(text)
	}
	in.Host = host
	return f.continueAs(workflow.WithWorkflowTaskQueue(ctx, HostQueue(host)), in)
}

func (f *featureRun) continueAs(ctx workflow.Context, in Input) (err error) {
	f.collectSignals(ctx)
	if in.Carried, err = f.carried(); err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(workflow.WithWorkflowTaskTimeout(ctx, activities.WorkflowTaskTimeout),
		FeatureType, in)
}

// open opens the feature, or fails the workflow with the reason, once all who wait have heard it.
func (f *featureRun) open(ctx workflow.Context, in Input) error {
	f.Feature.Instance = activities.Instance(workflow.GetInfo(ctx).FirstRunID)
	if f.refusal = f.load(ctx, in); f.refusal != nil {
		f.ended = true
		_ = workflow.Await(lasting(ctx), func() bool { return workflow.AllHandlersFinished(ctx) })
		return f.refusal
	}
	f.Opened = true
	if in.Paused {
		f.Visiting = in.Parcel != ""
		f.Hold = &hold{Reason: ForPause, Detail: "paused"}
		return nil
	}
	left := len(slices.DeleteFunc(slices.Clone(f.Tasks), (*row).finished))
	f.tell("feature.started", "",
		fmt.Sprintf("%s: %d of %d tasks to do, on %s", f.Feature.Name, left, len(f.Tasks), f.Feature.Branch()))
	return nil
}

// load reads the plan, the settings and the branch, for the first run or a later one.
func (f *featureRun) load(ctx workflow.Context, in Input) error {
	if in.fault != "" {
		return refuse(in.fault)
	}
	request := request.Request{Repo: in.Repo, Plans: in.Plans, Name: in.Name, Flags: in.Flags, From: in.From, Only: in.Only,
		SkipBlockers: in.SkipBlockers, Fresh: in.Fresh, IncludeDirty: in.IncludeDirty}
	if in.Plan != "" {
		request.Plans = slices.Concat([]string{in.Plan}, in.Plans)
	}
	if f.Opened {
		request.Repo, request.Name = cmp.Or(in.Repo, f.Repo), f.Feature.Name
	}
	opened, err := do(
		ctx,
		"Read the plan and the settings",
		steps.Open,
		lifecycle.Request{Request: request, Parcel: in.Parcel,
			WorkflowID: f.workflowID, Instance: f.Feature.Instance, Round: f.next(), Reload: f.Opened},
	)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		_, text := explain(err)
		return temporal.NewNonRetryableApplicationError(text, activities.FaultError, nil)
	case opened.Refusal != "":
		return refuse(opened.Refusal)
	}
	if !f.Opened {
		f.Head, f.Approved, f.Finished, f.Researched = opened.Head, opened.Approved, opened.Finished, opened.Researched
		f.Repeat = opened.Finished
	}
	if f.closing != nil && opened.Policy.Checks != f.Policy.Checks {
		f.closing() // the milestone starts again, with the new checks
	}
	if f.Opened && f.closing == nil && (opened.Head != f.Head || opened.Policy.Checks != f.Policy.Checks) {
		f.moved(opened.Head)
	}
	f.Feature, f.Repo, f.Policy, f.Indexed, f.Restless = opened.Feature, opened.Repo, opened.Policy, opened.Indexed, opened.Restless
	f.count(opened.Spend)
	f.takeIn(opened.Outline)
	f.choose(opened)
	return nil
}

// choose takes in what a run says to work on. To name a blocked task is to retry it.
func (f *featureRun) choose(opened lifecycle.Opened) {
	earlier := f.Scope
	f.Scope = scope{From: opened.From, SkipBlockers: opened.SkipBlockers}
	switch {
	case opened.Only == "":
	case !f.working():
		f.Scope.Only = []string{opened.Only}
	case len(earlier.Only) > 0: // runs side by side each add their task
		f.Scope.Only = append(earlier.Only, opened.Only)
	default: // a run of the whole plan is under way, and will come to it
		f.Scope = earlier
	}
	if t := f.task(cmp.Or(opened.From, opened.Only)); t != nil && t.State == TaskBlocked &&
		(!t.Taken || opened.From != "") {
		f.reopen(t, "")
	}
	// A gate stands for one state of the plan and the settings.
	if f.Gate != nil {
		at, order := f.phase(f.Gate.Phase), f.order()
		pending := slices.ContainsFunc(f.Tasks, func(t *row) bool {
			return t.State == TaskPending && (f.Gate.Final || t.Phase == at) && t.Counters.Iteration == 0 &&
				!order.isStuck(t)
		})
		if f.Policy.Gate == gateNone || f.Policy.Gate == gateFinal && !f.Gate.Final || pending || at < 0 && !f.Gate.Final {
			f.Gate = nil
		}
	}
}

// moved notes that the branch has a new tip, which no approval or final check has seen.
func (f *featureRun) moved(head string) {
	f.Head, f.Gate, f.Finished, f.Repeat = head, nil, false, false
}

func (f *featureRun) lull(ctx workflow.Context) bool {
	return f.busy == 0 && workflow.AllHandlersFinished(ctx)
}

func (f *featureRun) crowded(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return f.busy > 0 && (info.GetCurrentHistoryLength() > crowdedHistory || info.GetCurrentHistorySize() > crowdedBytes)
}

// dueToRenew reports whether to continue as new now: that ends live children and fails Updates in flight.
func (f *featureRun) dueToRenew(ctx workflow.Context) bool {
	wanted := f.phaseEnded || f.Restless && f.acted || workflow.GetInfo(ctx).GetContinueAsNewSuggested()
	return wanted && f.lull(ctx) && !f.cancelled && !f.asked() // the next run would not hear of a cancellation
}

// quietTask waits for a workflow task of its own, and reports whether nothing else has come in it. The server fails
// a task that continues as new beside a late signal, and with it any Update that the task had answered.
func (f *featureRun) quietTask(ctx workflow.Context) bool {
	f.poked, f.standing = false, standing{State: FeatureRunning}
	_ = sleep(ctx, time.Millisecond, "Before continuing as new")
	return !f.poked && f.lull(ctx) && !f.asked() && !f.signalsWait(ctx)
}

func (f *featureRun) renew(ctx workflow.Context) error {
	return f.continueAs(ctx, Input{Repo: f.Repo, Name: f.Feature.Name})
}

func (f *featureRun) mayEnd(ctx workflow.Context, s standing) bool {
	return (s.State == FeatureDone || s.State == FeatureCancelled) && f.lull(ctx) && !f.poked && len(f.Inbox) == 0
}

// end marks the feature as ended, and only then tells of it.
func (f *featureRun) end(ctx workflow.Context, s standing) (Result, error) {
	f.ended = true
	for _, t := range f.Tasks {
		if f.release(ctx, t); t.State == TaskRunning {
			t.State = TaskPending
		}
	}
	f.undelivered("")
	f.Gate, s.Settled = nil, true
	last := f.statusAt(s)
	status, err := json.Marshal(last) //workflowcheck:ignore
	if err != nil {
		return Result{}, err
	}
	f.flush(ctx)
	if _, err := do(ctx, "Close the feature", steps.Close,
		lifecycle.Ending{Feature: f.Feature, State: string(s.State), Status: status}); err != nil {
		_, text := explain(err)
		f.tell("warning", "", "The feature's last status was not stored: "+text)
	}
	f.standing = s
	f.index(ctx)
	if (f.Repeat || f.Visiting) && f.Delivery.Error == "" { // people have heard of this ending before
		f.tell("feature."+string(s.State), "", f.farewell(s))
	} else {
		f.call("feature."+string(s.State), "", f.farewell(s))
	}
	// A signal that came meanwhile still gets its receipt, or its refusal.
	for f.flush(ctx); f.collectSignals(ctx); f.flush(ctx) {
		f.readInbox(ctx)
		_ = workflow.Await(ctx, func() bool { return f.lull(ctx) })
	}
	if s.State == FeatureCancelled {
		return Result{}, temporal.NewCanceledError()
	}
	return Result{Feature: f.Feature.Name, Branch: f.Feature.Branch(), Commit: f.Head, CostUSD: f.Spend.USD}, nil
}

func (f *featureRun) farewell(s standing) string {
	done := len(slices.DeleteFunc(slices.Clone(f.Tasks), func(t *row) bool { return t.State != TaskDone && t.State != TaskNoop }))
	text := fmt.Sprintf("%s is %s: %d of %d tasks are on %s", f.Feature.Name, s.State, done, len(f.Tasks),
		f.Feature.Branch())
	if f.Delivery.Error != "" {
		text += ", but it was not delivered: " + f.Delivery.Error
	} else if f.Delivery.PullRequest != "" {
		text += ", and in " + f.Delivery.PullRequest
	}
	return text
}
