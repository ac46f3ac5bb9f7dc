package job

import (
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// This file reads the sysctls behind `ps -axE` directly: ps would cost every job tens of milliseconds, and it rounds
// start times to the second.

// inhibitor holds off idle sleep until its stdin closes.
var inhibitor = []string{"caffeinate", "-i", "cat"}

var bootID = sync.OnceValue(func() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
})

func processes() ([]process, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	all := make([]process, len(rows))
	for i := range rows {
		all[i] = processOf(&rows[i])
	}
	return all, err
}

func inspect(pid int) (process, bool) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(row.Proc.P_pid) != pid {
		return process{}, false
	}
	return processOf(row), true
}

func processOf(row *unix.KinfoProc) process {
	const zombie = 5 // SZOMB in sys/proc.h
	pid := int(row.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return process{
		identity: identity{PID: pid, Start: uint64(row.Proc.P_starttime.Nano())},
		parent:   int(row.Eproc.Ppid), session: session, zombie: row.Proc.P_stat == zombie,
	}
}

// environOf returns the arguments too, which come first in the same block and look like no marker.
func environOf(pid int) []string {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return strings.Split(string(block), "\x00")
}

// workingDir would need cgo.
func workingDir(int) string { return "" }

// adoptOrphans is not possible here; the marker and the session find them.
func adoptOrphans() bool { return false }

// childAttributes give the command a session with no terminal to prompt on.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// strays reports whether the ended command left a process behind.
func (f *family) strays() bool {
	members, _ := f.scan()
	return len(members) > 0
}
