package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/view"
)

// These bound what a page holds of a log. Its usual view has the end of each of the latest runs, so that a long output
// hides no attempt. From there it can be read whole, a part at a time.
const (
	runsShown, linesOfARun = 40, 200
	linesInPart            = 1000
	longestLine            = 4 << 10
)

// run is what one agent or check wrote, or the end of that.
type run struct {
	// Start is its first line's place in the log, and Omitted counts its lines that are not kept.
	Start, Omitted int
	lines          []client.LogLine
}

// step is one thing that an agent did, or lines of output that belong together.
type step struct{ Class, Text string }

type stepsView struct {
	task
	Runs  []*run
	Parts pager
	// Whole says that this is a part of the whole log, and not its usual view.
	Whole bool
}

// excerpt keeps what is shown of a log as that grows.
type excerpt struct {
	whole       bool
	from, total int
	runs        []*run
}

func (e *excerpt) add(line client.LogLine) {
	at := e.total
	e.total++
	if e.whole && (at < e.from || at >= e.from+linesInPart) {
		return
	}
	if n := len(e.runs); n == 0 || e.runs[n-1].lines[0].Source != line.Source || e.runs[n-1].lines[0].Iteration != line.Iteration {
		e.runs = append(e.runs, &run{Start: at})
	}
	r := e.runs[len(e.runs)-1]
	line.Text = strings.Clone(textutil.Cut(line.Text, longestLine))
	r.lines = append(r.lines, line)
	if !e.whole && len(r.lines) > linesOfARun {
		r.lines, r.Omitted = r.lines[1:], r.Omitted+1
	}
	if !e.whole && len(e.runs) > runsShown {
		e.runs = e.runs[1:]
	}
}

// taskSteps shows each attempt's agent and checks, as they write.
func taskSteps(r *http.Request) featureScreen {
	e := excerpt{whole: r.URL.Query().Has("from"), from: number(r, "from")}
	var read func() error
	return func(_ context.Context, f *feature) (drawing, error) {
		t, err := f.task(r)
		if err != nil {
			return drawing{}, err
		}
		if read == nil {
			opened, err := f.client.ReadLogs(t.ID, e.add)
			if err != nil {
				return drawing{}, err
			}
			read = opened
		}
		if err := read(); err != nil {
			return drawing{}, err
		}
		return draw(f.site, "steps", f.title(t.Name), stepsView{task: t, Runs: e.runs, Parts: e.pager(r), Whole: e.whole})
	}
}

func (e *excerpt) pager(r *http.Request) (p pager) {
	from := min(e.from, e.total)
	if len(e.runs) > 0 {
		from = e.runs[0].Start
	}
	if from > 0 {
		p.Before = with(r, "from", max(0, from-linesInPart))
	}
	if to := from + linesInPart; e.whole && to < e.total {
		p.After = with(r, "from", to)
	}
	if e.whole {
		p.Label = fmt.Sprintf("From line %d of %d", from+1, e.total)
	}
	return p
}

// Heading names the run.
func (r *run) Heading() string {
	head := r.lines[0]
	if head.Iteration == 0 {
		return textutil.Line(head.Source, 200)
	}
	return fmt.Sprintf("Iteration %d, %s", head.Iteration, textutil.Line(head.Source, 200))
}

// Steps are its lines, with each stretch of output as one.
func (r *run) Steps() (all []step) {
	for lines := r.lines; len(lines) > 0; {
		class := lines[0].Kind
		n := max(1, leading(lines, func(line client.LogLine) bool { return line.Kind == client.LogOutput }))
		texts := make([]string, n)
		for i, line := range lines[:n] {
			texts[i] = strings.TrimRight(view.Clean(line.Text), "\n")
		}
		if class == client.LogEnding {
			how, _, _ := strings.Cut(strings.TrimPrefix(texts[0], "attempt "), ":")
			class += " " + view.Tone(how)
		}
		all, lines = append(all, step{class, strings.Join(texts, "\n")}), lines[n:]
	}
	return all
}

// leading counts the values at the start that fit.
func leading[T any](values []T, fits func(T) bool) int {
	if n := slices.IndexFunc(values, func(value T) bool { return !fits(value) }); n >= 0 {
		return n
	}
	return len(values)
}
