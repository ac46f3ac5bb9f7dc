package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// refLock matches the locks on pawl's own refs, and the one that deleting any ref takes.
var refLock = regexp.MustCompile(`Unable to create '(.*(?:/refs/(?:heads/)?pawl[-/].*|/packed-refs)\.lock)': File exists`)

const (
	// staleAfter is far longer than any live git holds a lock with no sign of work. git itself waits one second.
	staleAfter = 8 * time.Second
	// staleDuringGC is the same while the user's `git gc` may be packing a great many refs.
	staleDuringGC = 2 * time.Minute
)

// outwaitLock reports whether err was about a ref's lock that has now gone. A killed git's lock is removed.
func (r Repo) outwaitLock(ctx context.Context, err error) bool {
	if match := refLock.FindStringSubmatch(err.Error()); match != nil {
		return outwait(match[1])
	}
	if !strings.Contains(err.Error(), "cannot lock references") { // a reftable's lock, whose path git does not say
		return false
	}
	dirs, _ := r.Run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir")
	gone := false
	for dir := range strings.SplitSeq(dirs, "\n") {
		gone = dir != "" && outwait(filepath.Join(dir, "reftable", "tables.list.lock"))
	}
	return gone
}

func outwait(lock string) bool {
	beside := func(name string) string { return filepath.Join(filepath.Dir(lock), name) }
	for ; ; time.Sleep(50 * time.Millisecond) {
		if _, err := os.Stat(lock); err != nil {
			return errors.Is(err, os.ErrNotExist)
		}
		if !touched(lock, staleAfter) && !touched(beside("packed-refs.new"), staleAfter) &&
			!touched(beside("gc.pid"), staleDuringGC) {
			_ = os.Remove(beside("packed-refs.new")) // what the killed git had begun to write
			return os.Remove(lock) == nil
		}
	}
}

func touched(path string, within time.Duration) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()).Abs() < within
}
