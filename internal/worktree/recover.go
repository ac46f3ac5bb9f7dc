package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
)

// lockReason is what `git worktree list` shows of a worktree with work in it. It is a second record of its owner.
const lockReason = "pawl has unsaved work here, of the task %q on %s\n"

// Refind puts right a worktree whose state is lost, or whose repository has moved. The repository's git folder is common.
func (t *Tree) Refind(common string) error {
	if t.Exists() || !Present(t.Dir()) {
		return nil
	}
	dir, known := Registered(common, t.Dir())
	switch {
	case dir == "":
		return nil
	case t.GitDir != "":
	case known.Owner == "" && !t.Taken(): // it holds no work, and may be half made
		t.State = State{}
		return nil
	default:
		t.Owner, t.Base = known.Owner, known.Base
	}
	t.GitDir, t.Git.GitDir, t.ReadIn = dir, dir, 0
	return errors.Join(t.Save(), t.Relink())
}

// Registered returns git's folder for the worktree at a path, and the owner and the base that its lock names.
func Registered(common, path string) (gitDir string, known State) {
	entries, _ := os.ReadDir(filepath.Join(common, "worktrees"))
	for _, entry := range entries {
		dir := filepath.Join(common, "worktrees", entry.Name())
		if link, _ := os.ReadFile(filepath.Join(dir, "gitdir")); strings.TrimSpace(string(link)) == filepath.Join(disk.Real(path), ".git") {
			reason, _ := os.ReadFile(filepath.Join(dir, "locked"))
			if _, err := fmt.Sscanf(string(reason), lockReason, &known.Owner, &known.Base); err != nil {
				known = State{}
			}
			return dir, known
		}
	}
	return "", known
}

// MoveAside is the way of saving work that needs no git. MovedTo says where it is then.
func (t *Tree) MoveAside() error {
	if !Present(t.Dir()) {
		return nil
	}
	place := t.folder.Aside(fmt.Sprintf("%s-%d", t.Name, time.Now().UnixMilli()))
	_ = os.Chmod(t.Dir(), 0o755) // to move a folder is to write it
	if err := errors.Join(os.MkdirAll(t.folder.Aside(""), 0o700), os.Rename(t.Dir(), place)); err != nil {
		return err
	}
	t.MovedTo = place
	return disk.RemoveAll(filepath.Join(place, ".git")) // it would lead git to the next worktree's files
}

// status is git's, with what an agent may have done to keep git from reading the worktree put right.
func (t *Tree) status(ctx context.Context) (git.Status, error) {
	defer t.breakPipes()()
	repo, warnings := t.Git, &strings.Builder{}
	repo.Warnings = warnings
	status, err := repo.Status(ctx)
	if Broken(err) || strings.Contains(warnings.String(), "Permission denied") {
		disk.OpenFolders(t.Dir())
		status, err = t.Git.Status(ctx)
	}
	if git.AboutFiles(err) && t.Base != "" {
		if err := t.rebuildIndex(ctx); err != nil {
			return status, err
		}
		status, err = t.Git.Status(ctx)
	}
	status.Changes = slices.DeleteFunc(status.Changes, t.asInHead)
	return status, err
}

func (t *Tree) rebuildIndex(ctx context.Context) error {
	if head, _ := t.Head(ctx); head == "" && !disk.Exists(filepath.Join(t.GitDir, "reftable")) {
		if err := os.WriteFile(filepath.Join(t.GitDir, "HEAD"), []byte(t.Base+"\n"), 0o644); err != nil {
			return err
		}
	}
	return errors.Join(disk.RemoveAll(filepath.Join(t.GitDir, "index")), t.Git.Do(ctx, "read-tree", "HEAD"))
}

// asInHead reports whether a file has the very bytes that it was checked out with. git calls it changed where its
// line ends are older than .gitattributes.
func (t *Tree) asInHead(change git.Change) bool {
	const largest = 16 << 20
	if info, err := os.Lstat(filepath.Join(t.Dir(), change.Path)); change.Blob == "" || err != nil || !info.Mode().IsRegular() ||
		info.Size() > largest {
		return false
	}
	content, found := t.Read(change.Path)
	return found && git.BlobIDs(string(content), len(change.Blob))[0] == change.Blob
}

// breakPipes ends the wait of a git that opens a pipe, such as one named .gitignore, until it is stopped. It only
// looks for those once git is slow.
func (t *Tree) breakPipes() (stop func()) {
	timer := time.AfterFunc(3*time.Second, func() {
		_ = filepath.WalkDir(t.Dir(), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type()&fs.ModeNamedPipe != 0 && strings.HasPrefix(entry.Name(), ".git") {
				writer, err := os.OpenFile(path, os.O_RDWR|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
				_ = os.Remove(path)
				if err == nil {
					_ = writer.Close()
				}
			}
			return nil
		})
	})
	return func() { timer.Stop() }
}

// showAll takes back a sparse checkout, and the marks by which git overlooks a file's edits.
func (t *Tree) showAll(ctx context.Context) error {
	index, _ := os.Stat(filepath.Join(t.GitDir, "index"))
	if t.Confined || index == nil || index.ModTime().Before(t.Since) {
		return nil
	}
	records, err := t.Git.Paths(ctx, "ls-files", "-z", "-v")
	if err != nil {
		return nil //nolint:nilerr // the next command meets the same, and deals with it
	}
	var marked, absent strings.Builder
	for _, record := range records {
		if record[0] == 'S' || record[0] >= 'a' {
			marked.WriteString(record[2:] + "\x00")
		}
		if (record[0] == 'S' || record[0] == 's') && !Present(filepath.Join(t.Dir(), record[2:])) {
			absent.WriteString(record[2:] + "\x00")
		}
	}
	if marked.Len() == 0 {
		return nil
	}
	for _, flag := range []string{"--no-skip-worktree", "--no-assume-unchanged"} {
		if _, err := t.Git.Feed(ctx, marked.String(), "update-index", flag, "-z", "--stdin"); err != nil {
			return err
		}
	}
	_, err = t.Git.Feed(ctx, absent.String(), "checkout-index", "--force", "-z", "--stdin")
	return err
}

// largestFile is the most that GitHub takes.
const largestFile = 100 << 20

// Odd says why git cannot or should not hold what is at a changed path, or returns "".
func (t *Tree) Odd(path string) string {
	info, err := os.Lstat(filepath.Join(t.Dir(), path))
	switch {
	case err != nil || !t.Holds(path):
		return ""
	case info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
		return "is a pipe, a socket or a device, which git cannot hold"
	case slices.ContainsFunc(strings.Split(strings.ToLower(path), "/"), func(name string) bool {
		return slices.Contains([]string{".git", "git~1"}, strings.TrimRight(name, ". "))
	}):
		return "has a name that git refuses"
	}
	return ""
}

// Huge reports whether a file is past the limit for a commit.
func (t *Tree) Huge(path string) bool {
	info, err := os.Lstat(filepath.Join(t.Dir(), path))
	return err == nil && info.Mode().IsRegular() && info.Size() > largestFile
}

// makeReadable gives a changed file's owner the right to read it, as git must.
func (t *Tree) makeReadable(path string) {
	if info, err := os.Lstat(filepath.Join(t.Dir(), path)); err == nil && info.Mode().IsRegular() && info.Mode()&0o400 == 0 && t.Holds(path) {
		_ = os.Chmod(filepath.Join(t.Dir(), path), info.Mode().Perm()|0o600) // else git says so
	}
}

// ownWorktree reports whether a change is a worktree that the agent made inside this one, and notes its edits.
func (t *Tree) ownWorktree(ctx context.Context, change git.Change) bool {
	if !strings.HasSuffix(change.Path, "/") {
		return false
	}
	link, _ := t.Read(change.Path + ".git")
	inner := t.Git.In(filepath.Join(t.Dir(), change.Path))
	inner.GitDir = disk.Real(strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir: ")))
	if filepath.Dir(inner.GitDir) != disk.Real(filepath.Dir(t.GitDir)) || t.Confined {
		return false
	}
	status, err := inner.Status(ctx)
	for _, edit := range status.Changes {
		t.Spare = append(t.Spare, change.Path+edit.Path)
	}
	return err == nil
}
