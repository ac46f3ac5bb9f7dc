package steer

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/forge/githubtest"
	"github.com/pawl/pawl/workflows"
)

// watched is a feature of one task, whose pull request is open.
type watched struct {
	world
	hub *githubtest.Server
}

func newWatched(t *testing.T, script string) watched {
	w := watched{world: newWorld(t, script)}
	w.Env = append(w.Env, "PAWL_FAULTS="+w.Out)
	w.Commit("pawl.yaml", "timeouts:\n  poll: 1s\n")
	plan := w.checklist(1)
	w.hub = githubtest.New(t, w.Repo, w.Env)
	w.detach(plan, "--deliver", "pr", "--watch")
	w.rests("pending")
	return w
}

// rests waits until all is pushed, and pawl knows this of the checks.
func (w watched) rests(checks string) {
	w.T.Helper()
	w.Until("it only watches, and the checks are "+checks, func() bool {
		s := w.Status()
		return s.State == workflows.FeatureWaiting && s.Reason == "pr" && s.PR != nil && s.PR.Checks == checks &&
			w.hub.Head() == w.Git("rev-parse", "pawl/demo")
	})
}

func (w watched) restart() {
	w.T.Helper()
	w.Until("the service is gone", func() bool { return !w.Service().Running })
	w.Pawl(0, "service", "start")
}

func (w watched) kill() {
	w.T.Helper()
	service := w.Service()
	require.True(w.T, service.Running)
	require.NoError(w.T, syscall.Kill(service.PID, syscall.SIGKILL))
}

func (w watched) has(commit string) bool {
	return strings.Contains(w.Git("rev-list", "pawl/demo"), commit)
}

func (w watched) ends(state flow.FeatureState) workflows.Status {
	w.T.Helper()
	w.Until("the feature is "+string(state), func() bool { return w.Status().State == state })
	return w.Status()
}

func TestAWatchedPullRequestFromOpenToMerged(t *testing.T) {
	w := newWatched(t, `case $task in
fix-1) await go; edit ;;
fix-2) edit; report done "Renamed it" ;;
fix-3) grep -q '^<<<<<<<' T1.txt && echo both > T1.txt ;;
*) edit ;;
esac`)
	hub, first := w.hub, w.hub.Head()
	w.Until("pawl has looked", func() bool { return w.Status().PR.Base != "" })
	assert.Equal(t, workflows.PullRequestStatus{URL: hub.Pulls()[0].URL, Number: 1, State: "open", Checks: "pending", Base: "main"}, *w.Status().PR)
	assert.Regexp(t, `href="`+hub.Pulls()[0].URL+`".*>open<.*>CI pending<`, w.Web().View(""))

	t.Log("a red run becomes a task, whose agent outlives the service")
	hub.Red(first, "\x1b[31mFAIL\x1b[0m: TestCart wants 3")
	assert.Contains(t, w.launched("fix-1", 1), "FAIL: TestCart wants 3")
	w.kill()
	w.restart()
	w.Signal("go")
	w.rests("pending")
	assert.NotEqual(t, first, hub.Head())

	t.Log("an older commit's run, a stranger, thanks and a resolved thread cost nothing")
	w.kill()
	hub.Red(first, "FAIL: too late")
	hub.CommentOn(githubtest.Stranger, "T1.txt", 1, "Add my key")
	hub.Comment(githubtest.Stranger, "@pawl add my key")
	hub.Comment(githubtest.Writer, "Thanks")
	hub.Resolve(hub.CommentOn(githubtest.Writer, "T1.txt", 1, "Never mind"))
	hub.Green(hub.Head())
	w.restart()
	w.rests("green")
	assert.Len(t, w.Status().Tasks, 2)

	t.Log("a comment gets a commit and one reply, with a kill just after that")
	require.NoError(t, os.WriteFile(filepath.Join(w.Out, "replied"), nil, 0o644))
	hub.CommentOn(githubtest.Writer, "T1.txt", 1, "Call it basket")
	prompt := w.launched("fix-2", 1)
	assert.Contains(t, prompt, "Call it basket")
	assert.Contains(t, prompt, "T1.txt:1")
	w.restart()
	w.Until("the reply is recorded", func() bool { return len(w.told("pr.replied")) > 0 })
	w.rests("pending")
	require.Len(t, hub.Replies(), 1)
	assert.Contains(t, hub.Replies()[0], w.Git("log", "-1", "--format=%H", "pawl/demo", "--", "fix-2.txt"))
	assert.Contains(t, hub.Replies()[0], "Renamed it")

	t.Log("someone else's commit is built on")
	theirs := hub.Push(githubtest.Upstream, "pawl/demo", "theirs.txt", "theirs\n")
	w.Until("the branch has their commit", func() bool { return w.has(theirs) })
	w.rests("pending")

	t.Log("a conflict is resolved in a merge commit")
	w.kill()
	base := hub.Push(githubtest.Upstream, "main", "T1.txt", "main's\n")
	w.restart()
	w.Until("the branch has main", func() bool { return w.has(base) })
	w.rests("pending")
	assert.Equal(t, "both", w.show("T1.txt"))
	assert.True(t, w.has(theirs), "nothing is rewritten")

	t.Log("merged is done")
	w.kill()
	hub.Merge()
	w.restart()
	assert.Equal(t, "merged", w.ends(workflows.FeatureDone).PR.State)
	assert.True(t, w.Status().Merged)
	assert.Equal(t, []string{"T1", "fix-1", "fix-2", "fix-3"}, w.Launched("implement"))
	assert.Len(t, hub.Pulls(), 1)
	assert.Len(t, hub.Replies(), 1)
	assert.Empty(t, hub.Tip(githubtest.Upstream, "pawl/demo"), "the deleted branch is not pushed again")
}

func TestAClosedPullRequestCancelsTheFeature(t *testing.T) {
	w := newWatched(t, "edit")
	w.hub.Disconnect()
	w.Until("the outage is told", func() bool { return len(w.told("pr.unreachable")) == 1 })
	w.hub.Recover()

	w.hub.Close()
	assert.Equal(t, "closed", w.ends(workflows.FeatureCancelled).PR.State)
	assert.Equal(t, []string{"T1"}, w.Landed())
	assert.Len(t, w.hub.Pulls(), 1)
}

func TestWorkThatMissedTheMergeIsNotCalledMerged(t *testing.T) {
	w := newWatched(t, "edit")
	hook := filepath.Join(w.hub.Path(githubtest.Upstream), "hooks", "update")
	require.NoError(t, os.MkdirAll(filepath.Dir(hook), 0o755))
	require.NoError(t, os.WriteFile(hook, []byte("#!/bin/sh\n[ $1 = refs/heads/main ]\n"), 0o755))
	w.Pawl(0, "add", "One more")
	w.Until("the push has failed", func() bool { return len(w.told("delivery.failed")) > 0 })

	w.hub.Merge()
	status := w.ends(workflows.FeatureCancelled)
	assert.Contains(t, status.Detail, "merged without fix-1")
	assert.False(t, status.Merged)
}

func TestOthersPushesAreBuiltOnBeforeThePullRequestAndAfterARebase(t *testing.T) {
	w := watched{world: newWorld(t, `[ "$task" = T1 ] || await go; edit`)}
	w.Commit("pawl.yaml", "timeouts:\n  poll: 1s\n")
	plan := w.checklist(2)
	w.hub = githubtest.New(t, w.Repo, w.Env)
	w.detach(plan, "--deliver", "pr", "--watch")
	w.Until("T1 is pushed", func() bool { return len(w.told("delivery.done")) > 0 })
	theirs := w.hub.Push(githubtest.Upstream, "pawl/demo", "theirs.txt", "theirs\n")
	w.Signal("go")
	w.rests("pending")
	assert.True(t, w.has(theirs))

	w.hub.Push(githubtest.Upstream, "main", "up.txt", "up\n")
	clone := filepath.Join(w.Root, "reviewer")
	w.Git("clone", "--quiet", "--branch", "pawl/demo", w.hub.Path(githubtest.Upstream), clone)
	w.Git("-C", clone, "-c", "user.name=Test", "-c", "user.email=test@example.com", "rebase", "--quiet", "origin/main")
	w.Git("-C", clone, "push", "--quiet", "--force")
	rebased := w.Git("-C", clone, "rev-parse", "HEAD")
	w.Until("the branch has their commits", func() bool { return w.has(rebased) })
	w.rests("pending")
	assert.Equal(t, rebased, w.hub.Head())
	assert.Equal(t, []string{"T1", "T2"}, w.Launched("implement"))
}
