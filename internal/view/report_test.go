package view

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

func emptyRepo(t *testing.T) git.Repo {
	repo := git.Repo{Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a",
		"GIT_COMMITTER_EMAIL=a@example.com"}}
	require.NoError(t, repo.Do(t.Context(), "init", "-q"))
	return repo
}

func reportIn(t *testing.T, s Snapshot, repo git.Repo) string {
	var page strings.Builder
	require.NoError(t, Report(t.Context(), &page, s, repo))
	return page.String()
}

func reportOf(t *testing.T, s Snapshot) string { return reportIn(t, s, emptyRepo(t)) }

func TestReport(t *testing.T) {
	s, repo := shop(t), emptyRepo(t)
	commit := func(file string) string {
		require.NoError(t, os.WriteFile(filepath.Join(repo.Dir, file), []byte("x\n"), 0o600))
		require.NoError(t, repo.Do(t.Context(), "add", file))
		require.NoError(t, repo.Do(t.Context(), "commit", "-qm", "Add "+file+"\n\nPawl-Feature: shop"))
		sha, err := repo.Resolve(t.Context(), "HEAD")
		require.NoError(t, err)
		return sha
	}
	s.spec.Base, s.status.Commit = commit("README"), commit("cart.go")
	s.note(time.Minute, &store.Checked{Occasion: store.OnPhase, Phase: "Cart",
		Commit:  s.status.Commit,
		Results: []check.Result{{Check: check.Check{Run: "make e2e"}, Passed: true}}})
	s.review("code", agent.Finding{Severity: "medium", Text: "rounding is lossy"})

	page := reportIn(t, s.snapshot(), repo)
	assertHas(t, page, `>Team 1<`, `>Team 2<`, `>review-code<`,
		`class="bad" x="[\d.]+%" width="[\d.]+%"><title>T3`,
		`T2, iteration 2: running`, `<svg viewBox`, `\$0.75`, `Phase checks: Cart`, `rounding is lossy`,
		`(?s)To verify by hand.*It looks right`, `3 attempts failed`, `<code>cart.go</code>`)
	assert.NotContains(t, page, "could not be read")
	assert.NotContains(t, page, "ZgotmplZ")
}

func TestReportOutlivesItsBranch(t *testing.T) {
	assertHas(t, reportOf(t, shop(t).snapshot()), "The branch could not be read", "Add the cart")
}

func TestReportKeepsTextAsTextAndLoadsNothing(t *testing.T) {
	page := reportOf(t, poisoned(t).snapshot())
	assert.Contains(t, page, "&lt;script&gt;alert(1)&lt;/script&gt;")
	assertNoControls(t, page)
	assert.Equal(t, 1, strings.Count(page, "</style>"))
	assert.NotRegexp(t, `<(script|img|link|iframe|object)|@import|url\([^#]|href="[^#]|ZgotmplZ`, page)
	for _, tag := range regexp.MustCompile(`<[^>]*>`).FindAllString(page, -1) {
		assert.NotRegexp(t, `evil|onerror|src=`, regexp.MustCompile(` (title|aria-label)="[^"]*"`).ReplaceAllString(tag, ""))
	}
}

func TestALongWaitLeavesTheWorkItsRoom(t *testing.T) {
	s := newFixture(t, "Cart")
	s.attempt("T1", 1, "", "")
	s.now = s.now.Add(72 * time.Hour)
	s.attempt("T2", 1, "", "")

	line := NewPage(s.snapshot(), nil).Timeline()
	require.Len(t, line.Gaps, 1)
	assert.Equal(t, "3d00h", line.Gaps[0].Label)
	bars := line.Lanes[0].Bars
	require.Len(t, bars, 4)
	assert.Greater(t, bars[0].Width, 40.0)
	assert.InDelta(t, line.Gaps[0].Left+line.Gaps[0].Width, bars[2].Left, 0.01)
	assert.InDelta(t, 100, bars[3].Left+bars[3].Width, 0.01)
	assert.Equal(t, "7 Mar 12:02", line.Ticks[len(line.Ticks)-1])
}

// tangle has a long chain, a wide stage, a web of dependencies, and an extra task.
func tangle(t *testing.T) *fixture {
	s := newFixture(t, "Chain", "Wide", "Web")
	for i := range 300 {
		task := plan.Task{ID: fmt.Sprint("T", i), Title: fmt.Sprint("The task with the number ", i), Phase: i / 100}
		switch {
		case i < 100:
			task.Stage = i
		case i < 200:
			task.Stage = min(i-100, 60) / 3 * 3
		case i > 205:
			task.DependsOn = []string{fmt.Sprint("T", i-1-i%5), fmt.Sprint("T", i-6), "T3"}
		}
		s.task(task, workflows.TaskDone)
	}
	s.status.Tasks = append(s.status.Tasks, workflows.TaskStatus{ID: "fix-1", Phase: 1, State: workflows.TaskPending})
	return s
}

func TestTheGraphOfHundredsKeepsOrderAndRoom(t *testing.T) {
	s := tangle(t)
	for _, g := range NewPage(s.snapshot(), strings.Clone).Graphs() {
		keepsOrderAndRoom(t, s, g)
	}
	page := reportOf(t, s.snapshot())
	for _, id := range []string{"T0", "T150", "fix-1", "T299"} {
		link := regexp.MustCompile(`href="#(task-\d+)"><title>` + id + `\s`).FindStringSubmatch(page)
		require.NotNil(t, link, id)
		assert.Regexp(t, fmt.Sprintf(`<b>%s</b>.*\n.*\n.*id="%s"`, id, link[1]), page, "a node links to its task")
	}
}

func keepsOrderAndRoom(t *testing.T, s *fixture, g graph) {
	require.Len(t, g.Nodes, 301)
	at := map[string]node{}
	for i, n := range g.Nodes {
		at[n.ID] = n
		require.True(t, n.X >= 0 && n.X+n.W <= g.Width && n.Y+n.H <= g.Height, "%s is outside", n.ID)
		for _, o := range g.Nodes[:i] {
			require.False(t, n.X < o.X+o.W && o.X < n.X+n.W && n.Y < o.Y+o.H && o.Y < n.Y+n.H, "%s hides %s", n.ID,
				o.ID)
		}
	}
	for _, task := range s.spec.Plan.Tasks {
		for _, id := range task.DependsOn {
			assert.LessOrEqual(t, at[id].Y, at[task.ID].Y, "%s is above %s", task.ID, id)
		}
	}
	assert.Equal(t, at["T0"].Y, at["T1"].Y, "a chain shares its rows")
	assert.Greater(t, at["fix-1"].Y, at["T199"].Y)
}
