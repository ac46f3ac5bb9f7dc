package job

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/pawl/pawl/internal/sandbox"
)

// recordName is the one file that holds a job's state, as appended lines of JSON.
//
//   - Its lock is held by the job's supervisor, or by whoever clears up after a lost one.
//   - Its modification time tells the supervisor that somebody is watching.
//   - It fits in the disk block that its first line takes, so the exit can be recorded on a full disk.
const recordName = "job.jsonl"

// record is the sum of the file's lines, each of which sets a field or two.
type record struct {
	Start *start   `json:"start,omitempty"`
	Child identity `json:"child,omitzero"`
	Stop  bool     `json:"stop,omitempty"`
	// Pending is the command's own exit, saved while its strays are stopped.
	Pending *Exit `json:"pending,omitempty"`
	Exit    *Exit `json:"exit,omitempty"`
	// Stored is the size of stdout at the exit.
	Stored int64 `json:"stored,omitempty"`
}

type start struct {
	Mark       string    `json:"mark"`
	Entry      string    `json:"entry"` // in the registry
	Boot       string    `json:"boot"`
	Supervisor identity  `json:"supervisor"`
	Cwd        string    `json:"cwd"`
	Time       time.Time `json:"time"`
}

// Started reports whether the job in dir was ever launched.
func Started(dir string) bool {
	r, _ := readRecord(dir)
	return r.Start != nil
}

// Result returns the exit of the job in dir, if one is recorded. A lost job has one once a Runner has noticed.
func Result(dir string) (Exit, bool) {
	r, _ := readRecord(dir)
	if r.Exit == nil {
		return Exit{}, false
	}
	return r.Exit.inUTC(), true
}

// readRecord gives an empty record for a job that does not exist.
func readRecord(dir string) (record, error) {
	data, err := os.ReadFile(filepath.Join(dir, recordName))
	if err != nil && !missing(err) {
		return record{}, err
	}
	return parseRecord(dir, data), nil
}

func parseRecord(dir string, data []byte) record {
	var r record
	for line := range bytes.Lines(data) {
		if len(line) > 1 {
			_ = json.Unmarshal(line, &r) // a torn line sets nothing
		}
	}
	// Output is not synced before an exit is written, so a power cut may keep the one and lose the other.
	if r.Start != nil && r.Start.Boot != bootID() && fileSize(Stdout(dir)) < r.Stored {
		r.Pending = nil
		if r.Exit != nil {
			r.Exit.Ending, r.Exit.Code, r.Exit.Error = Lost, -1, "the machine stopped before the output was saved"
		}
	}
	return r
}

func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// recordFile is an open record. It stays usable after the job's folder is deleted.
type recordFile struct {
	*os.File
	dir string
}

func openRecord(dir string, flags int) (recordFile, error) {
	file, err := os.OpenFile(filepath.Join(dir, recordName), os.O_RDWR|os.O_APPEND|flags, 0o600)
	return recordFile{file, dir}, err
}

func (f recordFile) read() (record, error) {
	data, err := io.ReadAll(io.NewSectionReader(f, 0, math.MaxInt64))
	return parseRecord(f.dir, data), err
}

// add appends in one write, with a line break first in case the last line was torn.
func (f recordFile) add(r record) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	_, err = f.Write(append(append([]byte("\n"), line...), '\n'))
	return err
}

// tryLock takes the lock, shared or exclusive, if that needs no wait.
func (f recordFile) tryLock(how int) (bool, error) { return tryLock(f.File, how) }

func (f recordFile) unlock() { unlock(f.File) }

// held reports whether anybody is in charge of the job.
func (f recordFile) held() bool {
	free, _ := f.tryLock(syscall.LOCK_SH)
	f.unlock()
	return !free
}

func (f recordFile) touch() {
	now := time.Now()
	_ = os.Chtimes(f.Name(), now, now) // at worst the job ends as unwatched
}

func tryLock(file *os.File, how int) (bool, error) {
	err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("lock "+file.Name(), err)
}

// unlock is needed although the file gets closed: a child between fork and exec shares the lock.
func unlock(file *os.File) { _ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) }

// settle returns the job's exit, or nil while somebody is in charge of it. If its supervisor is gone, settle stops what
// is left of the job and records that.
func (f recordFile) settle() (*Exit, error) {
	r, err := f.read()
	if err != nil || r.Exit != nil {
		return r.Exit, err
	}
	locked, err := f.tryLock(syscall.LOCK_EX)
	if !locked {
		return nil, err
	}
	defer f.unlock()
	r, err = f.read()
	if err != nil || r.Exit != nil { // it may have ended just before the lock came free
		return r.Exit, err
	}
	if r.Start == nil {
		return folderLost(), nil
	}
	exit := Exit{Ending: Lost, Code: -1, Error: "the job's supervisor was killed", Started: r.Start.Time}
	exit.Ended = lastSign(f.dir, r.Start.Time)
	exit.Elapsed = exit.Ended.Sub(exit.Started)
	switch {
	case r.Pending != nil:
		exit = *r.Pending
	case r.Stop:
		exit.Ending = Stopped
	case r.Start.Boot != bootID():
		exit.Error = "the machine restarted"
	}
	if r.Start.Boot == bootID() {
		remains := family{mark: r.Start.Mark, since: r.Start.Supervisor.Start, child: r.Child, cwd: r.Start.Cwd}
		if err := remains.stop(strayGrace); err != nil {
			exit.Error = err.Error()
		}
	}
	sandbox.Clear(r.Start.Mark)
	// If this cannot be written, the next to look comes to the same end.
	if f.add(record{Exit: &exit}) == nil {
		_ = os.Remove(r.Start.Entry)
	}
	return &exit, nil
}

const folderDeleted = "the job's folder was deleted"

func folderLost() *Exit {
	now := time.Now()
	return &Exit{Ending: Lost, Code: -1, Error: folderDeleted, Started: now, Ended: now}
}

// lastSign is the last time that a lost job is known to have run.
func lastSign(dir string, last time.Time) time.Time {
	for _, path := range []string{Stdout(dir), Stderr(dir)} {
		if info, err := os.Stat(path); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}
