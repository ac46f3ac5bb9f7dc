package job_test

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/job/jobtest"
)

// BenchmarkLaunch shows what a job costs over running the same command directly.
func BenchmarkLaunch(b *testing.B) {
	argv := []string{"/bin/sh", "-c", "echo done"}
	b.Run("exec", func(b *testing.B) {
		for b.Loop() {
			_, err := exec.Command(argv[0], argv[1:]...).Output()
			require.NoError(b, err)
		}
	})
	b.Run("job", func(b *testing.B) {
		dir, runner := b.TempDir(), jobtest.Runner(b)
		runner.Warm()
		for i := 0; b.Loop(); i++ {
			j, err := runner.Start(b.Context(), job.Spec{Dir: filepath.Join(dir, strconv.Itoa(i)), Argv: argv})
			require.NoError(b, err)
			exit, err := j.Wait(b.Context())
			require.NoError(b, err)
			require.True(b, exit.OK())
		}
	})
}
