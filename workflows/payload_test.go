package workflows

import (
	"crypto/sha512"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/packed"
	"github.com/pawl/pawl/internal/step/lifecycle"
)

// largest returns a feature at the limits of a plan: 5,000 tasks, 400 kB of ids that do not compress well, 200 kB of
// titles and 30,000 dependencies.
func largest(t *testing.T) *Snapshot {
	var stock flow.Stock
	for i := range 100 {
		stock.Phases = append(stock.Phases, flow.Phase{Name: fmt.Sprintf("Phase %d: the user can log in", i)})
	}
	noise := func(kind string, i int) string { return fmt.Sprintf("%x", sha512.Sum512(fmt.Append(nil, kind, i))) }
	for i := range 5000 {
		found := flow.Planned{ID: noise("id", i)[:80], Title: noise("title", i)[:40], Phase: i / 50, Stage: i, Priority: 2, Reserves: true}
		for back := 1; back <= min(i, 6); back++ {
			found.After = append(found.After, i-back)
		}
		stock.Tasks = append(stock.Tasks, flow.Found{Planned: found, State: TaskPending})
	}
	requireFits(t, "what Open returns", lifecycle.Opened{Stock: packed.Of(stock)})
	s := &Snapshot{}
	s.Open(stock, true, dawn)
	for i := range 200 {
		_, err := s.Say(flow.Owner, "", strings.Repeat(noise("note", i), 10), false)
		require.NoError(t, err)
	}
	return s
}

func requireFits[T Input | Status | lifecycle.Opened](t *testing.T, what string, value T) {
	t.Helper()
	payload, err := converter.GetDefaultDataConverter().ToPayload(value)
	require.NoError(t, err)
	assert.Less(t, payload.Size(), 2<<20, what)
}

func TestLargestPlanFitsAPayload(t *testing.T) {
	for name, fate := range map[string]func(int, *flow.Task){
		"pending": func(int, *flow.Task) {},
		"done": func(_ int, t *flow.Task) {
			t.State, t.Commit, t.Counters, t.Records = TaskDone, sha(t.ID), flow.Counters{Iteration: 2, Round: 2, Attempts: 2}, 2
		},
		"blocked by a broken agent": func(i int, t *flow.Task) {
			t.Counters = flow.Counters{Iteration: 3, Round: 3, Attempts: 3, Crashes: 3, Failure: sha(t.ID)[:16], Repeats: 3}
			t.State, t.Reason = TaskBlocked, sha(t.ID)[:24]
			if i < 100 { // the rules keep so many at length
				t.Reason = strings.Repeat(sha(t.ID), 10)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := largest(t)
			for i, task := range s.Tasks {
				fate(i, task)
			}
			s.Outbox = flow.Outbox{}
			carried, err := s.Carry()
			require.NoError(t, err)
			requireFits(t, "the state", Input{Carried: carried})
			requireFits(t, "the status", s.Status(dawn))
		})
	}
}
