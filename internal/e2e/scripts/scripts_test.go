package scripts

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/testutil"
)

var keepGoing = flag.Bool("keep-going", false, "play a script to its end after a line has failed")

var update = flag.Bool("update", false, "rewrite the expected files in the scripts")

const gitConfig = `[user]
	name = Test
	email = test@example.com
[init]
	defaultBranch = main
[advice]
	detachedHead = false
`

func TestScripts(t *testing.T) {
	binary, path := testutil.Binary(t), testutil.Path(t)
	require.NoError(t, os.Symlink(binary, filepath.Join(path, "pawl")))
	agent, err := filepath.Abs("testdata/agent.sh")
	require.NoError(t, err)
	shared := append(goEnv(t), "PATH="+path, "AGENT="+agent, `PAWL_AGENT_CMD=sh "$AGENT"`, "GIT_CONFIG_NOSYSTEM=1",
		"LANG=C.UTF-8", testutil.Unconfined)

	testscript.Run(t, testscript.Params{
		Dir: "testdata", Cmds: commands, UpdateScripts: *update, ContinueOnError: *keepGoing, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Vars = append(append(env.Vars, shared...), "HOME="+home, "GIT_CEILING_DIRECTORIES="+env.WorkDir,
				"PAWL_HOME="+filepath.Join(env.WorkDir, "state"))
			env.Defer(func() { stop(binary, env) })
			if err := os.MkdirAll(home, 0o755); err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(gitConfig), 0o644)
		},
	})
}

// goEnv lets the scripts' Go projects use this build's toolchain and caches, and no network.
func goEnv(t *testing.T) []string {
	t.Helper()
	names := []string{"GOCACHE", "GOMODCACHE", "GOROOT"}
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"env"}, names...)...).Output()
	require.NoError(t, err)
	values := strings.Split(strings.TrimSpace(string(out)), "\n")
	require.Len(t, values, len(names))
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	return []string{"GOCACHE=" + values[0], "GOMODCACHE=" + values[1], "GOBINDIR=" + filepath.Join(values[2], "bin"),
		"GOPROXY=off", "GOTOOLCHAIN=local", "CGO_ENABLED=0", "SOURCE=" + root}
}

// stop ends a script's service, and the jobs that it leaves running: those stop when their folders go.
func stop(binary string, env *testscript.Env) {
	command := exec.Command(binary, "service", "stop")
	command.Env = env.Vars
	_ = command.Run() // the script may have started none
	deadline := time.Now().Add(20 * time.Second)
	for os.RemoveAll(env.Getenv("PAWL_HOME")) != nil && time.Now().Before(deadline) {
		time.Sleep(100 * time.Millisecond)
	}
}
