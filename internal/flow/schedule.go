package flow

import (
	"cmp"
	"slices"
)

// schedule is what the plan's order allows right now.
type schedule struct {
	// ready are the places of the tasks that may start.
	ready []int
	// asks are the places of those that could, once the plan's question has been asked and answered.
	asks []int
	// closing is the end of a phase or of the feature that is due, if any.
	closing *Closing
	// complete says that every task is finished.
	complete bool
}

func (s *State) schedule() schedule {
	if t := s.Syncing(); t != nil && t.State == TaskPending && !t.asking() {
		return schedule{ready: []int{slices.Index(s.Tasks, t)}}
	} else if t != nil {
		return schedule{}
	}
	g, due := s.graph(), -1
	plan := schedule{complete: !s.some(func(t *Task) bool { return !t.finished() })}
	// A phase whose tests await green ends once they have landed, and holds nothing up until then.
	open := make([]bool, len(s.Phases))
	for i, t := range s.Tasks {
		open[t.Phase] = open[t.Phase] || t.AwaitingGreen || !g.passed(i)
	}
	for i, p := range s.Phases {
		if p.Due && !open[i] {
			due = i
			break
		}
	}
	switch {
	case due >= 0:
		last := !slices.ContainsFunc(s.Phases[due+1:], func(p *Phase) bool { return p.Due })
		plan.closing = &Closing{Phase: s.Phases[due].Name, Final: plan.complete && last}
	case plan.complete && !s.Finished:
		plan.closing = &Closing{Final: true}
	}
	var barrier *Task
	for i, t := range s.Tasks {
		held := barrier != nil && len(s.Selection.Only) == 0
		if held && t.Phase != barrier.Phase || due >= 0 && t.Phase > due {
			break
		}
		startable := (!held || t.Stage == barrier.Stage || t.Explicit) && g.startable(i)
		if startable && t.mustAsk() {
			plan.asks = append(plan.asks, i)
		} else if startable {
			plan.ready = append(plan.ready, i)
		}
		if barrier == nil && !g.passed(i) {
			barrier = t
		}
	}
	return plan
}

// mostUrgent picks among the tasks at these places. Saved work goes first, before other tasks change the files under it.
func (s *State) mostUrgent(places []int) *Task {
	if len(places) == 1 {
		return s.Tasks[places[0]]
	}
	chain := s.chains()
	return s.Tasks[slices.MinFunc(places, func(i, j int) int {
		x, y := s.Tasks[i], s.Tasks[j]
		begun := cmp.Compare(min(y.Counters.Iteration, 1), min(x.Counters.Iteration, 1))
		return cmp.Or(begun, cmp.Compare(x.Priority, y.Priority), cmp.Compare(chain[j], chain[i]))
	})]
}

// chains returns, for each task, the length of the longest chain of tasks that wait for it.
func (s *State) chains() []int {
	dependents, length := make([][]int, len(s.Tasks)), make([]int, len(s.Tasks))
	for i, t := range s.Tasks {
		for _, before := range t.After {
			if !t.finished() {
				dependents[before] = append(dependents[before], i)
			}
		}
	}
	var measure func(i int) int
	measure = func(i int) int {
		if length[i] == 0 {
			for _, next := range dependents[i] {
				length[i] = max(length[i], measure(next)+1)
			}
		}
		return length[i]
	}
	for i := range s.Tasks {
		measure(i)
	}
	return length
}

// graph answers questions on the tasks, which it knows by their places, for one state.
type graph struct {
	*State
	// from is the place of the task that --from names.
	from  int
	stuck map[int]bool
}

func (s *State) graph() graph {
	g := graph{State: s}
	if s.Selection.From != "" || s.Selection.SkipBlockers {
		g.from, g.stuck = slices.Index(s.Tasks, s.Task(s.Selection.From)), map[int]bool{}
	}
	return g
}

func (g graph) passedOver(i int) bool { return i < g.from && !g.Tasks[i].Extra }

func (g graph) startable(i int) bool {
	t := g.Tasks[i]
	if t.State != TaskPending || t.AwaitingGreen || t.asking() {
		return false
	}
	chosen := !g.passedOver(i)
	if only := g.Selection.Only; len(only) > 0 {
		chosen = t.Extra && t.Counters.Iteration == 0 || slices.Contains(only, t.ID)
	}
	return chosen && !slices.ContainsFunc(t.After, func(before int) bool {
		return !g.Tasks[before].finished() && !g.Tasks[before].AwaitingGreen
	})
}

// passed reports whether what comes after a task in the plan's order may go ahead.
func (g graph) passed(i int) bool {
	return g.Tasks[i].finished() || g.Tasks[i].AwaitingGreen || g.stuck != nil && g.isStuck(i)
}

// isStuck reports whether this run passes a task over, or one that it depends on.
func (g graph) isStuck(i int) bool {
	t := g.Tasks[i]
	if t.finished() || t.AwaitingGreen || t.State == TaskRunning {
		return false
	}
	stuck, known := g.stuck[i]
	if !known {
		stuck = g.passedOver(i) || g.Selection.SkipBlockers && (t.blocked() || t.asking()) ||
			slices.ContainsFunc(t.After, g.isStuck)
		g.stuck[i] = stuck
	}
	return stuck
}

// followsRedTests reports whether a task comes after one whose tests wait to be made green.
func (s *State) followsRedTests(t *Task) bool {
	return slices.ContainsFunc(s.AwaitingGreen, func(work Work) bool {
		red := s.Task(work.Task)
		return red.Phase < t.Phase || red.Phase == t.Phase && red.Stage < t.Stage ||
			slices.ContainsFunc(t.After, func(before int) bool { return s.Tasks[before] == red })
	})
}

// carries reports whether a task must start from the failing tests: it comes after them, or no task does.
func (s *State) carries(t *Task) bool {
	return len(s.AwaitingGreen) > 0 && (s.followsRedTests(t) || s.Carrier == "" && !s.some(func(other *Task) bool {
		return !other.finished() && !other.AwaitingGreen && s.followsRedTests(other)
	}))
}

// BuildsOn returns the commits with failing tests that a task would start from.
func (s *State) BuildsOn(t *Task) []Work {
	if s.Carrier != "" || !s.carries(t) {
		return nil
	}
	return slices.Clone(s.AwaitingGreen)
}
