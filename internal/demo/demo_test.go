package demo_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/demo"
	"github.com/pawl/pawl/internal/plan"
)

func TestTheScriptFailsOneCheckAndMendsItWithOnlyGitAndSh(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"git", "sh"} {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(bin, name)))
	}
	project, err := demo.Create(t.Context(), t.TempDir(), []string{"PATH=" + bin})
	require.NoError(t, err)
	sh := func(task, stdin string, args ...string) (string, error) {
		cmd := exec.Command(filepath.Join(bin, "sh"), args...)
		cmd.Dir, cmd.Stdin = project.Repo, strings.NewReader(stdin)
		cmd.Env = append([]string{"PAWL_ROLE=implement", "PAWL_TASK=" + task}, project.Env...)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	p, err := plan.Load([]string{filepath.Join(project.Repo, demo.Plan)}, plan.Options{Root: project.Repo})
	require.NoError(t, err)

	var red []string
	for _, task := range p.Tasks {
		for prompt := task.Title; len(red) < 3; red = append(red, task.ID) {
			said, err := sh(task.ID, prompt, project.Agent)
			require.NoError(t, err, said)
			require.Contains(t, said, `"status":"done"`)
			prompt, err = sh(task.ID, "", "-c", demo.Check)
			if err == nil {
				break
			}
		}
	}
	assert.Equal(t, []string{"T2"}, red)
	numeral, err := sh("", "", "roman.sh", "1994")
	require.NoError(t, err)
	assert.Equal(t, "MCMXCIV\n", numeral)
}

func TestTheUsersSettingsStayOut(t *testing.T) {
	user := t.TempDir()
	require.NoError(t, os.MkdirAll(user+"/.config/pawl", 0o700))
	require.NoError(t, os.WriteFile(user+"/.config/pawl/pawl.yaml", []byte("review: [code]\n"), 0o600))
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + user, "PAWL_LEAD=true", "PAWL_HOME=/state",
		"GIT_DIR=/theirs"}
	project, err := demo.Create(t.Context(), t.TempDir(), env)
	require.NoError(t, err)
	settings, err := config.Load(project.Repo, project.Env, config.Flags{}, config.Implied{})
	require.NoError(t, err)
	assert.Empty(t, settings.Review)
	assert.False(t, settings.Lead)
	assert.Contains(t, project.Env, "PAWL_HOME=/state")
}
