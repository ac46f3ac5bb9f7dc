package plan

import (
	"fmt"
	"strings"
	"unicode"
)

// A CommonMark parser does not fit here: plans break its fence rules, and write-back needs the place of every box.

type lineKind uint8

const (
	blankLine lineKind = iota // or all comment, or front matter
	proseLine
	headingLine
	itemLine
	ruleLine // a thematic break, or a heading's underline
	fenceLine
	codeLine
)

// mdLine is one line of a document. Offsets count bytes from the start of the text; other lines go by index.
type mdLine struct {
	start, end int // without the line end
	content    int // where the words start, after any bullet, box or #
	box, shut  int // what lies between the box's brackets; zero without a box
	parent     int // the item that holds the line, or -1
	heading    int // the nearest heading above that holds the line, or -1
	last       int // the first line after this item, this heading's section or this opening fence's block
	depth      int // a heading's level, else the indentation in columns
	kind       lineKind
	ticked     bool
}

// document is a Markdown file's outline.
type document struct {
	text string
	// visible is text with comments and front matter turned into spaces, so offsets hold in both.
	visible  string
	lines    []mdLine
	headings []int
	boxes    []int // the items that have a box
	front    string
	// everyBox says that no list of boxes counts for more than the others.
	everyBox bool
	warnings []string
	// refusal says why part of the text is hidden by mistake.
	refusal string
	// topics and steps keep what scopes and findSteps have worked out, as several formats ask.
	topics map[int]scope
	steps  *stepList
}

func parseMarkdown(text string) *document {
	d := &document{text: text, lines: splitLines(text)}
	d.hide()
	var items, sections []int
	closeItems := func(at, depth int) {
		for len(items) > 0 && d.lines[items[len(items)-1]].depth+2 > depth {
			d.lines[items[len(items)-1]].last = at
			items = items[:len(items)-1]
		}
	}
	for i := range d.lines {
		l := &d.lines[i]
		if l.kind == blankLine || l.kind == fenceLine {
			d.classify(i, topOf(items))
		}
		switch {
		case l.kind == headingLine:
			closeItems(i, 0)
			for len(sections) > 0 && d.lines[topOf(sections)].depth >= l.depth {
				d.lines[topOf(sections)].last = i
				sections = sections[:len(sections)-1]
			}
		case l.kind == blankLine || l.kind == codeLine || (l.kind == fenceLine && l.last == 0):
		case l.kind == proseLine && i > 0 && (d.lines[i-1].kind == proseLine || d.lines[i-1].kind == itemLine) &&
			d.labelOf(i) == "":
			// A wrapped line need not be indented.
		default:
			closeItems(i, l.depth)
		}
		l.parent, l.heading = topOf(items), topOf(sections)
		switch l.kind {
		case headingLine:
			l.last = len(d.lines)
			sections, d.headings = append(sections, i), append(d.headings, i)
		case itemLine:
			l.last = len(d.lines)
			items = append(items, i)
			if l.box > 0 {
				d.boxes = append(d.boxes, i)
			}
		}
	}
	return d
}

func topOf(stack []int) int {
	if len(stack) == 0 {
		return -1
	}
	return stack[len(stack)-1]
}

func splitLines(text string) []mdLine {
	lines := make([]mdLine, 0, strings.Count(text, "\n")+1)
	for start := 0; start < len(text); {
		end := start
		for end < len(text) && text[end] != '\n' && text[end] != '\r' {
			end++
		}
		lines = append(lines, mdLine{start: start, end: end})
		// Converting a file to CRLF twice leaves CR CR LF.
		start = end + 1
		if strings.HasPrefix(text[end:], "\r\n") {
			start++
		} else if strings.HasPrefix(text[end:], "\r\r\n") {
			start += 2
		}
	}
	return lines
}

func isGap(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

// plainSpaces replaces the no-break spaces that pasted text has.
func plainSpaces(s string) string { return strings.ReplaceAll(s, "\u00a0", " ") }

func trimGap(s string) string { return strings.TrimLeftFunc(s, isGap) }

// indentOf measures the indentation of s in columns, and returns what follows it.
func indentOf(s string) (columns int, rest string) {
	rest = trimGap(s)
	for _, r := range s[:len(s)-len(rest)] {
		switch r {
		case '\t':
			columns += 4 - columns%4
		case '\u3000':
			columns += 2
		default:
			columns++
		}
	}
	return columns, rest
}

// classify sorts line i, which follows the given open item.
func (d *document) classify(i, item int) {
	l := &d.lines[i]
	var rest string
	l.depth, rest = indentOf(d.visible[l.start:l.end])
	l.content = l.end - len(rest)
	if l.kind == fenceLine || rest == "" {
		return
	}
	l.kind = proseLine
	inItem := item >= 0 && l.depth >= d.lines[item].depth+2
	words := strings.TrimLeft(rest, "#")
	if level := len(rest) - len(words); level > 0 && level <= 6 && l.depth < 4 && !inItem &&
		(words != trimGap(words) || words == "" || level > 1) {
		l.kind, l.depth = headingLine, level
		l.readBox(trimGap(words))
		return
	}
	if isRule(rest) {
		l.kind = ruleLine
		return
	}
	if words, ok := cutBullet(rest); ok {
		l.kind = itemLine
		l.readBox(words)
		return
	}
	if i+1 < len(d.lines) && d.lines[i+1].kind == blankLine && !inItem && (i == 0 || d.lines[i-1].kind == blankLine) {
		next := strings.TrimSpace(d.visible[d.lines[i+1].start:d.lines[i+1].end])
		if isRule(next) && strings.Trim(next, "=") == "" {
			l.kind, l.depth = headingLine, 1
		} else if isRule(next) && strings.Trim(next, "-") == "" && !readsAsSentence(rest) {
			l.kind, l.depth = headingLine, 2
		}
	}
}

// readsAsSentence tells a paragraph with a rule right below it from an underlined heading.
func readsAsSentence(s string) bool {
	return len(s) > 100 || strings.HasSuffix(strings.TrimSpace(s), ".") || strings.HasPrefix(s, "**") ||
		strings.HasPrefix(s, "Expected")
}

func isRule(s string) bool {
	return len(s) >= 3 && strings.IndexByte("-=*_", s[0]) >= 0 && strings.Trim(s, s[:1]+" \t") == "" &&
		strings.Count(s, s[:1]) >= 3
}

// cutBullet returns what follows a list item's bullet or number.
func cutBullet(s string) (string, bool) {
	rest := strings.TrimLeft(s, "0123456789")
	bullets := []string{"-", "*", "+", "•", "–"}
	if len(rest) < len(s) {
		bullets = []string{".", ")"}
	}
	for _, bullet := range bullets {
		if after, ok := strings.CutPrefix(rest, bullet); ok {
			words := trimGap(after)
			return words, words != after || strings.HasPrefix(after, "[ ]") || strings.HasPrefix(after, "[x]") ||
				strings.HasPrefix(after, "[X]")
		}
	}
	return s, false
}

// readBox notes the box, if any, that starts words, which run to the end of the line.
func (l *mdLine) readBox(words string) {
	l.content = l.end - len(words)
	inside, ok := strings.CutPrefix(strings.TrimPrefix(words, "~~"), "[")
	if !ok {
		return
	}
	mark, after, ok := strings.Cut(inside, "]")
	if !ok || strings.HasPrefix(after, "(") {
		return
	}
	switch strings.TrimSuffix(strings.TrimFunc(mark, isGap), "\ufe0f") {
	case "x", "X", "х", "Х", "ｘ", "×", "✓", "✔", "✅":
		l.ticked = true
	case "", "~", "-", "/", ">", "!", "?":
	default:
		return
	}
	l.box = l.end - len(inside)
	l.shut = l.box + len(mark)
	// Kiro stars the box of an optional row.
	for _, star := range []string{"* ", `\* `} {
		after = strings.TrimPrefix(after, star)
	}
	l.content = l.end - len(trimGap(after))
}

// words is line i without its bullet, box or heading marks.
func (d *document) words(i int) string {
	l := d.lines[i]
	s := strings.TrimFunc(d.visible[l.content:l.end], isGap)
	if bare := strings.TrimRight(s, "#"); l.kind == headingLine && strings.HasSuffix(bare, " ") {
		return strings.TrimSpace(bare)
	}
	return s
}

// labelOf is the name that line i gives to what follows it: a heading, or a lead-in such as "**Files:**".
func (d *document) labelOf(i int) string {
	s := d.words(i)
	switch l := d.lines[i]; {
	case l.kind == headingLine:
	case l.box > 0 || (l.kind != proseLine && l.kind != itemLine):
		return ""
	case strings.HasPrefix(s, "**"):
		label, after, _ := strings.Cut(s[2:], "**")
		// Marking a step as done must not change how the lines around it read.
		if after, _ = cutDoneMark(after); after != "" && after[0] != ':' && !strings.HasSuffix(label, ":") {
			return ""
		}
		s = label
	case !strings.HasSuffix(s, ":") || len(s) > 40 || (l.kind == proseLine && l.depth > 0):
		return ""
	}
	// A longer heading is no name that pawl knows, and each row below may ask.
	if len(s) <= 200 {
		s = plainSpaces(s)
	}
	return strings.TrimFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// wrapEnd is the first line after those onto which item i wraps.
func (d *document) wrapEnd(i int) int {
	end := i + 1
	for end < len(d.lines) && d.lines[end].kind == proseLine && d.lines[end].parent == i {
		if s := d.words(end); s[0] == '>' || s[0] == '|' || strings.HasPrefix(s, "_Req") || fieldLine.MatchString(s) ||
			(strings.HasPrefix(s, "**") && d.labelOf(end) != "") {
			break
		}
		end++
	}
	return end
}

// sentence is the words of item i, wrapped lines included.
func (d *document) sentence(i int) string {
	parts := []string{d.words(i)}
	for j, end := i+1, d.wrapEnd(i); j < end; j++ {
		parts = append(parts, d.words(j))
	}
	return strings.Join(strings.FieldsFunc(strings.Join(parts, " "), isGap), " ")
}

// shown is line i as an agent should see it.
func (d *document) shown(i int) string {
	return strings.TrimRight(d.visible[d.lines[i].start:d.lines[i].end], " \t")
}

// passage is the text of the lines from one index up to another.
func (d *document) passage(from, to int) string {
	var b strings.Builder
	for i := from; i < to; i++ {
		b.WriteString(d.shown(i))
		b.WriteByte('\n')
	}
	return strings.Trim(b.String(), "\n")
}

// fenced is the code in the block that line i opens.
func (d *document) fenced(i int) string {
	end := d.lines[i].last
	if end > i+1 && d.lines[end-1].kind == fenceLine {
		end--
	}
	return d.passage(i+1, end)
}

// isTitle says that heading i names the whole document.
func (d *document) isTitle(i int) bool {
	return i == d.headings[0] && d.lines[i].depth == 1 && d.lines[i].last == len(d.lines)
}

func (d *document) warn(i int, format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf("line %d: ", i+1)+fmt.Sprintf(format, args...))
}
