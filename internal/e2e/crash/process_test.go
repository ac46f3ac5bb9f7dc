package crash

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// kind is what a process is to pawl, or what chaos does next.
type kind string

const (
	theCLI      kind = "CLI"
	theService  kind = "service"
	aSupervisor kind = "supervisor"
	anAgent     kind = "agent"
	aCheck      kind = "check"
	aGit        kind = "git"
	everything  kind = "all at once"
	aSleep      kind = "sleep"
	aFullDisk   kind = "full disk"
	aDamage     kind = "damaged file"
	anOddTree   kind = "odd tree"
)

// process is one of a world's, known by the world's OUT in its environment.
type process struct {
	pid  int
	kind kind
}

func needProc(t *testing.T) {
	if _, err := os.Stat("/proc/self/environ"); err != nil {
		t.Skip("this test finds its processes in /proc")
	}
}

func procFile(pid int, name string) []byte {
	data, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), name))
	return data
}

func (w *world) owns(pid int) bool {
	return slices.Contains(strings.Split(string(procFile(pid, "environ")), "\x00"), "OUT="+w.Out)
}

func (w *world) alive(pid int) bool {
	if len(procFile(os.Getpid(), "environ")) == 0 {
		return syscall.Kill(pid, 0) == nil
	}
	return w.owns(pid) // which a zombie is not
}

// signal reaches only a process of this world. The handle is taken before the look, so a reused id cannot mislead it.
func (w *world) signal(pid int, signal syscall.Signal) bool {
	handle, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer handle.Release() //nolint:errcheck // it only closes a descriptor
	return w.owns(pid) && handle.Signal(signal) == nil
}

func (w *world) processes() []process {
	var found []process
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && w.owns(pid) {
			found = append(found, process{pid, kindOf(pid)})
		}
	}
	return found
}

func kindOf(pid int) kind {
	argv := strings.Split(string(procFile(pid, "cmdline")), "\x00")
	switch args := strings.TrimSpace(strings.Join(argv[1:], " ")); {
	case filepath.Base(argv[0]) == "git":
		return aGit
	case filepath.Base(argv[0]) == "bwrap": // its arguments end as its command's do
	case args == "service run":
		return theService
	case args == "supervise":
		return aSupervisor
	case strings.HasPrefix(args, "run "):
		return theCLI
	case strings.HasSuffix(args, "/agent.sh"):
		return anAgent
	case strings.HasSuffix(args, "/check.sh"):
		return aCheck
	}
	return ""
}

// stat returns a process's state and parent; see proc_pid_stat(5).
func stat(pid int) (state string, parent int) {
	data := procFile(pid, "stat")
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) < 2 {
		return "X", 0
	}
	parent, _ = strconv.Atoi(fields[1])
	return fields[0], parent
}

// freeze stops a process, so that what it was doing can be read before it is killed.
func (w *world) freeze(pid int) bool {
	sent := w.signal(pid, syscall.SIGSTOP)
	for tries := 0; sent && tries < 200; tries++ {
		if state, _ := stat(pid); state != "R" && state != "S" {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return sent
}

// freezeAll stops every process, and those that they start meanwhile.
func (w *world) freezeAll() []process {
	var frozen []process
	for count := -1; count != len(frozen); time.Sleep(10 * time.Millisecond) {
		count = len(frozen)
		for _, p := range w.processes() {
			if !slices.ContainsFunc(frozen, func(q process) bool { return q.pid == p.pid }) && w.freeze(p.pid) {
				frozen = append(frozen, p)
			}
		}
	}
	return frozen
}

func (w *world) signalAll(processes []process, signal syscall.Signal) {
	for _, p := range processes {
		w.signal(p.pid, signal)
	}
}

// job is what a supervisor is running.
type job struct {
	// launch has a task's id and iteration, or a step's name, such as ".land", and its round.
	launch
	agent bool
}

var jobFile = regexp.MustCompile(`/demo/jobs/[^/]+/([^/]+)/(\d+)/(agent-)?`)

// jobsOf returns the jobs that these processes supervise or are part of, by the files that supervisors hold open.
func jobsOf(processes []process) []job {
	var jobs []job
	for _, p := range processes {
		pid := p.pid
		for pid > 1 && kindOf(pid) != aSupervisor {
			_, pid = stat(pid)
		}
		if pid <= 1 {
			continue
		}
		links, _ := filepath.Glob(filepath.Join("/proc", strconv.Itoa(pid), "fd", "*"))
		for _, link := range links {
			target, _ := os.Readlink(link)
			if match := jobFile.FindStringSubmatch(target); match != nil {
				iteration, _ := strconv.Atoi(match[2])
				if j := (job{launch{match[1], iteration}, match[3] != ""}); !slices.Contains(jobs, j) {
					jobs = append(jobs, j)
				}
			}
		}
	}
	return jobs
}
