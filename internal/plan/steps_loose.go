package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// This file deals with what looks like steps, wherever it lies.

var (
	// kindOfSteps captures the words before "steps", as in "Migration steps".
	kindOfSteps = regexp.MustCompile(`^(.+) (?:steps|tasks)\b`)
	plainKind   = regexp.MustCompile(`\b(?:the|detailed|concrete|proposed|planned|required|recommended|remaining|` +
		`ordered|main|key|execution|development|coding|work|action|fix)$`)
)

// mayBeWork says that nothing marks the topic as something else than work.
func (t topic) mayBeWork() bool { return t == unknownTopic || t.namesWork() }

// leadsToReasons says that line i announces a list of something else than work.
func (d *document) leadsToReasons(i int) bool {
	words := strings.TrimRight(d.words(i), "*")
	return strings.HasSuffix(words, ":") &&
		(reasonsLead.MatchString(words) || asideLead.MatchString(words) || personsLead.MatchString(words))
}

// looseSteps lists the numbered items and the "Step N" labels that have no box and may be work.
func (d *document) looseSteps() []int {
	var found []int
	work := true
	for i, l := range d.lines {
		switch {
		case l.kind == headingLine:
			work = true
		case l.parent >= 0 || l.box > 0 || l.kind != proseLine && l.kind != itemLine || !d.scopeOf(i).topic.mayBeWork():
		case stepHeading.MatchString(textutil.Cut(d.words(i), 40)), work && d.itemNumber(i) != "":
			found = append(found, i)
		case l.kind == proseLine && (d.labelOf(i) != "" || strings.HasSuffix(d.words(i), ":")):
			work = topicOf(d.labelOf(i)).mayBeWork() && !d.leadsToReasons(i)
		}
	}
	return found
}

// listsBeside gives the first line of each numbered part that lies next to the steps and is not among them.
func (d *document) listsBeside(list stepList) []int {
	above := func(i int) int {
		if i < 0 {
			return -1
		}
		return d.lines[i].heading
	}
	near := map[int]bool{}
	for _, s := range list.steps {
		near[above(s.line)], near[above(above(s.line))] = true, true
	}
	found, told := slices.Clone(list.passed), map[int]bool{}
	for _, i := range list.passed {
		told[above(i)], told[i] = true, true
	}
	for _, i := range d.looseSteps() {
		if h := above(i); !told[h] && (near[h] || near[above(h)]) && sectionAt(list.steps, i) < 0 {
			found, told[h] = append(found, i), true
		}
	}
	slices.Sort(found)
	return found
}

// rivalOf finds a numbered part under Implementation or Changes, if the steps are all of another kind, such as
// "Migration steps". Otherwise it is -1.
func (d *document) rivalOf(list stepList) int {
	if i := d.numberedRival(list); list.named && i >= 0 {
		return i
	}
	if len(list.steps) == 0 || slices.ContainsFunc(list.steps, func(s taskSection) bool {
		scope := d.scopeOf(s.line)
		if scope.topic != stepsWork {
			return true
		}
		m := kindOfSteps.FindStringSubmatch(plainLabel(d.labelOf(scope.heading)))
		return m == nil || plainKind.MatchString(m[1]) || topicOf(m[1]).namesWork()
	}) {
		return -1
	}
	for _, i := range d.listsBeside(list) {
		if t := d.scopeOf(i).topic; t == changesWork || t == implementationWork {
			return i
		}
	}
	return -1
}
