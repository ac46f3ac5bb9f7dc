package crash

import (
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

func TestTheContractHoldsInASandbox(t *testing.T) {
	needProc(t)
	t.Parallel()
	for _, s := range [][2]string{{sandbox.Bubblewrap, sandbox.Strict}, {sandbox.Landlock, sandbox.Files}} {
		t.Run(s[0], func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, `echo "$TMPDIR" > "$OUT/temp"; setsid sleep 600 8>&- 9>&- & add "$task.txt"; await "go-$task"; finish done`)
			w.Confine(s[0], s[1])
			w.checklist(2)

			w.run(0, "--detach")
			w.edited("T1", 1)
			require.True(t, w.signal(w.Service().PID, syscall.SIGKILL))
			w.Signal("go-T1")
			w.Until("the agent ends with no service", func() bool { return len(w.trace().all("bill")) == 1 })

			w.run(0, "--detach")
			w.edited("T2", 1)
			w.excused[launch{"T2", 1}] = true
			w.Pawl(0, "pause")
			w.waits(workflows.ForPause)
			assert.Empty(t, slices.DeleteFunc(w.processes(), func(p process) bool {
				return p.kind == theService || p.kind == aSupervisor || p.kind == aGit
			}), "what a pause leaves running")
			if s[0] == sandbox.Landlock {
				assert.NoDirExists(t, filepath.Clean(w.Read("temp")[:len(w.Read("temp"))-1]))
			}

			w.Signal("go-T2")
			w.run(0)
			assert.Equal(t, workflows.SandboxStatus{Level: s[1], Backend: s[0]}, w.kept().Sandbox)
		})
	}
}

func TestARefusalCostsNoAttempt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `add "$task.txt"; finish done`, "GH_TOKEN=dummy-12345")
	w.Confine(sandbox.Bubblewrap, sandbox.Files)
	w.checklist(1)
	check := []string{"--check", `mkdir -p "$HOME/.tool" && date > "$HOME/.tool/log"`}

	out := w.run(4, check...)

	assert.Contains(t, out.Stderr, "GH_TOKEN")
	assert.Equal(t, workflows.Sandbox, w.Status().Cause)
	assert.Contains(t, w.Status().Detail, "`sandbox_write: ["+filepath.Join(w.Root, "user", ".tool")+"]`")
	w.Write("pawl.yaml", "sandbox_write: [~/.tool]\n")
	w.run(0, check...)
	assert.Equal(t, []string{"T1"}, w.Launched("implement"))
	assert.Equal(t, 1, w.kept().Tasks[0].Attempts)
	assert.Contains(t, w.Pawl(2, testutil.RunArgs(w.plan, "--fresh", "--sandbox", "loose")...).Stderr, "off, files, strict")
}
