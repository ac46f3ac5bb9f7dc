package steer

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pawl/pawl/internal/forge/githubtest"
	"github.com/pawl/pawl/workflows"
)

const stackAgent = `echo "$task" > "$PAWL_FEATURE.txt"`

func newProposing(t *testing.T, script string) watched {
	w := watched{world: newWorld(t, script)}
	w.Commit("pawl.yaml", "timeouts:\n  poll: 1s\n")
	w.Commit("lower.md", "- [ ] Lay the ground\n")
	w.checklist(1)
	w.hub = githubtest.New(t, w.Repo, w.Env)
	return w
}

// newStacked has the pull request 1 of lower, and on it the pull request 2 of demo.
func newStacked(t *testing.T, watch bool) watched {
	w := newProposing(t, stackAgent)
	w.run(0, "lower.md", "--name", "lower", "--deliver", "pr")
	if watch {
		w.detach("plan.md", "--base", "pawl/lower", "--deliver", "pr", "--watch")
		w.rests("pending")
	} else {
		w.run(0, "plan.md", "--base", "pawl/lower", "--deliver", "pr")
	}
	assert.Equal(t, "pawl/lower", w.hub.Pulls()[1].Base)
	return w
}

func (w watched) sees(base string) {
	w.T.Helper()
	w.Until("pawl sees the base "+base, func() bool { return w.Status().PR.Base == base })
}

func TestAStackedPullRequestFollowsItsBaseWithNoFetch(t *testing.T) {
	w := newStacked(t, true)
	w.hub.MergeNumber(1)
	w.sees("main")
	assert.Equal(t, "main", w.hub.Pulls()[1].Base)

	t.Log("a person's choice of a live branch stands, and a merge there is not one into main")
	w.Git("push", "--quiet", "origin", "main:refs/heads/release")
	w.hub.Retarget("release")
	w.sees("release")
	w.hub.Merge()
	w.Git("pull", "--quiet", "origin", "main")
	assert.False(t, w.ends(workflows.FeatureDone).Merged)
	assert.Equal(t, "release", w.hub.Pulls()[1].Base)
}

func TestADeliveryMovesAPullRequestOffADeadBranch(t *testing.T) {
	w := newStacked(t, false)
	w.hub.MergeNumber(1)
	w.Git("pull", "--quiet", "origin", "main")
	w.Pawl(0, "sync", "--feature", "demo")
	assert.Equal(t, "main", w.hub.Pulls()[1].Base)
	assert.Len(t, w.hub.Pulls(), 2)
}

func TestAMergeIntoADeadBranchGetsANewPullRequest(t *testing.T) {
	w := newStacked(t, true)
	w.hub.Disconnect()
	w.hub.MergeNumber(1)
	w.hub.MergeNumber(2)
	w.hub.Recover()
	status := w.ends(workflows.FeatureCancelled)
	assert.Contains(t, status.Detail, "merged into pawl/lower, which had been merged before")
	assert.False(t, status.Merged)

	w.detach("plan.md")
	w.Until("there is a new pull request", func() bool { return len(w.hub.Pulls()) == 3 })
	assert.Equal(t, "main", w.hub.Pulls()[2].Base)
	w.rests("pending")
}

func TestAStackThatIsMergedFromTheTopIsDone(t *testing.T) {
	w := newStacked(t, true)
	w.hub.Disconnect()
	w.hub.MergeNumber(2)
	w.hub.MergeNumber(1)
	w.hub.Recover()
	w.ends(workflows.FeatureDone)
	w.Git("pull", "--quiet", "origin", "main")
	assert.True(t, w.Status().Merged)
}

func TestAPullRequestFollowsANewBaseOnce(t *testing.T) {
	w := newProposing(t, stackAgent)
	w.Git("branch", "topic")
	w.Git("push", "--quiet", "origin", "topic")
	w.run(0, "plan.md", "--base", "topic", "--deliver", "pr")
	w.Git("branch", "-D", "topic")
	w.run(0, "plan.md", "--base", "main")
	assert.Equal(t, "main", w.hub.Pulls()[0].Base)

	w.hub.Retarget("topic")
	w.run(0, "plan.md")
	assert.Equal(t, "topic", w.hub.Pulls()[0].Base)
}

func TestABaseThatNobodyWillPushSpendsNothing(t *testing.T) {
	w := newProposing(t, `[ "$PAWL_FEATURE" != lower ] || await go; `+stackAgent)
	w.Git("branch", "mine")
	assert.Contains(t, w.run(2, "plan.md", "--base", "mine", "--deliver", "pr").Stderr, "git push origin mine")
	assert.Empty(t, w.Launched("implement"))

	w.detach("lower.md", "--name", "lower")
	assert.Contains(t, w.run(2, "plan.md", "--base", "pawl/lower", "--deliver", "pr").Stderr, "git push origin pawl/lower")

	w.detach("lower.md", "--name", "lower", "--deliver", "push")
	w.detach("plan.md", "--base", "pawl/lower", "--deliver", "pr")
	w.Signal("go")
	w.Until("the pull request is open", func() bool { return len(w.hub.Pulls()) == 1 })
	assert.Equal(t, "pawl/lower", w.hub.Pulls()[0].Base)
}
