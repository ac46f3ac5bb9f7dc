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
func Record(f *workspace.Feature, decisions []flow.Decision, spend cost.Spend) error {
	records := make([]store.Record, len(decisions))
	for i, decision := range decisions {
		records[i] = recordOf(f, decision)
	}
	return errors.Join(f.Record(records...), f.Journal.SpentAtLeast(spend))
}

func recordOf(f *workspace.Feature, decision flow.Decision) store.Record {
	head := store.Header{ID: decision.ID, Task: decision.Task}
	switch decision.Kind {
	case flow.Blocked:
		return &store.Blocked{Header: head, Reason: decision.Text}
	case flow.Skipped:
		return &store.Skipped{Header: head}
	case flow.Reopened:
		return &store.Reopened{Header: head, Fresh: decision.Fresh}
	case flow.Confirmed:
		return &store.Confirmed{Header: head}
	case flow.Closed:
		c := decision.Closed
		return &store.Closed{Header: head, Phase: c.Phase, Commit: c.Commit, How: c.How, ChecksDigest: c.Checks}
	case flow.Added:
		added := decision.Added
		cause, body := describeExtra(f, added)
		extra := &store.ExtraTask{Header: head, Cause: cause, Commit: added.Commit, Phase: added.Phase, Title: added.Title, Body: body}
		if brief := store.Find[*store.Brief](f.Journal, added.Brief); brief != nil {
			extra.Brief, extra.Body, extra.About = brief.ID, brief.Text, brief.About
		}
		return extra
	}
	return &store.Note{Header: head, Text: decision.Text, By: decision.By, Question: decision.Question}
}

// describeExtra returns the cause and the instructions of an extra task.
func describeExtra(f *workspace.Feature, added *flow.AddedTask) (cause, text string) {
	switch {
	case added.Source == flow.FromFindings:
		return store.Review, findingsText(f, added.Commit)
	case added.Source == flow.FromChecks && added.Final:
		return store.OnFinal, redCheckText(f)
	case added.Source == flow.FromChecks:
		return store.OnPhase, redCheckText(f)
	}
	return string(added.Source), added.Text
}

func findingsText(f *workspace.Feature, commit string) string {
	var text strings.Builder
	text.WriteString("Reviewers found faults in the work so far. Fix each one. If one is mistaken, or goes against a decision of " +
		"the owner, leave it and say why in your note, which the reviewer will read.\n")
	for _, record := range f.Journal.Feature().Returns {
		if record.Role == store.Review && record.Commit == commit {
			for _, finding := range record.HighFindings() {
				fmt.Fprintf(&text, "\n- (%s) %s", strings.TrimPrefix(record.Task, flow.Reviewer("")), finding)
			}
		}
	}
	return text.String()
}

func redCheckText(f *workspace.Feature) string {
	for _, record := range slices.Backward(f.Journal.Feature().Checks) {
		if red := workspace.FirstRed(record.Results); red != nil &&
			(record.Occasion == store.OnPhase || record.Occasion == store.OnFinal) {
			if red.Check.Run == workspace.ProofCheck {
				return fmt.Sprintf("The checks are green, but pawl's proof of the tasks so far found that %s.\n\nIf the code is wrong, fix it and "+
					"put the tests back. If the plan calls for this change, report `noop`, and explain it under `changed_tests`.\n\n%s", red.Detail, red.Excerpt)
			}
			return fmt.Sprintf("Each task passed its own checks, but on the branch as a whole %s. Find the cause and "+
				"fix the code; do not weaken the check. It ran in a checkout that has only what is committed and what set-up makes. If it "+
				"passes for you, it needs something that a new clone lacks, which `git status --ignored` may list. If the plan itself "+
				"has made the check outdated, ask a question: only a person can drop it, with `pawl run --drop-check`.\n\n"+
				"The end of its output (all of it is in %s):\n\n%s",
				workspace.Failure(red), red.Log, red.Excerpt)
		}
	}
	return ""
}
