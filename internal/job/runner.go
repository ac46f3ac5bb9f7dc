package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	defaultUnwatched = 10 * time.Minute
	defaultMaxOutput = 512 << 20
	roundPause       = 5 * time.Second // between rounds of upkeep
	launchTries      = maxIdle + 5     // every idle supervisor may have been killed
	launchPatience   = 5 * time.Second // for a supervisor's answer, once the caller has given up
)

// Options configure a Runner.
type Options struct {
	// Dir is the registry of live jobs. Runners that share it share their pools.
	Dir string
	// Supervisor is a command that ends up calling Supervise.
	Supervisor []string
	// Unwatched is how long a job runs with nobody in Wait or Follow, in awake time. The default is 10 minutes.
	Unwatched time.Duration
	// MaxOutput is how many bytes one job may print before it is stopped. The default is 512 MB.
	MaxOutput int64
	// AllowSleep turns off holding the machine awake while jobs run.
	AllowSleep bool
}

// Runner starts jobs and attaches to them. It is safe for concurrent use, also beside Runners in other processes.
type Runner struct {
	registry    string
	unwatched   time.Duration
	maxOutput   int64
	supervisors *supervisors
	cancel      context.CancelFunc
	upkeep      sync.WaitGroup
}

// NewRunner returns a Runner, which at once starts to clear up after jobs that were lost while there was none.
func NewRunner(o Options) (*Runner, error) {
	if o.Dir == "" || len(o.Supervisor) == 0 {
		return nil, errors.New("a job runner needs a folder and a supervisor command")
	}
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the registry of jobs: %w", err)
	}
	program, err := exec.LookPath(o.Supervisor[0])
	if err != nil {
		return nil, fmt.Errorf("find the supervisor: %w", err)
	}
	program, err = filepath.Abs(program)
	if err != nil {
		return nil, err
	}
	registry := resolve(o.Dir)
	ctx, cancel := context.WithCancel(context.Background())
	r := &Runner{registry: registry, unwatched: cmp.Or(o.Unwatched, defaultUnwatched), cancel: cancel, supervisors: &supervisors{
		argv: slices.Concat([]string{program}, o.Supervisor[1:]), registry: registryID(registry),
		log: filepath.Join(registry, "supervisor.log"), timeout: idleTimeout,
	}}
	r.maxOutput = o.MaxOutput
	r.upkeep.Go(func() { r.keepUp(ctx, !o.AllowSleep) })
	return r, nil
}

func (r *Runner) keepUp(ctx context.Context, stayAwake bool) {
	var hold wakeHold
	defer hold.set(false)
	for {
		r.sweep()
		hold.set(stayAwake && len(r.Live()) > 0)
		if pause(ctx, roundPause) != nil {
			return
		}
	}
}

// Warm has a supervisor ready ahead of need.
func (r *Runner) Warm() {
	l, err := r.supervisors.take()
	if err == nil { // Start will meet the same error, and report it
		r.supervisors.put(l)
	}
}

// Close lets idle supervisors go. Running jobs go on.
func (r *Runner) Close() {
	r.cancel()
	r.supervisors.close()
	r.upkeep.Wait()
}

// Start launches the job unless its folder shows an earlier launch; then the Job is that one, be it running, finished
// or lost. A command that cannot be run is no error: its Job ends as NotStarted. After an error, nothing that this call
// launched is running.
func (r *Runner) Start(ctx context.Context, spec Spec) (*Job, error) {
	spec, err := spec.absolute()
	if err != nil {
		return nil, err
	}
	for deaths := 0; ; {
		state, err := readRecord(spec.Dir)
		if err != nil {
			return nil, err
		}
		if state.Start != nil {
			return r.attach(spec.Dir)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		j, err := r.launch(ctx, spec)
		if !errors.Is(err, errSupervisorGone) && (j != nil || err != nil) {
			return j, err
		}
		if err == nil { // the pool is full, or somebody else is launching this job
			_ = pause(ctx, pollPause)
			continue
		}
		deaths++
		if deaths >= launchTries && !Started(spec.Dir) {
			return nil, fmt.Errorf("%w; see %s", err, r.supervisors.log)
		}
	}
}

func (r *Runner) attach(dir string) (*Job, error) {
	j := r.newJob(dir)
	exit, err := j.poll()
	if err != nil {
		return nil, err
	}
	if exit != nil {
		j.finish(*exit)
	}
	return j, nil
}

var errSupervisorGone = errors.New("the supervisor ended before it took the job")

// launch offers the job to a supervisor. It returns no Job and no error when the caller should look again.
func (r *Runner) launch(ctx context.Context, spec Spec) (*Job, error) {
	leave, err := r.admit(ctx, spec)
	if diskFull(err) {
		return r.newJob(spec.Dir).finish(notStarted(err)), nil
	}
	if leave == nil {
		return nil, err
	}
	defer leave()
	l, err := r.supervisors.take()
	if err != nil {
		return nil, err
	}
	mark := newMark(r.supervisors.registry)
	o := order{Spec: spec, Mark: mark, Entry: r.entryPath(spec.Pool, mark), Unwatched: r.unwatched, MaxOutput: r.maxOutput}
	answer, err := l.ask(ctx, o)
	if err != nil {
		_ = l.conn.Close()
		return nil, errSupervisorGone
	}
	j := r.newJob(spec.Dir)
	if answer.Launched {
		j.reported = true
		go r.await(l, j)
		return j, nil
	}
	r.release(l, answer)
	if answer.Exit == nil {
		return nil, nil
	}
	return j.finish(*answer.Exit), nil
}

// ask outlasts ctx: a caller that gave up early could not know whether there is a job to stop.
func (l *link) ask(ctx context.Context, o order) (answer report, err error) {
	answered := make(chan struct{})
	defer close(answered)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-answered:
		case <-time.After(launchPatience):
			_ = l.process.Kill()
		}
	})()
	err = l.orders.Encode(o)
	if err == nil {
		err = l.reports.Decode(&answer)
	}
	return answer, err
}

// await hears of the job's end from its supervisor, or of the supervisor's own.
func (r *Runner) await(l *link, j *Job) {
	var last report
	if err := l.reports.Decode(&last); err == nil && last.Exit != nil {
		r.release(l, last) // first, so that the caller's next job finds it
		j.finish(*last.Exit)
		return
	}
	_ = l.conn.Close()
	for {
		exit, err := j.poll()
		if err != nil {
			exit = &Exit{Ending: Lost, Code: -1, Error: err.Error()}
		}
		if exit != nil {
			j.finish(*exit)
			return
		}
		time.Sleep(pollPause)
	}
}

func (r *Runner) release(l *link, last report) {
	if last.Retiring {
		_ = l.conn.Close()
		return
	}
	r.supervisors.put(l)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
