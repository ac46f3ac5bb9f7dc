package flow

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/cost"
)

// Found is a task with what the branch, the plan and the store say of it.
type Found struct {
	Planned
	// State is never TaskRunning. Reason says why it is blocked, if the plan has more to say than a mark.
	State     TaskState `json:"state"`
	Reason    string    `json:"reason,omitempty"`
	Commit    string    `json:"commit,omitempty"`
	Unchecked bool      `json:"unchecked,omitempty"`
	Proof     Proof     `json:"proof,omitzero"`
	Counters  Counters  `json:"counters,omitzero"`
}

// Outline is the plan as the rules need it.
type Outline struct {
	Phases []Phase `json:"phases"`
	Tasks  []Found `json:"tasks"`
	// Extras counts the extra tasks that the feature has ever had.
	Extras int `json:"extras,omitempty"`
}

// Stock is where a feature stands by its plan, its branch and its store, when a run opens it or comes back to it.
type Stock struct {
	Policy Policy `json:"policy"`
	Outline
	Head string `json:"head"`
	// Approved is the commit that last got through a gate or the feature's end, or else the base.
	Approved string `json:"approved"`
	// Finished says that Head has got through the feature's end, with these checks.
	Finished   bool       `json:"finished,omitempty"`
	Researched bool       `json:"researched,omitempty"`
	Spend      cost.Spend `json:"spend"`
	// Operator is the id of the permit of an operator who is answering a message, if any.
	Operator string `json:"operator,omitempty"`
	// Sync says that the branch is merged, so that new tasks are to build on the base branch's tip.
	Sync bool `json:"sync,omitempty"`

	From         string `json:"from,omitempty"`
	Only         string `json:"only,omitempty"`
	SkipBlockers bool   `json:"skip_blockers,omitempty"`
}

// markedBlocked is the reason of a task that only its plan blocks.
const markedBlocked = "the plan marks it as blocked"

// Open starts from what a first run has found. Name, Branch and Instance must be set.
func (s *State) Open(found Stock, paused bool, now time.Time) {
	s.Policy, s.Head, s.Approved, s.Researched = found.Policy, found.Head, found.Approved, found.Researched
	s.Finished, s.Reopened = found.Finished, found.Finished
	s.Reload(found, now)
	if found.Operator != "" {
		_, _ = s.GrantOperator(found.Operator, now) // it got the same share while the feature was closed
	}
	if paused {
		s.Halt(Pause{Reason: ForPause, Detail: "paused"})
		return
	}
	left := len(s.ids(func(t *Task) bool { return !t.finished() }))
	s.Log("feature.started", "", fmt.Sprintf("%s: %d of %d tasks to do, on %s", s.Name, left, len(s.Tasks), s.Branch))
}

// Reload takes in a later run's plan, settings and choice of tasks.
func (s *State) Reload(found Stock, now time.Time) {
	if s.Doing.Kind != ClosePhase { // its checks may have moved the tip since; the next step on the branch will see
		s.Moved(found.Head)
	}
	if found.Policy.Checks != s.Policy.Checks {
		s.Gate, s.Finished, s.Reopened = nil, false, false
	}
	s.setBudget(found.Policy.BudgetUSD, found.Policy.BudgetGiven)
	s.Policy = found.Policy
	s.tryAgain()
	s.Settle(Settlement{Total: found.Spend}, now)
	s.takeIn(found.Outline, func(*Task, Found) bool { return true })
	s.choose(found)
	if found.Sync && s.Syncing() == nil && !s.hasRequest(Sync) {
		s.Submit(Request{Kind: Sync})
	}
	s.tidy()
}

// tryAgain gives a delivery and a watch their tries anew, since a person may have put something right.
func (s *State) tryAgain() {
	s.Delivery.Next, s.Delivery.Tries, s.Watch.Watched, s.Watch.Rounds = time.Time{}, 0, "", nil
	s.forgetSyncs()
}

// Revise takes in a plan that was edited during the run. Where a known task stands is left alone, since the outline
// may be older than a decision, unless it is the plan that blocks it.
func (s *State) Revise(o Outline) {
	s.takeIn(o, func(t *Task, found Found) bool {
		return t.blockedByPlan() || found.Reason != "" && t.State == TaskPending
	})
	s.tidy()
}

func (t *Task) blockedByPlan() bool {
	return t.ByPlan && t.blocked() && t.Counters.Iteration == 0 && !t.Taken
}

// takeIn merges an outline into the tasks. What runs, waits to land or has landed stays, in the plan or not.
func (s *State) takeIn(o Outline, believe func(known *Task, found Found) bool) {
	oldPhases, known := s.Phases, map[string]*Phase{}
	for _, p := range oldPhases {
		known[p.Name] = p
	}
	s.Phases, s.Extras = nil, max(s.Extras, o.Extras)
	for _, found := range o.Phases {
		p := cmp.Or(known[found.Name], &found)
		p.Review, s.Phases = found.Review, append(s.Phases, p)
	}
	var tasks []*Task
	listed := map[string]bool{}
	for _, found := range o.Tasks {
		t := s.Task(found.ID)
		if t == nil {
			t = &Task{State: TaskPending, Counters: found.Counters}
			t.Counters.Forgive()
			t.Counters.Proposal = found.Counters.Proposal
			t.takeState(found)
		} else if believe(t, found) {
			t.takeState(found)
		}
		if t.mustAsk() && t.Asks != found.Asks { // the plan has reworded its question, or dropped it
			t.Question = ""
		}
		t.Planned, listed[found.ID], tasks = found.Planned, true, append(tasks, t)
	}
	for _, t := range s.Tasks {
		if !listed[t.ID] && (t.State == TaskRunning || t.AwaitingGreen || t.Commit != "" || t.Extra) {
			t.Phase, t.After = max(0, s.phase(oldPhases[t.Phase].Name)), nil
			tasks = append(tasks, t)
		}
	}
	s.setTasks(tasks)
}

func (t *Task) takeState(found Found) {
	switch {
	case t.State == TaskRunning || t.AwaitingGreen:
	case found.State == TaskDone || found.State == TaskNoop:
		t.State, t.Commit, t.Reason, t.Question, t.Taken = found.State, found.Commit, "", "", false
		t.Unchecked, t.Proof = t.Unchecked || found.Unchecked, found.Proof
	case found.State == TaskSkipped:
		t.State, t.Question = TaskSkipped, ""
	case found.State == TaskBlocked && !t.blocked():
		t.State, t.Reason, t.ByPlan = TaskBlocked, cmp.Or(found.Reason, markedBlocked), found.Reason != ""
	case found.State == TaskPending && (t.finished() || t.Reason == markedBlocked || t.blockedByPlan()):
		t.State, t.Commit, t.Reason, t.ByPlan = TaskPending, "", "", false
		t.Counters.Forgive()
	}
}

func (t *Task) mustAsk() bool { return t.Asks != "" && !t.Answered }

// openQuestions asks the plan's questions of the tasks whose turn has come.
func (s *State) openQuestions() {
	if !s.some((*Task).mustAsk) {
		return
	}
	for _, i := range s.schedule().asks {
		t := s.Tasks[i]
		t.Question = t.Asks
		s.Alert("question.asked", t.ID, t.Asks)
	}
}

// Then returns the selection after a later run with these flags. Busy says that work of the earlier one is in flight.
func (earlier Selection) Then(from, only string, skipBlockers, busy bool) Selection {
	next := Selection{From: from, SkipBlockers: skipBlockers}
	switch {
	case only == "":
	case !busy:
		next.Only = []string{only}
	case len(earlier.Only) > 0: // runs side by side each add their task
		next.Only = slices.Concat(earlier.Only, []string{only})
	default: // a run of the whole plan is under way, and will come to it
		return earlier
	}
	return next
}

// choose takes in what a run says to work on. To name a blocked task is to retry it.
func (s *State) choose(run Stock) {
	s.Selection = s.Selection.Then(run.From, run.Only, run.SkipBlockers, len(s.Queue) > 0 || s.some((*Task).working))
	if t := s.Task(cmp.Or(run.From, run.Only)); t != nil && t.blocked() && (!t.Taken || run.From != "") {
		s.reopen(t, "", false)
	}
}

// Open reports whether a task is still for an agent to do.
func (t *Task) Open() bool { return !t.finished() && !t.Taken }
