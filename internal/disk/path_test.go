package disk

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRealFollowsALinkAboveAMissingFile(t *testing.T) {
	target, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(target, link))
	missing := filepath.Join(link, "not", "yet")

	require.True(t, Exists(link))
	require.False(t, Exists(missing))
	require.Equal(t, filepath.Join(Real(target), "not", "yet"), Real(missing))
}
