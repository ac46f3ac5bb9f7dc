//go:build real

package real

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/testutil"
)

func ratio(b *testing.B, page, baseline time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(page.Seconds(), "page-s")
	b.ReportMetric(baseline.Seconds(), "baseline-s")
	b.ReportMetric(page.Seconds()/baseline.Seconds(), "ratio")
}

func median(measure func() time.Duration) time.Duration {
	times := make([]time.Duration, 5)
	for i := range times {
		times[i] = measure()
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func timed(action func()) time.Duration {
	began := time.Now()
	action()
	return time.Since(began)
}

// shownAfter is the time from asking for a view to the first frame after all of it has loaded. It must have so many of something.
func (b *browser) shownAfter(address, selector string, atLeast int) time.Duration {
	return median(func() time.Duration {
		b.visit("about:blank")
		b.visit(address)
		b.until(`window.shownAt`, "ms")
		count, _ := strconv.Atoi(b.evaluate(`document.querySelectorAll("` + selector + `").length`))
		require.GreaterOrEqual(b.t, count, atLeast)
		took, err := time.ParseDuration(b.evaluate(`window.shownAt`))
		require.NoError(b.t, err)
		return took
	})
}

func openPage(t testing.TB, r *testutil.Fixture) (*browser, string) {
	b := startBrowser(t)
	b.call("Page.enable", `{}`)
	b.call("Page.addScriptToEvaluateOnNewDocument", `{"source": "addEventListener('load', () => requestAnimationFrame(() => `+
		`setTimeout(() => { window.shownAt = performance.now() + 'ms' })))"}`)
	b.visit(strings.TrimSpace(r.Pawl(0, "web").Stdout))
	b.shows("Latest events")
	return b, b.evaluate("location.href")
}

// runWatched compares a run whose overview is open in Chromium with the same run unseen.
func runWatched(b *testing.B, tasks int, agent string) {
	run := func(watched bool) time.Duration {
		var took time.Duration
		b.Run(fmt.Sprint("watched=", watched), func(b *testing.B) {
			r := testutil.New(b)
			r.Commit("plan.md", testutil.Checklist(tasks))
			r.Agent(`await go; ` + agent + `echo "$task" > last.txt`)
			follower := r.Start(testutil.RunArgs("plan.md", "--check", "true")...)
			r.Until("the first agent is at work", func() bool { return r.Read("launches") != "" })
			var page *browser
			if watched {
				page, _ = openPage(b, r)
			}
			took = timed(func() {
				r.Signal("go")
				require.NoError(b, follower.Wait())
			})
			if watched {
				page.shows("Not merged yet")
			}
		})
		return took
	}
	unseen, watched := run(false), run(true)
	b.Run("ratio", func(b *testing.B) { ratio(b, watched, unseen) })
}

func BenchmarkPageBesideTwentyTasks(b *testing.B)   { runWatched(b, 20, "sleep 2; ") }
func BenchmarkPageBesideThousandTasks(b *testing.B) { runWatched(b, 1000, "") }

func BenchmarkPageOfThousandTasks(b *testing.B) {
	r := testutil.New(b)
	r.Commit("plan.md", testutil.Checklist(1000))
	r.Agent(`echo "$task" > last.txt`)
	_ = r.Start(testutil.RunArgs("plan.md", "--check", "true", "--gate", "final")...).Wait() // it exits 4
	require.NotNil(b, r.Status().Gate)
	page, home := openPage(b, r)
	for _, view := range [][3]string{{"overview", "", "a.row"}, {"graph", "/graph", ".wide .node"}} {
		b.Run(view[0], func(b *testing.B) {
			shown := page.shownAfter(home+view[1], view[2], 1000)
			page.visit("about:blank")
			ratio(b, shown, median(func() time.Duration { return timed(func() { r.Pawl(0, "status") }) }))
		})
	}
}

// BenchmarkPageOfLongDiff adds 10,000 lines of this project's own Go.
func BenchmarkPageOfLongDiff(b *testing.B) {
	r := testutil.New(b)
	sources, err := filepath.Glob("../../*/*.go")
	require.NoError(b, err)
	left := 10_000
	for i := 0; left > 0; i++ {
		text, err := os.ReadFile(sources[i])
		require.NoError(b, err)
		lines := slices.Collect(strings.Lines(string(text)))
		lines = lines[:min(left, len(lines))]
		left -= len(lines)
		require.NoError(b, os.WriteFile(filepath.Join(r.Out, fmt.Sprintf("file%d.go", i)), []byte(strings.Join(lines, "")), 0o600))
	}
	r.Commit("plan.md", testutil.Checklist(1))
	r.Agent(`cp "$OUT"/*.go .`)
	r.Pawl(4, testutil.RunArgs("plan.md", "--check", "true", "--gate", "final")...)
	page, home := openPage(b, r)
	shown := page.shownAfter(home+"/changes", ".added", 10_000)
	page.until(`!!document.querySelector(".file:has(.k) + [data-path='plan.md']")`, "true")
	coloured, err := time.ParseDuration(page.evaluate("performance.now() + 'ms'"))
	require.NoError(b, err)
	b.ReportMetric(coloured.Seconds(), "coloured-s")
	page.visit("about:blank")
	ratio(b, shown, median(func() time.Duration { return timed(func() { r.Pawl(0, "diff") }) }))
}
