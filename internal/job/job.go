// Package job runs commands so that they outlive the process that started them. A job is named by its folder, is
// launched at most once, and runs under a detached supervisor that stores its output, enforces its limits and leaves
// none of its processes behind. Starting a job again attaches to it, or finds its result.
package job

import (
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"time"

	"github.com/pawl/pawl/internal/sandbox"
)

// Spec describes a job. Only Dir matters once the job has been launched.
type Spec struct {
	// Dir is the job's folder, and its identity. It is made if need be, and may hold the caller's files too.
	Dir string
	// Argv is the command. Argv[0] is looked up in Env's PATH; one with a slash is relative to Cwd.
	Argv []string
	Cwd  string
	// Env is the whole environment. Like Argv and Secrets, it is never written to disk.
	Env []string
	// Stdin is the path of a file to read as stdin; "" is /dev/null.
	Stdin string
	// Secrets are masked before output is stored.
	Secrets []string
	// Sandbox confines the command, unless it is nil.
	Sandbox *sandbox.Policy
	// Combined sends stderr to the stdout file too.
	Combined bool
	// Idle bounds the time without output, and Total the whole run. Both count awake time; 0 is no limit.
	Idle, Total time.Duration
	// A launch, but never an attach, waits while PoolSize jobs of the Pool live on the host. 0 is no limit.
	Pool     string
	PoolSize int
}

// Ending says why a job ended.
type Ending string

// The ways a job ends.
const (
	Exited     Ending = "exited"      // by itself, or by a signal that pawl did not send
	Idle       Ending = "idle"        // silent for Spec.Idle
	Deadline   Ending = "deadline"    // ran for Spec.Total
	Stopped    Ending = "stopped"     // on request, or because its output could not be stored
	Unwatched  Ending = "unwatched"   // nobody waited for it or followed it
	Lost       Ending = "lost"        // its supervisor or its folder went away
	NotStarted Ending = "not_started" // the command could not be run

	TooMuchOutput Ending = "too_much_output" // it printed more than Options.MaxOutput
)

// Exit is a job's result. By the time it exists, the job's processes are gone.
type Exit struct {
	Ending Ending `json:"ending"`
	// Code is the exit status; 128 plus Signal after a signal, as in a shell; -1 when there is none.
	Code   int `json:"code"`
	Signal int `json:"signal,omitempty"`
	// Error says what went wrong around the command, if anything.
	Error string `json:"error,omitempty"`
	// DiskFull says that the job could not start, or was stopped, for want of space.
	DiskFull bool      `json:"disk_full,omitempty"`
	Started  time.Time `json:"started"`
	Ended    time.Time `json:"ended"`
	// Elapsed is awake time.
	Elapsed time.Duration `json:"elapsed"`
}

// OK reports whether the command ran to its end and succeeded.
func (e Exit) OK() bool { return e.Ending == Exited && e.Code == 0 && e.Signal == 0 && !e.DiskFull }

// String describes the ending in a few words.
func (e Exit) String() string {
	switch {
	case e.Ending == Exited && e.Signal != 0:
		return fmt.Sprintf("signal %d (%s)", e.Signal, syscall.Signal(e.Signal))
	case e.Ending == Exited:
		return fmt.Sprintf("exit %d", e.Code)
	case e.Error != "":
		return e.Error
	}
	return string(e.Ending)
}

// inUTC makes an exit the same value whether it came by message or from the record.
func (e Exit) inUTC() Exit {
	e.Started, e.Ended = e.Started.UTC(), e.Ended.UTC()
	return e
}

func notStarted(err error) Exit {
	now := time.Now()
	return Exit{Ending: NotStarted, Code: -1, Error: err.Error(), DiskFull: diskFull(err), Started: now, Ended: now}
}

func diskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// absolute makes the spec's paths mean the same to a supervisor, whose working directory is the root.
func (s Spec) absolute() (Spec, error) {
	if s.Dir == "" {
		return s, errors.New("a job needs a folder")
	}
	paths := []*string{&s.Dir, &s.Cwd}
	if s.Stdin != "" {
		paths = append(paths, &s.Stdin)
	}
	for _, path := range paths {
		var err error
		*path, err = filepath.Abs(*path)
		if err != nil {
			return s, err
		}
	}
	return s, nil
}
