//go:build faults

// Package fault lets tests kill the service at named boundaries. Without the build tag "faults" it does nothing.
package fault

import (
	"os"
	"path/filepath"
	"syscall"
)

// Point kills this process if the folder PAWL_FAULTS holds a file of this name, which it removes so that the
// restarted service gets past.
func Point(name string) {
	dir := os.Getenv("PAWL_FAULTS")
	if dir != "" && os.Remove(filepath.Join(dir, name)) == nil {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}

// Restless reports whether workflows should continue as new at every chance.
func Restless() bool { return os.Getenv("PAWL_RESTLESS") != "" }
