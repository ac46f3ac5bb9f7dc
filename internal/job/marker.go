package job

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/environ"
)

// The leading underscore keeps these apart from settings, which are PAWL_*.
const (
	// markerEnv lists the marks of the jobs that a process is in, outermost first. A mark is "<registry id>.<random>".
	markerEnv = "_PAWL_JOB"
	// supervisorEnv holds the registry's id, in a supervisor's own environment only.
	supervisorEnv = "_PAWL_SUPERVISOR"
)

// Inside reports whether this process descends from any job.
func Inside() bool { return inside("") }

// InsideOf reports whether this process descends from a job of the Runner whose Options.Dir is dir. Unlike Inside, it
// is false for a pawl with a home of its own that an agent or a check runs, as pawl's tests do.
func InsideOf(dir string) bool { return inside(registryID(dir)) }

func inside(registry string) bool {
	ours := func(mark string) bool { return strings.HasPrefix(mark, registry) }
	if slices.ContainsFunc(marksIn(os.Environ()), ours) {
		return true
	}
	// A cleared environment does not change who the ancestors are.
	for pid := os.Getppid(); pid > 1; {
		env := environOf(pid)
		if id, ok := environ.Lookup(env, supervisorEnv); ok && ours(id) || slices.ContainsFunc(marksIn(env), ours) {
			return true
		}
		parent, ok := inspect(pid)
		if !ok {
			break
		}
		pid = parent.parent
	}
	return false
}

// IsSupervisor reports whether a Runner started this process as a supervisor.
func IsSupervisor() bool { return os.Getenv(supervisorEnv) != "" }

func marksIn(env []string) []string {
	value, _ := environ.Lookup(env, markerEnv)
	return strings.Fields(value)
}

func newMark(registry string) string { return registry + "." + rand.Text() }

// outerMarks are those of other registries' jobs that this process is in. They are handed on, so that the outer job
// still owns all that a pawl inside it starts.
func outerMarks(registry string) string {
	ours := func(mark string) bool { return strings.HasPrefix(mark, registry) }
	return strings.Join(slices.DeleteFunc(marksIn(os.Environ()), ours), " ")
}

func registryID(dir string) string { return digest(resolve(dir)) }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

// resolve is disk.Real for a path that may be relative.
func resolve(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	return disk.Real(path)
}

func under(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
