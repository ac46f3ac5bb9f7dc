package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// The boxes that pawl adds to a section that could not otherwise show that it is done.
const (
	plainReceipt   = "Done"
	partialReceipt = "Done, apart from the boxes left open"
)

const taskWords = `task|iteration|tarea|tarefa|tâche|tache|itération|iteración|iteração|aufgabe|compito|attività|taak|` +
	`zadanie|úkol|uppgift|opgave|oppgave|tehtävä|görev|tugas|nhiệm vụ|задача|задание|итерация|завдання|εργασία|` +
	`任务|任務|迭代|タスク|작업|태스크|مهمة|المهمة|משימה|कार्य`

var (
	taskHeading  = numberedHeading(taskWords, `\d+(?:[.-]\d+)*[a-z]?|(?-i:[A-Z]\d+(?:\.\d+)*)`)
	phaseHeading = numberedHeading(
		`phase|fase|faza|fáze|fas|vaihe|aşama|giai đoạn|etapa|фаза|этап|етап|阶段|階段|フェーズ|단계|페이즈`,
		`P?\d+(?:\.\d+)*[a-z]?|(?-i:[A-Z]\d*|[IVX]+)`)
	headingStatus = regexp.MustCompile(`(?:[\s—–-]*(?:[✅✔✓☑]\x{fe0f}?(?: ?\(?(?i:done|completed?)\)?)?|` +
		`[\[(](?i:done|completed?|pending|in.progress)[\])]))+$`)
)

// numberedHeading matches a heading such as "🔧 Task 2a: Title", and captures the number.
func numberedHeading(words, number string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:\d+(?:\.\d+)*[.)]? )?[^\pL\pN]{0,8}(?:` + words + `)[\s\pZ]*[#№]?(` + number +
		`)(?:[^A-Za-z0-9]|$)`)
}

// taskSection is a task that is a heading and all below it, in the headings and thoughts formats.
type taskSection struct {
	line, end int
	number    string
	title     string
	// punctuated says that a colon or dash follows the number, as it does not in "Phase 1 results".
	punctuated bool
	steps      []taskStep
	// receipt is the line of the box that pawl added, or 0.
	receipt int
	// bold says that a step's first line is in bold, and stands for a heading.
	bold bool
	// marked says that a step's first line ends with the done mark.
	marked bool
	// twin is an earlier section of the same number with no boxes. It describes the work where this one only
	// keeps its progress.
	twin *taskSection
}

// sections lists the headings that pattern matches, less the parts of another and the mere mentions of one.
func (d *document) sections(pattern *regexp.Regexp) []taskSection {
	var found []taskSection
	for _, i := range d.headings {
		s, ok := d.sectionOn(i, pattern)
		if !ok {
			continue
		}
		if n := len(found) - 1; n >= 0 && i < found[n].end {
			if outer := found[n]; d.isTitle(outer.line) {
				found = found[:n]
			} else if isPartOf(s.number, outer.number) || !s.punctuated {
				continue
			} else {
				found[n].end = i
			}
		}
		found = append(found, s)
	}
	return d.withoutMentions(found)
}

// sectionOn reads heading i, if pattern finds a number in it.
func (d *document) sectionOn(i int, pattern *regexp.Regexp) (taskSection, bool) {
	words, _ := cutParallel(d.words(i))
	m := pattern.FindStringSubmatchIndex(words)
	if m == nil {
		return taskSection{}, false
	}
	s := taskSection{line: i, end: d.lines[i].last, number: words[m[2]:m[3]]}
	rest := strings.TrimLeft(words[m[3]:], "*] ")
	s.punctuated = rest == "" || strings.IndexAny(rest, ":：.)-—–(") == 0
	s.title = cmp.Or(plainTitle(headingStatus.ReplaceAllString(strings.TrimLeft(rest, ".)"), "")),
		plainTitle(headingStatus.ReplaceAllString(words, "")))
	return s, true
}

func isPartOf(number, outer string) bool {
	rest, ok := strings.CutPrefix(number, outer)
	return ok && (rest == "" || rest[0] < '0' || rest[0] > '9')
}

// withoutMentions drops a section that repeats another's number in a summary or a report: it has no boxes, and
// either lacks the other's punctuation or stands under another heading than the one with boxes.
func (d *document) withoutMentions(found []taskSection) []taskSection {
	weight := func(s taskSection) int {
		switch {
		case d.hasSteps(s):
			return 2
		case s.punctuated:
			return 1
		}
		return 0
	}
	best := map[string]taskSection{}
	for _, s := range found {
		if b, ok := best[s.number]; !ok || weight(s) > weight(b) ||
			(weight(s) == weight(b) && d.lines[s.line].depth < d.lines[b.line].depth) {
			best[s.number] = s
		}
	}
	twins := map[int]*taskSection{}
	found = slices.DeleteFunc(found, func(s taskSection) bool {
		b := best[s.number]
		here, there := d.lines[s.line], d.lines[b.line]
		mention := weight(s) < 2 && (here.depth != there.depth ||
			(weight(s) < weight(b) && (!s.punctuated || (here.heading != there.heading && d.phaseAbove(s.line) < 0))))
		if mention && s.punctuated && s.end <= b.line && here.depth < there.depth {
			twins[b.line] = &s
		}
		return mention
	})
	for i := range found {
		found[i].twin = twins[found[i].line]
	}
	return found
}

// hasSteps ignores pawl's own box, so that writing progress never changes which sections are tasks.
func (d *document) hasSteps(s taskSection) bool {
	for at, _ := slices.BinarySearch(d.boxes, s.line); at < len(d.boxes) && d.boxes[at] < s.end; at++ {
		if !d.isReceipt(d.boxes[at]) {
			return true
		}
	}
	return false
}

func (d *document) isReceipt(i int) bool {
	return d.lines[i].box > 0 && (d.words(i) == plainReceipt || d.words(i) == partialReceipt)
}

// addSteps gives s its entries, but for pawl's own box.
func (d *document) addSteps(s *taskSection, entries []taskStep) {
	for _, step := range entries {
		if s.receipt == 0 && step.line > s.line && d.isReceipt(step.line) {
			s.receipt = step.line
			continue
		}
		// A box in the heading stands for the task itself.
		step.Manual = step.Manual && step.line > s.line
		s.steps = append(s.steps, step)
	}
}

// deciding lists the boxes that say whether a section is done. They are all of its boxes, unless narrow picks some.
func (d *document) deciding(s taskSection, narrow ...func(taskStep) bool) []int {
	var lines []int
	for _, keep := range append(slices.Clone(narrow), func(taskStep) bool { return true }) {
		for _, step := range s.steps {
			if d.lines[step.line].box > 0 && keep(step) {
				lines = append(lines, step.line)
			}
		}
		if len(lines) > 0 {
			break
		}
	}
	if s.receipt > 0 {
		lines = append(lines, s.receipt)
	}
	return lines
}

func (d *document) sectionDone(s taskSection, deciding []int) bool {
	if s.marked || s.receipt > 0 && d.lines[s.receipt].ticked && d.words(s.receipt) == partialReceipt {
		return true
	}
	return len(deciding) > 0 && !slices.ContainsFunc(deciding, func(i int) bool { return !d.lines[i].ticked })
}

func (d *draft) sectionTask(s taskSection, id string, deciding []int) Task {
	end := s.end
	for end > s.line+1 && (d.lines[end-1].kind == blankLine || d.lines[end-1].kind == ruleLine) {
		end--
	}
	t := Task{ID: id, Title: s.title, Done: d.sectionDone(s, deciding), Body: d.passage(s.line+1, end)}
	t.Skipped = setAside(d.words(s.line)) || setAside(s.title)
	t.addSteps(s.steps)
	t.marks.clauses = d.clausesOf(s.line, lineRange(s.line+1, end))
	if d.lines[s.line].kind == headingLine || s.bold {
		_, t.marks.parallel = cutParallel(d.words(s.line))
		t.Title, _ = cutParallel(t.Title)
	} else {
		t.Title, t.marks.parallel = cutParallelTag(t.Title)
	}
	if s.twin != nil {
		t.marks.clauses = append(t.marks.clauses, d.clausesOf(s.twin.line, lineRange(s.twin.line+1, s.twin.end))...)
		t.Body = d.passage(s.twin.line+1, s.twin.end) + "\n\n" + t.Body
		d.take(s.twin.line, s.twin.end)
	}
	d.take(s.line, s.end)
	return t
}

// markSection ticks or reopens a section.
func (e *editor) markSection(s taskSection, deciding []int, m *Mark) {
	if m.State != Done {
		e.reopenSection(s, deciding, m)
		return
	}
	e.tickSteps(s.steps, m)
	if s.receipt > 0 {
		e.tick(s.receipt, true)
	}
	if e.sectionDone(s, deciding) {
		return
	}
	if s.receipt > 0 {
		at := e.lines[s.receipt].content
		e.replace(at, at+len(plainReceipt), partialReceipt)
	} else if len(deciding) > 0 {
		e.addReceipt(s, partialReceipt)
	} else {
		e.addReceipt(s, plainReceipt)
	}
}

// reopenSection takes a person's ticks away only where the section would still read as done, and its author's last.
func (e *editor) reopenSection(s taskSection, deciding []int, m *Mark) {
	if !e.sectionDone(s, deciding) {
		return
	}
	e.clearSteps(s.steps, m)
	if s.receipt > 0 {
		e.tick(s.receipt, false)
	}
	decides := setOf(deciding)
	for _, kept := range []map[string]bool{setOf(m.Ticked), nil} {
		if !e.sectionDone(s, deciding) {
			return
		}
		for _, step := range s.steps {
			if decides[step.line] && !kept[step.Text] {
				e.tick(step.line, false)
			}
		}
	}
}

// addReceipt puts a ticked box right below a section's heading.
func (e *editor) addReceipt(s taskSection, text string) {
	eol, i := lineEndOf(e.text), s.line
	if !strings.HasPrefix(trimGap(e.shown(i)), "#") {
		i++ // past the underline
	}
	// A comment that opens on the heading may run on.
	for i+1 < s.end && strings.LastIndex(e.raw(i), "<!--") > strings.LastIndex(e.raw(i), "-->") {
		for i++; i+1 < s.end && !strings.Contains(e.raw(i), "-->"); {
			i++
		}
	}
	box := eol + eol + "- [x] " + text
	if i+1 < len(e.lines) && trimGap(e.raw(i+1)) != "" {
		box += eol
	}
	e.replace(e.lines[i].end, e.lines[i].end, box)
}
