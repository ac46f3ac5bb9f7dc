package crash

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/flow"
)

// While proof tries the new test on the old code, the worktree lacks the task's work.
func TestProofAndTheJudgeSurviveAPauseAndAKill(t *testing.T) {
	const script = `if [ $PAWL_ROLE = judge ]; then
	touch "$OUT/judging"; await verdict; report done Met '"criteria":[{"text":"Make piece 1","done":true}]'; exit
fi
echo new > code.sh; mkdir -p tests; echo 'grep -q new code.sh' > tests/code_test.sh; report done Made`
	const suite = `if [ -e tests/code_test.sh ] && grep -q old code.sh; then
	touch "$OUT/mixed"; while [ -d "$OUT" ] && [ ! -e "$OUT/tried" ]; do sleep 0.1; done
fi
for file in tests/*.sh; do sh "$file" || exit 1; done`
	for name, interrupt := range map[string]func(*world){
		"pause": func(w *world) { w.Pawl(0, "pause") },
		"kill":  func(w *world) { require.NoError(w.T, syscall.Kill(w.Service().PID, syscall.SIGKILL)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, script)
			w.Commit("code.sh", "old\n")
			w.Commit("tests/first_test.sh", "true\n")
			w.Commit("run-tests.sh", suite)
			w.checklist(1)
			for _, moment := range [][2]string{{"mixed", "tried"}, {"judging", "verdict"}} {
				w.Pawl(0, w.args("--check", "sh run-tests.sh", "--judge", "--detach")...)
				w.Until(moment[0], func() bool { return w.Exec("test", "-e", w.Out+"/"+moment[0]).Code == 0 })
				interrupt(w)
				w.Signal(moment[1])
			}
			w.Pawl(0, "run")

			task := w.Status().Tasks[0]
			assert.Equal(t, flow.Proven, task.Level)
			assert.Equal(t, 1, task.Attempts)
			assert.Equal(t, []string{"T1"}, w.Launched("implement"))
			assert.Equal(t, "new", w.Git("show", "pawl/demo:code.sh"))
		})
	}
}
