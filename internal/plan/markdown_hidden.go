package plan

import (
	"regexp"
	"strings"
)

// maxUnbalanced bounds the searches for a nested fence's end that may fail, which keeps reading linear.
const maxUnbalanced = 8

var frontMatterKey = regexp.MustCompile(`^[\w-]+\s*:`)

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
	for i := 0; i < len(d.lines); i++ {
		l := &d.lines[i]
		if opener, ok := fenceIn(d.raw(i)); ok && l.start >= hidden {
			end := -1
			if unbalanced < maxUnbalanced {
				if end = d.fenceEnd(i, opener, true); end < 0 {
					unbalanced++
				}
			}
			if end < 0 {
				end = d.fenceEnd(i, opener, false)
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
			if hidden = d.commentEnd(i, open, leads); hidden > open {
				blank(open, hidden)
			} else {
				hidden = open + len("<!--")
			}
		}
	}
	d.visible = string(visible)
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
		if at += next; ticks%2 == 0 {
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
	if end := strings.Index(rest, "-->"); end >= 0 {
		return open + 2 + end + len("-->")
	}
	if leads {
		d.warn(i, "this comment is never closed, so nothing after it is read; end it with -->")
		return len(d.text)
	}
	return open
}

type codeFence struct {
	marks, info string
	depth       int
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
	prose := opener.info == "markdown" || opener.info == "md" || opener.info == "mdx"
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
