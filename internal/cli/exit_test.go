package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pawl/pawl/internal/view"
)

func TestOnlyTakesTheFeaturesExitCodeOnlyForATaskThatWaits(t *testing.T) {
	for _, c := range []struct {
		outcome       view.Result
		feature, want exit
	}{
		{view.Done, exitWaiting, exitDone},
		{view.Noop, exitBlocked, exitDone},
		{view.Blocked, exitWaiting, exitBlocked},
		{view.Handoff, exitDone, exitBlocked},
		{view.Waiting, exitDone, exitWaiting},
		{view.Waiting, exitUsage, exitUsage},
	} {
		assert.Equal(t, c.want, exitOfOnly(c.outcome, c.feature), c.outcome)
	}
}
