package plan

import (
	"regexp"
	"slices"
	"strings"
)

var (
	speckitRow = regexp.MustCompile(`^(?:~~)?(\*\*|__)?[\[` + "`" +
		`]?(T-?\d+(?:[.-]\d+)*[a-zA-Z]?\d?(?:-[A-Za-z]+\d*)?)\b[\]` +
		"`" + `]?( ?\(P\))?[.:：]?(\*\*|__)?(?:~~)?`)
	storyTag = regexp.MustCompile(`^US ?\d+`)
)

func speckitFormat() format {
	return format{name: "speckit", sniff: sniffSpeckit, read: readSpeckit, render: renderSpeckit}
}

// cutSpeckitID leaves a "(P)" after the id in the text, as the tag [P].
func cutSpeckitID(text string) (id, rest string) {
	if !strings.HasPrefix(strings.TrimLeft(text, "~*_[`"), "T") {
		return "", text
	}
	m := speckitRow.FindStringSubmatch(text)
	if m == nil {
		return "", text
	}
	rest = trimGap(text[len(m[0]):])
	if m[4] == "" {
		rest = m[1] + rest
	}
	if m[3] != "" {
		rest = "[P] " + rest
	}
	return m[2], rest
}

func sniffSpeckit(in input) int {
	d := in.markdown()
	rows, padded := 0, false
	for _, i := range d.boxes {
		if id, _ := cutSpeckitID(d.words(i)); id != "" {
			rows, padded = rows+1, padded || len(id) >= len("T001")
		}
	}
	switch {
	case rows == 0:
		return 0
	case rows*2 > len(d.boxes) || (padded && rows*10 >= len(d.boxes)):
		return rowIDs
	}
	return unlikely
}

func readSpeckit(in input) (*Plan, error) {
	rows := in.markdown().rowsWithID(cutSpeckitID)
	d, err := newDraft(in, len(rows))
	if err != nil {
		return nil, err
	}
	section := -2
	for _, r := range rows {
		tags, title := cutTags(r.text)
		title, markedLast := strings.CutSuffix(title, " [P]")
		t := d.rowTask(r, title)
		t.marks.parallel = t.marks.parallel || markedLast
		if at := slices.IndexFunc(tags, storyTag.MatchString); at >= 0 {
			t.Guidance = "This task serves user story " + tags[at] + " of spec.md."
		}
		heading := d.lines[r.line].heading
		if heading != section {
			phase := d.phaseAbove(r.line)
			if phase < 0 {
				phase = heading
			}
			d.enter(phase, d.headingName(phase))
		}
		d.add(r.line, t, false)
		section = heading
	}
	d.plan.Rows = true
	d.plan.Context = d.beside("spec.md", "plan.md")
	d.plan.Pointers = d.beside("research.md", "data-model.md", "contracts", "quickstart.md")
	return d.complete(), nil
}

func renderSpeckit(p *Plan, progress Progress) ([]File, error) {
	e, err := newEditor(p, progress)
	if err != nil {
		return nil, err
	}
	rows := e.rowsWithID(cutSpeckitID)
	if err := e.expect(len(rows)); err != nil {
		return nil, err
	}
	for i, r := range rows {
		if m := e.marks[i]; m != nil {
			e.markRow(r, m)
		}
	}
	return []File{e.file()}, nil
}
