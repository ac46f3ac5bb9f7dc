package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl/pawl/internal/textutil"
)

// widestFrame keeps the two ends of a line near enough to be read together.
const widestFrame = 120

// View draws the screen.
func (m *model) View() tea.View {
	lines := m.frame()
	v := tea.NewView(strings.Join(lines, "\n"))
	v.AltScreen = true
	if m.prompt != nil && len(lines) > 1 {
		_, column := m.prompt.line(min(m.width, widestFrame) - len(promptLead))
		v.Cursor = tea.NewCursor(len(promptLead)+column, len(lines)-2)
	}
	return v
}

const promptLead = "> "

// frame returns the screen's lines. What asks for a person is at the foot, and is the last to give way.
func (m *model) frame() []string {
	width := min(m.width, widestFrame)
	foot := m.foot(width)
	room := m.height - len(foot)
	var body []string
	switch {
	case m.pager != nil:
		body = m.pager.draw(m.theme, width, room)
	case m.board == nil:
		body = fill([]string{"Waiting for the feature…"}, room)
	default:
		panel := m.panel(width, min(room, max(3, room/3)))
		c := canvas{theme: m.theme, board: m.board, width: width}
		body = append(fill(c.draw(m.events, room-len(panel)-1), room-len(panel)), panel...)
	}
	lines := last(append(body, foot...), m.height)
	for i, line := range lines {
		lines[i] = cut(line, width)
	}
	return lines
}

// panel draws the selected decision, in at most height lines.
func (m *model) panel(width, height int) []string {
	d, aside := m.decision(), ""
	if m.prompt != nil {
		d = &m.prompt.about
	} else if d != nil && len(m.board.decisions) > 1 {
		aside = fmt.Sprintf("%d of %d", m.position()+1, len(m.board.decisions))
	}
	if d == nil || d.text == nil {
		return nil
	}
	text := wrap(textutil.Cut(d.text(), 256+width*max(0, height)*4), width)
	if len(text) > height-1 && height > 1 {
		text = text[:height-1]
		text[height-2] = cut(text[height-2]+" …", width)
	}
	return first(append([]string{m.theme.rule(fit(d.title, width), aside, width)}, text...), height)
}

// foot draws the result of the last key, the prompt, and the keys that work now.
func (m *model) foot(width int) []string {
	t := m.theme
	var lines []string
	say := func(text string, bad bool) {
		style := t.good
		if bad {
			style, text = t.bad, "Error: "+text
		}
		for _, line := range first(wrap(fit(text, 3*width), width), 3) {
			lines = append(lines, style.Render(line))
		}
	}
	if m.pollErr != nil {
		say("cannot get the status, trying again: "+m.pollErr.Error(), true)
	}
	if m.notice.bad || time.Now().Before(m.notice.until) {
		say(m.notice.text, m.notice.bad)
	}
	keys := m.keys(width)
	if p := m.prompt; p != nil {
		text, _ := p.line(width - len(promptLead))
		lines = append(lines, t.strong.Render(p.ask+":"), promptLead+text)
		keys = t.key("enter", "send") + "  " + t.key("esc", "back")
	}
	return append(lines, cmp.Or(when(m.sending, "Sending…"), keys))
}

func (m *model) keys(width int) string {
	t, d := m.theme, m.decision()
	if m.pager != nil {
		d = &m.pager.decision
	}
	var keys []string
	if d != nil {
		if m.pager == nil && d.commit != "" {
			keys = append(keys, t.key("e", "evidence"))
		}
		for _, c := range d.choices {
			keys = append(keys, t.key(c.key, c.label))
		}
	}
	if m.pager != nil {
		return join("  ", append(keys, t.key("↑↓ space", "scroll"), t.key("q", "back"))...)
	}
	if d != nil && d.commit == "" {
		keys = append(keys, t.key("e", "read all"))
	}
	if d != nil && len(m.board.decisions) > 1 {
		keys = append(keys, t.key("tab", "next"))
	}
	keys = append(keys, t.key(noteChoice.key, noteChoice.label))
	short := append(slices.Clone(keys), t.key("q", "leave"))
	long := join("  ", append(keys, t.key("q", "leave it running"), t.key("ctrl+c", "pause"))...)
	if m.current() && m.board.Status.Settled || cells(long) > width {
		return join("  ", short...)
	}
	return long
}
