package workflows

import (
	"errors"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/textutil"
)

// The timeouts, retries and caps of the workflows. Those that users set are in opening.Policy, and the few that an
// activity needs too are in its package.
const (
	// heartbeatTimeout is how soon a killed worker's steps are taken up again.
	heartbeatTimeout = 2 * time.Second
	// stepTimeout only has to outlast any job: a job's supervisor enforces the real limits, in awake time.
	stepTimeout = 90 * 24 * time.Hour

	// stuckAfter is how often one failure may come in a row.
	stuckAfter = 3
	// fastExit is the run below which a crash is likely to come again at once.
	fastExit = 10 * time.Second
	// maxLosses and maxOverloads cap the launches that cost no attempt: those that were killed from outside, and
	// those that the model's API could not serve.
	maxLosses    = 10
	maxOverloads = 12
	// maxConflicts caps the times that a task's commit comes back because others landed first.
	maxConflicts = 10
	// maxReworks caps a phase's rework for red checks, and maxReviews its rework for high findings.
	maxReworks = 3
	maxReviews = 3
	// maxLeadAnswers is how many of a task's questions the lead takes before they go to a person.
	maxLeadAnswers = 3
	// consultTries is how often a reviewer or the researcher is launched before the feature goes on without.
	consultTries = 2
	// finalDeliveries is how often the last delivery is tried before the feature ends without it.
	finalDeliveries = 4

	// leaseLife is how often a reservation's holder is checked for signs of life.
	leaseLife = time.Minute
	// askAgain is how soon a task finds out that the feature whose lease it waits for was terminated.
	askAgain = 15 * time.Second

	// crowdedHistory is the length at which launches are held to make a lull. A run is terminated at 51,200 events.
	crowdedHistory = 20_000
	// crowdedBytes is the same for size, of which the limit is 50 MB.
	crowdedBytes = 20 << 20

	// maxText bounds a person's text, and keptMessages and shownText its receipts, to keep the state small.
	maxText      = textutil.MaxText
	keptMessages = 100
	shownText    = 1000
	// keptReplies is how many Updates are remembered, should their senders try again.
	keptReplies = 20
	// keptReasons is how many tasks' reasons and questions are kept at length; the journal has them all.
	keptReasons = 100
)

// grown returns first doubled n-1 times, up to limit.
func grown(first time.Duration, n int, limit time.Duration) time.Duration {
	return min(first<<min(max(n-1, 0), 20), limit)
}

func crashBackoff(crashes int, ran time.Duration) time.Duration {
	if ran < fastExit {
		return grown(2*time.Second, crashes, 5*time.Minute)
	}
	return grown(time.Second, crashes, 5*time.Minute)
}

func overloadBackoff(overloads int) time.Duration {
	return grown(5*time.Second, overloads, 15*time.Minute)
}

// limitBackoff is the wait for a limit that does not say when it resets.
func limitBackoff(limits int) time.Duration { return grown(time.Minute, limits, 30*time.Minute) }

func pushBackoff(failures int) time.Duration { return grown(2*time.Second, failures, 15*time.Minute) }

// steps is how workflows name activities. It is never called.
var steps *activities.Activities

// start begins a step. A retry only attaches to what the last try left, so retries are quick and have no limit.
func start[In, Out any](ctx workflow.Context, summary string, step activity[In, Out], in In) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: summary, StartToCloseTimeout: stepTimeout, HeartbeatTimeout: heartbeatTimeout, WaitForCancellation: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, BackoffCoefficient: 1},
	}), step, in)
}

// do runs a step to its end.
func do[In, Out any](ctx workflow.Context, summary string, step activity[In, Out], in In) (out Out, err error) {
	err = start(ctx, summary, step, in).Get(ctx, &out)
	return out, err
}

// try runs a step that may well fail, with Temporal's retries.
func try[In, Out any](
	ctx workflow.Context, summary string, retries temporal.RetryPolicy, step activity[In, Out], in In,
) (out Out, err error) {
	ctx = workflow.WithActivityOptions(
		ctx,
		workflow.ActivityOptions{Summary: summary, StartToCloseTimeout: 45 * time.Second,
			RetryPolicy: &retries},
	)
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

// record writes to the journal and the event log, within the workflow task.
func record(ctx workflow.Context, records activities.Records) error {
	summary := "Write to the journal"
	if n := len(records.Events); n > 0 {
		last := records.Events[n-1]
		summary = plain(last.Type + " " + last.Task + " " + last.Text)
	}
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: 30 * time.Second,
		Summary:     summary,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumAttempts: 5}})
	return workflow.ExecuteLocalActivity(ctx, steps.Record, records).Get(ctx, nil)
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

// explain returns the cause and the plain text of a step's error.
func explain(err error) (Cause, string) {
	var failed *temporal.ApplicationError
	if !errors.As(err, &failed) {
		return Fault, err.Error()
	}
	switch failed.Type() {
	case activities.SetupError:
		return Setup, failed.Message()
	case activities.HookError:
		return Hook, failed.Message()
	case activities.CheckoutError:
		return Checkout, failed.Message()
	case activities.DiskError:
		return Disk, "the disk is full: " + failed.Message()
	}
	return Fault, failed.Message()
}
