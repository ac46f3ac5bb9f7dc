package job

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pawl/pawl/internal/sandbox"
)

// entry is a job in the registry: a symbolic link named "<pool's digest>-<mark>" to the job's folder. A supervisor
// makes it under the job's lock before the launch, and it stays until the job's processes are gone.
type entry struct{ path, pool, mark, dir string }

func (r *Runner) entryPath(pool, mark string) string {
	return filepath.Join(r.registry, digest(pool)+"-"+mark)
}

func (r *Runner) entries() ([]entry, error) {
	files, err := os.ReadDir(r.registry)
	if missing(err) {
		return nil, nil
	}
	var entries []entry
	for _, file := range files {
		pool, mark, ok := strings.Cut(file.Name(), "-")
		if !ok || mark == "" || file.Type() != fs.ModeSymlink {
			continue
		}
		path := filepath.Join(r.registry, file.Name())
		if dir, err := os.Readlink(path); err == nil {
			entries = append(entries, entry{path: path, pool: pool, mark: mark, dir: dir})
		}
	}
	return entries, err
}

func (e entry) live() bool {
	file, err := openRecord(e.dir, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	state, _ := file.read()
	return state.Exit == nil && (state.Start == nil || state.Start.Mark == e.mark) && file.held()
}

// Live returns the folders of the jobs that are running, whoever launched them.
func (r *Runner) Live() []string {
	entries, _ := r.entries()
	var dirs []string
	for _, e := range entries {
		if e.live() {
			dirs = append(dirs, e.dir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// LiveUnder returns those that are dir, or are under it.
func (r *Runner) LiveUnder(dir string) []string {
	dir = resolve(dir)
	return slices.DeleteFunc(r.Live(), func(live string) bool { return !under(resolve(live), dir) })
}

// Busy reports whether a job runs under dir.
func (r *Runner) Busy(dir string) bool { return len(r.LiveUnder(dir)) > 0 }

// BusyIn is Busy for a caller with no Runner, given Options.Dir.
func BusyIn(registry, dir string) bool { return (&Runner{registry: registry}).Busy(dir) }

// StopIn is StopUnder for such a caller. It works on a full disk.
func StopIn(ctx context.Context, registry, dir string) error {
	return (&Runner{registry: registry, unwatched: defaultUnwatched}).StopUnder(ctx, dir)
}

// StopUnder stops every job whose folder is dir or under it, and the remains of lost ones.
// It returns when they are gone.
func (r *Runner) StopUnder(ctx context.Context, dir string) error {
	entries, err := r.entries()
	if err != nil {
		return err
	}
	dir = resolve(dir)
	errs := make([]error, len(entries))
	var stopping sync.WaitGroup
	for i, e := range entries {
		if under(resolve(e.dir), dir) {
			stopping.Go(func() { errs[i] = r.stopEntry(ctx, e) })
		}
	}
	stopping.Wait()
	return errors.Join(errs...)
}

func (r *Runner) stopEntry(ctx context.Context, e entry) error {
	for e.live() && !Started(e.dir) { // it is being launched
		if err := pause(ctx, pollPause); err != nil {
			return err
		}
	}
	if !e.live() {
		cleared, err := r.clear(e)
		if cleared || err != nil {
			return err
		}
	}
	_, err := r.newJob(e.dir).Stop(ctx)
	return err
}

// sweep clears up after lost jobs that nobody is watching.
func (r *Runner) sweep() {
	entries, _ := r.entries()
	var clearing sync.WaitGroup
	for _, e := range entries {
		if !e.live() {
			clearing.Go(func() { _, _ = r.clear(e) }) // the next round tries again
		}
	}
	clearing.Wait()
}

// clear stops the remains of a job that is not live, and drops its entry. It gives way to another who is doing so.
func (r *Runner) clear(e entry) (cleared bool, err error) {
	state, err := readRecord(e.dir)
	if err != nil {
		return false, err
	}
	if state.Start != nil && state.Start.Mark == e.mark {
		exit, err := r.newJob(e.dir).poll()
		if exit == nil {
			return false, err
		}
	} else if err := (&family{mark: e.mark}).stop(strayGrace); err != nil { // its folder is gone
		return false, err
	}
	sandbox.Clear(e.mark)
	if err := os.Remove(e.path); !missing(err) {
		return true, err
	}
	return true, nil
}

// admit returns a function if the job's pool has room. Until that is called, nobody else is admitted to the pool.
func (r *Runner) admit(ctx context.Context, spec Spec) (leave func(), err error) {
	if spec.Pool == "" || spec.PoolSize <= 0 {
		return func() {}, nil
	}
	pool := digest(spec.Pool)
	leave, err = r.lockPool(ctx, pool)
	if err != nil {
		return nil, err
	}
	entries, err := r.entries()
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.pool != pool || !e.live() })
	if err != nil || len(entries) >= spec.PoolSize {
		leave()
		return nil, err
	}
	return leave, nil
}

func (r *Runner) lockPool(ctx context.Context, pool string) (release func(), err error) {
	if err := os.MkdirAll(r.registry, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(r.registry, pool+".lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		locked, err := tryLock(file, syscall.LOCK_EX)
		if locked {
			return func() { unlock(file); _ = file.Close() }, nil
		}
		if err == nil {
			err = pause(ctx, 2*time.Millisecond)
		}
		if err != nil {
			_ = file.Close()
			return nil, err
		}
	}
}
