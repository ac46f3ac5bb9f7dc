package temporalserver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	// suspectFile asks the next start to read the databases through.
	suspectFile = "suspect"
	// smallDatabase is the size up to which every start does.
	smallDatabase = 8 << 20
)

// errDamaged marks data that is beyond use, as opposed to out of reach for now.
var errDamaged = errors.New("it is damaged")

// malformed reports whether a text has SQLite's words for a damaged file.
func malformed(text string) bool {
	return strings.Contains(text, "database disk image is malformed") || strings.Contains(text, "file is not a database")
}

func (d *data) suspect() { _ = os.WriteFile(filepath.Join(d.dir, suspectFile), nil, 0o600) } // else it is noticed again

// verifyAll reads as much of both databases as there is reason to.
func (d *data) verifyAll(ctx context.Context, upgrade bool) error {
	marker := filepath.Join(d.dir, suspectFile)
	_, trusted := os.Stat(marker)
	for _, file := range []string{historyFile, visibilityFile} {
		info, err := os.Stat(d.path(file))
		switch {
		case err != nil:
		case trusted == nil:
			err = verify(ctx, d.path(file), "integrity_check")
		case upgrade || info.Size() <= smallDatabase:
			err = verify(ctx, d.path(file), "quick_check")
		default:
			err = verify(ctx, d.path(file), "")
		}
		if err != nil {
			return d.unreadable(file, err)
		}
	}
	return os.RemoveAll(marker)
}

func (d *data) unreadable(file string, err error) error {
	if errors.Is(err, fs.ErrNotExist) || malformed(err.Error()) || strings.Contains(err.Error(), "no such table") {
		err = errors.Join(errDamaged, err)
	}
	return fmt.Errorf("cannot read %s: %w", d.path(file), err)
}

// replace sets the databases aside, and makes new ones. Git and the features' folders have what is needed to go on.
func (d *data) replace(searchAttributes []string) error {
	if err := os.Rename(d.path(), filepath.Join(d.dir, "damaged-"+time.Now().Format("20060102-150405.000"))); err != nil {
		return err
	}
	return errors.Join(d.create(searchAttributes), os.RemoveAll(filepath.Join(d.dir, suspectFile)))
}
