package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/textutil"
)

// maxListed is how many warnings of one kind a plan gets. One more counts the rest.
const maxListed = 100

var (
	boldWords = regexp.MustCompile(`(^|[\s(])\*\*([^\s*/][^*]*)\*\*`)
	skipTag   = regexp.MustCompile(`(^|[\[(]|\*\*|[—–:-] |[^\pL\pN\pP ] ?)(SKIPPED|DEFERRED)` +
		`( ?($|[\]):*—–(.-])| (to|until|for|because|as|per|by)\b)|[\[(](?i:skipped|deferred)( ?[\]):—–-]| ` +
		`(to|until)\b)`)
	skipAtEnd  = regexp.MustCompile(`(\S+) (SKIPPED|DEFERRED)$`)
	skipAsNoun = regexp.MustCompile(`(?i)^(to|as|is|are|or|and|for|of|with|add|when|if|status|state|.*,)$`)
)

// draft is a Markdown plan while it is being read.
type draft struct {
	*document
	in   input
	plan *Plan
	// taken marks the lines that belong to a task.
	taken []bool
	// phase is the heading of the latest phase.
	phase int
	// planCriteria has the boxes that are criteria of the whole plan, as criteriaBoxes gives them.
	planCriteria map[int]int
}

func newDraft(in input, tasks int) (*draft, error) {
	if err := in.markdown().fault(in.path); err != nil {
		return nil, err
	}
	if tasks > maxTasks {
		return nil, errTooManyTasks(in.path, tasks)
	}
	// Warnings are this reading's own, and the outline is shared between readings.
	d := *in.markdown()
	d.warnings = slices.Clone(d.warnings)
	p := &Plan{Sources: []File{{Path: in.path, Data: in.data}}, Tasks: make([]Task, 0, tasks)}
	if len(d.headings) > 0 && d.lines[d.headings[0]].depth == 1 {
		p.Title = plainTitle(d.words(d.headings[0]))
	}
	return &draft{document: &d, in: in, plan: p, taken: make([]bool, len(d.lines))}, nil
}

// enter starts a phase, unless the latest one has the same heading.
func (d *draft) enter(heading int, name string) {
	if len(d.plan.Phases) == 0 || heading != d.phase {
		d.plan.Phases, d.phase = append(d.plan.Phases, Phase{Name: name}), heading
	}
}

// neighbours says that the task of line i and the one before it are both marked [P]. A subheading parts them: the
// tests above it come before the code below it.
func (d *draft) neighbours(i int, t Task) bool {
	if len(d.plan.Tasks) == 0 {
		return false
	}
	before := &d.plan.Tasks[len(d.plan.Tasks)-1]
	return t.marks.parallel && before.marks.parallel && d.lines[before.Line-1].heading == d.lines[i].heading
}

// add puts the task of line i in the latest phase: beside the task before it if the format or [P] says so, else after.
func (d *draft) add(i int, t Task, beside bool) {
	t.Phase, t.Source, t.Line, t.OwnID = len(d.plan.Phases)-1, d.in.path, i+1, t.ID != ""
	if n := len(d.plan.Tasks); n > 0 && d.plan.Tasks[n-1].Phase == t.Phase {
		t.Stage = d.plan.Tasks[n-1].Stage
		if !beside && !d.neighbours(i, t) {
			t.Stage++
		}
	}
	t.Skipped = t.Skipped && !t.Done
	if t.Skipped {
		d.warn(i, "%q is struck through or tagged SKIPPED or DEFERRED, so it will be skipped", textutil.Cut(t.Title, 60))
	}
	d.plan.Tasks = append(d.plan.Tasks, t)
}

func (d *draft) take(from, to int) {
	for i := from; i < to; i++ {
		d.taken[i] = true
	}
}

// complete reads what lies between the tasks.
func (d *draft) complete() *Plan {
	d.skipLeftOut()
	var between []int
	for i := range d.lines {
		if !d.taken[i] {
			between = append(between, i)
		}
	}
	unused := map[int]string{}
	for _, e := range d.entriesOn(between, nil) {
		switch text := textutil.Cut(e.Text, 60); {
		case e.part == commandsPart && len(e.commands) > 0:
			d.plan.commands = append(d.plan.commands, e.commands...)
			d.take(e.line, max(e.line+1, d.lines[e.line].last))
		case len(e.commands) > 0 && e.part != workPart:
			d.plan.finalCommands = append(d.plan.finalCommands, e.commands...)
			if d.isOpenBox(e.line) {
				unused[e.line] = "this open box is not a task, and stays open; its command is for the plan's end: " + text
			}
		case d.lines[e.line].box == 0:
			unused[e.line] = "this criterion belongs to no task, so nothing checks it: " + text
		}
	}
	var warnings []string
	for _, i := range between {
		if unused[i] == "" && d.isOpenBox(i) && !d.taken[i] {
			what := "this open box is not a task, and will not run: "
			if _, ok := d.planCriteria[i]; ok {
				what = "this criterion of the whole plan is left for a person to check: "
			}
			unused[i] = what + textutil.Cut(d.sentence(i), 60)
		}
		if unused[i] != "" {
			warnings = append(warnings, fmt.Sprintf("line %d: %s", i+1, unused[i]))
		}
	}
	d.plan.Overview = d.overview()
	d.plan.Warnings = append(d.warnings, firstWarnings(warnings, "boxes or criteria that belong to no task")...)
	return d.plan
}

func firstWarnings(warnings []string, what string) []string {
	if extra := len(warnings) - maxListed; extra > 0 {
		return append(warnings[:maxListed], fmt.Sprintf("there are %d more %s", extra, what))
	}
	return warnings
}

// isOpenBox also knows a box that lacks its bullet or is quoted, which its author may well take for a task.
func (d *document) isOpenBox(i int) bool {
	l := d.lines[i]
	if l.kind != proseLine {
		return l.box > 0 && !l.ticked
	}
	s := strings.TrimLeft(d.words(i), "> ")
	if words, ok := cutBullet(s); ok {
		s = words
	}
	return strings.HasPrefix(s, "[ ] ")
}

// overview is the plan's text without its tasks, and without headings that then have nothing below them.
func (d *draft) overview() string {
	var b strings.Builder
	pending := -1
	for i := 0; i < len(d.lines); i++ {
		switch l := d.lines[i]; {
		case d.taken[i] || l.kind == ruleLine || l.kind == blankLine:
		case l.kind == headingLine:
			pending = i
			if d.isTitle(i) {
				pending = -1
			}
		default:
			if pending >= 0 {
				b.WriteString("\n" + phaseMark.ReplaceAllString(d.shown(pending), "") + "\n")
			}
			if pending >= 0 || (i > 0 && d.lines[i-1].kind == blankLine) {
				b.WriteByte('\n')
			}
			pending = -1
			b.WriteString(d.shown(i) + "\n")
		}
	}
	return strings.TrimSpace(b.String())
}

// beside lists those of the named files that lie next to the plan.
func (d *draft) beside(names ...string) []string {
	var paths []string
	for _, name := range names {
		path := filepath.Join(filepath.Dir(d.in.path), name)
		if _, err := os.Stat(path); err == nil && path != d.in.path {
			paths = append(paths, path)
		}
	}
	return paths
}

// headingName is how a phase under heading i is called.
func (d *document) headingName(i int) string {
	if i < 0 || d.words(i) == "" {
		return "Tasks"
	}
	return plainTitle(textutil.Cut(d.words(i), 300))
}

// plainTitle drops the emphasis from a title, and what parted it from its id.
func plainTitle(s string) string {
	if strings.Contains(s, "**") {
		s = boldWords.ReplaceAllString(s, "$1$2")
		// An id was cut from the start of a bold title.
		if at := strings.Index(s, "**"); at >= 0 && strings.Count(s, "**") == 1 && !strings.Contains(s[:at], "`") &&
			!strings.HasSuffix(s[:at], "/") && !strings.HasPrefix(s[at:], "**/") {
			s = s[:at] + s[at+2:]
		}
	}
	s = strings.Join(strings.FieldsFunc(strings.ReplaceAll(s, "~~", ""), isGap), " ")
	for _, lead := range []string{":", "：", "- ", "—", "–", ". "} {
		s = strings.TrimSpace(strings.TrimPrefix(s, lead))
	}
	return strings.ToValidUTF8(s, "\ufffd")
}

// setAside says that the author struck a task's text through, or tagged it as not to be done.
func setAside(text string) bool {
	if before, rest, ok := strings.Cut(text, "~~"); ok {
		struck, after, closed := strings.Cut(rest, "~~")
		// A few struck words are a correction.
		if closed && (len(struck) >= len(before)+len(after) || (len(before) < 24 && startsRemark(after))) {
			return true
		}
	}
	if lower := strings.ToLower(text); !strings.Contains(lower, "skipped") && !strings.Contains(lower, "deferred") {
		return false
	}
	text = withoutCode(text)
	if m := skipAtEnd.FindStringSubmatch(text); m != nil && !skipAsNoun.MatchString(m[1]) {
		return true
	}
	return skipTag.MatchString(text)
}

func startsRemark(s string) bool {
	r, _ := utf8.DecodeRuneInString(strings.TrimLeft(s, " *"))
	return strings.ContainsRune("(—–-:[", r)
}

// distinct drops repeats and keeps the order.
func distinct[T comparable](list []T) []T {
	if len(list) < 2 {
		return list
	}
	seen := make(map[T]bool, len(list))
	return slices.DeleteFunc(list, func(s T) bool {
		repeat := seen[s]
		seen[s] = true
		return repeat
	})
}

func setOf[T comparable](list []T) map[T]bool {
	set := make(map[T]bool, len(list))
	for _, item := range list {
		set[item] = true
	}
	return set
}
