package workspace

import (
	"bytes"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/worktree"
)

// Format runs the project's formatter on a task's changed files, where a check would refuse them unformatted. Its jobs
// go in dir. A formatter that fails stops nothing: the files are put back, and the check says what is wrong.
func (f *Feature) Format(ctx context.Context, tree *worktree.Tree, actor Actor, dir string) error {
	checks := slices.Concat(f.TaskChecks(actor.Task), f.Checks().All())
	if !slices.ContainsFunc(checks, check.IsFormatCheck) {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// On disk, since the job may outlive the service, and be cut off in the middle of a file.
	backup := filepath.Join(dir, "before.json")
	before, err := disk.Once(backup, func() (map[string][]byte, error) { return f.unformatted(ctx, tree, checks) })
	if err != nil {
		return err
	}
	for i, formatter := range check.Formatters(checks, slices.Sorted(maps.Keys(before))) {
		results, _, err := f.runInTurn(ctx, tree, actor, turn{}, check.Request{Dir: filepath.Join(dir, strconv.Itoa(i)),
			Checks: []check.Check{formatter.Check}, Changed: formatter.Files})
		if err != nil {
			return err
		}
		if FirstRed(results) == nil {
			continue
		}
		for _, file := range formatter.Files {
			if now, found := tree.Read(file); found && bytes.Equal(now, before[file]) {
				continue
			}
			if err := tree.Write(file, before[file]); err != nil {
				return err
			}
		}
	}
	return os.Remove(backup)
}

// unformatted returns the changed files that a formatter is for, with their content. Links are left alone.
func (f *Feature) unformatted(ctx context.Context, tree *worktree.Tree, checks []check.Check) (map[string][]byte, error) {
	files := map[string][]byte{}
	changes, err := f.Edits(ctx, tree)
	if worktree.Broken(err) { // staging will say so
		return files, nil
	}
	if err != nil {
		return nil, err
	}
	for _, formatter := range check.Formatters(checks, worktree.Paths(changes)) {
		for _, path := range slices.DeleteFunc(formatter.Files, tree.Huge) {
			file := tree.OpenOwn(path)
			if file == nil {
				continue
			}
			files[path], err = io.ReadAll(file)
			_ = file.Close()
			if err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}
