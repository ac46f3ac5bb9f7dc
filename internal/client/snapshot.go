package client

import (
	"context"
	"os"
	"time"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

// Snapshot is a feature's status with its records, at one moment.
type Snapshot struct {
	Status workflows.Status
	Folder store.Folder
	// Spec is nil while the feature opens.
	Spec    *store.Spec
	Journal *store.Journal
	Now     time.Time

	specFile os.FileInfo
}

// Snapshot returns the feature as it is now. It reads only what has changed since last, which may be the zero value.
func (f *Feature) Snapshot(ctx context.Context, last Snapshot) (Snapshot, error) {
	status, err := f.Status(ctx)
	if err != nil {
		return last, err
	}
	return last.Next(f.instance(), status)
}

// SnapshotOf is Snapshot for a status that the caller has already.
func (f *Feature) SnapshotOf(status workflows.Status) (Snapshot, error) {
	return Snapshot{}.Next(f.instance(), status)
}

// Next puts a folder's records beside a status, reading only what has changed since s.
func (s Snapshot) Next(folder store.Folder, status workflows.Status) (next Snapshot, err error) {
	if s.Folder.Dir != folder.Dir {
		s = Snapshot{}
	}
	s.Folder, s.Status, s.Now = folder, status, time.Now()
	if s.Journal == nil {
		s.Journal, err = folder.Journal()
	} else {
		err = s.Journal.Refresh()
	}
	if err != nil {
		return s, err
	}
	info, missing := os.Stat(folder.SpecFile())
	if missing != nil || s.specFile == nil || !os.SameFile(info, s.specFile) ||
		!info.ModTime().Equal(s.specFile.ModTime()) {
		s.Spec, _, err = folder.Spec()
		if err == nil {
			s.specFile = info
		}
	}
	return s, err
}
