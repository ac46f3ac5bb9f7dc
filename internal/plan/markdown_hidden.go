package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// maxUnbalanced bounds the searches for a nested fence's end that may fail, which keeps reading linear.
const maxUnbalanced = 50

var (
	frontMatterKey = regexp.MustCompile(`^[\w-]+\s*:`)
	// markdownStart finds, in front matter, a heading or a box that is set off as only Markdown has it.
	markdownStart = regexp.MustCompile(`[\r\n]##+ |(\n\s*\n|\r\r|[\r\n]# .*\s+)([-*+]|\d+[.)]) \[`)
)

// hide finds the text that cannot hold a task: front matter, code fences and HTML comments.
func (d *document) hide() {
	visible := []byte(d.text)
	blank := func(from, to int) {
		for i := from; i < to; i++ {
			if visible[i] != '\n' && visible[i] != '\r' {
				visible[i] = ' '
			}
		}
	}
	hidden := d.frontMatter()
	blank(0, hidden)
	unbalanced := 0
	var fences []int
	for i := 0; i < len(d.lines); i++ {
		l := &d.lines[i]
		if opener, ok := fenceIn(d.raw(i)); ok && l.start >= hidden {
			end := d.fenceEnd(i, opener, unbalanced <= maxUnbalanced)
			if end < 0 {
				end = d.fenceEnd(i, opener, false)
				unbalanced++
				if unbalanced > maxUnbalanced {
					d.refuse(i, "the code fences that do not pair up are over the limit of 50; close each one")
				}
			}
			if !opener.holdsMarkdown() || end < 0 {
				fences = append(fences, i)
			}
			i = d.markFence(i, end)
			continue
		}
		for at := max(l.start, hidden); at < l.end; at = hidden {
			open := commentStart(d.text[at:l.end])
			if open < 0 {
				break
			}
			open += at
			leads := at == l.start && trimGap(d.text[at:open]) == ""
			hidden = d.commentEnd(i, open, leads)
			if hidden > open {
				blank(open, hidden)
			} else {
				hidden = open + len("<!--")
			}
		}
	}
	d.visible = string(visible)
	// A fence that lacks its end takes another's, so where they do not pair up any of them may be the open one.
	for _, i := range fences {
		if unbalanced > 0 && holdsWork(d.text[d.lines[i].end:d.lines[d.lines[i].last-1].end]) {
			d.refuse(i, "this code fence is never closed, and hides tasks or criteria; close it")
		}
	}
}

// holdsWork says that hidden text has a line which would be a task, a step or the heading of criteria.
func holdsWork(text string) bool {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = trimGap(line)
		if words, ok := cutBullet(line); ok {
			l := mdLine{end: len(line)}
			l.readBox(words)
			if l.box > 0 {
				return true
			}
		}
		title := strings.Trim(textutil.Cut(line, 80), "#*: ")
		if strings.HasPrefix(line, "##") &&
			(taskHeading.MatchString(title) || phaseHeading.MatchString(title) || partNamed(title) != workPart) {
			return true
		}
	}
	return false
}

// refuse notes the first reason why the text cannot be read as a plan.
func (d *document) refuse(i int, why string) {
	if d.refusal == "" {
		d.refusal = fmt.Sprintf("line %d: %s", i+1, why)
	}
}

func (d *document) fault(path string) error {
	if d.refusal == "" {
		return nil
	}
	return fmt.Errorf("%s: %s", path, d.refusal)
}

func (d *document) raw(i int) string { return d.text[d.lines[i].start:d.lines[i].end] }

// frontMatter returns the offset at which the front matter ends.
func (d *document) frontMatter() int {
	if len(d.lines) < 3 || strings.TrimSpace(d.raw(0)) != "---" || !frontMatterKey.MatchString(d.raw(1)) {
		return 0
	}
	for i := 2; i < len(d.lines); i++ {
		if strings.TrimSpace(d.raw(i)) == "---" {
			d.front = d.text[d.lines[1].start:d.lines[i].start]
			// What was taken for its end is then a rule between two sections.
			if body := markdownStart.FindStringIndex(d.front); body != nil && holdsWork(d.front[body[0]:]) {
				d.refuse(0, "this front matter is never closed, and hides tasks; end it with a line of ---")
			}
			return d.lines[i].end
		}
	}
	return 0
}

// commentStart finds the first comment in s that is not quoted as code.
func commentStart(s string) int {
	for at, ticks := 0, 0; ; at += len("<!--") {
		next := strings.Index(s[at:], "<!--")
		if next < 0 {
			return -1
		}
		ticks += strings.Count(s[at:at+next], "`")
		at += next
		if ticks%2 == 0 {
			return at
		}
	}
}

// commentEnd is the offset after the comment that opens on line i. One that does not lead its line and is not
// closed before the next one opens is only text.
func (d *document) commentEnd(i, open int, leads bool) int {
	rest := d.text[open+2:]
	if !leads {
		if next := strings.Index(rest, "<!--"); next >= 0 {
			rest = rest[:next]
		}
	}
	const unclosed = "this comment is never closed, and hides tasks or criteria; end it with -->"
	if end := strings.Index(rest, "-->"); end >= 0 {
		// The end that was found may be a later comment's, or an arrow.
		own, _, another := strings.Cut(rest[:end], "<!--")
		after := strings.TrimLeft(rest[end+len("-->"):], " \t")
		if (another || after != "" && after[0] != '\n' && after[0] != '\r') && holdsWork(own) {
			d.refuse(i, unclosed)
		}
		return open + 2 + end + len("-->")
	}
	if leads {
		if holdsWork(rest) {
			d.refuse(i, unclosed)
		}
		d.warn(i, "this comment is never closed, so nothing after it is read; end it with -->")
		return len(d.text)
	}
	return open
}

type codeFence struct {
	marks, info string
	depth       int
}

func (f codeFence) holdsMarkdown() bool {
	return f.info == "markdown" || f.info == "md" || f.info == "mdx"
}

func (f codeFence) holdsShell() bool {
	return slices.Contains([]string{"", "sh", "bash", "shell", "zsh", "console"}, f.info)
}

func fenceIn(line string) (codeFence, bool) {
	depth, rest := indentOf(line)
	if words, ok := cutBullet(rest); ok {
		depth, rest = depth+len(rest)-len(words), words
	}
	if !strings.HasPrefix(rest, "```") && !strings.HasPrefix(rest, "~~~") {
		return codeFence{}, false
	}
	info := strings.TrimLeft(rest, rest[:1])
	f := codeFence{marks: rest[:len(rest)-len(info)], info: strings.ToLower(strings.TrimSpace(info)), depth: depth}
	return f, !strings.Contains(info, rest[:1])
}

// fenceEnd finds the line that closes the fence on line i. With nest, fences inside it pair up, as their author meant.
func (d *document) fenceEnd(i int, opener codeFence, nest bool) int {
	prose := opener.holdsMarkdown()
	inner := 0
	for j := i + 1; j < len(d.lines); j++ {
		f, ok := fenceIn(d.raw(j))
		if !ok || !strings.HasPrefix(f.marks, opener.marks) || f.depth > opener.depth+3 {
			continue
		}
		switch {
		case f.info != "" || (nest && prose && inner == 0 && d.opensBlock(j)):
			if nest {
				inner++
			}
		case inner == 0:
			return j
		default:
			inner--
		}
	}
	return -1
}

// opensBlock says that the bare fence on line j is laid out as an opening one: set off above, with code right below.
func (d *document) opensBlock(j int) bool {
	if j+1 == len(d.lines) {
		return false
	}
	above, below := strings.TrimSpace(d.raw(j-1)), strings.TrimSpace(d.raw(j+1))
	return (above == "" || strings.HasSuffix(above, ":")) && below != "" && !strings.HasPrefix(below, "#") &&
		!strings.HasPrefix(below, "- [")
}

// markFence marks the block from line i to line end, and returns its last line.
func (d *document) markFence(i, end int) int {
	closed := end >= 0
	if !closed {
		d.warn(i, "this code fence is never closed, so nothing after it is read")
		end = len(d.lines) - 1
	}
	for j := i + 1; j <= end; j++ {
		d.lines[j].kind, d.lines[j].content = codeLine, d.lines[j].start
	}
	if closed {
		d.lines[end].kind = fenceLine
	}
	d.lines[i].kind, d.lines[i].last = fenceLine, end+1
	return end
}
