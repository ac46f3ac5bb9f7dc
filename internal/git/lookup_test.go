package git

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLookupSeesEveryChangeAndOutlivesItsProcess(t *testing.T) {
	r := Repo{Dir: t.TempDir(), Lookup: &Lookup{}, Env: []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}}
	t.Cleanup(r.Lookup.Close)
	commit := []string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "One more"}
	for _, change := range [][]string{{"init", "--initial-branch=main"}, commit, commit, {"pack-refs", "--all"}, commit,
		{"gc", "--prune=now"}, {"update-ref", "-d", "refs/heads/main"}, commit} {
		require.NoError(t, r.Do(t.Context(), change...))
		want, err := r.Resolve(t.Context(), "refs/heads/main")
		require.NoError(t, err)
		got, err := r.Points(t.Context(), "refs/heads/main", "refs/heads/no such")
		require.NoError(t, err)
		assert.Equal(t, []string{want, ""}, got, change)
		require.NotNil(t, r.Lookup.cmd)
	}
	require.NoError(t, r.Lookup.cmd.Process.Kill())
	for range 2 {
		tip, err := r.Point(t.Context(), "refs/heads/main")
		require.NoError(t, err)
		assert.NotEmpty(t, tip)
	}
}
