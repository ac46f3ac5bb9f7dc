package service

import (
	"bytes"
	"embed"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"text/template"

	"github.com/pawl/pawl/internal/home"
)

//go:embed units
var unitFiles embed.FS

const launchdLabel = "dev.pawl.service"

// unit fills a template in units/.
type unit struct {
	Label, Executable, Output string
	Env                       map[string]string
}

// Install writes a systemd or launchd user unit that runs the service, and returns its path; see Activation.
// The unit has today's PATH and cluster settings, but no API key.
func Install(h home.Home) (string, error) {
	c, err := readCluster(os.Environ())
	if err != nil {
		return "", err
	}
	binary, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find pawl's own binary: %w", err)
	}
	path, err := unitPath(runtime.GOOS)
	if err != nil {
		return "", fmt.Errorf("cannot find the folder for user units: %w", err)
	}
	u := unit{Label: launchdLabel, Executable: binary, Output: outputPath(h), Env: map[string]string{}}
	for _, v := range given(append(c.variables(), variable{"PAWL_HOME", h.Dir}, variable{"PATH", os.Getenv("PATH")})) {
		u.Env[v.name] = v.value
	}
	text, err := u.render(runtime.GOOS)
	if err != nil {
		return "", err
	}
	for _, dir := range []string{filepath.Dir(path), h.Logs()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return "", err
		}
	}
	return path, os.WriteFile(path, text, 0o600)
}

// Activation is the shell command that starts the unit that Install wrote, now and at each login.
func Activation() string {
	if runtime.GOOS == "darwin" {
		return "pawl service stop && launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/" + launchdLabel + ".plist"
	}
	return "pawl service stop && systemctl --user daemon-reload && systemctl --user enable --now pawl"
}

func unitPath(goos string) (string, error) {
	if goos == "darwin" {
		dir, err := os.UserHomeDir()
		return filepath.Join(dir, "Library", "LaunchAgents", launchdLabel+".plist"), err
	}
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "systemd", "user", "pawl.service"), err
}

func (u unit) render(goos string) ([]byte, error) {
	name := "systemd.tmpl"
	if goos == "darwin" {
		name = "launchd.tmpl"
	}
	t, err := template.New(name).Funcs(template.FuncMap{
		"systemd": strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`).Replace,
		"xml": func(text string) (string, error) {
			var escaped strings.Builder
			err := xml.EscapeText(&escaped, []byte(text))
			return escaped.String(), err
		},
	}).ParseFS(unitFiles, "units/"+name)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = t.Execute(&text, u)
	return text.Bytes(), err
}
