package view

import (
	"bufio"
	"cmp"
	"context"
	"embed"
	"html/template"
	"io"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/flow"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

//go:embed report.html report.css
var reportFiles embed.FS

// reportTemplate is parsed on first use, since every command pays for what a package does at start.
var reportTemplate = sync.OnceValues(func() (*template.Template, error) {
	return template.New("report.html").Funcs(template.FuncMap{
		"short": evidence.Short, "money": Money, "count": evidence.Count, "duration": preciseDuration, "amount": amount,
		"share": func(part, whole float64) float64 { return percent(part / max(whole, 1e-9)) },
		"tone":  tone, "resultTone": func(r evidence.Result) string { return tone(string(r)) },
	}).ParseFS(reportFiles, "report.html", "report.css")
})

// page is what the report's template shows. Its texts are clean, and the template escapes them.
type page struct {
	Feature, Title, Branch, Commit string
	State, Tone, Detail, Written   string
	PullRequest, Base              string
	Figures                        []figure
	Waiting                        []item
	Manual                         []evidence.ManualItem
	Timeline                       timeline
	Graph                          graph
	// Evidence is nil, and Missing says why, where git no longer has the branch.
	Evidence          *evidence.Evidence
	Missing           string
	Reviews           []evidence.Review
	Decisions         []evidence.Decision
	Flagged, ToReview []taskRow
	Checks            []checkRow
	Cost              evidence.CostReport
	Costs             []costTable
	CostNotes         string
	Phases            []phaseRows
}

// figure is a headline number. Share is negative where it is no part of a whole.
type figure struct {
	Label, Value, Note string
	Share              float64
}

// item is a text with a title: something that waits for a person, or a failure.
type item struct{ Title, Text string }

// checkRow sums up every run of one command.
type checkRow struct {
	Command               string
	Passed, Failed, Other int
	Elapsed               time.Duration
}

type phaseRows struct {
	Name, Fraction string
	Open           bool
	Tasks          []taskRow
}

type taskRow struct {
	evidence.Task
	// Anchor is the task's place in the page. It is a number, since an id can be any text.
	Anchor              int
	State, Mark, Remark string
	Cost, Blocked       string
	Finished            bool
	Failures            []item
}

// Report writes one HTML page on the feature. It needs no script and loads nothing.
func Report(ctx context.Context, w io.Writer, s Snapshot, repo git.Repo) error {
	t, err := reportTemplate()
	if err != nil {
		return err
	}
	st := s.Status
	p := page{Feature: Line(st.Feature), Branch: Line(st.Branch), Commit: st.Commit, Base: s.base(),
		State: join(" ", s.state(), s.until()),
		Tone:  tone(string(st.State)), Detail: when(!s.ended(), Line(st.Detail)),
		Written: s.Now.Local().Format("2 Jan 2006, 15:04 MST"), Waiting: s.waiting(), Manual: s.manual(),
		Timeline: newTimeline(s), Graph: newGraph(s), Reviews: evidence.Reviews(s.Journal, nil),
		Decisions: evidence.Decisions(s.Journal),
		Checks:    checkRows(s.Journal),
		Cost:      evidence.Costs(s.Journal)}
	p.Costs, p.CostNotes = costTables(p.Cost, listLimit+2), costNotes(p.Cost)
	if st.Delivery != nil {
		p.PullRequest = Line(st.Delivery.PullRequest)
	}
	if s.Spec != nil && s.Spec.Plan != nil {
		p.Title = Line(s.Spec.Plan.Title)
		tip := cmp.Or(st.Commit, s.Folder.BranchRef())
		p.Evidence, err = evidence.Gather(ctx, repo, s.Folder, s.Spec.Base, tip)
		if err != nil {
			p.Missing = Line(err.Error())
		}
	}
	p.addTasks(s)
	p.addFigures(s)
	buffered := bufio.NewWriter(w)
	err = t.Execute(buffered, p)
	if err != nil {
		return err
	}
	return buffered.Flush()
}

func (p *page) addTasks(s Snapshot) {
	records, anchor := s.records(), 0
	costs := map[string]string{}
	for _, row := range p.Cost.ByTask {
		costs[row.Name] = Money(row.Spend)
	}
	for _, phase := range s.phases() {
		rows := phaseRows{Name: phase.name, Fraction: phase.fraction(), Open: len(s.Status.Tasks) <= maxListedTasks}
		for _, t := range phase.tasks {
			anchor++
			row := taskRow{Task: records.Task(t.ID, client.Finished(t)), Anchor: anchor, State: Line(string(t.State)),
				Mark: mark(t.State), Remark: s.remark(t), Cost: costs[Line(t.ID)], Finished: client.Finished(t)}
			row.Title, row.Commit = Line(t.Title), t.Commit
			if t.State == workflows.TaskBlocked {
				row.Blocked = Clean(s.explain(t))
			}
			for _, failure := range last(s.Journal.Of(t.ID).Failures, listLimit) {
				row.Failures = append(row.Failures, item{Line(failure.Reason),
					strings.TrimSpace(Clean(failure.Excerpt))})
			}
			rows.Tasks = append(rows.Tasks, row)
			if t.Level == flow.ToReview {
				p.ToReview = append(p.ToReview, row)
			} else if len(row.Flags) > 0 {
				p.Flagged = append(p.Flagged, row)
			}
		}
		p.Phases = append(p.Phases, rows)
	}
}

func (p *page) addFigures(s Snapshot) {
	tasks := count(s.Status.Tasks)
	p.Figures = append(p.Figures, figure{"Tasks", tasks.fraction(),
		cmp.Or(join(", ", counted(tasks.noop, "needed no change"), tasks.rest()),
			"in "+evidence.Count(len(p.Phases), "phase")),
		percent(tasks.share())})
	if c := s.criteria(); c.total > 0 {
		p.Figures = append(p.Figures, figure{"Criteria met", tally{done: c.met, total: c.total}.fraction(),
			c.rest(), percent(float64(c.met) / float64(c.total))})
	}
	// The amount is the headline, and what qualifies it goes in the small print.
	spend := s.Status.Spend
	value, qualifier := Money(spend), ""
	if bare := Money(cost.Spend{USD: spend.USD, Estimated: spend.Estimated}); strings.HasPrefix(value, bare) {
		value, qualifier = bare, strings.TrimSpace(strings.TrimPrefix(value, bare))
	}
	p.Figures = append(p.Figures,
		figure{"Cost", value, join("; ", qualifier, "budget "+evidence.Dollars(s.Status.BudgetUSD)),
			percent(s.budgetUsed())},
		figure{"Time", duration(s.span()), duration(p.Cost.Total.Elapsed) + " in " +
			evidence.Count(p.Cost.Total.Runs, "agent run"), -1})
	if p.Evidence != nil {
		files, lines, _ := strings.Cut(p.Evidence.Diff.String(), ", ")
		p.Figures = append(p.Figures, figure{"Changes", files, lines + " lines", -1})
	}
}

func (s Snapshot) waiting() []item {
	var items []item
	for _, d := range first(decisions(s), 2*listLimit) {
		items = append(items, item{Line(d.title), strings.TrimSpace(Clean(d.text()))})
	}
	return items
}

func checkRows(journal *store.Journal) []checkRow {
	var rows []checkRow
	index := map[string]int{}
	for _, checked := range journal.Feature().Checks {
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

// tone is the style sheet's class for a state, result, criterion or severity.
func tone(word string) string {
	switch word {
	case "done", "noop", "passed", "verified":
		return "good"
	case "running", "handoff":
		return "busy"
	case "blocked", "failed", "crash", "lost", "high":
		return "bad"
	case "pending", "skipped", "cancelled", "stopped", "unverified", "low":
		return "idle"
	}
	return "warn"
}

// percent rounds a share to what a style sheet needs.
func percent(share float64) float64 { return math.Round(share*100_000) / 1000 }
