package crash

import (
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for timeouts, so more of them fit than there are cores. A flag still wins.
	_ = flag.Set("test.parallel", "6")
	m.Run()
}

// price is what each launch that reports costs. It is exact in binary, so sums can be compared.
const price = 0.25

// witness begins every agent here. It writes to the trace, which is the agents' own account of what happened, and
// which pawl has no part in:
//
//	launch TASK N PID DIR   an agent began
//	double TASK N PID       it found this earlier agent alive, on its task or in its worktree
//	edit TASK N FILE STEP   it has added the line "TASK N STEP" to a file
//	more TASK N             it is about to end in a way that calls for another launch
//	bill TASK N             it is about to report its cost
const witness = `trace() { what=$1; shift; echo "$what $task $n $*" >> "$OUT/trace"; }
alive() { if [ -d /proc/self ]; then grep -qF "OUT=$OUT" "/proc/$1/environ"; else kill -0 "$1"; fi 2>/dev/null; }
trace launch $$ "$PWD"
if [ -n "$PAWL_SANDBOXED" ]; then # no other process shows there
	exec 8> "$OUT/lock-$task" 9< .
	flock -n 8 && flock -n 9 || trace double 0
	alive() { false; }
fi
while read -r what other _ pid dir; do
	if [ "$what" = launch ] && [ "$pid" != $$ ] && { [ "$other" = "$task" ] || [ "$dir" = "$PWD" ]; } && alive "$pid"
	then trace double "$pid"; fi
done < "$OUT/trace"
step=0
add() { step=$((step + 1)); echo "$task $n $step" >> "$1" && trace edit "$1" "$step"; }
finish() { [ "$1" = done ] || trace more; trace bill; report "$1" "${2:-finished $task}" '"cost_usd":0.25'; exit 0; }
`

// world is a rig whose agents keep a trace.
type world struct {
	*testutil.Fixture
	// plan is the plan's path, and tasks are its ids.
	plan  string
	tasks []string
	// excused holds the launches that a test has ended itself, and that may therefore have a successor.
	excused map[launch]bool
}

func newWorld(t *testing.T, script string, env ...string) *world {
	t.Helper()
	w := &world{Fixture: testutil.New(t), excused: map[launch]bool{}}
	w.Env = append(w.Env, env...)
	w.Agent(witness + script)
	w.Commit("README", "A project.\n")
	return w
}

// checklist gives the world a plan whose tasks run in order, with this many in each phase.
func (w *world) checklist(phases ...int) {
	text := "# In order\n"
	for i, rows := range phases {
		text += fmt.Sprintf("\n## Part %d\n\n", i+1)
		for range rows {
			w.tasks = append(w.tasks, fmt.Sprint("T", len(w.tasks)+1))
			text += fmt.Sprintf("- [ ] Make piece %d\n", len(w.tasks))
		}
	}
	w.plan = "plan.md"
	w.Commit(w.plan, text)
}

type story struct {
	ID        string   `json:"id"`
	Title     string   `json:"title"`
	Files     []string `json:"files,omitempty"`
	DependsOn []string `json:"dependsOn"`
	Passes    bool     `json:"passes"`
}

// graph gives the world a plan whose tasks run side by side. The plan is not committed.
func (w *world) graph(stories ...story) {
	for i, s := range stories {
		stories[i].Title, stories[i].DependsOn = "Make "+s.ID, append([]string{}, s.DependsOn...)
		w.tasks = append(w.tasks, s.ID)
	}
	text, err := json.MarshalIndent(map[string][]story{"userStories": stories}, "", "  ")
	require.NoError(w.T, err)
	w.plan = "prd.json"
	w.Write(w.plan, string(text)+"\n")
}

func (w *world) commitPlan() {
	w.Git("add", w.plan)
	w.Git("commit", "--quiet", "--message", "Add the plan")
}

func (w *world) args(flags ...string) []string {
	return testutil.RunArgs(w.plan, append([]string{"--check", "test -f README"}, flags...)...)
}

func (w *world) run(code int, flags ...string) testutil.Outcome {
	w.T.Helper()
	return w.Pawl(code, w.args(flags...)...)
}

// exit waits for a command and returns its exit code.
func (w *world) exit(cmd *exec.Cmd) int {
	w.T.Helper()
	ended := background(cmd)
	w.Until("pawl exits", func() bool { return len(ended) > 0 })
	return <-ended
}

// background returns a channel that will have the exit code of a command, or -1 if a signal ends it.
func background(cmd *exec.Cmd) chan int {
	ended := make(chan int, 1)
	go func() {
		_ = cmd.Wait()
		ended <- cmd.ProcessState.ExitCode()
	}()
	return ended
}

// edited waits until a launch has made an edit, and returns its process id.
func (w *world) edited(task string, iteration int) int {
	w.T.Helper()
	l := launch{task, iteration}
	w.Until(fmt.Sprint(l, " has edited"), func() bool { return len(w.trace().of("edit", l)) > 0 })
	return w.trace().of("launch", l)[0].pid()
}

func (w *world) gone(pid int) {
	w.T.Helper()
	w.Until(fmt.Sprint("the process ", pid, " has ended"), func() bool { return !w.alive(pid) })
}

func (w *world) waits(reason workflows.Reason) workflows.Status {
	w.T.Helper()
	var status workflows.Status
	w.Until("the feature waits: "+string(reason), func() bool {
		status = w.Status()
		return status.Settled && status.Reason == reason
	})
	return status
}

func (w *world) events() []store.Event {
	w.T.Helper()
	var events []store.Event
	for line := range strings.Lines(w.Pawl(0, "events", "--json").Stdout) {
		var event store.Event
		require.NoError(w.T, json.Unmarshal([]byte(line), &event))
		events = append(events, event)
	}
	return events
}

// recorded returns the size of what the service has written about the feature.
func (w *world) recorded() (size int64) {
	paths, _ := filepath.Glob(filepath.Join(w.Home, "*", "*", "demo", "*.jsonl"))
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	return size
}

// temporal connects as any other client would, with what `pawl service env` prints.
func (w *world) temporal() client.Client {
	w.T.Helper()
	values := map[string]string{}
	for line := range strings.Lines(w.Pawl(0, "service", "env").Stdout) {
		name, value, _ := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		values[name] = strings.Trim(value, "'\n")
	}
	require.NotEmpty(w.T, values["TEMPORAL_ADDRESS"])
	c, err := client.Dial(client.Options{HostPort: values["TEMPORAL_ADDRESS"],
		Logger:            log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		Credentials:       client.NewAPIKeyStaticCredentials(values["TEMPORAL_API_KEY"]),
		ConnectionOptions: client.ConnectionOptions{TLSDisabled: true, GetSystemInfoTimeout: testutil.Patience}})
	require.NoError(w.T, err)
	w.T.Cleanup(c.Close)
	return c
}
