package feature

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/plan"
)

// An agent can reach the plan in the user's checkout. So a task that is ticked or removed there has ended only if
// that was done at a time when no agent ran.

// Watch compares the plan as it is now with the one that the feature has taken in, and returns the entries that
// record who may have ended which tasks. It has to be called before each launch and each return is recorded.
func (j *Journal) Watch(taken, now *plan.Plan) []Entry {
	var known []string
	earlier := j.Only(Ended)
	if last := earlier.Last(Ended); last != nil {
		known = last.Tasks
	}
	byPerson := map[string]bool{}
	for _, id := range known {
		byPerson[id] = true
	}
	var entries []Entry
	var ids []string
	agentRan := sync.OnceValue(j.agentRuns)
	for _, task := range ended(taken, now) {
		switch own := j.Of(task.ID); {
		case own.Last(Landed, Owed) != nil || own.Standing() == Skipped:
		case byPerson[task.ID] || !agentRan():
			ids = append(ids, task.ID)
		default:
			entries = append(entries, Entry{ID: j.since() + "/owed/" + task.ID, Kind: Owed, Task: task.ID, Listed: &task,
				Phase: taken.Phases[task.Phase].Name})
		}
	}
	if !slices.Equal(ids, known) {
		entries = append(entries, Entry{ID: j.since() + "/ended/" + strconv.Itoa(len(earlier)), Kind: Ended, Tasks: ids})
	}
	return entries
}

// since names the feature's latest fresh start, for the ids of entries that may come once in each.
func (j *Journal) since() string { return locked(j, func() string { return strconv.Itoa(j.restart) }) }

func (j *Journal) agentRuns() bool {
	return slices.ContainsFunc(j.Only(Launched), func(launch *Entry) bool {
		return launch.Role != Operator && j.Get(ReturnID(launch.ID)) == nil && job.Started(launch.Job)
	})
}

// ended returns the open tasks of taken that are ticked, skipped or gone in now.
func ended(taken, now *plan.Plan) []plan.Task {
	if taken == now {
		return nil
	}
	listed, old := map[string]*plan.Task{}, map[string]bool{}
	for _, task := range taken.Tasks {
		old[task.ID] = true
	}
	// New rows, by the old row that they follow.
	added, after := map[string][]string{}, ""
	for i, task := range now.Tasks {
		if listed[task.ID] = &now.Tasks[i]; old[task.ID] {
			after = task.ID
		} else if !task.Done && !task.Skipped {
			added[after] = append(added[after], task.Title)
		}
	}
	var tasks []plan.Task
	after = ""
	for _, task := range taken.Tasks {
		current := listed[task.ID]
		if current != nil {
			after = task.ID
		}
		if task.Done || task.Skipped || current != nil && !current.Done && !current.Skipped {
			continue
		}
		if current == nil && len(added[after]) > 0 && reworded(task.Title, added[after][0]) {
			added[after] = added[after][1:]
			continue
		}
		tasks = append(tasks, task)
	}
	return tasks
}

// reworded reports whether the title that has taken another's place keeps half of its words.
func reworded(old, title string) bool {
	before, after := strings.Fields(strings.ToLower(old)), strings.Fields(strings.ToLower(title))
	lost := slices.DeleteFunc(slices.Clone(before), func(word string) bool { return slices.Contains(after, word) })
	return 2*len(lost) <= len(before)
}
