package job

import (
	"context"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	pollPause  = 25 * time.Millisecond
	touchPause = 5 * time.Second
	// stopPatience is longer than any supervisor that works takes to stop its job.
	stopPatience = 15 * time.Second
)

// Job is a handle on a launched job. It holds no resources, and its methods may be called at once and repeatedly.
type Job struct {
	dir        string
	touchPause time.Duration
	// reported says that the supervisor will send the exit, so the record need not be polled.
	reported bool

	once sync.Once
	done chan struct{}
	exit Exit
}

func (r *Runner) newJob(dir string) *Job {
	return &Job{dir: dir, touchPause: min(touchPause, r.unwatched/10), done: make(chan struct{})}
}

func (j *Job) finish(exit Exit) *Job {
	j.once.Do(func() {
		j.exit = exit.inUTC()
		close(j.done)
	})
	return j
}

func (j *Job) finished() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// poll returns nil while the job runs.
func (j *Job) poll() (*Exit, error) {
	file, err := openRecord(j.dir, 0)
	if missing(err) {
		return folderLost(), nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.settle()
}

// Wait returns the job's exit. The end of ctx only detaches: the job goes on.
func (j *Job) Wait(ctx context.Context) (Exit, error) { return j.watch(ctx, nil) }

// Follow is Wait that also passes on every line of stdout, from the start and as it comes, as Lines does.
// The callback may call Stop.
func (j *Job) Follow(ctx context.Context, line func(Line)) (Exit, error) {
	stdout, err := os.Open(Stdout(j.dir))
	for missing(err) { // attached in the instant before the launch, or there was none
		if j.finished() {
			return j.exit, nil
		}
		brief, cancel := context.WithTimeout(ctx, pollPause)
		_, waitErr := j.Wait(brief)
		expired := brief.Err() != nil && ctx.Err() == nil
		cancel()
		if waitErr != nil && !expired {
			return Exit{}, waitErr
		}
		stdout, err = os.Open(Stdout(j.dir))
	}
	if err != nil {
		return Exit{}, err
	}
	defer stdout.Close()
	lines := splitter{from: stdout, line: line}
	exit, err := j.watch(ctx, lines.step)
	for more := true; more && err == nil; {
		more, err = lines.step()
		if more && err == nil {
			err = ctx.Err()
		}
	}
	if err != nil {
		return Exit{}, err
	}
	lines.flush()
	return exit, nil
}

// Stop ends the job's whole process tree, with TERM and after a grace KILL, and returns its exit. A job that had ended
// keeps its own. The request stands even if ctx ends, or this process does.
func (j *Job) Stop(ctx context.Context) (Exit, error) {
	if j.finished() {
		return j.exit, nil
	}
	supervisor, err := j.requestStop()
	if err != nil {
		return Exit{}, fmt.Errorf("stop the job in %s: %w", j.dir, err)
	}
	var clock awakeClock
	return j.watch(ctx, func() (bool, error) {
		if clock.read() > stopPatience {
			if _, ended := Result(j.dir); !ended {
				supervisor.signal(syscall.SIGKILL) // it is stuck; the job will be cleared up as a lost one
			}
		}
		return false, nil
	})
}

// requestStop returns the job's supervisor, or the zero identity if it has none.
func (j *Job) requestStop() (identity, error) {
	file, err := openRecord(j.dir, 0)
	if missing(err) {
		return identity{}, nil
	}
	if err != nil {
		return identity{}, err
	}
	defer file.Close()
	state, err := file.read()
	if err != nil || state.Start == nil || state.Exit != nil || state.Start.Boot != bootID() || !file.held() {
		return identity{}, err
	}
	if !state.Stop && file.add(record{Stop: true}) != nil {
		state.Start.Supervisor.signal(syscall.SIGTERM) // a disk that takes no writes must not keep a job alive
	}
	state.Start.Supervisor.signal(pokeSignal, syscall.SIGCONT)
	return state.Start.Supervisor, nil
}

// watch waits for the exit, and meanwhile tells the supervisor that somebody cares. It calls step, if any, at every
// poll, and again at once while step has more to do.
func (j *Job) watch(ctx context.Context, step func() (more bool, err error)) (Exit, error) {
	if j.finished() {
		return j.exit, nil
	}
	// Held open, so that a job whose folder is deleted is still seen to its end.
	file, err := openRecord(j.dir, 0)
	if err == nil {
		defer file.Close()
	} else if !missing(err) {
		return Exit{}, err
	} else if !j.reported {
		return j.finish(*folderLost()).exit, nil
	}
	interval := pollPause
	if j.reported && step == nil {
		interval = j.touchPause
	}
	var touched time.Time
	for more := false; ; {
		if file.File != nil && time.Since(touched) >= j.touchPause {
			touched = time.Now()
			file.touch()
		}
		if step != nil {
			more, err = step()
			if err != nil {
				return Exit{}, err
			}
		}
		if !more {
			if err := j.rest(ctx, file, interval); err != nil {
				return Exit{}, err
			}
		}
		if j.finished() {
			return j.exit, nil
		}
		if err := ctx.Err(); err != nil {
			return Exit{}, err
		}
	}
}

// rest returns after the interval, or when the job or ctx ends.
func (j *Job) rest(ctx context.Context, file recordFile, interval time.Duration) error {
	if !j.reported {
		exit, err := file.settle()
		if err != nil {
			return err
		}
		if exit != nil {
			j.finish(*exit)
		}
	}
	select {
	case <-j.done:
	case <-ctx.Done():
	case <-time.After(interval):
	}
	return nil
}
