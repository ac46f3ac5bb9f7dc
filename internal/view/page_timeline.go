package view

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/store"
)

// timeline shows who worked when. Positions are percentages of its width.
type timeline struct {
	Lanes []lane
	// Ticks are times at even steps.
	Ticks []string
	// Gaps are the long times in which nothing ran, drawn short.
	Gaps []stretch
	// Omitted counts the earlier runs that are not drawn.
	Omitted int
}

type lane struct {
	Name string
	Bars []stretch
	// order puts teams first, by number.
	order int
}

type stretch struct {
	Left, Width      float64
	Label, Tip, Tone string
	from, to         time.Time
}

// Right is where the stretch ends.
func (s stretch) Right() float64 { return percent((s.Left + s.Width) / 100) }

const otherLanes, branchLane = 1 << 20, 1 << 21

// Timeline shows who worked when.
func (p *Page) Timeline() timeline {
	var t timeline
	if p.MostRuns > 0 {
		t.Omitted = max(0, len(p.s.Journal.Feature().Launches)-p.MostRuns)
	}
	t.Lanes = lanes(p.s, t.Omitted)
	var all []stretch
	for _, l := range t.Lanes {
		all = append(all, l.Bars...)
	}
	if len(all) == 0 {
		return t
	}
	axis := newAxis(all)
	for _, l := range t.Lanes {
		for i := range l.Bars {
			axis.place(&l.Bars[i])
			l.Bars[i].Width = max(l.Bars[i].Width, 0.2) // enough to be seen
			if l.Bars[i].Width < 2.5 {
				l.Bars[i].Label = ""
			}
		}
	}
	for _, gap := range axis.gaps {
		axis.place(&gap)
		gap.Label = duration(gap.to.Sub(gap.from))
		gap.Tip = "Nothing ran for " + gap.Label
		t.Gaps = append(t.Gaps, gap)
	}
	layout := time.TimeOnly
	if axis.end.Local().Format(time.DateOnly) != axis.start.Local().Format(time.DateOnly) {
		layout = "2 Jan 15:04"
	}
	const ticks = 5
	for i := range ticks + 1 {
		t.Ticks = append(t.Ticks, axis.timeAt(float64(i)/ticks).Local().Format(layout))
	}
	return t
}

// lanes turns the journal into a bar per agent run and per run of checks, from after the first omitted agent runs.
func lanes(s Snapshot, omitted int) []lane {
	var all []lane
	add := func(launch *store.Launched, bar stretch) {
		l := lane{Name: "Branch checks", order: branchLane}
		if launch != nil && launch.Role == store.Implement {
			l = lane{Name: fmt.Sprintf("Team %d", launch.Team), order: launch.Team}
		} else if launch != nil {
			l = lane{Name: Line(launch.Task), order: otherLanes}
		}
		at := slices.IndexFunc(all, func(other lane) bool { return other.Name == l.Name })
		if at < 0 {
			at, all = len(all), append(all, l)
		}
		all[at].Bars = append(all[at].Bars, bar)
	}
	launches := 0
	runs := map[string]int{} // how many of each task's have been met
	for _, record := range s.Journal.Feature().Records {
		task := record.Head().Task
		switch r := record.(type) {
		case *store.Launched:
			if launches++; launches > omitted {
				add(r, agentBar(s, s.Journal.Of(task), runs[task]))
			}
			runs[task]++
		case *store.Checked:
			var launch *store.Launched
			if runs[task] > 0 {
				launch = s.Journal.Of(task).Runs[runs[task]-1].Launch
			}
			if len(r.Results) > 0 && (omitted == 0 || launches > omitted) {
				add(launch, checkBar(r))
			}
		}
	}
	slices.SortStableFunc(all, func(a, b lane) int { return a.order - b.order })
	return all
}

func agentBar(s Snapshot, h store.History, run int) stretch {
	launch := h.Runs[run].Launch
	bar := stretch{from: launch.Time, to: s.Now, Label: when(launch.Role == store.Implement, Line(launch.Task))}
	outcome, detail := "running", ""
	if r := h.Runs[run].Return; r != nil {
		outcome, detail, bar.to = string(r.Outcome.Kind), Money(cost.Spend{}.Plus(r.Outcome.Usage.Spend())), r.Time
		// An agent may have ended long before a stopped service came back to note it.
		if o := r.Outcome; !o.Started.IsZero() && !o.Ended.IsZero() {
			bar.from, bar.to = o.Started, o.Ended
		}
	}
	for _, failed := range h.Runs[run].Failures {
		outcome, detail = "failed", join(", ", fit(failed.Reason, 200), detail)
	}
	if outcome == "running" && (launch != h.Launch || s.ended() || s.Status.Settled) {
		outcome, bar.to = "stopped", bar.from
	}
	bar.Tone = Tone(outcome)
	bar.Tip = Line(launch.Task) + when(launch.Iteration > 0, fmt.Sprintf(", iteration %d", launch.Iteration)) + ": " +
		join(", ", Line(outcome), detail, preciseDuration(bar.to.Sub(bar.from)))
	return bar
}

func checkBar(checked *store.Checked) stretch {
	bar := stretch{from: checked.Time, to: checked.Time, Tone: "check"}
	for _, result := range checked.Results {
		bar.from = bar.from.Add(-result.Elapsed)
	}
	outcome := "passed"
	if slices.ContainsFunc(checked.Results, check.Result.Red) {
		outcome, bar.Tone = "failed", "check red"
	}
	bar.Tip = fmt.Sprintf("Checks (%s): %s, %s", Line(cmp.Or(checked.Task, checked.Occasion)), outcome,
		preciseDuration(bar.to.Sub(bar.from)))
	return bar
}

// axis maps times to positions. A gate can wait for days, which would leave the work no room, so long gaps shrink.
type axis struct {
	start, end time.Time
	gaps       []stretch
	// short is the length at which each gap is drawn.
	short time.Duration
}

func newAxis(bars []stretch) axis {
	slices.SortFunc(bars, func(a, b stretch) int { return a.from.Compare(b.from) })
	a := axis{start: bars[0].from, end: bars[0].from}
	var gaps []stretch
	var idle time.Duration
	for _, bar := range bars {
		if bar.from.After(a.end) {
			gaps, idle = append(gaps, stretch{from: a.end, to: bar.from}), idle+bar.from.Sub(a.end)
		}
		if bar.to.After(a.end) {
			a.end = bar.to
		}
	}
	busy := max(a.end.Sub(a.start)-idle, time.Second)
	a.gaps = slices.DeleteFunc(gaps, func(gap stretch) bool {
		return gap.to.Sub(gap.from) < max(busy/8, 10*time.Second)
	})
	a.short = busy / time.Duration(max(16, 4*len(a.gaps)))
	return a
}

// share returns how far along the axis a time is, from 0 to 1.
func (a axis) share(t time.Time) float64 { return a.offset(t) / max(a.offset(a.end), 1) }

func (a axis) offset(t time.Time) float64 {
	offset := float64(t.Sub(a.start))
	for _, gap := range a.gaps {
		length := float64(gap.to.Sub(gap.from))
		offset -= min(1, max(0, float64(t.Sub(gap.from))/length)) * (length - float64(a.short))
	}
	return offset
}

func (a axis) timeAt(share float64) time.Time {
	at := func(ms int) time.Time { return a.start.Add(time.Duration(ms) * time.Millisecond) }
	span := int(a.end.Sub(a.start).Milliseconds())
	return at(sort.Search(span, func(ms int) bool { return a.share(at(ms)) >= share }))
}

func (a axis) place(s *stretch) {
	s.Left, s.Width = percent(a.share(s.from)), percent(max(0, a.share(s.to)-a.share(s.from)))
}
