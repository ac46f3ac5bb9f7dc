package flow

import (
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/textutil"
)

// Planned is what the plan says of a task, with no text but a short title.
type Planned struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	Phase    int    `json:"phase,omitempty"`
	Stage    int    `json:"stage,omitempty"`
	Priority int    `json:"priority,omitempty"`
	// After has the places, in the same list, of the tasks that it depends on. Ids could pass a payload's limit.
	After []int `json:"after,omitempty"`
	// Explicit says that it waits for nothing else in its phase, whatever its stage.
	Explicit bool `json:"explicit,omitempty"`
	// Reserves says that the task names files.
	Reserves bool `json:"reserves,omitempty"`
	// Extra says that it is not one of the plan's own, and Source what asked for it then.
	Extra  bool   `json:"extra,omitempty"`
	Source Source `json:"source,omitempty"`
	// Asks is the plan's own question, which is opened when the task could otherwise start.
	Asks string `json:"asks,omitempty"`
}

// Task is a task and where it stands.
type Task struct {
	Planned
	State    TaskState `json:"state"`
	Counters Counters  `json:"counters,omitzero"`
	Commit   string    `json:"commit,omitempty"`
	// Reason says why it is blocked. ByPlan says that the plan gave it, so that an edit to the plan can lift it.
	Reason string `json:"reason,omitempty"`
	ByPlan bool   `json:"by_plan,omitempty"`
	// Records counts the task's events and decisions.
	Records int `json:"records,omitempty"`

	OutOfContinuations bool  `json:"out_of_continuations,omitempty"`
	Unchecked          bool  `json:"unchecked,omitempty"`
	AwaitingGreen      bool  `json:"awaiting_green,omitempty"`
	Proof              Proof `json:"proof,omitzero"`
	// Taken says that a person is editing it.
	Taken bool `json:"taken,omitempty"`

	Question string `json:"question,omitempty"`
	// Answered says that Asks has its answer, of which an outline that was made before does not know.
	Answered bool `json:"answered,omitempty"`
	// LeadAnswers counts the questions that the lead has taken.
	LeadAnswers int `json:"lead_answers,omitempty"`

	ReservedFiles []string `json:"reserved_files,omitempty"`
	WaitsFor      string   `json:"waits_for,omitempty"`
	// AskAgain is when a task that waits for a reservation asks again, should no signal come.
	AskAgain time.Time `json:"ask_again,omitzero"`

	// Worker is set while the task's workflow runs.
	Worker *Worker `json:"worker,omitempty"`
}

func (t *Task) done() bool     { return t.State == TaskDone || t.State == TaskNoop }
func (t *Task) finished() bool { return t.done() || t.State == TaskSkipped }
func (t *Task) working() bool  { return t.Worker != nil }
func (t *Task) asking() bool   { return t.Question != "" }
func (t *Task) blocked() bool  { return t.State == TaskBlocked }

// Work is a task's commit that is not on the branch yet.
type Work struct {
	Task   string `json:"task"`
	Commit string `json:"commit"`
	Parent string `json:"parent"`
	Noop   bool   `json:"noop,omitempty"`
	// Saw is a digest of the task as its agent was told it.
	Saw string `json:"saw,omitempty"`
}

// Failure is why an iteration was a failed attempt. The store has the rest.
type Failure struct {
	Reason string `json:"reason"`
	// Signature is the same for the same failure.
	Signature string `json:"signature"`
}

// Proposal is an agent's word that it has finished, while its work is yet to be checked.
type Proposal struct {
	// Noop says that the task needs no change, and ExpectRed that the agent wrote only tests that are meant to fail.
	Noop      bool `json:"noop,omitempty"`
	ExpectRed bool `json:"expect_red,omitempty"`
}

// Caps are limits on a task's attempts and continuations, or counts of them.
type Caps struct {
	Attempts      int `json:"attempts,omitempty"`
	Continuations int `json:"continuations,omitempty"`
}

// Counters are all that a task's caps are measured by.
type Counters struct {
	Iteration int `json:"iteration,omitempty"`
	// Round tells apart the tries that one iteration's work gets, as after a pause.
	Round         int `json:"round,omitempty"`
	Attempts      int `json:"attempts,omitempty"`
	Continuations int `json:"continuations,omitempty"`
	// Forgiven are the counts at which a person last gave the task a new start.
	Forgiven  Caps `json:"forgiven,omitzero"`
	Crashes   int  `json:"crashes,omitempty"`
	Overloads int  `json:"overloads,omitempty"`
	Losses    int  `json:"losses,omitempty"`
	Conflicts int  `json:"conflicts,omitempty"`
	// Failure is the signature of the last failure, and Repeats how often it has come in a row.
	Failure  string    `json:"failure,omitempty"`
	Repeats  int       `json:"repeats,omitempty"`
	Proposal *Proposal `json:"proposal,omitempty"`
}

// Used returns how many of its attempts the task has had.
func (c *Counters) Used() int { return c.Attempts - c.Forgiven.Attempts }

// Forgive gives the task its caps anew.
func (c *Counters) Forgive() {
	*c = Counters{Iteration: c.Iteration, Round: c.Round, Attempts: c.Attempts, Continuations: c.Continuations,
		Forgiven: Caps{Attempts: c.Attempts, Continuations: c.Continuations}}
}

// Failed notes how an attempt that has been counted failed, and returns why the task is now blocked, or "".
func (c *Counters) Failed(failure Failure, attempts int) string {
	if failure.Signature != c.Failure {
		c.Failure, c.Repeats = failure.Signature, 0
	}
	c.Repeats++
	switch {
	case c.Used() >= attempts:
		return fmt.Sprintf("attempt %d of %d failed: %s", c.Used(), attempts, failure.Reason)
	case c.Repeats >= StuckAfter:
		return fmt.Sprintf("it is stuck, with the same failure %d times: %s", c.Repeats, failure.Reason)
	}
	return ""
}

// setPending takes a task out of work, out of the queue's care, and off its files.
func (s *State) setPending(t *Task) {
	t.State = TaskPending
	s.stopAwaitingGreen(t)
	if len(t.ReservedFiles) > 0 {
		t.ReservedFiles, s.Outbox.Releases = nil, append(s.Outbox.Releases, t.ID)
	}
	if s.Carrier == t.ID {
		s.Carrier = ""
	}
}

func (s *State) stopAwaitingGreen(t *Task) {
	t.AwaitingGreen = false
	s.AwaitingGreen = slices.DeleteFunc(s.AwaitingGreen, func(work Work) bool { return work.Task == t.ID })
}

func (s *State) block(t *Task, reason string) {
	s.stopAwaitingGreen(t)
	t.State, t.Reason, t.Question = TaskBlocked, s.shortened(textutil.Cut(reason, 400)), ""
	s.decide(Decision{Kind: Blocked, Task: t.ID, Text: reason})
	s.Log("task.blocked", t.ID, reason)
}

// shortened cuts a reason or a question once so many tasks have one that they would not all fit a payload.
func (s *State) shortened(text string) string {
	if len(s.ids(func(t *Task) bool { return t.Reason != "" || t.asking() })) >= keptReasons {
		return textutil.Cut(text, 24)
	}
	return text
}

// reopen makes a task pending and chosen, with its caps anew and a note for its prompts.
func (s *State) reopen(t *Task, note string, fresh bool) {
	s.setPending(t)
	t.Reason, t.Commit, t.Question, t.LeadAnswers = "", "", "", 0
	t.OutOfContinuations, t.Unchecked, t.Taken, t.ByPlan, t.Proof = false, false, false, false, Proof{}
	t.Counters.Forgive()
	s.decide(Decision{Kind: Reopened, Task: t.ID, Fresh: fresh})
	if note != "" {
		s.decide(Decision{Kind: Noted, Task: t.ID, Text: note})
	}
	s.include(t)
}

// include has the latest run's choice of tasks take in one more.
func (s *State) include(t *Task) {
	if only := s.Selection.Only; len(only) > 0 && !slices.Contains(only, t.ID) {
		s.Selection.Only = append(only, t.ID)
	}
	if s.graph().passedOver(slices.Index(s.Tasks, t)) {
		s.Selection.From = ""
	}
}
