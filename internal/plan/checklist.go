package plan

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// A bare number is not an id: "10 fixtures committed" is a title.
var rowNumber = regexp.MustCompile(`^(?:~~)?(\*\*)?(?:(\d+(?:\.\d+)+[a-z]?)[.:)]?|` +
	`(\d+[a-z]?)[.)])(\*{1,2})?(?:[\s\pZ]+|$)`)

// checklistRow is a task, or the parent of numbered rows.
type checklistRow struct {
	taskRow
	parent int // among the rows, or -1
	inner  bool
	// whole is the row's text with its number.
	whole string
	// manual are the rows that leave it to a person to verify the phase that this one ends.
	manual []taskStep
	timed  bool
}

func checklistFormat() format {
	return format{name: "checklist", sniff: sniffChecklist, read: readChecklist, render: renderChecklist}
}

func sniffChecklist(in input) int {
	switch d := in.markdown(); {
	case len(d.boxes) == 0:
		return 0
	case d.soleList() != nil:
		return soleListBoxes
	case d.onlyCriteria():
		return lastResort
	}
	return anyBoxes
}

func cutNumber(text string) (id, rest string) {
	if bare := strings.TrimLeft(text, "~*"); bare == "" || bare[0] < '0' || bare[0] > '9' {
		return "", text
	}
	m := rowNumber.FindStringSubmatch(text)
	if m == nil {
		return "", text
	}
	rest = text[len(m[0]):]
	if m[4] != "**" {
		rest = m[1] + rest
	}
	return m[2] + m[3], rest
}

// checklistRows lists the rows, each with the lines below it.
func (d *document) checklistRows() []checklistRow {
	var rows []checklistRow
	if list := d.soleList(); list != nil {
		rows = d.soleRows(list)
	} else {
		rows = d.allRows()
	}
	plain := make([]taskRow, len(rows))
	for i, r := range rows {
		plain[i] = r.taskRow
	}
	d.gather(plain)
	for i := range rows {
		rows[i].own = plain[i].own
	}
	return rows
}

// allRows lists the top-level boxes and their numbered children.
func (d *document) allRows() []checklistRow {
	var rows []checklistRow
	// holder leads from a line to the row that holds it, plus one.
	holder := make([]int, len(d.lines))
	for i, l := range d.lines {
		if l.parent >= 0 {
			holder[i] = holder[l.parent]
		}
		if l.kind != itemLine || l.box == 0 {
			continue
		}
		r := checklistRow{taskRow: taskRow{line: i}, parent: holder[i] - 1, whole: d.sentence(i)}
		r.id, r.text = cutNumber(r.whole)
		if r.parent >= 0 && (!strings.Contains(r.id, ".") ||
			(rows[r.parent].id == "" && !strings.HasSuffix(r.id, ".1") && !rows[r.parent].inner)) {
			continue
		}
		// Kiro often writes 2.1 below 2 without indenting it.
		for above := len(rows) - 1; r.id != "" && above > r.parent; above = rows[above].parent {
			if rows[above].id != "" && strings.HasPrefix(r.id, rows[above].id+".") {
				r.parent = above
				break
			}
		}
		if r.id == "" && r.text == "" {
			continue
		}
		if r.parent >= 0 {
			rows[r.parent].inner = true
		}
		rows = append(rows, r)
		holder[i] = len(rows)
	}
	return rows
}

// numbersAreIDs is false where a few titles happen to start with a number, or each section counts from 1 again.
func (d *document) numbersAreIDs(rows []checklistRow) bool {
	numbered, nested, counted := 0, false, map[int]bool{}
	for _, r := range rows {
		nested = nested || r.inner
		if r.id != "" {
			numbered++
		}
		if r.id == "1" {
			counted[d.lines[r.line].heading] = true
		}
	}
	return len(counted) < 2 && (nested || numbered*2 >= len(rows))
}

func leavesOf(rows []checklistRow) int {
	n := 0
	for _, r := range rows {
		if !r.inner {
			n++
		}
	}
	return n
}

func readChecklist(in input) (*Plan, error) {
	rows := in.markdown().checklistRows()
	d, err := newDraft(in, leavesOf(rows))
	if err != nil {
		return nil, err
	}
	if err := d.checkBoxesAreWork(len(rows)); err != nil {
		return nil, err
	}
	ids := d.numbersAreIDs(rows)
	intros, aside := make([]string, len(rows)), make([]bool, len(rows))
	inherited := make([][]clause, len(rows))
	for i, r := range rows {
		if !ids && r.id != "" {
			r.id, r.text = "", r.whole
		}
		t := d.rowTask(r.taskRow, r.text)
		t.addSteps(r.manual)
		for _, s := range r.manual {
			d.take(s.line, d.lines[s.line].last)
		}
		if r.parent >= 0 {
			t.Skipped = t.Skipped || aside[r.parent]
			t.marks.inherit(inherited[r.parent])
		}
		inherited[i] = t.marks.clauses
		if r.inner {
			intros[i], aside[i] = introOf(t, r.line), t.Skipped
			for _, s := range d.rowEntries(r.taskRow) {
				d.taken[s.line] = false
			}
			continue
		}
		if r.parent >= 0 {
			t.Body = strings.TrimRight(intros[r.parent]+"\n\n"+t.Body, "\n")
		}
		if heading := d.lines[r.line].heading; len(d.plan.Phases) == 0 || heading != d.phase {
			d.enter(heading, d.headingName(heading))
		}
		d.add(r.line, t, false)
	}
	if err := d.followWaves(); err != nil {
		return nil, err
	}
	if strings.EqualFold(filepath.Base(in.path), "tasks.md") {
		d.plan.Pointers = d.beside("proposal.md", "requirements.md", "design.md", "specs")
	}
	d.plan.Rows, d.plan.OneList = true, d.soleList() != nil
	return d.complete(), nil
}

// maxIntro bounds the text of a parent, which each row below it repeats.
const maxIntro = 2000

func introOf(parent Task, line int) string {
	intro := strings.TrimSpace("Part of: " + parent.Title + "\n" + parent.Body)
	if len(intro) > maxIntro {
		return fmt.Sprintf("%s\n[The rest is in the plan, from line %d.]", textutil.Cut(intro, maxIntro), line+1)
	}
	return intro
}

func renderChecklist(p *Plan, progress Progress) ([]File, error) {
	e, err := newEditor(p, progress)
	if err != nil {
		return nil, err
	}
	e.everyBox = !p.OneList
	rows := e.checklistRows()
	if err := e.expect(leavesOf(rows)); err != nil {
		return nil, err
	}
	// What has become of the tasks below a parent. Going backwards meets them before it.
	type below struct{ finished, reopened, open bool }
	states := make([]below, len(rows))
	task := len(e.marks)
	for i := len(rows) - 1; i >= 0; i-- {
		r, s := rows[i], states[i]
		switch {
		case !r.inner:
			task--
			if m := e.marks[task]; m != nil {
				if r.timed {
					e.stamp(r.line, m)
				}
				if m.State == Done {
					e.tickSteps(r.manual, m)
				}
				s.finished, s.reopened = m.State == Done, e.markRow(r.taskRow, m)
			}
			s.open = !e.lines[r.line].ticked
		case s.reopened:
			e.tick(r.line, false)
		case s.finished && !s.open:
			e.tick(r.line, true)
		}
		if r.parent >= 0 {
			up := &states[r.parent]
			*up = below{up.finished || s.finished, up.reopened || s.reopened, up.open || s.open}
		}
	}
	return []File{e.file()}, nil
}
