package testutil

import (
	"os"
	"testing"

	"github.com/pawl/pawl/internal/sandbox"
)

// Unconfined is in a fixture's environment, since scripted agents are watched by pid, and a machine may have no sandbox.
const Unconfined = "PAWL_SANDBOX=off"

// Backends are those of Linux.
var Backends = []string{sandbox.Bubblewrap, sandbox.Landlock}

// HasBackend reports whether this machine has a back end.
func HasBackend(t testing.TB, name string) bool { return tryBackend(t, name, sandbox.Files) == nil }

func tryBackend(t testing.TB, name, level string) error {
	_, err := sandbox.Choose(t.Context(), sandbox.Settings{Level: level, Backend: name}, []string{"PATH=" + os.Getenv("PATH")})
	return err
}

// Confine turns the sandbox on, or skips the test. Out stays writable.
func (r *Fixture) Confine(backend, level string) {
	r.T.Helper()
	if err := tryBackend(r.T, backend, level); err != nil {
		r.T.Skip(err)
	}
	r.Env = append(r.Env, "PAWL_SANDBOX="+level, "PAWL_SANDBOX_BACKEND="+backend, "PAWL_SANDBOX_WRITE="+r.Out)
}
