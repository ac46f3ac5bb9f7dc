package plan

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/pawl/pawl/internal/disk"
)

// proposed returns the plan that iriai-build would run: the one that .feature-proposal names, or else the one in its
// usual folder.
func proposed(root string) (found Found, ok bool) {
	paths := proposalPaths(root)
	named := len(paths) > 0 && disk.Exists(paths[0])
	if !named {
		paths = []string{filepath.Join(root, "implementation-plans", "current")}
	}
	info, err := os.Stat(paths[0])
	if err != nil {
		return found, false
	}
	found = Found{Path: paths[0], Paths: paths, Modified: info.ModTime()}
	err = found.read(root)
	found.Broken = named && err != nil && !errors.Is(err, errNoTasks)
	return found, err == nil || found.Broken
}

func proposalPaths(root string) []string {
	text, _ := disk.ReadText(filepath.Join(root, ".feature-proposal"), 1) // as good as missing
	var paths []string
	files := false
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		switch key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) {
		case "plan_paths":
			paths = strings.Fields(value)
		case "plan_source":
			files = strings.TrimSpace(value) == "files"
		}
	}
	if !files {
		paths = paths[:min(len(paths), 1)]
	}
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(root, path)
		}
		paths[i] = filepath.Clean(path)
	}
	return distinct(paths)
}
