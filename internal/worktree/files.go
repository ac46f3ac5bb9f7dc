package worktree

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/pawl/pawl/internal/disk"
)

// An agent can make any path of a worktree a link to anywhere, so pawl reaches its files only through this file.

// Open opens a regular file of the worktree, or returns nil. It follows a link only within the worktree.
func (t *Tree) Open(relative string) *os.File { return disk.OpenIn(t.Dir(), relative) }

// OpenOwn is Open for a file that is no link.
func (t *Tree) OpenOwn(relative string) *os.File {
	if info, err := os.Lstat(filepath.Join(t.Dir(), relative)); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return t.Open(relative)
}

// Read returns the content of a file that Open opens.
func (t *Tree) Read(relative string) (content []byte, found bool) {
	file := t.Open(relative)
	if file == nil {
		return nil, false
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	return content, err == nil
}

// Holds reports whether something is at a path, and no link leads there.
func (t *Tree) Holds(relative string) bool {
	return t.isFolder(filepath.Dir(filepath.Clean(relative))) && Present(filepath.Join(t.Dir(), relative))
}

func (t *Tree) isFolder(relative string) bool {
	if relative == "." {
		return true
	}
	info, err := os.Lstat(filepath.Join(t.Dir(), relative))
	return err == nil && info.IsDir() && filepath.IsLocal(relative) && t.isFolder(filepath.Dir(relative))
}

// Write puts content at a path of the worktree, and keeps the mode of a file that is there.
func (t *Tree) Write(relative string, content []byte) error {
	root, err := os.OpenRoot(t.Dir()) // an agent's symbolic link must not lead the write elsewhere
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(relative), 0o755); err != nil {
		return err
	}
	if info, err := root.Lstat(relative); err == nil && !info.Mode().IsRegular() { // a link, or a pipe that would hang
		if err := root.RemoveAll(relative); err != nil {
			return err
		}
	}
	return root.WriteFile(relative, content, 0o644)
}

// Delete removes a file of the worktree, if it is there.
func (t *Tree) Delete(relative string) error {
	root, err := os.OpenRoot(t.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.RemoveAll(relative); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	disk.OpenFolders(t.Dir())
	return root.RemoveAll(relative)
}

// restoreLink makes a .git a file with this text, or with none removes it.
func (t *Tree) restoreLink(relative, text string) error {
	link := filepath.Join(t.Dir(), relative)
	if !t.isFolder(filepath.Dir(relative)) {
		return nil
	}
	if info, err := os.Lstat(link); err == nil && info.Mode().IsRegular() && info.Size() == int64(len(text)) {
		if now, _ := os.ReadFile(link); string(now) == text {
			return nil
		}
	}
	if text == "" {
		return disk.RemoveAll(link)
	}
	return errors.Join(disk.RemoveAll(link), os.WriteFile(link, []byte(text), 0o644))
}

// CopyIn copies a file, or a folder with its links as links, to a path of the worktree.
func (t *Tree) CopyIn(source, relative string) error {
	root, err := os.OpenRoot(t.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
	return filepath.WalkDir(source, func(from string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		to := filepath.Join(relative, strings.TrimPrefix(from, source))
		if err := errors.Join(root.MkdirAll(filepath.Dir(to), 0o755), root.RemoveAll(to)); err != nil {
			return err
		}
		if target, err := os.Readlink(from); err == nil {
			return root.Symlink(t.fromWorktree(from, target), to)
		}
		if !entry.Type().IsRegular() {
			return nil
		}
		return copyFile(from, root, to)
	})
}

// fromWorktree returns the target of a link of the checkout's, so that the same link in the worktree does not dangle.
func (t *Tree) fromWorktree(link, target string) string {
	if filepath.IsAbs(target) {
		return target
	}
	reached := filepath.Join(filepath.Dir(link), target)
	if !strings.HasPrefix(reached, t.Shared.Dir+"/") {
		return reached
	}
	return target
}

// Link makes a link in the worktree, unless something is there.
func (t *Tree) Link(target, relative string) error {
	root, err := os.OpenRoot(t.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
	if err := errors.Join(root.MkdirAll(filepath.Dir(relative), 0o755), root.Symlink(target, relative)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func copyFile(from string, root *os.Root, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := root.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
