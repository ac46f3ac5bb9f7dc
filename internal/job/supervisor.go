package job

import (
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// order asks a supervisor to launch a job. It travels as gob, since JSON would mangle arguments that are not UTF-8.
type order struct {
	Spec      Spec
	Mark      string
	Entry     string
	Unwatched time.Duration
	MaxOutput int64
}

// report answers an order: first with Launched, and then with the Exit. A first report without Launched is the last.
type report struct {
	Launched bool
	Exit     *Exit
	// Retiring says that the supervisor takes no more orders.
	Retiring bool
}

// pokeSignal makes a supervisor read its job's record now. The signal itself asks for nothing, since it may arrive
// when the supervisor has moved on to another job.
const pokeSignal = syscall.SIGUSR1

// worthSyncing is the running time from which a result costs more to get again than to sync.
const worthSyncing = 2 * time.Second

type supervisor struct {
	self     identity
	conn     *net.UnixConn
	reports  *gob.Encoder
	poked    chan os.Signal
	quit     chan os.Signal
	retiring bool
	syncing  sync.WaitGroup
}

// Supervise is the main function of a supervisor process, and returns its exit code. It runs the jobs that a Runner
// sends over stdin, one at a time. When the Runner is gone, it finishes its current job and returns.
func Supervise() int {
	conn, _ := net.FileConn(os.Stdin)
	socket, ok := conn.(*net.UnixConn)
	if !ok || !IsSupervisor() {
		fmt.Fprintln(os.Stderr, "pawl: only the service runs this command; try `pawl run`")
		return 2
	}
	self, ok := inspect(os.Getpid())
	if !ok {
		fmt.Fprintln(os.Stderr, "pawl: cannot read the process table; on Linux, mount /proc")
		return 1
	}
	closeInherited()
	adoptOrphans()
	s := &supervisor{
		self: self.identity, conn: socket, reports: gob.NewEncoder(socket),
		poked: make(chan os.Signal, 1), quit: make(chan os.Signal, 1),
	}
	signal.Notify(s.poked, pokeSignal)
	// Handling these also means that commands do not inherit them as ignored, as under nohup.
	signal.Notify(s.quit, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	s.serve()
	return 0
}

// closeInherited drops what the service itself inherited, such as a shell's pipes and locks. All that Go opens is
// close-on-exec, so the rest is not ours.
func closeInherited() {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > 2 {
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
				_ = unix.Close(fd)
			}
		}
	}
}

func (s *supervisor) serve() {
	defer s.syncing.Wait()
	defer s.conn.Close()
	orders := make(chan order)
	go func() {
		defer close(orders)
		for decoder := gob.NewDecoder(s.conn); ; {
			var o order
			if decoder.Decode(&o) != nil {
				return
			}
			orders <- o
		}
	}()
	for !s.retiring {
		select {
		case o, ok := <-orders:
			if !ok {
				return
			}
			exit := s.take(o)
			s.tell(report{Exit: exit, Retiring: s.retiring})
		case <-s.quit:
			return
		}
	}
}

// tell may fail: the record says the same to whoever attaches later.
func (s *supervisor) tell(r report) { _ = s.reports.Encode(r) }

// take runs the job unless somebody else has it or had it; then it returns nil.
func (s *supervisor) take(o order) *Exit {
	if err := os.MkdirAll(o.Spec.Dir, 0o700); err != nil {
		return new(notStarted(err))
	}
	file, err := openRecord(o.Spec.Dir, os.O_CREATE)
	if err != nil {
		return new(notStarted(err))
	}
	defer file.Close()
	defer file.unlock()
	claimed, err := s.claim(file, o)
	if err != nil {
		return new(notStarted(err))
	} else if !claimed {
		return nil
	}
	defer os.Remove(o.Entry)
	exit := (&run{supervisor: s, order: o, file: file}).execute()
	if err := file.add(record{Exit: &exit, Stored: fileSize(Stdout(o.Spec.Dir))}); err != nil {
		fmt.Fprintln(os.Stderr, "pawl: cannot record a job's exit:", err)
	}
	if exit.Elapsed >= worthSyncing {
		s.syncing.Go(func() { syncFiles(Stdout(o.Spec.Dir), file.Name()) })
	}
	return &exit
}

// claim makes the job this supervisor's, for good: after it, no crash can lead to a second launch.
func (s *supervisor) claim(file recordFile, o order) (claimed bool, err error) {
	locked, err := file.tryLock(syscall.LOCK_EX)
	if !locked {
		return false, err
	}
	if r, err := file.read(); err != nil || r.Start != nil {
		return false, err
	}
	if err := register(o.Entry, o.Spec.Dir); err != nil {
		return false, err
	}
	defer func() {
		if !claimed {
			_ = file.Truncate(0)
			_ = os.Remove(o.Entry)
		}
	}()
	// A dead service's successor may have stopped everything it knew of before this job was in the registry.
	if s.abandoned() {
		return false, nil
	}
	err = file.add(record{Start: &start{
		Mark: o.Mark, Entry: o.Entry, Boot: bootID(), Supervisor: s.self, Cwd: o.Spec.Cwd, Time: time.Now(),
	}})
	if err == nil {
		err = fsync(file.File)
	}
	return err == nil, err
}

// abandoned reports whether the Runner has closed its end.
func (s *supervisor) abandoned() (closed bool) {
	raw, err := s.conn.SyscallConn()
	if err != nil {
		return true
	}
	_ = raw.Control(func(fd uintptr) {
		n, _, err := unix.Recvfrom(int(fd), make([]byte, 1), unix.MSG_PEEK|unix.MSG_DONTWAIT)
		closed = n == 0 && err == nil
	})
	return closed
}

func register(entry, dir string) error {
	err := os.Symlink(dir, entry)
	if missing(err) && os.MkdirAll(filepath.Dir(entry), 0o700) == nil {
		err = os.Symlink(dir, entry)
	}
	return err
}

// fsync is the plain call: File.Sync on macOS flushes the whole drive, which takes longer than most jobs.
func fsync(file *os.File) error {
	for {
		if err := syscall.Fsync(int(file.Fd())); !errors.Is(err, syscall.EINTR) {
			return os.NewSyscallError("sync "+file.Name(), err)
		}
	}
}

func syncFiles(paths ...string) {
	for _, path := range paths {
		if file, err := os.Open(path); err == nil {
			_ = fsync(file)
			_ = file.Close()
		}
	}
}
