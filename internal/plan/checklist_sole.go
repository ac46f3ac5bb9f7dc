package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// This file reads the checklists in which one list counts: BMAD stories, Codex ExecPlans and Conductor tracks.

var (
	storyTasks     = regexp.MustCompile(`(?i)^(\d+\W+)?tasks ?/ ?sub-?tasks\b`)
	storyFollowUps = regexp.MustCompile(`(?i)^review follow-?ups\b`)
	execProgress   = regexp.MustCompile(`(?i)^(\d+\W+)?progress($| \()`)
	execSections   = regexp.MustCompile(`(?i)^(\d+\W+)?(decision log|plan of work)\b`)
	trackRow       = regexp.MustCompile(`^[*~]*Task\**:`)
	trackManualRow = regexp.MustCompile(`(?i)^[*~]*Task\**:[* ]*Conductor ?[-–—] ?User Manual Verification`)
	leadingTime    = regexp.MustCompile(`^\(\d{4}-\d\d-\d\d[^()]{0,30}\)\s*`)
	anyTime        = regexp.MustCompile(`^\W?\d{4}-\d\d-\d\d|\d{4}-\d\d-\d\d[ T]\d\d:\d\d`)
)

// soleList is the boxes that are a plan's tasks, where its other boxes are context.
type soleList struct {
	boxes []int
	// manual are the rows that ask a person to verify a phase.
	manual []int
	// timed says that a finished row starts with its time.
	timed bool
}

// soleList is nil for any other checklist.
func (d *document) soleList() *soleList {
	if len(d.boxes) == 0 || d.everyBox {
		return nil
	}
	if boxes := d.boxesUnder(storyTasks, storyFollowUps); len(boxes) > 0 {
		return &soleList{boxes: boxes}
	}
	if boxes := d.boxesUnder(execProgress, execProgress); len(boxes) > 0 &&
		slices.ContainsFunc(d.headings, func(i int) bool { return execSections.MatchString(d.labelOf(i)) }) {
		return &soleList{boxes: boxes, timed: true}
	}
	var track soleList
	for _, i := range d.outerBoxes(func(i int) bool { return trackRow.MatchString(d.words(i)) }) {
		if trackManualRow.MatchString(d.words(i)) {
			track.manual = append(track.manual, i)
		} else {
			track.boxes = append(track.boxes, i)
		}
	}
	// A row or two of an ordinary list may happen to start so.
	if len(track.boxes) == 0 || len(track.manual) == 0 &&
		len(track.boxes)*2 <= len(d.outerBoxes(func(i int) bool { return !d.scopeOf(i).topic.besideWork() })) {
		return nil
	}
	return &track
}

// outerBoxes lists the boxes that keep accepts, without those below them.
func (d *document) outerBoxes(keep func(i int) bool) []int {
	var boxes []int
	end := 0
	for _, i := range d.boxes {
		if i >= end && keep(i) {
			boxes, end = append(boxes, i), d.lines[i].last
		}
	}
	return boxes
}

// boxesUnder lists the top-level boxes in the sections that name matches, and in any sequel right after one.
func (d *document) boxesUnder(name, sequel *regexp.Regexp) []int {
	inside, end := map[int]bool{}, -1
	for _, i := range d.headings {
		label := textutil.Cut(d.labelOf(i), 100)
		if i >= end && (name.MatchString(label) || i == end && sequel.MatchString(label)) {
			end = d.lines[i].last
		}
		inside[i] = i < end
	}
	return d.outerBoxes(func(i int) bool { return inside[d.lines[i].heading] })
}

func (d *document) soleRows(list *soleList) []checklistRow {
	rows := make([]checklistRow, len(list.boxes))
	lastOf := map[int]int{}
	for n, i := range list.boxes {
		text := d.sentence(i)
		if list.timed {
			text = leadingTime.ReplaceAllString(text, "")
		}
		rows[n] = checklistRow{taskRow: taskRow{line: i}, parent: -1, timed: list.timed}
		rows[n].id, rows[n].text = cutNumber(text)
		rows[n].whole = text
		if len(list.manual) > 0 {
			lastOf[d.phxPhase(i)] = n
		}
	}
	for _, i := range list.manual {
		n, ok := lastOf[d.phxPhase(i)]
		if !ok {
			n, _ = slices.BinarySearch(list.boxes, i)
			n = max(n-1, 0)
		}
		text := strings.TrimLeft(trackRow.ReplaceAllString(d.sentence(i), ""), "* ")
		rows[n].manual = append(rows[n].manual,
			taskStep{line: i, Criterion: Criterion{Text: text, Manual: true, Done: d.lines[i].ticked}})
	}
	return rows
}

// stamp puts the time before the text of a row that is about to be ticked.
func (e *editor) stamp(i int, m *Mark) {
	if l := e.lines[i]; m.State == Done && !l.ticked && !m.At.IsZero() && !anyTime.MatchString(e.sentence(i)) {
		e.replace(l.content, l.content, m.At.UTC().Format("(2006-01-02 15:04Z) "))
	}
}
