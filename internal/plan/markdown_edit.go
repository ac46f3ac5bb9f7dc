package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// textEdit replaces the bytes between two offsets.
type textEdit struct {
	from, to int
	text     string
}

// editor collects changes to a Markdown plan, so that every other byte stays as it is.
type editor struct {
	*document
	path    string
	encode  func(string) []byte
	edits   []textEdit
	allowed allowance
	// marks holds each task's mark in file order; nil where pawl has nothing to say.
	marks []*Mark
}

func newEditor(p *Plan, progress Progress) (*editor, error) {
	if len(p.Sources) != 1 {
		return nil, fmt.Errorf("a %s plan has one source, not %d", p.Format, len(p.Sources))
	}
	text, encode := decode(p.Sources[0].Data)
	e := &editor{document: parseMarkdown(text), path: p.Sources[0].Path, encode: encode, allowed: allowanceOf(p)}
	byID := make(map[string]*Mark, len(progress.Tasks))
	for i := range progress.Tasks {
		byID[progress.Tasks[i].ID] = &progress.Tasks[i]
	}
	// Tasks are in running order, and their ids may have changed. Their order in the file has not.
	order := make([]int, len(p.Tasks))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p.Tasks[a].Line, p.Tasks[b].Line) })
	for _, i := range order {
		e.marks = append(e.marks, byID[p.Tasks[i].ID])
	}
	return e, nil
}

// expect refuses to write into a text that is not the one the tasks were read from.
func (e *editor) expect(tasks int) error {
	if tasks != len(e.marks) {
		return fmt.Errorf("%s holds %d tasks, but %d were read from it; load the plan again", e.path, tasks,
			len(e.marks))
	}
	return nil
}

func (e *editor) replace(from, to int, text string) {
	e.edits = append(e.edits, textEdit{from, to, text})
}

// tick sets or clears the box on line i.
func (e *editor) tick(i int, on bool) {
	l := &e.lines[i]
	if l.ticked == on {
		return
	}
	l.ticked = on
	if on {
		e.replace(l.box, l.shut, "x")
	} else {
		e.replace(l.box, l.shut, " ")
	}
}

// tickSteps ticks the boxes that a finished task has met.
func (e *editor) tickSteps(steps []taskStep, m *Mark) {
	for _, s := range steps {
		manual := s.Manual || e.allowed.leavesOut(s.Criterion)
		if e.lines[s.line].box > 0 && (!manual || m.Confirmed) && !slices.Contains(m.Unmet, s.Text) {
			e.tick(s.line, true)
		} else if e.lines[s.line].box > 0 && slices.Contains(m.Reopened, s.Text) {
			e.tick(s.line, false)
		}
	}
}

// clearSteps reopens a task's boxes, but for those that a person ticked.
func (e *editor) clearSteps(steps []taskStep, m *Mark) {
	authors := setOf(m.Ticked)
	for _, s := range steps {
		if !s.Manual && !authors[s.Text] && e.lines[s.line].box > 0 {
			e.tick(s.line, false)
		}
	}
}

func (e *editor) file() File {
	slices.SortStableFunc(e.edits, func(a, b textEdit) int { return cmp.Compare(a.from, b.from) })
	var b strings.Builder
	b.Grow(len(e.text))
	at := 0
	for _, edit := range e.edits {
		b.WriteString(e.text[at:max(at, edit.from)])
		b.WriteString(edit.text)
		at = max(at, edit.to)
	}
	b.WriteString(e.text[at:])
	return File{Path: e.path, Data: e.encode(b.String())}
}

// lineEndOf is the line end that text uses.
func lineEndOf(text string) string {
	switch at := strings.IndexAny(text, "\r\n"); {
	case at < 0 || text[at] == '\n':
		return "\n"
	case strings.HasPrefix(text[at:], "\r\n"):
		return "\r\n"
	}
	return "\r"
}
