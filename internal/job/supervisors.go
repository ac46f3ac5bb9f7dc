package job

import (
	"encoding/gob"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	maxIdle     = 8
	idleTimeout = time.Minute
)

// link is the Runner's end of a supervisor. Closing it lets the supervisor go once its job has ended.
type link struct {
	conn    net.Conn
	orders  *gob.Encoder
	reports *gob.Decoder
	process *os.Process
	expiry  *time.Timer
}

// supervisors keeps supervisors between jobs, because starting one takes far longer than most jobs do.
type supervisors struct {
	argv     []string
	registry string // its id
	log      string
	timeout  time.Duration

	mu     sync.Mutex
	idle   []*link
	closed bool
}

// take returns the supervisor that was used last, so that spare ones expire; or else a new one.
func (c *supervisors) take() (*link, error) {
	c.mu.Lock()
	if last := len(c.idle) - 1; last >= 0 {
		l := c.idle[last]
		c.idle = c.idle[:last]
		l.expiry.Stop()
		c.mu.Unlock()
		return l, nil
	}
	c.mu.Unlock()
	l, err := c.start()
	if err != nil {
		return nil, fmt.Errorf("start a supervisor: %w", err)
	}
	return l, nil
}

func (c *supervisors) put(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || len(c.idle) >= maxIdle {
		_ = l.conn.Close()
		return
	}
	c.idle = append(c.idle, l)
	l.expiry = time.AfterFunc(c.timeout, func() { c.retire(l) })
}

// retire lets a supervisor go, unless it is at work.
func (c *supervisors) retire(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.Index(c.idle, l); i >= 0 {
		c.idle = slices.Delete(c.idle, i, i+1)
		_ = l.conn.Close()
	}
}

func (c *supervisors) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.idle {
		_ = l.conn.Close()
	}
	c.idle, c.closed = nil, true
}

// start starts a supervisor in a session of its own, with none of the service's files and not its working directory.
func (c *supervisors) start() (*link, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(c.argv[0], c.argv[1:]...)
	cmd.Dir, cmd.Stdin = "/", theirs
	cmd.Env = append(os.Environ(), supervisorEnv+"="+c.registry, markerEnv+"="+outerMarks(c.registry))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	log, err := os.OpenFile(c.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		defer log.Close()
		cmd.Stderr = log
	}
	if err := cmd.Start(); err != nil {
		_ = conn.Close()
		return nil, err
	}
	l := &link{conn: conn, orders: gob.NewEncoder(conn), reports: gob.NewDecoder(conn), process: cmd.Process}
	go func() {
		_ = cmd.Wait()
		c.retire(l)
	}()
	return l, nil
}

func socketPair() (ours, theirs *os.File, err error) {
	// macOS cannot make them close-on-exec at once, and a copy in another child would hide the service's death.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "supervisor"), os.NewFile(uintptr(fds[1]), "runner"), nil
}
