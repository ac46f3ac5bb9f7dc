package lifecycle

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// Policy is the settings that a workflow decides by.
type Policy struct {
	Teams         int     `json:"teams"`
	Attempts      int     `json:"attempts"`
	Continuations int     `json:"continuations"`
	BudgetUSD     float64 `json:"budget_usd"`
	BudgetGiven   bool    `json:"budget_given,omitempty"`
	Gate          string  `json:"gate"`
	Lead          bool    `json:"lead,omitempty"`
	Research      bool    `json:"research,omitempty"`
	// Push says that the branch is pushed as tasks land, and Deliver that something is due at the end.
	Push    bool `json:"push,omitempty"`
	Deliver bool `json:"deliver,omitempty"`
	// Agents has, by role or "review-<name>", the agent and then its fallbacks.
	Agents map[string][]string `json:"agents"`
	// Payment is what the implementer's route says.
	Payment cost.Payment `json:"payment,omitempty"`
	// Checks is a digest of the checks: a result holds only for the same ones.
	Checks string `json:"checks"`
}

// Phase is a phase as history holds it.
type Phase struct {
	Name   string   `json:"name"`
	Review []string `json:"review,omitempty"`
	// Due says that work has landed in the phase since it last got through its checks, reviews and gate.
	Due bool `json:"due,omitempty"`
}

// Task is a task as history holds it: no text but a short title.
type Task struct {
	ID        string   `json:"id"`
	Title     string   `json:"title"`
	Phase     int      `json:"phase,omitempty"`
	Stage     int      `json:"stage,omitempty"`
	Priority  int      `json:"priority,omitempty"`
	DependsOn []string `json:"depends_on,omitempty"`
	// Reserves says that the task names files.
	Reserves bool `json:"reserves,omitempty"`
	Rework   bool `json:"rework,omitempty"`
}

// Found is a task with what the branch, the plan and the journal say of it.
type Found struct {
	Task
	// Standing is store.Landed (also for a tick in the plan), Blocked, Skipped, or "".
	Standing store.Kind `json:"standing,omitempty"`
	// Reason says why the task is blocked, if the plan has more to say than a mark.
	Reason        string `json:"reason,omitempty"`
	Commit        string `json:"commit,omitempty"`
	Noop          bool   `json:"noop,omitempty"`
	Unchecked     bool   `json:"unchecked,omitempty"`
	Iteration     int    `json:"iteration,omitempty"`
	Attempts      int    `json:"attempts,omitempty"`
	Continuations int    `json:"continuations,omitempty"`
	// Proposed is the report of an agent that finished, and whose work has been neither refused nor landed.
	Proposed  agent.Kind `json:"proposed,omitempty"`
	ExpectRed bool       `json:"expect_red,omitempty"`
}

// Outline is the plan as a workflow needs it.
type Outline struct {
	Phases []Phase `json:"phases"`
	Tasks  []Found `json:"tasks"`
	// Reworks counts the rework tasks that the feature has ever had.
	Reworks int `json:"reworks,omitempty"`
}

// titleBytes is shared among all titles, so that 5,000 tasks fit a payload.
const titleBytes = 200_000

// ReworkStage comes after every stage of a plan.
const ReworkStage = 1 << 30

// ReworkID returns the id of a feature's nth rework task.
func ReworkID(n int) string { return "fix-" + strconv.Itoa(n) }

func outline(d *workspace.Feature) Outline {
	p := d.Spec.Plan
	var o Outline
	for i, phase := range p.Phases {
		o.Phases = append(o.Phases, Phase{Name: d.Mask(phase.Name), Review: request.Reviewers(d.Spec, i)})
	}
	tasks, limit := slices.Clone(p.Tasks), min(500, titleBytes/len(p.Tasks))
	for _, entry := range d.Journal.Only(store.Rework) {
		task, _ := d.Journal.Task(p, entry.Task)
		task.Stage = ReworkStage
		tasks = append(tasks, task)
	}
	removed := map[string]bool{}
	for _, entry := range d.Journal.Only(store.Owed) {
		if _, listed := p.Task(entry.Task); !listed && !removed[entry.Task] {
			tasks, removed[entry.Task] = append(tasks, owedTask(d, entry.Task)), true
		}
	}
	for _, entry := range slices.Concat(d.Journal.Only(store.Rework), d.Journal.Only(store.Landed)) {
		if n, err := strconv.Atoi(strings.TrimPrefix(entry.Task, "fix-")); err == nil && entry.Task == ReworkID(n) {
			o.Reworks = max(o.Reworks, n)
		}
	}
	phaseOf := map[string]int{}
	for _, task := range tasks {
		found := find(d, task, removed[task.ID])
		found.Title, found.Rework = textutil.Line(d.Mask(task.Title), limit), task.Stage == ReworkStage
		o.Tasks, phaseOf[task.ID] = append(o.Tasks, found), task.Phase
	}
	for _, entry := range d.Journal.All() {
		if i, ok := phaseOf[entry.Task]; ok && entry.Kind == store.Landed {
			o.Phases[i].Due = true
		}
		for i := range o.Phases {
			if entry.Kind == store.Closed && (entry.Phase == "" || entry.Phase == o.Phases[i].Name) {
				o.Phases[i].Due = false
			}
		}
	}
	return o
}

// owedTask places a task that the plan has lost. One that has begun goes on; any other holds nothing up.
func owedTask(d *workspace.Feature, id string) plan.Task {
	task, _ := d.Journal.Task(d.Spec.Plan, id)
	task.Stage, task.DependsOn = -1, nil
	if d.Journal.Of(id).Last(store.Launched) == nil {
		task.Phase, task.Stage = len(d.Spec.Plan.Phases)-1, ReworkStage-1
	}
	return task
}

func find(d *workspace.Feature, task plan.Task, removed bool) Found {
	found := Found{Task: Task{ID: task.ID, Phase: task.Phase, Stage: task.Stage, Priority: task.Priority,
		DependsOn: task.DependsOn, Reserves: len(task.Files) > 0}}
	entries := d.Journal.Of(task.ID)
	for _, entry := range entries {
		switch {
		case entry.Kind == store.Launched:
			found.Iteration = entry.Iteration
		case entry.Kind == store.Failed:
			found.Attempts++
		case entry.Handoff != nil:
			found.Continuations++
		}
	}
	last := entries.Last(store.Returned, store.Launched, store.Failed, store.Landed, store.Reopened,
		store.Blocked)
	if last != nil && last.Outcome != nil && (last.Outcome.Kind == agent.Done || last.Outcome.Kind == agent.Noop) {
		found.Proposed, found.ExpectRed = last.Outcome.Kind, last.Outcome.Report.ExpectRed
	}
	switch standing := entries.Standing(); {
	case standing == store.Landed:
		landed := entries.Last(store.Landed)
		found.Standing, found.Commit, found.Noop = standing, landed.Commit, landed.Noop
		found.Attempts += min(found.Iteration, 1)
		found.Unchecked = found.Iteration > 0 && entries.Last(store.Checked) == nil &&
			len(d.Checks().Phase)+len(d.Checks().Final) == 0
	case standing == store.Reopened: // a person has asked for it
	case entries.Ticked(task):
		found.Standing = store.Landed
	case standing == store.Skipped || task.Skipped:
		found.Standing = store.Skipped
	case removed && found.Iteration == 0:
		found.Standing, found.Reason = store.Blocked, "it was removed from the plan while an agent ran"
	case len(task.WaitsFor) > 0 && found.Iteration == 0:
		found.Standing = store.Blocked
		found.Reason = textutil.Line("it waits for "+strings.Join(task.WaitsFor, ", "), 100) + ", outside this plan"
	case task.Blocked:
		found.Standing = store.Blocked
	}
	return found
}

// Unchanged is the Standing of a task that is to stay as the workflow has it.
const Unchanged store.Kind = "unchanged"
