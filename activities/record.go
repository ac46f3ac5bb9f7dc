package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/notify"
	"github.com/pawl/pawl/internal/step/lifecycle"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// Records are a workflow's decisions, for the journal and the event log.
type Records struct {
	Feature   store.Ref       `json:"feature"`
	Decisions []flow.Decision `json:"decisions,omitempty"`
	Events    []flow.Event    `json:"events,omitempty"`
	// Spend is what the workflow knows to be spent.
	Spend cost.Spend `json:"spend,omitzero"`
}

// NoticeType is the workflow that carries one notice to one notifier.
const NoticeType = "Notice"

// NoticeAttempts is how often a notice is sent before it is given up.
const NoticeAttempts = 10

// Posting is one notice for one notifier.
type Posting struct {
	Feature store.Ref `json:"feature"`
	// Notifier is the id of one in the setting `notify`, which the user may reorder meanwhile.
	Notifier string        `json:"notifier"`
	Notice   notify.Notice `json:"notice"`
}

// Record writes records once, and starts a Notice for each event that a notifier wants. It is a local activity.
func (a *Activities) Record(ctx context.Context, in Records) (None, error) {
	f, err := a.workspaces.Open(in.Feature)
	if err == nil {
		err = a.record(ctx, f, in)
	}
	if disk.Full(err) {
		return None{}, temporal.NewNonRetryableApplicationError(err.Error(), DiskError, nil)
	}
	fault.Point("recorded")
	return None{}, err
}

func (a *Activities) record(ctx context.Context, f *workspace.Feature, in Records) error {
	events := make([]store.Event, len(in.Events))
	for i, e := range in.Events {
		events[i] = store.Event{ID: e.ID, Type: e.Type, Task: e.Task, Text: e.Text, Attention: e.Attention}
	}
	// People must hear of a full disk above all, so the notices go out whatever became of the files.
	err := errors.Join(lifecycle.Record(f, in.Decisions, in.Spend), f.Emit(events...))
	for _, event := range events {
		err = errors.Join(err, a.announce(ctx, f, event))
		if event.Type == "feature.waiting" && f.Stopped() { // the workflow has the pause now
			err = errors.Join(err, f.SetStopped(false))
		}
	}
	return err
}

// heard passes on an event that a step has emitted. The step does not depend on that.
func (a *Activities) heard(f *workspace.Feature, event store.Event) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if err := a.announce(ctx, f, event); err != nil {
		a.deps.Log.Warn("a notice was not started", "feature", f.Name, "type", event.Type, "error", err)
	}
}

func (a *Activities) announce(ctx context.Context, f *workspace.Feature, event store.Event) error {
	if f.Spec == nil {
		return nil
	}
	a.deps.Log.Info("event", "repository", f.Spec.Repo, "feature", f.Name, "type", event.Type, "task", event.Task)
	if a.deps.Metrics != nil {
		a.deps.Metrics.WithTags(map[string]string{"event": event.Type}).Counter("pawl_events").Inc(1)
	}
	notice := notify.Notice{ID: textutil.Digest(event.ID), Type: event.Type, Feature: f.Name, Text: f.Mask(event.Text),
		Repo: f.Spec.Repo, Branch: f.Branch(), Task: event.Task, Ticket: f.Spec.Plan.Ticket, Time: time.Now(),
		Attention: event.Attention}
	for _, target := range f.Spec.Settings.Notify {
		if !target.Wants(notice) {
			continue
		}
		_, err := a.deps.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: fmt.Sprintf("%s/notice/%s-%s", f.WorkflowID(), notice.ID, target.ID()), TaskQueue: a.deps.Queue,
			WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
			StaticSummary:         event.Type + " to " + f.Brief(target.String()),
		}, NoticeType, Posting{Feature: f.Ref, Notifier: target.ID(), Notice: notice})
		if started := (*serviceerror.WorkflowExecutionAlreadyStarted)(nil); err != nil && !errors.As(err, &started) {
			return err
		}
	}
	return nil
}

const noticeFailed = "notice.failed"

// Post sends a notice. Its retries are Temporal's, so that they outlast the service.
func (a *Activities) Post(ctx context.Context, in Posting) (None, error) {
	f, err := a.workspaces.Open(in.Feature)
	if err != nil || f.Spec == nil {
		return None{}, err
	}
	i := slices.IndexFunc(f.Spec.Settings.Notify, func(target notify.Target) bool { return target.ID() == in.Notifier })
	if i < 0 { // it has left the settings
		return None{}, nil
	}
	target := f.Spec.Settings.Notify[i]
	err = a.deps.Sender.Send(ctx, target, in.Notice, f.Spec.Repo, f.Env)
	if err == nil {
		return None{}, nil
	}
	var options temporal.ApplicationErrorOptions
	if failed := (*notify.Error)(nil); errors.As(err, &failed) {
		options.NonRetryable, options.NextRetryDelay = failed.Permanent, failed.RetryAfter
	}
	failure := temporal.NewApplicationErrorWithOptions(f.Brief(err.Error()), "notifier", options)
	if in.Notice.Type == noticeFailed { // or a broken notifier would be told of its failures for ever
		return None{}, failure
	}
	outlook := "it will be tried again"
	if options.NonRetryable || activity.GetInfo(ctx).Attempt >= NoticeAttempts {
		outlook = "it is given up"
	}
	f.Tell("notice/"+in.Notice.ID+"/"+in.Notifier+"/"+outlook, noticeFailed, in.Notice.Task,
		fmt.Sprintf("The notice %s did not reach %s (%s); %s.", in.Notice.Type, target, f.Brief(err.Error()), outlook))
	return None{}, failure
}
