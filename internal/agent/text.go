package agent

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/job"
)

// Bounds on text, in bytes, and on lists. Parts of an Outcome go into Temporal's history and into later prompts.
const (
	maxReport     = job.MaxLine
	maxReportText = "8 MB"
	// maxEntries bounds criteria and findings. They decide results, so a report with more is refused and not cut.
	maxEntries = 10_000

	maxNote   = 16 << 10
	maxTrail  = 8 << 10
	maxItem   = 1 << 10
	maxDetail = 500
	maxStep   = 300
	maxName   = 100
	maxItems  = 30
)

const ellipsis = "…"

// head returns at most limit bytes from the start of s, as valid UTF-8 without NULs, in memory of its own.
func head(s string, limit int) string {
	if len(s) <= limit {
		return clean(s)
	}
	end := limit - len(ellipsis)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return clean(s[:end]) + ellipsis
}

// tail is like head, for the end of s.
func tail(s string, limit int) string {
	if len(s) <= limit {
		return clean(s)
	}
	return ellipsis + clean(s[len(s)-limit+len(ellipsis):])
}

// Shorten is like head, but keeps both ends of s and says how much it left out between them: a note explains itself at
// the start, and asks or concludes at the end. limit is 100 or more.
func Shorten(s string, limit int) string {
	if len(s) <= limit {
		return clean(s)
	}
	const gap = " [… %d bytes left out …] "
	keep := (limit - len(fmt.Sprintf(gap, len(s)))) / 2
	start, end := strings.ToValidUTF8(s[:keep], ""), strings.ToValidUTF8(s[len(s)-keep:], "")
	return clean(start + fmt.Sprintf(gap, len(s)-len(start)-len(end)) + end)
}

func clean(s string) string {
	return strings.Clone(strings.ReplaceAll(strings.ToValidUTF8(s, "?"), "\x00", ""))
}

// oneLine is like head, with every run of spaces and control characters made one space.
func oneLine(s string, limit int) string {
	blank := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return head(strings.Join(strings.FieldsFunc(head(s, 4*limit), blank), " "), limit)
}

func containsAny(s string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(s, part) {
			return true
		}
	}
	return false
}

// plain shows a line that is not an event.
func plain(line []byte) []Event {
	text := strings.TrimRight(head(string(line[:min(len(line), maxNote+1)]), maxNote), " \t\r\n")
	if text == "" {
		return nil
	}
	return []Event{{EventText, text}}
}

func notice(text string) []Event {
	return []Event{{EventNotice, oneLine(text, maxItem)}}
}
