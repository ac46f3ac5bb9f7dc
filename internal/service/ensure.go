package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/home"
)

const (
	// A look at the lock costs microseconds.
	lookEvery = 5 * time.Millisecond
	// Long enough to back up a large database on a busy machine.
	startLimit = 2 * time.Minute
	// How long a service may ignore SIGTERM.
	stopGrace = 10 * time.Second
)

// Ensure returns the running service, first starting `<this binary> service run`, detached, if there is none or it
// is older than this binary. Calls that race give one service. It stays when it is idle.
func Ensure(ctx context.Context, h home.Home) (Info, error) {
	r, err := ensureStaying(ctx, h)
	return r.Info, err
}

// ensure returns the service's record, with the caller's API key in its cluster.
func ensure(ctx context.Context, h home.Home) (record, error) {
	asked, err := readCluster(os.Environ())
	if err != nil {
		return record{}, err
	}
	r, ok := running(h)
	if !ok || outdated(r) {
		r, err = replace(ctx, h, asked)
		if err != nil {
			return record{}, err
		}
	}
	r.Cluster, err = asked.following(r.Cluster)
	if err != nil {
		return record{}, err
	}
	return r, nil
}

// replace starts a service in place of a missing or outdated one. Callers take turns, so all but the first find it.
func replace(ctx context.Context, h home.Home, asked cluster) (record, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit,
		fmt.Errorf("the service was not ready after %s; read %s, then run `pawl service stop`", startLimit, logPath(h)))
	defer cancel()
	if err := os.MkdirAll(h.Service(), 0o700); err != nil {
		return record{}, err
	}
	turn := flock.New(filepath.Join(h.Service(), "starting"))
	if _, err := turn.TryLockContext(ctx, lookEvery); err != nil {
		if ctx.Err() != nil {
			return record{}, context.Cause(ctx)
		}
		return record{}, fmt.Errorf("cannot lock %s: %w; keep PAWL_HOME on a local disk", turn.Path(), err)
	}
	defer turn.Close()

	r, ok, err := settled(ctx, h)
	if err != nil || ok && !outdated(r) {
		return r, err
	}
	// After a crash or an upgrade, features must go on in the cluster that has them.
	target := asked
	if last, found, _ := disk.Load[record](recordPath(h)); found && (ok || !asked.external()) {
		target, err = asked.following(last.Cluster)
		if err != nil {
			return record{}, err
		}
	}
	if err := terminate(ctx, h); err != nil {
		return record{}, err
	}
	r, err = start(ctx, h, target)
	if err != nil && target.external() && !asked.external() {
		err = fmt.Errorf("%w\nThe last service used that cluster; run `pawl service stop` to forget it", err)
	}
	return r, err
}

// settled waits until a service that is starting or stopping has done so, and reports whether one is running.
func settled(ctx context.Context, h home.Home) (record, bool, error) {
	for {
		if pid, held := holder(h); !held {
			return record{}, false, nil
		} else if pid <= 0 {
			return record{}, false, elsewhere(h)
		}
		if r, ok := running(h); ok {
			return r, true, nil
		}
		if err := pause(ctx, lookEvery); err != nil {
			return record{}, false, err
		}
	}
}

// Stop ends the service, if there is one, and returns once it has exited. Agents and checks go on.
func Stop(ctx context.Context, h home.Home) error {
	if err := terminate(ctx, h); err != nil {
		return err
	}
	if _, held := holder(h); held {
		return nil // a command that follows a feature has started the next one
	}
	if err := os.Remove(recordPath(h)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// terminate signals only the pid that the kernel names as the lock's holder, so never a stranger with a reused pid.
func terminate(ctx context.Context, h home.Home) error {
	pid, held := holder(h)
	if !held {
		return nil
	}
	if pid <= 0 {
		return elsewhere(h)
	}
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("cannot stop the service (pid %d): %w", pid, err)
	}
	_ = syscall.Kill(pid, syscall.SIGCONT) // in case it was suspended; it may be gone already
	for deadline := time.Now().Add(stopGrace); ; {
		if now, held := holder(h); !held || now != pid {
			return nil
		}
		if time.Now().After(deadline) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // the next look tells
		}
		if err := pause(ctx, lookEvery); err != nil {
			return fmt.Errorf("the service (pid %d) has not exited yet: %w", pid, err)
		}
	}
}

func elsewhere(h home.Home) error {
	return fmt.Errorf("a service in another container or on another machine uses %s; run pawl there, "+
		"or set PAWL_HOME to another folder", h.Dir)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
