// Package testutil drives the pawl binary from tests, each with a repository, a home and a scripted agent of its own.
package testutil

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/workflows"
)

// Patience bounds every wait. It is long so that a loaded machine fails nothing.
const Patience = 3 * time.Minute

// Fixture is one test's world.
type Fixture struct {
	T      testing.TB
	Binary string
	// Root holds the rest. Out is where scripted agents leave their traces.
	Root, Repo, Home, Out string
	// Env is the whole environment of every command. Its PATH has no agent.
	Env []string
}

// prelude begins every scripted agent. It logs the launch, keeps the prompt, and offers three commands.
const prelude = `task=$PAWL_TASK; n=$PAWL_ITERATION
cat > "$OUT/prompt-$task-$n"
echo "$PAWL_ROLE $task $n $$" >> "$OUT/launches"
edit() { echo "$task $n" > "$task.txt"; }
report() { printf '{"status":"%s","note":"%s"%s}\n' "$1" "$2" "${3:+,$3}"; }
await() { while [ -d "$OUT" ] && [ ! -e "$OUT/$1" ]; do sleep 0.05; done; }
`

// New returns a fixture with an empty repository on the branch main, and an agent that writes <task>.txt.
func New(t testing.TB) *Fixture {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	r := &Fixture{T: t, Binary: Binary(t), Root: root, Repo: filepath.Join(root, "repo"), Home: filepath.Join(root, "state"),
		Out: filepath.Join(root, "out")}
	for _, dir := range []string{r.Repo, r.Out, filepath.Join(root, "user")} {
		require.NoError(t, os.Mkdir(dir, 0o755))
	}
	r.Env = []string{"PATH=" + Path(t), "HOME=" + filepath.Join(root, "user"), "PAWL_HOME=" + r.Home, "OUT=" + r.Out,
		"GIT_CONFIG_NOSYSTEM=1", "LANG=C.UTF-8", Unconfined}
	r.Git("init", "--quiet", "--initial-branch=main")
	r.Git("config", "user.name", "Test")
	r.Git("config", "user.email", "test@example.com")
	r.Agent("edit")
	t.Cleanup(r.close)
	return r
}

func (r *Fixture) close() {
	if r.T.Failed() {
		r.T.Logf("events:\n%s", r.Try("events").Stdout)
	}
	r.Try("service", "stop")
	// Supervisors stop their jobs when the jobs' folders go.
	for deadline := time.Now().Add(20 * time.Second); os.RemoveAll(r.Root) != nil && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
}

// Agent replaces the script of the agent, from its next launch on.
func (r *Fixture) Agent(script string) {
	path := filepath.Join(r.Out, "agent.sh")
	require.NoError(r.T, os.WriteFile(path+".new", []byte(prelude+script+"\n"), 0o644))
	require.NoError(r.T, os.Rename(path+".new", path))
}

// AgentCmd is the value of --agent-cmd.
const AgentCmd = `sh "$OUT/agent.sh"`

// Signal lets agents that `await name` go on.
func (r *Fixture) Signal(name string) {
	require.NoError(r.T, os.WriteFile(filepath.Join(r.Out, name), nil, 0o644))
}

// Write puts a file in the checkout. A script is made executable.
func (r *Fixture) Write(name, content string) {
	path, mode := filepath.Join(r.Repo, name), os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	require.NoError(r.T, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(r.T, os.WriteFile(path, []byte(content), mode))
}

// Commit writes a file and commits it.
func (r *Fixture) Commit(name, content string) {
	r.Write(name, content)
	r.Git("add", "--", name)
	r.Git("commit", "--quiet", "--message", "Add "+name)
}

// Checklist returns a plan of n rows.
func Checklist(n int) string {
	var text strings.Builder
	text.WriteString("# Test plan\n\n")
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&text, "- [ ] Make part %d\n", i)
	}
	return text.String()
}

// Outcome is how a command ended.
type Outcome struct {
	Code           int
	Stdout, Stderr string
}

// Exec runs any program in the checkout, with the fixture's environment.
func (r *Fixture) Exec(program string, args ...string) Outcome {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = r.Repo, r.Env, &stdout, &stderr, time.Second
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Outcome{Code: -1, Stderr: err.Error()}
	}
	return Outcome{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

// Git runs git, which must succeed, and returns its trimmed output.
func (r *Fixture) Git(args ...string) string {
	r.T.Helper()
	out := r.Exec("git", args...)
	require.Zero(r.T, out.Code, "git %v: %s", args, out.Stderr)
	return strings.TrimSpace(out.Stdout)
}

// Try runs pawl, however that ends.
func (r *Fixture) Try(args ...string) Outcome { return r.Exec(r.Binary, args...) }

// Pawl runs pawl, which must exit with this code.
func (r *Fixture) Pawl(code int, args ...string) Outcome {
	r.T.Helper()
	out := r.Try(args...)
	require.Equal(r.T, code, out.Code, "pawl %v\n%s%s", args, out.Stdout, out.Stderr)
	return out
}

// RunArgs returns the arguments that run a plan as the feature demo, with the scripted agent.
func RunArgs(plan string, flags ...string) []string {
	return append([]string{"run", plan, "--name", "demo", "--agent-cmd", AgentCmd}, flags...)
}

// Start starts pawl in a process group of its own, with its output in Out/pawl.log. It is killed at the test's end.
func (r *Fixture) Start(args ...string) *exec.Cmd {
	log, err := os.OpenFile(filepath.Join(r.Out, "pawl.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	require.NoError(r.T, err)
	defer log.Close()
	cmd := exec.Command(r.Binary, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = r.Repo, r.Env, log, log, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(r.T, cmd.Start())
	r.T.Cleanup(func() { _ = cmd.Process.Kill() })
	return cmd
}

// Status returns the status of the latest feature.
func (r *Fixture) Status() workflows.Status {
	r.T.Helper()
	var status workflows.Status
	require.NoError(r.T, json.Unmarshal([]byte(r.Pawl(0, "status", "--json").Stdout), &status))
	return status
}

// Service is what `pawl service status --json` prints.
type Service struct {
	Running bool   `json:"running"`
	PID     int    `json:"pid"`
	Address string `json:"address"`
	UI      string `json:"ui"`
	Host    string `json:"host"`
}

// Service returns the state of the service, and does not start it.
func (r *Fixture) Service() Service {
	var service Service
	require.NoError(r.T, json.Unmarshal([]byte(r.Try("service", "status", "--json").Stdout), &service))
	return service
}

// Until waits for a condition.
func (r *Fixture) Until(what string, condition func() bool) {
	r.T.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(50 * time.Millisecond) {
		require.True(r.T, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

// Read returns a file of Out, or "" if there is none.
func (r *Fixture) Read(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.Out, name))
	return string(data)
}

// Launched returns the task of each launch in a role, in order.
func (r *Fixture) Launched(role string) []string {
	var tasks []string
	for line := range strings.Lines(r.Read("launches")) {
		if fields := strings.Fields(line); len(fields) == 4 && fields[0] == role {
			tasks = append(tasks, fields[1])
		}
	}
	return tasks
}

// Landed returns the tasks on pawl/demo, oldest first.
func (r *Fixture) Landed() []string {
	return strings.Fields(r.Git("log", "--reverse", "--format=%(trailers:key=Pawl-Task,valueonly)", "pawl/demo", "--"))
}
