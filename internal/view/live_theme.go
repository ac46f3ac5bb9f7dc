package view

import (
	"strings"

	"charm.land/lipgloss/v2"
)

// theme holds the live view's styles. They use the terminal's own palette, which suits its background, and no
// meaning rests on colour alone.
type theme struct{ plain, strong, faint, good, busy, warn, bad lipgloss.Style }

func newTheme(colour bool) theme {
	if !colour {
		return theme{}
	}
	plain := lipgloss.NewStyle()
	return theme{strong: plain.Bold(true), faint: plain.Faint(true), good: plain.Foreground(lipgloss.Green),
		busy: plain.Foreground(lipgloss.Cyan), warn: plain.Foreground(lipgloss.Yellow),
		bad: plain.Foreground(lipgloss.Red)}
}

// bar draws a share. It is empty only for none, and full only for all.
func (t theme) bar(style lipgloss.Style, share float64, width int) string {
	full := max(0, min(width, int(share*float64(width))))
	if share > 0 && full == 0 {
		full = 1
	}
	return style.Render(strings.Repeat("█", full)) + t.faint.Render(strings.Repeat("░", width-full))
}

// rule draws a line across the screen, with a title and an aside set into it.
func (t theme) rule(title, aside string, width int) string {
	aside = when(aside != "", " "+aside+" ") + "──"
	title = cut(title, width-cells(aside)-4)
	return t.warn.Render("── ") + t.strong.Render(title) +
		t.warn.Render(" "+strings.Repeat("─", max(0, width-cells(title)-cells(aside)-4))+aside)
}

// key names a key and what it does.
func (t theme) key(key, label string) string { return t.strong.Render("["+key+"]") + " " + label }
