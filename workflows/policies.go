package workflows

import (
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/textutil"
)

// The timeouts and retries of the workflows. The caps that the rules go by are in flow.
const (
	// heartbeatTimeout is how soon a killed worker's steps are taken up again.
	heartbeatTimeout = 2 * time.Second
	// stepTimeout only has to outlast any job: a job's supervisor enforces the real limits, in awake time.
	stepTimeout = 90 * 24 * time.Hour
	// placeTimeout and noticeTimeout bound one try of those steps.
	placeTimeout, noticeTimeout = 5 * time.Second, 45 * time.Second
	// gatherTime is how long a landing that needs the checks waits for other teams' commits, to check them together.
	gatherTime = time.Second
	// waitForPerson is the length of the timer that shows such a wait. Nothing happens when it fires.
	waitForPerson = 30 * 24 * time.Hour

	// fastExit is the run below which a crash is likely to come again at once.
	fastExit = 10 * time.Second
	// maxLosses and maxOverloads cap the launches that do not count as attempts: those that were killed from outside,
	// and those that the model's API could not serve.
	maxLosses    = 10
	maxOverloads = 12
	// consultTries is how often a reviewer or the researcher is launched before it counts as failed.
	consultTries = 2

	// leaseLife is how often a reservation's holder is checked for signs of life.
	leaseLife = time.Minute

	// crowdedHistory and crowdedBytes are where busy teams are let run dry. A run is terminated at 51,200 events or 50 MB.
	crowdedHistory = 20_000
	crowdedBytes   = 20 << 20

	// looksInARun bounds a Watch's history, remindEvery is how many looks pass before it repeats itself, and longestPoll is how far it
	// backs off from a forge that fails.
	looksInARun, remindEvery = 200, 10
	longestPoll              = 15 * time.Minute

	// keptReplies is how many Updates are remembered, should their senders try again.
	keptReplies = 20
)

// DeliverStep is the one key of Snapshot.CutOff that is no role.
const DeliverStep = "deliver"

// The signals between pawl's own workflows.
const (
	// checkpointSignal goes from a Task to its Feature, and clearanceSignal is the reply.
	checkpointSignal, clearanceSignal = "checkpoint", "clearance"
	// sightingSignal goes from a Watch to its Feature.
	sightingSignal = "sighting"
	// hurrySignal cuts a Task's backoff, or a Watch's wait, short.
	hurrySignal = "hurry"
	// spentSignal settles the Operator's permit.
	spentSignal = "spent"
	// releaseSignal ends a lease, and releasedSignal tells the features that wait.
	releaseSignal, releasedSignal = "release", "released"
)

func crashBackoff(crashes int, ran time.Duration) time.Duration {
	if ran < fastExit {
		return flow.Backoff(2*time.Second, crashes, 5*time.Minute)
	}
	return flow.Backoff(time.Second, crashes, 5*time.Minute)
}

func overloadBackoff(overloads int) time.Duration {
	return flow.Backoff(5*time.Second, overloads, 15*time.Minute)
}

// steps is how workflows name activities. It is never called.
var steps *activities.Activities

// do runs a step to its end. A retry only attaches to what the last try left, so retries are quick and have no limit.
func do[In, Out any](ctx workflow.Context, summary string, step activity[In, Out], in In) (out Out, err error) {
	err = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: plain(summary), StartToCloseTimeout: stepTimeout, HeartbeatTimeout: heartbeatTimeout, WaitForCancellation: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, BackoffCoefficient: 1},
	}), step, in).Get(ctx, &out)
	return out, err
}

// doQuickly begins a step within the workflow task, which saves three trips to the server. One that does not end
// there goes on as an ordinary activity. The first part is never cancelled, since nothing would wait for it to stop.
func doQuickly[In, Out any](
	ctx workflow.Context, summary string, first activity[In, activities.Tried[Out]], step activity[In, Out], in In,
) (Out, error) {
	var tried activities.Tried[Out]
	if ctx.Err() == nil {
		local := workflow.WithLocalActivityOptions(lasting(ctx), workflow.LocalActivityOptions{Summary: plain(summary), StartToCloseTimeout: stepTimeout})
		_ = workflow.ExecuteLocalActivity(local, first, in).Get(local, &tried)
	}
	if tried.Result == nil {
		return do(ctx, summary, step, in)
	}
	return *tried.Result, nil
}

// try runs a step that may well fail, with Temporal's retries.
func try[In, Out any](ctx workflow.Context, summary string, timeout time.Duration, retries temporal.RetryPolicy, step activity[In, Out], in In) (out Out, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{Summary: summary, StartToCloseTimeout: timeout, RetryPolicy: &retries})
	err = workflow.ExecuteActivity(ctx, step, in).Get(ctx, &out)
	return out, err
}

func placeRetries() temporal.RetryPolicy {
	return temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, BackoffCoefficient: 1, MaximumAttempts: 60}
}

func noticeRetries() temporal.RetryPolicy {
	return temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 3, MaximumInterval: 10 * time.Minute,
		MaximumAttempts: activities.NoticeAttempts}
}

// shownEvents are the events after which a write to the store is named, since the Web UI's timeline shows a local
// activity by its type alone.
func shownEvents() []string {
	return []string{"feature.started", "feature.waiting", "feature.blocked", "feature.resumed", "feature.done", "feature.cancelled",
		"task.done", "task.added", "task.blocked", "task.continued", "task.retried", "task.skipped", "task.undone", "phase.done",
		"review.done", "gate.opened", "gate.approved", "question.asked", "question.answered", "message.queued", "message.delivered",
		"limit.reached", "budget.warning", "delivery.done", "delivery.failed", "warning",
		"branch.synced", "pr.merged", "pr.closed"}
}

// record writes to the journal and the event log, within the workflow task.
func record(ctx workflow.Context, records activities.Records) error {
	name, summary := "Record", "Write to the journal"
	for _, event := range records.Events {
		if slices.Contains(shownEvents(), event.Type) {
			name, summary = event.Type, plain(event.Task+" "+event.Text)
		}
	}
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: 30 * time.Second, Summary: summary,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumAttempts: 5}})
	return workflow.ExecuteLocalActivity(ctx, name, records).Get(ctx, nil)
}

// plain makes a user's text a summary, which the Web UI reads as Markdown.
func plain(text string) string {
	var escaped strings.Builder
	for _, c := range textutil.Line(text, 150) {
		if strings.ContainsRune("\\`*_[]<>~", c) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(c)
	}
	return escaped.String()
}

func sleep(ctx workflow.Context, d time.Duration, summary string) error {
	return workflow.NewTimerWithOptions(ctx, d, workflow.TimerOptions{Summary: summary}).Get(ctx, nil)
}

// lasting returns a context in which to finish up after a cancellation.
func lasting(ctx workflow.Context) workflow.Context {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	return ctx
}

// await returns once the condition holds, or ctx is cancelled.
func await(ctx workflow.Context, condition func() bool) { _ = workflow.Await(ctx, condition) }

// until returns a context that is cancelled once the condition holds.
func until(ctx workflow.Context, condition func() bool) (workflow.Context, workflow.CancelFunc) {
	ctx, cancel := workflow.WithCancel(ctx)
	if condition() {
		cancel()
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		await(ctx, condition)
		cancel()
	})
	return ctx, cancel
}
