package textutil

import (
	"fmt"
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
		case unseen(c):
			return -1
		}
		return c
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// OneLine is Clean for text that must stay on one line.
func OneLine(text string) string { return strings.Join(strings.Fields(Clean(text)), " ") }

// Reveal is for a line of code that a person must judge: it names what Clean would strip, so that nothing is hidden.
func Reveal(line string) string {
	line = strings.ToValidUTF8(line, "\uFFFD")
	if !strings.ContainsFunc(line, unseen) {
		return line
	}
	var shown strings.Builder
	for _, c := range line {
		if unseen(c) {
			fmt.Fprintf(&shown, "<U+%04X>", c)
		} else {
			shown.WriteRune(c)
		}
	}
	return shown.String()
}

// unseen reports whether a character can hide, move or break the text around it.
func unseen(c rune) bool {
	return c != '\t' && unicode.IsControl(c) || c >= '\u2028' && c <= '\u202e' || c >= '\u2066' && c <= '\u2069'
}
