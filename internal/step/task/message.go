package task

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// listedLimit is how many files, criteria or checks a commit message lists.
const listedLimit = 50

func message(f *workspace.Feature, in Proposal, files []string) (string, error) {
	task, h := f.Task(in.Task), f.Journal.Of(in.Task)
	title := task.Title
	if in.Team > 0 {
		title = titleOf(task, h)
	}
	var kind, part agent.Hint
	for _, returned := range h.Work() {
		kind, part = cmp.Or(returned.Outcome.Report.Type, kind), cmp.Or(returned.Outcome.Report.Scope, part)
	}
	// The title is masked first, since a secret is not found once it is cut or has another case.
	subject, err := f.Spec.Settings.SubjectOf(config.SubjectData{ID: task.ID, Title: f.Mask(title), Feature: f.Name,
		Phase: f.PhaseName(task), Ticket: f.Spec.Plan.Ticket}, string(kind), string(part))
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.WriteString(textutil.Line(subject, 200) + "\n")
	notes := h.Story()
	if len(notes) > toldNotes {
		notes = slices.Concat(notes[:toldNotes/2], notes[len(notes)-toldNotes/2:])
	}
	for i := 1; i < len(notes) && !listsFiles(f); i++ { // a later agent may have taken back what an earlier one did
		notes[i] = "Then: " + notes[i]
	}
	switch {
	case in.Team == 0 && len(notes) > 0:
		notes[0] = "What agents had tried before: " + notes[0]
		fallthrough
	case in.Team == 0:
		notes = slices.Insert(notes, 0, "Finished by a person, with `pawl take` and `pawl done`.")
	case len(notes) == 0:
		notes = []string{task.Title}
	}
	if listsFiles(f) {
		list(&text, "What was implemented", points(notes))
	} else {
		text.WriteString("\n" + inert(wrapped(strings.Join(notes, "\n\n"), "\n")+"\n"))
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
	switch {
	case f.Spec.Settings.AutoCheck:
		checks = append(checks, "any that this commit brings (--check auto)")
	case len(checks) > 0:
	case checkedLater(f.Checks(), files):
		checks = []string{"none for this commit; they run later, on the branch"}
	default:
		checks = []string{"none for this commit (unchecked)"}
	}
	if listsFiles(f) {
		for i := range met {
			met[i] = "[x] " + met[i]
		}
		list(&text, "Files changed", described(files, h))
		list(&text, "Acceptance criteria met", met)
	} else {
		list(&text, "Files", files)
		list(&text, "Criteria met", met)
	}
	list(&text, "For a person to verify", manual)
	if in.ExpectRed {
		list(&text, "Checks, meant to fail until the task that follows", checks)
	} else {
		list(&text, "Checks", checks)
	}
	return f.Message(text.String() + "\n" + trailers(f, in)), nil
}

// toldNotes is how many iterations' notes a message has: the first and the last.
const toldNotes = 20

// listsFiles reports whether commits have the sections that a folder of stories is used to.
func listsFiles(f *workspace.Feature) bool { return f.Spec.Plan.Format == "stories" }

// firstSentence matches that of a note.
var firstSentence = regexp.MustCompile(`^(.{12,}?)(?:\.\s+\p{Lu}|\.?\n|\.?$)`)

// keepsTitle reports whether an extra task's title is a whole line of the owner's, and so fit for its commit.
func keepsTitle(h store.History) bool {
	return h.Extra.Cause == string(flow.FromOwner) && !strings.HasSuffix(h.Extra.Title, "…")
}

// titleOf says what a commit does. An extra task's own title says only what called for it.
func titleOf(task plan.Task, h store.History) string {
	last := store.Last(h.Work())
	if h.Extra == nil || keepsTitle(h) || last == nil || !last.Completed() {
		return task.Title
	}
	subject := strings.TrimSuffix(last.Outcome.Report.Subject, ".")
	if story := h.Story(); subject == "" && len(story) == 1 { // of several, no one tells the whole
		if found := firstSentence.FindStringSubmatch(story[0]); found != nil {
			subject = found[1]
		}
	}
	return cmp.Or(textutil.Line(subject, 72), task.Title)
}

// inert keeps an agent's words from reading as a trailer, or as the line at which git cuts a message.
func inert(words string) string {
	var text strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(words, "\x00", "")) {
		if strings.HasPrefix(line, "Pawl-") || strings.HasPrefix(line, "#") || strings.HasPrefix(line, "---") {
			text.WriteString("  ")
		}
		text.WriteString(line)
	}
	return text.String()
}

// pointStart matches what parts one point of a note from the next.
var pointStart = regexp.MustCompile(`\n\s*\n|(^|\n)\s*[-*] `)

func points(notes []string) []string {
	return slices.DeleteFunc(pointStart.Split(strings.Join(notes, "\n\n"), -1), func(point string) bool { return strings.TrimSpace(point) == "" })
}

// described gives each file with what its agents said had changed in it.
func described(files []string, h store.History) []string {
	changes := map[string][]string{}
	for _, returned := range h.Work() {
		for _, file := range returned.Outcome.Report.Files {
			if path := filepath.Clean(file.Path); file.Change != "" {
				changes[path] = joined(changes[path], []string{file.Change})
			}
		}
	}
	lines := make([]string, len(files))
	for i, path := range files {
		lines[i] = strings.TrimSuffix(path+" - "+strings.Join(changes[path], "; "), " - ")
	}
	return lines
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
		fmt.Fprintf(text, "- %s\n", wrapped(textutil.Line(item, 1000), "\n  "))
	}
	if len(items) > listedLimit {
		fmt.Fprintf(text, "- and %d more\n", len(items)-listedLimit)
	}
}
