package view

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
)

// prompt is a choice that waits for its text, or for a yes.
type prompt struct {
	choice
	id    string
	about decision
	text  []rune
	// at is the cursor's index in text.
	at int
}

func (p *prompt) insert(text string) {
	runes := []rune(Clean(text))
	p.text, p.at = slices.Insert(p.text, p.at, runes...), p.at+len(runes)
}

func (p *prompt) remove(from, to int) {
	from, to = max(from, 0), min(to, len(p.text))
	p.text, p.at = slices.Delete(p.text, from, to), from
}

// edit applies a key as a shell would.
func (p *prompt) edit(key tea.KeyPressMsg) {
	switch key.String() {
	case "left", "ctrl+b":
		p.at = max(0, p.at-1)
	case "right", "ctrl+f":
		p.at = min(len(p.text), p.at+1)
	case "home", "ctrl+a":
		p.at = 0
	case "end", "ctrl+e":
		p.at = len(p.text)
	case "backspace", "ctrl+h":
		p.remove(p.at-1, p.at)
	case "delete", "ctrl+d":
		p.remove(p.at, p.at+1)
	case "ctrl+u":
		p.remove(0, p.at)
	case "ctrl+k":
		p.remove(p.at, len(p.text))
	case "ctrl+w", "alt+backspace":
		kept := strings.TrimRightFunc(string(p.text[:p.at]), unicode.IsSpace)
		kept = strings.TrimRightFunc(kept, func(c rune) bool { return !unicode.IsSpace(c) })
		p.remove(len([]rune(kept)), p.at)
	case "ctrl+j", "alt+enter", "shift+enter":
		p.insert("\n")
	default:
		p.insert(key.Text)
	}
}

var oneLine = strings.NewReplacer("\n", "↵", "\t", " ")

// line returns the part of the text around the cursor that fits a width, and the cursor's column in it.
func (p *prompt) line(width int) (text string, column int) {
	before := last(p.text[:p.at], width)
	for len(before) > 0 && cells(oneLine.Replace(string(before))) >= width {
		before = before[1:]
	}
	text = oneLine.Replace(string(before))
	return cut(text+oneLine.Replace(string(first(p.text[p.at:], width))), width), cells(text)
}
