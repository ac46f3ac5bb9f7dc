package testutil

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Binary returns pawl with its fault points: the one that PAWL_TEST_BINARY names, as make sets it, or else one that
// is built into bin/. The server is linked into it, and so into no test.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	require.NoError(t, err, path)
	return path
}

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("PAWL_TEST_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	root := filepath.Dir(strings.TrimSpace(string(out)))
	path := filepath.Join(root, "bin", "pawl-test")
	build := exec.Command("go", "build", "-tags", "faults", "-ldflags", "-s -w", "-o", path, "./cmd/pawl")
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return string(out), err
	}
	return path, nil
})

// tools are all the programs that pawl, scripted agents and checks get in a test.
var tools = strings.Fields(
	`git sh make go gofmt cat cp mv rm ls ln mkdir rmdir touch chmod sed grep head tail wc sort uniq tr
	cut diff cmp env sleep date true false test printf echo kill find dirname basename uname expr tee awk xargs setsid
	bwrap flock mkfifo mktemp`,
)

// Path returns a PATH that has the tools and nothing else, so that no test can pick up an agent of this machine's.
func Path(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range tools {
		if path, err := exec.LookPath(name); err == nil {
			require.NoError(t, os.Symlink(path, filepath.Join(dir, name)))
		}
	}
	return dir
}
