package job

import (
	"io"
	"os/exec"
	"syscall"
)

// wakeHold holds off idle sleep, where the system has a program for that. The program ends when its stdin closes,
// so it cannot outlive a killed service.
type wakeHold struct {
	wanted bool
	stdin  io.Closer
}

// set tries once for each busy spell: a machine without the program, or without the right to use it, just may sleep.
func (h *wakeHold) set(wanted bool) {
	if wanted == h.wanted {
		return
	}
	h.wanted = wanted
	if !wanted {
		if h.stdin != nil {
			_ = h.stdin.Close()
		}
		return
	}
	cmd := exec.Command(inhibitor[0], inhibitor[1:]...)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	h.stdin, _ = cmd.StdinPipe()
	if h.stdin != nil && cmd.Start() == nil {
		go func() { _ = cmd.Wait() }()
	}
}
