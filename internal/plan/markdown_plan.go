package plan

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxOverview = 16 << 10
	maxStrays   = 100
)

var (
	checksLabel = regexp.MustCompile(`(?i)^(\d+\W+)?(validation|verification) commands?\b`)
	boldWords   = regexp.MustCompile(`(^|[\s(])\*\*([^\s*/][^*]*)\*\*`)
	skipTag     = regexp.MustCompile(`(^|[\[(]|\*\*|[—–:-] |[^\pL\pN\pP ] ?)(SKIPPED|DEFERRED)` +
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
}

func newDraft(in input, tasks int) (*draft, error) {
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

// add puts the task of line i in the latest phase: beside the task before it, or after it.
func (d *draft) add(i int, t Task, beside bool) {
	t.Phase, t.Source, t.Line, t.OwnID = len(d.plan.Phases)-1, d.in.path, i+1, t.ID != ""
	if n := len(d.plan.Tasks); n > 0 && d.plan.Tasks[n-1].Phase == t.Phase {
		if t.Stage = d.plan.Tasks[n-1].Stage; !beside {
			t.Stage++
		}
	}
	if t.Skipped = t.Skipped && !t.Done; t.Skipped {
		d.warn(i, "%q is struck through or tagged SKIPPED or DEFERRED, so it will be skipped", shorten(t.Title, 60))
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
	strays := 0
	for i := 0; i < len(d.lines); i++ {
		if d.taken[i] {
			continue
		}
		if checksLabel.MatchString(d.labelOf(i)) {
			checks, end := d.listedChecks(i)
			d.plan.Checks = distinct(append(d.plan.Checks, checks...))
			d.take(i, end)
		} else if d.isOpenBox(i) {
			if strays++; strays <= maxStrays {
				d.warn(i, "this open box is not a task, and will not run: %s", shorten(d.sentence(i), 60))
			}
		}
	}
	if strays > maxStrays {
		d.warnings = append(d.warnings, "more open boxes are not tasks; only the first are listed")
	}
	d.plan.Overview, d.plan.Warnings = d.overview(), d.warnings
	return d.plan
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

// listedChecks reads the commands below the label on line i, and says where they end.
func (d *document) listedChecks(i int) (checks []string, end int) {
	if d.lines[i].kind != headingLine {
		checks = listedCommands(d.words(i))
	}
	for end = i + 1; end < len(d.lines); end++ {
		l := d.lines[end]
		if l.kind == headingLine || (d.lines[i].kind != headingLine && (d.labelOf(end) != "" || l.box > 0)) {
			break
		}
		switch {
		case l.kind == fenceLine && l.last > 0:
			checks = append(checks, scriptCommands(d.fenced(end))...)
		case l.kind == itemLine:
			checks = append(checks, listedCommands(d.sentence(end))...)
		case l.kind == proseLine && l.parent < 0 && strings.HasPrefix(d.words(end), "`"):
			checks = append(checks, listedCommands(d.words(end))...)
		}
	}
	return checks, end
}

// overview is the plan's text without its tasks, and without headings that then have nothing below them.
func (d *draft) overview() string {
	var b strings.Builder
	pending := -1
	for i := 0; i < len(d.lines) && b.Len() < maxOverview; i++ {
		switch l := d.lines[i]; {
		case d.taken[i] || l.kind == ruleLine || l.kind == blankLine:
		case l.kind == headingLine:
			if pending = i; d.isTitle(i) {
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
	return shorten(strings.TrimSpace(b.String()), maxOverview)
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
	return plainTitle(shorten(d.words(i), 300))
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

// shorten cuts s to at most limit bytes, and shows that it did.
func shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.TrimSpace(strings.ToValidUTF8(s[:limit-len("…")], "")) + "…"
}

// distinct drops repeats and keeps the order.
func distinct(list []string) []string {
	if len(list) < 2 {
		return list
	}
	seen := make(map[string]bool, len(list))
	return slices.DeleteFunc(list, func(s string) bool {
		repeat := seen[s]
		seen[s] = true
		return repeat
	})
}
