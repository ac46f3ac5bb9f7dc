package plan

import (
	"regexp"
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
	if len(list.steps) == 0 {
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
	if len(boxed)*2 > len(list.steps) {
		return 0
	}
	// Phases are the tasks, unless the steps lie outside them, or are named and leave all boxes to a closing section.
	phases := d.sections(phaseHeading)
	if held, _ := within(list.steps, phases); held*2 > len(list.steps) && sniffThoughts(in) > 0 &&
		(!list.named || len(d.boxes) == 0 || len(d.withoutBoxes(phases)) < len(phases)) {
		return 0
	}
	return numberedSteps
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
	for _, i := range list.passed[:min(len(list.passed), maxListed)] {
		d.warn(i, "this numbered part is only context; the steps were taken from line %d", list.steps[0].line+1)
	}
	for _, s := range list.steps {
		if !d.sectionDone(s, d.deciding(s)) && saysDone.MatchString(withoutCode(d.words(s.line))) {
			d.warn(s.line, "%q will run; if it is done, end this line with %s", textutil.Cut(s.title, 60), doneMark)
		}
	}
	return d.readSections(list.steps)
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
		e.clearSteps(s.steps)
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
