package lifecycle

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// Record puts the workflow's decisions in the journal, and sees that it has no less than the workflow's spend.
func Record(d *workspace.Feature, decisions []flow.Decision, spend cost.Spend) error {
	entries := make([]store.Entry, len(decisions))
	for i, decision := range decisions {
		entry := store.Entry{ID: decision.ID, Kind: store.Kind(decision.Kind), Task: decision.Task, Text: decision.Text}
		if closed := decision.Closed; closed != nil {
			entry.Phase, entry.Commit, entry.Title, entry.Text = closed.Phase, closed.Commit, closed.How, closed.Checks
		}
		if added := decision.Added; added != nil {
			entry.Kind, entry.Phase, entry.Commit, entry.Title = store.Rework, added.Phase, added.Commit, added.Title
			entry.Role, entry.Text = describeExtra(d, added)
		}
		entries[i] = entry
	}
	return errors.Join(d.Record(entries...), d.Journal.SpentAtLeast(spend))
}

// describeExtra returns the cause and the instructions of an extra task.
func describeExtra(d *workspace.Feature, added *flow.AddedTask) (cause, text string) {
	switch {
	case added.Source == flow.FromFindings:
		return store.Review, findingsText(d, added.Commit)
	case added.Source == flow.FromChecks && added.Final:
		return store.OnFinal, redCheckText(d)
	case added.Source == flow.FromChecks:
		return store.OnPhase, redCheckText(d)
	}
	return string(added.Source), added.Text
}

func findingsText(d *workspace.Feature, commit string) string {
	var text strings.Builder
	text.WriteString("Reviewers found faults in the work so far. Fix each one; if one is mistaken, say why in your note.\n")
	for _, entry := range d.Journal.Only(store.Returned) {
		if entry.Role == store.Review && entry.Commit == commit {
			for _, finding := range entry.HighFindings() {
				fmt.Fprintf(&text, "\n- (%s) %s", strings.TrimPrefix(entry.Task, flow.Reviewer("")), finding)
			}
		}
	}
	return text.String()
}

func redCheckText(d *workspace.Feature) string {
	for _, entry := range slices.Backward(d.Journal.Of("").Only(store.Checked)) {
		if red := workspace.FirstRed(entry.Checks); red != nil &&
			(entry.Text == store.OnPhase || entry.Text == store.OnFinal) {
			return fmt.Sprintf("Each task passed its own checks, but on the branch as a whole %s. Find the cause and "+
				"fix the code; do not weaken the check.\n\nThe end of its output (all of it is in %s):\n\n%s",
				workspace.Failure(red), red.Log, red.Excerpt)
		}
	}
	return ""
}
