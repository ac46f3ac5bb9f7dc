// Package disk keeps small records in files that a kill at any moment leaves whole.
package disk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

// Save replaces a file with the JSON of value, atomically, durably and for the user's eyes only.
func Save[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// Cache is Save with no sync and no error, for a value that can be worked out again if Load fails.
func Cache[T any](path string, value T) {
	if data, err := json.Marshal(value); err == nil {
		if os.WriteFile(path+".new", data, 0o600) == nil {
			_ = os.Rename(path+".new", path)
		}
	}
}

// Load reads what Save wrote. A missing file is not an error: found is false. Nor is one that a fault of the disk has
// left empty or torn. That is set aside, so that it is made again as a missing one is.
func Load[T any](path string) (value T, found bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return value, false, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if _, torn := errors.AsType[*json.SyntaxError](err); torn {
		_ = os.Rename(path, fmt.Sprintf("%s.damaged-%d", path, time.Now().Unix())) // else the next Save replaces it
		return value, false, nil
	}
	if err != nil {
		return value, false, fmt.Errorf("reading %s: %w", path, err)
	}
	return value, true, nil
}

// Once returns what build returned the first time that it succeeded for this file, so that a retry works on the
// same values.
func Once[T any](path string, build func() (T, error)) (T, error) {
	value, found, err := Load[T](path)
	if found || err != nil {
		return value, err
	}
	value, err = build()
	if err != nil {
		return value, err
	}
	return value, Save(path, value)
}

// Lock waits for an exclusive lock on path. It returns the open file, which gofrs/flock keeps to itself, so that a
// child process can inherit the lock. Release it with Unlock.
func Lock(ctx context.Context, path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) && !errors.Is(err, syscall.EINTR) {
			return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), file.Close())
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), file.Close())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Unlock releases a lock, also for any daemon that inherited it.
func Unlock(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	_ = file.Close()
}

// Full reports whether err, which may be another program's message, comes from a full disk.
func Full(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) ||
		err != nil && strings.Contains(strings.ToLower(err.Error()), "no space left on device")
}

// leastSpace is what any step needs.
const leastSpace = 1 << 20

// NoSpace reports whether the file system of one of these folders is full.
func NoSpace(dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		var stat syscall.Statfs_t
		return syscall.Statfs(dir, &stat) == nil &&
			(stat.Blocks > 0 && stat.Bavail*uint64(stat.Bsize) < leastSpace || stat.Files > 0 && stat.Ffree == 0)
	})
}
