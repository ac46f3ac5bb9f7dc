package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/textutil"
)

// Task returns a task of the plan, one that rework added, or one that is owed though the plan has lost it.
func (j *Journal) Task(p *plan.Plan, id string) (plan.Task, bool) {
	if task, ok := p.Task(id); ok {
		return *task, true
	}
	entry := j.Of(id).Last(Rework, Owed)
	if entry == nil {
		return plan.Task{ID: id, Title: id}, false
	}
	phase := slices.IndexFunc(p.Phases, func(phase plan.Phase) bool { return phase.Name == entry.Phase })
	if phase < 0 {
		phase = len(p.Phases) - 1
	}
	if entry.Listed != nil {
		task := *entry.Listed
		task.Phase = phase
		return task, true
	}
	return plan.Task{ID: id, Title: entry.Title, Body: entry.Text, Phase: phase}, true
}

// Progress returns what the plan should show. States, by task id, overrule the journal: a commit shows its own task
// as done before it has landed.
func (j *Journal) Progress(name string, spec *Spec, p *plan.Plan, states map[string]plan.State) plan.Progress {
	progress := plan.Progress{Feature: name}
	for _, task := range p.Tasks {
		entries := j.Of(task.ID)
		state, overruled := states[task.ID]
		if !overruled {
			state = stateOf(entries, task)
		}
		if state != "" {
			progress.Tasks = append(progress.Tasks, mark(spec, task, state, entries, !overruled))
		}
	}
	for _, entry := range j.Only(Stopped) {
		progress.Stops = append(progress.Stops, *entry.Stop)
	}
	return progress
}

// Ticked reports whether the plan's tick counts. That of a task which has landed is pawl's own, and counts only
// while the commit does.
func (entries Entries) Ticked(task plan.Task) bool {
	return task.Done && entries.Last(Landed, Owed) == nil
}

// stateOf returns "" for a task whose marks pawl should leave as its author has them.
func stateOf(entries Entries, task plan.Task) plan.State {
	standing := entries.Standing()
	switch last := entries.Last(Launched, Reopened, Confirmed); {
	case standing == Landed:
		return plan.Done
	case standing == Reopened && last.Kind != Launched:
		return plan.Pending
	case entries.Ticked(task) && standing != Reopened && last != nil && last.Kind == Confirmed:
		return plan.Done
	case entries.Ticked(task) && standing != Reopened, standing == Skipped:
		return ""
	case standing == Blocked && entries.Last(Blocked, Launched).Kind == Blocked:
		return plan.Blocked
	case last != nil:
		return plan.Running
	case task.Done || entries.Last(Owed) != nil: // a tick that does not count
		return plan.Pending
	}
	return ""
}

func mark(spec *Spec, task plan.Task, state plan.State, entries Entries, landed bool) plan.Mark {
	m := plan.Mark{ID: task.ID, State: state, Note: entries.Note(), Iterations: iterations(entries)}
	// The time must be the same before and after landing, or every task would need a second commit.
	if entry := entries.Last(Returned, Launched, Blocked, Reopened); entry != nil {
		m.At = entry.Time
	} else if len(entries) > 0 {
		m.At = entries[0].Time
	}
	if state == plan.Blocked {
		m.Note = entries.Explain()
	}
	if state != plan.Done {
		return m
	}
	if entry := entries.Last(Landed); entry != nil && landed {
		m.Commit = entry.Commit
	}
	if entry := entries.Last(Committed); entry != nil {
		m.Files = entry.Files
	}
	for _, c := range spec.Selected(task, m.Files) {
		m.Checks = append(m.Checks, c.Run)
		m.Covered = m.Covered || len(c.Paths) > 0 && !c.Detected
	}
	m.Confirmed = entries.Last(Confirmed) != nil
	if !m.Confirmed {
		m.Unmet = spec.Dropped(task)
		for _, entry := range entries.Only(CriterionOwed) {
			m.Reopened = append(m.Reopened, entry.Text)
		}
	}
	return m
}

func iterations(entries Entries) []plan.Iteration {
	var all []plan.Iteration
	for _, entry := range entries {
		if entry.Kind == Launched {
			all = append(all, plan.Iteration{Number: entry.Iteration, Started: entry.Time})
		}
		if len(all) == 0 {
			continue
		}
		switch it := &all[len(all)-1]; entry.Kind {
		case Blocked:
			it.Blocked = entry.Text
		case Failed:
			it.Failure = entry.Text
		case Returned:
			report := entry.Outcome.Report
			it.Ended, it.Outcome, it.Handoff = entry.Time, string(entry.Outcome.Kind), entry.Handoff
			it.Note, it.Focus, it.Learnings = report.Note, report.Focus, report.Learnings
			for _, criterion := range report.Criteria {
				it.Criteria = append(it.Criteria, plan.CriterionNote(criterion))
			}
		}
	}
	return all
}

// explainedIterations is how many of a blocked task's latest iterations its explanation lists.
const explainedIterations = 5

// Explain says of a blocked task why it stopped, what was tried, and what a person should look at.
func (entries Entries) Explain() string {
	var text strings.Builder
	if entry := entries.Last(Blocked); entry != nil {
		text.WriteString(entry.Text)
	}
	tried := iterations(entries)
	for _, it := range tried[max(0, len(tried)-explainedIterations):] {
		fmt.Fprintf(&text, "\nTried (iteration %d): %s", it.Number, textutil.Line(cmp.Or(it.Note, "it left no note"), 300))
		if it.Failure != "" {
			fmt.Fprintf(&text, "; it failed: %s", textutil.Line(it.Failure, 300))
		}
	}
	if entry := entries.Last(Committed); entry != nil && len(entry.Files) > 0 {
		fmt.Fprintf(&text, "\nLook at: %s", textutil.Line(strings.Join(entry.Files, ", "), 300))
	} else if entry := entries.Last(Blocked); entry != nil {
		fmt.Fprintf(&text, "\nLook at: the agent's output, with `pawl logs %s`", entry.Task)
	}
	if entry := entries.Last(Failed); entry != nil && entry.Excerpt != "" {
		lines := strings.Split(strings.TrimSpace(entry.Excerpt), "\n")
		fmt.Fprintf(&text, "\nThe last output ended: %s", textutil.Line(strings.Join(lines[max(0, len(lines)-3):], " / "), 300))
	}
	return text.String()
}
