package worktree

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/otiai10/copy"

	"github.com/pawl/pawl/internal/disk"
)

// PutAside makes the aside folder of this name a copy of those of the paths that are held nowhere else, and returns
// them. It is for work that no commit can hold, and comes before any reset or removal.
func (t *Tree) PutAside(name string, paths []string) ([]string, error) {
	dir := t.folder.Aside(name)
	others, _ := os.ReadDir(t.folder.Aside(""))
	paths = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(path string) bool {
		return !t.Holds(path) || t.hasSame(t.Shared.Dir, path) ||
			slices.ContainsFunc(others, func(other os.DirEntry) bool {
				return other.Name() != name && t.hasSame(t.folder.Aside(other.Name()), path)
			})
	})
	if err := disk.RemoveAll(dir); err != nil { // an earlier copy, which the worktree has taken up since
		return nil, err
	}
	for _, path := range paths {
		if err := copyAll(filepath.Join(t.Dir(), path), filepath.Join(dir, path)); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// PutBack copies the aside folder of this name into the worktree.
func (t *Tree) PutBack(name string) error {
	entries, _ := os.ReadDir(t.folder.Aside(name))
	for _, entry := range entries {
		from := filepath.Join(t.folder.Aside(name), entry.Name())
		if err := copyAll(from, filepath.Join(t.Dir(), entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// copyAll replaces the files that are in its way, and never writes through a link.
func copyAll(from, to string) error {
	makeWay := func(_ os.FileInfo, from, to string) (bool, error) {
		source, err := os.Lstat(from)
		if err == nil && source.Mode().Type()&^(os.ModeDir|os.ModeSymlink) != 0 {
			return true, nil // a pipe or a socket holds nothing
		}
		if there, _ := os.Lstat(to); err == nil && there != nil && (!there.IsDir() || !source.IsDir()) {
			err = os.RemoveAll(to)
		}
		return false, err
	}
	disk.OpenFolders(from)
	if skip, err := makeWay(nil, from, to); skip || err != nil {
		return err
	}
	return copy.Copy(from, to, copy.Options{Sync: true, Skip: makeWay})
}

// hasSame reports whether another folder has the worktree's file at this path, or each file under it, byte for byte.
func (t *Tree) hasSame(dir, path string) bool {
	here, _ := os.Lstat(filepath.Join(t.Dir(), path))
	there, _ := os.Stat(filepath.Join(dir, path))
	if here != nil && there != nil && here.IsDir() && there.IsDir() {
		entries, err := os.ReadDir(filepath.Join(t.Dir(), path))
		return err == nil && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
			return !t.hasSame(dir, filepath.Join(path, entry.Name()))
		})
	}
	if here == nil || there == nil || !here.Mode().IsRegular() || !there.Mode().IsRegular() || here.Size() != there.Size() {
		return false
	}
	sum := fileDigest(dir, path)
	return sum != "" && sum == t.digest(path)
}

// Withhold notes files that are work, and that no commit will have.
func (t *Tree) Withhold(paths ...string) {
	t.Withheld = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Withheld, paths))))
}
