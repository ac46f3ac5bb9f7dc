package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/pawl/pawl/internal/job"
)

const (
	excerptBytes = 6000
	// tries is how often a check may be lost or killed before that counts as its result.
	tries = 3
)

// ErrStopped is Run's error when a check's job was stopped from outside. Another call runs that check again.
var ErrStopped = errors.New("the check was stopped")

// Run runs the checks in order, each with `sh -c` as a job, up to the first red one. A repeated call attaches to the
// same jobs, and the end of ctx only detaches. A red check is a result; an error means that pawl could not run it,
// and wraps syscall.ENOSPC if the disk is full.
func Run(ctx context.Context, runner *job.Runner, r Request) ([]Result, error) {
	if len(r.Checks) == 0 {
		return nil, nil
	}
	if err := r.listChanged(); err != nil {
		return nil, fmt.Errorf("cannot list the changed files for the checks: %w", err)
	}
	var results []Result
	for i, c := range r.Checks {
		result, err := r.run(ctx, runner, c, filepath.Join(r.Dir, strconv.Itoa(i+1)))
		if err != nil {
			return results, fmt.Errorf("check `%s`: %w", c, err)
		}
		results = append(results, result)
		if result.Red() && !r.All {
			break
		}
	}
	return results, nil
}

func (r Request) changedList() string { return filepath.Join(r.Dir, "changed") }

// listChanged writes the list without a sync, which would cost every task milliseconds. It never truncates one that a
// running check may be reading.
func (r Request) listChanged() error {
	var list strings.Builder
	for _, file := range r.Changed {
		list.WriteString(file + "\n")
	}
	old, err := os.ReadFile(r.changedList())
	if err == nil && string(old) == list.String() {
		return nil
	}
	if err == nil {
		return renameio.WriteFile(r.changedList(), []byte(list.String()), 0o600)
	}
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(r.changedList(), []byte(list.String()), 0o600)
}

func (r Request) run(ctx context.Context, runner *job.Runner, c Check, dir string) (Result, error) {
	cwd := filepath.Join(r.Worktree, c.Dir)
	var files []string
	if !job.Started(dir) && c.dir() != "" {
		if info, err := os.Stat(cwd); err != nil || !info.IsDir() {
			return Result{Check: c, Detail: "its folder " + c.dir() + " does not exist"}, nil //nolint:nilerr // red
		}
	}
	if c.takesFiles() {
		if files = c.files(r.Worktree, r.Changed); len(files) == 0 && !job.Started(dir) {
			return Result{Check: c, Passed: true, Detail: "not run: no changed file to check"}, nil
		}
	}
	spec := job.Spec{
		Dir: dir, Argv: c.argv(files), Cwd: cwd, Secrets: r.Secrets, Combined: true, Total: cmp.Or(c.Timeout, r.Timeout),
		Env: with(activate(r.Env, cwd, c), "PAWL_CHANGED_FILES", r.changedList()),
	}
	exit, dir, err := finish(ctx, runner, spec)
	if err != nil {
		return Result{}, err
	}
	result := Result{
		Check: c, Passed: exit.OK(), Detail: describe(exit, spec.Total), Log: job.Stdout(dir), Elapsed: exit.Elapsed,
	}
	if result.Passed {
		result.Excerpt = plain(job.Tail(result.Log, excerptBytes/6))
		return result, nil
	}
	result.Excerpt, result.Worktree = plain(job.Tail(result.Log, excerptBytes)), r.Worktree
	result.judge(failuresIn(result.Log, r.Worktree), crashed(exit), r.Baseline)
	return result, nil
}

// finish sees one check through to a verdict of its own, and returns the folder of the job that gave it.
func finish(ctx context.Context, runner *job.Runner, spec job.Spec) (job.Exit, string, error) {
	first := spec.Dir
	for n, left := 1, tries; ; n++ {
		if n > 1 {
			spec.Dir = first + "." + strconv.Itoa(n)
		}
		if earlier, ok := job.Result(spec.Dir); ok && (earlier.Ending == job.Stopped || earlier.DiskFull) {
			continue
		}
		j, err := runner.Start(ctx, spec)
		if err != nil {
			return job.Exit{}, "", err
		}
		exit, err := j.Wait(ctx)
		switch {
		case err != nil:
			return job.Exit{}, "", err
		case exit.DiskFull:
			return job.Exit{}, "", fmt.Errorf("cannot store its output in %s: %w", spec.Dir, syscall.ENOSPC)
		case exit.Ending == job.Stopped:
			return job.Exit{}, "", ErrStopped
		}
		if left--; left == 0 || !killed(exit) {
			return exit, spec.Dir, nil
		}
	}
}

// killed reports whether the check ended through no fault of the work. sh reports a killed child as 128 + the signal.
func killed(exit job.Exit) bool {
	const kill = int(syscall.SIGKILL)
	return exit.Ending == job.Lost || exit.Ending == job.Unwatched ||
		exit.Ending == job.Exited && (exit.Signal == kill || exit.Code == 128+kill)
}

// crashed reports whether the runner was cut short, so that the failures it named may not be all.
func crashed(exit job.Exit) bool {
	return exit.Ending != job.Exited || exit.Signal != 0 || exit.Code >= 126 && exit.Code < 160
}

func describe(exit job.Exit, limit time.Duration) string {
	switch {
	case exit.Ending == job.Deadline:
		return "timed out after " + strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(limit.String())
	case exit.Ending == job.NotStarted:
		return "could not start: " + exit.Error
	case killed(exit):
		return fmt.Sprintf("killed before it ended, %d times; the machine may be short of memory", tries)
	case exit.Signal != 0:
		return fmt.Sprintf("ended by signal %d (%s)", exit.Signal, syscall.Signal(exit.Signal))
	case exit.Code == 126:
		return "exit 126: a program is not executable"
	case exit.Code == 127:
		return "exit 127: a program was not found"
	}
	return fmt.Sprintf("exit %d", exit.Code)
}
