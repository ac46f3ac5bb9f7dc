package job

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/pawl/pawl/internal/secret"
)

const chunkSize = 64 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

var errTooMuchOutput = errors.New("too much output")

// capture copies one pipe to one file, masked. It never waits for the pipe to close, since anybody may hold it.
type capture struct {
	inlet  *os.File // the command's end
	outlet *os.File
	raw    syscall.RawConn
	file   *os.File
	heard  atomic.Bool   // output came since this was last cleared
	room   *atomic.Int64 // the bytes that the job may still print, on all its pipes

	mu     sync.Mutex
	masked io.WriteCloser
	ended  bool
	err    error // the first failure to store; later output is dropped
}

func newCapture(path string, secrets []string, room *atomic.Int64) (*capture, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	c := &capture{file: file, room: room, masked: secret.NewWriter(file, secrets)}
	c.outlet, c.inlet, err = os.Pipe()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	c.raw, _ = c.outlet.SyscallConn() // fails only for a nil file
	go func() {
		_ = c.raw.Read(func(fd uintptr) (done bool) {
			for {
				if more, ended := c.copy(fd); !more {
					return ended
				}
			}
		})
	}()
	return c, nil
}

// copy stores one chunk, without waiting for it.
func (c *capture) copy(fd uintptr) (more, ended bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return false, true
	}
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	n, err := syscall.Read(int(fd), chunk[:])
	if n <= 0 {
		interrupted := errors.Is(err, syscall.EINTR)
		c.ended = !interrupted && !errors.Is(err, syscall.EAGAIN)
		return interrupted, c.ended
	}
	c.heard.Store(true)
	if c.room.Add(int64(-n)) < 0 {
		c.err = cmp.Or(c.err, errTooMuchOutput)
	}
	if c.err == nil {
		_, c.err = c.masked.Write(chunk[:n])
	}
	return true, false
}

// drain stores all that was written before the call, even while a stray goes on writing.
func (c *capture) drain() {
	const largestPipe = 1 << 20
	_ = c.raw.Control(func(fd uintptr) {
		for range largestPipe/chunkSize + 1 {
			more, _ := c.copy(fd)
			if !more {
				return
			}
		}
	})
}

func (c *capture) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// close stores the rest, and returns the first failure to store.
func (c *capture) close() error {
	c.drain()
	c.mu.Lock()
	c.ended = true
	err := cmp.Or(c.err, c.masked.Close(), c.file.Close())
	c.mu.Unlock()
	_ = c.inlet.Close()
	_ = c.outlet.Close()
	return err
}
