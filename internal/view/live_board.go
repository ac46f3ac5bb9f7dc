package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/workflows"
)

const (
	barCells = 16
	// quietAfter is the silence after which a team's last activity stands out.
	quietAfter = 5 * time.Minute
)

// canvas draws a board at one width.
type canvas struct {
	theme
	*board
	width int
}

// draw lays the board out in at most height lines. Teams come first for room, then phases, then events.
func (c canvas) draw(events []store.Event, height int) []string {
	head := c.head()
	room := height - len(head)
	// Each section costs one blank line. A few phases and events are kept from the teams' details.
	phases := 0
	if len(c.phases) > 1 {
		phases = min(len(c.phases), 3) + 1
	}
	teams := c.teams(min(room-1-min(phases, 2), max(len(c.workers), 1, room-1-phases-3)))
	room -= len(spaced(teams))
	var shown []string
	if phases > 0 {
		shown = c.phaseRows(min(room-1, max(phases-1, (room-1)/2)))
		room -= len(spaced(shown))
	}
	return first(slices.Concat(head, spaced(shown), spaced(teams), spaced(c.eventRows(last(events, room-1)))), height)
}

func spaced(lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	return append([]string{""}, lines...)
}

func (c canvas) head() []string {
	style := map[workflows.State]lipgloss.Style{workflows.FeatureRunning: c.busy, workflows.FeatureWaiting: c.warn,
		workflows.FeatureBlocked: c.bad, workflows.FeatureDone: c.good}[c.Status.State]
	lines := []string{spread(c.strong.Render(fit(c.Status.Feature, c.width))+"  "+c.faint.Render(fit(c.Status.Branch,
		c.width)),
		join("  ", style.Render(c.state()), when(c.span > 0, c.faint.Render(duration(c.span)))), c.width)}
	gauge := func(label string, style lipgloss.Style, share float64, text string) {
		lines = append(lines, pad(label, 10)+c.bar(style, share, barCells)+"  "+text)
	}
	gauge("Tasks", c.good, c.tasks.share(), join(", ", c.tasks.fraction(), counted(c.tasks.noop, "noop"),
		c.tasks.rest()))
	if k := c.criteria; k.total > 0 {
		gauge("Criteria", c.good, float64(k.met)/float64(k.total),
			join(", ", fmt.Sprintf("%d/%d met", k.met, k.total), k.rest()))
	}
	style = c.busy
	if c.budgetUsed() >= 0.8 {
		style = c.warn
	}
	gauge("Spend", style, c.budgetUsed(), c.spend())
	// The view covers what `pawl run` said before it started, and a wrong account is costly to miss.
	if c.billing != "" {
		lines = append(lines, pad("Agent", 10)+c.faint.Render(fit(c.billing, c.width)))
	}
	if notes := c.Status.Messages; len(notes) > 0 {
		note := notes[len(notes)-1]
		lines = append(lines, spread(pad("Note", 10)+fit(note.Text, c.width),
			c.faint.Render(cut(receipt(note), c.width/2)),
			c.width))
	}
	return lines
}

func (c canvas) phaseRows(height int) []string {
	from, to := window(c.phases, height)
	shown := c.phases[from:to]
	names := widest(shown, max(8, c.width-48), func(p phase) string { return p.name })
	var lines []string
	for i, p := range shown {
		style, sign := c.faint, "·"
		switch {
		case p.blocked > 0:
			style, sign = c.bad, "✗"
		case p.over():
			style, sign = c.good, "✓"
		case p.running+p.finished() > 0:
			style, sign = c.busy, "▸"
		}
		beyond := join(", ", when(i == 0, counted(from, "before")),
			when(i == len(shown)-1, counted(len(c.phases)-to, "after")))
		lines = append(lines, spread(fmt.Sprintf("%s %s  %s  %s", style.Render(sign), pad(p.name, names),
			c.bar(c.good, p.share(), 10), join(", ", p.fraction(), p.rest())),
			when(beyond != "", c.faint.Render(beyond)), c.width))
	}
	return lines
}

// teams gives each worker three lines, two or one, as room allows.
func (c canvas) teams(height int) []string {
	labels := widest(c.workers, 16, worker.label) + 2
	ids := widest(c.workers, 20, func(w worker) string { return when(w.team > 0, w.task) })
	var lines []string
	for detail := 3; detail >= 1; detail-- {
		lines = nil
		for _, w := range first(c.workers, height+1) {
			lines = append(lines, c.worker(w, labels, ids, detail)...)
		}
		if len(lines) <= height {
			break
		}
	}
	if len(lines) > height && height > 0 {
		lines[height-1] = c.faint.Render(fmt.Sprintf("… and %d more at work", len(c.workers)-height+1))
	}
	return first(append(lines, c.queue()...), height)
}

func (c canvas) worker(w worker, labels, ids, detail int) []string {
	style := c.faint
	if !w.seen.IsZero() && c.Now.Sub(w.seen) > quietAfter {
		style = c.warn
	}
	silence, indent := when(!w.seen.IsZero(), style.Render(w.silence(c.Now))), strings.Repeat(" ", labels)
	task := c.busy.Render(pad(w.label(), labels)) + when(w.team > 0, c.strong.Render(pad(w.task, ids))+"  ")
	if detail == 1 {
		return []string{spread(task+fit(w.title, c.width/4)+"  "+c.faint.Render(w.activity), silence, c.width)}
	}
	lines := []string{spread(task+fit(w.title, c.width), w.age(c.Now), c.width)}
	if detail == 3 && w.focus != "" {
		lines = append(lines, indent+c.faint.Render("focus ")+fit(w.focus, c.width))
	}
	if w.activity != "" {
		lines = append(lines, spread(indent+c.faint.Render("last  ")+w.activity, silence, c.width))
	}
	return lines
}

// queue says what goes on with no agent: tasks that land, await green or wait for a reservation, or pawl's own work.
func (c canvas) queue() []string {
	text := strings.Join(c.queued, "; ")
	if text == "" && len(c.workers) == 0 && c.Status.State == workflows.FeatureRunning {
		text = c.Status.Detail
	}
	if text == "" {
		return nil
	}
	return []string{c.faint.Render(fit(text, c.width))}
}

func (c canvas) eventRows(events []store.Event) []string {
	var lines []string
	for _, e := range events {
		style := c.plain
		switch _, what, _ := strings.Cut(e.Type, "."); {
		case what == "failed" || what == "blocked":
			style = c.bad
		case what == "done" || what == "passed" || what == "approved":
			style = c.good
		case e.Attention || strings.HasSuffix(e.Type, "warning"):
			style = c.warn
		}
		e.Text = textutil.Cut(e.Text, 2000)
		lines = append(lines, c.faint.Render(e.Time.Local().Format(time.TimeOnly))+" "+style.Render(pad(Line(e.Type),
			17))+
			" "+fit(eventText(e), c.width))
	}
	return lines
}

// queued describes each task that is under way with no team.
func (s Snapshot) queued() []string {
	var texts []string
	for _, t := range s.Status.Tasks {
		if t.State == workflows.TaskRunning && t.Team == 0 || t.WaitsFor != "" || t.Taken {
			t.Attempts, t.Continuations = 0, 0
			texts = append(texts, t.ID+" "+s.remark(t))
			if len(texts) == listLimit {
				break
			}
		}
	}
	return texts
}
