package flow

import (
	"fmt"
	"slices"
	"time"
)

// The caps that users do not set.
const (
	// StuckAfter is how often one failure may come in a row.
	StuckAfter = 3
	// MaxConflicts caps the times that a task's commit comes back through no fault of its own.
	MaxConflicts = 10
	// MaxRounds caps a phase's extra tasks from one source, unless that is a person.
	MaxRounds = 3
	// MaxLeadAnswers is how many of a task's questions the lead takes before they go to a person.
	MaxLeadAnswers = 3
	// QuickDeliveries is how often the last delivery is tried before a person is called. After FinalDeliveries, which take about
	// three days, the feature ends without it.
	QuickDeliveries, FinalDeliveries = 4, 300
	// MaxExtras caps the tasks that a person may add, with all others that the plan does not have.
	MaxExtras = 1000
	// MaxComments and MaxSyncs cap what a pull request brings between two runs of the pawl command.
	MaxComments, MaxSyncs = 50, 10

	// askAgain is how soon a task finds out that the feature whose files it waits for was terminated.
	askAgain = 15 * time.Second

	// These keep the state small. The store has every note and reason in full.
	keptNotes   = 100
	shownText   = 1000
	keptReasons = 100
	keptHeard   = 100
)

// Backoff returns first doubled n-1 times, up to limit.
func Backoff(first time.Duration, n int, limit time.Duration) time.Duration {
	return min(first<<min(max(n-1, 0), 20), limit)
}

// Clock is how times are shown to people.
func Clock(at time.Time) string { return at.UTC().Format("15:04:05 MST, 2 January") }

// Limit is an agent that has met its rate or usage limit.
type Limit struct {
	Agent string    `json:"agent"`
	Until time.Time `json:"until"`
	// Streak counts the limits in a row that did not say when they end.
	Streak int `json:"streak,omitempty"`
}

// Limited keeps an agent from work until its limit resets.
func (s *State) Limited(agent, detail string, resets, now time.Time) {
	i := slices.IndexFunc(s.Limits, func(l Limit) bool { return l.Agent == agent })
	if i < 0 {
		i, s.Limits = len(s.Limits), append(s.Limits, Limit{Agent: agent})
	}
	l := &s.Limits[i]
	if l.Until.After(now) && !resets.After(l.Until) {
		return // another team has met the same limit
	}
	l.Streak++
	if resets.After(now) || now.Sub(l.Until) > time.Hour {
		l.Streak = 1
	}
	l.Until = resets
	if !resets.After(now) {
		l.Until = now.Add(Backoff(time.Minute, l.Streak, 30*time.Minute))
	}
	s.Log("limit.reached", "", fmt.Sprintf("%s is at its limit until %s: %s", agent, Clock(l.Until), detail))
}

// agentFor returns the first of a role's agents that is not at its limit, or else when the first limit ends.
func (s *State) agentFor(role string, now time.Time) (agent string, until time.Time) {
	agents := s.Policy.Agents[role]
	if len(agents) == 0 { // the settings have lost the role since its work began
		agents = s.Policy.Agents[Implementer]
	}
	for _, name := range agents {
		i := slices.IndexFunc(s.Limits, func(l Limit) bool { return l.Agent == name })
		if i < 0 || !s.Limits[i].Until.After(now) {
			return name, time.Time{}
		}
		if until.IsZero() || s.Limits[i].Until.Before(until) {
			until = s.Limits[i].Until
		}
	}
	return "", until
}

// Wake returns the next time at which a wait ends by itself, and what it is for. With none, the time is zero.
func (s *State) Wake(now time.Time) (next time.Time, why string) {
	consider := func(at time.Time, reason string) {
		if at.After(now) && (next.IsZero() || at.Before(next)) {
			next, why = at, reason
		}
	}
	for _, l := range s.Limits {
		consider(l.Until, "Until the limit of "+l.Agent+" resets")
	}
	for _, t := range s.Tasks {
		consider(t.AskAgain, "Until a reservation is asked for again")
	}
	for _, p := range s.Ledger.Permits {
		consider(p.Expires, "Until the operator's share of the budget is free again")
	}
	consider(s.Delivery.Next, "Until the delivery is tried again")
	return next, why
}
