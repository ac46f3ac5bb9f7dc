package store

import (
	"cmp"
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

// Watch compares the plan as it is now with the one that the feature has taken in, and returns the records that say
// what is owed and what is waived. It has to be called before each launch and each return is recorded.
func (j *Journal) Watch(taken, now *plan.Plan) []Record {
	f := j.Feature()
	known := cmp.Or(Last(f.waivers), &Waived{}).Digests
	since := len(f.Lifetime.Records) - len(f.Records)
	agentRuns := sync.OnceValue(func() bool {
		return slices.ContainsFunc(f.Unreturned, func(l *Launched) bool { return l.Role != Operator && job.Started(l.Job) })
	})
	var records []Record
	var digests []string
	for _, loss := range losses(taken, now) {
		head := loss.Head()
		digest, h := head.ID, j.Of(head.Task)
		head.ID = fmt.Sprintf("%d/owed/%s", since, digest)
		_, waived := slices.BinarySearch(known, digest)
		switch _, criterion := loss.(*CriterionOwed); {
		case Find[Record](j, head.ID) != nil, criterion && h.everConfirmed, !criterion && h.Done():
		case waived || !agentRuns():
			digests = append(digests, digest)
		default:
			records = append(records, loss)
		}
	}
	slices.Sort(digests)
	if !slices.Equal(digests, known) {
		records = append(records, &Waived{Header{ID: fmt.Sprintf("%d/waived/%d", since, len(f.waivers))}, digests})
	}
	return records
}

// lost returns a header whose id is the digest by which Waived knows the loss.
func lost(kind, task, text string) Header {
	return Header{ID: textutil.Digest(kind, task, text), Task: task}
}

// losses returns a record for each task, check and manual criterion that taken asks for and now does not.
func losses(taken, now *plan.Plan) []Record {
	if taken == now {
		return nil
	}
	listed, reworded := byID(now), Rewordings(taken, now)
	records := append(lostChecks("", false, taken.Checks, now.Checks),
		lostChecks("", true, taken.FinalChecks, now.FinalChecks)...)
	for _, task := range taken.Tasks {
		current := listed[task.ID]
		switch {
		case task.Done || task.Skipped || reworded[task.ID] != "" && !listed[reworded[task.ID]].Done:
			continue
		case current == nil || current.Done || current.Skipped:
			records = append(records, &TaskOwed{lost("owed", task.ID, ""), taken.Phases[task.Phase].Name, &task})
		}
		if current == nil {
			continue
		}
		records = append(records, lostChecks(task.ID, false, task.Checks, current.Checks)...)
		for _, criterion := range current.Criteria {
			if criterion.Manual && criterion.Done && slices.Contains(task.Manual(), criterion.Text) {
				records = append(records, &CriterionOwed{lost("criterion-owed", task.ID, criterion.Text), criterion.Text})
			}
		}
	}
	return records
}

func lostChecks(task string, final bool, before, after []string) []Record {
	if slices.Equal(before, after) {
		return nil
	}
	var records []Record
	kind := "check-owed"
	if final {
		kind = "final-check-owed"
	}
	after = slices.Sorted(slices.Values(after))
	for _, command := range before {
		if _, kept := slices.BinarySearch(after, command); !kept {
			records = append(records, &CheckOwed{lost(kind, task, command), command, final})
		}
	}
	return records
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

// Owe puts back into a plan what the journal and the unrecorded records say is owed, and returns the tasks whose ticks
// it took back.
func (j *Journal) Owe(p *plan.Plan, unrecorded []Record) (unticked []string) {
	tasks := byID(p)
	for _, record := range slices.Concat(j.Feature().Records, unrecorded) {
		task := tasks[record.Head().Task]
		switch r := record.(type) {
		case *CheckOwed:
			if r.Final {
				if !slices.Contains(p.FinalChecks, r.Command) {
					p.FinalChecks = append(p.FinalChecks, r.Command)
				}
			} else if r.Task == "" && !slices.Contains(p.Checks, r.Command) {
				p.Checks = append(p.Checks, r.Command)
			} else if task != nil && !slices.Contains(task.Checks, r.Command) {
				task.Checks = append(slices.Clip(task.Checks), r.Command)
			}
		case *CriterionOwed:
			if task != nil && !j.Of(r.Task).everConfirmed {
				for i, criterion := range task.Criteria {
					task.Criteria[i].Done = criterion.Done && criterion.Text != r.Criterion
				}
			}
		case *TaskOwed:
			if task != nil && (task.Done || task.Skipped) && !j.Of(r.Task).Done() {
				task.Done, task.Skipped, unticked = false, false, append(unticked, task.ID)
			}
		}
	}
	return unticked
}
