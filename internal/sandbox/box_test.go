package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/sandbox"
)

// box is a user's home, with a worktree in pawl's state. Every probe aims at something that its test made.
type box struct {
	*testing.T
	sandbox.Setup
	needs            sandbox.Needs
	home, tree, logs string
}

func newBox(t *testing.T, backend, level string) *box {
	t.Helper()
	t.Parallel()
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	b := &box{T: t, home: home, tree: home + "/state/tree", logs: t.TempDir()}
	b.Setup = sandbox.Setup{Settings: sandbox.Settings{Level: level, Backend: backend}, Checkout: home + "/repo", Own: home + "/state",
		Env: []string{"HOME=" + home, "PATH=/usr/bin:/bin"}}
	b.Backend, err = sandbox.Choose(t.Context(), b.Settings, []string{"PATH=" + os.Getenv("PATH")})
	if err != nil {
		t.Skip(err)
	}
	b.put("state/tree/work", "repo/file")
	b.needs.Write = []string{b.tree}
	return b
}

func eachBackend(t *testing.T, test func(b *box)) {
	t.Helper()
	t.Parallel()
	for _, backend := range []string{sandbox.Bubblewrap, sandbox.Landlock} {
		t.Run(backend, func(t *testing.T) { test(newBox(t, backend, sandbox.Files)) })
	}
}

// put makes files in the home, each with its own name as its text.
func (b *box) put(names ...string) {
	for _, name := range names {
		path := filepath.Join(b.home, name)
		require.NoError(b, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(b, os.WriteFile(path, []byte(name+"\n"), 0o644))
	}
}

func (b *box) link(name, target string) {
	path := filepath.Join(b.home, name)
	require.NoError(b, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(b, os.RemoveAll(path))
	require.NoError(b, os.Symlink(filepath.Join(b.home, target), path))
}

func (b *box) text(name string) string {
	data, _ := os.ReadFile(filepath.Join(b.home, name))
	return strings.TrimSpace(string(data))
}

// run runs a script in the sandbox, with the home as its folder, and returns all that it printed.
func (b *box) run(script string) string {
	cmd := exec.CommandContext(b.Context(), "/bin/sh", "-c", "cd; "+script)
	cmd.Dir, cmd.Env = b.tree, b.Environment(b.Env, b.needs)
	release, err := b.Policy(b.needs).Apply(cmd, b.Name()+b.home, b.logs)
	require.NoError(b, err)
	defer release()
	out, _ := cmd.CombinedOutput() // the probes are meant to fail
	require.False(b, sandbox.FailedToStart(string(out)), string(out))
	return string(out)
}

// readable and writable return those of the files that a job could read, or change.
func (b *box) readable(names ...string) []string {
	return strings.Fields(b.run("cat " + strings.Join(names, " ") + " 2>/dev/null"))
}

func (b *box) writable(names ...string) []string {
	b.run("for name in " + strings.Join(names, " ") + `; do (echo changed >> $name) || { rm -f $name; (echo changed > $name); }; done`)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasSuffix(b.text(name), "changed") })
}

const nobody = 65534

// Root and an ordinary user are confined by different means, so under root all tests run again as nobody.
func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("this is one already")
	}
	dir, err := os.MkdirTemp("", "pawl-nobody-") //nolint:usetesting // nobody cannot enter the parent of t.TempDir
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	self, err := os.Executable()
	require.NoError(t, err)
	program, err := os.ReadFile(self)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(dir+"/test", program, 0o755))
	require.NoError(t, os.Chown(dir, nobody, nobody))
	cmd := exec.CommandContext(t.Context(), dir+"/test", "-test.v")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "TMPDIR=" + dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	t.Log(string(out))
}
