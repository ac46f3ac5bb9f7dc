package evidence

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/flow"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// The bytes that the Markdown may take, in all (a pull request's body holds 65,536) and in part.
const (
	markdownLimit = 60_000
	sectionLimit  = 6_000
	findingsLimit = 16_000
	shortText     = 300
	longText      = 1_500
	// perItem bounds each list under one task or round.
	perItem = 25
)

// Markdown renders the evidence, with what needs a person's eye first. All text that pawl did not write is inert:
// it makes no heading, link, image, mention or HTML.
func (e *Evidence) Markdown() string {
	head := fmt.Sprintf("# Evidence for %s at %s\n\nBranch %s, from %s to %s.\n\n- %s\n", literal(e.Feature, shortText),
		Short(e.Commit), code(e.Branch, shortText), Short(e.From), textutil.OneLine(e.Commit),
		strings.ReplaceAll(e.Summary(), "\n", "\n- "))
	if e.Lead != nil {
		head += "\n## The lead " + e.Lead.Verdict + "\n" + fenced(e.Lead.Text, 2*longText)
	}
	head += section("Read first", e.flagItems(true), sectionLimit) +
		section("Reviews", e.reviewItems(), findingsLimit) +
		section("The owner's decisions", each(e.Decisions, decisionItem), sectionLimit) +
		section("Flagged", e.flagItems(false), sectionLimit/2) +
		section("To verify by hand", each(e.Manual, manualItem), sectionLimit) +
		section("Checks of the branch", each(e.Checks, e.roundItem), sectionLimit) +
		section("Commits not by pawl", each(e.Outside, commitItem), sectionLimit/2)
	tail := section("Changes: "+e.Diff.String(), each(e.Diff.Files, fileItem), sectionLimit)
	return head + section("Tasks", each(e.Tasks, taskItem), markdownLimit-len(head)-len(tail)) + tail
}

// section lists as many items as fit in limit bytes, and says how many did not.
func section(title string, items []string, limit int) string {
	if len(items) == 0 {
		return ""
	}
	const roomForTheRest = 80
	var text strings.Builder
	text.WriteString("\n## " + title + "\n\n")
	for i, item := range items {
		if text.Len()+len(item)+roomForTheRest > limit {
			fmt.Fprintf(&text, "- and %d more, which `pawl report` shows\n", len(items)-i)
			break
		}
		text.WriteString(item)
	}
	return text.String()
}

func each[T any](values []T, item func(T) string) []string {
	items := make([]string, len(values))
	for i, value := range values {
		items[i] = item(value)
	}
	return items
}

func nested[T any](values []T, item func(T) string) string {
	text := strings.Join(each(values[:min(len(values), perItem)], item), "")
	if len(values) > perItem {
		text += fmt.Sprintf("  - and %d more\n", len(values)-perItem)
	}
	return text
}

// reviewItems puts every verdict and every high finding before the rest, so that none of them is cut for space.
func (e *Evidence) reviewItems() []string {
	var verdicts []string
	findings := make([][]string, len(severityOrder))
	for _, r := range e.Reviews {
		verdict := "- Reviewer " + literal(r.Reviewer, shortText) + ": " + r.Verdict()
		if r.Commit != e.Commit {
			verdict += " (at " + e.place(r.Commit) + ")"
		}
		if len(r.Reworked) > 0 {
			verdict += "; " + Count(len(r.Reworked), "high finding") + " reworked"
		}
		verdicts = append(verdicts, verdict+suffix(". ", r.Note, shortText)+"\n")
		for _, f := range r.Findings {
			at, source := rank(f.Severity), literal(r.Reviewer, shortText)
			if f.Earlier {
				source += ", earlier round"
			}
			findings[at] = append(findings[at],
				fmt.Sprintf("- **%s** (%s): %s\n", severityOrder[at], source, literal(f.Text, longText)))
		}
	}
	for _, items := range findings {
		verdicts = append(verdicts, items...)
	}
	return verdicts
}

// flagItems lists the flags of the tasks to review, or else those of the others.
func (e *Evidence) flagItems(toReview bool) []string {
	var items []string
	for _, task := range e.Tasks {
		for _, flag := range task.Flags {
			if toReview == (task.Proof == flow.ToReview) {
				items = append(items, "- In "+literal(task.ID, shortText)+": "+literal(flag, 2*shortText)+"\n")
			}
		}
	}
	return items
}

func manualItem(m ManualItem) string {
	return "- [ ] " + literal(m.Owner(), shortText) + ": " + literal(m.Text, longText) + "\n"
}

// Name says which checks a round ran, with the plan's text for a phase.
func (r Round) Name() string {
	switch r.Occasion {
	case store.OnPhase:
		return strings.TrimSuffix("Phase checks: "+r.Phase, ": ")
	case store.OnFinal:
		return "Final checks"
	}
	return "Checks on " + r.Occasion
}

// place says how a commit relates to the evidence's own.
func (e *Evidence) place(commit string) string {
	switch {
	case commit == e.Commit:
		return "this commit"
	case slices.Contains(e.SameCode, commit):
		return Short(commit) + ", the same but for progress marks"
	}
	return "the earlier commit " + Short(commit)
}

func (e *Evidence) roundItem(r Round) string {
	return "- " + literal(r.Name(), shortText) + ", at " + e.place(r.Commit) + "\n" + nested(r.Checks, checkItem)
}

func checkItem(c Check) string {
	return "  - " + string(c.Result) + ": " + code(c.Command, shortText) + suffix(", ", c.Detail, shortText) + "\n"
}

func taskItem(t Task) string {
	text := "- " + Short(t.Commit) + " " + literal(t.ID, shortText) + suffix(": ", t.Title, shortText) + "\n"
	if t.Noop {
		text += "  - needed no change\n"
	}
	if t.Note != "" {
		text += "  - the agent says: " + literal(t.Note, 2*shortText) + "\n"
	}
	if t.Unchecked {
		text += "  - unchecked: no check is on record\n"
	} else if t.Proof != "" {
		text += "  - proof: " + t.Proof + "\n"
	}
	return text + nested(t.Checks, checkItem) + nested(t.Criteria, func(c Criterion) string {
		return "  - " + string(c.Status) + ": " + literal(c.Text, shortText) + suffix("; ", c.By, shortText) +
			suffix("; the agent says: ", c.Notes, shortText) + "\n"
	})
}

func commitItem(c Commit) string {
	return "- " + Short(c.SHA) + " " + literal(c.Subject, shortText) + "\n"
}

func fileItem(f File) string {
	if f.Binary {
		return "- " + code(f.Path, shortText) + " binary\n"
	}
	return fmt.Sprintf("- %s +%d -%d\n", code(f.Path, shortText), f.Added, f.Deleted)
}

func suffix(separator, text string, limit int) string {
	if text == "" {
		return ""
	}
	return separator + literal(text, limit)
}

// active matches what Markdown or a forge could act on: markup, addresses, emoji codes and references to issues.
var active = regexp.MustCompile(`(?i)[^\pL\pM\pN ,.;:'"()?!/%+=…-]|:\S|www\.|\bGH-\d`)

// literal leaves plain words as they are, and puts anything else in a code span: backslashes would spoil it in a
// terminal, and would not stop a mention. It must not start a line.
func literal(text string, limit int) string {
	text = textutil.Line(text, limit)
	if !active.MatchString(text) {
		return text
	}
	return code(text, limit)
}

func code(text string, limit int) string {
	text = textutil.Line(text, limit)
	fence := fenceFor(text, 1)
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

func fenced(text string, limit int) string {
	text = textutil.Cut(textutil.Clean(text), limit)
	if text == "" {
		return ""
	}
	fence := fenceFor(text, 3)
	return "\n" + fence + "\n" + text + "\n" + fence + "\n"
}

// fenceFor returns more backticks than text has in a row.
func fenceFor(text string, least int) string {
	run := 0
	for _, c := range text {
		run++
		if c != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
