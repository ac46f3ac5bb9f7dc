package plan

import (
	"slices"
	"strings"
)

// taskRow is a task that is one list item, in the checklist, phx and speckit formats.
type taskRow struct {
	line int
	id   string
	// text is what follows the id.
	text string
	// own are the lines below the title that are not another task's.
	own []int
}

// gather gives each line below a row to the innermost row that holds it.
func (d *document) gather(rows []taskRow) {
	var open []int
	next := 0
	for i := 0; i < len(d.lines); i++ {
		for len(open) > 0 && d.lines[rows[topOf(open)].line].last <= i {
			open = open[:len(open)-1]
		}
		if next < len(rows) && rows[next].line == i {
			open, next, i = append(open, next), next+1, d.wrapEnd(i)-1
		} else if len(open) > 0 {
			rows[topOf(open)].own = append(rows[topOf(open)].own, i)
		}
	}
}

// rowsWithID lists the boxes from whose text cut can take an id.
func (d *document) rowsWithID(cut func(text string) (id, rest string)) []taskRow {
	var rows []taskRow
	for _, i := range d.boxes {
		if id, _ := cut(d.words(i)); id != "" {
			_, rest := cut(d.sentence(i))
			rows = append(rows, taskRow{line: i, id: id, text: rest})
		}
	}
	d.gather(rows)
	return rows
}

// rowEntries reads the lines below a row's first, where even one that its title wraps onto may say "Verify:".
func (d *document) rowEntries(r taskRow) []taskStep {
	return d.entriesOn(append(lineRange(r.line+1, d.wrapEnd(r.line)), r.own...), nil)
}

// details is the text below a row's title.
func (d *document) details(r taskRow) string {
	var b strings.Builder
	for _, i := range r.own {
		b.WriteString(d.shown(i) + "\n")
	}
	return strings.Trim(b.String(), "\n")
}

// rowTask reads a row whose title, without the format's own tags, is given.
func (d *draft) rowTask(r taskRow, title string) Task {
	l := d.lines[r.line]
	title, _ = cutParallelTag(title)
	t := Task{ID: r.id, Title: plainTitle(title), Done: l.ticked, Body: d.details(r), commands: d.rowCommands(r.line, title)}
	checks := make(map[string]bool, len(t.commands))
	for _, c := range t.commands {
		checks[strings.TrimPrefix(c.text, "./")] = true
	}
	t.Files = slices.DeleteFunc(filesIn(title), func(file string) bool { return checks[file] })
	_, t.marks.parallel = cutParallelTag(r.text)
	t.marks.clauses = d.clausesOf(r.line, append(lineRange(r.line+1, d.wrapEnd(r.line)), r.own...))
	if tail := strings.TrimPrefix(d.sentence(r.line), strings.Join(strings.FieldsFunc(d.words(r.line), isGap), " ")); tail != "" {
		if lead, ok := strings.CutSuffix(title, tail); ok {
			t.Lead = plainTitle(lead)
		}
	}
	t.Skipped = !t.Done &&
		(strings.HasSuffix(d.visible[:l.box], "~~[") || setAside(title) || setAside(d.sentence(r.line)))
	d.take(r.line, d.wrapEnd(r.line))
	for _, i := range r.own {
		d.taken[i] = true
	}
	steps := d.rowEntries(r)
	t.Files = distinct(append(t.Files, d.filesToChange(r.own, steps)...))
	t.addSteps(steps)
	return t
}

// rowCommands are those in the title of a row that is itself a verification.
func (d *document) rowCommands(i int, title string) []command {
	label, _, labelled := strings.Cut(title, ":")
	if !strings.Contains(title, "`") || needsPerson(title) {
		return nil
	}
	verifies := labelled && partNamed(strings.Trim(label, "*_ ")) == automatedPart
	if h := d.lines[i].heading; !verifies && h >= 0 && !d.isTitle(h) {
		part, _ := d.leadOf(h)
		verifies = part == automatedPart
	}
	if !verifies {
		return nil
	}
	commands := spanCommands(title, introducedTool)
	d.heedOutcome(i, commands)
	return commands
}

// filesToChange lists the files that a task's lines name. To name a script as its check is no licence to edit it.
func (d *document) filesToChange(lines []int, steps []taskStep) []string {
	checking := map[int]bool{}
	for _, s := range steps {
		checking[s.line] = s.part == commandsPart || s.part == automatedPart && len(s.commands) > 0
	}
	var files []string
	for _, i := range lines {
		checking[i] = checking[i] || checking[d.lines[i].parent]
		if !checking[i] {
			files = append(files, d.filesOn(i)...)
		}
	}
	return distinct(files)
}

// filesOn lists the files that line i names, outside code blocks.
func (d *document) filesOn(i int) []string {
	if kind := d.lines[i].kind; kind != proseLine && kind != itemLine && kind != headingLine {
		return nil
	}
	words := d.words(i)
	if m := fileList.FindStringSubmatch(words); m != nil {
		return listedFiles(m[1])
	}
	return filesIn(words)
}

// markRow sets a row's box and those below it. It reports whether that took a tick away.
func (e *editor) markRow(r taskRow, m *Mark) (reopened bool) {
	reopened = m.State != Done && e.lines[r.line].ticked
	e.tick(r.line, m.State == Done)
	if m.State == Done {
		e.tickSteps(e.rowEntries(r), m)
	} else if reopened {
		e.clearSteps(e.rowEntries(r), m)
	}
	return reopened
}

// phaseAbove is the nearest "Phase N" heading that holds line i, or -1.
func (d *document) phaseAbove(i int) int {
	for h := d.lines[i].heading; h >= 0 && !d.isTitle(h); h = d.lines[h].heading {
		if s := d.words(h); phaseHeading.MatchString(s[:min(len(s), 80)]) {
			return h
		}
	}
	return -1
}

// cutTags takes the bracketed tags, such as [P] or [ecto], off the start of text.
func cutTags(text string) (tags []string, rest string) {
	for rest = trimGap(text); ; {
		inside, ok := strings.CutPrefix(strings.TrimLeft(rest, "*`"), "[")
		tag, after, closed := strings.Cut(inside, "]")
		if !ok || !closed || len(tag) > 40 || strings.HasPrefix(after, "(") {
			return tags, rest
		}
		wrap := rest[:len(rest)-len(inside)-1]
		tags, rest = append(tags, tag), trimGap(strings.TrimPrefix(after, wrap))
		if wrap == "" && strings.HasPrefix(rest, "** ") {
			rest = rest[len("** "):]
		}
	}
}
