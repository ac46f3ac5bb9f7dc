package textutil

import (
	"regexp"
	"strings"
	"unicode"
)

// sequence matches whole escape sequences only, so that one left open cannot hide the text after it.
var sequence = regexp.MustCompile(`(?:\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]` +
	`|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)` +
	`|\x1b[ -/]*[0-~]`)

// Clean strips escape sequences, control codes and the marks that reorder text. It keeps newlines and tabs, and its
// result is valid UTF-8.
func Clean(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if strings.ContainsAny(text, "\x1b\u009b") {
		text = sequence.ReplaceAllString(text, "")
	}
	return strings.Map(func(c rune) rune {
		switch {
		case c == '\n', c == '\t':
			return c
		case c == '\r', c == '\u2028', c == '\u2029':
			return '\n'
		case unicode.IsControl(c), c >= '\u202a' && c <= '\u202e', c >= '\u2066' && c <= '\u2069':
			return -1
		}
		return c
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// OneLine is Clean for text that must stay on one line.
func OneLine(text string) string { return strings.Join(strings.Fields(Clean(text)), " ") }
