package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/secret"
)

// sessionVariables lead to the programs of the user's session, which could act for a job outside its sandbox.
var sessionVariables = strings.Fields(`SSH_AUTH_SOCK SSH_AGENT_PID SSH_ASKPASS GIT_ASKPASS GPG_AGENT_INFO DBUS_SESSION_BUS_ADDRESS
	DISPLAY WAYLAND_DISPLAY XAUTHORITY SESSION_MANAGER TMUX TMUX_PANE STY NVIM KITTY_LISTEN_ON WEZTERM_UNIX_SOCKET
	VSCODE_IPC_HOOK_CLI VSCODE_GIT_IPC_HANDLE WSL_INTEROP`)

// Withheld returns the names of the secret variables that a job with these needs does not get.
func (s Setup) Withheld(needs Needs) []string {
	var names []string
	for _, entry := range s.Env {
		name, _, _ := strings.Cut(entry, "=")
		isProxy := strings.HasSuffix(strings.ToUpper(name), "_PROXY") // without it there may be no network
		if s.On() && secret.Holds(entry) && !isProxy && !named(s.Settings.Env, name) && !named(needs.Env, name) {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Environment returns env as a job with these needs gets it.
func (s Setup) Environment(env []string, needs Needs) []string {
	if !s.On() {
		return env
	}
	withheld := s.Withheld(needs)
	return append(slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(withheld, name) || slices.Contains(sessionVariables, name) && !named(s.Settings.Env, name)
	}), LevelVariable+"="+s.Level)
}

func named(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		start, open := strings.CutSuffix(pattern, "*")
		return name == pattern || open && strings.HasPrefix(name, start)
	})
}

// tempVariables returns those that lead programs to a job's own temp folder. A browser does not start without a
// folder for its settings that it can write.
func tempVariables(dir string) []string {
	var env []string
	for _, name := range []string{"TMPDIR", "TMP", "TEMP", "GOTMPDIR", "XDG_RUNTIME_DIR", "CLAUDE_CODE_TMPDIR", "CHROME_CONFIG_HOME"} {
		env = append(env, name+"="+dir)
	}
	return append(env, "TMPPREFIX="+dir+"/zsh")
}

func npmrc(env []string) string {
	return cmp.Or(environ.Get(env, "NPM_CONFIG_USERCONFIG"), environ.Get(env, "npm_config_userconfig"),
		filepath.Join(environ.Get(env, "HOME"), ".npmrc"))
}

// npmLogin matches a line that has a login, and not only the name of a variable that has one.
var npmLogin = regexp.MustCompile(`(?m)^[^#;=\n]*(_authToken|_auth|_password)\s*=\s*"?[^$"\s].*$`)

// NpmSettings returns the user's npm settings without their logins, and whether they have any. Such a file is hidden,
// and a job that had nothing in its place would ask the public registry for private packages.
func NpmSettings(env []string) (text []byte, hasLogin bool) {
	text, _ = os.ReadFile(npmrc(env))
	return npmLogin.ReplaceAll(text, nil), npmLogin.Match(text)
}

// HidesNpmSettings reports whether the job cannot read the user's own.
func (p *Policy) HidesNpmSettings(env []string) bool { return p != nil && p.hides(npmrc(env)) }
