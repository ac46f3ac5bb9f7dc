package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// This file notices when what was taken for a document's tasks is not its work.

// draftAdvice ends the refusal of a document that pawl cannot take tasks from.
func draftAdvice(path string) string {
	return "To have an agent write a plan from it, run: pawl draft " + textutil.Quote(path)
}

// criteriaBoxes says for each box, by its line, which heading or label puts it beside the work. It omits the others.
func (d *document) criteriaBoxes() map[int]int {
	beside := map[int]int{}
	label := -1
	for i, l := range d.lines {
		switch {
		case l.kind == headingLine:
			label = -1
		case l.kind == proseLine && l.parent < 0 && d.labelOf(i) != "":
			label = -1
			if topicOf(d.labelOf(i)) == closingTopic {
				label = i
			}
		case l.box == 0:
		case label >= 0:
			beside[i] = label
		case d.scopeOf(i).topic.besideWork():
			beside[i] = d.scopeOf(i).heading
		}
	}
	return beside
}

// onlyCriteria says that the document tells of its work without boxes, and has boxes only for what goes with it.
func (d *document) onlyCriteria() bool {
	if len(d.boxes) == 0 {
		return false
	}
	beside := d.criteriaBoxes()
	if len(beside) < len(d.boxes) {
		return false
	}
	for i, l := range d.lines {
		if l.kind == headingLine && numberHeading.MatchString(d.words(i)) && d.scopes()[i].topic.mayBeWork() {
			return true
		}
		if (l.kind == proseLine && d.labelOf(i) == "" || l.kind == itemLine) && l.box == 0 && l.parent < 0 &&
			!d.scopeOf(i).topic.besideWork() {
			return true
		}
	}
	return false
}

// checkBoxesAreWork refuses a document that would be misread as a checklist, unless the user asks for that reading.
func (d *draft) checkBoxesAreWork(rows int) error {
	if rows == 0 || d.soleList() != nil {
		return nil
	}
	guessed, path := d.in.options.Format == "", d.in.path
	if guessed && d.onlyCriteria() {
		return fmt.Errorf("%s: %w: its only boxes, from line %d under %q, are not the work, and the rest has no boxes "+
			"or steps that pawl reads\n%s%s\nTo run those boxes all the same, pass --format checklist", path, errNoTasks,
			d.boxes[0]+1, textutil.Cut(d.labelOf(d.criteriaBoxes()[d.boxes[0]]), 60), d.unreadStepsHint(), draftAdvice(path))
	}
	list := d.findSteps()
	steps := list.steps
	switch bare := d.withoutBoxes(steps); {
	case guessed && (list.doubtful || len(steps) == 0) && d.boxesCloseLooseSteps():
		return fmt.Errorf("%s: the work seems to be the steps from line %d, in a form that pawl does not read; the boxes "+
			"from line %d only close it\n%s%s\nTo run those boxes all the same, pass --format checklist", path,
			d.looseSteps()[0]+1, d.boxes[0]+1, d.unreadStepsHint(), draftAdvice(path))
	case guessed && (list.doubtful || len(steps) == 0) && d.boxesOnlyClose():
		return fmt.Errorf("%s: the boxes from line %d say how the work should end, and the work itself has no boxes or "+
			"steps that pawl reads\n%s%s\nTo run those boxes all the same, pass --format checklist", path, d.boxes[0]+1,
			d.unreadStepsHint(), draftAdvice(path))
	case list.doubtful:
	case guessed && (len(bare) > rows && len(bare)*2 > len(steps) || d.boxesOnlyFollow(list)):
		return fmt.Errorf("%s: the work may be the %d numbered steps from line %d, or the boxes from line %d; "+
			"pass --format steps or --format checklist\n%s", path, len(steps), steps[0].line+1, d.boxes[0]+1,
			draftAdvice(path))
	case len(bare) < len(steps):
		for _, s := range bare[:min(len(bare), maxListed)] {
			d.warn(s.line, "this step has no box, so it will not run: %s", textutil.Cut(s.title, 60))
		}
	case len(bare) > 0:
		d.warn(bare[0].line, "these numbered steps are only context, as the boxes are the tasks. "+
			"Pass --format steps to run the steps")
	}
	return nil
}

func (d *document) withoutBoxes(steps []taskSection) []taskSection {
	return slices.DeleteFunc(slices.Clone(steps), d.hasSteps)
}

var (
	// checklistName may head the work, but after steps it more often heads what to check at the end.
	checklistName = wholeName(`check ?list|review|sign-?off|wrap[- ]?up|finally|afterwards`)
	toDoName      = regexp.MustCompile(`(?i)\b(?:to.?dos?|progress|status|tracking|backlog|work|action items)\b`)
)

// boxesCloseLooseSteps says that all boxes lie in closing sections, after steps that no format reads.
func (d *document) boxesCloseLooseSteps() bool {
	if loose := d.looseSteps(); len(loose) < 2 || loose[1] > d.boxes[0] {
		return false
	}
	beside, closing := d.criteriaBoxes(), false
	for i, l := range d.lines {
		switch _, isBeside := beside[i]; {
		case l.kind == headingLine && d.isTitle(i):
		case l.kind == headingLine, !closing && l.kind == proseLine && l.parent < 0:
			closing = checklistName.MatchString(plainLabel(d.labelOf(i)))
		case l.box > 0 && !isBeside && !closing:
			return false
		}
	}
	return true
}

// boxesOnlyFollow says that all boxes come after the last step, and that nothing calls them the work.
func (d *document) boxesOnlyFollow(list stepList) bool {
	if len(list.steps) == 0 || d.boxes[0] < list.steps[len(list.steps)-1].end {
		return false
	}
	beside, sections := d.criteriaBoxes(), map[int]bool{}
	for _, i := range d.boxes {
		if _, ok := beside[i]; !ok {
			sections[d.lines[i].heading] = true
		}
	}
	stepsScope := d.scopeOf(list.steps[0].line)
	for h := range sections {
		for ; h >= 0 && !d.isTitle(h); h = d.lines[h].heading {
			s, label := d.scopes()[h], textutil.Cut(d.labelOf(h), 100)
			if s.topic > laterWork && s != stepsScope || toDoName.MatchString(label) || phaseHeading.MatchString(label) {
				return false
			}
		}
	}
	// An approach sums up the work that several lists of boxes then spell out.
	return list.named || list.topic > approachWork || len(sections) < 2
}

// workSplit weighs the text that seems to tell of work, inside the sections that have a task and outside them.
type workSplit struct {
	inside, outside int
	// headings are those of the sections outside.
	headings []int
}

// farMore says that enough lies outside to refuse a plan for it.
func (w workSplit) farMore() bool { return w.outside > 2*w.inside }

// workOutside takes the tasks by their first lines.
func (d *document) workOutside(tasks []int) workSplit {
	holds, whole := map[int]bool{}, map[int]bool{}
	for _, i := range tasks {
		if d.lines[i].kind == headingLine {
			whole[i] = true
		} else {
			holds[d.lines[i].heading] = true
		}
	}
	var w workSplit
	loose, end := d.looseSteps(), 0
	for i, l := range d.lines {
		if whole[i] {
			end = max(end, l.last)
		}
		// Other text right under the title is an introduction.
		_, isStep := slices.BinarySearch(loose, i)
		switch h := l.heading; {
		case l.kind != proseLine && l.kind != itemLine:
		case i < end || holds[h]:
			w.inside += l.end - l.content
		case h >= 0 && (isStep || !d.isTitle(h)) && d.scopeOf(i).topic.mayBeWork():
			w.outside += l.end - l.content
			if topOf(w.headings) != h {
				w.headings = append(w.headings, h)
			}
		}
	}
	return w
}

// emptyPhases warns of each "Phase N" that has no task, unless it only mentions a phase that has one.
func (d *document) emptyPhases(tasks []int) []string {
	tasks = slices.Sorted(slices.Values(tasks))
	var empty []taskSection
	filled, end := map[string]bool{}, 0
	for _, i := range d.headings {
		at, isTask := slices.BinarySearch(tasks, i)
		if isTask {
			end = max(end, d.lines[i].last)
		}
		switch s, ok := d.sectionOn(i, phaseHeading); {
		case !ok:
		case at < len(tasks) && tasks[at] < s.end:
			filled[s.number] = true
		case i >= end && !d.isTitle(i) && !d.scopes()[i].topic.besideWork():
			empty = append(empty, s)
		}
	}
	var warnings []string
	for _, s := range empty {
		if !filled[s.number] {
			warnings = append(warnings, fmt.Sprintf("line %d: this phase has no task, so it will not run: %s", s.line+1,
				textutil.Cut(d.headingName(s.line), 60)))
		}
	}
	return firstWarnings(warnings, "phases with no task")
}

// listHeading names a list of things to do, though not the work in the way that topics know it.
var listHeading = regexp.MustCompile(`(?i)to.?do|checklist|progress|status|work|items|backlog|milestone|action|` +
	`phase|priorit|task|next|remaining`)

// checkWorkOutside serves the formats that are known by little more than a box or a number. It warns when most of the
// work seems to lie outside the tasks, and refuses the plan if the tasks are clearly only a part of it.
func checkWorkOutside(in input, p *Plan) error {
	d := in.markdown()
	if !slices.Contains([]string{"checklist", "steps", "headings", "thoughts"}, p.Format) || d.soleList() != nil {
		return nil
	}
	var tasks []int
	for _, t := range p.Tasks {
		tasks = append(tasks, t.Line-1)
	}
	p.Warnings = append(d.emptyPhases(tasks), p.Warnings...)
	split := d.workOutside(tasks)
	if split.outside <= split.inside {
		return nil
	}
	headings := split.headings
	var names []string
	for _, h := range headings[:min(len(headings), 4)] {
		names = append(names, textutil.Cut(d.headingName(h), 40))
	}
	finding := fmt.Sprintf("line %d: most of the plan lies in sections with no task, such as %s", headings[0]+1,
		strings.Join(names, "; "))
	aside := p.Format == "thoughts" && !slices.ContainsFunc(tasks, func(i int) bool { return !d.scopes()[i].topic.besideWork() })
	partial := len(headings) > 2 && (p.Format == "steps" || p.Format == "checklist" && d.inOneSideList(tasks))
	if in.options.Format == "" && split.farMore() && (aside || partial) {
		return fmt.Errorf("%s: %s\n%s\nTo run only what starts at line %d, pass --format %s", in.path, finding,
			draftAdvice(in.path), tasks[0]+1, p.Format)
	}
	p.Warnings = slices.Insert(p.Warnings, 0,
		finding+". Agents only read those; if they are work, have `pawl draft` make tasks of them")
	return nil
}

// inOneSideList says that the rows all lie under one heading, which does not call them the work.
func (d *document) inOneSideList(rows []int) bool {
	h := d.lines[rows[0]].heading
	return h >= 0 && !d.isTitle(h) && !d.scopes()[h].topic.namesWork() && !listHeading.MatchString(d.words(h)) &&
		!slices.ContainsFunc(rows, func(i int) bool { return d.lines[i].heading != h })
}
