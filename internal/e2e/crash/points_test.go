package crash

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/workflows"
)

// The points that a plain run does not pass. Every other point in the source falls to the plain run, which fails if
// it does not reach one; so a new point cannot go untested.
var (
	stopPoints    = []string{"work-saved", "progress-committed", "pushed"}
	rewritePoints = []string{"undo-saved", "undo-moved", "merge-checked", "merge-moved"}
	syncPoints    = []string{"sync-built", "sync-moved"}
	refusePoints  = []string{"refused"}
)

var pointCall = regexp.MustCompile(`fault\.Point\(([^)]*)\)`)

// pointsInSource returns the name of every fault point.
func pointsInSource(t *testing.T) []string {
	var names []string
	root := os.DirFS("../../..")
	for _, dir := range []string{"activities", "cmd", "internal", "workflows"} {
		require.NoError(t, fs.WalkDir(root, dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			source, err := fs.ReadFile(root, path)
			for _, call := range pointCall.FindAllStringSubmatch(string(source), -1) {
				name := strings.Trim(call[1], `"`)
				require.NotEqual(t, call[1], name, "%s: a fault point's name must be a literal", path)
				require.NotContains(t, names, name, "%s: two points of one name would hide each other", path)
				names = append(names, name)
			}
			return err
		}))
	}
	require.NotEmpty(t, names)
	return names
}

func faultyWorld(t *testing.T, script string) *world {
	w := newWorld(t, script)
	w.Env = append(w.Env, "PAWL_FAULTS="+filepath.Join(w.Out, "faults"))
	require.NoError(t, os.Mkdir(filepath.Join(w.Out, "faults"), 0o755))
	return w
}

// dying does something while the service dies once at each of these points. A point takes its file away as it kills.
func (w *world) dying(points []string, do func()) {
	w.T.Helper()
	for _, name := range points {
		w.Signal("faults/" + name)
	}
	do()
	left, err := os.ReadDir(filepath.Join(w.Out, "faults"))
	require.NoError(w.T, err)
	require.Empty(w.T, left, "these fault points were not reached")
}

func TestServiceDiesAtEachPointOfAPlainRun(t *testing.T) {
	t.Parallel()
	special := slices.Concat(stopPoints, rewritePoints, syncPoints, refusePoints, []string{"replied"}) // the watch test has that one
	plain := slices.DeleteFunc(pointsInSource(t), func(name string) bool {
		return slices.Contains(special, name) || strings.HasPrefix(name, "migration-") // the upgrade tests have those
	})
	// Two runs share them, so that a point is met by a step's first try, and not only by the retry after its neighbour.
	for half, name := range []string{"odd points", "even points"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var points []string
			for i := half; i < len(plain); i += 2 {
				points = append(points, plain[i])
			}
			w := faultyWorld(t, `add "$task.txt"; add README; finish done`)
			w.checklist(1, 1)
			w.dying(points, func() { w.run(0) })
			for _, task := range w.kept().Tasks {
				assert.Equal(t, 1, task.Attempts, task.ID)
			}
		})
	}
}

// With teams, commits are rebuilt and checked again before they land. This plan is ticked in place.
func TestServiceDiesWhileTeamsLand(t *testing.T) {
	t.Parallel()
	w := faultyWorld(t, `add "$task.txt"
case $task in
A) while [ "$(grep -c ^edit "$OUT/trace")" -lt 3 ]; do sleep 0.05; done ;;
*) await go ;;
esac
finish done`)
	w.graph(story{ID: "A"}, story{ID: "B"}, story{ID: "C"})
	run := w.Start(w.args()...)
	w.Until("A has landed", func() bool { return strings.Contains(w.Exec("cat", w.plan).Stdout, `"passes": true`) })
	w.dying([]string{"before-landing", "branch-moved", "plan-written", "recorded"}, func() {
		w.Signal("go")
		require.Zero(t, w.exit(run), w.Read("pawl.log"))
	})
	w.kept()
}

func TestServiceDiesWhileATaskIsPutAwayAndPushed(t *testing.T) {
	t.Parallel()
	w := faultyWorld(t, `add "$task.txt"; [ "$task$n" != B1 ] || finish blocked; finish done`)
	w.graph(story{ID: "A"}, story{ID: "B", DependsOn: []string{"A"}})
	w.commitPlan()
	remote := filepath.Join(w.Root, "remote.git")
	w.Git("init", "--quiet", "--bare", remote)
	w.Git("remote", "add", "origin", remote)

	w.dying(stopPoints, func() { w.run(3, "--deliver", "push") })
	assert.Equal(t, "B 1 1", w.Git("show", "refs/pawl/demo/B:B.txt"))
	assert.Equal(t, 1, strings.Count(w.Git("show", "pawl/demo:prd.json"), "[BLOCKED]"))
	assert.Equal(t, "2", w.Git("rev-list", "--count", "main..pawl/demo"), "A's commit, and one of progress")

	w.dying([]string{"worktree-prepared"}, func() { // now with saved work to bring back
		w.Pawl(0, "retry", "B")
		w.run(0)
	})
	w.kept()
	assert.Equal(t, "B 1 1\nB 2 1", w.Git("show", "pawl/demo:B.txt"))
	assert.Equal(t, w.Git("rev-parse", "pawl/demo"), w.Git("-C", remote, "rev-parse", "pawl/demo"))
}

func TestServiceDiesInUndoAndMerge(t *testing.T) {
	t.Parallel()
	w := faultyWorld(t, `if [ "$task$n" = T11 ]; then echo wrong > wrong.txt; else add "$task.txt"; fi; finish done`)
	w.checklist(2)
	w.run(0)
	old := w.Git("rev-parse", "pawl/demo")

	w.dying(rewritePoints[:2], func() { w.Pawl(0, "undo", "T1") })
	assert.Equal(t, []string{"T2"}, w.Landed())
	assert.Equal(t, old, w.Git("for-each-ref", "--format=%(objectname)", "refs/pawl-saved/"))
	w.excused[launch{"T1", 1}] = true
	w.run(0)

	w.Commit("mine.txt", "The user's.\n")
	base := w.Git("rev-parse", "main")
	w.dying(rewritePoints[2:], func() { w.Pawl(0, "merge") })
	w.kept()
	assert.Equal(t, "[T1] Make piece 1\n[T2] Make piece 2", w.Git("log", "--format=%s", base+"..main"))
	assert.Equal(t, "README\nT1.txt\nT2.txt\nmine.txt\nplan.md", w.Git("ls-files"))
}

func TestServiceDiesInASync(t *testing.T) {
	t.Parallel()
	w := faultyWorld(t, `if [ "$task" = fix-1 ]; then echo both > T1.txt; else add "$task.txt"; fi; finish done`)
	w.checklist(2)
	w.run(0)

	w.Commit("mine.txt", "The user's.\n")
	w.dying(syncPoints, func() { w.Pawl(0, "sync") })
	assert.Equal(t, "[T1] Make piece 1\n[T2] Make piece 2", w.Git("log", "--reverse", "--format=%s", "main..pawl/demo"))

	w.Commit("T1.txt", "The user's.\n")
	w.dying([]string{"agent-ended", "sync-moved"}, func() { w.Pawl(0, "sync") })
	assert.Equal(t, "both", w.Git("show", "pawl/demo:T1.txt"))
	assert.Equal(t, "3", w.Git("rev-list", "--count", "main..pawl/demo"))
	assert.Equal(t, "0", w.Git("rev-list", "--count", "pawl/demo..main"))
	for _, task := range w.Status().Tasks {
		assert.Equal(t, workflows.TaskDone, task.State, task.ID)
		assert.Equal(t, 1, task.Attempts, task.ID)
	}
}

// An edit that is taken back must be news to the agent, or its task would be done without it.
func TestServiceDiesWhileAnEditIsRefused(t *testing.T) {
	t.Parallel()
	w := faultyWorld(t, `add "$task.txt"; [ "$n" != 1 ] || { echo loosened > rules; trace more; }; finish done`)
	w.Commit("rules", "strict\n")
	w.Commit("pawl.yaml", "protect: [rules]\n")
	w.checklist(1)
	w.dying(refusePoints, func() { w.run(0) })
	assert.Equal(t, 2, w.kept().Tasks[0].Attempts)
	assert.Contains(t, w.Read("prompt-T1-2"), "rules is protected")
	assert.Equal(t, "strict", w.Git("show", "pawl/demo:rules"))
}

// The service dies when it has written a person's decision down, and before history has it. The command starts the
// service again and repeats its message.
func TestServiceDiesAsItTakesInEachDecision(t *testing.T) {
	t.Parallel()
	w := faultyWorld(t, `case $task/$n in
T1/1) add T1.txt; finish question "Which?" ;;
operator/*) trace bill; report done "Passed on" '"relay":true,"cost_usd":0.25' ;;
*) add "$task.txt"; finish done ;;
esac`)
	w.Commit("pawl.yaml", `notify: [{command: 'echo "$(tr -d "\n")" >> "$OUT/notices"', on: [gate.approved]}]`+"\n")
	w.checklist(1)
	w.run(4, "--gate", "final")
	decide := func(args ...string) { w.dying([]string{"recorded"}, func() { w.Pawl(0, args...) }) }
	decide("say", "(the note)")
	w.dying([]string{"agent-ended"}, func() { decide("ask", "(the relayed note)") })
	decide("answer", "(the answer)")
	w.waits(workflows.ForGate)
	decide("reject", "(the rejection)")
	w.waits(workflows.ForGate)
	decide("approve")
	w.Until("the feature is done", func() bool { return w.Status().State == workflows.FeatureDone })

	assert.Equal(t, []string{"T1", "fix-1"}, w.Landed())
	assert.Zero(t, w.breaches())
	w.eventsAreOnce()
	assert.Equal(t, 4*price, w.Status().CostUSD)
	for _, text := range []string{"(the note)", "(the relayed note)", "(the answer)"} {
		assert.Equal(t, 1, strings.Count(w.Read("prompt-T1-2"), text), text)
	}
	w.Until("the approval is told", func() bool { return strings.Contains(w.Read("notices"), "gate.approved") })
	assert.Equal(t, 1, strings.Count(w.Read("notices"), "gate.approved"))
}
