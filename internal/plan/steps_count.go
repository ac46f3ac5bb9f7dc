package plan

import (
	"slices"
	"strconv"
	"strings"
)

// This file follows the steps' numbers: to a step under a heading that hid it, and to a number that no step has.

// numberParts is 2 and 1 for "2.1a". It is empty for a number such as "A1".
func numberParts(number string) []int {
	var parts []int
	for part := range strings.SplitSeq(strings.TrimRight(number, "abcdefghijklmnopqrstuvwxyz"), ".") {
		n, err := strconv.Atoi(part)
		if err != nil {
			return nil
		}
		parts = append(parts, n)
	}
	return parts
}

// countsOn says that number is the next after before: 3 after 2, or 2.2 after 2.1.
func countsOn(before, number string) bool {
	next := numberParts(before)
	if len(next) == 0 {
		return false
	}
	next[len(next)-1]++
	return slices.Equal(next, numberParts(number))
}

// startsNextGroup says that number is 3.1 after a number such as 2.4.
func startsNextGroup(before, number string) bool {
	a, b := numberParts(before), numberParts(number)
	return len(a) == 2 && slices.Equal(b, []int{a[0] + 1, 1})
}

// leavesGap says that a number is missing between these two. A count that starts again leaves none.
func leavesGap(before, number string) bool {
	a, b := numberParts(before), numberParts(number)
	for n := range min(len(a), len(b)) {
		if a[n] != b[n] {
			return b[n] > a[n]+1
		}
	}
	return false
}

// numberedOn reads the heading or top-level item on line i, if it has a number.
func (d *document) numberedOn(i int) (taskSection, bool) {
	if d.lines[i].kind != headingLine {
		number := d.itemNumber(i)
		if number == "" {
			return taskSection{}, false
		}
		return taskSection{line: i, end: d.itemEnd(i), number: number, title: d.itemTitle(i)}, true
	}
	if s, ok := d.sectionOn(i, stepHeading); ok {
		return s, s.punctuated
	}
	s, ok := d.sectionOn(i, numberHeading)
	s.number = bareNumber(s.number)
	return s, ok
}

func bareNumber(number string) string { return strings.TrimRight(number, ".):： -—–") }

// withSequels adds what counts on from a step, or up to the first, though its heading does not name the work.
func (d *document) withSequels(steps []taskSection) []taskSection {
	if len(steps) == 0 {
		return nil
	}
	var all []taskSection
	last := taskSection{line: steps[0].line, number: "0"}
	group := d.lines[last.line].heading
	// broken has the kinds of line of which another has been numbered since the latest step.
	broken := map[lineKind]bool{}
	for i, l := range d.lines {
		if len(steps) > 0 && i == steps[0].line {
			all, last, steps = append(all, steps[0]), steps[0], steps[1:]
			group = l.heading
			clear(broken)
		}
		if i < last.end || broken[l.kind] {
			continue
		}
		s, ok := d.numberedOn(i)
		if !ok {
			continue
		}
		// A heading right beside the steps was left out for its own name, and a step holds no other.
		if (l.kind != headingLine || l.heading != group) && (len(steps) == 0 || s.end <= steps[0].line) &&
			d.isSequel(last, s, steps) {
			all, last = append(all, s), s
			clear(broken)
		} else {
			broken[l.kind] = len(all) > 0
		}
	}
	return all
}

// isSequel says that s is the step between last and those that are to come.
func (d *document) isSequel(last, s taskSection, coming []taskSection) bool {
	l, scope := d.lines[s.line], d.scopeOf(s.line)
	heading := l.kind == headingLine
	// A group such as "Validation" may be a part of the work.
	grouped := scope.topic == closingTopic && d.scopeOf(scope.heading).topic > laterWork
	fills := len(coming) > 0 && slices.Compare(numberParts(s.number), numberParts(coming[0].number)) < 0
	switch {
	case !countsOn(last.number, s.number) && (!grouped || !startsNextGroup(last.number, s.number)),
		len(coming) > 0 && coming[0].number == s.number, l.box > 0,
		heading && (d.lines[last.line].kind != headingLine || noStep.MatchString(s.title)):
		return false
	case last.end == 0:
		return grouped && fills && l.kind == d.lines[last.line].kind && len(numberParts(coming[0].number)) == 1
	case scope.topic.mayBeWork():
		return !heading || !d.scopes()[s.line].topic.besideWork() || fills
	case d.leftOutBy(scope.heading) != notLeftOut:
		return false
	case fills:
		return true
	}
	name := d.labelOf(scope.heading)
	return scope.topic == closingTopic && partNamed(name) != manualPart && (heading || grouped || namesTests(name))
}

// warnOfGaps points to each step whose number says that one before it was not read.
func (d *draft) warnOfGaps(steps []taskSection) {
	told := 0
	for n, s := range steps {
		switch {
		case told == maxListed:
		case n == 0 && len(numberParts(s.number)) == 1 && leavesGap("0", s.number):
			d.warn(s.line, "the steps start at number %s; any before it will not run", s.number)
		case n > 0 && leavesGap(steps[n-1].number, s.number):
			d.warn(s.line, "the steps go from number %s to %s; any between them will not run", steps[n-1].number, s.number)
			told++
		}
	}
}
