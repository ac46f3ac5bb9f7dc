package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
)

const executable, plain = "100755", "100644"

// noteMode keeps a mode that was given to a file in an index. Where git ignores the modes on disk, only that has it.
// The entries begin with their modes.
func (t *Tree) noteMode(path, entry, before string) {
	now, was := strings.HasPrefix(entry, executable), strings.HasPrefix(before, executable)
	info, err := os.Lstat(filepath.Join(t.Dir(), path))
	if now == was || !now && !strings.HasPrefix(entry, plain) || err != nil || !info.Mode().IsRegular() || !t.Holds(path) {
		return
	}
	mode := info.Mode().Perm() &^ 0o111
	if now {
		mode |= mode >> 2 & 0o111
	}
	_ = os.Chmod(filepath.Join(t.Dir(), path), mode) // the file system may have no modes
	t.Modes = append(slices.DeleteFunc(t.Modes, func(other string) bool { return other == path }), path)
}

// Stage puts paths in an index as they are in the worktree, with the modes that were staged for them before.
func (t *Tree) Stage(ctx context.Context, index git.Repo, paths []string) error {
	// git refuses to look for a file behind a link, as where one has replaced its folder.
	var present, gone []string
	for _, path := range paths {
		if !t.isFolder(filepath.Dir(path)) {
			gone = append(gone, path)
		} else {
			present = append(present, path)
		}
	}
	if err := index.Unstage(ctx, gone); err != nil {
		return err
	}
	if err := index.Stage(ctx, present); err != nil {
		return err
	}
	for _, path := range t.Modes {
		info, err := os.Lstat(filepath.Join(t.Dir(), path))
		if err != nil || !info.Mode().IsRegular() || !slices.Contains(present, path) {
			continue
		}
		flag := "--chmod=-x"
		if info.Mode()&0o100 != 0 {
			flag = "--chmod=+x"
		}
		if err := index.Do(ctx, "update-index", flag, "--", path); err != nil {
			return err
		}
	}
	return nil
}
