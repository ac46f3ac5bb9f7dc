package secret

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Removed takes a secret's place in a file that is kept.
const Removed = "[secret removed by pawl]"

// Remove replaces the values in a file with Removed. Anything but a plain file that has one is left as it is.
func Remove(path string, values []string) error {
	if info, _ := os.Lstat(path); info == nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	finder := NewFinder(values)
	if _, err := io.Copy(finder, file); err != nil || len(finder.Found) == 0 {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	replacement, err := renameio.NewPendingFile(path, renameio.WithExistingPermissions(),
		renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer replacement.Cleanup() //nolint:errcheck // only a temporary file is at stake
	masked := replacing(replacement, finder.Found, Removed)
	_, err = io.Copy(masked, file)
	err = errors.Join(err, masked.Close())
	if err != nil {
		return err
	}
	return replacement.CloseAtomicallyReplace()
}
