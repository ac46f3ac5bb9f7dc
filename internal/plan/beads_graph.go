package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/textutil"
)

// beadsMaxDepth bounds the walk up from an issue, since parents may form a cycle.
const beadsMaxDepth = 16

// beadsGraph relates issues by their position.
type beadsGraph struct {
	path                        string
	issues                      []beadsIssue
	index                       map[string]int
	blockers, parents, children [][]int
}

func newBeadsGraph(p *Plan, path string, issues []beadsIssue) (*beadsGraph, error) {
	n := len(issues)
	g := &beadsGraph{path, issues, make(map[string]int, n), make([][]int, n), make([][]int, n), make([][]int, n)}
	for i, b := range issues {
		g.index[b.id] = i
	}
	return g, g.link(p.Tracker != "")
}

func (g *beadsGraph) fault(i int, message string, args ...any) error {
	return jsonFault(g.path, g.issues[i].line, beadsExample, message, args...)
}

func (g *beadsGraph) isUnder(i, ancestor int) bool {
	for depth := 0; depth < beadsMaxDepth && len(g.parents[i]) > 0; depth++ {
		if slices.Contains(g.parents[i], ancestor) {
			return true
		}
		i = g.parents[i][0]
	}
	return false
}

// choose returns the tasks to run, in order, and the epic that they all belong to, if there is one.
func (g *beadsGraph) choose(epicID string) ([]int, *beadsIssue, error) {
	var all, open []int
	var names []string
	for i, b := range g.issues {
		if b.isTask() {
			all = append(all, i)
		} else if b.isGroup() && !b.isBookkeeping() && !b.closed() {
			open, names = append(open, i), append(names, b.id)
		}
	}
	if len(all) == 0 {
		return nil, nil, jsonFault(g.path, 1, beadsExample, "no tasks: it needs an issue that is not an epic")
	}
	if len(all) > maxTasks && epicID == "" {
		return nil, nil, fmt.Errorf("%w, with --epic", errTooManyTasks(g.path, len(all)))
	}
	beadsSort(g.issues, all)
	if epicID == "" {
		if len(open) == 1 {
			return all, &g.issues[open[0]], nil
		}
		return all, nil, nil
	}
	epic, known := g.index[epicID]
	if !known {
		return nil, nil, fmt.Errorf("%s has no epic %q: give --epic one of its open epics [%s], or leave it out",
			g.path, epicID, strings.Join(names[:min(len(names), 20)], " "))
	}
	inside := map[int]bool{}
	for queue := []int{epic}; len(queue) > 0; queue = queue[1:] {
		members := g.children[queue[0]]
		// Some trackers have no children: an epic depends on its tasks.
		if len(members) == 0 && g.issues[queue[0]].isGroup() {
			members = slices.DeleteFunc(slices.Clone(g.blockers[queue[0]]),
				func(j int) bool { return !g.issues[j].isTask() })
		}
		for _, j := range members {
			if !inside[j] {
				inside[j], queue = true, append(queue, j)
			}
		}
	}
	all = slices.DeleteFunc(all, func(i int) bool { return !inside[i] })
	if len(all) == 0 {
		return nil, nil, fmt.Errorf("%s: line %d: no tasks: %s has none under it. Add one with `bd create TITLE "+
			"--parent %[3]s`",
			g.path, g.issues[epic].line, epicID)
	}
	return all, &g.issues[epic], nil
}

// Every issue is two events. Its start waits for its blockers to end and for its parents to start; its end waits for
// its start and for its children to end. A task's own work comes just before its end.
func beadsStart(i int) int { return 2 * i }
func beadsEnd(i int) int   { return 2*i + 1 }

// waits returns the events that one waits for. With lenient set, closed issues wait for nothing.
func (g *beadsGraph) waits(event int, lenient bool) []int {
	i := event / 2
	if b := g.issues[i]; b.closed() && (lenient || b.isGroup()) {
		return nil
	}
	var events []int
	if event == beadsStart(i) {
		for _, j := range g.blockers[i] {
			events = append(events, beadsEnd(j))
		}
		for _, j := range g.parents[i] {
			events = append(events, beadsStart(j))
		}
		return events
	}
	for _, j := range g.children[i] {
		events = append(events, beadsEnd(j))
	}
	// An epic's children already wait for its start.
	if len(events) == 0 || g.issues[i].isTask() {
		events = append(events, beadsStart(i))
	}
	return events
}

// order returns the events with each after all that it waits for, or else a cycle among them.
func (g *beadsGraph) order(from []int, lenient bool) (events, cycle []int) {
	const open, finished = 1, 2
	state := make([]byte, 2*len(g.issues))
	var trail []int
	var visit func(event int) bool
	visit = func(event int) bool {
		if state[event] == open {
			cycle = append(trail[slices.Index(trail, event):], event)
		}
		if state[event] != 0 {
			return cycle == nil
		}
		state[event], trail = open, append(trail, event)
		for _, earlier := range g.waits(event, lenient) {
			if !visit(earlier) {
				return false
			}
		}
		state[event], trail, events = finished, trail[:len(trail)-1], append(events, event)
		return true
	}
	for _, i := range from {
		if !visit(beadsEnd(i)) {
			return nil, cycle
		}
	}
	return events, nil
}

// isWork says that an event is the end of a task, or of a wait.
func (g *beadsGraph) isWork(event int) bool {
	return event == beadsEnd(event/2) && (g.issues[event/2].isTask() || g.issues[event/2].isWait())
}

// inherited returns, for each event, the nearest tasks that it waits for and that count. It gives up when there are
// too many: two epics in a row need an edge for each pair of their tasks.
func (g *beadsGraph) inherited(events []int, lenient bool, counts func(i int) bool) ([][]int, bool) {
	tasks, room := make([][]int, 2*len(g.issues)), maxDependencies
	for _, event := range events {
		for _, earlier := range g.waits(event, lenient) {
			if g.isWork(earlier) {
				if counts(earlier / 2) {
					tasks[event], room = append(tasks[event], earlier/2), room+1
				}
				continue
			}
			room -= len(tasks[earlier])
			if room < 0 {
				return nil, false
			}
			tasks[event] = append(tasks[event], tasks[earlier]...)
		}
		slices.Sort(tasks[event])
		tasks[event] = slices.Compact(tasks[event])
	}
	return tasks, true
}

// staged stands in for inherited: tasks keep their own edges, and stages keep the order of the rest.
func (g *beadsGraph) staged(events []int, lenient bool) (tasks [][]int, stage []int) {
	tasks, stage = make([][]int, 2*len(g.issues)), make([]int, 2*len(g.issues))
	for _, event := range events {
		for _, earlier := range g.waits(event, lenient) {
			if !g.isWork(earlier) {
				stage[event] = max(stage[event], stage[earlier])
				continue
			}
			stage[event] = max(stage[event], stage[earlier]+1)
			tasks[beadsEnd(event/2)] = append(tasks[beadsEnd(event/2)], earlier/2)
		}
	}
	return tasks, stage
}

func (g *beadsGraph) addTasks(p *Plan, chosen []int) error {
	lenient := false
	events, cycle := g.order(chosen, lenient)
	if cycle != nil {
		// A cycle through finished work holds nothing up.
		lenient = true
		events, cycle = g.order(chosen, lenient)
	}
	if cycle != nil {
		var ids []string
		for _, event := range cycle {
			ids = append(ids, g.issues[event/2].id)
		}
		ids = slices.Compact(ids)
		return g.fault(cycle[0]/2, "a dependency cycle, %s: remove one of its edges",
			strings.Join(ids[:min(len(ids), 20)], " -> "))
	}
	inside := make([]bool, len(g.issues))
	for _, i := range chosen {
		inside[i] = true
	}
	outside, ok := g.inherited(events, lenient, func(i int) bool { return !inside[i] && !g.issues[i].closed() })
	if !ok {
		return errTooManyDependencies(g.path)
	}
	stage := make([]int, 2*len(g.issues))
	waits, ok := g.inherited(events, lenient, func(i int) bool { return inside[i] })
	if !ok {
		waits, stage = g.staged(events, lenient)
		p.Warnings = append(p.Warnings, "the epics hand down more dependencies than the limit of 30,000, so the "+
			"tasks run in waves")
	}
	aside, err := g.setAside(time.Now())
	if err != nil {
		return err
	}
	for _, i := range chosen {
		t := beadsTask(g.issues[i])
		t.Source, t.Stage = g.path, stage[beadsEnd(i)]
		t.Skipped = t.Skipped || !t.Done && aside[i] != ""
		if t.Skipped {
			p.Warnings = append(p.Warnings, fmt.Sprintf("line %d: %s %s, so it is skipped", t.Line, t.ID,
				cmp.Or(aside[i], "is set aside")))
		}
		for _, j := range waits[beadsEnd(i)] {
			if inside[j] {
				t.DependsOn = append(t.DependsOn, jsonID(g.issues[j].id))
			}
		}
		slices.SortFunc(t.DependsOn, jsonNatural)
		t.DependsOn = slices.Compact(t.DependsOn)
		if !t.Done && !t.Skipped {
			g.addOutside(p, &t, outside[beadsEnd(i)])
		}
		if parents := g.parents[i]; len(parents) > 0 {
			parent := g.issues[parents[0]]
			t.Guidance = "This task is part of " + parent.id + ": " + textutil.Cut(parent.title(), 200)
		}
		p.Tasks = append(p.Tasks, t)
	}
	return nil
}

// addOutside holds a task back for its open blockers that are no part of the run.
func (g *beadsGraph) addOutside(p *Plan, t *Task, blockers []int) {
	var work []string
	for _, j := range blockers {
		if other := g.issues[j]; other.isWait() {
			t.WaitsFor = append(t.WaitsFor, other.id)
		} else {
			work = append(work, other.id)
		}
	}
	slices.SortFunc(t.WaitsFor, jsonNatural)
	if len(t.WaitsFor) > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("line %d: %s waits for %s, which pawl cannot finish", t.Line, t.ID,
			textutil.Cut(strings.Join(t.WaitsFor, ", "), 200)))
	}
	if len(work) > 0 {
		t.Blocked = true
		p.Warnings = append(p.Warnings, fmt.Sprintf("line %d: %s is blocked by open work outside the epic: %s",
			t.Line, t.ID, textutil.Cut(strings.Join(work, ", "), 200)))
	}
}
