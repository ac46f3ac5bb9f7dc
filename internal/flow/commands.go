package flow

import (
	"cmp"
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/textutil"
)

// A command returns what to tell the person, or a Declined.

// TakenReason is why a task that a person has taken is blocked.
const TakenReason = "you are editing it (`pawl take`)"

// stillPaused tells whoever gives an order that the feature will not act on it yet.
func (s *State) stillPaused() string {
	if s.Paused == nil {
		return ""
	}
	return " The feature is waiting; `pawl run` goes on."
}

// Pause stops the agents, and overrules any resume that is still in the queue.
func (s *State) Pause() string {
	s.Halt(Pause{Reason: ForPause, Detail: "paused"})
	s.Paused.Interrupts = true
	for _, r := range s.Requests {
		r.Resumes = false
	}
	return "Pausing. Agents stop and their edits are kept; `pawl resume` or `pawl run` goes on."
}

// Unpause ends a pause for a run, which leaves other waits alone.
func (s *State) Unpause(r *Request) {
	for _, t := range s.Tasks {
		if r.Resumes && t.Worker != nil {
			t.Worker.SentOn = true
		}
	}
	if r.Resumes && s.Paused != nil {
		s.Paused = nil
		s.Log("feature.resumed", "", s.Name+" goes on")
	}
}

// Resume takes in a new budget, if there is one, ends a pause and cuts every wait short.
func (s *State) Resume(r *Request, budget *float64, now time.Time) string {
	if budget != nil {
		s.setBudget(*budget, true)
	}
	if !r.Resumes {
		return "The feature was paused again meanwhile."
	}
	if s.Paused == nil && !s.onBranch() && !s.some((*Task).working) && s.stop(s.schedule(), now).Cause == Scope {
		s.Selection = Selection{}
		s.openQuestions()
	}
	s.Released()
	s.Paused, s.Limits = nil, nil
	s.tryAgain()
	s.Unpause(r)
	s.Log("feature.resumed", "", s.Name+" goes on")
	if s.budgetSpent() {
		return fmt.Sprintf("Resumed, but the budget of $%.2f is spent; raise it with --budget.", s.Policy.BudgetUSD)
	}
	return "Resumed."
}

// Answer passes a person's answer to the task that asked. With only one question open, it need not be named.
func (s *State) Answer(task, text string) (string, error) {
	if err := checkText(text, "an answer"); err != nil {
		return "", err
	}
	asking := s.ids((*Task).asking)
	if len(asking) == 0 {
		return "", Decline("no question is open; `pawl say` passes on a note")
	}
	if task == "" && len(asking) > 1 {
		return "", Decline("%s each have a question; pick one with --task", Listed(asking))
	}
	t, err := s.Find(cmp.Or(task, asking[0]))
	if err != nil {
		return "", err
	}
	if !t.asking() {
		return "", Decline("%s has no open question; %s has", t.ID, Listed(asking))
	}
	s.answered(t, t.Question, Owner, text)
	s.tidy()
	return "The answer goes in the next prompt of " + t.ID + ", and in all later ones." + s.stillPaused(), nil
}

func (s *State) answered(t *Task, question string, by Author, answer string) {
	t.Question, t.Answered = "", t.Answered || t.Asks != ""
	s.decide(Decision{Kind: Noted, Task: t.ID, By: by, Question: question, Text: answer})
	who := "A person"
	if by != Owner {
		who = by.Name()
	}
	s.Log("question.answered", t.ID, who+" answered: "+textutil.Line(answer, 300))
}

// Confirm records that a person has verified a task's manual criteria.
func (s *State) Confirm(task string) (string, error) {
	t, err := s.Find(task)
	if err != nil {
		return "", err
	}
	if !t.done() {
		return "", Decline("%s is %s; its manual criteria can be confirmed once it is done", t.ID, t.State)
	}
	s.PlanBehind = true
	s.decide(Decision{Kind: Confirmed, Task: t.ID})
	s.Log("task.confirmed", t.ID, "a person has verified its manual criteria")
	return "The manual criteria of " + t.ID + " are confirmed.", nil
}

// RequestAbout returns a request about the task that a person means, with a note for its prompts.
func (s *State) RequestAbout(kind RequestKind, task, note string) (Request, error) {
	t, err := s.Find(task)
	if err != nil {
		return Request{}, err
	}
	r := Request{Kind: kind, Task: t.ID, Stops: kind == Take && t.working()}
	if kind == Undo { // once it is queued it stops the agents, so it has to fit now
		_, err = s.Subject(&r)
	}
	return r, cmp.Or(err, checkSize(note, "a note"))
}

// Subject returns the task that a request is about, if the request fits it.
func (s *State) Subject(r *Request) (*Task, error) {
	t, err := s.Find(r.Task)
	switch {
	case err != nil:
		return nil, err
	case r.Kind == Undo && !t.done():
		return nil, Decline("%s is %s, so there is nothing to undo", t.ID, t.State)
	case r.Kind == Undo && s.Syncing() != nil:
		return nil, Decline("a sync is under way: `pawl sync` goes on with it, and `pawl skip %s` drops it", s.Syncing().ID)
	case r.Kind == Undo && t.Source == FromSync:
		return nil, Decline("%s is a part of a sync, without which work would be lost; `pawl add TEXT` asks for a change to it", t.ID)
	case r.Kind == Undo:
	case r.Kind == Done && s.Syncing() != nil && s.Syncing() != t:
		return nil, Decline("a sync is under way: `pawl sync` goes on with it, and `pawl skip %s` drops it", s.Syncing().ID)
	case t.Source == FromSync && t.State == TaskSkipped:
		return nil, Decline("the sync of %s was dropped; `pawl sync` begins another", t.ID)
	case t.done():
		return nil, Decline("%s is %s; `pawl undo %[1]s` reopens it", t.ID, t.State)
	case t.State == TaskRunning || t.AwaitingGreen && s.Carrier != "":
		return nil, Decline("%s is running; `pawl pause` stops it", t.ID)
	case r.Kind == Retry && t.State == TaskPending && t.Counters.Iteration == 0:
		return nil, Decline("%s has not been tried yet", t.ID)
	case r.Kind == Done && !t.Taken && t.Counters.Iteration == 0:
		return nil, Decline("%s has no work yet; `pawl take %[1]s` makes a worktree for it", t.ID)
	}
	return t, nil
}

// Withdraw takes a task's failing tests out of other tasks' reach, before a step changes its work.
func (s *State) Withdraw(t *Task) { s.stopAwaitingGreen(t) }

// Retry gives a task new attempts. Fresh says that its saved work has been set aside.
func (s *State) Retry(t *Task, note string, fresh bool) string {
	from := "from its saved work"
	if fresh {
		from = "afresh"
	}
	s.reopen(t, note, fresh)
	s.Log("task.retried", t.ID, "new attempts, "+from)
	s.tidy()
	return fmt.Sprintf("%s gets new attempts, %s.%s", t.ID, from, s.stillPaused())
}

// Skip goes on without a task.
func (s *State) Skip(t *Task) string {
	s.skip(t, t.Title)
	// To skip the rework of a red check does not make it green, and must not buy a new round of the same.
	if p := s.Phases[t.Phase]; t.Extra && p.Rounds[FromChecks] > 0 {
		p.Rounds[FromChecks] = MaxRounds
	}
	s.tidy()
	return fmt.Sprintf("%s is skipped.%s", t.ID, s.stillPaused())
}

func (s *State) skip(t *Task, text string) {
	s.stopAwaitingGreen(t)
	t.State, t.Reason, t.Question, t.WaitsFor, t.Taken = TaskSkipped, "", "", "", false
	s.decide(Decision{Kind: Skipped, Task: t.ID})
	s.Log("task.skipped", t.ID, text)
}

// Taken notes that a person has the task's work in a worktree.
func (s *State) Taken(t *Task, path string, stopped bool) string {
	if !t.Taken {
		t.State, t.Taken, t.Question, t.Counters.Proposal = TaskBlocked, true, "", nil
		t.Reason = cmp.Or(t.Reason, TakenReason)
		s.Log("task.taken", t.ID, "a person is editing it in "+path)
	}
	s.tidy()
	text := fmt.Sprintf("Edit there, then `pawl done %s` checks and lands it.", t.ID)
	if stopped {
		text = fmt.Sprintf("The agent of %s was stopped, and its edits are in this worktree. %s `pawl retry %[1]s` gives it back to an agent.", t.ID, text)
	}
	return text
}

// HandIn has a person's work checked and landed like an agent's.
func (s *State) HandIn(t *Task) {
	s.stopAwaitingGreen(t)
	t.Taken, t.Question, t.Counters.Proposal = true, "", &Proposal{}
	if s.pausedByFault() { // the person may have fixed its cause; landing will show
		s.Paused = &Pause{Reason: ForPause, Detail: "paused"}
	}
	s.assign(t, 0)
}

func (s *State) pausedByFault() bool {
	return s.Paused != nil && s.Paused.Reason == ForPause && s.Paused.Cause != ""
}

// HandInEnded reports whether a person's work has landed or come back.
func (s *State) HandInEnded(t *Task) bool {
	return t.State != TaskRunning || s.Cancelled || !t.working() && s.Doing.Kind != Land && s.cannotLand()
}

// HandedIn says what became of a person's work.
func (s *State) HandedIn(t *Task) (string, error) {
	if t.done() {
		return fmt.Sprintf("%s has landed as %.10s.%s", t.ID, t.Commit, s.stillPaused()), nil
	}
	why := t.Reason
	if s.pausedByFault() {
		why = s.Paused.Detail
	}
	return "", Decline("%s is not done: %s\nIts work is kept: `pawl take %[1]s` prints where, and `pawl logs %[1]s` "+
		"has the output", t.ID, why)
}

// Undone is the branch without a task, or why it was left as it was.
type Undone struct {
	Refusal string `json:"refusal,omitempty"`
	Head    string `json:"head,omitempty"`
	// Approved is the last commit of the new branch that the approval still covers.
	Approved string `json:"approved,omitempty"`
	// Saved is the ref that keeps the old branch.
	Saved string `json:"saved,omitempty"`
	// Later are the tasks after it, with their commits now.
	Later []Work `json:"later,omitempty"`
}

// Undid reopens a task whose commit is off the branch.
func (s *State) Undid(t *Task, note string, undone Undone) (string, error) {
	if undone.Refusal != "" {
		return "", Decline("nothing was changed: %s", undone.Refusal)
	}
	for _, work := range undone.Later {
		if later := s.Task(work.Task); later != nil {
			later.Commit = work.Commit
		}
	}
	s.Moved(undone.Head)
	s.Approved = undone.Approved
	s.reopen(t, note, false)
	text := fmt.Sprintf("%s is off %s and open again. The old branch is saved as %s.", t.ID, s.Branch, undone.Saved)
	s.Log("task.undone", t.ID, text)
	s.tidy()
	return text + s.stillPaused(), nil
}
