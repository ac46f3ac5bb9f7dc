package workflows

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/internal/flow"
)

// agenda is what the plan's order allows right now. It needs no Temporal.
type agenda struct {
	// ready are the tasks that may start, the most urgent first.
	ready []*row
	// milestone is the end of a phase or of the feature that is due, if any.
	milestone *milestone
	// complete says that every task is finished.
	complete bool
}

// milestone is the end of a phase, of the feature, or of both at once.
type milestone struct {
	phase string
	final bool
}

func (s *state) agenda() agenda {
	order := s.order()
	a := agenda{complete: !slices.ContainsFunc(s.Tasks, func(t *row) bool { return !t.finished() })}
	open, held := make([]bool, len(s.Phases)), make([]bool, len(s.Phases))
	for _, t := range s.Tasks {
		open[t.Phase] = open[t.Phase] || !order.passed(t)
		held[t.Phase] = held[t.Phase] || t.Held
	}
	// A phase with failing tests in hand ends once they have landed, and holds nothing up until then.
	due := -1
	for i, p := range s.Phases {
		if p.Due && !open[i] && !held[i] {
			due = i
			break
		}
	}
	switch {
	case due >= 0:
		last := !slices.ContainsFunc(s.Phases[due+1:], func(p *phase) bool { return p.Due })
		a.milestone = &milestone{phase: s.Phases[due].Name, final: a.complete && last}
	case a.complete && !s.Finished:
		a.milestone = &milestone{final: true}
	}
	var barrier *row
	for _, t := range s.Tasks {
		behind := barrier != nil && (t.Phase != barrier.Phase || t.Stage != barrier.Stage)
		if behind && len(s.Scope.Only) == 0 || due >= 0 && t.Phase > due {
			break
		}
		if order.startable(t) {
			a.ready = append(a.ready, t)
		}
		if barrier == nil && !order.passed(t) {
			barrier = t
		}
	}
	if len(a.ready) > 1 {
		chain := order.chains()
		slices.SortStableFunc(a.ready, func(x, y *row) int {
			// Saved work goes first, before other tasks change the files under it.
			begun := cmp.Compare(min(y.Counters.Iteration, 1), min(x.Counters.Iteration, 1))
			return cmp.Or(begun, cmp.Compare(x.Priority, y.Priority), cmp.Compare(chain[y.ID], chain[x.ID]))
		})
	}
	return a
}

// order answers questions on the task graph, for one state.
type order struct {
	*state
	byID map[string]*row
	// before holds the tasks that --from passes over.
	before map[string]bool
	stuck  map[string]bool
}

func (s *state) order() order {
	o := order{state: s, before: map[string]bool{}, stuck: map[string]bool{}, byID: map[string]*row{}}
	if slices.ContainsFunc(s.Tasks, func(t *row) bool { return len(t.DependsOn) > 0 }) {
		for _, t := range s.Tasks {
			o.byID[t.ID] = t
		}
	}
	if s.Scope.From != "" {
		for _, t := range s.Tasks[:max(0, slices.IndexFunc(s.Tasks, func(t *row) bool { return t.ID == s.Scope.From }))] {
			o.before[t.ID] = !t.Rework
		}
	}
	return o
}

func (o order) chosen(t *row) bool {
	if len(o.Scope.Only) > 0 {
		return t.Rework && t.Counters.Iteration == 0 || slices.Contains(o.Scope.Only, t.ID)
	}
	return !o.before[t.ID]
}

func (o order) startable(t *row) bool {
	return t.State == TaskPending && !t.Held && t.Question == "" && o.chosen(t) && o.unmet(t) == nil
}

// unmet returns a dependency that the task still waits for, or nil.
func (o order) unmet(t *row) *row {
	for _, id := range t.DependsOn {
		if dependency := o.byID[id]; dependency != nil && !dependency.finished() && !dependency.Held {
			return dependency
		}
	}
	return nil
}

// passed reports whether what comes after a task in the plan's order may go ahead.
func (o order) passed(t *row) bool {
	return t.finished() || t.Held || (o.Scope.SkipBlockers || o.Scope.From != "") && o.isStuck(t)
}

// isStuck reports whether this run passes a task over, or one that it depends on.
func (o order) isStuck(t *row) bool {
	if t == nil || t.finished() || t.Held || t.State == TaskRunning {
		return false
	}
	stuck, known := o.stuck[t.ID]
	if !known {
		stuck = o.before[t.ID] || o.Scope.SkipBlockers && (t.State == TaskBlocked || t.Question != "") ||
			slices.ContainsFunc(t.DependsOn, func(id string) bool { return o.isStuck(o.byID[id]) })
		o.stuck[t.ID] = stuck
	}
	return stuck
}

// chains returns, for each task that others wait for, the length of the longest chain of them.
func (o order) chains() map[string]int {
	dependents, length := map[string][]string{}, map[string]int{}
	for _, t := range o.Tasks {
		for _, id := range t.DependsOn {
			if !t.finished() {
				dependents[id] = append(dependents[id], t.ID)
			}
		}
	}
	var measure func(id string) int
	measure = func(id string) int {
		if _, known := length[id]; !known {
			for _, next := range dependents[id] {
				length[id] = max(length[id], measure(next)+1)
			}
		}
		return length[id]
	}
	for _, t := range o.Tasks {
		measure(t.ID)
	}
	return length
}

// buildsOnHeld reports whether a task comes after one whose commit is held.
func (s *state) buildsOnHeld(t *row) bool {
	return slices.ContainsFunc(s.Held, func(work flow.Work) bool {
		held := s.task(work.Task)
		return held.Phase < t.Phase || held.Phase == t.Phase && held.Stage < t.Stage ||
			slices.Contains(t.DependsOn, held.ID)
	})
}

// carries reports whether a task must start from the held commits: it comes after them, or no task does and it is next.
func (s *state) carries(t *row) bool {
	if len(s.Held) == 0 {
		return false
	}
	return s.buildsOnHeld(t) || s.Carrier == "" && !slices.ContainsFunc(s.Tasks, func(other *row) bool {
		return !other.finished() && !other.Held && s.buildsOnHeld(other)
	})
}
