package worktree

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

// Leftovers lists the ignored files and folders that a new clone might lack. Tools' caches and installed dependencies are none.
func (t *Tree) Leftovers(ctx context.Context) ([]string, error) {
	if !t.Exists() {
		return nil, nil
	}
	ignored, err := t.Git.Paths(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	return slices.DeleteFunc(ignored, func(path string) bool {
		return Within(t.Kept, path) || slices.ContainsFunc(t.Kept, func(kept string) bool { return Within([]string{path}, kept) }) ||
			slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool {
				return slices.Contains(litter, part) || slices.Contains(dependencyFolders, part)
			})
	}), err
}

// DropLeftovers deletes them from a worktree that holds no work. Set-up may have made some, so it runs again.
func (t *Tree) DropLeftovers(ctx context.Context) error {
	leftovers, err := t.Leftovers(ctx)
	if err != nil || len(leftovers) == 0 {
		return err
	}
	t.Stamp, t.Greeted = "", false
	if err := t.Save(); err != nil {
		return err
	}
	var failures []error
	for _, path := range leftovers {
		failures = append(failures, t.Delete(filepath.Clean(path)))
	}
	return errors.Join(failures...)
}
