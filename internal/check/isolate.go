package check

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/environ"
)

// Isolate returns env for work in worktree. What leads back to the user's checkout would test their code in place of
// the agent's: an active virtualenv and PATH entries there are dropped, and import paths move to the worktree.
// The worktree's own .venv comes first on PATH.
func Isolate(env []string, worktree, checkout string) []string {
	inCheckout := func(entry string) (string, bool) {
		rest, ok := below(checkout, entry)
		if !ok {
			return "", false
		}
		_, own := below(worktree, entry)
		_, holdsHome := below(checkout, environ.Get(env, "HOME")) // dotfiles: all the user's tools are in there
		return rest, !own && !holdsHome
	}
	active := environ.Get(env, "VIRTUAL_ENV")
	var out []string
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		entries := filepath.SplitList(value)
		switch name {
		case "VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT", "PYENV_VIRTUAL_ENV", "POETRY_ACTIVE", "PIPENV_ACTIVE",
			"UV_PROJECT_ENVIRONMENT", "UV_PROJECT":
			continue
		case "PYENV_VERSION":
			if environ.Get(env, "PYENV_VIRTUAL_ENV") != "" {
				continue
			}
		case "CARGO_TARGET_DIR", "MIX_BUILD_PATH", "CONDA_PREFIX":
			if _, theirs := inCheckout(value); theirs {
				continue
			}
		case "PATH":
			own := filepath.Join(worktree, ".venv", "bin")
			entries = slices.DeleteFunc(entries, func(entry string) bool {
				_, theirs := inCheckout(entry)
				_, inherited := below(active, entry)
				return theirs || inherited || entry == own
			})
			value = joinList(append([]string{own}, entries...))
		case "PYTHONPATH", "NODE_PATH", "GOWORK":
			for i, entry := range entries {
				if rest, theirs := inCheckout(entry); theirs {
					entries[i] = filepath.Join(worktree, rest)
				}
			}
			value = joinList(entries)
		default:
			out = append(out, pair)
			continue
		}
		out = append(out, name+"="+value)
	}
	if environ.Get(env, "PYTHONDONTWRITEBYTECODE") == "" {
		// __pycache__ would be committed where it is not ignored, and misses an edit made within the same second.
		out = with(out, "PYTHONDONTWRITEBYTECODE", "1")
	}
	return out
}

// OwnBuild gives a worktree a build folder of its own under dir, where the user has one for all their projects. Teams
// that shared it would test each other's code. It reports whether there was one.
func OwnBuild(env []string, dir string) (_ []string, moved bool) {
	cargoHome := cmp.Or(environ.Get(env, "CARGO_HOME"), filepath.Join(environ.Get(env, "HOME"), ".cargo"))
	cargo, _ := os.ReadFile(filepath.Join(cargoHome, "config.toml"))
	for name, setting := range map[string]string{"CARGO_TARGET_DIR": "target-dir", "CARGO_BUILD_BUILD_DIR": "build-dir",
		"CARGO_BUILD_TARGET_DIR": "", "MIX_BUILD_PATH": "", "MIX_BUILD_ROOT": ""} {
		if filepath.IsAbs(environ.Get(env, name)) || setting != "" && strings.Contains(string(cargo), "\n"+setting) {
			env, moved = with(env, name, filepath.Join(dir, strings.ToLower(name))), true
		}
	}
	return env, moved
}

// activate puts the virtualenv of the check's own folder first, if there is one.
func activate(env []string, cwd string, c Check) []string {
	venv := filepath.Join(cwd, ".venv")
	if _, err := os.Stat(filepath.Join(venv, "pyvenv.cfg")); err != nil {
		return env
	}
	if c.Detected { // a person's command may go on to another project, where this would mislead poetry
		env = with(env, "VIRTUAL_ENV", venv)
	}
	entries := filepath.SplitList(environ.Get(env, "PATH"))
	return with(env, "PATH", joinList(slices.Insert(entries, 0, filepath.Join(venv, "bin"))))
}

// below returns path relative to dir if it is inside, also when only one of them goes through a link.
func below(dir, path string) (string, bool) {
	if !filepath.IsAbs(dir) || !filepath.IsAbs(path) {
		return "", false
	}
	for _, pair := range [][2]string{{dir, path}, {disk.Real(dir), disk.Real(path)}} {
		if rest, err := filepath.Rel(pair[0], pair[1]); err == nil && filepath.IsLocal(rest) {
			return rest, true
		}
	}
	return "", false
}

func joinList(entries []string) string { return strings.Join(entries, string(filepath.ListSeparator)) }

// with returns a copy of env in which name has the value.
func with(env []string, name, value string) []string {
	out := slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
	return append(out, name+"="+value)
}
