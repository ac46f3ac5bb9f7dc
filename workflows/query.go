package workflows

import (
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/textutil"
)

// index shows the feature's standing in the Web UI, when that has changed.
func (f *featureRun) index(ctx workflow.Context) {
	current := ""
	if i := slices.IndexFunc(f.Tasks, func(t *row) bool { return !t.finished() }); i >= 0 {
		current = f.Phases[f.Tasks[i].Phase].Name
	}
	if f.Gate != nil {
		current = f.Gate.Phase
	}
	s := f.standing
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("**%s**, %d of %d tasks finished, $%.2f spent\n\n```\n%s\n```", s.State,
		len(f.ids((*row).finished)), len(f.Tasks), f.Spend.USD, strings.ReplaceAll(current+"\n"+s.Detail, "`", "'")))
	if key := string(s.State) + current; f.Indexed && key != f.indexed {
		f.indexed = key
		keyword := temporal.NewSearchAttributeKeyKeyword
		_ = workflow.UpsertTypedSearchAttributes(ctx, keyword(RepositoryAttribute).ValueSet(textutil.Cut(f.Repo, 250)),
			keyword(FeatureAttribute).ValueSet(f.Feature.Name), keyword(StateAttribute).ValueSet(string(s.State)),
			keyword(PhaseAttribute).ValueSet(current))
	}
}

// status answers the query.
func (f *featureRun) status() (Status, error) {
	if f.poked && !f.ended { // the loop is yet to see a change
		return f.statusAt(standing{State: FeatureRunning}), nil
	}
	return f.statusAt(f.standing), nil
}

func (f *featureRun) statusAt(s standing) Status {
	status := Status{Feature: f.Feature.Name, WorkflowID: f.workflowID, Branch: f.Feature.Branch(), State: s.State,
		Reason: s.Reason, Cause: s.Cause, Detail: s.Detail, Until: s.Until, Settled: s.Settled, CostUSD: f.Spend.USD,
		Spend: f.Spend, BudgetUSD: f.Policy.BudgetUSD, BudgetGiven: f.Policy.BudgetGiven, Commit: f.Head, Gate: f.Gate,
		Phases: []string{}, Tasks: make([]TaskStatus, 0, len(f.Tasks)), Questions: []QuestionStatus{},
		Messages: append([]MessageStatus{}, f.Messages...), Billing: f.Spend.Billing(f.Policy.Payment)}
	if f.Policy.Deliver {
		status.Delivery = &f.Delivery.DeliveryStatus
	}
	for _, p := range f.Phases {
		status.Phases = append(status.Phases, p.Name)
	}
	for _, t := range f.Tasks {
		shown := TaskStatus{
			ID:                 t.ID,
			Title:              t.Title,
			State:              t.State,
			Phase:              t.Phase,
			Attempts:           t.Counters.Attempts,
			Continuations:      t.Counters.Continuations,
			Commit:             t.Commit,
			Reason:             t.Reason,
			Unchecked:          t.Unchecked,
			Held:               t.Held,
			OutOfContinuations: t.OutOfContinuations,
			Taken:              t.Taken,
			Holds:              t.Holds,
			WaitsFor:           t.WaitsFor,
		}
		if t.crew != nil {
			shown.Team, shown.Until = t.crew.team, t.crew.until
		}
		if status.Tasks = append(status.Tasks, shown); t.Question != "" {
			status.Questions = append(status.Questions, QuestionStatus{Task: t.ID, Text: t.Question})
		}
	}
	return status
}
