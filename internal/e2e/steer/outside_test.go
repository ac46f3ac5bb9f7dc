package steer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/forge/githubtest"
	"github.com/pawl/pawl/internal/notify"
	"github.com/pawl/pawl/workflows"
)

func TestNotifiersFireOncePerChangeAndStallNothing(t *testing.T) {
	w := newWorld(t, `case $task$n in T11) report question "Which?" ;; T21) report blocked "No way" ;; *) edit ;; esac`)
	w.Commit("pawl.yaml", `notify:
  - command: 'echo "$(tr -d "\n")" >> "$OUT/notices"'
  - command: 'while [ -d "$OUT" ]; do sleep 0.2; done'
  - command: 'echo "$(tr -d "\n")" >> "$OUT/retried"; [ "$(wc -l < "$OUT/retried")" -gt 1 ]'
    on: [feature.started]
`)
	plan := w.checklist(2)
	w.run(4, plan, "--gate", "final")
	w.run(4, plan)
	w.Pawl(0, "answer", "That")
	w.run(3, plan)
	w.run(3, plan)
	w.Pawl(0, "retry", "T2")
	w.run(4, plan)
	w.run(4, plan)
	w.Pawl(0, "approve")
	w.Until("the end is told", func() bool {
		return strings.Contains(w.Read("notices"), "feature.done") && strings.Count(w.Read("retried"), "\n") == 2
	})

	var types []string
	for _, notice := range lines[notify.Notice](w, w.Read("notices")) {
		types = append(types, notice.Type)
	}
	assert.ElementsMatch(t, []string{"question.asked", "feature.blocked", "gate.opened", "feature.done"}, types)
	retried := lines[notify.Notice](w, w.Read("retried"))
	assert.NotEmpty(t, retried[0].ID)
	assert.Equal(t, retried[0].ID, retried[1].ID)
}

// remote gives the repository an origin, and returns the origin's path.
func (w world) remote() string {
	path := filepath.Join(w.Root, "remote.git")
	w.Git("init", "--quiet", "--bare", path)
	w.Git("remote", "add", "origin", path)
	return path
}

func (w world) pushed(remote string) bool {
	tip := w.Exec("git", "-C", remote, "rev-parse", "pawl/demo").Stdout
	return strings.TrimSpace(tip) == w.Git("rev-parse", "pawl/demo")
}

func TestPullRequestIsOpenedOnceWithTheEvidence(t *testing.T) {
	w := newWorld(t, `[ "$task" = T1 ] || await go; edit`)
	hub := githubtest.New(t, w.Repo, w.Env)
	remote := hub.Path(githubtest.Upstream)
	plan := w.checklist(2)
	logIn := hub.LogOut()
	assert.Contains(t, w.run(2, plan, "--deliver", "pr").Stderr, "gh auth login")
	assert.Empty(t, w.Read("launches"))

	logIn()
	w.detach(plan, "--deliver", "pr")
	w.launched("T2", 1)
	w.Until("T1 is pushed", func() bool { return w.pushed(remote) })
	assert.Empty(t, hub.Pulls())

	hub.Disconnect()
	w.detach(plan) // an open feature goes on without the network
	w.run(2, plan, "--fresh", "--deliver", "pr")
	hub.Recover()

	w.Signal("go")
	const url = "https://github.com/team/shop/pull/1"
	assert.Equal(t, url, w.done("demo").Delivery.PullRequest)
	pull := hub.Pulls()[0]
	assert.Equal(t, "main", pull.Base)
	assert.Contains(t, pull.Body, "Make part 2")
	assert.Contains(t, pull.Body, "test -f README")

	assert.Contains(t, w.run(0, w.checklist(3)).Stdout, url)
	assert.Len(t, w.Landed(), 3)
	assert.True(t, w.pushed(remote))
	assert.Len(t, hub.Pulls(), 1)

	hub.LogOut()
	w.Pawl(0, "undo", "T3") // needs no login
}

func TestAMergedPullRequestIsMadeAgainOnlyForNewWork(t *testing.T) {
	w := newWorld(t, "edit")
	hub := githubtest.New(t, w.Repo, w.Env)
	w.run(0, w.checklist(1), "--deliver", "pr")
	hub.Merge()

	assert.NotContains(t, w.Pawl(0, "run", "--feature", "demo").Stdout, "pushed")
	assert.Empty(t, hub.Tip(githubtest.Upstream, "pawl/demo"))
	assert.Len(t, hub.Pulls(), 1)

	w.run(0, w.checklist(2))
	assert.Equal(t, w.Git("rev-parse", "pawl/demo"), hub.Tip(githubtest.Upstream, "pawl/demo"))
	assert.Len(t, hub.Pulls(), 2)
}

func TestFailedPushIsReportedOnceAndRetried(t *testing.T) {
	w := newWorld(t, `[ "$task" != T3 ] || await go; edit`)
	remote := w.remote()
	hook := filepath.Join(remote, "hooks", "pre-receive")
	require.NoError(t, os.MkdirAll(filepath.Dir(hook), 0o755))
	require.NoError(t, os.WriteFile(hook, []byte("#!/bin/sh\necho closed for repairs >&2; exit 1\n"), 0o755))
	w.detach(w.checklist(3), "--deliver", "push")
	w.launched("T3", 1)
	w.until("demo", "the push has failed", func(s workflows.Status) bool { return s.Delivery.Error != "" })
	assert.Contains(t, w.Pawl(0, "status").Stdout, "git push")

	require.NoError(t, os.Remove(hook))
	w.Until("the push is tried again", func() bool { return w.pushed(remote) })
	w.Signal("go")
	assert.Empty(t, w.done("demo").Delivery.Error)
	assert.True(t, w.pushed(remote))
	failures := w.told("delivery.failed")
	require.Len(t, failures, 1)
	assert.Contains(t, failures[0], "closed for repairs")
}

func TestBumpParentCommitsThePointerBesideTheParentsCheckout(t *testing.T) {
	w := newWorld(t, "edit")
	w.Commit("pawl.yaml", "bump_parent: true\n")
	plan, parent := w.checklist(1), filepath.Join(w.Root, "parent")
	w.Git("init", "--quiet", "--initial-branch=main", parent)
	w.Git("config", "--global", "user.name", "Test")
	w.Git("config", "--global", "user.email", "test@example.com")
	w.Git("-C", parent, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", w.Repo, "libs/part")
	w.Git("-C", parent, "commit", "--quiet", "--message", "Add the part")
	before := w.Git("-C", parent, "rev-parse", "HEAD")

	w.Repo = filepath.Join(parent, "libs", "part")
	w.run(0, plan)
	w.run(0, plan)
	assert.Equal(t, w.Git("rev-parse", "pawl/demo"), w.Git("-C", parent, "rev-parse", "pawl/demo:libs/part"))
	assert.Equal(t, before, w.Git("-C", parent, "rev-parse", "pawl/demo^"), "one commit, however often it runs")
	assert.Equal(t, before, w.Git("-C", parent, "rev-parse", "HEAD"))
	assert.Empty(t, w.Git("-C", parent, "status", "--porcelain"))
}

func TestCostAndReportAccountForEveryRole(t *testing.T) {
	w := newWorld(t, `case $task/$n in
review-code/*) report done read \
	'"cost_usd":0.25,"findings":[{"severity":"medium","text":"<img src=x onerror=alert(1)>"}]' ;;
A/1) report done "nothing yet" '"cost_usd":0.5' ;;
A/2) edit; report done "<script>alert(2)</script>" '"cost_usd":1' ;;
B/*) edit ;;
esac`)
	manual := []string{"Verify in the browser that it is blue"}
	w.run(0, w.graph("prd.json", story{ID: "A"}, story{ID: "B", Criteria: manual}), "--review", "code")
	costs := decode[evidence.CostReport](w, "cost")
	sums := func(rows []evidence.Cost) map[string]float64 {
		byName := map[string]float64{}
		for _, row := range rows {
			byName[row.Name] = row.USD
		}
		return byName
	}
	assert.Equal(t, map[string]float64{"A": 1.5, "B": 0, "review-code": 0.25}, sums(costs.ByTask))
	assert.Equal(t, map[string]float64{"implement": 1.5, "review": 0.25}, sums(costs.ByRole))
	assert.Equal(t, w.Status().Spend, costs.Total.Spend)
	assert.Regexp(t, `(?m)^\s*B\s.*unknown`, w.Pawl(0, "cost").Stdout)

	page, err := os.ReadFile(strings.TrimSpace(w.Pawl(0, "report").Stdout))
	require.NoError(t, err)
	for _, part := range []string{"<svg", "$1.75", "test -f README", "that it is blue",
		"&lt;img src=x", "&lt;script&gt;alert(2)"} {
		assert.True(t, strings.Contains(string(page), part), part)
	}
	assert.NotRegexp(t, `<img src=x|<script>alert|(src|href)="(https?:)?//`, string(page))
}
