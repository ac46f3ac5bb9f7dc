package client

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/rig"
)

const example = "github.com/pawl/pawl/cmd/sdk-example"

func TestSDKExample(t *testing.T) {
	t.Parallel()
	imports, err := exec.Command("go", "list", "-f", "{{.Imports}}", example).CombinedOutput()
	require.NoError(t, err, "%s", imports)
	require.NotContains(t, string(imports), "/internal/", "a program outside this module could not import it")
	program := filepath.Join(t.TempDir(), "sdk-example")
	built, err := exec.Command("go", "build", "-ldflags", "-s -w", "-o", program, example).CombinedOutput()
	require.NoError(t, err, "%s", built)

	r := rig.New(t)
	r.Commit("demo.md", rig.Checklist(2))
	r.Commit("pawl.yaml", fmt.Sprintf("agent_cmd: '%s'\nchecks: {task: ['true']}\n", rig.AgentCmd))
	out := Evaluated(r, program, r.Repo, "demo.md", "Mind the gap")
	require.Zero(t, out.Code, out.Stderr)
	require.Contains(t, out.Stdout, "T1 done: Make part 1\nT2 done: Make part 2\n")
	require.Contains(t, out.Stdout, "demo is done: pawl/demo is at "+r.Git("rev-parse", "pawl/demo"))
	require.Contains(t, r.Read("prompt-T1-1"), "Mind the gap")

	refused := Evaluated(r, program, r.Repo, "absent.md", "Mind the gap")
	require.Equal(t, 1, refused.Code)
	require.Contains(t, refused.Stderr, "absent.md")
	require.Contains(t, r.Exec(program, r.Repo, "demo.md", "x").Stderr, "pawl service env")
}
