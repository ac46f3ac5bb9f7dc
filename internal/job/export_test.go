package job

import "time"

// RecordName is the file that holds a job's state.
const RecordName = recordName

// Inhibitor is the program that holds off sleep.
func Inhibitor() string { return inhibitor[0] }

// SetIdleTimeout must be called before the first job.
func (r *Runner) SetIdleTimeout(d time.Duration) { r.supervisors.timeout = d }

// Alive reports whether pid is a process that can still run.
func Alive(pid int) bool {
	p, ok := inspect(pid)
	return ok && !p.zombie
}

// SupervisorOf returns the pid of the job's supervisor, or 0.
func SupervisorOf(dir string) int {
	if r, _ := readRecord(dir); r.Start != nil {
		return r.Start.Supervisor.PID
	}
	return 0
}

// ExitPending reports whether the command's own exit is on disk.
func ExitPending(dir string) bool {
	r, _ := readRecord(dir)
	return r.Pending != nil
}

// WorkingDir is "" where the system does not tell.
func WorkingDir(pid int) string { return workingDir(pid) }
