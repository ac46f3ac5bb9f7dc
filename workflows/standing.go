package workflows

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// standing is how a feature stands as a whole.
type standing struct {
	State   State
	Reason  Reason
	Cause   Cause
	Detail  string
	Until   time.Time
	Settled bool
}

// judge says how the feature stands once all that can start has started.
func (f *featureRun) judge(ctx workflow.Context, a agenda) standing {
	wait := func(reason Reason, detail string) standing {
		return standing{State: FeatureWaiting, Reason: reason, Detail: detail, Settled: true}
	}
	switch moving := f.atWork() > 0 || f.closing != nil || f.exclusive; {
	case a.complete && f.Finished && a.milestone == nil && !moving && f.landing == nil:
		if f.Policy.Deliver && f.Delivery.Final != f.Head {
			return standing{State: FeatureRunning, Detail: "delivering"}
		}
		return standing{State: FeatureDone}
	case f.Hold != nil && !moving:
		s := wait(f.Hold.Reason, f.Hold.Detail)
		s.Cause, s.Settled = f.Hold.Cause, f.landing == nil && f.pushing == nil
		return s
	case moving || f.landing != nil || f.pushing != nil:
		return standing{State: FeatureRunning, Detail: f.doing()}
	case f.Gate != nil:
		return wait(ForGate, fmt.Sprintf("%s waits for a decision on %.10s", f.Gate.name(), f.Gate.Commit))
	}
	if len(a.ready) > 0 || a.milestone != nil {
		if f.overBudget() {
			return wait(ForBudget, fmt.Sprintf("the budget of $%.2f is spent", f.Policy.BudgetUSD))
		}
		if permit, until := f.permit(ctx, cmp.Or(f.Starved, store.Implement)); permit == nil {
			return standing{
				State:  FeatureWaiting,
				Reason: ForLimit,
				Until:  until,
				Detail: "the agent is at its usage limit",
			}
		}
		return standing{State: FeatureRunning, Detail: "waiting for files that another feature has reserved"}
	}
	if asking := f.ids(func(t *row) bool { return t.Question != "" }); len(asking) > 0 {
		return wait(ForQuestion, "a question waits for an answer: "+listed(asking))
	}
	if blocked := f.ids(func(t *row) bool { return t.State == TaskBlocked }); len(blocked) > 0 {
		return standing{State: FeatureBlocked, Detail: "blocked: " + listed(blocked), Settled: true}
	}
	s := wait(ForPause, "the chosen tasks have been run, and others are pending")
	s.Cause = Scope
	return s
}

func (f *featureRun) doing() string {
	if running := f.ids(func(t *row) bool { return t.crew != nil }); len(running) > 0 {
		for _, t := range f.teams {
			if t != nil && !t.crew.until.IsZero() {
				return "working on " + listed(running) + "; " + t.ID + " backs off until " + clock(t.crew.until)
			}
		}
		return "working on " + listed(running)
	}
	switch {
	case f.landing != nil:
		return "landing"
	case f.closing != nil && !f.Researched && f.Policy.Research:
		return "researching"
	case f.closing != nil:
		return "checking and reviewing the branch"
	}
	return "busy with the branch"
}

func (s *state) ids(chosen func(*row) bool) []string {
	var ids []string
	for _, t := range s.Tasks {
		if chosen(t) {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

func listed(ids []string) string { return textutil.Cut(strings.Join(ids, ", "), 300) }

// announce makes a standing the feature's. Where that is a new stop, the plan is brought up to date before anyone
// can see it, and people are told once.
func (f *featureRun) announce(ctx workflow.Context, s standing) {
	key := ""
	if s.Settled || s.Reason == ForLimit {
		key = textutil.Digest(string(s.State), string(s.Reason), s.Detail, clock(s.Until))
	}
	ending := s.State == FeatureDone || s.State == FeatureCancelled
	if f.standing = (standing{State: FeatureRunning, Detail: s.Detail}); s.State == FeatureDone &&
		f.Announced != string(FeatureDone) {
		f.Announced = string(FeatureDone)
		f.sync(ctx, nil)
	}
	if ending {
		return
	}
	if key != "" && key != f.Announced {
		f.Announced = key
		if s.Settled {
			f.sync(ctx, f.stop(s))
		}
		f.report(s)
	} else if key == "" && !f.exclusive && f.pushing == nil {
		f.Announced = ""
	}
	f.standing = s
	f.index(ctx)
}

func (f *featureRun) report(s standing) {
	text := f.Feature.Name + " waits: " + s.Detail
	switch {
	case s.State == FeatureBlocked:
		for _, t := range f.Tasks {
			if t.State == TaskBlocked {
				f.call("feature.blocked", "", fmt.Sprintf("%s is blocked at %s: %s", f.Feature.Name, t.ID, t.Reason))
				return
			}
		}
	case s.Reason == ForLimit:
		f.tell("feature.waiting", "", text+", until "+clock(s.Until))
	case s.Reason == ForGate || s.Reason == ForQuestion || s.Reason == ForPause && (s.Cause == "" || s.Cause == Scope):
		f.tell("feature.waiting", "", text) // the person has been called already, or brought this about
	default:
		f.call("feature.waiting", "", text)
	}
}

// stop returns what a plan's handoff entry says of a run that ends blocked.
func (f *featureRun) stop(s standing) *plan.Stop {
	if s.State != FeatureBlocked {
		return nil
	}
	stop := &plan.Stop{Total: len(f.Tasks), Done: len(f.ids((*row).finished))}
	for _, t := range f.Tasks {
		if t.State == TaskBlocked && len(stop.Blockers) < keptMessages {
			stop.Blockers = append(stop.Blockers, t.ID+": "+t.Reason)
		}
		if stop.Next == "" && !t.finished() {
			stop.Next = t.ID
		}
	}
	return stop
}

// sync has the plan show all that is known. A commit of marks alone leaves approvals and checks standing.
func (f *featureRun) sync(ctx workflow.Context, stop *plan.Stop) {
	f.flush(ctx)
	synced, err := do(ctx, "Write progress to the plan", steps.Sync,
		branch.Pause{Feature: f.Feature, Round: f.next(), Stop: stop})
	if err != nil {
		_, text := explain(err)
		f.tell("warning", "", "Progress was not written to the plan: "+text)
		return
	}
	if synced.From != f.Head || synced.Head == f.Head {
		return
	}
	if f.Gate != nil {
		f.Gate.Commit = synced.Head
	}
	if f.Approved == f.Head {
		f.Approved = synced.Head
	}
	if f.Head, f.poked = synced.Head, true; f.Finished {
		f.closed(milestone{final: true}, "ended")
	}
}
