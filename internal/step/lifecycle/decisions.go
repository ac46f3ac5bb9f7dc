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
	records := make([]store.Record, len(decisions))
	for i, decision := range decisions {
		records[i] = recordOf(d, decision)
	}
	return errors.Join(d.Record(records...), d.Journal.SpentAtLeast(spend))
}

func recordOf(d *workspace.Feature, decision flow.Decision) store.Record {
	head := store.Header{ID: decision.ID, Task: decision.Task}
	switch decision.Kind {
	case flow.Blocked:
		return &store.Blocked{Header: head, Reason: decision.Text}
	case flow.Skipped:
		return &store.Skipped{Header: head}
	case flow.Reopened:
		return &store.Reopened{Header: head}
	case flow.Confirmed:
		return &store.Confirmed{Header: head}
	case flow.Closed:
		c := decision.Closed
		return &store.Closed{Header: head, Phase: c.Phase, Commit: c.Commit, How: c.How, ChecksDigest: c.Checks}
	case flow.Added:
		added := decision.Added
		cause, body := describeExtra(d, added)
		return &store.ExtraTask{Header: head, Cause: cause, Commit: added.Commit, Phase: added.Phase, Title: added.Title, Body: body}
	}
	return &store.Note{Header: head, Text: decision.Text}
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
	for _, record := range d.Journal.Feature().Returns {
		if record.Role == store.Review && record.Commit == commit {
			for _, finding := range record.HighFindings() {
				fmt.Fprintf(&text, "\n- (%s) %s", strings.TrimPrefix(record.Task, flow.Reviewer("")), finding)
			}
		}
	}
	return text.String()
}

func redCheckText(d *workspace.Feature) string {
	for _, record := range slices.Backward(d.Journal.Feature().Checks) {
		if red := workspace.FirstRed(record.Results); red != nil &&
			(record.Occasion == store.OnPhase || record.Occasion == store.OnFinal) {
			return fmt.Sprintf("Each task passed its own checks, but on the branch as a whole %s. Find the cause and "+
				"fix the code; do not weaken the check.\n\nThe end of its output (all of it is in %s):\n\n%s",
				workspace.Failure(red), red.Log, red.Excerpt)
		}
	}
	return ""
}
