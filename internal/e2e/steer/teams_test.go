package steer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/workflows"
)

func TestTeamsFollowTheLongestChainAndPassABlockedTask(t *testing.T) {
	w := newWorld(t, `echo "$PAWL_TEAM $PWD" >> "$OUT/seats"; edit
case $task in B) meet first 2; report blocked "no way" ;; C) meet first 2 ;; esac`)
	plan := w.graph("prd.json", story{ID: "A"}, story{ID: "B"}, story{ID: "C"},
		story{ID: "D", DependsOn: []string{"C"}}, story{ID: "E", DependsOn: []string{"B"}})
	w.run(3, plan, "--teams", "2")
	assert.ElementsMatch(t, []string{"B", "C"}, w.Launched("implement")[:2])
	assert.ElementsMatch(t, []string{"A", "C", "D"}, w.Landed())
	assert.Equal(t, workflows.TaskPending, task(w.Status(), "E").State)
	assert.Len(t, slices.Compact(slices.Sorted(strings.Lines(w.Read("seats")))), 2, "each team reuses one worktree")
}

func TestHostCapBoundsTheAgentsOfAllFeatures(t *testing.T) {
	w := newWorld(t, `touch "$OUT/live-$task"; ls "$OUT" | grep -c ^live- >> "$OUT/counts"
await go; edit; sleep 0.2; rm "$OUT/live-$task"`)
	w.Commit("pawl.yaml", "max_agents: 2\n")
	other := w.graph("other.json", story{ID: "X"}, story{ID: "Y"})
	w.detach(w.free("A", "B", "C"))
	w.detach(other, "--name", "other")
	w.Until("two agents work", func() bool { return len(strings.Fields(w.Read("counts"))) >= 2 })
	w.until("other", "the other feature wants its turn", func(s workflows.Status) bool { return s.Tasks[1].Team > 0 })
	w.Signal("go")
	w.done("demo")
	w.done("other")
	counts := strings.Fields(w.Read("counts"))
	assert.Len(t, counts, 5)
	assert.Equal(t, "2", slices.Max(counts))
}

func TestAgentThatWaitedAtTheHostCapDoesNotPassTheBudget(t *testing.T) {
	w := newWorld(t, `edit; sleep 0.5; report done "" '"cost_usd":1'`)
	w.Commit("pawl.yaml", "max_agents: 1\n")
	w.run(4, w.free("A", "B", "C"), "--budget", "1")
	assert.Len(t, w.Launched("implement"), 1)
}

func TestReservationHoldsAcrossFeaturesAndEndsWithEveryEnding(t *testing.T) {
	w := newWorld(t, `mkdir -p src; echo "$task $n" >> src/api.go
[ "$PAWL_FEATURE" = demo ] || exit 0
await "end-$n"; . "$OUT/ending"`)
	w.detach(w.graph("prd.json", story{ID: "A", Files: []string{"src/**"}}), "--attempts", "1")
	for i, ending := range []struct {
		name string
		// The agent's script ends the launch, or else the command does. The holder then goes on after next.
		script        string
		command, next []string
	}{
		{name: "question", script: "report question Why", next: []string{"answer", "Because"}},
		{name: "pause", command: []string{"pause"}, next: []string{"resume"}},
		{name: "kill", script: "kill -9 $$", next: []string{"retry", "A"}},
		{name: "cancel", command: []string{"cancel"}, next: []string{"run", "--detach"}},
		{name: "landing", script: "true"},
	} {
		w.launched("A", i+1)
		w.detach(w.graph(ending.name+".json", story{ID: "B", Files: []string{"src/api.go"}}), "--name", ending.name)
		w.until(ending.name, "B waits", func(s workflows.Status) bool {
			return s.Tasks[0].WaitsFor == "A of the feature demo"
		})
		require.Len(t, w.Launched("implement"), 2*i+1, "B must not start before the %s", ending.name)
		if i == 0 {
			assert.Contains(t, w.Pawl(0, "status", "--feature", "demo").Stdout, "src/**")
			assert.Contains(t, w.Pawl(0, "status", "--feature", ending.name).Stdout, "A of the feature demo")
		}
		if ending.command != nil {
			w.Pawl(0, append(ending.command, "--feature", "demo")...)
		} else {
			require.NoError(t, os.WriteFile(filepath.Join(w.Out, "ending"), []byte(ending.script), 0o644))
			w.Signal(fmt.Sprint("end-", i+1))
		}
		w.done(ending.name)
		if ending.next != nil {
			w.Pawl(0, append(ending.next, "--feature", "demo")...)
		}
	}
	assert.Empty(t, w.done("demo").Tasks[0].Holds)
	assert.Equal(t, "A 1\nA 2\nA 3\nA 4\nA 5", w.show("src/api.go"))
}

func TestEditToReservedFilesIsRefusedAndOneOutsideIsReported(t *testing.T) {
	w := newWorld(t, `case $task$n in
A1) meet both 2; await go; echo A > a.go ;;
B1) meet both 2; echo B > b.go; echo B > a.go; echo B > stray.txt ;;
C1) cat a.go > c.go ;;
esac`)
	w.detach(w.graph("prd.json", story{ID: "A", Files: []string{"a.go"}}, story{ID: "B", Files: []string{"b.go"}},
		story{ID: "C", Files: []string{"c.go", "a.go"}}), "--teams", "2")
	status := w.until("demo", "B has landed and C waits", func(s workflows.Status) bool {
		return task(s, "B").State == workflows.TaskDone && task(s, "C").WaitsFor == "A"
	})
	assert.Equal(t, []string{"a.go"}, task(status, "A").Holds)
	assert.Empty(t, task(status, "C").Holds, "a task holds all of its files or none")
	assert.Contains(t, w.prompt("B", 2), "a.go is reserved by A")
	assert.Equal(t, "b.go\nprd.json\nstray.txt", w.Git("diff", "--name-only", "main", "pawl/demo"))
	assert.Contains(t, w.told("warning"), "changed outside its reservation: stray.txt")
	w.Signal("go")
	w.done("demo")
	assert.Equal(t, "A", w.show("c.go"), "C starts from A's work")
}

func TestRedBatchIsSplitUntilTheTaskAtFaultGoesBack(t *testing.T) {
	w := newWorld(t, `edit
case $task$n in
A1) meet all 6 ;;
B1) meet all 6; landed A ;;
E2) mv E.txt fixed.txt ;;
*) meet all 6; await queue ;;
esac`)
	// B's landing lasts until the other four wait behind it. E is green alone, and red with A.
	w.install("judge", `if [ "$PAWL_TEAM" = 7 ]; then
	echo $(ls ?.txt) >> "$OUT/batches"; touch "$OUT/queue"
	while [ -d "$OUT" ] && [ ! -e "$OUT/go" ]; do sleep 0.05; done
fi
if [ -e A.txt ] && [ -e E.txt ]; then echo "A and E do not fit"; exit 1; fi`)
	w.detach(w.free("A", "B", "C", "D", "E", "F"), "--teams", "6", "--check", "judge")
	w.until("demo", "five tasks wait to land", func(s workflows.Status) bool {
		return !slices.ContainsFunc(s.Tasks[1:], func(t workflows.TaskStatus) bool {
			return t.State != workflows.TaskRunning || t.Team > 0
		})
	})
	w.Signal("go")
	w.done("demo")

	batches := strings.Split(w.Read("batches"), "\n")
	assert.Equal(t, "A.txt B.txt C.txt D.txt E.txt F.txt", batches[1], "one check for four")
	assert.ElementsMatch(t, []string{"A", "B", "C", "D", "E", "E", "F"}, w.Launched("implement"))
	assert.Contains(t, w.prompt("E", 2), "A and E do not fit")
	assert.ElementsMatch(t, []string{"A", "B", "C", "D", "E", "F"}, w.Landed())
	assert.Empty(t, w.Git("log", "--format=%s", "pawl/demo", "--", "E.txt"), "no commit on the branch is red")
	assert.Equal(t, 6, strings.Count(w.show("prd.json"), `"passes": true`))
}

func TestConflictGoesBackToItsAgentAndHoldsNobodyUp(t *testing.T) {
	w := newWorld(t, `case $task$n in
A1) meet all 3; echo A > README ;;
B1) meet all 3; landed A; echo B > README; edit ;;
B2) cp README "$OUT/markers"; touch "$OUT/bounced"; landed C; echo "A and B" > README ;;
C1) meet all 3; await bounced; edit ;;
esac`)
	w.run(0, w.free("A", "B", "C"))
	assert.Equal(t, []string{"A", "C", "B"}, w.Landed())
	assert.Contains(t, w.prompt("B", 2), "conflicts with the work that has landed since, in README")
	assert.Contains(t, w.Read("markers"), "<<<<<<<")
	assert.Equal(t, "A and B", w.show("README"))
	assert.Equal(t, "B 1", w.show("B.txt"))
	assert.Empty(t, w.Git("rev-list", "--merges", "pawl/demo"))
}

// Each round of conflicts lands one task, so no task is at fault however many rounds it takes.
func TestTasksThatAllAddToOneFileAllLand(t *testing.T) {
	w := newWorld(t, `[ "$n" != 1 ] || { meet all 4; echo "$task" >> README; exit 0; }
grep -v '^[<=>]\{7\}' README > resolved; mv resolved README`)
	w.run(0, w.free("A", "B", "C", "D"), "--teams", "4", "--attempts", "2")
	assert.ElementsMatch(t, []string{"A project.", "A", "B", "C", "D"}, strings.Split(w.show("README"), "\n"))
}

func TestTaskThatLeavesTheBranchIsNotDone(t *testing.T) {
	w := newWorld(t, `[ "$task" != T2 ] || await go; edit`)
	w.detach(w.checklist(2))
	w.launched("T2", 1)
	w.Git("branch", "--force", "pawl/demo", "main")
	w.Signal("go")
	w.done("demo")
	assert.ElementsMatch(t, []string{"T1", "T2"}, w.Landed())
}
