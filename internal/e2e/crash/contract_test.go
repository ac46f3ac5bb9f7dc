package crash

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

type launch struct {
	task      string
	iteration int
}

// mark is a line of the trace; see witness.
type mark struct {
	what string
	launch
	rest []string
}

func (m mark) pid() int {
	pid, _ := strconv.Atoi(m.rest[0])
	return pid
}

type trace []mark

func (w *world) trace() trace {
	var marks trace
	for line := range strings.Lines(w.Read("trace")) {
		if fields := strings.Fields(line); len(fields) >= 3 && strings.HasSuffix(line, "\n") {
			iteration, _ := strconv.Atoi(fields[2])
			marks = append(marks, mark{fields[0], launch{fields[1], iteration}, fields[3:]})
		}
	}
	return marks
}

func (t trace) all(what string) trace {
	return slices.DeleteFunc(slices.Clone(t), func(m mark) bool { return m.what != what })
}

func (t trace) of(what string, l launch) trace {
	return slices.DeleteFunc(t.all(what), func(m mark) bool { return m.launch != l })
}

// breaches are the four ways to break the contract, each with its cases.
type breaches struct {
	lostEdits, doubleAgents, doubleCommits, relaunches []string
}

// breaches compares the agents' trace with the branch. It asks pawl nothing.
func (w *world) breaches() breaches {
	var b breaches
	marks, files := w.trace(), map[string][]string{}
	for _, m := range marks.all("edit") {
		file, line := m.rest[0], fmt.Sprint(m.task, " ", m.iteration, " ", m.rest[1])
		if files[file] == nil {
			files[file] = strings.Split(w.Exec("git", "show", "pawl/demo:"+file).Stdout, "\n")
		}
		if !slices.Contains(files[file], line) {
			b.lostEdits = append(b.lostEdits, file+": "+line)
		}
	}
	for _, m := range marks.all("double") {
		b.doubleAgents = append(b.doubleAgents, fmt.Sprint(m.launch, " beside the process ", m.pid()))
	}
	landed := w.Landed()
	for i, task := range landed {
		if slices.Contains(landed[:i], task) {
			b.doubleCommits = append(b.doubleCommits, task)
		}
	}
	latest := map[string]launch{}
	for _, m := range marks.all("launch") {
		before, again := latest[m.task]
		if called := w.excused[before] || len(marks.of("more", before)) > 0; again && (!called || before == m.launch) {
			b.relaunches = append(b.relaunches, fmt.Sprint(m.launch, " after ", before))
		}
		latest[m.task] = m.launch
	}
	return b
}

// kept asserts that the feature is done and that the whole contract held, and returns the last status.
func (w *world) kept() workflows.Status {
	w.T.Helper()
	assert.Zero(w.T, w.breaches(), "trace:\n%s", w.Read("trace"))
	assert.ElementsMatch(w.T, w.tasks, w.Landed(), "the tasks on the branch")
	assert.Empty(w.T, w.Git("rev-list", "--merges", "pawl/demo"), "the history is linear")
	assert.Empty(w.T, w.Git("for-each-ref", "refs/pawl/"), "no work is left beside the branch")
	assert.Empty(w.T, w.Git("status", "--porcelain", "--untracked-files=no"), "the user's checkout")
	w.marksAreRight()
	w.eventsAreOnce()

	status, marks := w.Status(), w.trace()
	assert.Equal(w.T, workflows.FeatureDone, status.State)
	// An agent that was killed may have died with its bill in its hand.
	bills := marks.all("bill")
	sure := slices.DeleteFunc(slices.Clone(bills), func(m mark) bool { return w.excused[m.launch] })
	assert.GreaterOrEqual(w.T, status.CostUSD, price*float64(len(sure)), "every bill is counted")
	assert.LessOrEqual(w.T, status.CostUSD, price*float64(len(bills)), "no bill is counted twice")
	assert.GreaterOrEqual(w.T, status.Spend.Runs, len(marks.all("launch")), "killed runs are counted too")
	return status
}

// marksAreRight asserts that each task's commit ticks that task and no other, or that a plan in place is all ticked.
func (w *world) marksAreRight() {
	w.T.Helper()
	ticks := func(text string) int { return strings.Count(text, "- [x]") + strings.Count(text, `"passes": true`) }
	if w.Git("ls-files", w.plan) == "" {
		text := w.Exec("cat", w.plan).Stdout
		assert.Equal(w.T, len(w.tasks), ticks(text), text)
		assert.True(w.T, json.Valid([]byte(text)), text)
		return
	}
	commits := strings.Fields(w.Git("log", "--reverse", "--format=%H", "--grep=^Pawl-Task:", "pawl/demo", "--"))
	for i, commit := range commits {
		text := w.Git("show", commit+":"+w.plan)
		assert.Equal(w.T, i+1, ticks(text), "the ticks of commit %d:\n%s", i+1, text)
	}
}

func (w *world) eventsAreOnce() {
	w.T.Helper()
	seen := map[string]int{}
	for i, event := range w.events() {
		assert.Equal(w.T, i+1, event.Seq)
		switch event.Type {
		case "task.undone": // its phase ends a second time
			maps.DeleteFunc(seen, func(key string, _ int) bool { return strings.HasPrefix(key, "phase.done") })
		case "task.started", "task.done", "task.continued", "phase.done", "gate.opened", "gate.approved",
			"message.queued", "question.asked", "question.answered", "budget.warning", "feature.merged":
			key := event.Type + " " + event.Task + " " + event.Text
			seen[key]++
			assert.Equal(w.T, 1, seen[key], "the event %q", key)
		}
		seen[event.Type+"/"+event.Task]++
	}
	for _, task := range w.tasks {
		assert.NotZero(w.T, seen["task.done/"+task], "the event task.done of %s", task)
	}
}

// A zero from a detector means something only if it can be made to fire, so this plays a pawl that is wrong in
// each way.
func TestEachDetectorFires(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `add "$task.txt"; [ "$n" = 2 ] || await go`)
	start := func(task string, iteration int) *exec.Cmd {
		cmd := exec.Command("sh", "-c", testutil.AgentCmd)
		cmd.Dir = w.Repo
		cmd.Env = slices.Concat(w.Env, []string{"PAWL_TASK=" + task, fmt.Sprint("PAWL_ITERATION=", iteration)})
		require.NoError(t, cmd.Start())
		return cmd
	}
	commit := func() { w.Git("commit", "--quiet", "--allow-empty", "--message", "Work\n\nPawl-Task: T1") }
	w.Git("checkout", "--quiet", "-b", "pawl/demo")

	first := start("T1", 1)
	pid := w.edited("T1", 1)
	w.Git("add", "T1.txt")
	commit()
	require.Zero(t, w.breaches())

	require.Zero(t, w.exit(start("T1", 2)))
	commit()
	assert.Equal(t, breaches{
		lostEdits:     []string{"T1.txt: T1 2 1"},
		doubleAgents:  []string{fmt.Sprint("{T1 2} beside the process ", pid)},
		doubleCommits: []string{"T1"},
		relaunches:    []string{"{T1 2} after {T1 1}"},
	}, w.breaches())
	w.Signal("go")
	require.Zero(t, w.exit(first))
}
