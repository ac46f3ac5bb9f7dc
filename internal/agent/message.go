package agent

import (
	"encoding/json"
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// object is a JSON object within a text, or the start of one.
type object struct {
	// text[start:end] is the object. A broken one reaches to the end of the line with the fault.
	start, end int
	broken     error
	// opensLine says that only a margin comes before it on its line.
	opensLine bool
}

// margin is what may stand around a report: space, a code fence, a byte order mark.
const margin = " \t\r\n`\ufeff"

// objects finds the outermost objects of a text, reading each byte about once. A broken one is given only where it
// opens a line, as prose and code are full of braces.
func objects(text string) iter.Seq[object] {
	return func(yield func(object) bool) {
		for at := 0; ; {
			next := strings.IndexByte(text[at:], '{')
			if next < 0 {
				return
			}
			o := objectAt(text, at+next)
			if (o.broken == nil || o.opensLine) && !yield(o) {
				return
			}
			at = o.end
		}
	}
}

func objectAt(text string, start int) object {
	before := strings.TrimRight(text[:start], " \t`\ufeff")
	o := object{start: start, end: len(text), opensLine: before == "" || strings.HasSuffix(before, "\n")}
	decoder := json.NewDecoder(strings.NewReader(text[start:]))
	o.broken = decoder.Decode(&struct{}{})
	if o.broken == nil {
		o.end = start + int(decoder.InputOffset())
	} else if syntax, ok := errors.AsType[*json.SyntaxError](o.broken); ok {
		o.end = start + max(1, int(syntax.Offset)-1)
		if o.opensLine {
			rest, _, _ := strings.Cut(text[o.end:], "\n")
			o.end += len(rest)
		}
	}
	return o
}

// reportStart matches an object that begins with a report's key or has a status, however its keys are quoted.
var reportStart = regexp.MustCompile(`(?i)\A\{[\s\\"'“]*(status|note|focus|remaining|decisions|dead_ends|learnings|` +
	`criteria|findings|expect_red|relay|cost_usd)\b|[{,][\s\\"'“]*status[\s\\"'”]*:`)

// meantAsReport tells whether an object that cannot be read was to be a report. Only its ends are looked at.
func meantAsReport(text string) bool {
	return reportStart.MatchString(text[:min(len(text), maxNote)]) ||
		reportStart.MatchString(text[max(0, len(text)-maxNote):])
}

// nests tells whether an object that follows text would be a value within another.
func nests(text string) bool {
	text = strings.TrimRight(text, margin)
	return strings.HasSuffix(text, "[") || strings.HasSuffix(text, ",") || strings.HasSuffix(text, `":`)
}

// closingReport returns the verdict of the report that ends text, on one line or several, fenced or not. One that
// cannot be read is a crash. ownLines leaves out an object that follows other words on its line.
func closingReport(text string, ownLines bool) (v verdict, found bool) {
	text = strings.TrimRight(text, margin)
	var last object
	slipped := false // last is a report that cannot be read
	for o := range objects(text) {
		// What looks whole after the fault is a part of it, unless it makes a fresh start.
		if before := text[:o.start]; !slipped || strings.HasSuffix(before, "\n") && !nests(before) {
			last, slipped = o, o.broken != nil && meantAsReport(text[o.start:o.end])
		}
	}
	whole, rest := text[last.start:last.end], text[last.end:]
	switch {
	case whole == "" || ownLines && !last.opensLine:
	case last.broken == nil && rest == "" && isReport([]byte(whole)):
		return reported([]byte(whole)), true
	case slipped && (rest == "" || strings.HasSuffix(rest, "}")):
		return unreadable("the report is not valid JSON ("+last.broken.Error()+")", text[last.start:]), true
	}
	return verdict{}, false
}

// earlierReport returns the verdict of the last report in a model's message that goes on after it.
func earlierReport(message string) (v verdict, found bool) {
	var last object
	for o := range objects(message) {
		// With a foreign status it is a quotation, say of an API's reply.
		if data := []byte(message[o.start:o.end]); o.broken == nil && isReport(data) {
			if r, _ := parseReport(data); slices.Contains(statuses, r.Status) {
				last, found = o, true
			}
		}
	}
	if !found {
		return verdict{}, false
	}
	// A report finishes the work only if it is no part of a sentence, and no question or correction follows it.
	v = reported([]byte(message[last.start:last.end]))
	finishes := v.Kind == Done || v.Kind == Noop
	return v, !finishes || last.opensLine && !strings.ContainsAny(message[last.end:], "?？{}")
}

const noReport = "the agent ended with no report"

// answered is the verdict of a model that has ended its turn, from its final message.
func (p *progress) answered(l Launch) verdict {
	message := string(p.message)
	if v, found := closingReport(message, false); found && (v.Kind != Crash || !p.overlong) {
		return v
	}
	if p.overlong {
		return overlong()
	}
	if v, found := earlierReport(message); found {
		return v
	}
	if words := strings.TrimSpace(message); l.PlainAnswer && words != "" {
		return verdict{Kind: Done, Report: Report{Status: string(Done), Note: Shorten(words, maxNote)},
			unreported: true}
	}
	return verdict{Kind: Handoff, Detail: noReport, unreported: true}
}

// overlong is the verdict of a run whose last word is in output that was too long to read.
func overlong() verdict {
	return verdict{Kind: Crash, Detail: "the agent's final message is larger than the limit of " + maxReportText}
}
