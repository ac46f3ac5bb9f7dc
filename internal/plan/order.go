package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// arrange gives every task a safe id, validates the dependencies, and puts the tasks in running order.
func arrange(p *Plan) error {
	index, err := assignIDs(p)
	if err != nil {
		return err
	}
	if err := linkTasks(p); err != nil {
		return err
	}
	order, err := dependenciesFirst(p, index)
	if err != nil {
		return err
	}
	moved := delayDependents(p, index, order)
	sortTasks(p.Tasks)
	if moved {
		renumberStages(p.Tasks)
	}
	dropEmptyPhases(p)
	return nil
}

// taskError is an error at a task's line, with an example of the format.
func taskError(p *Plan, t Task, format string, args ...any) error {
	where := cmp.Or(t.Source, p.Paths[0])
	if t.Line > 0 {
		where += ": line " + strconv.Itoa(t.Line)
	}
	return fmt.Errorf("%s: %s\n%s", where, fmt.Sprintf(format, args...), exampleOf(p.Format))
}

// assignIDs numbers the tasks that have no id, and returns where each id is.
func assignIDs(p *Plan) (map[string]int, error) {
	index := make(map[string]int, len(p.Tasks))
	for i := range p.Tasks {
		t := &p.Tasks[i]
		if t.ID == "" {
			continue
		}
		t.ID = Slug(t.ID)
		if at, taken := index[t.ID]; taken {
			first := "line " + strconv.Itoa(p.Tasks[at].Line)
			if p.Tasks[at].Source != t.Source {
				first = p.Tasks[at].Source
			}
			return nil, taskError(p, *t, "duplicate id %s, first used at %s; give each task its own", t.ID, first)
		}
		index[t.ID] = i
	}
	next := 0
	for i := range p.Tasks {
		t := &p.Tasks[i]
		for t.ID == "" {
			next++
			id := "T" + strconv.Itoa(next)
			if _, taken := index[id]; !taken {
				t.ID, index[id] = id, i
			}
		}
		t.Title = cmp.Or(t.Title, t.ID)
		for n, id := range t.DependsOn {
			t.DependsOn[n] = Slug(id)
		}
		t.DependsOn = distinct(t.DependsOn)
	}
	return index, nil
}

// dependenciesFirst orders the tasks so that each follows those it names. It refuses unknown ids and cycles.
func dependenciesFirst(p *Plan, index map[string]int) ([]int, error) {
	const visiting, visited = 1, 2
	state := make([]uint8, len(p.Tasks))
	order := make([]int, 0, len(p.Tasks))
	var path []string
	var visit func(i int) error
	visit = func(i int) error {
		t := &p.Tasks[i]
		switch state[i] {
		case visited:
			return nil
		case visiting:
			cycle := strings.Join(path[slices.Index(path, t.ID):], " -> ")
			return taskError(p, *t, "dependency cycle: %s -> %s; remove one of these dependencies", textutil.Cut(cycle, 300),
				t.ID)
		}
		state[i], path = visiting, append(path, t.ID)
		for _, id := range t.DependsOn {
			at, known := index[id]
			if !known {
				return taskError(p, *t, "unknown dependency: %s depends on %s, which is not a task of this plan", t.ID,
					id)
			}
			if err := visit(at); err != nil {
				return err
			}
		}
		state[i], path, order = visited, path[:len(path)-1], append(order, i)
		return nil
	}
	for i := range p.Tasks {
		if err := visit(i); err != nil {
			return nil, err
		}
	}
	return order, nil
}

// delayDependents moves a task that depends on a later one to a stage of its own, right after that one.
func delayDependents(p *Plan, index map[string]int, order []int) (moved bool) {
	type place struct{ phase, stage, after int }
	places := make([]place, len(p.Tasks))
	for n, i := range order {
		t := &p.Tasks[i]
		at, waits := place{phase: t.Phase, stage: t.Stage}, ""
		for _, id := range t.DependsOn {
			if d := places[index[id]]; cmp.Or(d.phase-at.phase, d.stage-at.stage, d.after-at.after) > 0 {
				at, waits = place{d.phase, d.stage, n + 1}, id
			}
		}
		places[i] = at
		if waits != "" {
			moved = true
			p.Warnings = append(p.Warnings,
				fmt.Sprintf("line %d: %s depends on %s, which comes later, so it will run after that", t.Line, t.ID,
					waits))
		}
	}
	if moved {
		for i, at := range places {
			p.Tasks[i].Phase, p.Tasks[i].Stage = at.phase, at.stage*(len(places)+1)+at.after
		}
	}
	return moved
}

func sortTasks(tasks []Task) {
	order := func(a, b Task) int {
		return cmp.Or(cmp.Compare(a.Phase, b.Phase), cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Priority, b.Priority))
	}
	if !slices.IsSortedFunc(tasks, order) {
		slices.SortStableFunc(tasks, order)
	}
}

// renumberStages counts the stages of sorted tasks from 0 in each phase.
func renumberStages(tasks []Task) {
	stage, old := 0, 0
	for i := range tasks {
		if i == 0 || tasks[i].Phase != tasks[i-1].Phase {
			stage = 0
		} else if tasks[i].Stage != old {
			stage++
		}
		old, tasks[i].Stage = tasks[i].Stage, stage
	}
}

func dropEmptyPhases(p *Plan) {
	var phases []Phase
	old := -1
	for i := range p.Tasks {
		if t := p.Tasks[i]; t.Phase != old && t.Phase < len(p.Phases) {
			phases = append(phases, p.Phases[t.Phase])
		} else if t.Phase != old {
			phases = append(phases, Phase{Name: "Tasks"})
		}
		old, p.Tasks[i].Phase = p.Tasks[i].Phase, len(phases)-1
	}
	p.Phases = phases
}
