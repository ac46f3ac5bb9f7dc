package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
)

// ErrUnsaved says that a worktree was kept because it holds work that is nowhere else.
var ErrUnsaved = errors.New("it holds unsaved work")

// Unsaved reports whether the worktree at dir has a task's edits or commits that no ref holds.
func Unsaved(ctx context.Context, repo git.Repo, dir string) (bool, error) {
	state, _, err := disk.Load[State](dir + ".json")
	t := Tree{State: state, Git: repo.In(dir), Name: filepath.Base(dir)}
	t.Git.GitDir = t.GitDir
	if err != nil || !Present(dir) {
		return false, err
	}
	unknown := t.GitDir == "" // with no state, any edit may be somebody's
	if !t.Exists() && (!unknown || !Present(filepath.Join(dir, ".git"))) {
		return t.Owner != "" || unknown || t.Taken(), nil
	}
	status, err := t.status(ctx)
	if err != nil {
		return false, err
	}
	edited := slices.ContainsFunc(status.Changes, func(c git.Change) bool { return !t.keeps(c) })
	// With no owner, only a person can have made the edits in a worktree that was left clean.
	return (unknown || t.Taken()) && edited || t.Owner != "" && (edited || status.Head != t.Base) ||
		t.Clean != "" && (edited || status.Head != t.Clean), nil
}

// Remove deletes a worktree, unless it holds unsaved edits. Work that no commit can hold is put aside first.
func Remove(ctx context.Context, repo git.Repo, folder store.Folder, name string) error {
	t, err := Acquire(ctx, repo, folder, name)
	if err != nil {
		return err
	}
	defer t.Release()
	unsaved, err := Unsaved(ctx, repo, t.Dir())
	if err != nil {
		return err
	}
	if unsaved {
		return fmt.Errorf("%s: %w", t.Dir(), ErrUnsaved)
	}
	var outside []string
	if t.Exists() {
		outside, err = t.InSubmodules(ctx)
		if err != nil {
			return err
		}
	}
	if err := t.DropCopies(); err != nil {
		return err
	}
	outside = slices.Concat(outside, t.Withheld, t.Credentials())
	if _, err := t.PutAside(fmt.Sprintf("%s-%d", name, time.Now().Unix()), outside); err != nil {
		return err
	}
	return t.Discard()
}

// Credentials returns the files of credentials that are kept out of commits here.
func (t *Tree) Credentials() []string {
	return slices.DeleteFunc(slices.Clone(t.Kept), func(path string) bool { return !Sensitive(path) })
}

// Copied notes that a file is a copy of the checkout's, and is never to be committed.
func (t *Tree) Copied(path string) {
	t.Keep(path)
	if Sensitive(path) {
		t.Copies = append(slices.DeleteFunc(t.Copies, func(digest string) bool { return digest == t.digest(path) }), t.digest(path))
	}
}

// DropCopies deletes the copies of the checkout's files of credentials. The next set-up makes them again.
func (t *Tree) DropCopies() error {
	copies := slices.DeleteFunc(t.Credentials(), func(path string) bool {
		return !slices.Contains(t.Copies, t.digest(path)) && !t.hasSame(t.Shared.Dir, path)
	})
	if len(copies) == 0 {
		return nil
	}
	t.Stamp = ""
	failures := []error{t.Save()}
	for _, path := range copies {
		failures = append(failures, t.Delete(path))
	}
	return errors.Join(failures...)
}

// Discard deletes the worktree and git's entry for it, whatever it holds.
func (t *Tree) Discard() error {
	paths := []string{t.Dir(), t.Dir() + ".json", t.Dir() + ".glimpse", t.folder.Build(t.Name)}
	// git gives a pruned entry's name to the next worktree, which may be another feature's.
	if link, err := os.ReadFile(filepath.Join(t.GitDir, "gitdir")); err == nil &&
		filepath.Dir(strings.TrimSpace(string(link))) == disk.Real(t.Dir()) {
		paths = append(paths, t.GitDir)
	}
	for _, path := range paths {
		if err := disk.RemoveAll(path); err != nil {
			return err
		}
	}
	t.State, t.Git.GitDir = State{}, ""
	return nil
}
