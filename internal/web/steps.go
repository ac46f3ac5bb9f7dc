package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/view"
)

const (
	// stepsInPart and longestStep bound what a page holds of a log.
	stepsInPart, longestStep = 1000, 4 << 10
)

// run is what one agent or check wrote.
type run struct {
	ID, Heading string
	Steps       []step
}

// step is one thing that an agent did, or lines of output that belong together.
type step struct{ Class, Text string }

type stepsView struct {
	task
	Runs []run
	// Steps pages them, and Latest leads back to the end. It is empty there.
	Steps  pager
	Latest string
}

// window keeps stepsInPart lines of a log: those from a place on, or without one the latest.
type window struct {
	fixed       bool
	from, total int
	lines       []client.LogLine
}

func (w *window) add(line client.LogLine) {
	line.Text = textutil.Cut(line.Text, longestStep)
	w.total++
	switch {
	case !w.fixed && len(w.lines) == stepsInPart:
		w.lines, w.from = append(w.lines[1:], line), w.from+1
	case w.total > w.from && len(w.lines) < stepsInPart:
		w.lines = append(w.lines, line)
	}
}

// taskSteps shows each attempt's agent and checks, as they write.
func taskSteps(r *http.Request) featureScreen {
	w := window{fixed: r.URL.Query().Has("from"), from: number(r, "from")}
	var read func() error
	return func(_ context.Context, f *feature) (drawing, error) {
		t, err := f.task(r)
		if err == nil && read == nil {
			read, err = f.client.ReadLogs(t.ID, w.add)
		}
		if err == nil {
			err = read()
		}
		if err != nil {
			return drawing{}, err
		}
		v, to := stepsView{task: t, Runs: runs(w.lines)}, w.from+len(w.lines)
		if w.from > 0 {
			v.Steps.Before = with(r, "from", max(0, min(w.from, w.total)-stepsInPart))
		}
		if to < w.total {
			v.Steps.After = with(r, "from", to)
		}
		if len(w.lines) > 0 && len(w.lines) < w.total {
			v.Steps.Label = fmt.Sprintf("Lines %d to %d of %d", w.from+1, to, w.total)
		}
		if w.fixed {
			v.Latest = f.TaskLink("steps", t.ID)
		}
		return draw(f.site, "steps", f.title(t.Name), v)
	}
}

func runs(lines []client.LogLine) (all []run) {
	for len(lines) > 0 {
		head := lines[0]
		n := leading(lines, func(line client.LogLine) bool { return line.Source == head.Source && line.Iteration == head.Iteration })
		heading := textutil.Line(head.Source, 200)
		if head.Iteration > 0 {
			heading = fmt.Sprintf("Iteration %d: %s", head.Iteration, heading)
		}
		all, lines = append(all, run{ID: elementID(heading, strconv.Itoa(len(all))), Heading: heading, Steps: steps(lines[:n])}), lines[n:]
	}
	return all
}

func steps(lines []client.LogLine) (all []step) {
	for len(lines) > 0 {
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
