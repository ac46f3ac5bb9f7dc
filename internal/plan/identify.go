package plan

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/pawl/pawl/internal/textutil"
)

// Known is a task that a feature has met before. Phase is empty when it is known only from its commit.
type Known struct {
	ID    string `json:"id"`
	OwnID bool   `json:"own_id,omitempty"`
	Title string `json:"title"`
	Lead  string `json:"lead,omitempty"`
	Phase string `json:"phase,omitempty"`
	// Ticked is what was ticked within it when it was last read as not done, and so before pawl ticked anything.
	Ticked []string `json:"ticked,omitempty"`
}

// matchKey is what a task and a known task must agree on in one pass of Identify.
type matchKey struct{ id, phase, title, lead string }

// Identify gives p's tasks the ids that they had, and the others ids that no known task has. It returns how many
// tasks p shares with known. A row that was inserted, moved or renumbered never inherits another's id.
func Identify(p *Plan, known []Known) (shared int) {
	if len(known) == 0 {
		return 0
	}
	tasks, olds := make([]matchKey, len(p.Tasks)), make([]matchKey, len(known))
	for i, t := range p.Tasks {
		tasks[i].title = foldTitle(t.Title)
		if t.OwnID {
			tasks[i].id = t.ID
		}
		tasks[i].lead = foldTitle(cmp.Or(t.Lead, t.Title))
		if t.Phase < len(p.Phases) {
			tasks[i].phase = foldTitle(p.Phases[t.Phase].Name)
		}
	}
	for i, k := range known {
		olds[i] = matchKey{k.ID, foldTitle(k.Phase), foldTitle(k.Title), foldTitle(cmp.Or(k.Lead, k.Title))}
	}
	ids, used := make(map[string]string, len(tasks)), make(map[string]bool, len(known))
	pass := func(key func(matchKey) matchKey, accept func(task, old int) bool) {
		waiting := map[matchKey][]int{}
		for i, old := range olds {
			if !used[known[i].ID] {
				waiting[key(old)] = append(waiting[key(old)], i)
			}
		}
		for i, task := range tasks {
			queue := waiting[key(task)]
			for len(queue) > 0 && used[known[queue[0]].ID] {
				queue = queue[1:]
			}
			if len(queue) > 0 && ids[p.Tasks[i].ID] == "" && (accept == nil || accept(i, queue[0])) {
				ids[p.Tasks[i].ID], used[known[queue[0]].ID] = known[queue[0]].ID, true
			}
			if len(queue) > 0 {
				waiting[key(task)] = queue
			}
		}
	}
	pass(func(k matchKey) matchKey { return matchKey{id: k.id, title: k.title} }, nil)
	pass(func(k matchKey) matchKey { return matchKey{phase: k.phase, title: k.title} }, nil)
	pass(func(k matchKey) matchKey { return matchKey{title: k.title} }, nil)
	pass(func(k matchKey) matchKey { return matchKey{lead: k.lead} }, nil)
	samePlan := len(ids) > 0
	pass(func(k matchKey) matchKey { return matchKey{id: k.id} }, func(task, old int) bool {
		return alike(tasks[task].title, olds[old].title) || (samePlan && (known[old].OwnID || known[old].Phase == ""))
	})
	shared = len(ids)
	assignNewIDs(p, known, ids)
	renameTasks(p, ids)
	return shared
}

// assignNewIDs adds to ids, which leads from a task's present id to the one it will have, the tasks that it lacks.
func assignNewIDs(p *Plan, known []Known, ids map[string]string) {
	taken, highest := make(map[string]bool, len(known)), 0
	for _, k := range known {
		taken[k.ID], highest = true, max(highest, numberOf(k.ID))
	}
	// First those that can keep their id: an own one, or a number that the known tasks passed over.
	for _, t := range p.Tasks {
		if ids[t.ID] == "" && !taken[t.ID] && (t.OwnID || numberOf(t.ID) < highest) {
			ids[t.ID], taken[t.ID] = t.ID, true
		}
	}
	for _, t := range p.Tasks {
		if ids[t.ID] == "" && t.OwnID {
			ids[t.ID] = freeID(t.ID, taken)
		}
		for ids[t.ID] == "" {
			highest++
			if id := "T" + strconv.Itoa(highest); !taken[id] {
				ids[t.ID], taken[id] = id, true
			}
		}
	}
}

// numberOf is 7 for T7, and 0 for any id of another shape.
func numberOf(id string) int {
	digits, ok := strings.CutPrefix(id, "T")
	if n, err := strconv.ParseInt(digits, 10, 32); ok && err == nil {
		return int(n)
	}
	return 0
}

// freeID takes id, or id with the first letter that makes it free.
func freeID(id string, taken map[string]bool) string {
	free := id
	for n := 0; taken[free]; n++ {
		free = id + strings.Repeat("z", n/26) + string(rune('a'+n%26))
	}
	taken[free] = true
	return free
}

func renameTasks(p *Plan, ids map[string]string) {
	for i := range p.Tasks {
		t := &p.Tasks[i]
		t.ID = ids[t.ID]
		// A copy of the plan may share the old list.
		var dependencies []string
		for _, id := range t.DependsOn {
			dependencies = append(dependencies, ids[id])
		}
		t.DependsOn = dependencies
	}
}

// foldTitle drops case, spacing, emphasis and the parallel mark.
func foldTitle(s string) string {
	s, _ = cutParallel(s)
	return strings.Map(func(r rune) rune {
		if r == '*' || r == '_' || r == '`' || r == '~' || isGap(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, s)
}

// alike says that one folded title is the other with a note added or a slip corrected.
func alike(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	if strings.HasPrefix(a, b) || strings.HasPrefix(b, a) {
		return true
	}
	a, b = textutil.Cut(a, 200), textutil.Cut(b, 200)
	return levenshtein.ComputeDistance(a, b) <= min(len(a), len(b), 32)/10
}
