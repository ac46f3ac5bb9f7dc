package workflows

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"

	"github.com/pawl/pawl/internal/step/lifecycle"
)

// largest returns a feature at the limits of a plan: 5,000 tasks, 300 kB of titles and 30,000 dependencies.
func largest(t *testing.T) *featureRun {
	var outline lifecycle.Outline
	for i := range 100 {
		outline.Phases = append(outline.Phases, lifecycle.Phase{Name: fmt.Sprintf("Phase %d: the user can log in", i)})
	}
	id := func(i int) string { return fmt.Sprintf("shop-%04x", i) }
	for i := range 5000 {
		found := lifecycle.Task{ID: id(i), Title: strings.Repeat("t", 60), Phase: i / 50, Stage: i, Priority: 2,
			Reserves: true}
		for back := 1; back <= min(i, 6); back++ {
			found.DependsOn = append(found.DependsOn, id(i-back))
		}
		outline.Tasks = append(outline.Tasks, lifecycle.Found{Task: found})
	}
	requireFits(t, "the outline", outline)
	f := &featureRun{}
	f.takeIn(outline)
	for range keptMessages {
		f.Messages = append(f.Messages, MessageStatus{Text: strings.Repeat("m", shownText), State: Delivered})
	}
	return f
}

func requireFits(t *testing.T, what string, value any) {
	t.Helper()
	payload, err := converter.GetDefaultDataConverter().ToPayload(value)
	require.NoError(t, err)
	t.Logf("%s: %d bytes", what, payload.Size())
	assert.Less(t, payload.Size(), 2<<20, what)
}

func TestFiveThousandTasksFitAPayload(t *testing.T) {
	for name, fate := range map[string]func(*featureRun, *row){
		"pending": func(*featureRun, *row) {},
		"done": func(_ *featureRun, t *row) {
			t.State, t.Commit, t.Counters = TaskDone, sha(t.ID), counters{Iteration: 2, Round: 2, Attempts: 2}
			t.Records = 2
		},
		"blocked by a broken agent": func(f *featureRun, t *row) {
			t.DependsOn = nil // or only the first would have run
			t.Counters = counters{Iteration: 3, Round: 3, Attempts: 3, Crashes: 3, Failure: sha(t.ID)[:16], Repeats: 3}
			f.block(t, "attempt 3 of 3 failed: "+strings.Repeat("r", 300))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := largest(t)
			const sample = 3 * keptReasons // the rest fare as the last of these, which saves seconds
			for i, task := range f.Tasks {
				if i < sample {
					fate(f, task)
					continue
				}
				own := task.Task
				own.DependsOn = own.DependsOn[:len(f.Tasks[sample-1].DependsOn)]
				*row = *f.Tasks[sample-1]
				task.Task = own
			}
			f.Outbox = outbox{}
			carried, err := f.carried()
			require.NoError(t, err)
			requireFits(t, "the state", Input{Carried: carried})
			requireFits(t, "the status", f.statusAt(standing{State: FeatureRunning}))
		})
	}
}
