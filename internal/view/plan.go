package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/plan"
)

// Plan writes how a plan is read: its order, what can run together, files, checks, manual criteria and warnings.
func Plan(w io.Writer, p *plan.Plan, checks check.Set, warnings []string) {
	var out sheet
	done := 0
	for _, t := range p.Tasks {
		if t.Done {
			done++
		}
	}
	out.hang("", Line(cmp.Or(p.Title, p.Name)))
	out.hang("", join(", ", "Format "+Line(p.Format), when(p.Ticket != "", "ticket "+Line(p.Ticket)),
		evidence.Count(len(p.Tasks), "task")+" in "+evidence.Count(len(p.Phases), "phase"), counted(done, "done")))
	if implied := join(" ", when(p.Implies.Gate != "", "--gate "+p.Implies.Gate), when(p.Implies.Lead, "--lead"),
		when(len(p.Implies.Review) > 0, "--review "+strings.Join(p.Implies.Review, ",")),
		when(p.Implies.Teams > 0, fmt.Sprint("--teams ", p.Implies.Teams))); implied != "" {
		out.hang("Implies ", implied)
	}
	byPhase := make([][]plan.Task, len(p.Phases))
	for _, t := range p.Tasks {
		byPhase[t.Phase] = append(byPhase[t.Phase], t)
	}
	for i, phase := range p.Phases {
		out.plannedPhase(phase, byPhase[i])
	}
	out.plannedChecks(p, checks)
	if len(warnings) > 0 {
		out.heading("Warnings")
	}
	for _, warning := range warnings {
		out.hang("  - ", warning)
	}
	out.flush(w)
}

func (out *sheet) plannedPhase(phase plan.Phase, tasks []plan.Task) {
	out.heading(cmp.Or(Line(phase.Name), "Tasks"))
	width := 0
	for _, t := range tasks {
		width = max(width, cells(Line(t.ID)))
	}
	for _, wave := range waves(tasks) {
		for i, at := range wave {
			// A bracket joins the tasks that can run together.
			lead, under := "│ ", "│ "
			switch {
			case len(wave) == 1:
				lead, under = "  ", "  "
			case i == 0:
				out.line(fmt.Sprintf("  ┌ %d side by side", len(wave)))
			case i == len(wave)-1:
				lead, under = "└ ", "  "
			}
			out.plannedTask(tasks[at], "  "+lead, "  "+under, width)
		}
	}
	for _, text := range phase.Manual {
		out.hang("    manual: ", text)
	}
	if len(phase.Review) > 0 {
		out.hang("    review: ", strings.Join(phase.Review, ", "))
	}
}

func (out *sheet) plannedTask(t plan.Task, lead, under string, width int) {
	var task sheet
	box := cmp.Or(when(t.Done, "[x] "), when(t.Blocked, "[!] "), when(t.Skipped, "[-] "), "[ ] ")
	margin := strings.Repeat(" ", cells(lead))
	task.hang(margin+box+pad(Line(t.ID), width)+"  ",
		Line(t.Title)+cmp.Or(when(t.Blocked, " (blocked)"), when(t.Skipped, " (skipped)")))
	indent := margin + strings.Repeat(" ", len(box)+min(width, 10)+2)
	if len(t.DependsOn) > 0 {
		task.hang(indent+"after:  ", Line(strings.Join(t.DependsOn, ", ")))
	}
	if len(t.WaitsFor) > 0 {
		task.hang(indent+"waits:  ", Line(strings.Join(t.WaitsFor, ", "))+" (outside the plan)")
	}
	if len(t.Files) > 0 {
		task.hang(indent+"files:  ", Line(strings.Join(t.Files, ", ")))
	}
	for _, command := range t.Checks {
		task.verbatim(indent+"check:  ", command)
	}
	for _, text := range t.Manual() {
		task.hang(indent+"manual: ", text)
	}
	for line := range strings.Lines(task.String()) {
		out.WriteString(lead + strings.TrimPrefix(line, margin))
		lead = under
	}
}

func (out *sheet) plannedChecks(p *plan.Plan, checks check.Set) {
	listedAlready, planned := map[string]bool{}, map[string]bool{}
	for _, c := range checks.All() {
		listedAlready[c.Run] = true
	}
	checks.Task = slices.Clone(checks.Task)
	for _, command := range p.Checks {
		planned[command] = true
		if !listedAlready[command] {
			checks.Task = append(checks.Task, check.Check{Run: command})
		}
	}
	for _, command := range p.FinalChecks {
		planned[command] = true
	}
	out.heading("Checks")
	if checks.Empty() {
		own := slices.ContainsFunc(p.Tasks, func(t plan.Task) bool { return len(t.Checks) > 0 })
		out.line(cmp.Or(when(own, "  only the tasks' own"), "  none found; give one with pawl run --check CMD"))
	}
	for _, group := range []struct {
		lead   string
		checks []check.Check
	}{{"  each task   ", checks.Task}, {"  each phase  ", checks.Phase}, {"  at the end  ", checks.Final}} {
		for _, c := range group.checks {
			notes := join("; ", when(c.Detected, "detected"), when(planned[c.Run], "from the plan"),
				when(len(c.Paths) > 0, "if "+listed(c.Paths, 3)+" changed"))
			out.verbatim(group.lead, c.String()+when(notes != "", "  ("+notes+")"))
		}
	}
}

// waves sorts one phase's tasks, by index, into groups that can run together, each after those that it waits for.
func waves(tasks []plan.Task) [][]int {
	index := make(map[string]int, len(tasks))
	for i, t := range tasks {
		index[t.ID] = i
	}
	var all [][]int
	levels, floor := make([]int, len(tasks)), 0
	// level counts from 1, so that 0 is a task not yet seen.
	var level func(i int) int
	level = func(i int) int {
		if levels[i] == 0 {
			levels[i] = floor + 1
			if tasks[i].Explicit {
				levels[i] = 1
			}
			for _, id := range tasks[i].DependsOn {
				if before, ok := index[id]; ok && before != i {
					levels[i] = max(levels[i], level(before)+1)
				}
			}
		}
		return levels[i]
	}
	for i, t := range tasks {
		if i > 0 && t.Stage != tasks[i-1].Stage {
			floor = len(all)
		}
		for len(all) < level(i) {
			all = append(all, nil)
		}
		all[level(i)-1] = append(all[level(i)-1], i)
	}
	return slices.DeleteFunc(all, func(wave []int) bool { return len(wave) == 0 })
}
