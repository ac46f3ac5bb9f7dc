//go:build real

package real

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/testutil"
)

// program returns the path that a variable names, with any further elements. A missing program fails the test: one
// that was skipped would look like proof.
func program(t testing.TB, variable string, under ...string) string {
	t.Helper()
	named := os.Getenv(variable)
	require.NotEmpty(t, named, "%s is not set; `make test-real` sets it, and make/real.mk says what it names", variable)
	path, err := exec.LookPath(filepath.Join(append([]string{named}, under...)...))
	require.NoError(t, err, "%s is %q", variable, named)
	path, err = filepath.Abs(path)
	require.NoError(t, err)
	return path
}

// offer puts a program on the rig's PATH.
func offer(r *testutil.Fixture, name, path string) {
	at := slices.IndexFunc(r.Env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })
	require.NoError(r.T, os.Symlink(path, filepath.Join(strings.TrimPrefix(r.Env[at], "PATH="), name)))
}
