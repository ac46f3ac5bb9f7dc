package plan

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

const (
	noteDash = " — "
	maxNote  = 240
)

var (
	phxRow = regexp.MustCompile(`^(?:~~)?(?:\[BLOCKED[^\]]*\] ?)?(\*\*)?[\[` + "`" + `]?` +
		`([A-Z]{1,3}\d*(?:\.\d+)?[a-zA-Z]?-[A-Z]{1,3}\d+(?:\.\d+)*[a-z]?)\b[\]` + "`" + `]?[.:]?(\*\*)?(?:~~)?`)
	phxOwnID     = regexp.MustCompile(`P\d+(?:\.\d+)?[a-zA-Z]?-T\d+[a-z]?`)
	blockedTag   = regexp.MustCompile("`[^`]*`| ?\\[BLOCKED\\b[^\\]]*\\]")
	phaseMark    = regexp.MustCompile(` ?\[(PENDING|IN[_ ]PROGRESS|COMPLETED?|DONE|BLOCKED)\]`)
	groupHeading = regexp.MustCompile(`(?i)^\W*(parallel|sequential)\b`)
)

func phxFormat() format {
	return format{name: "phx", sniff: sniffPhx, read: readPhx, render: renderPhx}
}

func cutPhxID(text string) (id, rest string) {
	if !strings.Contains(text[:min(len(text), 60)], "-") {
		return "", text
	}
	m := phxRow.FindStringSubmatch(text)
	if m == nil {
		return "", text
	}
	rest = trimGap(text[len(m[0]):])
	if m[3] == "" {
		rest = m[1] + rest
	}
	return m[2], rest
}

func sniffPhx(in input) int {
	d := in.markdown()
	for _, i := range d.boxes {
		if id, _ := cutPhxID(d.words(i)); id != "" && phxOwnID.MatchString(id) {
			return phaseRowIDs
		}
	}
	return 0
}

// phxRows leaves out a later row that only mentions a task, such as "P1-T1 passes" in a closing checklist.
func (d *document) phxRows() []taskRow {
	rows := d.rowsWithID(cutPhxID)
	bare := func(r taskRow) bool { return strings.HasPrefix(d.words(r.line), r.id) }
	marked := map[string]bool{}
	for _, r := range rows {
		marked[r.id] = marked[r.id] || !bare(r)
	}
	return slices.DeleteFunc(rows, func(r taskRow) bool { return bare(r) && marked[r.id] })
}

// phxPhase is the heading of the phase that line i is in.
func (d *document) phxPhase(i int) int {
	if h := d.phaseAbove(i); h >= 0 {
		return h
	}
	h := d.lines[i].heading
	for h >= 0 && groupHeading.MatchString(d.words(h)) {
		h = d.lines[h].heading
	}
	return h
}

// blockedTags finds the [BLOCKED] tags in s that are not quoted as code.
func blockedTags(s string) [][]int {
	if !strings.Contains(s, "[BLOCKED") {
		return nil
	}
	return slices.DeleteFunc(blockedTag.FindAllStringIndex(s, -1), func(m []int) bool { return s[m[0]] == '`' })
}

func (d *document) isBlocked(r taskRow) bool { return len(blockedTags(d.sentence(r.line))) > 0 }

func withoutBlockedTags(s string) string {
	var b strings.Builder
	at := 0
	for _, m := range blockedTags(s) {
		b.WriteString(s[at:m[0]])
		at = m[1]
	}
	return b.String() + s[at:]
}

func readPhx(in input) (*Plan, error) {
	rows := in.markdown().phxRows()
	d, err := newDraft(in, len(rows))
	if err != nil {
		return nil, err
	}
	solved, whole := readSolutions(in)
	if !whole {
		d.warnings = append(d.warnings, ".claude/solutions is over the limit of 2,000 files; tasks are matched "+
			"with the first, by name")
	}
	section, group, lastGroup, next := -2, -1, -1, 0
	for _, r := range rows {
		if heading := d.lines[r.line].heading; heading != section {
			phase := d.phxPhase(r.line)
			d.enter(phase, strings.TrimSpace(phaseMark.ReplaceAllString(d.headingName(phase), "")))
			section = heading
		}
		for ; next < len(d.headings) && d.headings[next] < r.line; next++ {
			h := d.headings[next]
			if m := groupHeading.FindStringSubmatch(d.words(h)); m != nil || h <= d.phase {
				group = -1
				if m != nil && h > d.phase && strings.EqualFold(m[1], "parallel") {
					group = h
				}
			}
		}
		t := d.phxTask(r)
		if !t.Done {
			t.Pointers = solved.matching(t.Title + " " + t.Concern)
		}
		d.add(r.line, t, group >= 0 && group == lastGroup)
		lastGroup = group
	}
	d.plan.Rows = true
	// The scratchpad may come into being during the run.
	d.plan.Context = []string{filepath.Join(filepath.Dir(in.path), scratchpadFile)}
	return d.complete(), nil
}

func (d *draft) phxTask(r taskRow) Task {
	text, note := r.text, ""
	if at := strings.LastIndex(" "+text, noteDash); at > 0 && d.lines[r.line].ticked {
		text, note = text[:at-1], text[at-1+len(noteDash):]
	}
	text, _ = cutParallelTag(withoutBlockedTags(text))
	tags, title := cutTags(text)
	t := d.rowTask(r, title)
	t.Notes, t.Blocked = note, !t.Done && d.isBlocked(r)
	t.Concern, t.Guidance = concernOf(tags)
	return t
}

// phxTally counts a phase's rows once progress is written.
type phxTally struct{ touched, open, started, blocked bool }

func (t phxTally) mark() string {
	switch {
	case t.blocked:
		return "BLOCKED"
	case !t.open:
		return "COMPLETED"
	case t.started:
		return "IN_PROGRESS"
	}
	return "PENDING"
}

func renderPhx(p *Plan, progress Progress) ([]File, error) {
	e, err := newEditor(p, progress)
	if err != nil {
		return nil, err
	}
	rows := e.phxRows()
	if err := e.expect(len(rows)); err != nil {
		return nil, err
	}
	log, scratchpad, err := phxJournals(p, progress)
	if err != nil {
		return nil, err
	}
	phases := map[int]phxTally{}
	section, phase := -2, -1
	for i, r := range rows {
		if heading := e.lines[r.line].heading; heading != section {
			section, phase = heading, e.phxPhase(r.line)
		}
		tally, blocked := phases[phase], e.isBlocked(r)
		if m := e.marks[i]; m != nil {
			e.annotate(r, m, log)
			e.markRow(r, m)
			tally.touched, tally.started, blocked = true, tally.started || m.State == Running, m.State == Blocked
		}
		if e.lines[r.line].ticked {
			tally.started = true
		} else {
			tally.open, tally.blocked = tally.open || !setAside(r.text), tally.blocked || blocked
		}
		phases[phase] = tally
	}
	for heading, tally := range phases {
		if heading >= 0 && tally.touched {
			e.markPhase(heading, tally.mark())
		}
	}
	return append([]File{e.file()}, journalFiles(log, scratchpad)...), nil
}

// markPhase updates the mark of a heading that has one.
func (e *editor) markPhase(heading int, mark string) {
	l := e.lines[heading]
	m := phaseMark.FindStringSubmatchIndex(e.visible[l.start:l.end])
	if m == nil {
		return
	}
	old := e.visible[l.start+m[2] : l.start+m[3]]
	if mark != "COMPLETED" || (old != "COMPLETE" && old != "DONE") {
		e.replace(l.start+m[2], l.start+m[3], mark)
	}
}

// annotate writes or removes what follows a row's title: its note, and [BLOCKED].
func (e *editor) annotate(r taskRow, m *Mark, log *journal) {
	last := e.wrapEnd(r.line) - 1
	end := e.lines[last].content + len(e.words(last))
	ticked, blocked := e.lines[r.line].ticked, e.isBlocked(r)
	if blocked && m.State != Blocked {
		from := e.lines[r.line].content
		for _, tag := range blockedTags(e.visible[from:end]) {
			e.replace(from+tag[0], from+tag[1], "")
		}
	}
	// What follows a dash may be the author's own words, so only a note that pawl logged is taken away.
	if at := strings.LastIndex(e.words(last), noteDash); ticked && m.State != Done && at >= 0 {
		if note := e.words(last)[at+len(noteDash):]; note == rowNote(m.Note) || log.has(noteField+note) {
			e.replace(e.lines[last].content+at, end, "")
		}
	}
	switch {
	case m.State == Done && !ticked:
		e.replace(end, end, noteDash+rowNote(m.Note))
	case m.State == Blocked && !blocked:
		e.replace(end, end, " [BLOCKED]")
	}
}

// rowNote makes an agent's note fit on a row, where it must not read as a tag or as the start of another note.
func rowNote(note string) string {
	note = strings.NewReplacer("—", "-", "[BLOCKED", "[blocked").Replace(inlineText(note))
	return cmp.Or(textutil.Cut(note, maxNote), "done")
}
