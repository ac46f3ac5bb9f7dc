//go:build real

package real

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/testutil"
)

// release builds pawl as a release of this version.
func release(t *testing.T, version string) string {
	const module = "github.com/pawl/pawl"
	path := filepath.Join(t.TempDir(), "pawl")
	out, err := exec.Command("go", "build", "-o", path,
		"-ldflags", "-s -w -X "+module+"/internal/version.release="+version, module+"/cmd/pawl").CombinedOutput()
	require.NoError(t, err, "%s", out)
	return path
}

func TestNewerBinaryTakesOverInMidRun(t *testing.T) {
	newer, older := release(t, "1.10.0"), release(t, "1.9.0") // the older is the later build
	r := testutil.New(t)
	r.Binary = older
	r.Commit("plan.md", testutil.Checklist(3))
	r.Agent(`[ "$task" != T2 ] || await upgraded; edit`)
	following := r.Start(testutil.RunArgs("plan.md", "--check", "true", "--gate", "final")...)
	r.Until("T2 is at work", func() bool { return len(r.Launched("implement")) == 2 })
	before := r.Service()

	require.NoError(t, os.Rename(newer, older)) // as an installer does
	r.Pawl(0, "say", "Sent by the newer binary")
	after := r.Service()
	require.NotEqual(t, before.PID, after.PID)
	require.Equal(t, before.Address, after.Address)
	require.Contains(t, r.Pawl(0, "service", "status").Stdout, "version 1.10.0")
	require.DirExists(t, filepath.Join(r.Home, "temporal", "backup"))

	r.Signal("upgraded")
	_ = following.Wait() // its exit code is next
	require.Equal(t, 4, following.ProcessState.ExitCode(), "the older `run` follows to the gate:\n%s", r.Read("pawl.log"))
	require.Equal(t, after.PID, r.Service().PID)
	r.Pawl(0, "approve")
	r.Pawl(0, "run", "plan.md", "--name", "demo")
	require.Equal(t, []string{"T1", "T2", "T3"}, r.Landed())
	require.Equal(t, []string{"T1", "T2", "T3"}, r.Launched("implement"), "the living agent was attached again")
	require.Contains(t, r.Read("prompt-T3-1"), "Sent by the newer binary")

	require.NoError(t, os.WriteFile(filepath.Join(r.Home, "format"), []byte("999\n"), 0o600))
	t.Cleanup(func() { _ = os.Remove(filepath.Join(r.Home, "format")) }) // or the rig could not stop the service
	refused := r.Try("status")
	require.NotZero(t, refused.Code)
	require.Contains(t, refused.Stderr, "newer")
}
