package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
)

// Look returns a worktree without its lock, for a caller that changes nothing in it.
func Look(repo git.Repo, folder store.Folder, name string) (*Tree, error) {
	state, err := Peek(folder, name)
	t := &Tree{State: state, Git: repo.In(folder.Worktree(name)), Shared: repo, Name: name, folder: folder}
	t.Git.GitDir = t.GitDir
	return t, err
}

// WithEdits calls read with a git in which `diff Base` shows the edits so far, new files too. It has an index of its own,
// and stores no file's content, so an agent at work notices nothing.
func (t *Tree) WithEdits(ctx context.Context, read func(git.Repo) error) error {
	dir, err := os.MkdirTemp("", "pawl-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	scratch := t.Git.With("GIT_INDEX_FILE=" + filepath.Join(dir, "index"))
	// With the worktree's own index, git need not read the files that are as they were.
	index, err := os.ReadFile(filepath.Join(t.GitDir, "index"))
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "index"), index, 0o600)); err != nil {
		return err
	}
	if info, err := os.Stat(filepath.Join(t.GitDir, "index")); err == nil { // git doubts the files that are as new as its index
		_ = os.Chtimes(filepath.Join(dir, "index"), info.ModTime(), info.ModTime())
	}
	// What the agent has staged or committed is then as new as the rest, and is sifted with it.
	if err := scratch.Do(ctx, "read-tree", "--reset", "-i", t.Base); err != nil {
		return err
	}
	added, err := scratch.Paths(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	added = slices.DeleteFunc(added, func(path string) bool {
		return strings.HasSuffix(path, "/") || t.noWork(git.Change{Path: path, Untracked: true}) || Sensitive(path) || t.Huge(path) || t.Odd(path) != ""
	})
	if len(added) > 0 {
		empty, err := scratch.Feed(ctx, "", "hash-object", "-w", "--stdin")
		if err != nil {
			return err
		}
		// Unlike `add -N`, this does not mind a file that the agent has deleted since.
		entry := "100644 " + strings.TrimSpace(empty) + "\t"
		if _, err := scratch.Feed(ctx, entry+strings.Join(added, "\x00"+entry)+"\x00", "update-index", "-z", "--add", "--replace", "--index-info"); err != nil {
			return err
		}
	}
	return read(scratch)
}
