package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// warnAt is the share of the budget at which people are warned.
const warnAt = 0.8

// count takes in a figure of the spend. Each is a total, so none is counted twice, whichever way it comes.
func (s *state) count(spend Spend) {
	if spend.Runs > s.Spend.Runs {
		s.Spend = spend
	}
	if budget := s.Policy.BudgetUSD; s.Warned != budget && cost.Reached(s.counted(), warnAt*budget) {
		s.Warned = budget
		s.tell("budget.warning", "", fmt.Sprintf("$%.2f of the budget of $%.2f is spent", s.counted(), budget))
	}
}

func (s *state) counted() float64 { return s.Spend.Counted(s.Policy.BudgetGiven) }

func (s *state) overBudget() bool { return cost.Reached(s.counted(), s.Policy.BudgetUSD) }

// permit decides on one paid launch in a role. Where every agent of the role is at its limit, it says until when.
func (f *featureRun) permit(ctx workflow.Context, role string) (*workspace.Permit, time.Time) {
	var soonest time.Time
	if f.Hold != nil || f.cancelled || f.overBudget() {
		return nil, soonest
	}
	agents := f.Policy.Agents[role]
	if len(agents) == 0 { // the settings have lost the role since its work began
		agents = f.Policy.Agents[store.Implement]
	}
	for _, name := range agents {
		i := slices.IndexFunc(f.Limits, func(l limit) bool { return l.Agent == name })
		if i < 0 || !f.Limits[i].Until.After(workflow.Now(ctx)) {
			return &workspace.Permit{Agent: name, BudgetUSD: f.Policy.BudgetUSD - f.counted()}, time.Time{}
		}
		if until := f.Limits[i].Until; soonest.IsZero() || until.Before(soonest) {
			soonest = until
		}
	}
	return nil, soonest
}

// limited rests an agent until its limit resets.
func (f *featureRun) limited(ctx workflow.Context, agent, detail string, resets time.Time) {
	i := slices.IndexFunc(f.Limits, func(l limit) bool { return l.Agent == agent })
	if i < 0 {
		i, f.Limits = len(f.Limits), append(f.Limits, limit{Agent: agent})
	}
	l, now := &f.Limits[i], workflow.Now(ctx)
	if l.Until.After(now) && !resets.After(l.Until) {
		return // another team has met the same limit
	}
	if l.Streak++; resets.After(now) || now.Sub(l.Until) > time.Hour {
		l.Streak = 1
	}
	if l.Until = resets; !resets.After(now) {
		l.Until = now.Add(limitBackoff(l.Streak))
	}
	f.tell("limit.reached", "", fmt.Sprintf("%s rests until %s: %s", agent, clock(l.Until), detail))
}
