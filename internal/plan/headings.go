package plan

import (
	"fmt"
	"slices"
	"strings"
)

func headingsFormat() format {
	return format{name: "headings", sniff: sniffHeadings, read: readHeadings, render: renderHeadings}
}

func sniffHeadings(in input) int {
	d := in.markdown()
	sections := d.sections(taskHeading)
	if len(sections) == 0 {
		return 0
	}
	if slices.ContainsFunc(d.headings, func(i int) bool { return checksLabel.MatchString(d.labelOf(i)) }) {
		return taskSections
	}
	boxes, inside, numbered := 0, 0, 0
	for _, i := range d.boxes {
		if !d.isReceipt(i) {
			boxes++
		}
	}
	for _, s := range sections {
		for i := s.line + 1; i < s.end; i++ {
			if d.lines[i].box == 0 || d.isReceipt(i) {
				continue
			}
			inside++
			if id, _ := cutNumber(d.words(i)); strings.HasPrefix(id, s.number+".") {
				numbered++
			}
		}
	}
	switch outside := boxes - inside; {
	case numbered*2 > inside, d.isTitle(sections[0].line) && boxes > 0, len(sections) == 1 && outside > inside:
		return unlikely
	case outside > inside+len(sections):
		return likely
	}
	return taskSections
}

func (d *document) headingTasks() []taskSection {
	sections := d.sections(taskHeading)
	for n := range sections {
		s := &sections[n]
		d.addSteps(s, d.entriesOn(lineRange(s.line, s.end), nil))
	}
	return sections
}

func readHeadings(in input) (*Plan, error) {
	sections := in.markdown().headingTasks()
	d, err := newDraft(in, len(sections))
	if err != nil {
		return nil, err
	}
	return d.readSections(sections)
}

// readSections makes a task of each section, and a phase of each heading that groups them.
func (d *draft) readSections(sections []taskSection) (*Plan, error) {
	grouped, restarts := false, false
	for n := 1; n < len(sections); n++ {
		if d.lines[sections[n].line].heading != d.lines[sections[n-1].line].heading {
			grouped, restarts = true, restarts || sections[n].number == sections[0].number
		}
	}
	for _, s := range sections {
		// Tasks often follow "Validation Commands" or "Files" at a deeper level, which does not make that a phase.
		heading := d.lines[s.line].heading
		if !grouped && d.phaseAbove(s.line) < 0 {
			heading = -1
		}
		d.enter(heading, d.headingName(heading))
		id := s.number
		if id[0] <= '9' {
			id = "T" + id
		}
		if restarts {
			id = fmt.Sprintf("P%d-%s", len(d.plan.Phases), id)
		}
		t := d.sectionTask(s, id, d.deciding(s))
		t.Files = d.filesToChange(lineRange(s.line, s.end), s.steps)
		d.add(s.line, t, false)
	}
	return d.complete(), nil
}

func renderHeadings(p *Plan, progress Progress) ([]File, error) {
	e, err := newEditor(p, progress)
	if err != nil {
		return nil, err
	}
	sections := e.headingTasks()
	if err := e.expect(len(sections)); err != nil {
		return nil, err
	}
	for i, s := range sections {
		if m := e.marks[i]; m != nil {
			e.markSection(s, e.deciding(s), m)
		}
	}
	return []File{e.file()}, nil
}
