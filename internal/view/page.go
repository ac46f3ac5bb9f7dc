package view

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/workflows"
)

// Page is a feature as the templates show it. Its texts are clean, and the templates escape them. A part is worked out
// only when a template asks for it.
type Page struct {
	Feature, Title, Branch, Commit string
	State, Tone, Detail, Base      string
	// PR is the pull request, if there is one. Only one that is watched has a state.
	PR workflows.PullRequestStatus
	// Undelivered is why the latest push failed.
	Undelivered string
	Cost        evidence.CostReport
	// Evidence is what git has to say, for a caller that has asked it.
	Evidence *evidence.Evidence
	// From and To, if set, choose the tasks that are listed and drawn. MostRuns, if set, bounds the timeline.
	From, To, MostRuns int

	s       Snapshot
	records *evidence.Records
	link    func(task string) string
}

// NewPage returns the page of a snapshot. link returns the address of a task.
func NewPage(s Snapshot, link func(task string) string) *Page {
	st := s.Status
	p := &Page{Feature: Line(st.Feature), Branch: Line(st.Branch), Commit: st.Commit, Base: s.base(),
		State: join(" ", s.state(), s.until()), Tone: Tone(string(st.State)), Cost: evidence.Costs(s.Journal),
		Detail: when(st.Detail != string(st.Reason) && st.Detail != string(st.State) && st.State != workflows.FeatureDone, Line(st.Detail)),
		s:      s, records: s.records(), link: link}
	if s.Spec != nil && s.Spec.Plan != nil {
		p.Title = Line(s.Spec.Plan.Title)
	}
	p.Title = cmp.Or(p.Title, p.Feature)
	if st.Delivery != nil {
		p.PR.URL, p.Undelivered = Line(st.Delivery.PullRequest), Clean(st.Delivery.Error)
	}
	if pr := st.PR; pr != nil {
		p.PR = workflows.PullRequestStatus{URL: Line(pr.URL), State: Line(pr.State), Checks: Line(pr.Checks)}
	}
	return p
}

// figure is a headline number. Share is negative where it is no part of a whole.
type figure struct {
	Label, Value, Note string
	Share              float64
}

// Figures are the headline numbers.
func (p *Page) Figures() []figure {
	s, total := p.s, p.Cost.Total
	tasks := count(s.Status.Tasks)
	figures := []figure{{"Tasks", tasks.fraction(),
		cmp.Or(join(", ", counted(tasks.noop, "needed no change"), tasks.rest()),
			"in "+evidence.Count(len(s.phases()), "phase")),
		percent(tasks.share())}}
	if c := s.criteria(); c.total > 0 {
		figures = append(figures, figure{"Criteria met", tally{done: c.met, total: c.total}.fraction(),
			c.rest(), percent(float64(c.met) / float64(c.total))})
	}
	// The amount is the headline, and what qualifies it goes in the small print.
	spend := s.Status.Spend
	value, qualifier := Money(spend), ""
	if bare := Money(cost.Spend{USD: spend.USD, Estimated: spend.Estimated}); strings.HasPrefix(value, bare) {
		value, qualifier = bare, strings.TrimSpace(strings.TrimPrefix(value, bare))
	}
	figures = append(figures,
		figure{"Cost", value, join("; ", qualifier, "budget "+evidence.Dollars(s.Status.BudgetUSD)),
			percent(s.budgetUsed())},
		figure{"Time", duration(s.span()), duration(total.Elapsed) + " in " +
			evidence.Count(total.Runs, "agent run"), -1})
	if p.Evidence != nil {
		files, lines, _ := strings.Cut(p.Evidence.Diff.String(), ", ")
		figures = append(figures, figure{"Changes", files, lines + " lines", -1})
	}
	return figures
}

// Reviews are each reviewer's word.
func (p *Page) Reviews() []evidence.Review { return evidence.Reviews(p.s.Journal, nil) }

// Decisions are the owner's.
func (p *Page) Decisions() []evidence.Decision { return evidence.Decisions(p.s.Journal) }

// Costs divide the spend.
func (p *Page) Costs() []costTable { return costTables(p.Cost, listLimit+2) }

// CostNotes explain the words in them.
func (p *Page) CostNotes() string { return costNotes(p.Cost) }

// checkRow sums up every run of one command.
type checkRow struct {
	Command               string
	Passed, Failed, Other int
	Elapsed               time.Duration
}

// Checks sums up the runs of each check.
func (p *Page) Checks() []checkRow {
	var rows []checkRow
	index := map[string]int{}
	for _, checked := range p.s.Journal.Feature().Checks {
		for _, c := range evidence.Checks(checked.Results) {
			if _, ok := index[c.Command]; !ok {
				index[c.Command], rows = len(rows), append(rows, checkRow{Command: c.Command})
			}
			rows[index[c.Command]].add(c)
		}
	}
	return rows
}

func (r *checkRow) add(c evidence.Check) {
	r.Elapsed += c.Elapsed
	switch c.Result {
	case evidence.Passed:
		r.Passed++
	case evidence.Failed:
		r.Failed++
	default:
		r.Other++
	}
}

// Tone is the style sheet's class for a state, result, criterion or severity.
func Tone(word string) string {
	switch word {
	case "done", "noop", "passed", "verified", "proven", "green", "merged":
		return "good"
	case "running", "handoff", "open":
		return "busy"
	case "blocked", "failed", "crash", "lost", "high", "red":
		return "bad"
	case "pending", "skipped", "cancelled", "stopped", "unverified", "low", "checked", "closed":
		return "idle"
	}
	return "warn"
}

// percent rounds a share to what a style sheet needs.
func percent(share float64) float64 { return math.Round(share*100_000) / 1000 }
