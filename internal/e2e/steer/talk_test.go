package steer

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/workflows"
)

func TestQuestionsWaitWhileOtherTeamsGoOn(t *testing.T) {
	w := newWorld(t, `case $task$n in
[AB]1) echo begun > "$task.draft"; report question "Which way for $task?" ;;
*) edit ;;
esac`)
	w.run(4, w.free("A", "B", "C"), "--teams", "1", "--attempts", "1")
	assert.Equal(t, []string{"C"}, w.Landed())
	assert.Equal(t,
		[]workflows.QuestionStatus{{Task: "A", Text: "Which way for A?"}, {Task: "B", Text: "Which way for B?"}},
		w.Status().Questions)
	assert.Contains(t, w.Pawl(1, "answer", "North").Stderr, "--task")
	w.Pawl(0, "answer", "--task", "B", "Southwards")
	w.Pawl(0, "answer", "Northwards")
	w.done("demo")
	assert.Contains(t, w.prompt("A", 2), "Northwards")
	assert.Contains(t, w.prompt("A", 2), "> Which way for B?\n\nThe owner answered:\nSouthwards", "an answer reaches all, with its question")
	assert.Contains(t, w.prompt("B", 2), "Southwards")
	assert.Equal(t, "begun", w.show("A.draft"))
}

func TestLeadAnswersAdvisesAndJudges(t *testing.T) {
	w := newWorld(t, `case $task/$n in
T1/1) report question "Tabs or spaces?" ;;
lead/1) echo code > lead.txt; report done "Use tabs" ;;
T1/2) report question "Which licence?" ;;
lead/2) report question "That is for the owner" ;;
T1/3) echo "out of memory" >&2; exit 9 ;;
lead/3) report done "Work in smaller steps" ;;
T1/4) edit ;;
lead/4) report question "Look at the licence" ;;
esac`)
	w.run(4, w.checklist(1), "--lead", "--gate", "final")
	assert.Contains(t, w.prompt("lead", 1), "Tabs or spaces?")
	assert.Contains(t, w.prompt("T1", 2), "Use tabs")
	assert.Equal(t, []string{"Which licence?"}, w.told("question.asked"), "a person hears only what the lead passes on")

	w.Pawl(0, "answer", "The usual one")
	w.gate()
	assert.Contains(t, w.prompt("lead", 3), "out of memory")
	assert.Contains(t, w.prompt("T1", 4), "Work in smaller steps")
	for _, part := range []string{"Use tabs", "Work in smaller steps", "T1.txt"} {
		assert.Contains(t, w.prompt("lead", 4), part, "its own notes, and the evidence")
	}
	assert.Contains(t, w.told("gate.opened")[0], "Look at the licence")
	assert.Equal(t, "T1.txt\nplan.md", w.Git("diff", "--name-only", "main", "pawl/demo"))
}

func TestLeadThatCrashesStopsNothing(t *testing.T) {
	w := newWorld(t, `case $task/$n in lead/* | T1/1) exit 1 ;; T1/2) report question "Which?" ;; *) edit ;; esac`)
	w.run(4, w.checklist(1), "--lead", "--gate", "final")
	w.Pawl(0, "answer", "That one")
	w.gate()
	w.Pawl(0, "approve")
	w.done("demo")
	assert.Len(t, w.Launched("lead"), 3, "once for each trigger")
}

func TestOperatorAnswersInOrderRelaysAndFallsBack(t *testing.T) {
	w := newWorld(t, `case $task/$n in
operator/1) await reply; report done "All is well" ;;
operator/2) report done "Passed on" '"relay":true,"cost_usd":0.5' ;;
operator/3) exit 1 ;;
T1/1) await go; edit ;;
*) edit ;;
esac`)
	w.detach(w.checklist(2))
	w.launched("T1", 1)
	const order = `Name it "$HOME" & <i>keep</i> the \n`
	first := w.Start("ask", "How is it going?")
	assert.Contains(t, w.launched("operator", 1), "Make part 2", "it has the status")
	second := w.Start("ask", order)
	w.Signal("reply")
	for _, ask := range []*exec.Cmd{first, second} {
		require.NoError(t, ask.Wait())
	}
	assert.Equal(t, []string{"All is well", "Passed on"}, w.told("operator.reply"))
	assert.NotContains(t, w.prompt("operator", 1), order)
	assert.Contains(t, w.prompt("operator", 2), "All is well")

	assert.Contains(t, w.Pawl(0, "ask", "Still there?").Stdout, "The operator could not answer")
	w.Signal("go")
	assert.Equal(t, 0.5, w.done("demo").CostUSD)
	assert.Len(t, w.Launched("operator"), 3)
	assert.Equal(t, 1, strings.Count(w.prompt("T2", 1), order))
	assert.NotContains(t, w.prompt("T2", 1), "How is it going?")
}

func TestNotesHaveReceiptsAndNowInterrupts(t *testing.T) {
	w := newWorld(t, `echo "$n" >> "$task.txt"; touch "$OUT/edited"; [ "$task$n" != T11 ] || await never`)
	w.detach(w.checklist(2), "--attempts", "1")
	w.Until("T1 has edited", func() bool { return w.Exec("test", "-e", w.Out+"/edited").Code == 0 })
	w.Pawl(0, "say", "--task", "T2", "Only for the second")
	assert.Equal(t, []workflows.MessageStatus{{Text: "Only for the second", State: workflows.Queued, Task: "T2"}},
		w.Status().Messages)
	w.Pawl(0, "say", "--now", "Stop and think")
	assert.Equal(t, []workflows.MessageStatus{
		{Text: "Only for the second", State: workflows.Delivered, Task: "T2", DeliveredTo: "T2", Iteration: 1},
		{Text: "Stop and think", State: workflows.Delivered, DeliveredTo: "T1", Iteration: 2},
	}, w.done("demo").Messages)
	assert.Equal(t, "1\n2", w.show("T1.txt"))
	assert.Contains(t, w.prompt("T1", 2), "Stop and think")
	assert.NotContains(t, w.prompt("T1", 2), "Only for the second")
	assert.Contains(t, w.prompt("T2", 1), "Stop and think")
	assert.Contains(t, w.prompt("T2", 1), "Only for the second")
}

func TestNoteForNowReachesATaskThatIsBeingChecked(t *testing.T) {
	w := newWorld(t, "edit")
	w.install("slow", `[ ! -e "$OUT/checking" ] || exit 0
echo yes > "$OUT/checking"; while [ -d "$OUT" ]; do sleep 0.1; done`)
	w.detach(w.checklist(1), "--check", "slow")
	w.Until("the check runs", func() bool { return w.Read("checking") != "" })
	w.Pawl(0, "say", "--now", "--task", "T1", "Not like that")
	assert.Equal(t, workflows.Delivered, w.done("demo").Messages[0].State)
	assert.Contains(t, w.prompt("T1", 2), "Not like that")
}

func TestRunTakesInPlanEditsAndFlagsBesideALivingAgent(t *testing.T) {
	w := newWorld(t, `[ "$task" != A ] || landed C; edit`)
	w.detach(w.free("A", "B"), "--teams", "1")
	w.launched("A", 1)
	w.run(0, w.free("A", "C"), "--teams", "2")
	assert.Equal(t, []string{"A", "C"}, w.Launched("implement"))
	assert.Equal(t, []string{"C", "A"}, w.Landed())
	assert.Equal(t, 2, strings.Count(w.show("prd.json"), `"passes": true`))
}
