package git

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/environ"
)

// Settings are those of the user's that bear on a worktree.
type Settings struct {
	// HooksPath is core.hooksPath, and Hooked has the events for which newer gits have a hook in their settings.
	HooksPath string
	Hooked    []string
	Signs     bool
	Filters   []string
}

// Settings reads them in one pass.
func (r Repo) Settings(ctx context.Context) Settings {
	var s Settings
	fields, _ := r.Paths(ctx, "config", "-z", "--show-scope", "--get-regexp", `^(core\.hookspath|commit\.gpgsign|(hook|filter)\..*)$`)
	for pair := range slices.Chunk(fields, 2) {
		key, value, _ := strings.Cut(pair[len(pair)-1], "\n")
		switch name := key[strings.IndexByte(key, '.')+1 : max(strings.LastIndexByte(key, '.'), strings.IndexByte(key, '.')+1)]; {
		case key == "core.hookspath" && (pair[0] != "command" || value != "/dev/null"):
			s.HooksPath = value
		case key == "commit.gpgsign":
			s.Signs = !slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(value))
		case strings.HasPrefix(key, "hook.") && strings.HasSuffix(key, ".event"):
			s.Hooked = append(s.Hooked, value)
		case strings.HasPrefix(key, "filter.") && !slices.Contains(s.Filters, name):
			s.Filters = append(s.Filters, name)
		}
	}
	if rest, ok := strings.CutPrefix(s.HooksPath, "~/"); ok {
		s.HooksPath = filepath.Join(environ.Get(r.Env, "HOME"), rest)
	}
	return s
}

// HooksDir returns the folder of the hooks that git would run in the checkout. Those that lie among its files are
// taken from the worktree, so that they are the branch's.
func (s Settings) HooksDir(common, checkout, worktree string) string {
	switch path := filepath.Clean(s.HooksPath); {
	case s.HooksPath == "":
		return filepath.Join(common, "hooks")
	case filepath.IsAbs(path):
		return path
	case filepath.IsLocal(path) && !strings.HasPrefix(path+"/", ".git/"):
		return filepath.Join(worktree, path)
	default:
		return filepath.Join(checkout, path)
	}
}
