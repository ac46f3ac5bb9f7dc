package flow

import (
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/textutil"
)

// Worker is a team at work on a task.
type Worker struct {
	// Team is 0 where pawl only checks what a person has done.
	Team     int    `json:"team,omitempty"`
	BuildsOn []Work `json:"builds_on,omitempty"`
	// Permit is that of the launch in flight.
	Permit *Permit `json:"permit,omitempty"`
	// Workflow is the id of its Task, and Until is when its backoff ends.
	Workflow string    `json:"-"`
	Until    time.Time `json:"until,omitzero"`
	// Interrupted stops it. With Again, its agent runs again even if it had finished.
	Interrupted bool `json:"interrupted,omitempty"`
	Again       bool `json:"again,omitempty"`

	// Checkpoint is the Task's latest, until it is answered.
	Checkpoint *Checkpoint `json:"-"`
	dispatched bool
	// SentOn says that a person has asked the feature to go on since this worker started.
	SentOn bool `json:"sent_on,omitempty"`
}

// Checkpoint is a Task's report before a launch. With Until, it only says that the Task backs off.
type Checkpoint struct {
	Task     string     `json:"task"`
	Counters Counters   `json:"counters"`
	Paid     Settlement `json:"paid,omitzero"`
	// Trouble says that the last iteration crashed, or failed as the one before it did.
	Trouble bool      `json:"trouble,omitempty"`
	Until   time.Time `json:"until,omitzero"`
}

// Ending is why a Task returned.
type Ending string

// The endings of a Task.
const (
	EndChecked            Ending = "checked"
	EndAwaitingGreen      Ending = "awaiting-green"
	EndBlocked            Ending = "blocked"
	EndOutOfContinuations Ending = "out-of-continuations"
	EndAsked              Ending = "asked"
	EndLimited            Ending = "limited"
	EndHalted             Ending = "halted"
	EndStopped            Ending = "stopped"
)

// TaskResult is a checked commit, or the reason that there is none.
type TaskResult struct {
	Ending    Ending `json:"ending"`
	Work      Work   `json:"work,omitzero"`
	Unchecked bool   `json:"unchecked,omitempty"`
	Proof     Proof  `json:"proof,omitzero"`
	// Reason is why the task is blocked, or its question.
	Reason string `json:"reason,omitempty"`
	// Agent has met its limit, until Until if it said.
	Agent string    `json:"agent,omitempty"`
	Until time.Time `json:"until,omitzero"`
	Pause Pause     `json:"pause,omitzero"`

	Counters Counters   `json:"counters"`
	Paid     Settlement `json:"paid,omitzero"`
}

func undispatched(t *Task) bool { return t.working() && !t.Worker.dispatched }

// Assigned reports whether Start would return a task that needs no free team: a person's, or one that was restored.
func (s *State) Assigned() bool { return s.some(undispatched) }

// CanStart reports whether Start would return a task.
func (s *State) CanStart(now time.Time) bool { return s.Assigned() || len(s.startable(now)) > 0 }

// Working returns the tasks whose workflows run.
func (s *State) Working() (tasks []*Task) {
	for _, t := range s.Tasks {
		if t.working() {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// Start gives the most urgent task that may start to a free team, with a permit, and returns it.
func (s *State) Start(now time.Time) *Task {
	i := slices.IndexFunc(s.Tasks, undispatched)
	if i >= 0 {
		s.Tasks[i].Worker.dispatched = true
		return s.Tasks[i]
	}
	t, team := s.mostUrgent(s.startable(now)), 1
	for s.some(func(other *Task) bool { return other.working() && other.Worker.Team == team }) {
		team++
	}
	s.assign(t, team)
	t.Worker.dispatched = true
	if t.Counters.Proposal == nil {
		s.Renew(t, now)
	}
	return t
}

// startable returns the places of the tasks that could start this instant.
func (s *State) startable(now time.Time) []int {
	if s.halted() || s.Ended || len(s.Working()) >= s.Policy.Teams || s.researchDue() ||
		s.Doing.Kind == ClosePhase || s.Doing.Kind == Research || slices.ContainsFunc(s.Requests, (*Request).holdsAll) {
		return nil
	}
	paid := s.mayLaunch(Implementer, 1, now)
	return slices.DeleteFunc(s.schedule().ready, func(i int) bool {
		t := s.Tasks[i]
		// Work that has been paid for is checked even when no agent may start.
		return !paid && t.Counters.Proposal == nil || s.requested(t) || s.keptOut(t, now) || s.Carrier != "" && s.carries(t)
	})
}

func (s *State) assign(t *Task, team int) {
	t.State, t.Reason, t.AskAgain = TaskRunning, "", time.Time{}
	t.Worker, s.Announced = &Worker{Team: team, BuildsOn: s.BuildsOn(t)}, ""
	if len(t.Worker.BuildsOn) > 0 {
		s.Carrier = t.ID
	}
	s.tidy()
}

// Sharers returns among how many agents a task's launch divides the budget. It allows for a team more than there is.
func (s *State) Sharers(t *Task) int {
	beside := s.ids(func(other *Task) bool {
		together := other.Phase == t.Phase && (other.Stage == t.Stage || other.Explicit || t.Explicit)
		return !other.finished() && (len(s.Selection.Only) > 0 || together)
	})
	return min(len(beside), max(s.Policy.Teams, 2))
}

// Renew gives a task at work the permit for its next launch, or returns nil if it has to stop.
func (s *State) Renew(t *Task, now time.Time) *Permit {
	t.Worker.Permit = s.Grant(Implementer, s.Sharers(t), now)
	return t.Worker.Permit
}

// MustStop reports whether a task at work is to be interrupted. Its edits are saved.
func (s *State) MustStop(t *Task) bool {
	if s.Cancelled || t.Worker.Team == 0 {
		return s.Cancelled
	}
	return t.Worker.Interrupted || s.Paused != nil && s.Paused.Interrupts ||
		slices.ContainsFunc(s.Requests, func(r *Request) bool { return r.Kind == Undo || r.Kind == Take && r.Task == t.ID })
}

// Checkpointed takes in a Task's report.
func (s *State) Checkpointed(c Checkpoint, now time.Time) {
	t := s.Task(c.Task)
	if t == nil || !t.working() {
		return
	}
	if c.Counters.Continuations > t.Counters.Continuations {
		s.Log("task.continued", t.ID, fmt.Sprintf("continuation %d, from a handoff", c.Counters.Continuations))
	}
	if c.Counters.Overloads > t.Counters.Overloads {
		s.Log("warning", t.ID, "the model was overloaded or out of reach; it is tried again at "+Clock(c.Until)+
			", and this does not count as an attempt")
	}
	s.Report(t, c.Counters, c.Paid, now)
	t.Worker.Until = c.Until
	if c.Until.IsZero() {
		t.Worker.Checkpoint = &c
	}
}

// Report takes in the counters and the cost of a task whose agent is not running, and frees its share.
func (s *State) Report(t *Task, counters Counters, paid Settlement, now time.Time) {
	t.Counters = counters
	s.Settle(paid, now)
	if p := t.Worker.Permit; p != nil && p.ID != paid.Permit { // it was never used
		s.Settle(Settlement{Permit: p.ID, Total: paid.Total}, now)
	}
	t.Worker.Permit = nil
}

// TaskEnded takes in how a Task ended, and frees its team.
func (s *State) TaskEnded(t *Task, result TaskResult, now time.Time) {
	defer s.tidy()
	s.Report(t, result.Counters, result.Paid, now)
	worker := t.Worker
	t.Worker = nil
	if result.Ending == EndChecked {
		t.Proof = result.Proof
		t.Unchecked, s.Queue = result.Unchecked, append(s.Queue, append(Unit(worker.BuildsOn), result.Work))
		return
	}
	s.setPending(t)
	if worker.Again {
		t.Counters.Proposal = nil
	}
	switch result.Ending {
	case EndAwaitingGreen:
		t.AwaitingGreen, s.AwaitingGreen = true, append(s.AwaitingGreen, result.Work)
		s.Log("task.held", t.ID, "its tests fail as they should; it lands with the task that makes them pass")
	case EndAsked:
		t.Question = s.shortened(result.Reason)
		s.Alert("question.asked", t.ID, result.Reason)
	case EndLimited:
		s.Limited(result.Agent, result.Reason, result.Until, now)
	case EndHalted:
		// News of a full disk, a fault, or a stop made without the workflow can be older than the run that mended it. If not, it comes again.
		if late := result.Pause.Reason == ForPause && slices.Contains([]Cause{Disk, Fault, ""}, result.Pause.Cause); !late || !worker.SentOn {
			s.Halt(result.Pause)
		}
	case EndBlocked, EndOutOfContinuations:
		s.block(t, result.Reason)
		t.OutOfContinuations = result.Ending == EndOutOfContinuations
	}
	if worker.Team == 0 && t.State == TaskPending {
		t.State, t.Reason, t.Counters.Proposal = TaskBlocked, TakenReason, nil
	}
}

// LeadAnswered passes the lead's answer to the task that asked.
func (s *State) LeadAnswered(t *Task, question, answer string) {
	t.LeadAnswers++
	s.answered(t, question, Lead, answer)
}

// LeadAdvised passes the lead's advice to a task in trouble, or to a person if it is not sure.
func (s *State) LeadAdvised(t *Task, advice string, sure bool) {
	if !sure {
		s.Alert("lead.advised", t.ID, "The lead asks you to look: "+textutil.Line(advice, 600))
		return
	}
	s.decide(Decision{Kind: Noted, Task: t.ID, By: Lead, Text: advice})
	s.Log("lead.advised", t.ID, textutil.Line(advice, 300))
}

// Reserved takes in the answer to a task's request for its files: all of them, or the holder that is in the way.
// Stale says that some reservation ended meanwhile.
func (s *State) Reserved(t *Task, files []string, holder string, stale bool, now time.Time) {
	if holder != "" && holder != t.WaitsFor {
		s.Log("task.waiting", t.ID, "its files are reserved by "+holder)
	}
	t.ReservedFiles, t.WaitsFor = files, holder
	// The end of a task of this feature's is seen without a timer.
	if own := s.Task(holder); holder != "" && !stale && (own == nil || own.State != TaskRunning) {
		t.AskAgain = now.Add(askAgain)
	}
}

// Released has the tasks that wait for another feature's files ask again.
func (s *State) Released() {
	for _, t := range s.Tasks {
		t.AskAgain = time.Time{}
	}
}

// keptOut reports whether a task's files are known to be still reserved.
func (s *State) keptOut(t *Task, now time.Time) bool {
	if holder := s.Task(t.WaitsFor); holder != nil && t.AskAgain.IsZero() {
		// Of those that waited for one task, one asks at a time; the rest then wait for that one.
		return holder.State == TaskRunning ||
			s.some(func(other *Task) bool { return other.working() && other.WaitsFor == t.WaitsFor })
	}
	return t.AskAgain.After(now)
}
