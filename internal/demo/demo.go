// Package demo makes the scratch project of `pawl demo`: a plan, a test runner, and a scripted agent that writes a
// Roman numeral converter in sh and gets one task wrong at first.
package demo

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
)

//go:embed scratch
var files embed.FS

// What the demo's run is given.
const (
	Plan  = "plan.md"
	Name  = "roman"
	Check = "sh test.sh"
)

// Project is a scratch repository, with the scripted agent beside it.
type Project struct {
	// Repo is the repository, whose one commit has the plan.
	Repo string
	// Agent is the path of the agent's sh script.
	Agent string
	// Env is the user's environment, less all that could bring in a real agent, a notifier, a hook or a signing key.
	Env []string
}

// Create lays the project out in the empty folder dir.
func Create(ctx context.Context, dir string, env []string) (Project, error) {
	p := Project{Repo: filepath.Join(dir, "repo"), Agent: filepath.Join(dir, "agent", "scripted-agent.sh")}
	p.Env = append(slices.DeleteFunc(slices.Clone(env), isSetting),
		"XDG_CONFIG_HOME="+filepath.Join(dir, "config"), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	scratch, err := fs.Sub(files, "scratch")
	if err == nil {
		err = os.CopyFS(dir, scratch)
	}
	if err != nil {
		return p, fmt.Errorf("cannot write the demo's files: %w; set TMPDIR to a folder that you can write", err)
	}
	repo := git.Repo{Dir: p.Repo, Env: p.Env}
	for _, args := range [][]string{
		{"init", "--quiet", "--initial-branch=main"},
		{"config", "user.name", "pawl demo"},
		{"config", "user.email", "demo@localhost"},
		{"add", "--", Plan, "test.sh"},
		{"commit", "--quiet", "--message", "Add the plan and the test runner"},
	} {
		if err := repo.Do(ctx, args...); err != nil {
			return p, err
		}
	}
	return p, nil
}

// isSetting matches git's variables and pawl's, but for those that say where the service is.
func isSetting(entry string) bool {
	if strings.HasPrefix(entry, "PAWL_HOME=") || strings.HasPrefix(entry, "PAWL_TEMPORAL_") {
		return false
	}
	return strings.HasPrefix(entry, "PAWL_") || strings.HasPrefix(entry, "GIT_") &&
		!strings.HasPrefix(entry, "GIT_EXEC_PATH=")
}
