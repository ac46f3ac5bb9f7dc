package git

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newRepo(t *testing.T) Repo {
	t.Helper()
	r := Repo{Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}}
	require.NoError(t, r.Do(t.Context(), "init", "--quiet", "--initial-branch=main"))
	identity, _ := r.Identity(t.Context())
	r = r.With(identity...)
	require.NoError(t, r.Do(t.Context(), "commit", "--quiet", "--allow-empty", "--message", "Start"))
	return r
}

func TestPathsAreTakenLiterally(t *testing.T) {
	r := newRepo(t)
	for _, name := range []string{"*", "-f", "a b\nc", ":(top)x", "other"} {
		require.NoError(t, os.WriteFile(filepath.Join(r.Dir, name), nil, 0o600))
	}
	require.NoError(t, r.Stage(t.Context(), []string{"*", "-f", "a b\nc", ":(top)x"}))
	status, err := r.Status(t.Context())
	require.NoError(t, err)
	assert.ElementsMatch(t, []Change{{Path: "*"}, {Path: "-f"}, {Path: "a b\nc"}, {Path: ":(top)x"},
		{Path: "other", Untracked: true}}, status.Changes)
	assert.True(t, status.Staged)
	assert.Equal(t, "main", status.Branch)
}

func TestOnlyTheStaleLocksOfPawlsOwnRefsAreRemoved(t *testing.T) {
	r := newRepo(t)
	for ref, ours := range map[string]bool{"refs/heads/pawl/x": true, "refs/pawl/x/T1": true, "refs/heads/mine": false} {
		lock := filepath.Join(r.Dir, ".git", ref+".lock")
		require.NoError(t, os.MkdirAll(filepath.Dir(lock), 0o700))
		require.NoError(t, os.WriteFile(lock, nil, 0o600))
		require.NoError(t, os.Chtimes(lock, time.Time{}, time.Now().Add(-time.Hour)))
		assert.Equal(t, ours, r.Do(t.Context(), "update-ref", ref, "HEAD") == nil, ref)
	}
}

func TestOnlyAMessagesLastParagraphHoldsTrailers(t *testing.T) {
	r := newRepo(t)
	_, err := r.Feed(t.Context(), "Subject\n\nKey: forged\n\nMore words.\n\nLong: one\n two\n",
		"commit", "--quiet", "--allow-empty", "--file", "-")
	require.NoError(t, err)
	commits, err := r.Log(t.Context(), "HEAD~..HEAD")
	require.NoError(t, err)
	require.Len(t, commits, 1)
	assert.Empty(t, commits[0].Trailer("Key"))
	assert.Equal(t, "one two", commits[0].Trailer("Long"))
}

func TestHooksDirIsTheUsersAndNotTheOverride(t *testing.T) {
	r := newRepo(t)
	dir := func() string { return r.Settings(t.Context()).HooksDir("/common", r.Dir, r.Dir) }
	assert.Equal(t, "/common/hooks", dir())
	require.NoError(t, r.Do(t.Context(), "config", "core.hooksPath", ".githooks"))
	assert.Equal(t, filepath.Join(r.Dir, ".githooks"), dir())
}

func TestARefCanBeDeletedAfterAGitWasKilledWhileDeletingOne(t *testing.T) {
	r := newRepo(t)
	require.NoError(t, r.Do(t.Context(), "update-ref", "refs/pawl/x/T1", "HEAD"))
	require.NoError(t, r.Do(t.Context(), "pack-refs", "--all"))
	for _, name := range []string{"packed-refs.lock", "packed-refs.new"} {
		left := filepath.Join(r.Dir, ".git", name)
		require.NoError(t, os.WriteFile(left, nil, 0o600))
		require.NoError(t, os.Chtimes(left, time.Time{}, time.Now().Add(-staleAfter)))
	}
	require.NoError(t, r.Do(t.Context(), "update-ref", "-d", "refs/pawl/x/T1"))
	refs, err := r.Refs(t.Context(), "refs/pawl/")
	require.NoError(t, err)
	assert.Empty(t, refs)
}
