package evidence

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/flow"
)

// Summary is the evidence in two or three lines. It holds counts, and no agent's text.
func (e *Evidence) Summary() string {
	return fmt.Sprintf("%s at %s: %s; cost %s.\n%s", Count(len(e.Tasks), "task"), Short(e.Commit), e.Diff,
		Money(e.Cost),
		strings.TrimSpace(e.proof()+"\n"+e.doubts()))
}

// proof says what was checked.
func (e *Evidence) proof() string {
	results, statuses := map[Result]int{}, map[Status]int{}
	unchecked, levels := 0, map[string]int{}
	for _, task := range e.Tasks {
		levels[task.Proof]++
		for _, c := range task.Checks {
			results[c.Result]++
		}
		for _, c := range task.Criteria {
			statuses[c.Status]++
		}
		if task.Unchecked {
			unchecked++
		}
	}
	for _, round := range e.Checks {
		for _, c := range round.Checks {
			results[c.Result]++
		}
	}
	text := "Checks: " + cmp.Or(tally(results, Passed, Failed, ExpectedRed, Tolerated, Unenforced), "none ran")
	if unchecked > 0 {
		text += "; " + Count(unchecked, "task") + " unchecked"
	}
	if levels[flow.Proven]+levels[flow.ToReview] > 0 {
		text += ". Tasks: " + tally(levels, flow.ToReview, flow.Proven, flow.Checked)
	}
	if len(statuses) > 0 {
		text += ". Criteria: " + tally(statuses, Verified, Unverified, Manual)
	}
	return text + "."
}

// doubts says what a person should look at, or nothing.
func (e *Evidence) doubts() string {
	var parts []string
	var findings []Finding
	incomplete, flags := 0, 0
	for _, review := range e.Reviews {
		findings = append(findings, review.Findings...)
		if !review.Completed {
			incomplete++
		}
	}
	for _, task := range e.Tasks {
		flags += len(task.Flags)
	}
	if len(findings) > 0 || len(e.Reviews) > incomplete {
		parts = append(parts, "Findings: "+cmp.Or(severities(findings), "none")+".")
	}
	for _, doubt := range []struct {
		n          int
		noun, rest string
	}{
		{incomplete, "review", " did not complete."}, {flags, "change", " flagged."},
		{len(e.Manual), "item", " to verify by hand."}, {len(e.Outside), "commit", " not by pawl."},
	} {
		if doubt.n > 0 {
			parts = append(parts, Count(doubt.n, doubt.noun)+doubt.rest)
		}
	}
	if e.Lead != nil {
		parts = append(parts, "The lead "+e.Lead.Verdict+".")
	}
	return strings.Join(parts, " ")
}
