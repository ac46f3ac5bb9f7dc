package service

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/version"
)

// binary tells two builds apart where their versions cannot.
type binary struct {
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

// thisBinary is zero when the file is gone.
func thisBinary() binary {
	path, err := executable()
	if err != nil {
		return binary{}
	}
	info, err := os.Stat(path)
	if err != nil {
		return binary{}
	}
	return binary{Size: info.Size(), Modified: info.ModTime()}
}

// outdated reports whether this binary should take over from the service.
func outdated(r record) bool { return supersedes(version.String(), thisBinary(), r) }

// supersedes goes by version, and between unnumbered or equal versions by which was built later.
func supersedes(release string, b binary, r record) bool {
	if version.Later(r.Version, release) {
		return false
	}
	return version.Later(release, r.Version) || b.Size != r.Binary.Size && b.Modified.After(r.Binary.Modified)
}

// executable is a path from which this program can be started.
func executable() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find pawl's own binary: %w", err)
	}
	if _, err := os.Stat(path); err != nil && runtime.GOOS == "linux" {
		return runningImage(), nil
	}
	return path, nil
}

// pinExecutable returns a path that runs this very build for as long as the process lives, even after an upgrade
// replaces the file or `go run` deletes it. Where no link can be made it returns the file's own path.
func pinExecutable(h home.Home) (string, error) {
	path, err := executable()
	if err != nil {
		return "", err
	}
	pinned := filepath.Join(h.Service(), "pawl")
	_ = os.Remove(pinned) // if it stays, linking fails
	if runtime.GOOS == "linux" {
		err = os.Symlink(runningImage(), pinned)
	} else {
		err = os.Link(path, pinned)
	}
	if err == nil {
		path = pinned
	}
	return path, nil
}

func runningImage() string { return fmt.Sprintf("/proc/%d/exe", os.Getpid()) }
