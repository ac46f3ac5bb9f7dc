package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// This file reads the tasks that a Markdown plan's clauses name: "T010, T012-T014", "Task 1 and Step 2", "none".

const (
	spelledID = `T-?\d+(?:[.-]\d+)*[a-zA-Z]?\d?(?:-[a-z]+)?|` +
		`[A-Z]{1,3}\d*(?:\.\d+)?[a-zA-Z]?-[A-Z]{1,3}\d+(?:\.\d+)*[a-z]?`
	taskNumber = `\d+(?:\.\d+)*[a-z]?`
	// bracketedRemark may hold brackets of its own, as in "(for save())".
	bracketedRemark = `\((?:[^()\n]|\([^()\n]*\))*\)`
)

var (
	// clauseWord is the next word of a clause. Its groups: a phase's number; the word for a task; an id; a number; a
	// short id such as A1.
	clauseWord = regexp.MustCompile(`^(?:(?i:phases?) (` + taskNumber + `)\b ?)?(?:((?i:` + taskWords +
		`|` + stepWords + `)s?) ?#?)?(?:(` + spelledID + `|t\d+)\b|(` + taskNumber + `)\b|([A-Z]\d+(?:\.\d+)*)\b)`)
	phaseWord = regexp.MustCompile(`^(?i:phases?) (` + taskNumber + `)\b`)
	proseWord = regexp.MustCompile(`^(?:[\pL\pN]+(?:[-./*'][\pL\pN]+)*|(?s:.))`)
	clauseGap = regexp.MustCompile(`^(?:[-–—,;:&+/*` + "`" + `\[#\s]|\.\.+|` + bracketedRemark +
		`|(?i:and|through|to|(?:\. |but )also)\b)*`)
	rangeGap = regexp.MustCompile(`^[*` + "`" + ` ]*(?:[-–—]|\.\.+|through|to)[\[*` + "`" + ` ]*$`)
	// clauseEnd is where a line turns to something else, such as the tasks that wait for this one.
	clauseEnd = regexp.MustCompile(`^(?:[.)\]|]|(?i:(?:un)?block|parallel|before|enable|independent|(?:not?|but|none|` +
		`nothing|alongside|(?:needed|required|used) by)\b))`)
	// numberEnd tells a task's number from the 2 of "2 new tables".
	numberEnd = regexp.MustCompile(`^[*` + "`" + ` ]*(?:$|[-–—,;:&+/.()\]|\n]|(?i:and|through|to)\b)`)
	noneWord  = regexp.MustCompile(`^(?i:none|nothing|n/a)[*` + "`" + ` ]*(?:$|[-–—,;.()\]|\n])`)
	// allAbove names more than ids can, so the task keeps its place.
	allAbove = regexp.MustCompile(`(?i)\b(?:all|every\pL*) (?:of )?(?:the )?(?:previous|prior|earlier|preceding|above)\b`)
	// listedWord is an id, perhaps after the word for a task.
	listedWord = regexp.MustCompile(`^(?i:(?:task|todo)s? #?)?([\pL\pN]+(?:[-._][\pL\pN]+)*)`)
	bracketed  = regexp.MustCompile(`\[([^\[\]\n]*)\](?:\([^()\n]*\))?`)
)

// span is a run of tasks, by their places in the plan's text.
type span struct{ first, last int }

type localNumber struct {
	phase  int
	number string
}

// linker finds the tasks that ids and numbers stand for.
type linker struct {
	// tasks are in the order of their lines.
	tasks []*Task
	ids   map[string]span
	// numbers also has 2 for the rows 2.1 and 2.2. local has those that count from 1 again in each phase.
	numbers map[string]span
	local   map[localNumber]span
	// phases says that the tasks are called "Phase N".
	phases bool
}

// numberKey is the same for T1, T001 and the 1 of "Task 1".
func numberKey(id string) string { return strings.TrimLeft(id, "TtP-0") }

func newLinker(p *Plan) linker {
	l := linker{ids: map[string]span{}, numbers: map[string]span{}, local: map[localNumber]span{},
		phases: p.Format == "thoughts"}
	for i := range p.Tasks {
		l.tasks = append(l.tasks, &p.Tasks[i])
	}
	slices.SortStableFunc(l.tasks, func(a, b *Task) int { return cmp.Compare(a.Line, b.Line) })
	for i, t := range l.tasks {
		for key := numberKey(t.ID); strings.Contains(key, "."); {
			key = key[:strings.LastIndexByte(key, '.')]
			group, seen := l.numbers[key]
			if !seen {
				group.first = i
			}
			l.numbers[key] = span{group.first, i}
		}
	}
	for i, t := range l.tasks {
		l.ids[t.ID], l.numbers[numberKey(t.ID)] = span{i, i}, span{i, i}
		if _, number, ok := strings.Cut(t.ID, "-T"); ok {
			l.local[localNumber{t.Phase, numberKey(number)}] = span{i, i}
		} else if number, _ := cutNumber(t.Title); number != "" && !t.OwnID {
			l.local[localNumber{t.Phase, number}] = span{i, i}
		}
	}
	return l
}

func (l linker) find(from *Task, id string) (span, bool) {
	if found, ok := l.ids[id]; ok {
		return found, true
	}
	if found, ok := l.local[localNumber{from.Phase, numberKey(id)}]; ok {
		return found, true
	}
	found, ok := l.numbers[numberKey(id)]
	return found, ok
}

// mention reads the word that starts text, and returns its length, and the id or number if it names a task. A bare
// number does so only in a list.
func (l linker) mention(text string, listed bool) (id string, length int) {
	if m := phaseWord.FindStringSubmatch(text); m != nil && l.phases {
		return m[1], len(m[0])
	}
	m := clauseWord.FindStringSubmatch(text)
	if m == nil {
		return "", len(cmp.Or(phaseWord.FindString(text), proseWord.FindString(text)))
	}
	phase, word, spelled, number, short := m[1], m[2], m[3], m[4], m[5]
	if id := "P" + phase + "-T" + number; l.has(id) {
		return id, len(m[0])
	}
	if word != "" || spelled != "" || l.has(short) || number != "" && listed && numberEnd.MatchString(text[len(m[0]):]) {
		return spelled + number + short, len(m[0])
	}
	return "", max(len(m[0]), len(proseWord.FindString(text)))
}

func (l linker) has(id string) bool {
	_, ok := l.ids[id]
	return ok
}

// named is what a clause names.
type named struct {
	spans   []span
	unknown []string
	none    bool
}

// read finds the tasks in a clause. A field may have prose between them; elsewhere prose ends the list.
func (l linker) read(from *Task, c clause) (n named) {
	plain := strings.ReplaceAll(bracketed.ReplaceAllString(c.text, "$1"), "_", "*")
	for text := range strings.SplitSeq(plain, "\n") {
		previous := false // the word before is a task of the plan
		for listed, first := true, true; ; first = false {
			gap := clauseGap.FindString(text)
			text = text[len(gap):]
			if text == "" || clauseEnd.MatchString(text) || noneWord.MatchString(text) {
				n.none = n.none || first && noneWord.MatchString(text)
				break
			}
			// After prose, "Phase 1, 2" and "Go 1.22, 1.23" are no tasks.
			id, length := l.mention(text, listed && c.field)
			text = text[length:]
			found, known := l.find(from, id)
			switch {
			case id == "":
			case !known:
				n.unknown = append(n.unknown, id)
			case previous && rangeGap.MatchString(gap):
				last := &n.spans[len(n.spans)-1]
				*last = span{min(last.first, found.first), max(last.last, found.last)}
			default:
				n.spans = append(n.spans, found)
			}
			if id == "" && !c.whole {
				break
			}
			previous, listed = id != "" && known, id != ""
		}
	}
	return n
}

// listedIn reads the lists that start the fields among the clauses, for formats whose ids may be any word. Prose ends
// a list. whole says that a "Depends on" field has named all that its task waits for.
func listedIn(clauses []clause, idOf func(word string) string) (ids []string, whole bool) {
	for _, c := range clauses {
		if !c.field {
			continue
		}
		for text := range strings.SplitSeq(bracketed.ReplaceAllString(c.text, "$1"), "\n") {
			for {
				text = text[len(clauseGap.FindString(text)):]
				whole = whole || c.whole && noneWord.MatchString(text)
				m := listedWord.FindStringSubmatch(text)
				if m == nil {
					break
				}
				id, rest := idOf(m[1]), text[len(m[0]):]
				// The "api" of "api keys" and the 2 of "2 new tables" are prose, but a list may say what TASK-2 is.
				if plain := !strings.ContainsAny(m[0], "-_ "); id == "" || plain && !numberEnd.MatchString(rest) {
					break
				}
				ids, whole, text = append(ids, id), whole || c.whole, rest
			}
		}
	}
	return ids, whole
}

// link gives the task at a place the dependencies that its clauses name, and returns the ids that it only warns of.
func (l linker) link(place int, rows bool) (doubtful []string) {
	t := l.tasks[place]
	// Where rows start with ids such as T012, "blocked by T010" is clear in the middle of a sentence too.
	spelled := rows && t.OwnID && t.ID[0] > '9'
	var spans []span
	for _, c := range t.marks.clauses {
		if !c.field && !spelled {
			continue
		}
		n := l.read(t, c)
		spans = append(spans, n.spans...)
		t.Explicit = t.Explicit || c.whole && (n.none || len(n.spans) > 0 && !allAbove.MatchString(c.text))
		switch {
		case t.Done:
		case c.whole && slices.Contains(n.spans, span{place, place}):
			t.DependsOn = append(t.DependsOn, t.ID) // refused as a cycle
		case c.whole || spelled:
			t.DependsOn = append(t.DependsOn, n.unknown...) // refused as unknown
		default:
			doubtful = append(doubtful, n.unknown...)
		}
	}
	// Ranges are merged before they are spelt out, so that repeating one costs nothing.
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	next := 0
	for _, s := range spans {
		for next = max(next, s.first); next <= s.last; next++ {
			if next != place {
				t.DependsOn = append(t.DependsOn, l.tasks[next].ID)
			}
		}
	}
	return distinct(doubtful)
}

// linkTasks turns the clauses of tasks that have their ids into dependencies.
func linkTasks(p *Plan) error {
	if slices.ContainsFunc(p.Tasks, func(t Task) bool { return len(t.marks.clauses) > 0 }) {
		l, total := newLinker(p), 0
		var warnings []string
		for place, t := range l.tasks {
			if doubtful := l.link(place, p.Rows); len(doubtful) > 0 {
				warnings = append(warnings, fmt.Sprintf("line %d: this task depends on %s, which is no id in this plan, "+
					"so it runs where it stands", t.Line, textutil.Cut(strings.Join(doubtful, ", "), 60)))
			}
			total += len(t.DependsOn)
			if total > maxDependencies {
				return errTooManyDependencies(p.Paths[0])
			}
		}
		p.Warnings = append(p.Warnings, firstWarnings(warnings, "tasks that depend on an unknown id")...)
		joinExplicit(p.Tasks)
	}
	for i := range p.Tasks {
		p.Tasks[i].marks = marks{}
	}
	return nil
}

// joinExplicit puts an explicit task that has a stage to itself in the stage before, so that tasks which all name
// their dependencies are one graph.
func joinExplicit(tasks []Task) {
	before := 0 // the stage that the task before had
	for i := range tasks {
		t := &tasks[i]
		stage := t.Stage
		shared := i+1 < len(tasks) && tasks[i+1].Phase == t.Phase && tasks[i+1].Stage == stage
		if t.Explicit && i > 0 && tasks[i-1].Phase == t.Phase && before != stage && !shared {
			t.Stage = tasks[i-1].Stage
		}
		before = stage
	}
	renumberStages(tasks)
}
