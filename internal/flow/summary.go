package flow

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/textutil"
)

// Summary is how a feature stands as a whole. Its fields are those of Status.
type Summary struct {
	State   FeatureState
	Reason  Reason
	Cause   Cause
	Detail  string
	Until   time.Time
	Settled bool
}

// key names a stop that people are to be told of, once. It is "" while the feature moves.
func (s Summary) key() string {
	switch {
	case s.State == FeatureDone:
		return string(FeatureDone)
	case s.Settled || s.Reason == ForLimit || s.Reason == ForPR:
		return textutil.Digest(string(s.State), string(s.Reason), s.Detail, Clock(s.Until))
	}
	return ""
}

// closed is Announced once the feature's end is on record.
const closed = "closed"

func waitFor(reason Reason, detail string) *Summary {
	return &Summary{State: FeatureWaiting, Reason: reason, Detail: detail, Settled: true}
}

func (s *State) isDone(plan schedule) bool { return plan.complete && s.Finished && plan.closing == nil }

// Summary says how the feature stands, whether or not people have been told.
func (s *State) Summary(now time.Time) Summary { return s.summary(s.schedule(), now) }

func (s *State) summary(plan schedule, now time.Time) Summary {
	switch {
	case s.Cancelled:
		return s.ending()
	case s.onBranch() || len(s.Requests) > 0 || s.some((*Task).working) || len(s.Queue) > 0 && !s.cannotLand() ||
		s.planIsDue():
		return Summary{State: FeatureRunning}
	case s.isDone(plan):
		return s.afterwards(plan, now)
	case s.Delivery.Busy:
		return Summary{State: FeatureRunning}
	}
	if _, due := s.NextShipment(now); due {
		return Summary{State: FeatureRunning}
	}
	return s.stop(plan, now)
}

// afterwards says how a feature stands whose work is done.
func (s *State) afterwards(plan schedule, now time.Time) Summary {
	switch {
	case s.Delivery.Tries >= QuickDeliveries && s.Delivery.Final != s.Head:
		return Summary{State: FeatureWaiting, Reason: ForPause, Cause: Undelivered, Settled: true,
			Detail: "the work is done, but could not be delivered; pawl keeps trying"}
	case s.watching() && s.Paused != nil:
		return s.stop(plan, now)
	case s.watching():
		return Summary{State: FeatureWaiting, Reason: ForPR, Detail: s.watchDetail()}
	}
	return Summary{State: FeatureDone}
}

// stop says what a feature with nothing in flight waits for.
func (s *State) stop(plan schedule, now time.Time) Summary {
	if p := s.Paused; p != nil {
		return Summary{State: FeatureWaiting, Reason: p.Reason, Cause: p.Cause, Detail: p.Detail, Settled: true}
	}
	if s.Gate != nil {
		return *waitFor(ForGate, s.gateDetail())
	}
	if role, waits := s.nextRole(plan, now); waits {
		if wait := s.obstacle(role, now); role != "" && wait != nil && !s.CanStart(now) {
			return *wait
		}
		return Summary{State: FeatureRunning}
	}
	if asking := s.ids((*Task).asking); len(asking) > 0 {
		return *waitFor(ForQuestion, "a question waits for an answer: "+Listed(asking))
	}
	if blocked := s.ids((*Task).blocked); len(blocked) > 0 {
		return Summary{State: FeatureBlocked, Detail: "blocked: " + Listed(blocked), Settled: true}
	}
	return Summary{State: FeatureWaiting, Reason: ForPause, Cause: Scope, Settled: true,
		Detail: "the chosen tasks have been run, and others are pending"}
}

func (s *State) gateDetail() string {
	detail := fmt.Sprintf("%s waits for a decision on %.10s", s.Gate.Name(), s.Gate.Commit)
	for _, r := range s.reviews(s.Gate.closing()) {
		if r.Failed || r.High > 0 {
			detail += ". " + r.verdict()
		}
	}
	return detail
}

// activity says what a running feature is doing.
func (s *State) activity(now time.Time) string {
	if working := s.ids((*Task).working); len(working) > 0 {
		i := slices.IndexFunc(s.Tasks, func(t *Task) bool { return t.working() && !t.Worker.Until.IsZero() })
		if i >= 0 {
			return fmt.Sprintf("working on %s; %s backs off until %s", Listed(working), s.Tasks[i].ID, Clock(s.Tasks[i].Worker.Until))
		}
		return "working on " + Listed(working)
	}
	switch {
	case s.Doing.Kind == Land:
		return "landing"
	case s.Doing.Kind == Research:
		return "researching"
	case s.Doing.Kind == ClosePhase:
		return "checking and reviewing the branch"
	case s.Delivery.Busy || s.Finished && !s.delivered():
		return "delivering"
	case s.Doing.Kind != "":
		return "busy with the branch"
	case s.some(func(t *Task) bool { return t.AskAgain.After(now) }):
		return "waiting for files that another feature has reserved"
	case len(s.Ledger.Permits) > 0 && s.MustQueue(Implementer, 1, now):
		return "waiting for the operator to give back its share of the budget"
	}
	return ""
}

// Announce tells people of the stop that the plan was just brought up to date for, if the feature is still there.
func (s *State) Announce(expected Summary, now time.Time) {
	at := s.Summary(now)
	if at.State != expected.State || at.Reason != expected.Reason || at.key() == s.Announced {
		return
	}
	s.Announced = at.key()
	text := s.Name + " waits: " + at.Detail
	switch {
	case at.State == FeatureDone: // it is told when it has ended
	case at.State == FeatureBlocked:
		t := s.Tasks[slices.IndexFunc(s.Tasks, (*Task).blocked)]
		s.Alert("feature.blocked", "", fmt.Sprintf("%s is blocked at %s: %s", s.Name, t.ID, t.Reason))
	case at.Reason == ForLimit:
		s.Log("feature.waiting", "", text+", until "+Clock(at.Until))
	case at.Reason == ForGate || at.Reason == ForQuestion || at.Reason == ForPR && s.Watch.Error != "" || at.Reason == ForPause && (at.Cause == "" || at.Cause == Scope):
		s.Log("feature.waiting", "", text) // the person has been called already, or brought this about
	default:
		s.Alert("feature.waiting", "", text)
	}
}

// Close begins the feature's end, and returns its last status.
func (s *State) Close(now time.Time) Status {
	last := s.Summary(now)
	s.Ended, s.Gate, last.Settled = true, nil, true
	for _, t := range s.Tasks {
		if t.State == TaskRunning {
			s.setPending(t)
		}
		if last.State == FeatureDone && !t.finished() { // its pull request was merged without
			t.State, t.Reason, t.Question = TaskSkipped, "", ""
			s.decide(Decision{Kind: Skipped, Task: t.ID})
		}
	}
	s.warnOfUnread("")
	return s.statusAt(last)
}

// Closed tells people that the feature has ended.
func (s *State) Closed(state FeatureState) {
	s.Announced = closed
	text := fmt.Sprintf("%s is %s: %d of %d tasks are on %s", s.Name, state, len(s.ids((*Task).done)), len(s.Tasks), s.Branch)
	if s.Delivery.Error != "" {
		text += ", but it was not delivered: " + s.Delivery.Error
	} else if s.Delivery.PullRequest != "" {
		text += ", and in " + s.Delivery.PullRequest
	}
	if s.Reopened && s.Delivery.Error == "" { // people have heard of this ending before
		s.Log("feature."+string(state), "", text)
	} else {
		s.Alert("feature."+string(state), "", text)
	}
}

// Shown is Summary as people see it: a stop shows only once the plan and the event log have it.
func (s *State) Shown(now time.Time) Summary {
	at := s.Summary(now)
	ending := at.State == FeatureDone || at.State == FeatureCancelled
	switch {
	case ending && s.Announced == closed && s.Written():
		at.Settled = true
	case ending || at.key() == "" || at.key() != s.Announced || !s.Written():
		at = Summary{State: FeatureRunning, Detail: s.activity(now)}
	}
	return at
}

// CurrentPhase returns the name of the phase at work or at its gate.
func (s *State) CurrentPhase() string {
	if s.Gate != nil {
		return s.Gate.Phase
	}
	if s.Doing.Kind == ClosePhase {
		return s.Doing.Closing.Phase
	}
	if i := slices.IndexFunc(s.Tasks, func(t *Task) bool { return !t.finished() }); i >= 0 {
		return s.Phases[s.Tasks[i].Phase].Name
	}
	return ""
}

// Progress returns how many tasks are finished, the first that is not, and why those that are blocked are.
func (s *State) Progress() (finished int, next string, blockers []string) {
	for _, t := range s.Tasks {
		if t.finished() {
			finished++
		} else if next == "" {
			next = t.ID
		}
		if t.blocked() && len(blockers) < keptReasons {
			blockers = append(blockers, t.ID+": "+t.Reason)
		}
	}
	return finished, next, blockers
}

// Status returns the answer to the query, less the workflow's id.
func (s *State) Status(now time.Time) Status { return s.statusAt(s.Shown(now)) }

func (s *State) statusAt(at Summary) Status {
	spend := s.Ledger.Spend
	status := Status{Feature: s.Name, Branch: s.Branch, State: at.State, Reason: at.Reason, Cause: at.Cause,
		Detail: at.Detail, Until: at.Until, Settled: at.Settled, CostUSD: spend.USD, Spend: spend,
		BudgetUSD: s.Policy.BudgetUSD, BudgetGiven: s.Policy.BudgetGiven, Billing: spend.Billing(s.Policy.Payment),
		Commit: s.Head, Gate: s.Gate, Phases: []string{}, Tasks: make([]TaskStatus, 0, len(s.Tasks)),
		Questions: []QuestionStatus{}, Messages: []MessageStatus{}}
	status.Sandbox = cmp.Or(s.Policy.Sandbox, SandboxStatus{Level: "off"})
	status.PR = s.pullRequest()
	if s.Policy.Deliver {
		status.Delivery = &s.Delivery.DeliveryStatus
	}
	for _, p := range s.Phases {
		status.Phases = append(status.Phases, p.Name)
	}
	for _, n := range s.Notes {
		status.Messages = append(status.Messages, n.MessageStatus)
	}
	for _, t := range s.Tasks {
		shown := TaskStatus{ID: t.ID, Title: t.Title, State: t.State, Phase: t.Phase, Attempts: t.Counters.Attempts,
			Continuations: t.Counters.Continuations, Commit: t.Commit, Reason: t.Reason, Unchecked: t.Unchecked,
			Held: t.AwaitingGreen, OutOfContinuations: t.OutOfContinuations, Taken: t.Taken, Holds: t.ReservedFiles,
			WaitsFor: t.WaitsFor}
		if t.State == TaskDone || t.State == TaskNoop {
			shown.Proof = t.Proof.Shown(t.Unchecked || t.Commit == "")
		}
		if t.working() {
			shown.Team, shown.Until = t.Worker.Team, t.Worker.Until
		}
		status.Tasks = append(status.Tasks, shown)
		if t.asking() {
			status.Questions = append(status.Questions, QuestionStatus{Task: t.ID, Text: t.Question})
		}
	}
	return status
}
