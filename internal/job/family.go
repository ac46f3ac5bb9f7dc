package job

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
)

const (
	stopGrace  = 2 * time.Second        // between TERM and KILL, for a job that is stopped
	strayGrace = 500 * time.Millisecond // likewise, for what an ended job left behind
	killRounds = 250                    // of scanPause each, before a process counts as unkillable
	scanPause  = 20 * time.Millisecond
)

// identity names one process for as long as the machine is up; a pid alone gets reused.
type identity struct {
	PID int `json:"pid"`
	// Start is in the system's own unit, and only ever compared.
	Start uint64 `json:"start"`
}

// process is a row of the system's process table.
type process struct {
	identity
	parent, session int
	zombie          bool
}

// signal does nothing if the pid now belongs to another process.
func (id identity) signal(signals ...syscall.Signal) {
	if id.PID <= 1 {
		return
	}
	handle, err := os.FindProcess(id.PID) // on Linux this pins the process, so the check below cannot go stale
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if p, ok := inspect(id.PID); ok && p.identity == id {
		for _, signal := range signals {
			_ = handle.Signal(signal)
		}
	}
}

// family finds the processes of one job, and no others.
type family struct {
	mark  string
	since uint64   // no member started earlier
	child identity // the command itself, which leads a session; zero if unknown
	cwd   string
	// supervised says that this process is the job's supervisor, so all its children are members.
	supervised bool
	// known remembers members, since one with a cleared environment has no other tie once its parent dies.
	known map[identity]bool
}

// scan returns the living members.
func (f *family) scan() ([]process, error) {
	all, err := processes()
	if err != nil {
		return nil, err
	}
	if f.known == nil {
		f.known = map[identity]bool{f.child: true}
	}
	self := os.Getpid()
	all = slices.DeleteFunc(all, func(p process) bool { return p.PID == self || p.Start < f.since })
	children := map[int][]process{}
	var queue, session []process
	for _, p := range all {
		children[p.parent] = append(children[p.parent], p)
		if f.known[p.identity] || f.supervised && p.parent == self || slices.Contains(marksIn(environOf(p.PID)), f.mark) {
			f.known[p.identity] = true
			queue = append(queue, p)
		}
		if f.child.PID != 0 && p.session == f.child.PID {
			session = append(session, p)
		}
	}
	if f.owns(session) {
		queue = append(queue, session...)
	}
	var members []process
	for seen := map[int]bool{}; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if seen[p.PID] {
			continue
		}
		seen[p.PID], f.known[p.identity] = true, true
		queue = append(queue, children[p.PID]...)
		if !p.zombie {
			members = append(members, p)
		}
	}
	return members, nil
}

// owns reports whether the session that has the child's pid is still the child's. Long after a job was lost, the
// number may have gone to a stranger.
func (f *family) owns(session []process) bool {
	if slices.ContainsFunc(session, func(p process) bool { return p.PID == f.child.PID && p.identity != f.child }) {
		return false
	}
	return f.supervised || slices.ContainsFunc(session, func(p process) bool {
		return f.known[p.identity] || f.cwd != "" && f.cwd != "/" && under(workingDir(p.PID), resolve(f.cwd))
	})
}

// stop sends TERM, and KILL after the grace, until no member is left.
func (f *family) stop(grace time.Duration) error {
	asked := map[identity]bool{}
	var clock awakeClock
	for clean, rounds := 0, 0; ; time.Sleep(scanPause) {
		members, err := f.scan()
		if err != nil {
			return fmt.Errorf("cannot list processes: %w", err)
		}
		if len(members) == 0 {
			// One scan can miss a process in the middle of a fork or an exec.
			clean++
			if clean == 2 {
				return nil
			}
			continue
		}
		clean = 0
		polite := clock.read() < grace
		for _, p := range members {
			if !polite {
				p.signal(syscall.SIGKILL)
			} else if !asked[p.identity] {
				asked[p.identity] = true
				p.signal(syscall.SIGTERM, syscall.SIGCONT) // a stopped process would not see the TERM
			}
		}
		if !polite {
			rounds++
			if rounds > killRounds {
				return fmt.Errorf("process %d of the job cannot be killed; stop it yourself", members[0].PID)
			}
		}
	}
}
