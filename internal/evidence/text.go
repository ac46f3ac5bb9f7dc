package evidence

import (
	"regexp"
	"strconv"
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

// Line is Clean for text that must stay on one line.
func Line(text string) string { return strings.Join(strings.Fields(Clean(text)), " ") }

func lines(texts []string) []string {
	var cleaned []string
	for _, text := range texts {
		cleaned = append(cleaned, Line(text))
	}
	return cleaned
}

// Count reads "1 task" or "2 tasks".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "criterion"):
		noun = strings.TrimSuffix(noun, "on") + "a"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Short abbreviates a commit's hash.
func Short(commit string) string { return Line(commit[:min(len(commit), 7)]) }

// tally reads "2 passed, 1 failed", in the order given and without the zeros.
func tally[K ~string](counts map[K]int, order ...K) string {
	var parts []string
	for _, key := range order {
		if counts[key] > 0 {
			parts = append(parts, strconv.Itoa(counts[key])+" "+string(key))
		}
	}
	return strings.Join(parts, ", ")
}
