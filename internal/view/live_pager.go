package view

import (
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// pagerLimit bounds the text that is wrapped for the screen.
const pagerLimit = 2 << 20

// pager shows a decision's whole text, or a gate's evidence.
type pager struct {
	// decision is as it was when the pager opened, so an approval is of the commit that was read.
	decision decision
	text     string

	// lines is text wrapped to width, and height is how many of them the last frame showed, from top.
	lines              []pagerLine
	width, height, top int
}

// pagerLine is a row of the screen. Its lead says which kind of line it is part of: '#', '+', '-', '@' or none.
type pagerLine struct {
	text string
	lead byte
}

func (p *pager) layout(width, height int) {
	if p.lines == nil || p.width != width {
		p.lines, p.width = nil, width
		text := textutil.Cut(p.text, pagerLimit) + when(len(p.text) > pagerLimit, "\n\n`pawl review` shows the rest.")
		inDiff := false
		for line := range strings.SplitSeq(strings.TrimRight(Clean(text), "\n"), "\n") {
			var lead byte
			switch {
			case p.decision.commit == "" || line == "":
			case strings.HasPrefix(line, "diff --git "):
				inDiff, lead = true, '#'
			case inDiff || line[0] == '#':
				lead = line[0]
			}
			for _, part := range wrap(line, width) {
				p.lines = append(p.lines, pagerLine{text: part, lead: lead})
			}
		}
	}
	p.height = max(1, height)
	p.top = max(0, min(p.top, len(p.lines)-p.height))
}

// scroll reports whether the key was one that scrolls.
func (p *pager) scroll(key string) bool {
	step, ok := map[string]int{"down": 1, "j": 1, "enter": 1, "up": -1, "k": -1, "space": p.height, "pgdown": p.height,
		"pgup": -p.height, "end": len(p.lines), "G": len(p.lines), "home": -len(p.lines), "g": -len(p.lines)}[key]
	p.top = max(0, min(p.top+step, len(p.lines)-p.height))
	return ok
}

// draw returns exactly height lines, of which the first is the title.
func (p *pager) draw(t theme, width, height int) []string {
	p.layout(width, height-1)
	shown := first(p.lines[p.top:], p.height)
	place := fmt.Sprintf("%d-%d of %d", p.top+1, p.top+len(shown), len(p.lines))
	lines := []string{t.rule(fit(p.decision.title, width), place, width)}
	for _, line := range shown {
		switch line.lead {
		case '#':
			line.text = t.strong.Render(line.text)
		case '+':
			line.text = t.good.Render(line.text)
		case '-':
			line.text = t.bad.Render(line.text)
		case '@':
			line.text = t.busy.Render(line.text)
		}
		lines = append(lines, line.text)
	}
	return fill(lines, height)
}

// fill makes lines exactly n.
func fill(lines []string, n int) []string {
	return append(first(lines, n), make([]string, max(0, n-len(lines)))...)
}
