package branch_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/forge/githubtest"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/steptest"
	"github.com/pawl/pawl/internal/store"
)

func TestASquashKeepsAPersonsMessage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ given, gap string }{
		"a subject":        {"feat: a cart", "\n\n"},
		"odd text":         {"--amend $(id) {{.Title}} %s\n\n# Why\n---\nBecause.", "\n\n"},
		"their trailers":   {"A cart\n\nCo-authored-by: Ann <ann@example.com>", "\n"},
		"a task's trailer": {"A cart\n\nPawl-Task: T2", "\n\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := steptest.Opened(t)
			land(x, "T1", "edit")
			x.Write(".git/hooks/commit-msg", "#!/bin/sh\n")
			require.Empty(t, steptest.Do(x, branch.Merge, branch.Merging{Squash: true, Message: c.given}).Refusal)
			assert.Equal(t, c.given+c.gap+"Pawl-Feature: demo", x.Git("log", "-1", "--format=%B", "main"))
		})
	}
}

func TestConventionalTasksAndTheirSquash(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	long := strings.Repeat("買い物", 50)
	x.Commit("plan.md", "# The shop\n\n- [ ] Mend the cart.\n- [ ] "+long+"\n")
	x.Commit("pawl.yaml", "subject: conventional\n")
	x.Write(".git/hooks/commit-msg", "#!/bin/sh\necho 'Change-Id: I1' >> \"$1\"\n")
	x.Open()
	land(x, "T1", `edit; report done ok '"type":"fix","scope":"cart"'`)
	assert.Contains(t, x.Read("prompt-T1-1"), "`type`: the commit's type, one of feat, fix")
	assert.Equal(t, "fix(cart): mend the cart", x.Git("log", "-1", "--format=%s", x.Tip()))

	land(x, "T2", `edit; report done ok '"type":"docs","scope":"two words"'`)
	assert.Regexp(t, "^docs: 買い物", x.Git("log", "-1", "--format=%s", x.Tip()))
	trailers := strings.ReplaceAll(x.Git("log", "-1", "--format=%(trailers:unfold)", x.Tip()), " ", "")
	assert.Contains(t, trailers, "Pawl-Title:"+long+"\n")
	assert.Contains(t, trailers, "Change-Id:I1", "the hook's trailer is still one, beside a folded one")

	require.Empty(t, steptest.Do(x, branch.Merge, branch.Merging{Squash: true}).Refusal)
	assert.Equal(t, "fix: the shop", x.Git("log", "-1", "--format=%s", "main"))
	assert.NotRegexp(t, ".{101}", x.Git("log", "--format=%B", "main", x.Tip()))
}

func TestAProgressCommitIsKnownUnderEitherSubject(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	for message, want := range map[string]bool{
		"Record progress in the plan\n\nPawl-Feature: demo":                       true,
		"chore: record progress in the plan\n\nPawl-Feature: demo":                true,
		"chore: record progress in the plan\n\nPawl-Feature: demo\nPawl-Task: T1": false,
		"chore: start the project":                                                false,
	} {
		commits, err := x.Feature().Repo.Log(t.Context(), x.Git("commit-tree", "main^{tree}", "-m", message))
		require.NoError(t, err)
		assert.Equal(t, want, store.IsProgress(commits[0]), message)
	}
}

func TestAConventionalPullRequestHasItsTasksType(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	x.Commit("pawl.yaml", "subject: conventional\ndeliver: pr\n")
	hub := githubtest.New(t, x.Repo, x.Env)
	x.Open()
	work := land(x, "T1", `edit; report done ok '"type":"docs"'`)
	require.Empty(t, ship(x, 0, work.Commit).Failure)
	assert.Equal(t, "docs: test plan", hub.Pulls()[0].Title)
}
