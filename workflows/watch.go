package workflows

import (
	"cmp"
	"encoding/json"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/flow"
)

// WatchInput starts a Watch.
type WatchInput struct {
	Feature Ref `json:"feature"`
}

// WatchID is the workflow id of a feature's Watch.
func WatchID(ref Ref) string { return ref.WorkflowID() + "/watch" }

// Watch looks at a feature's pull request until the feature ends, and signals it what has changed. It is a workflow of its own,
// so that weeks of looking leave the feature's history small.
func Watch(ctx workflow.Context, in WatchInput) error {
	hurry := workflow.GetSignalChannel(ctx, hurrySignal)
	var told string
	for looks, failures := 1, 0; ; looks++ {
		receiveAll(ctx, hurrySignal)
		looked, err := do(ctx, "Look at the pull request", steps.Look, in.Feature)
		if ctx.Err() != nil || err == nil && looked.WorkflowID == "" && hurry.Len() == 0 {
			return ctx.Err()
		}
		seen, _ := json.Marshal(looked.Sighting) //workflowcheck:ignore
		// What the feature could not act on when it first heard of it comes again now and then.
		again := looks%remindEvery == 0 && (len(looked.Extras) > 0 || looked.Sync.Commit != "")
		if looked.PR.URL != "" && (string(seen) != told || again) &&
			workflow.SignalExternalWorkflow(ctx, looked.WorkflowID, "", sightingSignal, looked.Sighting).Get(ctx, nil) == nil {
			told = string(seen)
		}
		if failures++; err == nil && looked.Error == "" {
			failures = 0
		}
		poll := cmp.Or(looked.Poll, time.Minute)
		wait := max(poll, flow.Backoff(poll, failures, longestPoll), looked.Until.Sub(workflow.Now(ctx)))
		if hurried, _ := workflow.AwaitWithOptions(ctx, workflow.AwaitOptions{Timeout: wait,
			TimerOptions: workflow.TimerOptions{Summary: "Until the next look"}}, func() bool { return hurry.Len() > 0 }); hurried {
			told = "" // it may be a new workflow that asks
		}
		if ctx.Err() == nil && hurry.Len() == 0 && (looks >= looksInARun || workflow.GetInfo(ctx).GetContinueAsNewSuggested()) {
			return workflow.NewContinueAsNewError(ctx, Watch, in)
		}
	}
}

// watch sees that a Watch runs, from the moment that there is a pull request.
func (f *feature) watch(ctx workflow.Context) {
	for {
		await(ctx, func() bool { return f.upToDate(ctx) && f.NeedsWatcher() })
		url := f.Delivery.PullRequest
		_, err := do(ctx, "Watch the pull request", steps.Refer, activities.Referral{WorkflowID: WatchID(f.Feature), Type: WatchType,
			Input: encode(WatchInput{Feature: f.Feature}), Signal: hurrySignal, Payload: json.RawMessage("null")})
		f.Watch.Watched = url
		if err != nil {
			f.Halt(pauseFor(err))
		}
	}
}
