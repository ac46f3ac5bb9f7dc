package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// This file reads the steps that have no heading to vouch for them, and says what is missing where it cannot.

// guideTitle heads numbered orders that are for a reader to follow.
var guideTitle = regexp.MustCompile(`(?i)\b(?:guide|tutorial|how to|getting started|quick ?start|readme|runbook)\b|` +
	`^(?:install(?:ation|ing)|contributing|setup)\b`)

// mostlyOrders says that most titles start as "Add the form" does, and not as a finding or a chapter.
func mostlyOrders(steps []taskSection) bool {
	orders := 0
	for _, s := range steps {
		if workVerb.MatchString(s.title) {
			orders++
		}
	}
	return len(steps) > 1 && orders*2 > len(steps)
}

// hasWorkBoxOutside says that a box which may be a task lies outside the steps.
func (d *document) hasWorkBoxOutside(steps []taskSection) bool {
	beside := d.criteriaBoxes()
	return slices.ContainsFunc(d.boxes, func(i int) bool {
		_, isBeside := beside[i]
		return !isBeside && sectionAt(steps, i) < 0
	})
}

// orderingChapters lists the numbered headings under a title that does not name the work, if they read as orders.
func (d *document) orderingChapters() []taskSection {
	title := -1
	if len(d.headings) > 0 && d.isTitle(d.headings[0]) {
		title = d.headings[0]
		if name := textutil.Cut(d.labelOf(title), 100); guideTitle.MatchString(name) || topicOf(name).besideWork() {
			return nil
		}
	}
	if chapters := d.chaptersUnder(title); mostlyOrders(chapters) && !d.hasWorkBoxOutside(nil) {
		return chapters
	}
	return nil
}

// boldStepOn reads a line such as "**Step 1: Add the table**", with a bullet or without.
func (d *document) boldStepOn(i int) (taskSection, bool) {
	l := d.lines[i]
	if l.kind != proseLine && l.kind != itemLine || l.box > 0 || l.parent >= 0 && l.depth > 0 ||
		!strings.HasPrefix(d.words(i), "**") {
		return taskSection{}, false
	}
	s, ok := d.sectionOn(i, stepHeading)
	s.title, _ = cutDoneMark(s.title)
	s.bold = true
	return s, ok && (s.punctuated || d.labelOf(i) != "") && d.itemNumber(i) == ""
}

// boldSteps lists the bold "Step N" lines. Each runs to the next one, or to a heading.
func (d *document) boldSteps() []taskSection {
	var steps []taskSection
	// closing is the first label such as "**Verification**" since the latest step, or -1. One that an earlier step
	// has too is a part of each step.
	closing, inSteps, open := -1, map[string]bool{}, false
	finish := func(at int) {
		if open && closing >= 0 && !inSteps[d.labelOf(closing)] {
			at = closing
		}
		if open {
			steps[len(steps)-1].end, open = at, false
		}
	}
	for i, l := range d.lines {
		switch s, ok := d.boldStepOn(i); {
		case l.kind == headingLine:
			finish(i)
			closing = -1
		case !ok:
			if l.kind != proseLine || l.parent >= 0 || !d.isBareLabel(i) {
				continue
			}
			if t := topicOf(d.labelOf(i)); closing < 0 && (t.besideWork() || !open && t == backgroundTopic) {
				closing = i
			} else if !open && t.namesWork() {
				closing = -1
			}
		case d.scopeOf(i).topic.besideWork():
		case closing >= 0 && (!open || s.number == steps[0].number):
			finish(i) // these are the label's steps, and not the plan's
		default:
			if closing >= 0 {
				inSteps[d.labelOf(closing)] = true
			}
			closing = -1
			finish(i)
			steps, open = append(steps, s), true
		}
	}
	finish(len(d.lines))
	return steps
}

// boldList is the bold steps that are the work, if there are any.
func (d *document) boldList() stepList {
	steps, _ := d.cutExplaining(d.boldSteps())
	if len(steps) < 2 || d.hasWorkBoxOutside(steps) {
		return stepList{}
	}
	first := steps[0].line
	if t := d.scopeOf(first).topic; t.namesWork() {
		return stepList{steps: steps, topic: t}
	}
	if h := d.lines[first].heading; h < 0 || d.isTitle(h) || mostlyOrders(steps) {
		return stepList{steps: steps, topic: laterWork}
	}
	return stepList{}
}

// unreadStepsHint names the first numbered line that may be work, and says how to have it read. It may be empty.
func (d *document) unreadStepsHint() string {
	first := -1
	if loose := d.looseSteps(); len(loose) > 0 {
		first = loose[0]
	}
	if n := slices.IndexFunc(d.headings, func(i int) bool {
		_, ok := d.numberedOn(i)
		return ok && !d.isTitle(i) && d.scopes()[i].topic.mayBeWork()
	}); n >= 0 && (first < 0 || d.headings[n] < first) {
		first = d.headings[n]
	}
	if first < 0 {
		return ""
	}
	how := `write each as a heading, such as "## Step 1: Title"`
	if d.itemNumber(first) != "" {
		how = `put them right under the heading "## Steps"`
	}
	return fmt.Sprintf("line %d: if the numbered lines from %q on are the work, %s\n", first+1,
		textutil.Cut(trimGap(d.shown(first)), 60), how)
}
