package disk

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALineThatAKillToreCostsOnlyItself(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	require.NoError(t, os.WriteFile(path, []byte("\"one\"\n\"tw"), 0o600))
	var got []string
	collect := func(s string) { got = append(got, s) }
	offset, err := ReadLines(path, 0, collect)
	require.NoError(t, err)
	require.NoError(t, AppendLines(path, []string{"three"}, true))
	_, err = ReadLines(path, offset, collect)
	require.NoError(t, err)
	assert.Equal(t, []string{"one", "three"}, got)
}

func TestOnceKeepsTheFirstSuccess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "value")
	_, err := Once(path, func() (int, error) { return 1, errors.New("not yet") })
	require.Error(t, err)
	for _, offered := range []int{2, 3} {
		value, err := Once(path, func() (int, error) { return offered, nil })
		require.NoError(t, err)
		assert.Equal(t, 2, value)
	}
}

func TestALockKeepsOutItsOwnProcessToo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	held, err := Lock(t.Context(), path)
	require.NoError(t, err)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Lock(ended, path)
	require.ErrorIs(t, err, context.Canceled)
	Unlock(held)
	again, err := Lock(ended, path)
	require.NoError(t, err)
	Unlock(again)
}
