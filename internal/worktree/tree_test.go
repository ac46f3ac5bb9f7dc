package worktree_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/step/steptest"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/worktree"
)

type fixture struct {
	*steptest.Fixture
	folder store.Folder
	tree   *worktree.Tree
}

// checkedOut returns a worktree that T1 owns, at a base of two commits.
func checkedOut(t *testing.T) fixture {
	t.Helper()
	x := fixture{Fixture: steptest.New(t)}
	x.Commit("a.txt", "a\n")
	x.folder = store.At(x.Manager.Home, store.Ref{Key: "repo", Name: "demo"})
	var err error
	x.tree, err = worktree.Acquire(t.Context(), git.Repo{Dir: x.Repo, Env: x.Env}, x.folder, "team-1")
	require.NoError(t, err)
	t.Cleanup(x.tree.Release)
	base := x.Git("rev-parse", "main")
	require.NoError(t, x.tree.Reset(t.Context(), base))
	x.tree.Owner, x.tree.Base = "T1", base
	require.NoError(t, x.tree.Save())
	return x
}

// sh runs a script in the worktree, and returns its output.
func (x fixture) sh(script string) string {
	x.T.Helper()
	out := x.Exec("sh", "-ec", `cd "$0"; `+script, x.tree.Dir())
	require.Zero(x.T, out.Code, out.Stderr)
	return out.Stdout
}

func TestResetLeavesOnlyWhatIsKept(t *testing.T) {
	t.Parallel()
	x := checkedOut(t)
	x.tree.Keep("kept[1]")
	x.sh(`echo b > a.txt; git commit -qam own; mkdir node_modules; touch loose kept1 'kept[1]' node_modules/x
		touch "$(git rev-parse --git-dir)/index.lock"; rm .git`)

	require.NoError(t, x.tree.Reset(t.Context(), x.tree.Base))

	assert.Equal(t, x.tree.Base+"\n?? kept[1]\n?? node_modules/\n", x.sh("git rev-parse HEAD; git status --porcelain"))
}

func TestResetMovesAsideWorkThatGitHasForgotten(t *testing.T) {
	t.Parallel()
	x := checkedOut(t)
	x.sh("touch work.txt")
	require.NoError(t, os.RemoveAll(x.tree.GitDir))

	require.NoError(t, x.tree.Reset(t.Context(), x.tree.Base))

	assert.FileExists(t, filepath.Join(x.tree.MovedTo, "work.txt"))
	assert.Equal(t, "a.txt\nplan.md\n", x.sh("ls"))
}

func TestFoldMakesPlainEditsOfWhateverAnAgentDid(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"staged":               "git add .",
		"committed":            "git add .; git commit -qm own",
		"on a branch":          "git switch -qc own; git add .; git commit -qm own",
		"on the feature's":     "git switch -q pawl/demo; git add .; git commit -qm own",
		"on an earlier commit": "git checkout -q HEAD^",
		"with litter":          "mkdir __pycache__ .venv; touch __pycache__/x .venv/x",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := checkedOut(t)
			x.Git("branch", "pawl/demo")
			x.sh("echo new > new.txt; " + script)

			changes, err := x.tree.Fold(t.Context())

			require.NoError(t, err)
			assert.Equal(t, []git.Change{{Path: "new.txt", Untracked: true}}, changes)
			assert.Equal(t, x.tree.Base+"\nHEAD\n", x.sh("git rev-parse HEAD --abbrev-ref HEAD"))
			assert.Equal(t, x.tree.Base, x.Tip())
		})
	}
}

func TestSavedWorkIsAppliedToALaterCommit(t *testing.T) {
	t.Parallel()
	x, ctx := checkedOut(t), t.Context()
	x.sh("echo ours > a.txt; echo new > new.txt; rm plan.md")
	changes, err := x.tree.Fold(ctx)
	require.NoError(t, err)
	snapshot, err := x.tree.Snapshot(ctx, changes)
	require.NoError(t, err)
	require.NoError(t, x.tree.Revert(ctx, changes))
	assert.Empty(t, x.sh("git status --porcelain"))
	x.Commit("a.txt", "theirs\n")
	require.NoError(t, x.tree.Reset(ctx, x.Git("rev-parse", "main")))

	conflicts, err := x.tree.Apply(ctx, x.Git("commit-tree", "-p", x.tree.Base, "-m", "saved", snapshot))

	require.NoError(t, err)
	assert.Equal(t, []string{"a.txt"}, conflicts)
	assert.Equal(t, "UU a.txt\nA  new.txt\nD  plan.md\n", x.sh("git status --porcelain"))
}

func TestAFolderIsPutAsideOnlyOnce(t *testing.T) {
	t.Parallel()
	x := checkedOut(t)
	x.sh("mkdir -p data/deep; echo one > data/deep/file")
	putAside := func(name string) []string {
		paths, err := x.tree.PutAside(name, []string{"data", "data", "a.txt", "absent"})
		require.NoError(t, err)
		return paths
	}

	assert.Equal(t, []string{"data"}, putAside("T1"), "the checkout has a.txt")
	assert.Equal(t, []string{"data"}, putAside("T1"))
	assert.Empty(t, putAside("T2"))
	x.sh("echo two > data/deep/file")
	assert.Equal(t, []string{"data"}, putAside("T2"))
	require.NoError(t, x.tree.PutBack("T1"))
	assert.Equal(t, "one\n", x.sh("cat data/deep/file"))
}

func TestRemoveKeepsUnsavedWork(t *testing.T) {
	t.Parallel()
	x := checkedOut(t)
	x.sh("touch work.txt")
	x.tree.Release()
	remove := func() error {
		return worktree.Remove(t.Context(), git.Repo{Dir: x.Repo, Env: x.Env}, x.folder, "team-1")
	}

	require.ErrorIs(t, remove(), worktree.ErrUnsaved)
	x.sh("rm work.txt")
	require.NoError(t, remove())

	assert.NoDirExists(t, x.tree.Dir())
	assert.NotContains(t, x.Git("worktree", "list"), "team-1")
}
