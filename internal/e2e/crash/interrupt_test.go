package crash

import (
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

// patient edits, and then works until it is told to finish.
const patient = `add "$task.txt"; await go; finish done`

func TestPauseAndCtrlCStopTheAgentAndCostNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, patient)
	w.checklist(1)
	w.excused = map[launch]bool{{"T1", 1}: true, {"T1", 2}: true}

	run := w.Start(w.args("--attempts", "1")...)
	agent := w.edited("T1", 1)
	require.NoError(t, syscall.Kill(-run.Process.Pid, syscall.SIGINT)) // as a terminal does
	assert.Equal(t, 130, w.exit(run))
	w.waits(workflows.ForPause)
	assert.False(t, w.alive(agent))
	assert.Equal(t, "T1 1 1", w.Git("show", "refs/pawl/demo/T1:T1.txt"))

	run = w.Start("run")
	agent = w.edited("T1", 2)
	w.Pawl(0, "pause")
	assert.Equal(t, 4, w.exit(run))
	assert.False(t, w.alive(agent))
	w.Pawl(0, "clean")
	assert.Equal(t, "T1 1 1\nT1 2 1", w.Git("show", "refs/pawl/demo/T1:T1.txt"))

	w.Pawl(0, "service", "stop")
	assert.Equal(t, workflows.ForPause, w.Status().Reason, "a pause outlasts the service")
	w.Signal("go")
	w.Pawl(0, "resume")
	w.Until("the feature is done", func() bool { return w.Status().State == workflows.FeatureDone })
	assert.Equal(t, 1, w.kept().Tasks[0].Attempts)
	assert.Contains(t, w.Read("prompt-T1-3"), "Iteration 2 ended early")
}

func TestPauseDuringACheckRepeatsTheCheckAndNotTheAgent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `add "$task.txt"; finish done`)
	w.checklist(1)
	check := `[ -e "$OUT/checking" ] ||
{ touch coverage.out "$OUT/checking"; while [ -d "$OUT" ]; do sleep 0.1; done; }`
	run := w.Start(w.args("--check", check)...)
	w.Until("the check runs", func() bool { return w.Exec("test", "-e", w.Out+"/checking").Code == 0 })
	w.Pawl(0, "pause")
	assert.Equal(t, 4, w.exit(run))
	w.Pawl(0, "run")
	w.kept()
	assert.Equal(t, "T1.txt\nplan.md", w.Git("diff", "--name-only", "main", "pawl/demo"), "a check's file is no work")
}

func TestAgentWorksOnWithoutTheCLIAndTheService(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `add "$task.txt"; await "go-$task"; finish done`)
	w.checklist(2)
	run := w.Start(w.args()...)
	agent := w.edited("T1", 1)
	w.Pawl(0, "service", "stop")
	assert.Equal(t, 1, w.exit(run))
	assert.False(t, w.Service().Running)
	assert.True(t, w.alive(agent))

	w.Signal("go-T1") // it finishes while nobody is there
	w.gone(agent)
	run = w.Start("run")
	agent = w.edited("T2", 1)
	require.NoError(t, run.Process.Kill())
	w.exit(run)
	require.NoError(t, syscall.Kill(w.Service().PID, syscall.SIGKILL))
	w.Until("the service is gone", func() bool { return !w.Service().Running })

	w.Pawl(0, "service", "start")
	assert.Equal(t, workflows.TaskRunning, w.Status().Tasks[1].State)
	assert.True(t, w.alive(agent))
	w.Signal("go-T2")
	w.Until("the feature is done", func() bool { return w.Status().State == workflows.FeatureDone })
	w.kept()
}

func TestTerminatingAWorkflowStopsItsAgentAndKeepsItsEdits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, patient)
	w.checklist(1)
	w.excused = map[launch]bool{{"T1", 1}: true, {"T1", 2}: true}
	run := w.Start(w.args()...)
	agent := w.edited("T1", 1)
	c, id := w.temporal(), w.Status().WorkflowID

	described, err := c.DescribeWorkflowExecution(t.Context(), id, "")
	require.NoError(t, err)
	require.Len(t, described.GetPendingChildren(), 1)
	require.NoError(t, c.TerminateWorkflow(t.Context(), described.GetPendingChildren()[0].GetWorkflowId(), "", "test"))
	assert.Equal(t, 3, w.exit(run))
	assert.False(t, w.alive(agent))
	assert.Contains(t, w.Status().Tasks[0].Reason, "ended from outside")

	w.Pawl(0, "retry", "T1")
	agent = w.edited("T1", 2)
	require.NoError(t, c.TerminateWorkflow(t.Context(), id, "", "test"))
	w.gone(agent)
	assert.NotEqual(t, workflows.FeatureRunning, w.Status().State)

	w.Signal("go")
	w.Pawl(0, "run")
	w.kept()
}

func TestTerminatedFeatureHoldsNoReservation(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `[ "$PAWL_FEATURE" = demo ] || await never; add shared.txt; finish done`)
	w.graph(story{ID: "A", Files: []string{"shared.txt"}})
	w.Write("other.json", `{"userStories": [{"id": "B", "title": "Other", "files": ["shared.txt"]}]}`)
	w.Pawl(0, "run", "other.json", "--agent-cmd", testutil.AgentCmd, "--check", "true", "--detach")
	w.Until("B is at work", func() bool { return len(w.trace().all("launch")) == 1 })
	require.NoError(t, w.temporal().TerminateWorkflow(t.Context(), w.Status().WorkflowID, "", "test"))
	w.gone(w.trace()[0].pid())
	w.run(0)
	assert.Equal(t, "A 1 1", w.Git("show", "pawl/demo:shared.txt"))
	for _, event := range w.events() {
		assert.NotEqual(t, "task.waiting", event.Type)
	}
}

func TestLimitsStopTheWholeProcessTree(t *testing.T) {
	t.Parallel()
	// Each leaves a tool behind that holds its output open, in a session of its own where the system has setsid.
	const tool = `[ "$n" = 1 ] || finish done
$(command -v setsid) sh -c 'while [ -d "$OUT" ]; do sleep 0.2; done' &
trace tool $!; add "$task.txt"; `
	for _, limit := range []struct {
		name, script, told      string
		attempts, continuations int
	}{
		{"idle: 3s", `trace more; await never`, "timeouts.idle", 2, 0},
		{"iteration: 3s", `trace more; while [ -d "$OUT" ]; do echo busy; sleep 0.1; done`, "timeouts.iteration", 1, 1},
		{"after_result: 200ms", `(finish done); await never`, "", 1, 0},
	} {
		t.Run(limit.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, tool+limit.script)
			w.Commit("pawl.yaml", "timeouts: {"+limit.name+"}\n")
			w.checklist(1)
			w.run(0)
			task := w.kept().Tasks[0]
			assert.Equal(t, limit.attempts, task.Attempts)
			assert.Equal(t, limit.continuations, task.Continuations)
			assert.Contains(t, w.Read("prompt-T1-2"), limit.told)
			assert.False(t, w.alive(w.trace().all("launch")[0].pid()))
			assert.False(t, w.alive(w.trace().all("tool")[0].pid()))
		})
	}
}

func TestBranchAndPlanAreEnoughWhenTheHomeIsLost(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `[ "$task" = T1 ] || await go; add "$task.txt"; finish done`)
	w.checklist(3)
	run := w.Start(w.args()...)
	w.Until("T2 is at work", func() bool { return len(w.trace().all("launch")) == 2 })
	agent, first := w.trace().all("launch")[1].pid(), w.Git("rev-parse", "pawl/demo")
	service := w.Service().PID

	w.Until("the home is deleted", func() bool { return os.RemoveAll(w.Home) == nil })
	w.gone(agent)
	w.gone(service)
	assert.Equal(t, 1, w.exit(run), w.Read("pawl.log"))

	w.Signal("go")
	w.run(0)
	assert.Equal(t, []string{"T1", "T2", "T3"}, w.Landed())
	assert.Equal(t, first, w.Git("rev-parse", "pawl/demo~2"))
	assert.Equal(t, []string{"T1", "T2", "T2", "T3"}, w.Launched("implement"))
	assert.Empty(t, w.breaches().lostEdits)
	assert.Empty(t, w.breaches().doubleAgents)
	w.marksAreRight()
}

func TestOneBudgetHoldsForManyTeamsAndThroughAKill(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `add "$task.txt"; await go
[ "$task$n" != A1 ] || {
	trace more; i=0; while [ $((i += 1)) -le 15 ]; do trace bill; done
	report done "it passed its share, and then crashed" '"cost_usd":3.75'; exit 1
}
finish done`)
	w.graph(story{ID: "A"}, story{ID: "B"}, story{ID: "C"}, story{ID: "D"},
		story{ID: "E", DependsOn: []string{"A", "B", "C", "D"}}, story{ID: "F", DependsOn: []string{"A"}})
	w.commitPlan()
	run := w.Start(w.args("--teams", "4", "--budget", "4.5")...)
	var agents []int
	for _, task := range w.tasks[:4] {
		agents = append(agents, w.edited(task, 1))
	}
	require.NoError(t, run.Process.Kill())
	w.exit(run)
	require.NoError(t, syscall.Kill(w.Service().PID, syscall.SIGKILL))
	w.Signal("go")
	for _, agent := range agents {
		w.gone(agent)
	}

	w.Pawl(4, "run")
	status := w.Status()
	assert.Equal(t, workflows.ForBudget, status.Reason)
	assert.Equal(t, 18*price, status.CostUSD, "the crashed run counts")
	assert.Len(t, w.Launched("implement"), 4)
	assert.ElementsMatch(t, []string{"B", "C", "D"}, w.Landed(), "work that is paid for lands")

	w.Pawl(0, "resume", "--budget", "10")
	w.Until("the feature is done", func() bool { return w.Status().State == workflows.FeatureDone })
	assert.Equal(t, 21*price, w.kept().CostUSD)
	warnings := 0
	for _, event := range w.events() {
		if event.Type == "budget.warning" {
			warnings++
		}
	}
	assert.Equal(t, 1, warnings)
}

// Left alone, these backoffs would add up to longer than the test waits.
func TestBackoffShowsItsEndAndResumeCutsItShort(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `add "$task.txt"; [ "$n" -lt 9 ] || finish done
trace more; echo "fault $n" | tr 1-9 a-i >&2; exit "$n"`)
	w.checklist(1)
	w.run(0, "--attempts", "9", "--detach")
	w.Until("the feature is done", func() bool {
		status := w.Status()
		if !status.Tasks[0].Until.IsZero() {
			w.Try("resume") // the feature may have ended since
		}
		return status.Settled
	})
	assert.Equal(t, 9, w.kept().Tasks[0].Attempts)
	assert.Contains(t, w.Read("prompt-T1-2"), "fault a", "a successor is told how the last one ended")
}

func TestSleepLongerThanTheIdleLimitCostsNothing(t *testing.T) {
	needProc(t)
	t.Parallel()
	w := newWorld(t, `add "$task.txt"
while [ -d "$OUT" ] && [ ! -e "$OUT/go" ]; do echo busy; sleep 0.1; done; finish done`)
	w.Commit("pawl.yaml", "timeouts: {idle: 5s}\n")
	w.checklist(1)
	run := w.Start(w.args("--attempts", "1")...)
	agent := w.edited("T1", 1)
	asleep := w.freezeAll()
	time.Sleep(6 * time.Second)
	// The agent wakes last, so that its watchers have a silence to misjudge.
	watchers := slices.DeleteFunc(slices.Clone(asleep), func(p process) bool { return p.pid == agent })
	w.signalAll(watchers, syscall.SIGCONT)
	time.Sleep(500 * time.Millisecond)
	w.signalAll(asleep, syscall.SIGCONT)
	w.Signal("go")
	assert.Zero(t, w.exit(run))
	w.kept()
}
