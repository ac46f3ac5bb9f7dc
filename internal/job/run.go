package job

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/secret"
)

// straySettle lets what is about to end by itself, such as a `tee` on the command's output, do so.
const straySettle = 100 * time.Millisecond

// run is one job, as its supervisor sees it.
type run struct {
	*supervisor
	order
	file     recordFile
	captures []*capture
	family   family
	clock    awakeClock
	exit     Exit
	// release frees what the sandbox holds.
	release func()

	heard, watched time.Duration // on the clock: the last output, and the last sign of a watcher
	scanned        time.Duration
	touched        time.Time
}

// execute runs the command, and returns when all its processes are gone and its output is stored.
func (r *run) execute() Exit {
	r.exit = Exit{Ending: Exited, Code: -1, Started: time.Now()}
	r.clock.read()
	if err := r.spawn(); err != nil {
		r.exit = notStarted(err)
	} else {
		r.tell(report{Launched: true})
		r.attend()
		r.clearStrays()
	}
	for _, c := range r.captures {
		if err := c.close(); err != nil {
			r.outputFailed(err)
		}
	}
	if r.release != nil {
		r.release()
	}
	r.blameSandbox()
	r.exit.Error = secret.Mask(r.exit.Error, r.Spec.Secrets)
	return r.exit
}

// blameSandbox tells a sandbox that could not start from a command that failed.
func (r *run) blameSandbox() {
	if r.Spec.Sandbox == nil || r.exit.Ending != Exited || r.exit.OK() {
		return
	}
	const longest = 1000
	output := r.captures[len(r.captures)-1].file.Name()
	if said := strings.TrimSpace(Tail(output, longest)); fileSize(output) < longest && sandbox.FailedToStart(said) {
		r.exit.Code = -1
		r.end(NotStarted, said)
	}
}

func (r *run) spawn() error {
	cmd, err := r.command()
	if err != nil {
		return err
	}
	r.release, err = r.Spec.Sandbox.Apply(cmd, r.Mark, r.Spec.Dir)
	if err != nil {
		return fmt.Errorf("cannot make the sandbox: %w", err)
	}
	stdin, err := os.Open(cmp.Or(r.Spec.Stdin, os.DevNull))
	if err != nil {
		return err
	}
	defer stdin.Close()
	paths := []string{Stdout(r.Spec.Dir), Stderr(r.Spec.Dir)}
	if r.Spec.Combined {
		paths = paths[:1]
	}
	var room atomic.Int64
	r.MaxOutput = cmp.Or(r.MaxOutput, defaultMaxOutput)
	room.Store(r.MaxOutput)
	for _, path := range paths {
		c, err := newCapture(path, r.Spec.Secrets, &room)
		if err != nil {
			return err
		}
		defer c.inlet.Close()
		r.captures = append(r.captures, c)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, r.captures[0].inlet, r.captures[len(r.captures)-1].inlet
	if err := cmd.Start(); err != nil {
		return err
	}
	child, _ := inspect(cmd.Process.Pid) // it is not reaped yet, so it is there even if it has ended
	child.PID = cmd.Process.Pid
	_ = cmd.Process.Release() // reap waits for it
	r.family = family{mark: r.Mark, since: cmp.Or(child.Start, r.self.Start), child: child.identity, supervised: true}
	_ = r.file.add(record{Child: child.identity}) // without this, the marker still finds it
	return nil
}

func (r *run) command() (*exec.Cmd, error) {
	spec := r.Spec
	if len(spec.Argv) == 0 {
		return nil, errors.New("the command is empty")
	}
	// Otherwise a missing folder is reported as a missing program.
	if _, err := os.Stat(spec.Cwd + "/"); err != nil {
		return nil, fmt.Errorf("no working directory: %w", err)
	}
	name := spec.Argv[0]
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		name = spec.Cwd + "/" + name
	}
	path, err := environ.LookPath(name, spec.Env)
	if err != nil {
		return nil, err
	}
	marks := append(marksIn(os.Environ()), r.Mark)
	env := append(spec.Env, "PWD="+spec.Cwd, markerEnv+"="+strings.Join(marks, " "))
	return &exec.Cmd{Path: path, Args: spec.Argv, Dir: spec.Cwd, Env: env, SysProcAttr: childAttributes()}, nil
}

// attend waits for the command to end, or ends it.
func (r *run) attend() {
	ended := make(chan syscall.WaitStatus, 1)
	go reap(r.family.child.PID, ended)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for r.exit.Ending == Exited {
		select {
		case status := <-ended:
			r.note(status)
			return
		case <-ticker.C:
			r.look()
		case <-r.poked:
			r.look()
		case signal := <-r.quit:
			r.retiring = true
			r.end(Lost, fmt.Sprintf("the job's supervisor got a signal (%s)", signal))
		}
	}
	if len(ended) > 0 { // it ended by itself first, and that result stands
		r.exit.Ending, r.exit.Error = Exited, ""
		r.note(<-ended)
		return
	}
	grace := stopGrace
	if r.exit.Ending == Lost {
		grace = strayGrace // a successor may be about to start
	}
	if !r.stopFamily(grace) && len(ended) == 0 {
		r.exit.Ended, r.exit.Elapsed = time.Now(), r.clock.read()
		return
	}
	r.note(<-ended)
}

// reap collects adopted orphans too, until the command itself ends.
func reap(child int, ended chan<- syscall.WaitStatus) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == child {
			ended <- status
			return
		}
		if err != nil && !errors.Is(err, syscall.EINTR) {
			panic(fmt.Errorf("wait for process %d: %w", child, err)) // only this reaps; the job will be found lost
		}
	}
}

func (r *run) note(status syscall.WaitStatus) {
	r.exit.Ended, r.exit.Elapsed, r.exit.Code = time.Now(), r.clock.read(), status.ExitStatus()
	if status.Signaled() {
		r.exit.Signal = int(status.Signal())
		r.exit.Code = 128 + r.exit.Signal
	}
}

func (r *run) end(ending Ending, why string) { r.exit.Ending, r.exit.Error = ending, why }

func (r *run) outputFailed(err error) {
	if errors.Is(err, errTooMuchOutput) {
		r.end(TooMuchOutput, fmt.Sprintf("stopped for printing more than the limit of %d MB", r.MaxOutput>>20))
		return
	}
	r.end(Stopped, "cannot store the job's output: "+err.Error())
	r.exit.DiskFull = diskFull(err)
}

// look sets the ending if there is a reason to stop the job.
func (r *run) look() {
	now := r.clock.read()
	for _, c := range r.captures {
		if c.heard.Swap(false) {
			r.heard = now
		}
		if err := c.failure(); err != nil {
			r.outputFailed(err)
			return
		}
	}
	// Where orphans are not adopted, the marker may be withheld too. So members are learnt while their parents live.
	if !adoptOrphans() && now-r.scanned > time.Second {
		_, _ = r.family.scan()
		r.scanned = now
	}
	deleted, stop := r.readRequests(now)
	switch {
	case deleted:
		r.end(Lost, folderDeleted)
	case stop:
		r.end(Stopped, "")
	case r.Spec.Total > 0 && now >= r.Spec.Total:
		r.end(Deadline, fmt.Sprintf("timed out after %s", r.Spec.Total))
	case r.Spec.Idle > 0 && now-r.heard >= r.Spec.Idle:
		r.end(Idle, fmt.Sprintf("no output for %s", r.Spec.Idle))
	case now-r.watched >= r.Unwatched:
		r.end(Unwatched, fmt.Sprintf("nobody watched the job for %s", r.Unwatched))
	}
}

// readRequests learns what others have done to the record: touched it, asked for a stop, or deleted it.
func (r *run) readRequests(now time.Duration) (deleted, stop bool) {
	ours, err := r.file.Stat()
	if err != nil {
		return false, false
	}
	if !ours.ModTime().Equal(r.touched) {
		r.touched, r.watched = ours.ModTime(), now
	}
	named, err := os.Stat(r.file.Name())
	state, _ := r.file.read()
	return missing(err) || err == nil && !os.SameFile(ours, named), state.Stop
}

// clearStrays stops what the command left behind.
func (r *run) clearStrays() {
	if r.exit.Code < 0 || !r.family.strays() {
		return
	}
	// This takes a while, and the result must not die with the supervisor meanwhile.
	stored := true
	for _, c := range r.captures {
		c.drain()
		stored = stored && c.failure() == nil
	}
	if stored {
		_ = r.file.add(record{Pending: &r.exit, Stored: fileSize(Stdout(r.Spec.Dir))})
	}
	for began := time.Now(); time.Since(began) < straySettle && r.family.strays(); {
		time.Sleep(straySettle / 200) // bubblewrap's own first process is one of these, in every job
	}
	for _, grace := range []time.Duration{strayGrace, 0, 0, 0} {
		if !r.family.strays() || !r.stopFamily(grace) {
			return
		}
	}
	r.retiring = r.retiring || r.family.strays()
}

// stopFamily retires the supervisor if a process survives, or the next job would be blamed for it.
func (r *run) stopFamily(grace time.Duration) bool {
	err := r.family.stop(grace)
	if err != nil {
		r.retiring = true
		r.exit.Error = strings.TrimPrefix(r.exit.Error+"; "+err.Error(), "; ")
	}
	return err == nil
}
