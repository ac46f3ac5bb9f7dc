// Package jobtest runs real jobs in tests, with the test binary as their supervisor.
package jobtest

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/job"
)

// Main is the body of TestMain for a package whose tests use Runner.
func Main(m *testing.M) {
	Supervise()
	os.Exit(m.Run())
}

// Supervise becomes a supervisor and exits, if this process was started as one. It is for a TestMain that does more
// than Main, which must call it first.
func Supervise() {
	if job.IsSupervisor() {
		os.Exit(job.Supervise())
	}
}

// Options are those of a Runner with a registry of its own, which leaves the machine's sleep alone.
func Options(t testing.TB) job.Options {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// Without Main, the flag makes the supervisor fail instead of running the tests again, and again.
	argv := []string{self, "-TestMain-must-call-jobtest.Main"}
	return job.Options{Dir: t.TempDir(), Supervisor: argv, AllowSleep: true}
}

// Runner returns a Runner whose jobs are stopped when the test ends.
func Runner(t testing.TB) *job.Runner {
	t.Helper()
	return RunnerWith(t, Options(t))
}

// RunnerWith is Runner with given options. Two with the same Options act as a service and its successor.
func RunnerWith(t testing.TB, o job.Options) *job.Runner {
	t.Helper()
	runner, err := job.NewRunner(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if err := runner.StopUnder(ctx, "/"); err != nil {
			t.Errorf("stop the test's jobs: %v", err)
		}
		runner.Close()
	})
	return runner
}
