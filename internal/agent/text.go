package agent

import (
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/textutil"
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

// head returns at most limit clean bytes from the start of s. It copies them, so that a huge line can be freed.
func head(s string, limit int) string {
	return strings.Clone(textutil.Cut(textutil.Clean(textutil.Cut(s, limit)), limit))
}

// tail is like head, for the end of s.
func tail(s string, limit int) string {
	if len(s) <= limit {
		return head(s, limit)
	}
	return "…" + textutil.Clean(strings.ToValidUTF8(s[len(s)-limit+len("…"):], ""))
}

// Shorten is like head, but keeps both ends of s and says how much it left out between them: a note explains itself at
// the start, and asks or concludes at the end. limit is 100 or more.
func Shorten(s string, limit int) string {
	s = textutil.Clean(s)
	if len(s) <= limit {
		return strings.Clone(s)
	}
	const gap = " [… %d bytes left out …] "
	keep := (limit - len(fmt.Sprintf(gap, len(s)))) / 2
	start, end := strings.ToValidUTF8(s[:keep], ""), strings.ToValidUTF8(s[len(s)-keep:], "")
	return start + fmt.Sprintf(gap, len(s)-len(start)-len(end)) + end
}

// oneLine is like head, on one line.
func oneLine(s string, limit int) string { return textutil.Line(head(s, 4*limit), limit) }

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
