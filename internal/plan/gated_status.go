package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/disk"
)

const gatedStatusName = "FEATURE-STATUS.md"

var (
	gatedGateLine = regexp.MustCompile(`(?i)^[\s#>*_|+-]*current gate[\s*_:|]+(?:gate\s+)?(\d{1,6})\b`)
	gatedFinished = regexp.MustCompile(`(?i)^[#*\s]*(finished|completed?|done)( tasks)?[*:\s]*$`)
	gatedRow      = regexp.MustCompile("^\\s*(?:[-*+]|\\d+[.)])\\s+(\\[[ xX~-]\\]\\s+)?[*`]*([^\\s*`:]+)")
)

// gatedStatus is FEATURE-STATUS.md.
type gatedStatus struct {
	path   string
	text   string
	encode func(string) []byte
	// gate is the number of the phase under way, and gateAt where the text has it.
	gate   int
	gateAt jsonEdit
	// rows holds, for each id, the box of each row that names it: an empty place where a row has none.
	rows map[string][]jsonEdit
	// listEnd is where a new row goes, or 0 where there is no list of finished tasks.
	listEnd int
	// fenced says that the text ends inside a code fence, which would swallow what is added.
	fenced bool
}

// gatedStatusOf reads the file beside plan.yaml, or else the one above the plan's folder. It need not exist.
func gatedStatusOf(p *Plan) (*gatedStatus, error) {
	dir := filepath.Dir(p.Sources[0].Path)
	s := &gatedStatus{path: filepath.Join(dir, gatedStatusName), rows: map[string][]jsonEdit{}}
	if above := filepath.Join(filepath.Dir(dir), gatedStatusName); !disk.Exists(s.path) && disk.Exists(above) &&
		slices.Contains([]string{"plan", "plans", "current"}, filepath.Base(dir)) {
		s.path = above
	}
	file, _, err := new(jsonReader).read(s.path)
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	s.text, s.encode = decode(file.Data)
	at, finished := 0, false
	// Old Mac line ends become others of the same length, so that places in the text hold.
	lines := s.text
	if !strings.Contains(lines, "\n") {
		lines = strings.ReplaceAll(lines, "\r", "\n")
	}
	for line := range strings.Lines(lines) {
		bare := strings.TrimSpace(line)
		if strings.HasPrefix(bare, "```") {
			s.fenced = !s.fenced
		}
		switch row, gate := gatedRow.FindStringSubmatchIndex(line), gatedGateLine.FindStringSubmatchIndex(line); {
		case s.fenced:
		case gate != nil && s.gateAt.end == 0:
			s.gate, _ = strconv.Atoi(line[gate[2]:gate[3]]) // The pattern allows only digits.
			s.gateAt = jsonEdit{start: at + gate[2], end: at + gate[3]}
		case row != nil && (finished || row[2] >= 0):
			start := at + len(strings.TrimRight(line[:row[4]], "*`"))
			box := jsonEdit{start, start, ""}
			if row[2] >= 0 {
				box = jsonEdit{at + row[2], at + row[2] + len("[ ]"), line[row[2] : row[2]+len("[ ]")]}
			}
			id := jsonID(strings.TrimSuffix(line[row[4]:row[5]], ".md"))
			s.rows[id] = append(s.rows[id], box)
			if finished {
				s.listEnd = at + len(strings.TrimRight(line, "\r\n"))
			}
		case gatedFinished.MatchString(bare):
			finished, s.listEnd = true, at+len(strings.TrimRight(line, "\r\n"))
		case strings.HasPrefix(bare, "#") || strings.HasSuffix(strings.TrimRight(bare, "*"), ":"):
			finished = false
		}
		at += len(line)
	}
	return s, nil
}

func gatedTicked(box jsonEdit) bool { return box.text == "" || strings.EqualFold(box.text, "[x]") }

// done goes by the task's row, and else by whether its phase is behind the gate.
func (s *gatedStatus) done(id string, phase int) bool {
	if boxes := s.rows[id]; len(boxes) > 0 {
		return slices.ContainsFunc(boxes, gatedTicked)
	}
	return phase+1 < s.gate
}

func gatedResume(p *Plan) error {
	s, err := gatedStatusOf(p)
	if err != nil {
		return err
	}
	for i := range p.Tasks {
		t := &p.Tasks[i]
		t.Done = s.done(t.ID, t.Phase)
		t.Skipped = t.Skipped && !t.Done
	}
	return nil
}

func gatedRender(p *Plan, progress Progress) ([]File, error) {
	s, err := gatedStatusOf(p)
	if err != nil {
		return nil, err
	}
	ids, marks := gatedIDs(p.Sources), jsonMarks(p, progress)
	if !slices.ContainsFunc(marks, func(mark *Mark) bool { return mark != nil }) {
		if s.text == "" {
			return slices.Clone(p.Sources), nil
		}
		return append(slices.Clone(p.Sources), File{Path: s.path, Data: s.encode(s.text)}), nil
	}
	// Load may have moved a task to a later phase, but gates are numbered as the files have them.
	phases := map[string]int{}
	for _, file := range p.Sources {
		if _, seen := phases[filepath.Dir(file.Path)]; !seen && ids[file.Path] != "" {
			phases[filepath.Dir(file.Path)] = len(phases)
		}
	}
	done, gate := make([]bool, len(p.Tasks)), len(phases)
	for i, t := range p.Tasks {
		phase := phases[filepath.Dir(t.Source)]
		done[i] = s.done(ids[t.Source], phase)
		if marks[i] != nil {
			done[i] = marks[i].State == Done
		}
		if !done[i] {
			gate = min(gate, phase+1)
		}
	}
	editor := &jsonEditor{text: s.text}
	var rows strings.Builder
	for i, t := range p.Tasks {
		id := ids[t.Source]
		// A task that only the gate showed as done needs a row once the gate no longer does.
		if len(s.rows[id]) == 0 && done[i] && (marks[i] != nil || phases[filepath.Dir(t.Source)]+1 >= gate) {
			fmt.Fprintf(&rows, "\n- [x] %s: %s", id, inlineText(t.Title))
		}
		for _, box := range s.rows[id] {
			if marks[i] == nil || gatedTicked(box) == done[i] {
				continue
			}
			tick := map[bool]string{true: "[x]", false: "[ ]"}[done[i]]
			if box.text == "" {
				tick += " "
			}
			editor.edits = append(editor.edits, jsonEdit{box.start, box.end, tick})
		}
	}
	s.write(editor, p.Title, gate, rows.String())
	return append(slices.Clone(p.Sources), File{Path: s.path, Data: s.encode(editor.String())}), nil
}

// write sets the gate and adds the rows, each of which starts with a line end, making room for both if need be.
func (s *gatedStatus) write(editor *jsonEditor, title string, gate int, rows string) {
	insert := func(at int, text string) {
		if strings.Contains(s.text, "\r\n") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		} else if strings.Contains(s.text, "\r") && !strings.Contains(s.text, "\n") {
			text = strings.ReplaceAll(text, "\n", "\r")
		}
		editor.edits = append(editor.edits, jsonEdit{at, at, text})
	}
	if s.listEnd > 0 {
		insert(s.listEnd, rows)
	}
	more := ""
	if s.gateAt.end == 0 {
		more += fmt.Sprintf("\nCurrent Gate: %d\n", gate)
	} else if gate != s.gate {
		editor.edits = append(editor.edits, jsonEdit{s.gateAt.start, s.gateAt.end, strconv.Itoa(gate)})
	}
	if s.listEnd == 0 && rows != "" {
		more += "\n## Finished tasks\n" + rows + "\n"
	}
	if s.fenced && more != "" {
		more = "```\n" + more
	}
	switch {
	case more == "":
	case s.text == "":
		insert(0, "# Feature status: "+title+"\n"+more)
	case strings.HasSuffix(s.text, "\n"):
		insert(len(s.text), more)
	default:
		insert(len(s.text), "\n"+more)
	}
}
