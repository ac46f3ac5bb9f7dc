package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/textutil"
)

// writeOutbox passes on what the rules have decided: to the store, to the event log and to Reservations.
func (f *feature) writeOutbox(ctx workflow.Context) {
	for {
		await(ctx, func() bool { return !f.Written() })
		out := f.Outbox
		for _, task := range out.Releases {
			// With no Reservations running there is no lease to end.
			_ = workflow.SignalExternalWorkflow(ctx, activities.ReservationsID(f.Feature), "", releaseSignal, f.lease(task)).Get(ctx, nil)
		}
		var failure *flow.Pause
		if len(out.Decisions)+len(out.Events) > 0 {
			// A local activity gets the very slices, and the workflow's own must not change under it.
			err := record(ctx, activities.Records{Feature: f.Feature, Decisions: slices.Clone(out.Decisions),
				Events: slices.Clone(out.Events), Spend: f.Ledger.Spend})
			if err != nil {
				failure = new(pauseFor(err))
			}
		}
		f.Sent(out, failure)
		f.recorded = true
	}
}

// keepTime has a durable timer wake the workflow when the next wait ends. A wait for a person gets one too, which
// puts it on the Web UI's first screen.
func (f *feature) keepTime(ctx workflow.Context) {
	next := func() (time.Time, string) {
		at, why := f.Wake(workflow.Now(ctx))
		return at, cmp.Or(why, f.shown.waitsFor)
	}
	for {
		await(ctx, func() bool { _, why := next(); return why != "" })
		at, why := next()
		wait := waitForPerson
		if !at.IsZero() {
			wait = max(at.Sub(workflow.Now(ctx)), time.Millisecond)
		}
		timerCtx, cancel := until(ctx, func() bool { nowAt, nowWhy := next(); return !nowAt.Equal(at) || nowWhy != why })
		_ = sleep(timerCtx, wait, plain(why))
		cancel()
	}
}

// shown is what the Web UI has of the feature.
type shown struct {
	state                    State
	phase, details, waitsFor string
}

func (f *feature) toShow(ctx workflow.Context) shown {
	at := f.Shown(workflow.Now(ctx))
	finished, _, _ := f.Progress()
	s := shown{state: at.State, phase: f.CurrentPhase()}
	s.details = fmt.Sprintf("**%s**, %d of %d tasks finished, $%.2f spent\n\n```\n%s\n```", at.State, finished, len(f.Tasks),
		f.Ledger.Spend.USD, strings.ReplaceAll(strings.TrimSpace(s.phase+"\n"+at.Detail), "`", "'"))
	s.phase = cmp.Or(s.phase, f.shown.phase)
	if at.Settled && !f.Ended {
		s.waitsFor = "Your turn: " + at.Detail
	}
	return s
}

// show keeps the Web UI's details and the search attributes up to date.
func (f *feature) show(ctx workflow.Context) {
	for {
		await(ctx, func() bool { return f.upToDate(ctx) && f.shown != f.toShow(ctx) })
		before := f.shown
		f.shown = f.toShow(ctx)
		workflow.SetCurrentDetails(ctx, f.shown.details)
		if f.Indexed && (f.shown.state != before.state || f.shown.phase != before.phase) {
			keyword := temporal.NewSearchAttributeKeyKeyword
			_ = workflow.UpsertTypedSearchAttributes(ctx, keyword(RepositoryAttribute).ValueSet(textutil.Cut(f.Repo, 250)),
				keyword(FeatureAttribute).ValueSet(f.Name), keyword(StateAttribute).ValueSet(string(f.shown.state)),
				keyword(PhaseAttribute).ValueSet(textutil.Cut(f.shown.phase, 250)))
		}
	}
}

// status answers the query.
func (f *feature) status(ctx workflow.Context) Status {
	status := f.Status(workflow.Now(ctx))
	status.WorkflowID = f.workflowID
	if !f.Opened {
		status.Detail = "opening"
	}
	return status
}
