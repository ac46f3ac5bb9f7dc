package plan

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// doneMark ends the first line of a finished step that its boxes cannot show as done.
const doneMark = "✅"

var saysDone = regexp.MustCompile(`[✅✔✓☑]|[\[(](?i:done|completed?)[\])]|\b(?:DONE|COMPLETED?)\W*$`)

func stepsFormat() format {
	return format{name: "steps", sniff: sniffSteps, read: readSteps, render: renderSteps}
}

func sniffSteps(in input) int {
	d := in.markdown()
	list := d.findSteps()
	if len(list.steps) == 0 || sniffHeadings(in) > unlikely {
		return 0
	}
	beside, boxed := d.criteriaBoxes(), map[int]bool{}
	for _, i := range d.boxes {
		at, isBeside := beside[i]
		switch n := sectionAt(list.steps, i); {
		case n < 0 && !isBeside:
			return 0
		case n >= 0 && (!isBeside || at <= list.steps[n].line):
			boxed[n] = true
		}
	}
	if len(boxed)*2 > len(list.steps) || sniffThoughts(in) > 0 && d.phasesAreTheWork(list) {
		return 0
	}
	if list.doubtful {
		return lastResort
	}
	return numberedSteps
}

// phasesAreTheWork weighs the "Phase N" sections against the steps.
func (d *document) phasesAreTheWork(list stepList) bool {
	phases := slices.DeleteFunc(d.sections(phaseHeading), func(s taskSection) bool {
		return d.scopes()[s.line].topic.besideWork()
	})
	if held, _ := within(list.steps, phases); held*2 <= len(list.steps) {
		return len(phases) > 1 && linesIn(phases) > linesIn(list.steps)
	}
	// Phases only group named steps if they leave all boxes to a closing section.
	return !list.named || len(d.boxes) == 0 || slices.ContainsFunc(phases, d.hasSteps)
}

func linesIn(sections []taskSection) int {
	n := 0
	for _, s := range sections {
		n += s.end - s.line
	}
	return n
}

// cutDoneMark takes the mark off the end of a step's first line, where emphasis may close after it.
func cutDoneMark(words string) (rest string, marked bool) {
	bare := strings.TrimRight(words, "*")
	rest, marked = strings.CutSuffix(strings.TrimSuffix(bare, "\ufe0f"), doneMark)
	if !marked {
		return words, false
	}
	return strings.TrimSuffix(rest, " ") + words[len(bare):], true
}

func (d *document) stepTasks() stepList {
	list := d.findSteps()
	list.steps = slices.Clone(list.steps)
	for n := range list.steps {
		s := &list.steps[n]
		_, s.marked = cutDoneMark(d.words(s.line))
		d.addSteps(s, d.entriesOn(lineRange(s.line, s.end), nil))
	}
	return list
}

func readSteps(in input) (*Plan, error) {
	list := in.markdown().stepTasks()
	d, err := newDraft(in, len(list.steps))
	if err != nil {
		return nil, err
	}
	if list.doubtful && in.options.Format == "" {
		return nil, fmt.Errorf("%s: %w: most of the work lies outside what is numbered from line %d, and has no boxes or "+
			"numbers\n%s\nTo run the numbered part all the same, pass --format steps", in.path, errNoTasks,
			list.steps[0].line+1, draftAdvice(in.path))
	}
	if i := d.rivalOf(list); i >= 0 && in.options.Format == "" {
		first := list.steps[0].line
		under := d.lines[first].heading
		if s := d.scopeOf(first); s.topic.namesWork() {
			under = s.heading
		}
		return nil, fmt.Errorf("%s: the work may be what is numbered from line %d, or the steps under %q from line %d\n%s\n"+
			"To run only those steps, pass --format steps", in.path, i+1,
			textutil.Cut(d.labelOf(under), 60), first+1, draftAdvice(in.path))
	}
	d.planCriteria = d.criteriaBoxes()
	maps.DeleteFunc(d.planCriteria, func(_, lead int) bool { return topicOf(d.labelOf(lead)) != closingTopic })
	passed := d.listsBeside(list)
	for _, i := range passed[:min(len(passed), maxListed)] {
		d.warn(i, "this numbered part is only context; the steps were taken from line %d", list.steps[0].line+1)
	}
	for _, s := range list.steps {
		if !d.sectionDone(s, d.deciding(s)) && saysDone.MatchString(withoutCode(d.words(s.line))) {
			d.warn(s.line, "%q will run; if it is done, end this line with %s", textutil.Cut(s.title, 60), doneMark)
		}
	}
	d.warnOfGaps(list.steps)
	unnumbered := d.unnumberedAmong(list.steps)
	for _, i := range unnumbered {
		d.warn(i, "this section lies among the steps but is not numbered as one, so it will not run: %s",
			textutil.Cut(d.headingName(i), 60))
	}
	for _, i := range d.workBeside(list.steps, slices.Concat(passed, unnumbered)) {
		d.warn(i, "%q seems to ask for work but holds no step, so it will not run; to run it, make it a numbered step", d.nameOn(i))
	}
	for _, i := range d.personsParts(list.steps) {
		d.warn(i, "%q is left to a person: no agent will do it", d.nameOn(i))
	}
	return d.readSections(list.steps)
}

// unnumberedAmong lists the headings that lie between two steps, or after one under a heading that names the work.
func (d *document) unnumberedAmong(steps []taskSection) []int {
	var found []int
	last := -1 // the latest step
	for _, i := range d.headings {
		if n := sectionAt(steps, i); n >= 0 {
			last = n
			continue
		}
		if last < 0 || len(found) == maxListed {
			continue
		}
		l, step := d.lines[i], d.lines[steps[last].line]
		between := last+1 < len(steps) && d.lines[steps[last+1].line].heading == l.heading
		if own := topicOf(d.labelOf(i)); step.kind == headingLine && l.heading == step.heading &&
			(between || d.scopeOf(i).topic.namesWork()) &&
			(own == unknownTopic || own.namesWork() || namesTests(d.labelOf(i))) {
			found = append(found, i)
		}
	}
	return found
}

func renderSteps(p *Plan, progress Progress) ([]File, error) {
	e, err := newEditor(p, progress)
	if err != nil {
		return nil, err
	}
	steps := e.stepTasks().steps
	if err := e.expect(len(steps)); err != nil {
		return nil, err
	}
	for n, s := range steps {
		if m := e.marks[n]; m != nil {
			e.markStep(s, m)
		}
	}
	return []File{e.file()}, nil
}

func (e *editor) markStep(s taskSection, m *Mark) {
	words, at := e.words(s.line), e.lines[s.line].content
	if m.State == Done {
		e.tickSteps(s.steps, m)
		if !e.sectionDone(s, e.deciding(s)) {
			e.replace(at+len(words), at+len(words), " "+doneMark)
		}
		return
	}
	if s.marked {
		e.clearSteps(s.steps, m)
		// Only the mark goes: a comment within the line is not among its words.
		for rest, marked := cutDoneMark(words); marked; rest, marked = cutDoneMark(words) {
			stars := len(words) - len(strings.TrimRight(words, "*"))
			e.replace(at+len(rest)-stars, at+len(words)-stars, "")
			words = rest[:len(rest)-stars]
		}
		s.marked = false
	}
	e.markSection(s, e.deciding(s), m)
}
