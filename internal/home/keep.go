package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Keep returns the one-line value in the file at path, first saving fresh() there (mode 0600) if there is no file.
// Callers that race all get the same value, and none sees half of it.
func Keep(path string, fresh func() string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := publish(path, fresh()+"\n"); err != nil {
			return "", err
		}
		data, err = os.ReadFile(path)
	}
	return strings.TrimSpace(string(data)), err
}

// publish links a finished file into place: unlike a rename, a link never replaces the winner of a race.
func publish(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
