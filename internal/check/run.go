package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/textutil"
)

const (
	// ExcerptBytes is how much of a red check's output goes into a prompt.
	ExcerptBytes = 6000
	// tries is how often a check may be lost or killed before that counts as its result.
	tries = 3
)

// ErrStopped is Run's error when a check's job was stopped from outside. Another call runs that check again.
var ErrStopped = errors.New("the check was stopped")

// Run runs the checks in order, each as a job, up to the first red one. A repeated call attaches to the same jobs,
// and the end of ctx only detaches. A red check is a result; an error means that pawl could not run it, and
// wraps syscall.ENOSPC if the disk is full.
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
			return results, fmt.Errorf("check `%.200s`: %w", c, err)
		}
		results = append(results, result)
		if result.Red() && !r.All {
			break
		}
	}
	return results, nil
}

func (r Request) changedList() string { return filepath.Join(r.Dir, "changed") }

// IsJob reports whether a job's folder is that of a check.
func IsJob(dir string) bool { return disk.Exists(Request{Dir: filepath.Dir(dir)}.changedList()) }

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

// run runs one check, as one job for each batch of its files.
func (r Request) run(ctx context.Context, runner *job.Runner, given Check, dir string) (Result, error) {
	c, err := r.inWorktree(given)
	if err != nil {
		return Result{}, err
	}
	cwd := filepath.Join(r.Worktree, c.Dir)
	if !job.Started(dir) && c.dir() != "" {
		if info, err := os.Stat(cwd); err != nil || !info.IsDir() {
			return Result{Check: given, Detail: "its folder " + c.dir() + " does not exist"}, nil //nolint:nilerr // red
		}
	}
	spec := job.Spec{
		Dir: dir, Cwd: cwd, Secrets: r.Secrets, Sandbox: r.Sandbox, Combined: true, Total: cmp.Or(c.Timeout, r.Timeout),
		Env: with(activate(r.Env, cwd, c), "PAWL_CHANGED_FILES", r.changedList()),
	}
	var runs []ended
	for i, batch := range c.batches(r.Changed) {
		if i > 0 {
			spec.Dir = dir + "-" + strconv.Itoa(i+1)
		}
		files := existing(cwd, batch)
		if c.takesFiles() && len(files) == 0 && !job.Started(spec.Dir) {
			continue
		}
		one, err := finish(ctx, runner, spec, c.Run, files)
		if err != nil {
			return Result{}, err
		}
		runs = append(runs, one)
		if crashed(one.exit) {
			break
		}
	}
	return r.result(given, runs, spec.Total), nil
}

// ended is a job that has a verdict.
type ended struct {
	exit job.Exit
	log  string
}

// result sums up a check's jobs.
func (r Request) result(c Check, runs []ended, limit time.Duration) Result {
	if len(runs) == 0 {
		return Result{Check: c, Passed: true, Detail: "not run: no changed file to check"}
	}
	red := slices.DeleteFunc(slices.Clone(runs), func(one ended) bool { return one.exit.OK() })
	shown := slices.Concat(red, runs)[0]
	result := Result{Check: c, Passed: len(red) == 0, Detail: describe(shown.exit, limit), Log: shown.log}
	for _, one := range runs {
		result.Elapsed += one.exit.Elapsed
	}
	if result.Passed {
		result.Excerpt = textutil.Clean(job.Tail(result.Log, ExcerptBytes/6))
		return result
	}
	if len(runs) > 1 {
		result.Detail += fmt.Sprintf(", in %d of %d batches of files", len(red), len(runs))
	}
	var names []string
	for _, one := range red {
		result.Excerpt += textutil.Clean(job.Tail(one.log, ExcerptBytes/len(red)))
		if one.exit.Ending != job.TooMuchOutput { // that would take minutes to read, and is red whatever it names
			names = append(names, failuresIn(one.log, r.Worktree)...)
		}
	}
	result.Worktree = r.Worktree
	result.judge(names, crashed(red[len(red)-1].exit), r.Baseline)
	return result
}

// finish sees one command through to a verdict of its own.
func finish(ctx context.Context, runner *job.Runner, spec job.Spec, command string, files []string) (ended, error) {
	first, policy := spec.Dir, spec.Sandbox
	for n, left := 1, tries; ; n++ {
		if n > 1 {
			spec.Dir = first + "." + strconv.Itoa(n)
		}
		earlier, _ := job.Result(spec.Dir)
		if earlier.Ending == job.Stopped || earlier.Ending == job.NotStarted || earlier.DiskFull {
			continue
		}
		var err error
		spec.Argv, err = argv(command, files, spec.Env, spec.Dir)
		if err != nil {
			return ended{}, err
		}
		if notes := notesFile(spec.Dir); policy != nil && slices.Contains(spec.Argv, notes) && !job.Started(spec.Dir) {
			if err := errors.Join(os.MkdirAll(spec.Dir, 0o700), os.WriteFile(notes, nil, 0o600)); err != nil {
				return ended{}, err
			}
			spec.Sandbox = policy.Writing(notes)
		}
		j, err := runner.Start(ctx, spec)
		if err != nil {
			return ended{}, err
		}
		exit, err := j.Wait(ctx)
		switch {
		case err != nil:
			return ended{}, err
		case exit.DiskFull || !exit.OK() && disk.NoSpace(spec.Cwd, spec.Dir):
			return ended{}, fmt.Errorf("cannot store its output in %s: %w", spec.Dir, syscall.ENOSPC)
		case exit.Ending == job.Stopped:
			return ended{}, ErrStopped
		case exit.Ending == job.NotStarted: // no change to the work can help
			return ended{}, errors.New("it could not start: " + exit.Error)
		}
		left--
		if left == 0 || !killed(exit) {
			return ended{exit, job.Stdout(spec.Dir)}, nil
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
	case exit.Ending == job.TooMuchOutput:
		return exit.Error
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
