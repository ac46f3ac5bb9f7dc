package view

import (
	"fmt"
	"io"
	"strings"
)

// sheet collects the lines of a text for people.
type sheet struct{ strings.Builder }

func (s *sheet) line(text string) { s.WriteString(strings.TrimRight(text, " ") + "\n") }

func (s *sheet) heading(title string) { s.line("\n" + title) }

// hang writes anyone's text after a lead, wrapped, with its further lines under its first. A word is never broken,
// so that a path or an address can be copied.
func (s *sheet) hang(lead, text string) {
	indent := strings.Repeat(" ", cells(lead))
	for paragraph := range strings.SplitSeq(strings.TrimSpace(Clean(text)), "\n") {
		line, used := lead, len(indent)
		for i, word := range strings.Fields(paragraph) {
			if i > 0 && used+cells(word) > columns {
				s.line(line)
				line, used = indent, len(indent)
			}
			line, used = line+word+" ", used+cells(word)+1
		}
		s.line(line)
		lead = indent
	}
}

// verbatim writes a command after a lead, whole and with its spacing.
func (s *sheet) verbatim(lead, command string) {
	s.line(lead + strings.ReplaceAll(strings.TrimSpace(Clean(command)), "\n", "\n"+strings.Repeat(" ", cells(lead))))
}

// more counts what a list left out.
func (s *sheet) more(total, shown int, where string) {
	if total > shown {
		s.line(fmt.Sprintf("  … and %d more%s", total-shown, when(where != "", " ("+where+")")))
	}
}

// flush writes the sheet. A reader that has gone away is no fault of the command's.
func (s *sheet) flush(w io.Writer) { _, _ = io.WriteString(w, s.String()) }

// first returns at most n values.
func first[T any](values []T, n int) []T { return values[:max(0, min(n, len(values)))] }

// last returns at most n values from the end.
func last[T any](values []T, n int) []T { return values[len(values)-max(0, min(n, len(values))):] }

// widest returns the width of the widest text, up to a limit.
func widest[T any](values []T, limit int, text func(T) string) int {
	width := 0
	for _, value := range values {
		width = max(width, cells(fit(text(value), limit)))
	}
	return width
}
