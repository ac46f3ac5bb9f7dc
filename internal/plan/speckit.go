package plan

import (
	"regexp"
	"slices"
	"strings"
)

const (
	speckitID = `T-?\d+(?:[.-]\d+)*[a-zA-Z]?\d?(?:-[a-z]+)?`
	// maxRange keeps the edges of a plan linear in its size. Plan order already puts the rest of a range first.
	maxRange = 100
)

var (
	speckitRow = regexp.MustCompile(`^(?:~~)?(\*\*|__)?[\[` + "`" +
		`]?(T-?\d+(?:[.-]\d+)*[a-zA-Z]?\d?(?:-[A-Za-z]+\d*)?)\b[\]` +
		"`" + `]?( ?\(P\))?[.:：]?(\*\*|__)?(?:~~)?`)
	dependsClause = regexp.MustCompile(`(?i:\bdepends(?: on|:)|\bdependenc(?:y|ies):|\bblocked by)[:* ]*` +
		`((?:\[?` + speckitID + `\b\]?(?:[-–—,;&+/ ]|\.\.|\band\b|\bthrough\b|\bto\b)*)+)`)
	dependsPart = regexp.MustCompile(`(` + speckitID + `)\b\]?( ?(?:[-–—]|\.\.|through|to) ?)?`)
	storyTag    = regexp.MustCompile(`^US ?\d+`)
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
	if rest = trimGap(text[len(m[0]):]); m[4] == "" {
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
	places := make(map[string]int, len(rows))
	for i, r := range rows {
		places[unpadded(r.id)] = i
	}
	section, wasParallel := -2, false
	for _, r := range rows {
		tags, title := cutTags(r.text)
		t := d.rowTask(r, title)
		t.DependsOn = speckitDependencies(title+"\n"+t.Body, r.id, rows, places)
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
		parallel := slices.Contains(tags, "P") || strings.HasSuffix(title, " [P]")
		// A subheading parts neighbours: the tests above it come before the code below it.
		d.add(r.line, t, parallel && wasParallel && heading == section)
		section, wasParallel = heading, parallel
	}
	d.plan.Rows = true
	d.plan.Context = d.beside("spec.md", "plan.md")
	d.plan.Pointers = d.beside("research.md", "data-model.md", "contracts", "quickstart.md")
	return d.complete(), nil
}

func unpadded(id string) string { return "T" + strings.TrimLeft(id[1:], "-0") }

// speckitDependencies reads "depends on T010, T012-T014". An unknown id is kept, for Load to refuse.
func speckitDependencies(text, self string, rows []taskRow, places map[string]int) []string {
	if lower := strings.ToLower(text); !strings.Contains(lower, "depend") && !strings.Contains(lower, "blocked by") {
		return nil
	}
	var ids []string
	for _, clause := range dependsClause.FindAllStringSubmatch(text, 8) {
		from := -1
		for _, part := range dependsPart.FindAllStringSubmatch(clause[1], -1) {
			at, known := places[unpadded(part[1])]
			if !known {
				ids, from = append(ids, part[1]), -1
				continue
			}
			for i := max(from+1, at-maxRange); from >= 0 && i < at; i++ {
				if rows[i].id != self {
					ids = append(ids, rows[i].id)
				}
			}
			if ids, from = append(ids, rows[at].id), -1; part[2] != "" {
				from = at
			}
		}
	}
	return distinct(ids)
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
