package migrate

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
)

// recorded returns the runs of a workflow type that 0.1.0 made on the tour of the upgrade tests.
func recorded(t *testing.T, kind string) (runs [][]*history.HistoryEvent) {
	zipped, err := os.ReadFile("testdata/" + kind + ".jsonl.gz")
	require.NoError(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	require.NoError(t, err)
	lines, err := io.ReadAll(reader)
	require.NoError(t, err)
	for line := range bytes.Lines(lines) {
		one, err := client.HistoryFromJSON(bytes.NewReader(line), client.HistoryJSONOptions{})
		require.NoError(t, err)
		runs = append(runs, one.GetEvents())
	}
	return runs
}

// moments returns how a feature of the tour would be read after each event of its history.
func moments(t *testing.T, feature string) (all []*run) {
	for _, events := range recorded(t, "Feature") {
		if id := events[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowId(); strings.HasSuffix(id, feature) {
			for i := range events {
				all = append(all, fold(events[:i+1]))
			}
		}
	}
	require.NotEmpty(t, all)
	return all
}

func TestWhatWasInFlightIsFound(t *testing.T) {
	someTask := func(is func(*task) bool) func(*run) bool {
		return func(r *run) bool { return slices.ContainsFunc(r.Tasks, is) }
	}
	for name, c := range map[string]struct {
		feature string
		is      func(*run) bool
	}{
		"a raised budget":    {"setbacks", func(r *run) bool { return r.Policy.BudgetUSD == 5 && r.Policy.Attempts == 3 }},
		"failing tests":      {"setbacks", func(r *run) bool { return len(r.Held) == 1 && r.Held[0].Task == "T3" }},
		"a unit of two":      {"setbacks", func(r *run) bool { return len(r.Queue) == 1 && len(r.Queue[0]) == 2 }},
		"a question":         {"people", someTask(func(t *task) bool { return t.Question == "Which port?" })},
		"a high finding":     {"people", func(r *run) bool { return len(r.Examined.Reviews) == 2 && r.Examined.Reviews[0].High == 1 }},
		"three teams":        {"teams", func(r *run) bool { return len(r.children) == 3 }},
		"reserved files":     {"teams", someTask(func(t *task) bool { return slices.Contains(t.Holds, "left.txt") })},
		"a pause":            {"steering", func(r *run) bool { return r.Hold != nil && r.Hold.Interrupts }},
		"a taken task":       {"steering", someTask(func(t *task) bool { return t.ID == "T2" && t.Taken })},
		"an undo":            {"steering", func(r *run) bool { return len(r.commands) == 1 && r.commands[0].Name == "undo" }},
		"a cancellation":     {"steering", func(r *run) bool { return r.cancelled }},
		"an unread approval": {"any-id", func(r *run) bool { return r.Opened && len(r.Inbox) == 1 && r.Inbox[0].Name == "approve" }},
		"a push":             {"any-id", func(r *run) bool { return r.Delivery.Pushed != "" }},
	} {
		t.Run(name, func(t *testing.T) { assert.True(t, slices.ContainsFunc(moments(t, c.feature), c.is)) })
	}
}

// Where 0.1.0 continued as new, it wrote down its own state, and so says what the fold should have found.
func TestFoldAgreesWithTheStateThatWasCarried(t *testing.T) {
	compared := 0
	for _, events := range recorded(t, "Feature") {
		next := first[struct{ Carried state }](events[len(events)-1].GetWorkflowExecutionContinuedAsNewEventAttributes().GetInput()).Carried
		if !next.Opened {
			continue
		}
		compared++
		r := fold(events)
		assert.Equal(t, []any{next.Head, next.Policy, next.Scope, next.Hold, next.Examined.Commit}, []any{r.Head, r.Policy, r.Scope, r.Hold, r.Examined.Commit})
		assert.ElementsMatch(t, next.Examined.Reviews, r.Examined.Reviews)
		assert.Empty(t, r.Queue)
		assert.Empty(t, r.steps)
		assert.Empty(t, r.commands)
		for _, want := range next.Tasks {
			got := r.task(want.ID).Counters
			assert.Equal(t, []int{want.Counters.Iteration, want.Counters.Attempts}, []int{got.Iteration, got.Attempts}, want.ID)
		}
	}
	assert.Positive(t, compared)
}

func TestFeatureThatEndedHasNothingInFlight(t *testing.T) {
	for _, events := range recorded(t, "Feature") {
		if events[len(events)-1].GetWorkflowExecutionCompletedEventAttributes() != nil {
			r := fold(events)
			assert.Zero(t, len(r.Queue)+len(r.Held)+len(r.children)+len(r.steps)+len(r.Inbox), r.state)
		}
	}
}

func TestTaskInALaunchIsSetBackToJustBeforeIt(t *testing.T) {
	launches := 0
	for _, events := range recorded(t, "Task") {
		for i, event := range events {
			scheduled := event.GetActivityTaskScheduledEventAttributes()
			found, s := &task{child: &child{}}, first[step](scheduled.GetInput())
			found.foldChild(events[:i+1])
			switch c := found.Counters.current(); scheduled.GetActivityType().GetName() {
			case "RunAgent":
				launches++
				assert.Equal(t, []int{s.Iteration, s.Round}, []int{c.Iteration + 1, c.Round + 1}, "or the job's key would differ")
				assert.NotNil(t, found.child.launch)
				assert.Nil(t, c.Proposal)
			case "Verify":
				assert.Nil(t, found.child.launch)
				assert.NotNil(t, c.Proposal, "or its agent would be paid for again")
			}
		}
	}
	assert.Positive(t, launches)
}
