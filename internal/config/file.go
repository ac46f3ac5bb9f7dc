package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pawl/pawl/internal/disk"
)

const mostMegabytes = 1

// FileNames are the names that a settings file may have. Agents must be kept from each.
func FileNames() []string { return []string{"pawl.yaml", "pawl.yml"} }

// File returns the path of the settings file in dir, or "" if there is none.
func File(dir string) (string, error) {
	var found []string
	for _, name := range FileNames() {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err == nil {
			found = append(found, path)
		}
	}
	switch len(found) {
	case 0:
		return "", nil
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("both %s and %s exist: keep one of them", found[0], found[1])
}

func readFile(path string) (node, error) {
	text, err := disk.ReadText(path, mostMegabytes)
	if errors.Is(err, fs.ErrNotExist) {
		return node{}, fmt.Errorf("%s is a link to a file that is gone: fix or remove the link", path)
	}
	if err != nil {
		return node{}, fmt.Errorf("cannot read the settings: %w", err)
	}
	return parse(path, text)
}
