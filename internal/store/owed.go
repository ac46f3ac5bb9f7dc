package store

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/textutil"
)

// An agent can reach the plan in the user's checkout. So what is ticked or removed there is waived only if that was
// done at a time when no agent ran. Otherwise it is still owed.

// Watch compares the plan as it is now with the one that the feature has taken in, and returns the entries that say
// what is owed and what is waived. It has to be called before each launch and each return is recorded.
func (j *Journal) Watch(taken, now *plan.Plan) []Entry {
	var known, keys []string
	earlier := j.Only(Waived)
	if last := earlier.Last(Waived); last != nil {
		known = last.Keys
	}
	var entries []Entry
	since, agentRan := locked(j, func() int { return j.restart }), sync.OnceValue(j.agentRuns)
	for _, loss := range losses(taken, now) {
		key, own := textutil.Digest(string(loss.Kind), loss.Task, loss.Text), j.Of(loss.Task)
		loss.ID = fmt.Sprintf("%d/owed/%s", since, key)
		_, waived := slices.BinarySearch(known, key)
		switch standing := own.Standing(); {
		case j.Get(loss.ID) != nil || own.Last(Confirmed) != nil && loss.Kind == CriterionOwed:
		case loss.Kind != CriterionOwed && (standing == Landed || standing == Skipped):
		case waived || !agentRan():
			keys = append(keys, key)
		default:
			entries = append(entries, loss)
		}
	}
	if slices.Sort(keys); !slices.Equal(keys, known) {
		entries = append(entries, Entry{ID: fmt.Sprintf("%d/waived/%d", since, len(earlier)), Kind: Waived, Keys: keys})
	}
	return entries
}

func (j *Journal) agentRuns() bool {
	return slices.ContainsFunc(j.Only(Launched), func(launch *Entry) bool {
		return launch.Role != Operator && j.Get(ReturnID(launch.ID)) == nil && job.Started(launch.Job)
	})
}

// losses returns an entry for each task, check and manual criterion that taken asks for and now does not.
func losses(taken, now *plan.Plan) []Entry {
	if taken == now {
		return nil
	}
	listed, reworded := byID(now), Rewordings(taken, now)
	entries := lostChecks("", taken.Checks, now.Checks)
	for _, task := range taken.Tasks {
		current := listed[task.ID]
		switch {
		case task.Done || task.Skipped || reworded[task.ID] != "" && !listed[reworded[task.ID]].Done:
			continue
		case current == nil || current.Done || current.Skipped:
			entries = append(entries, Entry{Kind: Owed, Task: task.ID, Listed: &task, Phase: taken.Phases[task.Phase].Name})
		}
		if current == nil {
			continue
		}
		entries = append(entries, lostChecks(task.ID, task.Checks, current.Checks)...)
		for _, criterion := range current.Criteria {
			if criterion.Manual && criterion.Done && slices.Contains(task.Manual(), criterion.Text) {
				entries = append(entries, Entry{Kind: CriterionOwed, Task: task.ID, Text: criterion.Text})
			}
		}
	}
	return entries
}

func lostChecks(task string, before, after []string) []Entry {
	if slices.Equal(before, after) {
		return nil
	}
	var entries []Entry
	after = slices.Sorted(slices.Values(after))
	for _, command := range before {
		if _, kept := slices.BinarySearch(after, command); !kept {
			entries = append(entries, Entry{Kind: CheckOwed, Task: task, Text: command})
		}
	}
	return entries
}

func byID(p *plan.Plan) map[string]*plan.Task {
	tasks := make(map[string]*plan.Task, len(p.Tasks))
	for i, task := range p.Tasks {
		tasks[task.ID] = &p.Tasks[i]
	}
	return tasks
}

// Rewordings returns, for the tasks that now has lost, the id of the new row that keeps most of the title's words.
func Rewordings(old, now *plan.Plan) map[string]string {
	before, after := byID(old), byID(now)
	var added []plan.Task
	var words [][]string
	for _, task := range now.Tasks {
		if before[task.ID] == nil && !task.Skipped {
			added, words = append(added, task), append(words, strings.Fields(strings.ToLower(task.Title)))
		}
	}
	ids := map[string]string{}
	for _, task := range old.Tasks {
		if after[task.ID] != nil {
			continue
		}
		own := strings.Fields(strings.ToLower(task.Title))
		best, most := -1, (len(own)+1)/2-1
		for i := range added {
			shared := 0
			for _, word := range own {
				if slices.Contains(words[i], word) {
					shared++
				}
			}
			if shared > most {
				best, most = i, shared
			}
		}
		if best >= 0 {
			ids[task.ID], words[best] = added[best].ID, nil
		}
	}
	return ids
}

// Owe puts back into a plan what these entries say is owed, and returns the tasks whose ticks it took back.
func (j *Journal) Owe(p *plan.Plan, entries Entries) (unticked []string) {
	tasks := byID(p)
	for _, entry := range entries {
		task, own := tasks[entry.Task], j.Of(entry.Task)
		switch standing := own.Standing(); {
		case entry.Kind == CheckOwed && entry.Task == "" && !slices.Contains(p.Checks, entry.Text):
			p.Checks = append(p.Checks, entry.Text)
		case task == nil:
		case entry.Kind == CheckOwed && !slices.Contains(task.Checks, entry.Text):
			task.Checks = append(slices.Clip(task.Checks), entry.Text)
		case entry.Kind == CriterionOwed && own.Last(Confirmed) == nil:
			for i, criterion := range task.Criteria {
				task.Criteria[i].Done = criterion.Done && criterion.Text != entry.Text
			}
		case entry.Kind == Owed && (task.Done || task.Skipped) && standing != Landed && standing != Skipped:
			task.Done, task.Skipped, unticked = false, false, append(unticked, task.ID)
		}
	}
	return unticked
}
