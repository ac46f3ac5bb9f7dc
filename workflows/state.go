package workflows

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/lifecycle"
	"github.com/pawl/pawl/internal/store"
)

// state is all that a Feature knows, and what it continues as new with. Fields may be added, never changed.
type state struct {
	Feature  Ref              `json:"feature"`
	Repo     string           `json:"repo,omitempty"`
	Opened   bool             `json:"opened,omitempty"`
	Policy   lifecycle.Policy `json:"policy,omitzero"`
	Indexed  bool             `json:"indexed,omitempty"`
	Restless bool             `json:"restless,omitempty"`
	// Parcel is that of the run that started the workflow.
	Parcel string `json:"parcel,omitempty"`
	Scope  scope  `json:"scope,omitzero"`
	// Serial numbers steps, and Records counts the records that are about no one task, by kind.
	Serial  int            `json:"serial,omitempty"`
	Records map[string]int `json:"records,omitempty"`
	// Replies are those of the latest Updates. Temporal forgets their ids when the workflow continues as new.
	Replies []answered `json:"replies,omitempty"`
	// Visiting says that an ended feature was opened for one order, and ends again if that is declined.
	Visiting bool `json:"visiting,omitempty"`
	// Repeat says that the feature was done before this workflow began, and that nothing has changed since.
	Repeat bool `json:"repeat,omitempty"`

	Phases []*phase `json:"phases,omitempty"`
	// Tasks are sorted by phase and stage.
	Tasks   []*row `json:"tasks,omitempty"`
	Reworks int     `json:"reworks,omitempty"`

	Head string `json:"head,omitempty"`
	// Queue holds checked commits that wait to land, at most BatchSize of them at once if that is set.
	Queue     []branch.Unit `json:"queue,omitempty"`
	BatchSize int           `json:"batch_size,omitempty"`
	// Held are commits with failing tests, and Carrier is the task that is building on them.
	Held    []flow.Work `json:"held,omitempty"`
	Carrier string      `json:"carrier,omitempty"`

	Researched bool        `json:"researched,omitempty"`
	Examined   examined    `json:"examined,omitzero"`
	Gate       *GateStatus `json:"gate,omitempty"`
	// Approved is the commit from which the next review and gate look.
	Approved string `json:"approved,omitempty"`
	// Finished says that Head has got through the feature's end.
	Finished bool     `json:"finished,omitempty"`
	Delivery delivery `json:"delivery,omitzero"`

	Spend Spend `json:"spend,omitzero"`
	// Warned is the budget of which 80% has been announced.
	Warned float64 `json:"warned,omitempty"`
	Limits []limit `json:"limits,omitempty"`
	Hold   *hold   `json:"hold,omitempty"`
	// Starved is the role whose launch a milestone or the research waits for.
	Starved string `json:"starved,omitempty"`
	// Announced is the standing that people were last told of.
	Announced string `json:"announced,omitempty"`

	Messages []MessageStatus `json:"messages,omitempty"`
	// Inbox holds the signals that are yet to be acted on, and Outbox the records that are yet to be written.
	Inbox  []letter `json:"inbox,omitempty"`
	Outbox outbox   `json:"outbox,omitzero"`
}

// scope is what the latest run chose.
type scope struct {
	From         string   `json:"from,omitempty"`
	Only         []string `json:"only,omitempty"`
	SkipBlockers bool     `json:"skip_blockers,omitempty"`
}

type phase struct {
	lifecycle.Phase
	// CheckRounds and ReviewRounds count the rework since the phase was last closed.
	CheckRounds  int `json:"check_rounds,omitempty"`
	ReviewRounds int `json:"review_rounds,omitempty"`
	// Findings is the signature of the high findings that the last rework was for.
	Findings string `json:"findings,omitempty"`
}

type row struct {
	lifecycle.Task
	State    TaskState `json:"state"`
	Counters counters  `json:"counters,omitzero"`
	Commit   string    `json:"commit,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	// Records counts the task's events and journal entries.
	Records int `json:"records,omitempty"`

	OutOfContinuations bool `json:"out_of_continuations,omitempty"`
	Unchecked          bool `json:"unchecked,omitempty"`
	Held               bool `json:"held,omitempty"`
	Taken              bool `json:"taken,omitempty"`
	// ByPlan says that Reason is the plan's, so that an edit to the plan can lift it.
	ByPlan bool `json:"by_plan,omitempty"`

	Question string `json:"question,omitempty"`
	// Answers counts the questions that the lead has taken.
	Answers int `json:"answers,omitempty"`

	Holds    []string `json:"holds,omitempty"`
	WaitsFor string   `json:"waits_for,omitempty"`
	// AskAgain is when a task that waits for a reservation asks again, should no signal come.
	AskAgain time.Time `json:"ask_again,omitzero"`

	// crew is set while the task's workflow runs, and so never when Feature continues as new.
	crew *crew
}

func (t *row) finished() bool {
	return t.State == TaskDone || t.State == TaskNoop || t.State == TaskSkipped
}

func (t *row) blockedByPlan() bool {
	return t.ByPlan && t.State == TaskBlocked && t.Counters.Iteration == 0 && !t.Taken
}

// examined is how far a milestone has got with a commit, so that a pause or a wait repeats nothing.
type examined struct {
	// Checked names the commit, the milestone and the checks that passed.
	Checked string `json:"checked,omitempty"`
	// Commit is the one that Reviews are of.
	Commit  string   `json:"commit,omitempty"`
	Reviews []review `json:"reviews,omitempty"`
}

type review struct {
	Reviewer  string `json:"reviewer"`
	High      int    `json:"high,omitempty"`
	Signature string `json:"signature,omitempty"`
	Failed    bool   `json:"failed,omitempty"`
}

type delivery struct {
	DeliveryStatus
	Failures int       `json:"failures,omitempty"`
	Next     time.Time `json:"next,omitzero"`
	// Final is the commit whose last delivery has been made, or given up.
	Final string `json:"final,omitempty"`
}

type limit struct {
	Agent string    `json:"agent"`
	Until time.Time `json:"until"`
	// Streak counts the limits in a row that did not say when they end.
	Streak int `json:"streak,omitempty"`
}

type answered struct {
	ID    string `json:"id"`
	Reply Reply  `json:"reply"`
}

// letter is a signal as it came.
type letter struct {
	Name    string `json:"name"`
	Payload []byte `json:"payload,omitempty"`
}

type outbox struct {
	Entries []store.Entry `json:"entries,omitempty"`
	Events  []store.Event `json:"events,omitempty"`
}

func (s *state) carried() (json.RawMessage, error) { return json.Marshal(s) } //workflowcheck:ignore

func (s *state) next() int {
	s.Serial++
	return s.Serial
}

func (s *state) task(id string) *row {
	if i := slices.IndexFunc(s.Tasks, func(t *row) bool { return t.ID == id }); i >= 0 {
		return s.Tasks[i]
	}
	return nil
}

func (s *state) phase(name string) int {
	return slices.IndexFunc(s.Phases, func(p *phase) bool { return p.Name == name })
}

func (s *state) sortTasks() {
	slices.SortStableFunc(s.Tasks, func(a, b *row) int {
		return cmp.Or(cmp.Compare(a.Phase, b.Phase), cmp.Compare(a.Stage, b.Stage))
	})
}

// takeIn merges an outline into the tasks. What runs, waits to land or has landed stays, in the plan or not.
func (s *state) takeIn(o lifecycle.Outline) {
	oldPhases, known := s.Phases, map[string]*row{}
	for _, t := range s.Tasks {
		known[t.ID] = t
	}
	phases := make([]*phase, len(o.Phases))
	for i, found := range o.Phases {
		phases[i] = &phase{Phase: found}
		if old := s.phase(found.Name); old >= 0 {
			phases[i] = oldPhases[old]
			phases[i].Review = found.Review
		}
	}
	oldTasks, listed := s.Tasks, map[string]bool{}
	s.Phases, s.Tasks, s.Reworks = phases, nil, max(s.Reworks, o.Reworks)
	for _, found := range o.Tasks {
		t := known[found.ID]
		if t == nil {
			t = &row{State: TaskPending, Counters: counters{Iteration: found.Iteration, Attempts: found.Attempts,
				Continuations: found.Continuations}}
			t.Counters.forgive()
			t.Counters.Proposed, t.Counters.ExpectRed = found.Proposed, found.ExpectRed
		}
		t.Task, listed[found.ID] = found.Task, true
		t.takeStanding(found)
		s.Tasks = append(s.Tasks, t)
	}
	for _, t := range oldTasks {
		if !listed[t.ID] && (t.State == TaskRunning || t.Held || t.Commit != "" || t.Rework) {
			if t.Phase, t.DependsOn = s.phase(oldPhases[t.Phase].Name), nil; t.Phase < 0 {
				t.Phase = 0
			}
			s.Tasks = append(s.Tasks, t)
		}
	}
	s.sortTasks()
}

func (t *row) takeStanding(found lifecycle.Found) {
	switch {
	case t.State == TaskRunning || t.Held:
	case found.Standing == store.Landed:
		t.State, t.Commit, t.Reason, t.Question, t.Taken = TaskDone, found.Commit, "", "", false
		if t.Unchecked = t.Unchecked || found.Unchecked; found.Noop {
			t.State = TaskNoop
		}
	case found.Standing == store.Skipped:
		t.State = TaskSkipped
	case found.Standing == store.Blocked && t.State != TaskBlocked:
		t.State, t.Reason, t.ByPlan = TaskBlocked, cmp.Or(found.Reason, markedBlocked), found.Reason != ""
	case found.Standing == "" && (t.finished() || t.Reason == markedBlocked || t.blockedByPlan()):
		t.State, t.Commit, t.Reason, t.ByPlan = TaskPending, "", "", false
		t.Counters.forgive()
	}
}

// markedBlocked is the reason of a task that only its plan blocks.
const markedBlocked = "the plan marks it as blocked"
