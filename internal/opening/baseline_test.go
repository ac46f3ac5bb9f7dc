package opening

import (
	"testing"
	"time"

	"github.com/bmizerany/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/feature"
)

func TestOnlyDetectedTestsThatWereQuickOnTheBaseRunPerTask(t *testing.T) {
	vet, given := check.Check{Run: "vet", Detected: true}, check.Check{Run: "given"}
	quick, slow := check.Check{Run: "quick", Detected: true}, check.Check{Run: "slow", Detected: true}
	journal, err := feature.Folder{Dir: t.TempDir()}.Journal()
	require.NoError(t, err)
	require.NoError(t, journal.Append(
		feature.Entry{ID: "base", Kind: feature.Checked, Text: feature.OnBase, Checks: []check.Result{
			{Check: quick, Elapsed: 29 * time.Second}, {Check: slow, Elapsed: 31 * time.Second}, {Check: given}}},
		feature.Entry{ID: "cached", Kind: feature.Checked, Text: feature.OnPhase, Checks: []check.Result{{Check: slow}}}))

	got := withQuickTests(check.Set{Task: []check.Check{vet}, Phase: []check.Check{quick, slow, given}}, journal)

	assert.Equal(t, check.Set{Task: []check.Check{vet, quick}, Phase: []check.Check{slow, given}}, got)
}
