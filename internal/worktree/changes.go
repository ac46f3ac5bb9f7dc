package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
)

// dependencyFolders are never a task's work, even in a repository that forgot to ignore them.
var dependencyFolders = []string{"node_modules", ".venv"}

var litter = []string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"}

// keeps reports whether a change is an untracked file that is no part of any task.
func (t *Tree) keeps(change git.Change) bool {
	if !change.Untracked {
		return false
	}
	if digest, isLock := t.Locks[change.Path]; isLock {
		return digest == t.digest(change.Path)
	}
	for part := range strings.SplitSeq(change.Path, "/") {
		if slices.Contains(dependencyFolders, part) {
			return true
		}
	}
	return Within(t.Kept, change.Path)
}

// Within reports whether a path is one of these files, or in one of these folders.
func Within(places []string, path string) bool {
	return slices.ContainsFunc(places, func(place string) bool {
		return path == place || strings.HasPrefix(path, strings.TrimSuffix(place, "/")+"/")
	})
}

// Keep has untracked paths left alone from now on.
func (t *Tree) Keep(paths ...string) {
	t.Kept = append(t.Kept, paths...)
	slices.Sort(t.Kept)
	t.Kept = slices.Compact(t.Kept)
}

// KeepLocks is Keep for lock files that set-up wrote, for as long as they stay as they are.
func (t *Tree) KeepLocks(paths []string) {
	t.Locks = map[string]string{}
	for _, path := range paths {
		t.Locks[path] = t.digest(path)
	}
}

func (t *Tree) digest(path string) string { return fileDigest(t.Dir(), path) }

// fileDigest is textutil.Digest of a file's content, or "" if that cannot be read.
func fileDigest(dir, path string) string {
	file := disk.OpenIn(dir, path)
	if file == nil {
		return ""
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

// manyFiles is more than git can be handed as arguments.
const manyFiles = 2000

// Untracked lists the untracked files. Only where they are very many does a folder stand for all that is in it,
// since a task may add to the folder.
func (t *Tree) Untracked(ctx context.Context) ([]string, error) {
	args := []string{"ls-files", "-z", "--others", "--exclude-standard"}
	for _, name := range dependencyFolders {
		args = append(args, "--exclude", name)
	}
	files, err := t.Git.Paths(ctx, args...)
	if err != nil || len(files) < manyFiles {
		return files, err
	}
	return t.Git.Paths(ctx, append(args, "--directory", "--no-empty-directory")...)
}

// Fold turns whatever has been committed, staged, merged or checked out since Base into plain edits on Base, and
// returns the edits that are work.
func (t *Tree) Fold(ctx context.Context) ([]git.Change, error) {
	if err := t.Reclaim(); err != nil {
		return nil, err
	}
	if err := t.showAll(ctx); err != nil {
		return nil, err
	}
	status, err := t.status(ctx)
	if err != nil {
		return nil, err
	}
	if status.Head != t.Base || status.Branch != "" || status.Staged || disk.Exists(filepath.Join(t.GitDir, "MERGE_HEAD")) {
		if err := t.comeBack(ctx, status); err != nil {
			return nil, err
		}
		status, err = t.status(ctx)
		if err != nil {
			return nil, err
		}
	}
	t.Spare = nil
	t.Ignored = slices.DeleteFunc(status.Ignored,
		func(path string) bool { return t.noWork(git.Change{Path: path, Untracked: true}) })
	changes := slices.DeleteFunc(status.Changes, func(c git.Change) bool { return t.noWork(c) || t.ownWorktree(ctx, c) })
	for _, path := range t.Forced {
		if change := (git.Change{Path: path, Untracked: true}); t.Holds(path) && !t.noWork(change) && !slices.Contains(changes, change) {
			changes = append(changes, change)
		}
	}
	for _, change := range changes {
		t.makeReadable(change.Path)
	}
	for _, path := range t.Modes { // git may not look at modes
		if t.Holds(path) && !t.noWork(git.Change{Path: path, Untracked: true}) &&
			!slices.ContainsFunc(changes, func(c git.Change) bool { return c.Path == path }) {
			changes = append(changes, git.Change{Path: path})
		}
	}
	return changes, nil
}

func (t *Tree) noWork(c git.Change) bool {
	return t.keeps(c) || c.Untracked && slices.ContainsFunc(strings.Split(c.Path, "/"), func(part string) bool {
		return slices.Contains(litter, part)
	})
}

// Revert takes back edits that Fold returned.
func (t *Tree) Revert(ctx context.Context, changes []git.Change) error {
	var tracked []string
	for _, change := range changes {
		if !change.Untracked {
			tracked = append(tracked, change.Path)
		} else if err := t.Delete(change.Path); err != nil {
			return err
		}
	}
	return t.Git.Restore(ctx, t.Base, tracked)
}

// Snapshot returns the tree of Base with these edits. The worktree's own index stays as it is.
func (t *Tree) Snapshot(ctx context.Context, changes []git.Change) (string, error) {
	return t.Git.Tree(ctx, t.Base, func(scratch git.Repo) error { return t.Stage(ctx, scratch, t.fit(changes)) })
}

func (t *Tree) fit(changes []git.Change) []string {
	return slices.DeleteFunc(Paths(changes), func(path string) bool { return t.Odd(path) != "" })
}

// Paths returns the paths of changes that a commit can hold, which a repository inside the worktree is not.
func Paths(changes []git.Change) []string {
	var paths []string
	for _, change := range changes {
		if !strings.HasSuffix(change.Path, "/") {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// Apply puts a commit's changes on top of HEAD, uncommitted, and returns the files that conflict.
func (t *Tree) Apply(ctx context.Context, commit string) ([]string, error) {
	if err := t.MarkDirty(); err != nil {
		return nil, err
	}
	for path := range t.Locks { // git would refuse to put the commit's own in its place
		have, _ := t.Git.BlobAt(ctx, "HEAD", path)
		if brought, _ := t.Git.BlobAt(ctx, commit, path); brought != "" && have == "" {
			_ = t.Delete(path)
			delete(t.Locks, path)
			t.Kept = slices.DeleteFunc(t.Kept, func(kept string) bool { return kept == path })
		}
	}
	return t.Conflicted(ctx, t.Git.Do(ctx, "cherry-pick", "--no-commit", commit))
}

// Conflicted turns the error of a command that merges into the files that conflict, if that is why it failed.
func (t *Tree) Conflicted(ctx context.Context, err error) ([]string, error) {
	if !git.Refused(err) {
		return nil, err
	}
	unmerged, _ := t.Git.Paths(ctx, "diff", "-z", "--name-only", "--diff-filter=U")
	if len(unmerged) == 0 {
		return nil, err
	}
	return unmerged, nil
}

// TextAt returns a file as the worktree would have it at a commit, or "" if the commit lacks it.
func (t *Tree) TextAt(ctx context.Context, commit, path string) (string, error) {
	blob, err := t.Git.BlobAt(ctx, commit, path)
	if err != nil {
		return "", err
	}
	return t.Git.Text(ctx, path, blob)
}

// Sensitive reports whether a file's name says that it holds credentials.
func Sensitive(file string) bool {
	name := path.Base(file)
	if rest, ok := strings.CutPrefix(name, ".env"); ok && (rest == "" || rest[0] == '.') {
		return !slices.Contains([]string{".example", ".sample", ".template", ".dist", ".test"}, path.Ext(name))
	}
	return slices.Contains([]string{"id_rsa", "id_ecdsa", "id_ed25519", ".netrc", ".pgpass"}, name)
}
