package service

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/pawl/pawl/internal/home"
)

// ErrRunning is what Run returns when the home already has a service.
var ErrRunning = errors.New("the service is already running")

// The service holds a POSIX record lock, not a flock: others can ask who holds it without taking it, and children
// never inherit it. Closing any descriptor of the file would release it, so its holder must not open the file again.
var owned = struct {
	sync.Mutex
	files map[string]*os.File
}{files: map[string]*os.File{}}

func lockPath(h home.Home) string { return h.ServiceLock() }

// own takes the lock until the process exits, so that a free lock means that the ports and databases are free too.
// intact reports whether the locked file is still the one in the home.
func own(h home.Home) (intact func() bool, err error) {
	owned.Lock()
	defer owned.Unlock()
	path := lockPath(h)
	if owned.files[path] != nil {
		return nil, ErrRunning
	}
	if err := os.MkdirAll(h.Service(), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	locked, err := file.Stat()
	if err == nil {
		err = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	}
	if err != nil {
		file.Close()
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			return nil, fmt.Errorf("%w for %s; stop it first with `pawl service stop`", ErrRunning, h.Dir)
		}
		return nil, fmt.Errorf("cannot lock %s: %w; keep PAWL_HOME on a local disk", path, err)
	}
	owned.files[path] = file
	return func() bool {
		now, err := os.Stat(path)
		if err != nil {
			return !errors.Is(err, os.ErrNotExist)
		}
		return os.SameFile(locked, now)
	}, nil
}

// holder says which process holds the lock. The pid is not positive when that process is in another container.
func holder(h home.Home) (pid int, held bool) {
	owned.Lock()
	defer owned.Unlock()
	if owned.files[lockPath(h)] != nil {
		return os.Getpid(), true
	}
	return h.ServiceHolder()
}
