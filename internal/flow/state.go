// Package flow holds a feature's state and its rules. Commands and results change the state at once. What may happen
// next is computed from it: Next for the owner of the branch, and Start for the dispatcher of tasks. It has no
// Temporal, clock, disk or git, so whoever calls it passes the time in.
package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/textutil"
)

// State is all that a feature knows, and what its workflow continues as new with.
type State struct {
	Name   string `json:"name"`
	Branch string `json:"branch"`
	// Instance keeps the ids of records apart from those of the feature's earlier workflows.
	Instance  string    `json:"instance"`
	Policy    Policy    `json:"policy"`
	Selection Selection `json:"selection,omitzero"`
	// Serial numbers steps, requests and permits.
	Serial int `json:"serial,omitempty"`

	Phases []*Phase `json:"phases,omitempty"`
	// Tasks are sorted by phase and stage.
	Tasks []*Task `json:"tasks,omitempty"`
	// Extras counts the tasks that were ever added to the plan's own.
	Extras     int  `json:"extras,omitempty"`
	Researched bool `json:"researched,omitempty"`

	Head string `json:"head,omitempty"`
	// Queue holds checked commits that wait to land, at most BatchSize of them at once if that is set.
	Queue     []Unit `json:"queue,omitempty"`
	BatchSize int    `json:"batch_size,omitempty"`
	// AwaitingGreen are commits whose tests are meant to fail, and Carrier is the task that is building on them.
	AwaitingGreen []Work `json:"awaiting_green,omitempty"`
	Carrier       string `json:"carrier,omitempty"`
	// PlanBehind says that the plan lacks a mark that no task's commit has carried yet.
	PlanBehind bool `json:"plan_behind,omitempty"`

	// Passed and Reviews are how far the closing of a phase has got, so that a wait repeats nothing.
	Passed  Passed      `json:"passed,omitzero"`
	Reviews Reviews     `json:"reviews,omitzero"`
	Gate    *GateStatus `json:"gate,omitempty"`
	// Approved is the commit from which the next review and gate look.
	Approved string `json:"approved,omitempty"`
	// Finished says that Head has got through the feature's end.
	Finished bool     `json:"finished,omitempty"`
	Delivery Delivery `json:"delivery,omitzero"`
	Watch    Watch    `json:"watch,omitzero"`

	Ledger Ledger  `json:"ledger,omitzero"`
	Limits []Limit `json:"limits,omitempty"`
	Paused *Pause  `json:"paused,omitempty"`

	// Requests wait for the owner of the branch, oldest first.
	Requests []*Request `json:"requests,omitempty"`
	Notes    []Note     `json:"notes,omitempty"`
	Outbox   Outbox     `json:"outbox,omitzero"`
	// Announced names the stop that people were last told of, until work starts again.
	Announced string `json:"announced,omitempty"`

	// Reopened says that the feature had ended before this workflow began, and that nothing has changed since.
	Reopened  bool `json:"reopened,omitempty"`
	Cancelled bool `json:"cancelled,omitempty"`
	// Ended is set from the moment that the workflow begins to close.
	Ended bool `json:"-"`
	// Doing is the step that the owner of the branch is in.
	Doing Step `json:"-"`

	byID map[string]*Task
}

// Policy is the settings that the rules go by.
type Policy struct {
	Teams       int     `json:"teams"`
	Caps        Caps    `json:"caps"`
	BudgetUSD   float64 `json:"budget_usd"`
	BudgetGiven bool    `json:"budget_given,omitempty"`
	Gate        string  `json:"gate"`
	Lead        bool    `json:"lead,omitempty"`
	Research    bool    `json:"research,omitempty"`
	// Push says that the branch is pushed as tasks land, and Deliver that something is due at the end.
	Push    bool `json:"push,omitempty"`
	Deliver bool `json:"deliver,omitempty"`
	// Watch keeps the feature open for as long as its pull request is.
	Watch bool `json:"watch,omitempty"`
	// Agents has, by role, the agent and then its fallbacks.
	Agents map[string][]string `json:"agents"`
	// Payment is what the implementer's route says.
	Payment cost.Payment  `json:"payment,omitempty"`
	Sandbox SandboxStatus `json:"sandbox,omitzero"`
	// Checks is a digest of the checks: a result holds only for the same ones.
	Checks string `json:"checks"`
}

// Selection is the tasks that the latest run chose.
type Selection struct {
	From         string   `json:"from,omitempty"`
	Only         []string `json:"only,omitempty"`
	SkipBlockers bool     `json:"skip_blockers,omitempty"`
}

// Pause is a wait that only a person can end.
type Pause struct {
	Reason Reason `json:"reason"`
	Cause  Cause  `json:"cause,omitempty"`
	Detail string `json:"detail"`
	// Interrupts says that a person asked for it, so that agents at work are stopped too.
	Interrupts bool `json:"interrupts,omitempty"`
	// StopsLanding says that a landing has failed, and would fail again.
	StopsLanding bool `json:"stops_landing,omitempty"`
}

// Halt makes the feature wait for a person. The first cause stays.
func (s *State) Halt(p Pause) { s.Paused = cmp.Or(s.Paused, &p) }

// NextSerial returns a number that the feature has not used.
func (s *State) NextSerial() int {
	s.Serial++
	return s.Serial
}

// Task returns the task with this id, or nil.
func (s *State) Task(id string) *Task {
	if s.byID == nil {
		s.byID = make(map[string]*Task, len(s.Tasks))
		for _, t := range s.Tasks {
			s.byID[t.ID] = t
		}
	}
	return s.byID[id]
}

// Find returns the task that a person means.
func (s *State) Find(typed string) (*Task, error) {
	if t := s.Task(textutil.FindID(s.ids(func(*Task) bool { return true }), typed)); t != nil {
		return t, nil
	}
	if typed == "" {
		return nil, Decline(`it needs a task, as "T2" or {"task": "T2"}`)
	}
	return nil, Decline("%s has no task %q; `pawl status` lists the ids", s.Name, typed)
}

// setTasks sorts the tasks, and keeps their dependencies pointing at the same ones.
func (s *State) setTasks(tasks []*Task) {
	s.Tasks, s.byID = slices.Clone(tasks), nil
	slices.SortStableFunc(s.Tasks, func(a, b *Task) int {
		return cmp.Or(cmp.Compare(a.Phase, b.Phase), cmp.Compare(a.Stage, b.Stage))
	})
	place := make(map[*Task]int, len(tasks))
	for i, t := range s.Tasks {
		place[t] = i
	}
	for _, t := range tasks {
		t.After = slices.Clone(t.After)
		for i, old := range t.After {
			t.After[i] = place[tasks[old]]
		}
	}
}

func (s *State) phase(name string) int {
	return slices.IndexFunc(s.Phases, func(p *Phase) bool { return p.Name == name })
}

func (s *State) some(chosen func(*Task) bool) bool { return slices.ContainsFunc(s.Tasks, chosen) }

func (s *State) ids(chosen func(*Task) bool) []string {
	var ids []string
	for _, t := range s.Tasks {
		if chosen(t) {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// Listed joins ids for a sentence.
func Listed(ids []string) string { return textutil.Cut(strings.Join(ids, ", "), 300) }

// tidy draws what follows from a change to the tasks. Every such change ends with it.
func (s *State) tidy() {
	// Those before the last stay as they are, for whoever takes it up to build on.
	if n := len(s.AwaitingGreen); n > 0 && !s.some(func(t *Task) bool { return !t.finished() && !t.AwaitingGreen }) {
		s.block(s.Task(s.AwaitingGreen[n-1].Task), "its tests still fail at the plan's end")
	}
	s.dropNeedless()
	if g := s.Gate; g != nil && (!s.isDue(g.closing()) || !s.gated(g.closing())) {
		s.Gate = nil
	}
	s.openQuestions()
}
