package evidence

import (
	"strings"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// Decision is something that the feature's owner has told its agents.
type Decision struct {
	// Kind is "answer", "rejection" or "note", and Task the task that asked, that reworks, or that the note is for.
	Kind     string `json:"kind"`
	Task     string `json:"task,omitempty"`
	Question string `json:"question,omitempty"`
	Text     string `json:"text"`
}

// Decisions returns all that stand, oldest first.
func Decisions(journal *store.Journal) []Decision {
	all := []Decision{}
	for _, r := range journal.Remarks() {
		if r.By == flow.Owner {
			all = append(all, Decision{Kind: r.As, Task: textutil.OneLine(r.Task), Question: textutil.OneLine(r.Question),
				Text: strings.TrimSpace(textutil.Clean(r.Text))})
		}
	}
	return all
}

func decisionItem(d Decision) string {
	lead := "Note"
	switch {
	case d.Kind == store.AsAnswer:
		lead = "Answer to " + literal(d.Task, shortText) + ", which asked " + code(d.Question, shortText)
	case d.Kind == store.AsRejection:
		lead = "Rejection, reworked by " + literal(d.Task, shortText)
	case d.Task != "":
		lead = "Note for " + literal(d.Task, shortText)
	}
	return "- " + lead + ": " + literal(d.Text, longText) + "\n"
}

// OpenFindings returns a line for each finding that no later review has settled.
func OpenFindings(journal *store.Journal) []string {
	var lines []string
	for _, review := range Reviews(journal, nil) {
		for _, finding := range review.Findings {
			lines = append(lines, finding.Severity+", from the "+review.Reviewer+" review: "+finding.Text)
		}
	}
	return lines
}
