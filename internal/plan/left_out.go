package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// This file knows the sections that list work which no agent is to do.

// leftOut is why a section's work is not to be done.
type leftOut uint8

const (
	notLeftOut leftOut = iota
	// pastWork is done already. An open box there says otherwise, and the box wins.
	pastWork
	unwantedWork
	undoingWork
	personsWork
)

// The names are matched closely, since "Deferred loading" and "Tasks not started" are work.
const (
	workNouns = `(?:steps?|tasks?|changes|work|items|actions?|features|things|follow-?ups?)`
	nameEnd   = `(?:$| ?[(:,/&—–]| - | (?:and|for|in|to|until|from|by|after|before|if|here|now|yet)\b)`
	unwanted  = `out[ -]of[ -]scope|not in (?:\pL+ )?scope|non[- ]?goals?|not (?:doing|included|planned|needed|changing)|` +
		`(?:won't|will not|do not|don't) (?:do|fix|implement|change)|deferred|postponed|rejected|descoped|future`
	undoing    = `roll(?:ing)?[ -]?back|roll (?:it|this) back|revert(?:ing)?|back[ -]?out`
	aPerson    = `(?:the |a )?(?:user|human|person|operator|maintainer|admin)s?|you|me`
	afterMerge = `(?:after|post)[ -](?:the )?(?:merg(?:e|ing)|deploy(?:ing|ment)?|release)`
)

var leftOutNames = []struct {
	why  leftOut
	name *regexp.Regexp
}{
	{unwantedWork, startsWith(
		`(?:explicit(?:ly)? )?(?:`+unwanted+`)(?: `+workNouns+`| ideas| enhancements| improvements)?`+nameEnd,
		`.*(?:\(|[—–] ?| - )(?:`+unwanted+`)(?:$|[),;:])`,
		`(?:what|`+workNouns+`) (?:(?:is|are) )?(?:out of scope|deferred|left out|to (?:avoid|skip))`+nameEnd,
		`(?:what|`+workNouns+`)(?:'s)?(?: (?:that|we|i|this|it|plan|pr|is|are|am|will|do|does|should|must|explicitly|`+
			`deliberately|we're|we'll|i'm))*(?: not| \pL+n't) (?:to |be |being |going to )?`+
			`(?:do|doing|mak(?:e|ing)|chang(?:e|ed|ing)|build(?:ing)?|included?|including|cover(?:ing)?|touch(?:ed|ing)?|`+
			`tak(?:e|en|ing)|implement(?:ing)?|needed|required|planned|part of|in (?:scope|this))\b`)},
	{undoingWork, startsWith(
		`(?:\pL+ )?(?:`+undoing+`) (?:steps|plan|procedure|instructions)`+nameEnd,
		`(?:(?:\pL+ )?steps? (?:to|for) |how to |to )(?:`+undoing+`|undo|recover)\b`,
		`(?:steps? )?(?:if|in case) (?:it|this|something|anything) (?:goes wrong|fails|breaks)\b`)},
	{personsWork, startsWith(
		`(?:(?:required|remaining|final) )?(?:manual|human|operator|`+afterMerge+`)(?: setup| deployment| `+afterMerge+
			`)? `+workNouns+`(?: required| needed)?`+nameEnd,
		`(?:manual setup|user actions? (?:required|needed)|`+afterMerge+`)(?:$| ?[(:,])`,
		`(?:\pL+ )?`+workNouns+` (?:\(|[—–-] )?(?:(?:for|by) (?:`+aPerson+`)|manual|`+
			`(?:to (?:do|run) |done )?(?:manually|by hand)|`+afterMerge+`)(?:$| ?[(),:]| to | after )`,
		`(?:what|`+workNouns+`) (?:`+aPerson+`) (?:needs? to|must|ha(?:ve|s) to|should) (?:do|run|take)\b`)},
	{pastWork, startsWith(
		`(?:what(?:'s| is| was| has been)?|`+workNouns+`|implementation) \(?(?:(?:already|previously) `+
			`(?:made|done|taken|applied|completed?|implemented|merged|in place)|(?:(?:made|done|taken|completed) )?so far)\b`,
		`(?:already (?:made|done|completed|implemented)|(?:completed|finished|previous|prior|past) `+workNouns+`)`+nameEnd)},
}

func startsWith(forms ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + strings.Join(forms, "|") + `)`)
}

// personsLead is a sentence that leads to a list of what a person is to do.
var personsLead = regexp.MustCompile(`(?i)(?:^after merg\pL+|` +
	`\b(?:do|run|done) (?:\pL+ ){0,3}(?:manually|by hand|yourself))\b[^.]*:$`)

// personsTitle is that of a task such as "Step 4: Manual steps".
var personsTitle = regexp.MustCompile(`(?i)^(?:manual|human) (?:steps?|actions?)(?:$| ?[(:—–]| - | for | after )`)

// undoingTitle is that of a section which is numbered along with the work.
var undoingTitle = regexp.MustCompile(`(?i)^(?:roll-?back (?:plan|steps|procedure)|steps to (?:roll ?back|revert))$`)

// whyLeftOut takes a label as plainLabel gives it.
func whyLeftOut(label string) leftOut {
	label = strings.ReplaceAll(strings.ReplaceAll(label, "’", "'"), "*", "")
	for _, l := range leftOutNames {
		if l.name.MatchString(label) {
			return l.why
		}
	}
	return notLeftOut
}

// leftOutBy says why the heading or label on line i leaves out what is below it.
func (d *document) leftOutBy(i int) leftOut {
	if label := plainLabel(d.labelOf(i)); label != "" && (d.lines[i].kind != headingLine || !d.isTitle(i)) {
		return whyLeftOut(label)
	}
	return notLeftOut
}

// isBareLabel says that line i is a label with nothing after it, so that it speaks of the lines below.
func (d *document) isBareLabel(i int) bool {
	words := d.words(i)
	return d.labelOf(i) != "" && (strings.HasSuffix(words, ":") || strings.HasSuffix(words, "**") &&
		strings.Count(words, "**") == 2)
}

// leftOutLines gives for each line the heading or label that says not to do it, or -1.
func (d *document) leftOutLines() []int {
	by := make([]int, len(d.lines))
	label := -1 // it lasts for the boxes right below it
	for i, l := range d.lines {
		if l.kind != blankLine && l.parent < 0 && (l.kind != itemLine || l.box == 0) {
			label = -1
		}
		switch by[i] = label; {
		case l.parent >= 0:
			by[i] = by[l.parent]
		case label < 0 && l.heading >= 0:
			by[i] = by[l.heading]
		}
		if by[i] < 0 && (l.kind == headingLine || d.isBareLabel(i)) && d.leftOutBy(i) > pastWork {
			by[i] = i
			if l.kind == proseLine && l.parent < 0 {
				label = i
			}
		}
	}
	return by
}

// skipLeftOut skips the open tasks under a heading such as "Out of scope". They still count, so that no id changes.
func (d *draft) skipLeftOut() {
	by, tasks := d.leftOutLines(), d.plan.Tasks
	under := func(t Task) bool { return by[t.Line-1] >= 0 && by[t.Line-1] != t.Line-1 }
	// A plan's tasks may all follow such a section at a deeper level, and be no part of it.
	apart := slices.ContainsFunc(tasks, func(t Task) bool {
		return !under(t) || by[t.Line-1] >= d.lines[t.Line-1].heading && d.lines[t.Line-1].kind == itemLine
	})
	for n, t := range tasks {
		switch i, title := t.Line-1, textutil.Cut(t.Title, 60); {
		case t.Done || t.Skipped:
		case apart && under(t):
			tasks[n].Skipped = true
			d.warn(i, "%q lies under %q, so it will be skipped", title, d.nameOn(by[i]))
		case personsTitle.MatchString(title):
			tasks[n].Skipped = true
			d.warn(i, "%q is left to a person, so it will be skipped", title)
		case d.lines[i].kind == headingLine && undoingTitle.MatchString(title):
			tasks[n].Skipped = true
			d.warn(i, "%q would undo the work, so it will be skipped", title)
		}
	}
}

// nameOn is how a message calls the heading or label on line i.
func (d *document) nameOn(i int) string {
	return textutil.Cut(strings.TrimSuffix(d.headingName(i), ":"), 60)
}

// personsParts lists the headings and labels, outside the steps, of what a person is to do.
func (d *document) personsParts(steps []taskSection) []int {
	var found []int
	for i, by := range d.leftOutLines() {
		lead := by < 0 && d.lines[i].kind == proseLine && d.leadsToReasons(i) && personsLead.MatchString(strings.Trim(d.words(i), "*"))
		if (lead || by == i && d.leftOutBy(i) == personsWork) && len(found) < maxListed && sectionAt(steps, i) < 0 {
			found = append(found, i)
		}
	}
	return found
}
