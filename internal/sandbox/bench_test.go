package sandbox_test

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/sandbox"
)

// BenchmarkLaunch runs a command that does nothing, with and without a sandbox, and reports what that adds.
func BenchmarkLaunch(b *testing.B) {
	for _, s := range [][2]string{{sandbox.Bubblewrap, sandbox.Files}, {sandbox.Bubblewrap, sandbox.Strict}, {sandbox.Landlock, sandbox.Files}} {
		b.Run(s[0]+"-"+s[1], func(b *testing.B) {
			tree := b.TempDir()
			setup := sandbox.Setup{Settings: sandbox.Settings{Level: s[1], Backend: s[0]}, Own: b.TempDir(),
				Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.TempDir()}}
			var err error
			if setup.Backend, err = sandbox.Choose(b.Context(), setup.Settings, setup.Env); err != nil {
				b.Skip(err)
			}
			launch := func(setup sandbox.Setup) time.Duration {
				began, cmd := time.Now(), exec.CommandContext(b.Context(), "/bin/true")
				cmd.Dir, cmd.Env = tree, setup.Env
				release, err := setup.Policy(sandbox.Needs{Write: []string{tree}}).Apply(cmd, tree, "")
				require.NoError(b, err)
				require.NoError(b, cmd.Run())
				release()
				return time.Since(began)
			}
			var confined, bare time.Duration
			for b.Loop() {
				confined, bare = confined+launch(setup), bare+launch(sandbox.Setup{})
			}
			b.ReportMetric((confined-bare).Seconds()*1000/float64(b.N), "added-ms")
			b.ReportMetric(float64(confined)/float64(bare), "ratio")
		})
	}
}
