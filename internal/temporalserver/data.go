package temporalserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"go.temporal.io/server/common/headers"
	schema "go.temporal.io/server/schema/sqlite"

	"github.com/pawl/pawl/internal/version"
)

// The data folder holds "lock", "db" with these files, and after an upgrade "backup", a copy of "db" from before it.
// Listing has a database of its own, so that it never keeps a workflow waiting.
const (
	historyFile    = "history.db"
	visibilityFile = "visibility.db"
	stampFile      = "stamp.json"
)

// stamp says what last wrote the databases. Temporal itself neither checks nor migrates an SQLite schema.
type stamp struct {
	Schema     string `json:"schema"`
	Visibility string `json:"visibility_schema"`
	Server     string `json:"server"`
	Pawl       string `json:"pawl"`
}

func currentStamp() stamp {
	return stamp{
		Schema: schema.Version, Visibility: schema.VisibilityVersion,
		Server: headers.ServerVersion, Pawl: version.String(),
	}
}

// data is the locked data folder.
type data struct {
	dir  string
	lock *flock.Flock
	// replaced is why the databases that were found have been set aside.
	replaced error
}

// openData locks the folder and leaves in it databases that this server can use.
func openData(ctx context.Context, dir string, searchAttributes []string) (*data, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	d := &data{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	// A server that was just killed may hold it a moment longer.
	wait, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if _, err := d.lock.TryLockContext(wait, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another Temporal server is using %s; stop it first", dir)
	} else if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	var err error
	if _, missing := os.Stat(d.path()); errors.Is(missing, fs.ErrNotExist) {
		err = d.create(searchAttributes)
	} else if err = d.check(ctx); errors.Is(err, errDamaged) {
		d.replaced, err = err, d.replace(searchAttributes)
	}
	if err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *data) close() { _ = d.lock.Close() }

func (d *data) path(file ...string) string { return filepath.Join(d.dir, "db", filepath.Join(file...)) }

func (d *data) create(searchAttributes []string) error {
	err := d.assemble("db", func(dir string) error {
		if err := createDatabases(dir, searchAttributes); err != nil {
			return err
		}
		return writeStamp(dir, currentStamp())
	})
	if err != nil {
		return fmt.Errorf("cannot create Temporal's databases in %s: %w", d.dir, err)
	}
	return nil
}

func (d *data) check(ctx context.Context) error {
	var found stamp
	text, err := os.ReadFile(d.path(stampFile))
	if err == nil && json.Unmarshal(text, &found) != nil {
		err = errDamaged
	}
	if err != nil {
		return d.unreadable(stampFile, err)
	}
	want := currentStamp()
	if later(found.Schema, want.Schema) || later(found.Visibility, want.Visibility) ||
		later(found.Server, want.Server) {
		return fmt.Errorf("%s was written by a newer pawl (%s, with Temporal %s; this one has %s): upgrade pawl, "+
			"or set PAWL_HOME to another folder", d.dir, found.Pawl, found.Server, want.Server)
	}
	if found.Schema != want.Schema || found.Visibility != want.Visibility {
		return fmt.Errorf("%s has schema %s, which this pawl cannot upgrade to %s: finish its features with pawl %s, "+
			"then move that folder away", d.dir, found.Schema, want.Schema, found.Pawl)
	}
	upgrade := found != want
	if err := d.verifyAll(ctx, upgrade); err != nil {
		return err
	}
	// An older binary leaves the stamp, and the backup that it may need, alone.
	if !upgrade || version.Later(found.Pawl, want.Pawl) {
		return nil
	}
	if err := d.assemble("backup", func(dir string) error { return os.CopyFS(dir, os.DirFS(d.path())) }); err != nil {
		return fmt.Errorf("cannot back up %s before the upgrade: %w; free some space and start again", d.path(), err)
	}
	return writeStamp(d.path(), want)
}

// assemble fills a folder under a temporary name, so that a crash leaves all of it or none.
func (d *data) assemble(name string, fill func(dir string) error) error {
	unfinished := filepath.Join(d.dir, "unfinished")
	if err := errors.Join(os.RemoveAll(unfinished), os.Mkdir(unfinished, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(unfinished)
	if err := fill(unfinished); err != nil {
		return err
	}
	err := filepath.WalkDir(unfinished, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, flush(path))
	})
	if err != nil {
		return err
	}
	target := filepath.Join(d.dir, name)
	return errors.Join(os.RemoveAll(target), os.Rename(unfinished, target), flush(d.dir))
}

func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func writeStamp(dir string, s stamp) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, stampFile), append(text, '\n'), 0o600, renameio.WithTempDir(dir))
}

// later compares versions that may have only two parts.
func later(a, b string) bool {
	first, errA := semver.NewVersion(a)
	second, errB := semver.NewVersion(b)
	return errA == nil && errB == nil && first.GreaterThan(second)
}
