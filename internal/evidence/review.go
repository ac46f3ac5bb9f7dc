package evidence

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// High is the severity of a finding that brings an extra task.
const High = "high"

// Review is one reviewer's word, over all its rounds.
type Review struct {
	Reviewer string `json:"reviewer"`
	// Commit is what the latest round saw, and Completed says whether that round ended with a report.
	Commit    string `json:"commit"`
	Completed bool   `json:"completed"`
	// Note is the reviewer's summary, or why it did not complete.
	Note   string `json:"note,omitempty"`
	Rounds int    `json:"rounds"`
	// Findings are those that still stand, worst first.
	Findings []Finding `json:"findings"`
	// Reworked are high findings that a later round did not repeat.
	Reworked []Finding `json:"reworked,omitempty"`
}

// Finding is a fault that a reviewer found.
type Finding struct {
	Severity string `json:"severity"`
	Text     string `json:"text"`
	// Earlier says that it comes from a round before the latest.
	Earlier bool `json:"earlier,omitempty"`
}

// Verdict reads "no findings", "1 high, 2 low" or "did not complete".
func (r Review) Verdict() string {
	if !r.Completed {
		return "did not complete"
	}
	return cmp.Or(severities(r.Findings), "no findings")
}

// Reviews returns each reviewer's word on the commits that within accepts, or on any if it is nil.
func Reviews(journal *store.Journal, within func(commit string) bool) []Review {
	byName := map[string][]*store.Returned{}
	for _, round := range journal.Feature().Returns {
		if round.Role == store.Review && (within == nil || within(round.Commit)) {
			byName[round.Task] = append(byName[round.Task], round)
		}
	}
	reviews := []Review{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		reviews = append(reviews, review(name, byName[name]))
	}
	return reviews
}

func review(name string, rounds []*store.Returned) Review {
	last := store.Last(rounds)
	r := Review{Reviewer: textutil.OneLine(strings.TrimPrefix(name, "review-")), Commit: last.Commit, Completed: last.Completed(),
		Note: textutil.OneLine(last.Outcome.Report.Note), Findings: []Finding{}}
	if !r.Completed {
		r.Note = cmp.Or(textutil.OneLine(last.Outcome.Detail), r.Note, string(last.Outcome.Kind))
	}
	// Only a later, complete review of the same phase settles a finding. Only high ones bring rework.
	reviewedLater, told := map[string]bool{}, map[string]bool{}
	for _, round := range slices.Backward(rounds) {
		for _, found := range round.Outcome.Report.Findings {
			finding := Finding{Severity: strings.ToLower(textutil.OneLine(found.Severity)),
				Text:    strings.TrimSpace(textutil.Clean(found.Text)),
				Earlier: round != last}
			switch {
			case told[finding.Text]:
			case reviewedLater[round.Phase] && finding.Severity != High:
				continue
			case reviewedLater[round.Phase]:
				r.Reworked = append(r.Reworked, finding)
			default:
				r.Findings = append(r.Findings, finding)
			}
			told[finding.Text] = true
		}
		if round.Completed() {
			reviewedLater[round.Phase] = true
			r.Rounds++
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return rank(a.Severity) - rank(b.Severity) })
	return r
}

var severityOrder = []string{High, "medium", "low"}

// rank puts a severity that pawl does not know with the lowest.
func rank(severity string) int {
	if i := slices.Index(severityOrder, severity); i >= 0 {
		return i
	}
	return len(severityOrder) - 1
}

func severities(findings []Finding) string {
	counts := map[string]int{}
	for _, finding := range findings {
		counts[severityOrder[rank(finding.Severity)]]++
	}
	return tally(counts, severityOrder...)
}
