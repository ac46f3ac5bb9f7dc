package flow

import (
	"cmp"
	"fmt"
	"slices"
)

// Unit is commits that land together or not at all: a task's, after those with failing tests that it builds on.
type Unit []Work

// Last returns the commit of the task that completes the unit.
func (u Unit) Last() Work { return u[len(u)-1] }

// Bounce is a task whose commit goes back to its agent.
type Bounce struct {
	Task    string  `json:"task"`
	Failure Failure `json:"failure"`
	// Blameless says that the branch or the task changed under it, so that it does not count as an attempt.
	Blameless bool `json:"blameless,omitempty"`
	// Hopeless says that no attempt could do better.
	Hopeless bool `json:"hopeless,omitempty"`
}

// Landing is what became of a batch. Units that it names nowhere are still to land.
type Landing struct {
	Head    string   `json:"head"`
	Landed  []Work   `json:"landed,omitempty"`
	Bounced []Bounce `json:"bounced,omitempty"`
	// Red counts the units that were red together, and have to be tried in smaller batches.
	Red int `json:"red,omitempty"`
	// Rewrite is set where the task has finished a sync.
	Rewrite *Rewrite `json:"rewrite,omitempty"`
	// PlanChanged says that the user has added, removed or moved tasks.
	PlanChanged bool `json:"plan_changed,omitempty"`
}

// Batch returns the units to land next.
func (s *State) Batch() []Unit {
	return slices.Clone(s.Queue[:min(len(s.Queue), cmp.Or(s.BatchSize, len(s.Queue)))])
}

func (s *State) cannotLand() bool {
	return s.Paused != nil && (s.Paused.StopsLanding || s.Paused.Cause == Disk || s.Paused.Cause == Fault)
}

// CouldNotLand makes the feature wait for a person to remove what a landing failed on. The queue stays as it is.
func (s *State) CouldNotLand(p Pause) {
	p.StopsLanding, p.Interrupts = true, s.Paused != nil && s.Paused.Interrupts
	s.Paused = &p
}

// Landed takes in what became of a batch of so many units.
func (s *State) Landed(units int, landing Landing) {
	// A red batch is halved until the task at fault stands alone.
	if landing.Red > 0 {
		s.BatchSize = landing.Red / 2
	} else if len(landing.Bounced) > 0 || units == len(s.Queue) {
		s.BatchSize = 0
	}
	for _, bounce := range landing.Bounced {
		s.sendBack(bounce)
	}
	if landing.Rewrite != nil {
		s.rebased(landing.Rewrite)
		s.Log("branch.synced", "", s.Branch+" is synced, and its checks pass")
	}
	for _, work := range landing.Landed {
		s.markDone(work)
	}
	s.Moved(landing.Head)
	s.tidy()
}

func (s *State) markDone(work Work) {
	t := s.Task(work.Task)
	s.setPending(t)
	s.Queue = slices.DeleteFunc(s.Queue, func(unit Unit) bool { return unit.Last().Task == t.ID })
	t.State, t.Commit, t.Taken, s.Phases[t.Phase].Due, s.Finished = TaskDone, work.Commit, false, true, false
	t.Counters = Counters{Iteration: t.Counters.Iteration, Round: t.Counters.Round, Attempts: t.Counters.Attempts,
		Continuations: t.Counters.Continuations}
	s.warnOfUnread(t.ID)
	marks := ""
	if work.Noop {
		t.State, marks = TaskNoop, ", no change needed"
	}
	if level := t.Proof.Shown(t.Unchecked).Level; level != Checked {
		marks += ", " + level
	}
	s.Log("task.done", t.ID, fmt.Sprintf("%s (%.10s%s)", t.Title, work.Commit, marks))
}

// sendBack returns a commit to its task, and those that built on it to theirs. Their saved work is kept.
func (s *State) sendBack(bounce Bounce) {
	named := func(work Work) bool { return work.Task == bounce.Task }
	i := slices.IndexFunc(s.Queue, func(unit Unit) bool { return slices.ContainsFunc(unit, named) })
	unit := s.Queue[i]
	s.Queue = slices.Delete(s.Queue, i, i+1)
	for _, work := range slices.Backward(unit[slices.IndexFunc(unit, named):]) {
		t, reason := s.Task(work.Task), ""
		s.setPending(t)
		switch c := &t.Counters; {
		case t.Taken || bounce.Hopeless || bounce.Blameless && c.Conflicts >= MaxConflicts:
			reason = bounce.Failure.Reason
		case bounce.Blameless || !named(work):
			c.Conflicts++
			c.Forgiven.Attempts++
		default:
			reason = c.Failed(bounce.Failure, s.Policy.Caps.Attempts)
		}
		if reason != "" {
			s.block(t, reason)
		}
	}
}

// Moved notes where the branch is. No approval or final check has seen a new tip.
func (s *State) Moved(head string) {
	if head != s.Head {
		s.Head, s.Gate, s.Finished, s.Reopened, s.Delivery.Tries = head, nil, false, false, 0
	}
}

// PlanWritten notes that the plan shows all that is known, where the branch stood before, and where it stands now.
// A commit of marks alone leaves approvals and checks standing.
func (s *State) PlanWritten(from, head string) {
	s.Moved(from)
	if head == from {
		return
	}
	if s.Gate != nil {
		s.Gate.Commit = head
		if s.Reviews.Commit == from {
			s.Reviews.Commit = head
		}
	}
	if s.Approved == from {
		s.Approved = head
	}
	s.Head = head
	if s.Finished {
		s.recordClosed(Closing{Final: true}, "ended")
	}
}
