// Package view shows features to people: as text, as a live view in the terminal, and as an HTML page. All text that
// pawl did not write passes through Clean on its way out.
package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// columns is the width for which text is laid out where no terminal says otherwise.
const columns = 80

// Clean strips control codes and escape sequences. It keeps newlines and tabs.
func Clean(text string) string { return textutil.Clean(text) }

// Line is Clean for text that must stay on one line.
func Line(text string) string { return textutil.OneLine(text) }

// Money describes a spend: "$1.20", "about $1.20", "$1.20 (notional)", "unknown".
func Money(s cost.Spend) string { return evidence.Money(s) }

// Event renders an event as one line, with no line end. Further lines of its text follow, indented.
func Event(e store.Event) string {
	text := strings.ReplaceAll(eventText(e), "\n", "\n    ")
	return strings.TrimRight(fmt.Sprintf("%s %-17s %s", e.Time.Local().Format(time.TimeOnly), Line(e.Type), text), " ")
}

// eventText names the event's task unless its text starts with that.
func eventText(e store.Event) string {
	text, task := strings.TrimSpace(Clean(e.Text)), Line(e.Task)
	if first, _, _ := strings.Cut(text, " "); strings.Trim(first, "[]:") == task {
		return text
	}
	return join(": ", task, text)
}

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// counted reads "2 blocked", or nothing for none.
func counted(n int, what string) string { return when(n > 0, fmt.Sprintf("%d %s", n, what)) }

// listed joins at most limit texts on one line, and counts the rest.
func listed(texts []string, limit int) string {
	line := Line(strings.Join(texts[:min(len(texts), limit)], ", "))
	return line + when(len(texts) > limit, fmt.Sprintf(" and %d more", len(texts)-limit))
}

// cells is a text's width. Terminals disagree about emoji, so it is the wider of the two ways to count.
func cells(text string) int { return max(ansi.StringWidth(text), ansi.StringWidthWc(text)) }

// cut shortens a line, styled or not, to a width.
func cut(text string, width int) string {
	if width <= 0 {
		return ""
	}
	short := text
	for room := width; cells(short) > width; room-- {
		short = ansi.Truncate(text, room, "…")
	}
	return short
}

// bytesPerCell is more than any script needs, and bounds the work on a text of any size.
const bytesPerCell = 32

// fit makes anyone's text one clean line of at most a width.
func fit(text string, width int) string {
	return cut(Line(textutil.Cut(text, 256+max(width, 0)*bytesPerCell)), width)
}

// pad makes a line exactly a width.
func pad(text string, width int) string {
	text = cut(text, width)
	return text + strings.Repeat(" ", max(0, width-cells(text)))
}

// spread puts left and right at the two ends of a line. Left gives way.
func spread(left, right string, width int) string {
	if right == "" {
		return cut(left, width)
	}
	return cut(pad(left, width-cells(right)-2)+"  "+right, width)
}

// wrap cleans a text and breaks it into lines of at most a width. A broken line keeps its indent.
func wrap(text string, width int) []string {
	var lines []string
	for line := range strings.SplitSeq(strings.ReplaceAll(strings.TrimRight(Clean(text), "\n"), "\t", "    "), "\n") {
		if len(line) <= width || cells(line) <= width {
			lines = append(lines, line)
			continue
		}
		body := strings.TrimLeft(line, " ")
		first := strings.Repeat(" ", max(0, min(len(line)-len(body), width/2)))
		rest := first + when(strings.HasPrefix(body, "- "), "  ")
		room := max(2, width-len(rest))
		// Wrap can overshoot at a hyphen, and counts emoji in only one of the two ways.
		broken := ansi.HardwrapWc(ansi.Hardwrap(ansi.Wrap(body, room, ""), room, false), room, false)
		for part := range strings.SplitSeq(broken, "\n") {
			lines, first = append(lines, first+part), rest
		}
	}
	return lines
}

// duration describes a duration in its two largest units.
func duration(d time.Duration) string {
	s := int(max(d, 0).Round(time.Second).Seconds())
	switch {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 86400:
		return fmt.Sprintf("%dh%02dm", s/3600, s%3600/60)
	}
	return fmt.Sprintf("%dd%02dh", s/86400, s%86400/3600)
}

// preciseDuration is duration with tenths for what is short.
func preciseDuration(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", max(d, 0).Seconds())
	}
	return duration(d)
}

// clock describes a time of day, with its date unless that is today's.
func clock(t, now time.Time) string {
	t = t.Local()
	if t.Format(time.DateOnly) != now.Local().Format(time.DateOnly) {
		return t.Format("Mon 2 Jan 15:04")
	}
	return t.Format("15:04")
}

// amount shortens a count of tokens.
func amount(n int64) string {
	switch {
	case n == 0:
		return "-"
	case n < 10_000:
		return fmt.Sprint(n)
	case n < 1_000_000:
		return fmt.Sprintf("%dk", n/1000)
	}
	return fmt.Sprintf("%.1fM", float64(n)/1e6)
}
