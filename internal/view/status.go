package view

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/store"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/workflows"
)

const (
	// maxListedTasks is the most tasks that are all listed.
	maxListedTasks = 100
	// listLimit bounds any other list.
	listLimit = 10
)

// Status writes what `pawl status` shows.
func Status(w io.Writer, s Snapshot) {
	var out sheet
	st := s.Status
	out.line(Line(st.Feature) + ": " + join(" ", s.state(), s.until()))
	if detail := s.detail(); detail != "" {
		out.hang("  ", detail)
	}
	out.line("")
	out.line("Branch    " + join(" at ", Line(st.Branch), evidence.Short(st.Commit)))
	out.base(s)
	out.hang("Tasks     ", count(st.Tasks).String())
	if c := s.criteria(); c.total > 0 {
		out.line("Criteria  " + c.String())
	}
	out.cost(s)
	out.delivery(st.Delivery)
	out.toReview(st.Tasks)
	out.tasks(s)
	out.workers(s)
	out.reservations(st.Tasks)
	out.receipts(st.Messages)
	out.attention(s)
	out.flush(w)
}

// Describe is Status as a text, for the operator. It is empty if the feature's records cannot be read.
func Describe(folder store.Folder, status workflows.Status) string {
	var text strings.Builder
	if s, err := (client.Snapshot{}).Next(folder, status); err == nil {
		Status(&text, Snapshot(s))
	}
	return text.String()
}

func (out *sheet) delivery(d *workflows.DeliveryStatus) {
	if d == nil {
		return
	}
	if text := join("; ", when(d.Pushed != "", "pushed "+evidence.Short(d.Pushed)), d.PullRequest,
		when(d.Error != "", "failed: "+textutil.Line(Clean(d.Error), 600))); text != "" {
		out.hang("Delivery  ", text)
	}
}

func (out *sheet) tasks(s Snapshot) {
	fold := len(s.Status.Tasks) > maxListedTasks
	width := widest(s.Status.Tasks, 40, func(t workflows.TaskStatus) string { return t.ID })
	phases := s.phases()
	from, to := 0, len(phases)
	if fold {
		from, to = window(phases, 2*listLimit)
	}
	if from > 0 {
		out.heading("… " + evidence.Count(from, "earlier phase"))
	}
	for _, p := range phases[from:to] {
		shown := p.tasks
		if fold {
			shown = notable(p)
		}
		out.heading(fit(p.name, columns-12) + "  " + p.fraction())
		for _, t := range shown {
			left := fmt.Sprintf("  %s %s %s  %s", mark(t.State), pad(Line(string(t.State)), 7), pad(Line(t.ID), width),
				fit(t.Title, columns))
			out.line(spread(left, cut(join("  ", s.remark(t), evidence.Short(t.Commit)), 40), columns))
		}
		if len(shown) > 0 {
			out.more(p.total, len(shown), "pawl status --json lists all")
		}
	}
	if to < len(phases) {
		out.heading("… " + evidence.Count(len(phases)-to, "later phase"))
	}
}

// window picks at most n phases, around the current one.
func window(phases []phase, n int) (from, to int) {
	current := slices.IndexFunc(phases, func(p phase) bool { return p.running > 0 })
	if current < 0 {
		current = slices.IndexFunc(phases, func(p phase) bool { return !p.over() })
	}
	if current < 0 {
		current = len(phases) - 1
	}
	n = max(0, min(n, len(phases)))
	from = max(0, min(current-(n-1)/2, len(phases)-n))
	return from, from + n
}

// notable picks the tasks of a long plan that show its progress: the running, the first blocked and the next few.
func notable(p phase) []workflows.TaskStatus {
	room := map[workflows.TaskState]int{workflows.TaskRunning: maxListedTasks, workflows.TaskBlocked: listLimit}
	if p.finished()+p.running+p.blocked > 0 {
		room[workflows.TaskPending] = 5
	}
	var tasks []workflows.TaskStatus
	for _, t := range p.tasks {
		room[t.State]--
		if room[t.State] >= 0 {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

func (out *sheet) workers(s Snapshot) {
	for i, w := range s.workers() {
		if i == 0 {
			out.heading("At work")
		}
		out.line(spread("  "+w.label()+"  "+join("  ", when(w.team > 0, w.task), w.title), w.age(s.Now), columns))
		if w.focus != "" {
			out.line(cut("    focus: "+w.focus, columns))
		}
		if w.activity != "" {
			out.line(spread("    last: "+w.activity, w.silence(s.Now), columns))
		}
		if w.worktree != "" {
			out.verbatim("    worktree: ", w.worktree)
		}
		if w.session != "" {
			out.verbatim("    session: ", w.session)
		}
	}
}

func (out *sheet) reservations(tasks []workflows.TaskStatus) {
	var holders, waiters []string
	for _, t := range tasks {
		if len(t.Holds) > 0 {
			holders = append(holders, t.ID+" holds "+listed(t.Holds, listLimit))
		}
		if t.WaitsFor != "" {
			waiters = append(waiters, t.ID+" waits for "+t.WaitsFor)
		}
	}
	if len(holders)+len(waiters) == 0 {
		return
	}
	out.heading("Reservations")
	for _, text := range slices.Concat(holders, first(waiters, listLimit)) {
		out.hang("  ", Line(text))
	}
	out.more(len(waiters), listLimit, "")
}

func (out *sheet) receipts(messages []workflows.MessageStatus) {
	if len(messages) > 0 {
		out.heading("Notes" + when(len(messages) > listLimit,
			fmt.Sprintf(" (the last %d of %d)", listLimit, len(messages))))
	}
	for _, m := range last(messages, listLimit) {
		out.line(spread("  "+fit(m.Text, columns), cut(receipt(m), 50), columns))
	}
}

func receipt(m workflows.MessageStatus) string {
	if m.State == workflows.Delivered {
		return join(" to ", "delivered", Line(m.DeliveredTo)) +
			when(m.Iteration > 0, fmt.Sprintf(", iteration %d", m.Iteration))
	}
	return join(" for ", "queued", Line(m.Task))
}

// attention writes all that waits for a person, and the commands that deal with it.
func (out *sheet) attention(s Snapshot) {
	st := s.Status
	if st.Gate != nil {
		out.heading(fit(gateName(st.Gate), columns-30) + ": " + evidence.Short(st.Gate.Commit) + " waits for approval")
	}
	for _, q := range st.Questions {
		out.heading(Line(q.Task) + " asks")
		out.hang("  ", q.Text)
	}
	blocked := s.tasksIn(workflows.TaskBlocked)
	for _, t := range first(blocked, listLimit) {
		out.heading(fit(t.ID+" is blocked: "+t.Title, columns))
		for _, line := range wrap(s.explain(t), 1<<20) {
			out.hang("  ", line)
		}
	}
	out.more(len(blocked), listLimit, "blocked")
	manual := s.manual()
	if len(manual) > 0 {
		out.heading("To verify by hand")
	}
	for _, item := range first(manual, 2*listLimit) {
		out.hang("  - ", item.Owner()+": "+item.Text)
	}
	out.more(len(manual), 2*listLimit, "pawl report lists all")
	out.flagged(s)
	out.findings(evidence.Reviews(s.Journal, nil))
	out.next(s, manual)
}

// flagged lists what makes a green result worth less than it looks.
func (out *sheet) flagged(s Snapshot) {
	var lines []string
	for _, t := range s.Status.Tasks {
		if t.Commit != "" && t.Level != flow.ToReview {
			for _, flag := range s.Journal.Of(t.ID).Flags() {
				lines = append(lines, t.ID+": "+flag)
			}
		}
	}
	for _, checked := range s.Journal.Feature().Checks {
		for _, r := range checked.Results {
			if !r.Unenforced && !r.Tolerated {
				continue
			}
			line := "`" + r.Check.String() + "` is red, but only with the failures that the base has"
			if r.Unenforced {
				line = "`" + r.Check.String() + "` is not enforced: it is red on the base and names no tests"
			}
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	if len(lines) > 0 {
		out.heading("Flagged")
	}
	for _, line := range first(lines, listLimit) {
		out.hang("  - ", line)
	}
	out.more(len(lines), listLimit, "pawl report lists all")
}

func (out *sheet) findings(reviews []evidence.Review) {
	if len(reviews) > 0 {
		out.heading("Reviews")
	}
	for _, r := range reviews {
		out.line("  " + r.Reviewer + ": " + r.Verdict() +
			when(len(r.Reworked) > 0, "; "+evidence.Count(len(r.Reworked), "high finding")+" reworked"))
		for _, f := range first(r.Findings, listLimit) {
			if f.Severity == evidence.High {
				out.hang("    high: ", textutil.Line(f.Text, 600))
			}
		}
	}
}
