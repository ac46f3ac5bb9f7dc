package job

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// inhibitor holds off idle sleep until its stdin closes.
var inhibitor = []string{"systemd-inhibit", "--what=idle", "--who=pawl", "--why=Agents or checks are running", "cat"}

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func processes() ([]process, error) {
	entries, err := os.ReadDir("/proc")
	var all []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := inspect(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all, err
}

func inspect(pid int) (process, bool) {
	stat, _ := os.ReadFile(procPath(pid, "stat"))
	// The fields after the command's name, which may itself hold spaces and brackets; see proc_pid_stat(5).
	const state, parent, session, threads, started = 0, 1, 3, 17, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= started {
		return process{}, false
	}
	p := process{identity: identity{PID: pid}}
	p.parent, _ = strconv.Atoi(fields[parent])
	p.session, _ = strconv.Atoi(fields[session])
	p.Start, _ = strconv.ParseUint(fields[started], 10, 64)
	// A process whose main thread ended shows as a zombie while its other threads run.
	p.zombie = fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1"
	return p, true
}

func environOf(pid int) []string {
	data, _ := os.ReadFile(procPath(pid, "environ"))
	return strings.Split(string(data), "\x00")
}

func workingDir(pid int) string {
	dir, _ := os.Readlink(procPath(pid, "cwd"))
	return dir
}

// adoptOrphans makes every process of a job stay a descendant of the supervisor.
var adoptOrphans = sync.OnceValue(func() bool { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil })

// childAttributes give the command a session with no terminal to prompt on, and end it if the supervisor is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}

// strays reports whether the ended command left a process behind. The kernel knows, so nothing is scanned.
func (f *family) strays() bool {
	if !adoptOrphans() { // some emulators lack it
		members, _ := f.scan()
		return len(members) > 0
	}
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if pid <= 0 && !errors.Is(err, syscall.EINTR) {
			return err == nil
		}
	}
}
