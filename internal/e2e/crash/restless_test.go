package crash

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/pawl/pawl/workflows"
)

// outcome is all that a user could tell two runs of a plan apart by.
type outcome struct {
	tree, trace string
	tasks       []workflows.TaskStatus
	cost        float64
	events      []string
}

// eventful runs a plan that meets a handoff, a red check, a question, a block, two gates and a rejection. It also
// returns how often the feature continued as new.
func eventful(t *testing.T, env ...string) (outcome, int) {
	w := newWorld(t, `add "$task.txt"; rm -f red
case $task/$n in
T1/1) finish handoff ;;
T1/2) touch red; trace more ;;
T2/1) finish question "Which colour?" ;;
T3/1) finish blocked ;;
esac
finish done`, env...)
	w.checklist(2, 1)
	flags := []string{"--gate", "phase", "--check", "test ! -e red"}
	w.run(4, flags...)
	id := w.Status().WorkflowID
	w.Pawl(0, "answer", "Blue")
	w.waits(workflows.ForGate)
	w.Pawl(0, "reject", "Once more")
	w.waits(workflows.ForGate)
	w.Pawl(0, "approve")
	w.run(3, flags...)
	w.Pawl(0, "retry", "T3")
	w.waits(workflows.ForGate)
	w.Pawl(0, "approve")
	w.Until("the feature is done", func() bool { return w.Status().State == workflows.FeatureDone })

	assert.Zero(t, w.breaches())
	w.eventsAreOnce()
	status := w.Status()
	o := outcome{tree: w.Git("rev-parse", "pawl/demo^{tree}"), tasks: status.Tasks, cost: status.CostUSD,
		trace: strings.Join(w.Launched("implement"), " ")}
	for i := range o.tasks {
		o.tasks[i].Commit = ""
	}
	for _, event := range w.events() {
		o.events = append(o.events, event.Type+" "+event.Task)
	}
	return o, w.renewals(id)
}

// renewals counts the runs that came before a workflow's latest.
func (w *world) renewals(id string) (count int) {
	c := w.temporal()
	for run := ""; ; count++ {
		history := c.GetWorkflowHistory(w.T.Context(), id, run, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		first, err := history.Next()
		require.NoError(w.T, err)
		if run = first.GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId(); run == "" {
			return count
		}
	}
}

func TestContinuingAsNewAtEveryChanceChangesNoOutcome(t *testing.T) {
	t.Parallel()
	calm, few := eventful(t)
	restless, many := eventful(t, "PAWL_RESTLESS=1")
	assert.Equal(t, "T1 T1 T1 T2 T2 fix-1 T3 T3", calm.trace)
	assert.Equal(t, calm, restless)
	assert.Greater(t, many, few+5)
}

func TestContinuingAsNewAtEveryChanceDropsNoMessage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `add "$task.txt"; [ "$n" != 1 ] || finish question "Ready?"; finish done`, "PAWL_RESTLESS=1")
	w.checklist(1)
	w.run(4)
	c, id := w.temporal(), w.Status().WorkflowID
	before := w.renewals(id)

	// With no task at work, each message is a chance, and the next ones meet the workflow as it closes.
	var notes []string
	var senders sync.WaitGroup
	for way, send := range map[string]func(string) error{
		"signal": func(text string) error {
			return workflows.Say.Signal(t.Context(), c, id, workflows.Note{Text: text})
		},
		"update": func(text string) error {
			_, err := workflows.Say.Update(t.Context(), c, id, workflows.Note{Text: text})
			return err
		},
		"command": func(text string) error {
			if out := w.Try("say", text); out.Code != 0 {
				return fmt.Errorf("exit %d: %s", out.Code, out.Stderr)
			}
			return nil
		},
	} {
		var own []string
		for i := range 8 {
			own = append(own, fmt.Sprintf("(%s %d)", way, i))
		}
		notes = append(notes, own...)
		senders.Go(func() {
			for _, text := range own {
				assert.NoError(t, send(text), text)
			}
		})
	}
	senders.Wait()
	assert.Greater(t, w.renewals(id), before+3)
	require.NoError(t, workflows.Answer.Signal(t.Context(), c, id, workflows.Note{Text: "(the answer)"}))
	w.Until("the feature is done", func() bool { return w.Status().State == workflows.FeatureDone })

	assert.Len(t, w.kept().Messages, len(notes))
	prompt := w.Read("prompt-T1-2")
	for _, text := range append(notes, "(the answer)") {
		assert.Equal(t, 1, strings.Count(prompt, text), text)
	}
}
