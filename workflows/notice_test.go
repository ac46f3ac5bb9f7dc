package workflows

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/notify"
)

// post runs a Notice whose first tries fail so, and returns the waits between its tries, and how it ended.
func post(t *testing.T, failures ...error) ([]time.Duration, error) {
	s, posting := newStage(t), activities.Posting{Notifier: "slack", Notice: notify.Notice{ID: "stable", Type: "gate.opened"}}
	var waits []time.Duration
	last := dawn
	s.expect().Post(anything, posting).DoAndReturn(func(context.Context, activities.Posting) (activities.None, error) {
		waits, last = append(waits, s.env.Now().Sub(last)), s.env.Now()
		if len(waits) > len(failures) {
			return activities.None{}, nil
		}
		return activities.None{}, failures[len(waits)-1]
	}).MinTimes(1)
	s.play(activities.NoticeType, posting)
	s.wait(day)
	require.True(t, s.ended)
	return waits[1:], s.err
}

func TestNoticeIsRetriedWithGrowingWaits(t *testing.T) {
	waits, err := post(t, slices.Repeat([]error{errors.New("503")}, 4)...)
	require.NoError(t, err)
	assert.Len(t, waits, 4)
	assert.IsIncreasing(t, waits)
}

func TestNoticeIsGivenUpInTheEnd(t *testing.T) {
	waits, err := post(t, slices.Repeat([]error{errors.New("503")}, 99)...)
	require.ErrorContains(t, err, "503")
	assert.Len(t, waits, activities.NoticeAttempts-1)
	assert.Equal(t, 10*time.Minute, slices.Max(waits))
}

func TestNoticeThatCanNeverArriveIsNotRetried(t *testing.T) {
	waits, err := post(t, broke("notifier", "404"))
	require.ErrorContains(t, err, "404")
	assert.Empty(t, waits)
}
