package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/store"
)

func TestOnlyDetectedTestsThatWereQuickOnTheBaseRunPerTask(t *testing.T) {
	vet, given := check.Check{Run: "vet", Detected: true}, check.Check{Run: "given"}
	quick, slow := check.Check{Run: "quick", Detected: true}, check.Check{Run: "slow", Detected: true}
	journal, err := store.Folder{Dir: t.TempDir()}.Journal()
	require.NoError(t, err)
	require.NoError(t, journal.Append(
		&store.Checked{Header: store.Header{ID: "base"}, Occasion: store.OnBase, Results: []check.Result{
			{Check: quick, Elapsed: 29 * time.Second}, {Check: slow, Elapsed: 31 * time.Second}, {Check: given}}},
		&store.Checked{Header: store.Header{ID: "cached"}, Occasion: store.OnPhase, Results: []check.Result{{Check: slow}}}))

	got := withQuickTests(check.Set{Task: []check.Check{vet}, Phase: []check.Check{quick, slow, given}}, journal)

	assert.Equal(t, check.Set{Task: []check.Check{vet, quick}, Phase: []check.Check{slow, given}}, got)
}
