package task

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// listedLimit is how many files, criteria or checks a commit message lists.
const listedLimit = 50

func message(f *workspace.Feature, in Proposal, files []string) (string, error) {
	task := f.Task(in.Task)
	subject, err := f.Spec.Settings.SubjectOf(config.SubjectData{ID: task.ID, Title: task.Title, Feature: f.Name,
		Phase: f.PhaseName(task), Ticket: f.Spec.Plan.Ticket})
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.WriteString(textutil.Line(subject, 200) + "\n\n")
	note := f.Journal.Of(in.Task).Note
	if in.Team == 0 {
		note = "Finished by a person, with `pawl take` and `pawl done`."
	}
	for line := range strings.Lines(wrapped(strings.ReplaceAll(cmp.Or(note, task.Title), "\x00", ""), "\n") + "\n") {
		// An agent's words must not read as a trailer, nor as the line at which git cuts a message.
		if strings.HasPrefix(line, "Pawl-") || strings.HasPrefix(line, "#") || strings.HasPrefix(line, "---") {
			line = "  " + line
		}
		text.WriteString(line)
	}
	manual := f.Spec.Manual(task)
	var met, checks []string
	for _, criterion := range task.Criteria {
		if !slices.Contains(manual, criterion.Text) {
			met = append(met, criterion.Text)
		}
	}
	for _, c := range check.Select(f.TaskChecks(in.Task), scope(f, in.Task, files)) {
		name := c.String()
		if slices.ContainsFunc(f.Spec.Baseline, func(red check.Result) bool { return red.Check.String() == name }) {
			name += " (red on the base: only new failures that it names count)"
		}
		checks = append(checks, name)
	}
	if len(checks) == 0 && !f.Spec.Settings.AutoCheck {
		checks = []string{"none for this commit (unchecked)"}
	} else if f.Spec.Settings.AutoCheck {
		checks = append(checks, "any that this commit brings (--check auto)")
	}
	list(&text, "Files", files)
	list(&text, "Criteria met", met)
	list(&text, "For a person to verify", manual)
	if in.ExpectRed {
		list(&text, "Checks, meant to fail until the task that follows", checks)
	} else {
		list(&text, "Checks", checks)
	}
	return f.Mask(text.String() + "\n" + trailers(f, in)), nil
}

func trailers(f *workspace.Feature, in Proposal) string {
	task, staged := f.Task(in.Task), stagedFor(f, in)
	from := "pawl"
	if task.OwnID {
		from = "plan"
	}
	// A long title is folded, as git allows, for the hooks that limit a line's length.
	title := wrapped(textutil.Line(task.Title, 4000), "\n ")
	text := fmt.Sprintf("%s: %s\n%s: %s\n%s: %s\n%s: %s\n", store.TrailerFeature, f.Name, store.TrailerTask, task.ID,
		store.TrailerTitle, title, store.TrailerID, from)
	if staged.ID != "" && len(staged.Files) == 0 {
		text += store.TrailerResult + ": noop\n"
	}
	return text
}

// lineWidth is where the lines of a message are wrapped.
const lineWidth = 80

// wrapped breaks long lines at spaces alone, so that paths stay whole and a folded trailer unfolds to the same text.
func wrapped(text, lineBreak string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		width := 0
		for i, word := range strings.Split(line, " ") {
			if i > 0 && width+len(word) >= lineWidth {
				out.WriteString(lineBreak)
				width = 0
			} else if i > 0 {
				out.WriteString(" ")
			}
			out.WriteString(word)
			width += len(word) + 1
		}
	}
	return out.String()
}

func list(text *strings.Builder, heading string, items []string) {
	if len(items) == 0 {
		return
	}
	fmt.Fprintf(text, "\n%s:\n", heading)
	for _, item := range items[:min(len(items), listedLimit)] {
		fmt.Fprintf(text, "- %s\n", wrapped(textutil.Line(item, 300), "\n  "))
	}
	if len(items) > listedLimit {
		fmt.Fprintf(text, "- and %d more\n", len(items)-listedLimit)
	}
}
