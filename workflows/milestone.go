package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/advisor"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/lifecycle"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// The values of the setting `gate`.
const (
	gateNone  = "none"
	gatePhase = "phase"
	gateFinal = "final"
)

// reach takes the branch through a milestone: checks, reviews, gate. Any of them may call for rework, after which
// the milestone is due again.
func (f *featureRun) reach(ctx workflow.Context, m milestone) {
	f.alone(ctx, func(ctx workflow.Context) {
		if !f.inspect(ctx, m) || ctx.Err() != nil {
			return
		}
		gated := f.Policy.Gate == gatePhase || f.Policy.Gate == gateFinal && m.final
		if news := f.Head != f.Approved; !news || !gated && !m.final {
			f.pass(m, "")
		} else if f.review(ctx, m) && ctx.Err() == nil {
			if gated {
				f.openGate(ctx, m)
			} else {
				f.pass(m, "")
			}
		}
	})
}

// alone runs work beside which no task starts and nothing lands, unless it still waits for a launch.
func (f *featureRun) alone(ctx workflow.Context, work func(workflow.Context)) {
	if f.Starved != "" {
		if permit, _ := f.permit(ctx, f.Starved); permit == nil {
			return
		}
	}
	f.Starved = ""
	f.closing = f.spawn(ctx, func(ctx workflow.Context) {
		work(ctx)
		f.closing = nil
	})
}

// phaseOf returns the phase that a milestone's rework goes in.
func (s *state) phaseOf(m milestone) int {
	if i := s.phase(m.phase); i >= 0 && !m.final {
		return i
	}
	return len(s.Phases) - 1
}

// inspect reports whether the milestone's checks pass.
func (f *featureRun) inspect(ctx workflow.Context, m milestone) bool {
	checks := f.Policy.Checks
	key := func() string { return textutil.Digest(f.Head, m.phase, strconv.FormatBool(m.final), checks) }
	if f.Examined.Checked == key() {
		return true
	}
	f.flush(ctx)
	occasion, label := store.OnPhase, "the checks of "+m.phase
	if m.final {
		occasion, label = store.OnFinal, "the final checks"
	}
	inspection, err := do(ctx, "Run "+label, steps.Inspect,
		branch.Milestone{Feature: f.Feature, Round: f.next(), Phase: m.phase, Final: m.final})
	if err != nil {
		f.abandon(ctx, err, branch.InspectJobs)
		return false
	}
	if f.Head = inspection.Commit; f.rewritten(inspection.Rewritten) {
		return false
	}
	if inspection.Failure == "" {
		f.Examined.Checked = key()
		return true
	}
	p := f.Phases[f.phaseOf(m)]
	t := f.addRework(m, store.Entry{Role: occasion, Title: "Make " + label + " pass"})
	if p.CheckRounds++; p.CheckRounds > maxReworks {
		f.block(t, fmt.Sprintf("%s are still red after %d rounds of rework: %s", label, maxReworks, inspection.Failure))
	}
	return false
}

// rewritten takes in what someone has done to landed commits, and reports whether a task has to run again.
func (f *featureRun) rewritten(works []flow.Work) (dropped bool) {
	for _, work := range works {
		switch t := f.task(work.Task); {
		case t == nil:
			dropped = dropped || work.Commit == "" // so Inspect ran no check
		case work.Commit != "":
			t.State, t.Commit = TaskDone, work.Commit
		default:
			f.tell("warning", t.ID,
				fmt.Sprintf("its commit %.10s is no longer on %s, so it runs again", t.Commit, f.Feature.Branch()))
			f.reopen(t, "")
			dropped = true
		}
	}
	return dropped
}

// abandon cleans up after a step that failed, or that a pause cancelled.
func (f *featureRun) abandon(ctx workflow.Context, err error, jobs string) {
	if ctx.Err() == nil {
		f.Hold = cmp.Or(f.Hold, holdOn(err))
	}
	f.stopJobs(ctx, jobs)
}

func (f *featureRun) stopJobs(ctx workflow.Context, jobs string) {
	if spend, err := do(lasting(ctx), "Stop what is left", steps.Stop,
		lifecycle.Stoppage{Feature: f.Feature, Folders: []string{jobs}}); err == nil {
		f.count(spend)
	}
}

// addRework adds a task at the end of a milestone's phase. An entry with no text gets the failure or the findings.
func (f *featureRun) addRework(m milestone, entry store.Entry) *row {
	for f.Reworks++; f.task(lifecycle.ReworkID(f.Reworks)) != nil; { // a plan may have such an id of its own
		f.Reworks++
	}
	t := &row{
		State: TaskPending,
		Task: lifecycle.Task{ID: lifecycle.ReworkID(f.Reworks), Title: entry.Title, Phase: f.phaseOf(m),
			Stage: lifecycle.ReworkStage, Rework: true},
	}
	entry.Kind, entry.Task, entry.Phase, entry.Commit = store.Rework, t.ID, f.Phases[t.Phase].Name, f.Head
	f.note(entry)
	f.tell("task.added", t.ID, t.Title)
	if f.Tasks = append(f.Tasks, t); len(f.Scope.Only) > 0 {
		f.Scope.Only = append(f.Scope.Only, t.ID)
	}
	f.sortTasks()
	return t
}

// review has the reviewers look at the branch side by side, and reports whether the milestone may go on.
func (f *featureRun) review(ctx workflow.Context, m milestone) bool {
	if f.Examined.Commit != f.Head {
		f.Examined.Commit, f.Examined.Reviews = f.Head, nil
	}
	var reviewers []string
	for _, p := range f.Phases {
		if p.Name == m.phase || f.Policy.Gate != gatePhase || m.phase == "" {
			reviewers = append(reviewers, p.Review...)
		}
	}
	slices.Sort(reviewers)
	reviewers = slices.Compact(reviewers)
	seen := func(name string) int {
		return slices.IndexFunc(f.Examined.Reviews, func(r review) bool { return r.Reviewer == name })
	}
	group := workflow.NewWaitGroup(ctx)
	for _, name := range reviewers {
		if seen(name) < 0 {
			group.Add(1)
			workflow.Go(ctx, func(ctx workflow.Context) {
				defer group.Done()
				f.reviewBy(ctx, m, name)
			})
		}
	}
	group.Wait(lasting(ctx))
	var high int
	var signatures []string
	for _, name := range reviewers {
		if seen(name) < 0 {
			return false
		}
		r := f.Examined.Reviews[seen(name)]
		high, signatures = high+r.High, append(signatures, r.Signature)
	}
	p, findings := f.Phases[f.phaseOf(m)], textutil.Digest(signatures...)
	switch last := f.task(lifecycle.ReworkID(f.Reworks)); {
	case high == 0:
	case p.ReviewRounds >= maxReviews || findings == p.Findings || p.ReviewRounds > 0 && last != nil && last.State != TaskDone:
		f.tell("warning", "", fmt.Sprintf("Rework has ended with high findings open (%d); `pawl report` lists them", high))
	default:
		p.ReviewRounds, p.Findings = p.ReviewRounds+1, findings
		f.addRework(m, store.Entry{Role: store.Review, Title: "Mend what the reviewers found"})
		return false
	}
	return true
}

func (f *featureRun) reviewBy(ctx workflow.Context, m milestone, name string) {
	advice, ended := f.consult(ctx,
		advisor.Consultation{Role: store.Review, Reviewer: name, Phase: m.phase, From: f.Approved, To: f.Head})
	if !ended {
		return
	}
	r := review{Reviewer: name, High: advice.High, Signature: advice.Signature,
		Failed: advice.Kind != agent.Done && advice.Kind != agent.Noop && advice.High == 0}
	f.Examined.Reviews, f.poked = append(f.Examined.Reviews, r), true
	kind := "review.done"
	if r.Failed {
		kind = "warning"
	}
	f.tell(kind, "", strings.TrimSuffix(r.verdict()+": "+textutil.Line(advice.Note, 300), ": "))
}

func (r review) verdict() string {
	switch {
	case r.Failed:
		return "The " + r.Reviewer + " review did not complete"
	case r.High == 1:
		return "The " + r.Reviewer + " review has 1 high finding"
	}
	return fmt.Sprintf("The %s review has %d high findings", r.Reviewer, r.High)
}

func (f *featureRun) openGate(ctx workflow.Context, m milestone) {
	gate := &GateStatus{Commit: f.Head, Phase: m.phase, From: f.Approved, Final: m.final}
	text := fmt.Sprintf("%s: %s waits for your decision on %.10s, and no check is red.", f.Feature.Name, gate.name(),
		f.Head)
	for _, r := range f.Examined.Reviews {
		text += " " + r.verdict() + "."
	}
	if advice, ok := f.lead(ctx,
		advisor.Consultation{Trigger: advisor.OnGate, Phase: m.phase, From: f.Approved, To: f.Head}); ok {
		text += " The lead says: " + textutil.Line(advice.Note, 600)
	}
	if ctx.Err() == nil {
		gate.ID, f.Gate = "gate-"+strconv.Itoa(f.next()), gate
		f.call("gate.opened", "", text+" `pawl review` shows the evidence.")
	}
}

// pass closes a milestone. how is "approved" where a person did.
func (f *featureRun) pass(m milestone, how string) {
	if m.final {
		f.Finished, how = true, cmp.Or(how, "ended")
	}
	if i := f.phase(m.phase); i >= 0 {
		f.Phases[i].Due, f.Phases[i].CheckRounds, f.Phases[i].ReviewRounds, f.Phases[i].Findings = false, 0, 0, ""
		f.tell("phase.done", "", m.phase)
	}
	if f.phaseEnded = !m.final; how != "" {
		f.Approved = f.Head
	}
	f.closed(m, how)
}

func (s *state) closed(m milestone, how string) {
	if m.final {
		m.phase = ""
	}
	s.note(store.Entry{Kind: store.Closed, Phase: m.phase, Commit: s.Head, Title: how, Text: s.Policy.Checks})
}
