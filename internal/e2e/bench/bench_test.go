// Package bench measures the binary with a scripted agent. Each figure is a ratio to a baseline from the same run.
package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

func seconds(action func()) float64 {
	began := time.Now()
	action()
	return time.Since(began).Seconds()
}

func report(b *testing.B, ours, baseline float64, unit string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours, "pawl-"+unit)
	b.ReportMetric(baseline, "baseline-"+unit)
	b.ReportMetric(ours/baseline, "ratio")
}

// againstShellLoop runs 20 tasks in order with a 2 s agent, and then the same agent, check and commit from sh.
func againstShellLoop(b *testing.B, r *testutil.Fixture) {
	const tasks = 20
	r.Commit("plan.md", testutil.Checklist(tasks))
	r.Agent("sleep 2; edit")
	r.Pawl(0, "service", "start")
	ours := seconds(func() { r.Pawl(0, testutil.RunArgs("plan.md", "--check", "true")...) })
	require.Len(b, r.Landed(), tasks)
	loop := fmt.Sprintf(`set -e; export PAWL_ROLE=loop PAWL_ITERATION=1; i=0
		while [ $((i += 1)) -le %d ]; do
			PAWL_TASK=L$i %s </dev/null; sh -c true; git add L$i.txt; git commit -qm L$i
		done`, tasks, testutil.AgentCmd)
	report(b, ours, seconds(func() { require.Zero(b, r.Exec("sh", "-c", loop).Code) }), "s")
}

func BenchmarkTwentyInOrder(b *testing.B) { againstShellLoop(b, testutil.New(b)) }

func BenchmarkTwentyInOrderSandboxed(b *testing.B) {
	r := testutil.New(b)
	r.Confine(sandbox.Bubblewrap, sandbox.Files)
	againstShellLoop(b, r)
}

func BenchmarkTwentyInOrderAmong50000Files(b *testing.B) {
	r := testutil.New(b)
	for i := range 50_000 {
		r.Write(fmt.Sprintf("src/%d/%d/file%d.txt", i/2500, i/100%25, i), strconv.Itoa(i))
	}
	r.Git("config", "gc.auto", "0")
	r.Git("add", ".")
	r.Git("commit", "--quiet", "--message", "Add many files")
	r.Git("gc", "--quiet")
	againstShellLoop(b, r)
	worktrees := strings.Count(r.Git("worktree", "list"), "\n")
	b.ReportMetric(float64(worktrees), "checkouts")
}

func BenchmarkEightTeams(b *testing.B) {
	const tasks, teams, agent, check = 24, 8, 4, 2
	type story struct {
		ID        string   `json:"id"`
		Title     string   `json:"title"`
		DependsOn []string `json:"dependsOn"`
	}
	var prd struct {
		Stories []story `json:"userStories"`
	}
	for i := range tasks {
		prd.Stories = append(prd.Stories, story{fmt.Sprint("S", i+1), fmt.Sprint("Part ", i+1), []string{}})
	}
	text, err := json.MarshalIndent(prd, "", "  ")
	require.NoError(b, err)
	r := testutil.New(b)
	r.Commit("prd.json", string(text))
	r.Agent(fmt.Sprintf("sleep %d; edit", agent))
	r.Pawl(0, "service", "start")
	ours := seconds(func() {
		r.Pawl(0, testutil.RunArgs("prd.json", "--teams", strconv.Itoa(teams), "--check", fmt.Sprint("sleep ", check))...)
	})
	require.Len(b, r.Landed(), tasks)
	report(b, ours, tasks/teams*(agent+check), "s")
}

// BenchmarkThousandTasks compares the last hundred tasks of a phase with its first hundred.
func BenchmarkThousandTasks(b *testing.B) {
	r := testutil.New(b)
	r.Commit("plan.md", testutil.Checklist(1000))
	r.Agent(`echo "$task" > last.txt`)
	require.NoError(b, r.Start(testutil.RunArgs("plan.md", "--check", "true")...).Wait())
	require.Len(b, r.Landed(), 1000)
	started := func(task int) time.Time {
		info, err := os.Stat(filepath.Join(r.Out, fmt.Sprintf("prompt-T%d-1", task)))
		require.NoError(b, err)
		return info.ModTime()
	}
	report(b, started(1000).Sub(started(900)).Seconds(), started(101).Sub(started(1)).Seconds(), "s")
	b.ReportMetric(servicePeak(b, r), "peak-MB")
}

// servicePeak returns the most memory that the service has held, in MB. Only Linux tells; elsewhere it is 0.
func servicePeak(b *testing.B, r *testutil.Fixture) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.Service().PID))
	_, rest, found := strings.Cut(string(status), "VmHWM:")
	if !found {
		return 0
	}
	kilobytes, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	require.NoError(b, err)
	return kilobytes / 1024
}

// BenchmarkFiftyFeatures compares `pawl status` while fifty features are at work with the same while one is.
func BenchmarkFiftyFeatures(b *testing.B) {
	const features = 50
	r := testutil.New(b)
	r.Commit("plan.md", testutil.Checklist(3))
	r.Agent("while [ ! -e \"$OUT/go\" ]; do sleep 1; done; sleep 2; edit")
	args := func(n int) []string {
		return []string{"run", "plan.md", "--name", fmt.Sprint("f", n), "--agent-cmd", testutil.AgentCmd, "--check", "true"}
	}
	status := func() float64 {
		times := make([]float64, 21)
		for i := range times {
			times[i] = 1000 * seconds(func() { r.Pawl(0, "status", "--json", "--feature", "f1") })
		}
		slices.Sort(times)
		return times[len(times)/2]
	}
	r.Pawl(0, append(args(1), "--detach")...)
	r.Until("the first agent runs", func() bool { return len(r.Launched("implement")) == 1 })
	alone := status()
	for n := 2; n <= features; n++ {
		r.Pawl(0, append(args(n), "--detach")...)
	}
	r.Signal("go")
	crowded := status()
	var runs []*exec.Cmd
	for n := 1; n <= features; n++ {
		runs = append(runs, r.Start(args(n)...))
	}
	for n, run := range runs {
		require.NoError(b, run.Wait())
		var ended workflows.Status
		require.NoError(b,
			json.Unmarshal([]byte(r.Pawl(0, "status", "--json", "--feature", fmt.Sprint("f", n+1)).Stdout), &ended))
		require.Equal(b, workflows.FeatureDone, ended.State)
	}
	require.Len(b, r.Launched("implement"), 3*features)
	report(b, crowded, alone, "ms")
	b.ReportMetric(features, "finished")
}
