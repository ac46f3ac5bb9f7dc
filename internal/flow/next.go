package flow

import (
	"time"
)

// StepKind is a thing that the owner of the branch does.
type StepKind string

// The owner's steps, the most urgent first.
const (
	// Serve carries out a person's request.
	Serve StepKind = "serve"
	// Land puts checked commits on the branch.
	Land StepKind = "land"
	// WritePlan commits marks that no task's commit will carry.
	WritePlan StepKind = "write the plan"
	// Research has an agent study the code before the first task.
	Research StepKind = "research"
	// ClosePhase runs the checks and the reviews of a phase's end, and opens its gate.
	ClosePhase StepKind = "close the phase"
	// Announce brings the plan up to date at a stop, and tells people of it.
	Announce StepKind = "announce"
	// End closes the workflow.
	End StepKind = "end"
)

// Step is what the owner does next. With no Kind, it waits.
type Step struct {
	Kind    StepKind
	Request *Request
	Closing Closing
	// Checks is the digest of those that the step began with, and dropped is set if it has to begin again.
	Checks  string
	dropped bool
}

// Next returns the owner's next step.
func (s *State) Next(now time.Time) Step {
	if r := s.NextRequest(); r != nil {
		return Step{Kind: Serve, Request: r}
	}
	if s.Cancelled {
		return when(End, !s.some((*Task).working) && !s.Delivery.Busy)
	}
	switch {
	case len(s.Queue) > 0 && !s.cannotLand(): // also during a pause: the work is paid for
		return Step{Kind: Land}
	case s.some((*Task).working) || len(s.Requests) > 0:
		return Step{}
	case s.planIsDue():
		return Step{Kind: WritePlan}
	}
	plan := s.schedule()
	if role, waits := s.nextRole(plan, now); waits && !s.halted() && len(s.Queue) == 0 &&
		(role == "" || s.mayLaunch(role, 1, now)) {
		if len(plan.ready) == 0 {
			return Step{Kind: ClosePhase, Closing: *plan.closing, Checks: s.Policy.Checks}
		}
		if role == Researcher {
			return Step{Kind: Research}
		}
	}
	summary := s.summary(plan, now)
	if summary.key() != "" && summary.key() != s.Announced {
		return Step{Kind: Announce}
	}
	return when(End, summary.State == FeatureDone && s.delivered())
}

// planIsDue reports whether marks are to get a commit of their own now.
func (s *State) planIsDue() bool { return s.PlanBehind && len(s.Queue) == 0 && s.Syncing() == nil }

func when(kind StepKind, due bool) Step {
	if !due {
		return Step{}
	}
	return Step{Kind: kind}
}

// nextRole returns whose launch the next piece of work needs, or "" if it needs none. It reports whether there is any.
func (s *State) nextRole(plan schedule, now time.Time) (string, bool) {
	switch {
	case len(plan.ready) > 0 && s.researchDue():
		return Researcher, true
	case len(plan.ready) > 0:
		return Implementer, true
	case plan.closing == nil || s.Gate != nil:
		return "", false
	case !s.ChecksPassed(*plan.closing):
		return "", true
	}
	role := ""
	for _, name := range s.Reviewers(*plan.closing) {
		role = Reviewer(name)
		if s.obstacle(role, now) == nil {
			break
		}
	}
	return role, true
}

func (s *State) researchDue() bool { return s.Policy.Research && !s.Researched }

// Begin notes that the owner is in a step, or with the zero Step that it is free again.
func (s *State) Begin(step Step) {
	s.Doing = step
	if s.onBranch() {
		s.Announced = ""
	}
}

// onBranch reports whether the owner is in one of its long steps.
func (s *State) onBranch() bool {
	return s.Doing.Kind == Land || s.Doing.Kind == Research || s.Doing.Kind == ClosePhase
}

// WritesPlan reports whether the owner is writing the plan, or is about to.
func (s *State) WritesPlan(now time.Time) bool {
	return s.Doing.Kind == WritePlan || s.PlanBehind && !s.onBranch() && s.Next(now).Kind == WritePlan
}

// MustAbandon reports whether the owner's step is to be cancelled, and its verdict dropped.
func (s *State) MustAbandon() bool {
	if s.Cancelled || s.Doing.Kind == Land {
		return s.Cancelled
	}
	if s.Doing.dropped || s.Paused != nil && s.Paused.Interrupts || s.hasRequest(Undo) {
		return true
	}
	return s.Doing.Kind == ClosePhase && (s.Doing.Checks != s.Policy.Checks || !s.isDue(s.Doing.Closing))
}

// Idle reports whether nothing is in flight, so that the workflow could continue as new.
func (s *State) Idle() bool {
	return s.Doing.Kind == "" && len(s.Requests) == 0 && !s.Delivery.Busy && s.Written() && !s.some((*Task).working)
}
