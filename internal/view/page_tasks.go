package view

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/workflows"
)

// TaskRow is one task of a Page.
type TaskRow struct {
	ID, Title, Link, State, Remark string
	Proof, Commit, Cost            string
	// Flags are what proof and the guards want a person to see.
	Flags    []string
	Finished bool

	page *Page
	task workflows.TaskStatus
}

// taskFacts are what a row leaves out.
type taskFacts struct {
	evidence.Task
	Finished bool
	Blocked  string
	Failures []item
}

// item is a text with a title.
type item struct{ Title, Text string }

type phaseRows struct {
	Name, Fraction string
	// Short says that the whole plan is short enough to list unfolded.
	Short bool
	Tasks []TaskRow
}

// shownPhases are the phases with the tasks between From and To. Their counts are still of all their tasks.
func (p *Page) shownPhases() []phase {
	phases, before := p.s.phases(), 0
	if p.To == 0 {
		return phases
	}
	for i, ph := range phases {
		at := func(n int) int { return min(max(n-before, 0), len(ph.tasks)) }
		phases[i].tasks = ph.tasks[at(p.From):at(p.To)]
		before += len(ph.tasks)
	}
	return slices.DeleteFunc(phases, func(ph phase) bool { return len(ph.tasks) == 0 })
}

// Phases lists the tasks.
func (p *Page) Phases() []phaseRows {
	costs := map[string]string{}
	for _, row := range p.Cost.ByTask {
		costs[row.Name] = when(row.Unknown < row.Runs, Money(row.Spend))
	}
	var all []phaseRows
	for _, phase := range p.shownPhases() {
		rows := phaseRows{Name: phase.name, Fraction: phase.fraction(), Short: len(p.s.Status.Tasks) <= maxListedTasks}
		for _, t := range phase.tasks {
			row := p.Row(t)
			row.Cost = costs[row.ID]
			rows.Tasks = append(rows.Tasks, row)
		}
		all = append(all, rows)
	}
	return all
}

// Row returns a task's row, without its cost.
func (p *Page) Row(t workflows.TaskStatus) TaskRow {
	plain := t
	plain.Level, plain.Unchecked = "", false // the row has a place of its own for these
	row := TaskRow{ID: Line(t.ID), Title: Line(t.Title), Link: p.link(t.ID), State: Line(string(t.State)), Remark: p.s.remark(plain),
		Proof: Line(t.Level), Commit: t.Commit, Finished: client.Finished(t), page: p, task: t}
	flags := t.Flags
	if h := p.s.Journal.Of(t.ID); len(flags) == 0 && h.Commit != nil {
		flags = h.Flags()
	}
	for _, flag := range flags {
		row.Flags = append(row.Flags, Line(flag))
	}
	return row
}

// Anchor is the id that the report's links to the task lead to.
func (r TaskRow) Anchor() string { return strings.TrimPrefix(r.Link, "#") }

// Facts returns all else that is known of the task.
func (r TaskRow) Facts() taskFacts {
	s, t := r.page.s, r.task
	facts := taskFacts{Task: r.page.records.Task(t.ID, r.Finished), Finished: r.Finished}
	if t.State == workflows.TaskBlocked {
		facts.Blocked = Clean(s.explain(t))
	}
	for _, failure := range last(s.Journal.Of(t.ID).Failures, listLimit) {
		facts.Failures = append(facts.Failures, item{Line(failure.Reason), strings.TrimSpace(Clean(failure.Excerpt))})
	}
	return facts
}

// ToReview are the tasks that a person should read first.
func (p *Page) ToReview() []TaskRow { return p.flagged(true) }

// Flagged are the others with something to see.
func (p *Page) Flagged() []TaskRow { return p.flagged(false) }

func (p *Page) flagged(toReview bool) (rows []TaskRow) {
	for _, t := range p.s.Status.Tasks {
		if (t.Level == flow.ToReview) == toReview && (len(t.Flags) > 0 || len(p.s.Journal.Of(t.ID).Flags()) > 0) {
			rows = append(rows, p.Row(t))
		}
	}
	return rows
}

// manualGroup is what a person has yet to verify of one task, or of a phase, which has no Task.
type manualGroup struct {
	Task, Owner, Link string
	Texts             []string
}

// Manual lists what a person has yet to verify of the finished work.
func (p *Page) Manual() (groups []manualGroup) {
	for _, item := range p.s.manual() {
		if n := len(groups); n == 0 || groups[n-1].Owner != item.Owner() || groups[n-1].Task != item.Task {
			groups = append(groups, manualGroup{Task: item.Task, Owner: item.Owner(), Link: when(item.Task != "", p.link(item.Task))})
		}
		groups[len(groups)-1].Texts = append(groups[len(groups)-1].Texts, item.Text)
	}
	return groups
}
