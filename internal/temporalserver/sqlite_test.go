package temporalserver

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNoReplyGoesOutBeforeTheLogIsSynced(t *testing.T) {
	database := filepath.Join(t.TempDir(), historyFile)
	call := func(during func() error) (any, error) {
		return syncBeforeReply(database)(t.Context(), nil, nil, func(context.Context, any) (any, error) { return "done", during() })
	}

	reply, err := call(func() error { return os.WriteFile(database+"-wal", []byte("commit"), 0o600) })
	require.NoError(t, err)
	require.Equal(t, "done", reply)

	require.NoError(t, os.Remove(database+"-wal"))
	reply, err = call(func() error { return os.Symlink(database+"-wal", database+"-wal") }) // a loop cannot be opened
	require.ErrorContains(t, err, "cannot save Temporal's data")
	require.Nil(t, reply)
}
