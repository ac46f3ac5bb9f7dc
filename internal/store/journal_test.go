package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/cost"
)

func TestARetriedLaunchCostsOnceAndAFreshStartKeepsOnlyTheSpend(t *testing.T) {
	folder := Folder{Dir: t.TempDir()}
	paid := &Returned{Header: Header{ID: "T1/1", Task: "T1"}, Outcome: agent.Outcome{Usage: agent.Usage{CostUSD: 2, Known: true}}}
	for range 2 { // as by a service and by the one that follows it
		journal, err := folder.Journal()
		require.NoError(t, err)
		require.NoError(t, journal.Append(paid, &Landed{Header: Header{ID: "landed", Task: "T1"}}))
		assert.Equal(t, cost.Spend{Runs: 1, USD: 2}, journal.Spend())
		assert.Equal(t, StatusLanded, journal.Of("T1").Status)
	}
	journal, err := folder.Journal()
	require.NoError(t, err)
	require.NoError(t, journal.Append(&Restarted{Header{ID: "fresh"}}))
	assert.Empty(t, journal.Of("T1"))
	assert.Equal(t, cost.Spend{Runs: 1, USD: 2}, journal.Spend())
}

func TestEventsAreNumberedAndWrittenOnceAcrossRestarts(t *testing.T) {
	folder := Folder{Dir: t.TempDir()}
	require.NoError(t, folder.Events().Append(Event{ID: "a"}, Event{ID: "b"}))
	require.NoError(t, folder.Events().Append(Event{ID: "b"}, Event{ID: "c"}))
	var ids []string
	_, err := folder.ReadEvents(0, func(event Event) {
		ids = append(ids, event.ID)
		assert.Len(t, ids, event.Seq)
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "c"}, ids)
}

func TestASubscriptionCountsOnlyAgainstABudgetThatWasGiven(t *testing.T) {
	var spend cost.Spend
	for range 10 {
		spend = spend.Plus(agent.Usage{CostUSD: 0.1, Known: true}.Spend())
	}
	spend = spend.Plus(agent.Usage{CostUSD: 5, Known: true, Notional: true}.Spend())
	spend = spend.Plus(agent.Usage{}.Spend())
	assert.True(t, cost.Reached(spend.Counted(false), 1), "ten tenths are a dollar")
	assert.False(t, cost.Reached(spend.Counted(false), 2))
	assert.True(t, cost.Reached(spend.Counted(true), 6))
	assert.Equal(t, 1, spend.Unknown)
}
