package home

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ServiceLock is the file that the service holds a POSIX record lock on.
func (h Home) ServiceLock() string { return filepath.Join(h.Service(), "lock") }

// ServiceHolder says which process holds it. The pid is not positive when that process is in another container.
// The holder itself must not ask: to close the file would release the lock.
func (h Home) ServiceHolder() (pid int, held bool) {
	file, err := os.Open(h.ServiceLock())
	if err != nil {
		return 0, false
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock); err != nil || lock.Type == unix.F_UNLCK {
		return 0, false
	}
	return int(lock.Pid), true
}
