package plan

import (
	"regexp"
	"slices"
	"strings"
)

// This file reads the steps, criteria and commands among the lines of a Markdown plan.

// verification is what a part of a plan lists. Of two that hold a line, the higher counts.
type verification uint8

const (
	workPart verification = iota
	criteriaPart
	automatedPart
	commandsPart
	manualPart
)

var (
	checksLabel = regexp.MustCompile(`(?i)^(\d+\W+)?(validation|verification) commands?\b`)
	verifyLabel = regexp.MustCompile(`(?i)^(\d+\W+)?(final |how to |steps to |end.to.end |overall |testing (and|&) )?` +
		`(verify|verification|steps to (test|validate)|test commands?|validation (and|&) acceptance)` +
		`( (steps?|plan|checklist|strategy|with|by|(and|&) testing)| \(.*)?$`)
	doneLabel = regexp.MustCompile(`(?i)^(\d+\W+)?(acceptance|done criteria|(complete|finished) when|quality gates?)$`)
)

// taskStep is a box, a criterion without one, or a fence of commands.
type taskStep struct {
	// Criterion has no text where there are only commands.
	Criterion
	line int
	part verification
	// automated says that the plan lists it as a criterion that needs no person.
	automated bool
}

func (t *Task) addSteps(steps []taskStep) {
	for _, s := range steps {
		if s.Text == "" {
			t.commands = append(t.commands, s.commands...)
		} else {
			t.Criteria = append(t.Criteria, s.Criterion)
		}
	}
}

func lineRange(from, to int) []int {
	lines := make([]int, to-from)
	for n := range lines {
		lines[n] = from + n
	}
	return lines
}

// partNamed says what a heading or a label introduces.
func partNamed(label string) verification {
	label = label[:min(len(label), 80)]
	switch {
	case label == "":
	case checksLabel.MatchString(label):
		return commandsPart
	case manualLabel.MatchString(label):
		return manualPart
	case automatedLabel.MatchString(label) && !strings.Contains(strings.ToLower(label), "test"),
		verifyLabel.MatchString(label):
		return automatedPart
	case criteriaLabel.MatchString(label) && len(strings.Fields(label)) <= 5, doneLabel.MatchString(label):
		return criteriaPart
	}
	return workPart
}

// leadOf says what line i introduces, and returns what follows its label, as in "Verify: make test".
func (d *document) leadOf(i int) (part verification, rest string) {
	kind := d.lines[i].kind
	if kind == headingLine {
		if label := d.labelOf(i); !taskHeading.MatchString(label) && !phaseHeading.MatchString(label) {
			part = partNamed(label)
		}
		return part, ""
	}
	if kind != proseLine && kind != itemLine {
		return workPart, ""
	}
	label, rest, found := strings.Cut(d.words(i), ":")
	if !found {
		return partNamed(d.labelOf(i)), ""
	}
	if len(label) > 60 || strings.Contains(label, "`") {
		return workPart, ""
	}
	return partNamed(strings.Trim(label, "*_ ")), strings.TrimLeft(rest, "*_ ")
}

// labelEnd is the first line after what the label on line i introduces.
func (d *document) labelEnd(i int, part verification) int {
	label := d.lines[i]
	if label.kind == itemLine || label.kind == headingLine && part != commandsPart {
		return label.last
	}
	_, rest := d.leadOf(i)
	filled, boxed := rest != "", false
	for end := i + 1; end < len(d.lines); end++ {
		l := d.lines[end]
		switch {
		case l.kind == headingLine:
			return end
		case label.kind == headingLine || l.kind == blankLine || l.kind == codeLine || l.kind == fenceLine:
			filled = filled || l.kind == fenceLine
			continue
		case rest != "" && part != commandsPart, l.kind == ruleLine, l.box > 0 && filled && !boxed,
			label.parent >= 0 && end >= d.lines[label.parent].last,
			l.kind == proseLine && strings.HasPrefix(d.words(end), "**") && d.labelOf(end) != "":
			return end
		}
		if next, _ := d.leadOf(end); next != workPart && l.kind == proseLine {
			return end
		}
		filled, boxed = filled || l.kind == itemLine, boxed || l.box > 0
	}
	return len(d.lines)
}

// entriesOn reads every box on these lines, and what labels such as "Done when" introduce. A format that has its own
// rules for labels gives their result for each line in known.
func (d *document) entriesOn(lines []int, known []verification) []taskStep {
	type scope struct {
		part verification
		end  int
	}
	var scopes []scope
	var entries []taskStep
	// holder leads from an item's line to the entry that it is, or is a remark on.
	holder := map[int]int{}
	wrapped := 0 // the line after the latest entry's
	for n, i := range lines {
		l := d.lines[i]
		if l.kind == blankLine || l.kind == codeLine || l.kind == ruleLine {
			continue
		}
		scopes = slices.DeleteFunc(scopes, func(s scope) bool { return s.end <= i })
		lead, rest := d.leadOf(i)
		if i < wrapped && lead == workPart {
			continue
		}
		part := lead
		if known != nil && known[n] >= automatedPart {
			part = max(part, known[n])
		}
		if len(scopes) > 0 {
			part = max(part, scopes[len(scopes)-1].part)
		}
		if lead != workPart {
			scopes = append(scopes, scope{part, d.labelEnd(i, lead)})
		}
		e := d.entryOn(i, part, lead != workPart, rest)
		if e.Text != "" || e.commands != nil {
			wrapped = d.wrapEnd(i)
		}
		at, held := holder[d.itemAbove(i)]
		switch {
		case held && l.box == 0 && entries[at].part != workPart && !e.Manual:
			// A bullet or a fence below a criterion says more about it.
			entries[at].commands, holder[i] = append(entries[at].commands, e.commands...), at
		case e.Text != "" || e.commands != nil:
			entries = append(entries, e)
			if l.kind == itemLine && e.Text != "" {
				holder[i] = len(entries) - 1
			}
		}
	}
	return entries
}

// itemAbove is the item that line i belongs to, or -1. A fence belongs to the one right above it, indented or not.
func (d *document) itemAbove(i int) int {
	if l := d.lines[i]; l.parent >= 0 || l.kind != fenceLine {
		return l.parent
	}
	if above := d.neighbour(i, -1); above >= 0 && d.lines[above].kind == itemLine &&
		(above == i-1 || strings.HasSuffix(d.words(above), ":")) {
		return above
	}
	return -1
}

// neighbour is the nearest line from i, going by step, that is not blank; or -1.
func (d *document) neighbour(i, step int) int {
	for i += step; i >= 0 && i < len(d.lines); i += step {
		if d.lines[i].kind != blankLine {
			return i
		}
	}
	return -1
}

// followsLabel says that line i is the first below a label. Other prose among criteria only remarks on them.
func (d *document) followsLabel(i int) bool {
	above := d.neighbour(i, -1)
	if above < 0 || strings.HasPrefix(d.words(i), "|") {
		return false
	}
	part, rest := d.leadOf(above)
	return part != workPart && rest == ""
}

// remark is the words of line i, if it is prose or a plain bullet.
func (d *document) remark(i int) string {
	if i < 0 || d.lines[i].kind != proseLine && d.lines[i].kind != itemLine {
		return ""
	}
	return d.words(i)
}

// entryOn reads line i, which lies in part. If it starts with a label, rest is what follows that.
func (d *document) entryOn(i int, part verification, labelled bool, rest string) taskStep {
	l := d.lines[i]
	e := taskStep{line: i, part: part}
	switch {
	case l.kind == fenceLine:
		if f, _ := fenceIn(d.raw(i)); l.last > 0 && part != workPart && part != manualPart &&
			(f.holdsShell() || part == commandsPart) {
			before := d.remark(d.neighbour(i, -1))
			if !strings.HasSuffix(strings.TrimRight(before, "*"), ":") {
				before = ""
			}
			e.commands = scriptCommands(d.fenced(i), before, d.remark(d.neighbour(l.last-1, 1)))
		}
		return e
	case l.box > 0:
	case l.kind == headingLine, labelled && rest == "",
		part == workPart && (l.kind == proseLine || !needsPerson(d.words(i))):
		return e
	}
	text := d.sentence(i)
	e.Done = l.ticked
	e.Manual = part == manualPart || needsPerson(text)
	if l.kind == itemLine || labelled || l.box > 0 || d.followsLabel(i) {
		e.Text = text
	}
	switch {
	case part == manualPart || e.Manual && part < automatedPart:
	case part == commandsPart:
		if l.kind == itemLine || labelled || strings.HasPrefix(text, "`") {
			e.commands = listedCommands(text)
		}
	case part == automatedPart:
		e.commands = criterionCommands(text)
	case part == criteriaPart:
		e.commands = spanCommands(text, introducedTool)
	case strings.Contains(text, "`") && jsonPasses.MatchString(text):
		e.commands = spanCommands(text, introducedTool)
	}
	d.heedOutcome(i, e.commands)
	// Without a box, a line that only leads to others or lists a command is no criterion.
	if l.box == 0 && (strings.HasSuffix(strings.Trim(text, "*"), ":") || part == commandsPart && e.commands != nil) {
		e.Text = ""
	}
	return e
}

// heedOutcome reads a line such as "Expected: FAIL" below line i, which speaks of the last of its commands.
func (d *document) heedOutcome(i int, commands []command) {
	if len(commands) == 0 {
		return
	}
	below := d.neighbour(d.wrapEnd(i)-1, 1)
	last := &commands[len(commands)-1]
	if note := d.remark(below); last.doubt == "" && outcomeNote.MatchString(note) && !strings.Contains(note, "`") &&
		(d.lines[below].parent == i || strings.Contains(note, ":") && d.lines[below].box == 0) {
		*last = newCommand(last.text, "", note)
	}
}
