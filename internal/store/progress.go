package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/textutil"
)

// Task returns a task of the plan, an extra one, or one that is owed though the plan has lost it.
func (j *Journal) Task(p *plan.Plan, id string) (plan.Task, bool) {
	if task, ok := p.Task(id); ok {
		return *task, true
	}
	var task plan.Task
	var phase string
	switch h := j.Of(id); {
	case h.Owed != nil:
		task, phase = *h.Owed.Listed, h.Owed.Phase
	case h.Extra != nil:
		task, phase = plan.Task{ID: id, Title: h.Extra.Title, Body: h.Extra.Body, Files: h.Extra.Files}, h.Extra.Phase
	default:
		return plan.Task{ID: id, Title: id}, false
	}
	task.Phase = slices.IndexFunc(p.Phases, func(listed plan.Phase) bool { return listed.Name == phase })
	if task.Phase < 0 {
		task.Phase = len(p.Phases) - 1
	}
	return task, true
}

// Progress returns what the plan should show. States, by task id, overrule the journal: a commit shows its own task
// as done before it has landed.
func (j *Journal) Progress(name string, spec *Spec, p *plan.Plan, states map[string]plan.State) plan.Progress {
	progress := plan.Progress{Feature: name, Stops: slices.Clone(j.Feature().stops)}
	ticked := tickedOf(spec.Known)
	for _, task := range p.Tasks {
		h := j.Of(task.ID)
		state, overruled := states[task.ID]
		if !overruled {
			state = h.state(task)
		}
		if state != "" {
			m := h.mark(spec, task, state, !overruled)
			m.Ticked = ticked[task.ID]
			progress.Tasks = append(progress.Tasks, m)
		}
	}
	return progress
}

// Ticked reports whether the plan's tick counts. That of a task which has landed is pawl's own, and counts only
// while the commit does.
func (h History) Ticked(task plan.Task) bool { return task.Done && h.Landed == nil && h.Owed == nil }

// state returns "" for a task whose marks pawl should leave as its author has them.
func (h History) state(task plan.Task) plan.State {
	_, launched := h.started.(*Launched)
	_, confirmed := h.started.(*Confirmed)
	switch ticked := h.Ticked(task) && h.Status != StatusReopened; {
	case h.Status == StatusLanded, ticked && confirmed:
		return plan.Done
	case h.Status == StatusReopened && !launched:
		return plan.Pending
	case ticked, h.Status == StatusSkipped:
		return ""
	case h.Status == StatusBlocked && (h.Launch == nil || h.Launch.Seq < h.Blocked.Seq):
		return plan.Blocked
	case h.started != nil:
		return plan.Running
	case task.Done || h.Owed != nil: // a tick that does not count
		return plan.Pending
	}
	return ""
}

func (h History) mark(spec *Spec, task plan.Task, state plan.State, landed bool) plan.Mark {
	m := plan.Mark{ID: task.ID, State: state, Note: h.Note, At: h.changed}
	for _, run := range h.Runs {
		m.Iterations = append(m.Iterations, run.iteration())
	}
	if state == plan.Blocked {
		m.Note = h.Explain()
	}
	if state != plan.Done {
		return m
	}
	if h.Landed != nil && landed {
		m.Commit = h.Landed.Commit
	}
	m.Files, m.Confirmed = h.Files(), h.everConfirmed
	for _, c := range spec.Selected(task, m.Files) {
		m.Checks = append(m.Checks, c.Run)
		m.Covered = m.Covered || len(c.Paths) > 0 && !c.Detected
	}
	if !m.Confirmed {
		m.Unmet, m.Reopened = spec.Dropped(task), slices.Clone(h.CriteriaOwed)
	}
	return m
}

func (run Run) iteration() plan.Iteration {
	it := plan.Iteration{Number: run.Launch.Iteration, Started: run.Launch.Time}
	if run.Blocked != nil {
		it.Blocked = run.Blocked.Reason
	}
	if failed := Last(run.Failures); failed != nil {
		it.Failure = failed.Reason
	}
	if r := run.Return; r != nil {
		report := r.Outcome.Report
		it.Ended, it.Outcome, it.Handoff = r.Time, string(r.Outcome.Kind), r.Handoff
		it.Note, it.Focus, it.Learnings = report.Note, report.Focus, report.Learnings
		for _, criterion := range report.Criteria {
			it.Criteria = append(it.Criteria, plan.CriterionNote(criterion))
		}
	}
	return it
}

// explainedIterations is how many of a blocked task's latest iterations its explanation lists.
const explainedIterations = 5

// Explain says of a blocked task why it stopped, what was tried, and what a person should look at.
func (h History) Explain() string {
	var text strings.Builder
	if h.Blocked != nil {
		text.WriteString(h.Blocked.Reason)
	}
	for _, run := range h.Runs[max(0, len(h.Runs)-explainedIterations):] {
		it := run.iteration()
		fmt.Fprintf(&text, "\nTried (iteration %d): %s", it.Number, textutil.Line(cmp.Or(it.Note, "it left no note"), 300))
		if it.Failure != "" {
			fmt.Fprintf(&text, "; it failed: %s", textutil.Line(it.Failure, 300))
		}
	}
	if len(h.Files()) > 0 {
		fmt.Fprintf(&text, "\nLook at: %s", textutil.Line(strings.Join(h.Files(), ", "), 300))
	} else if h.Blocked != nil {
		fmt.Fprintf(&text, "\nLook at: the agent's output, with `pawl logs %s`", h.Blocked.Task)
	}
	if failed := Last(h.Failures); failed != nil && failed.Excerpt != "" {
		lines := strings.Split(strings.TrimSpace(failed.Excerpt), "\n")
		fmt.Fprintf(&text, "\nThe last output ended: %s", textutil.Line(strings.Join(lines[max(0, len(lines)-3):], " / "), 300))
	}
	return text.String()
}
