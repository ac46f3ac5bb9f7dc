package worktree

import (
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/pawl/pawl/internal/disk"
)

// An agent can make any path of a worktree a link to anywhere, so pawl reaches its files only through this file.

// Open opens a regular file of the worktree, or returns nil. It follows a link only within the worktree.
func (t *Tree) Open(relative string) *os.File { return disk.OpenIn(t.Dir(), relative) }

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
	return root.WriteFile(relative, content, 0o644)
}

// Delete removes a file of the worktree, if it is there.
func (t *Tree) Delete(relative string) error {
	root, err := os.OpenRoot(t.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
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
