package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

// Call is something that waits for a person, with the first way to decide it.
type Call struct {
	// Key stays the same for as long as it is open, and Ask is the label of a text that it cannot do without.
	Key, Ask          string
	Title, Text, Link string
	client.Decision
}

// Calls lists what waits for a person: all about one task, or with "" the first of the feature's.
func (p *Page) Calls(task string) (calls []Call) {
	all := decisions(p.s)
	if task != "" {
		all = slices.DeleteFunc(all, func(d decision) bool { return d.choices[0].sends.Task != task })
	}
	for _, d := range first(all, 2*listLimit) {
		sends := d.choices[0].sends
		calls = append(calls, Call{Key: d.key, Ask: when(!d.choices[0].optional, d.choices[0].ask), Title: Line(d.title), Text: strings.TrimSpace(Clean(d.text())), Decision: sends,
			Link: when(sends.Task != "", p.link(sends.Task))})
	}
	return calls
}

// InTerminal lists the next steps that need a shell.
func (p *Page) InTerminal() (items []item) {
	st := p.s.Status
	if !st.Settled || st.Reason == workflows.ForPause && st.Cause == "" && len(p.s.tasksIn(workflows.TaskBlocked)) == 0 {
		return nil
	}
	for _, next := range p.s.steps(nil) {
		if name, _, _ := strings.Cut(next.command, " "); slices.Contains([]string{"run", "done", "take", "clean"}, name) {
			items = append(items, item{"pawl " + next.withFlag(p.s.featureFlag(), p.s.Folder.Name), next.purpose})
		}
	}
	return items
}

// workerRow is a team or another agent at work.
type workerRow struct {
	Who, Task, Title, Link, Age, Focus, Activity, Silence string
}

// Workers lists who is at work.
func (p *Page) Workers() (rows []workerRow) {
	for _, w := range p.s.workers() {
		rows = append(rows, workerRow{Who: when(w.team > 0, w.label()), Task: w.task, Title: w.title, Link: p.link(w.task),
			Age: w.age(p.s.Now), Focus: w.focus, Activity: w.activity, Silence: w.silence(p.s.Now)})
	}
	return rows
}

// Notes lists the latest notes, each titled with its receipt.
func (p *Page) Notes() (items []item) {
	for _, m := range last(p.s.Status.Messages, listLimit) {
		items = append(items, item{receipt(m), Clean(m.Text)})
	}
	return items
}

// EventRow is one line of the event log.
type EventRow struct{ Time, Type, Text string }

// NewEventRow returns an event's row.
func NewEventRow(e store.Event) EventRow {
	return EventRow{clock(e.Time, time.Now()), Line(e.Type), fit(eventText(e), 300)}
}

// Entry is one feature in the list of all.
type Entry struct {
	State, Tone, Fraction, Spend, Base string
	// Needs says what waits for a person, if anything does.
	Needs    []string
	Share    float64
	ToReview int
}

// NewEntry sums up a status.
func NewEntry(st workflows.Status) Entry {
	s, tasks := Snapshot{Status: st, Now: time.Now()}, count(st.Tasks)
	e := Entry{State: join(" ", s.state(), s.until()), Tone: Tone(string(st.State)), Fraction: tasks.fraction(), Spend: s.spend(),
		Base: s.base(), Share: percent(tasks.share())}
	for _, t := range st.Tasks {
		if t.Level == flow.ToReview && !st.Merged {
			e.ToReview++
		}
	}
	if s.ended() {
		return e
	}
	if st.Gate != nil {
		e.Needs = append(e.Needs, gateName(st.Gate)+" is open")
	}
	for _, q := range first(st.Questions, 2) {
		e.Needs = append(e.Needs, fit(q.Task+" asks: "+q.Text, 120))
	}
	if blocked := s.tasksIn(workflows.TaskBlocked); len(blocked) > 0 {
		e.Needs = append(e.Needs, fit(blocked[0].ID+" is blocked: "+blocked[0].Title, 120)+
			when(len(blocked) > 1, " (and "+counted(len(blocked)-1, "more")+")"))
	}
	if e.Needs == nil && st.Settled {
		e.Needs = []string{cmp.Or(fit(s.detail(), 160), "It goes on when you resume it")}
	}
	return e
}
