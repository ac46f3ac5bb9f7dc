package environ_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/environ"
)

func TestLookPathUsesOnlyTheGivenAbsoluteEntries(t *testing.T) {
	dir, decoy := t.TempDir(), t.TempDir()
	t.Chdir(dir)
	require.NoError(t, os.WriteFile("tool", nil, 0o700))
	require.NoError(t, os.Mkdir(filepath.Join(decoy, "tool"), 0o700))
	path, err := environ.LookPath("tool", []string{"PATH=/nowhere", "PATH=" + decoy + ":" + dir})
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(dir, "tool"), path)
	_, err = environ.LookPath("tool", []string{"PATH=.:"})
	require.ErrorIs(t, err, exec.ErrNotFound)
	_, err = environ.LookPath("sh", []string{"PATH=" + dir})
	require.ErrorIs(t, err, exec.ErrNotFound)
}
