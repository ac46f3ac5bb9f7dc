// Package home finds, stamps and lays out PAWL_HOME, the folder that holds all of pawl's state.
package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/environ"
)

// Format is the version of the layout that this binary reads and writes.
const Format = 2

// Home is an opened PAWL_HOME.
type Home struct {
	// Dir is absolute.
	Dir string
	// Format is what the home was stamped with when it was opened. The service migrates an earlier one.
	Format int
}

// Open creates or opens the home that env names: PAWL_HOME, else pawl in the user's state directory.
// It makes the folder private and refuses one written by a newer pawl. Concurrent calls are safe.
func Open(env []string) (Home, error) {
	dir, err := locate(env)
	if err != nil {
		return Home{}, err
	}
	if err := makePrivate(dir); err != nil {
		return Home{}, fmt.Errorf("cannot keep pawl's state in %s: %w; set PAWL_HOME to a folder that you own",
			dir, err)
	}
	h := Home{Dir: dir}
	if err := h.checkFormat(); err != nil {
		return Home{}, err
	}
	return h, nil
}

// Repos is the folder that holds each repository's features and worktrees.
func (h Home) Repos() string { return filepath.Join(h.Dir, "repos") }

// Jobs is the registry of live jobs.
func (h Home) Jobs() string { return filepath.Join(h.Dir, "jobs") }

// Agents is the folder of the stand-ins that sandboxed agents get for their own.
func (h Home) Agents() string { return filepath.Join(h.Dir, "agents") }

// Logs is the folder of the service's logs.
func (h Home) Logs() string { return filepath.Join(h.Dir, "logs") }

// Service is the folder of the service's lock, record and credential.
func (h Home) Service() string { return filepath.Join(h.Dir, "service") }

// Temporal is the embedded server's data folder.
func (h Home) Temporal() string { return filepath.Join(h.Dir, "temporal") }

func locate(env []string) (string, error) {
	if dir := environ.Get(env, "PAWL_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	// The XDG specification says to ignore a relative path.
	if state := environ.Get(env, "XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "pawl"), nil
	}
	if user := environ.Get(env, "HOME"); user != "" {
		return filepath.Abs(filepath.Join(user, ".local", "state", "pawl"))
	}
	return "", errors.New("neither PAWL_HOME nor HOME is set; set PAWL_HOME to the folder for pawl's state")
}

func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	switch {
	case err != nil:
		return err
	case info.Mode()&fs.ModeSticky != 0:
		return errors.New("it is a folder that users share")
	case info.Mode().Perm() != 0o700:
		return os.Chmod(dir, 0o700)
	}
	return nil
}

// Stamp marks the home as being of this binary's format.
func (h Home) Stamp() error { return disk.Save(h.formatFile(), Format) }

func (h Home) formatFile() string { return filepath.Join(h.Dir, "format") }

func (h *Home) checkFormat() error {
	path := h.formatFile()
	stamp, err := Keep(path, func() string { return strconv.Itoa(Format) })
	if err != nil {
		return fmt.Errorf("cannot stamp pawl's state folder: %w; set PAWL_HOME to a folder that you can write", err)
	}
	if stamp == "" { // a fault of the disk; the migration leaves a home that is up to date as it is
		stamp = "1"
	}
	format, err := strconv.Atoi(stamp)
	if err != nil || format < 1 {
		return fmt.Errorf("%s holds %.20q, not a format number; set PAWL_HOME to a folder that only pawl uses",
			path, stamp)
	}
	if format > Format {
		return fmt.Errorf("%s was written by a newer pawl (format %d; this one reads %d): upgrade pawl, "+
			"or set PAWL_HOME to another folder", h.Dir, format, Format)
	}
	h.Format = format
	return nil
}
