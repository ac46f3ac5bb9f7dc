package lifecycle

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// titleBytes is shared among all titles, so that 5,000 tasks fit a payload.
const titleBytes = 200_000

// questionBytes is shared in the same way among the plan's open questions. A task's prompt has the whole of its own.
const questionBytes = 100_000

func outline(f *workspace.Feature) flow.Outline {
	p, history := f.Spec.Plan, f.Journal.Feature()
	var o flow.Outline
	for i, phase := range p.Phases {
		o.Phases = append(o.Phases, flow.Phase{Name: f.Mask(phase.Name), Review: request.Reviewers(f.Spec, i)})
	}
	tasks, limit := slices.Clone(p.Tasks), min(500, titleBytes/len(p.Tasks))
	for _, extra := range history.Extras {
		o.Extras = max(o.Extras, extraNumber(extra.Task))
		task, _ := f.Journal.Task(p, extra.Task)
		task.Stage = flow.ExtraStage
		tasks = append(tasks, task)
	}
	removed := map[string]bool{}
	for _, owed := range history.Owed {
		if _, listed := p.Task(owed.Task); !listed && !removed[owed.Task] {
			tasks, removed[owed.Task] = append(tasks, owedTask(f, owed.Task)), true
		}
	}
	phaseOf, place := map[string]int{}, map[string]int{}
	for i, task := range tasks {
		phaseOf[task.ID], place[task.ID] = task.Phase, i
	}
	questions := openQuestions(f)
	for _, task := range tasks {
		found := find(f, task, removed[task.ID])
		if question, open := questions[task.ID]; open {
			found.Asks = shortTitle(f.Mask(question), min(4000, questionBytes/len(questions)))
		}
		found.Title, found.Extra = shortTitle(f.Mask(task.Title), limit), task.Stage == flow.ExtraStage
		if extra := f.Journal.Of(task.ID).Extra; found.Extra && extra != nil {
			found.Source = flow.Source(extra.Cause)
		}
		for _, id := range task.DependsOn {
			if i, listed := place[id]; listed {
				found.After = append(found.After, i)
			}
		}
		o.Tasks = append(o.Tasks, found)
	}
	for _, landed := range history.Landings {
		o.Extras = max(o.Extras, extraNumber(landed.Task))
		if i, ok := phaseOf[landed.Task]; ok && landed.Seq > history.ClosedAt(o.Phases[i].Name) {
			o.Phases[i].Due = true
		}
	}
	return o
}

// openQuestions returns, by task, the plan's questions that have no answer on record and whose task has not begun.
func openQuestions(f *workspace.Feature) map[string]string {
	questions := map[string]string{}
	for _, task := range f.Spec.Plan.Tasks {
		if task.Question != "" && f.Journal.Of(task.ID).Launch == nil {
			questions[task.ID] = task.Question
		}
	}
	for _, note := range f.Journal.Feature().Notes {
		if note.Question != "" {
			delete(questions, note.Task)
		}
	}
	return questions
}

// extraNumber returns N for the id fix-N, and 0 for any other.
func extraNumber(id string) int {
	if n, err := strconv.Atoi(strings.TrimPrefix(id, "fix-")); err == nil && id == flow.ExtraID(n) {
		return n
	}
	return 0
}

// owedTask places a task that the plan has lost. One that has begun goes on; any other holds nothing up.
func owedTask(f *workspace.Feature, id string) plan.Task {
	task, _ := f.Journal.Task(f.Spec.Plan, id)
	task.Stage, task.DependsOn, task.Explicit = -1, nil, false
	if f.Journal.Of(id).Launch == nil {
		task.Phase, task.Stage = len(f.Spec.Plan.Phases)-1, flow.ExtraStage-1
	}
	return task
}

// shortTitle cuts a title to what takes at most limit bytes in JSON.
func shortTitle(title string, limit int) string {
	for cut := limit; ; cut = cut * 3 / 4 {
		short := textutil.Line(title, cut)
		if quoted, _ := json.Marshal(short); len(quoted) <= limit+len(`""`) {
			return short
		}
	}
}

func find(f *workspace.Feature, task plan.Task, removed bool) flow.Found {
	found := flow.Found{State: flow.TaskPending, Planned: flow.Planned{ID: task.ID, Phase: task.Phase, Stage: task.Stage,
		Priority: task.Priority, Explicit: task.Explicit, Reserves: len(task.Files) > 0}}
	h, counters := f.Journal.Of(task.ID), &found.Counters
	counters.Iteration, counters.Attempts, counters.Continuations = h.Iteration(), len(h.Failures), h.Continuations
	counters.Proposal = workspace.ProposalOf(h.Unjudged)
	switch {
	case h.Status == store.StatusLanded:
		found.State, found.Commit, found.Proof = flow.TaskDone, h.Landed.Commit, f.ProofOf(task.ID)
		if h.Landed.Noop {
			found.State = flow.TaskNoop
		}
		counters.Attempts += min(counters.Iteration, 1)
		found.Unchecked = counters.Iteration > 0 && h.Checked == nil &&
			len(f.Checks().Phase)+len(f.Checks().Final) == 0
	case h.Status == store.StatusReopened: // a person has asked for it
	case h.Ticked(task):
		found.State = flow.TaskDone
	case h.Status == store.StatusSkipped || task.Skipped:
		found.State = flow.TaskSkipped
	case removed && counters.Iteration == 0:
		found.State, found.Reason = flow.TaskBlocked, "it was removed from the plan while an agent ran"
	case len(task.WaitsFor) > 0 && counters.Iteration == 0:
		found.State = flow.TaskBlocked
		found.Reason = textutil.Line("it waits for "+strings.Join(task.WaitsFor, ", "), 100) + ", outside this plan"
	case task.Blocked:
		found.State = flow.TaskBlocked
	}
	return found
}
