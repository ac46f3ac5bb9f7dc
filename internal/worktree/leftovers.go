package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Leftovers lists the ignored files and folders that a new clone might lack. What `copy` brought, dependencyFolders and litter are none.
func (t *Tree) Leftovers(ctx context.Context) ([]string, error) {
	if !t.Exists() {
		return nil, nil
	}
	ignored, err := t.Git.Paths(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	var leftovers []string
	for len(ignored) > 0 {
		path := filepath.Clean(ignored[0])
		ignored = ignored[1:]
		switch {
		case t.stays(path):
		case t.isFolder(path) && slices.ContainsFunc(t.Kept, func(kept string) bool { return strings.HasPrefix(kept, path+"/") }):
			entries, readErr := os.ReadDir(filepath.Join(t.Dir(), path))
			for _, entry := range entries {
				ignored = append(ignored, path+"/"+entry.Name())
			}
			err = errors.Join(err, readErr)
		default:
			leftovers = append(leftovers, path)
		}
	}
	return leftovers, err
}

func (t *Tree) stays(path string) bool {
	return Within(t.Kept, path) || Within(t.Kept, path+"/") || slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool {
		return slices.Contains(litter, part) || slices.Contains(dependencyFolders, part)
	})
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
		failures = append(failures, t.Delete(path))
	}
	return errors.Join(failures...)
}
