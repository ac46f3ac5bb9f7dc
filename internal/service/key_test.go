package service

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/home"
)

func currentKey(t *testing.T, h home.Home) string {
	key, err := record{Info: Status(h)}.key(h)
	require.NoError(t, err)
	return key
}

func TestNothingSentToADeadServiceWorksOnTheNext(t *testing.T) {
	h := newHome(t)
	first := mustEnsure(t, h)
	key, tab := currentKey(t, h), newBrowser(t)
	link, err := UIURL(h, "", ToPrint)
	require.NoError(t, err)
	page := tab.fetch(link, http.StatusOK).url
	tab.fetch(first.HTTP+"/healthz", http.StatusOK, "Authorization", "Bearer "+key)

	require.NoError(t, syscall.Kill(first.PID, syscall.SIGKILL))
	require.Eventually(t, func() bool { return !Status(h).Running }, patience, time.Millisecond)
	second := mustEnsure(t, h)
	require.Equal(t, first.HTTP, second.HTTP)
	require.Equal(t, filepath.Join(h.Service(), "key"), second.KeyFile)
	tab.fetch(second.HTTP+"/healthz", http.StatusUnauthorized, "Authorization", "Bearer "+key)
	tab.fetch(link, http.StatusUnauthorized)
	tab.fetch(page.String(), http.StatusUnauthorized)
	_, err = dial(t.Context(), record{Info: second}.embedded(key), client.Options{})
	require.ErrorContains(t, err, "wrong key")
	tab.fetch(second.HTTP+"/healthz", http.StatusOK, "Authorization", "Bearer "+currentKey(t, h))
}

func TestTheKeyFileOfALostPortGetsNoMoreKeys(t *testing.T) {
	h := newHome(t)
	last := mustEnsure(t, h)
	for _, port := range []func(Info) string{
		func(i Info) string { return strings.TrimPrefix(i.HTTP, "http://") },
		func(i Info) string { return i.Address },
	} {
		require.NoError(t, Stop(t.Context(), h))
		var other net.Listener
		require.Eventually(t, func() bool {
			var err error
			other, err = net.Listen("tcp", port(last))
			return err == nil
		}, patience, 10*time.Millisecond)
		moved := mustEnsure(t, h)
		require.NoError(t, other.Close())
		require.NotEqual(t, port(last), port(moved))
		require.NoFileExists(t, last.KeyFile)
		require.NoError(t, Health(t.Context(), h))

		require.NoError(t, Stop(t.Context(), h))
		last = mustEnsure(t, h)
		require.Equal(t, moved.KeyFile, last.KeyFile)
		require.NoFileExists(t, filepath.Join(h.Service(), "key"))
	}
}

func TestAStartThatFailsGivesOutNoKey(t *testing.T) {
	h := newHome(t)
	t.Setenv("FAIL_WITH", "the port is taken")
	_, err := Ensure(t.Context(), h)
	require.Error(t, err)
	require.NoFileExists(t, filepath.Join(h.Service(), "key"))
}

func TestAStoppingServiceKeepsItsHTTPPortAndServesNobody(t *testing.T) {
	h := newHome(t)
	gate := filepath.Join(t.TempDir(), "gate")
	require.NoError(t, syscall.Mkfifo(gate, 0o600))
	t.Setenv("STOP_AFTER", gate)
	info := mustEnsure(t, h)
	require.NoError(t, syscall.Kill(info.PID, syscall.SIGTERM))
	stopping, err := os.OpenFile(gate, os.O_WRONLY, 0)
	require.NoError(t, err)
	defer stopping.Close()

	require.False(t, Status(h).Running)
	_, err = net.Listen("tcp", strings.TrimPrefix(info.HTTP, "http://"))
	require.ErrorIs(t, err, syscall.EADDRINUSE)
}
