package client

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/agent"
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

// SnapshotOf is Snapshot for a status that the caller has already, with what WithGit adds.
func (f *Feature) SnapshotOf(ctx context.Context, status workflows.Status) (Snapshot, error) {
	s, err := Snapshot{}.Next(f.instance(), status)
	s.Status = f.withGit(ctx, s.Status, s.Spec)
	return s, err
}

// SnapshotWithGit is Snapshot with what WithGit adds.
func (f *Feature) SnapshotWithGit(ctx context.Context, last Snapshot) (Snapshot, error) {
	s, err := f.Snapshot(ctx, last)
	if err == nil {
		s.Status = f.withGit(ctx, s.Status, s.Spec)
	}
	return s, err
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
	s.Status.Tasks = s.withPlaces(status.Tasks)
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

// withPlaces adds where each running task's agent works, which history does not have.
func (s Snapshot) withPlaces(tasks []workflows.TaskStatus) []workflows.TaskStatus {
	tasks = slices.Clone(tasks)
	for i, t := range tasks {
		if !AtWork(t) {
			continue
		}
		tasks[i].Worktree = s.Folder.Worktree(store.TeamTree(t.Team))
		if launch := s.Journal.Of(t.ID).Launch; launch != nil && launch.Agent != "command" {
			tasks[i].Session = agent.SessionOf(launch.Job)
		}
	}
	return tasks
}

// AtWork reports whether a team has the task.
func AtWork(t workflows.TaskStatus) bool { return t.State == workflows.TaskRunning && t.Team > 0 }
