package client

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/testutil"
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

	r := testutil.New(t)
	r.Commit("demo.md", testutil.Checklist(2))
	r.Commit("pawl.yaml", fmt.Sprintf("agent_cmd: '%s'\nchecks: {task: ['true']}\n", testutil.AgentCmd))
	out := Evaluated(r, program, r.Repo, "demo.md", "Mind the gap")
	require.Zero(t, out.Code, out.Stderr)
	require.Contains(t, out.Stdout, "T1 done: Make part 1\nT2 done: Make part 2\n")
	require.Contains(t, out.Stdout, "demo is done: pawl/demo is at "+r.Git("rev-parse", "pawl/demo"))
	require.Contains(t, r.Read("prompt-T1-1"), "Mind the gap")

	// It follows its feature through a restart of the service, which changes the key.
	bin := strings.TrimPrefix(r.Env[0], "PATH=")
	require.NoError(t, os.Symlink(r.Binary, filepath.Join(bin, "pawl")))
	r.Commit("later.md", testutil.Checklist(1))
	r.Agent(`await restarted; touch later.txt`)
	followed := make(chan testutil.Outcome, 1)
	go func() { followed <- Evaluated(r, program, r.Repo, "later.md", "x") }()
	r.Until("the agent is at work", func() bool { return len(r.Launched("implement")) == 3 })
	r.Pawl(0, "service", "stop")
	r.Pawl(0, "service", "start")
	r.Signal("restarted")
	out = <-followed
	require.Contains(t, out.Stdout, "later is done", out.Stderr)

	refused := Evaluated(r, program, r.Repo, "absent.md", "Mind the gap")
	require.Equal(t, 1, refused.Code)
	require.Contains(t, refused.Stderr, "absent.md")
	require.Contains(t, r.Exec(program, r.Repo, "demo.md", "x").Stderr, "pawl service env")
}
