package home

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOpenFindsAPrivateFolder(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	require.NoError(t, os.Mkdir("given", 0o755))
	for want, env := range map[string][]string{
		"given":                  {"PAWL_HOME=first", "PAWL_HOME=given", "XDG_STATE_HOME=" + dir},
		"pawl":                   {"PAWL_HOME=", "XDG_STATE_HOME=" + dir, "HOME=/nowhere"},
		"user/.local/state/pawl": {"XDG_STATE_HOME=relative", "HOME=" + filepath.Join(dir, "user")},
	} {
		h, err := Open(env)
		require.NoError(t, err)
		require.Equal(t, filepath.Join(dir, want), h.Dir)
		info, err := os.Stat(h.Dir)
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o700), info.Mode().Perm())
	}
}

func TestOpenRefusesWhatItCannotUse(t *testing.T) {
	_, err := Open(nil)
	require.ErrorContains(t, err, "set PAWL_HOME")

	dir := t.TempDir()
	stamp := filepath.Join(dir, "format")
	for content, want := range map[string]string{"99\n": "newer pawl", "#!/bin/sh": "not a format number"} {
		require.NoError(t, os.WriteFile(stamp, []byte(content), 0o600))
		_, err = Open([]string{"PAWL_HOME=" + dir})
		require.ErrorContains(t, err, want)
	}
	_, err = Open([]string{"PAWL_HOME=" + stamp})
	require.ErrorContains(t, err, "not a directory")

	shared := t.TempDir()
	require.NoError(t, os.Chmod(shared, 0o777|os.ModeSticky))
	_, err = Open([]string{"PAWL_HOME=" + shared})
	require.ErrorContains(t, err, "users share")
}

func TestRacingCallersShareOneHostID(t *testing.T) {
	env := []string{"PAWL_HOME=" + filepath.Join(t.TempDir(), "new")}
	ids := make([]string, 8)
	var callers sync.WaitGroup
	for i := range ids {
		callers.Go(func() {
			h, err := Open(env)
			assert.NoError(t, err)
			ids[i], err = h.HostID()
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	for _, id := range ids {
		require.NotEmpty(t, id)
		require.Equal(t, ids[0], id)
	}
}

func TestHostIDIsReadable(t *testing.T) {
	require.Regexp(t, `^build-box-2-[a-z2-7]{6}$`, hostID("Build_Box 2.local"))
	require.Regexp(t, `^host-[a-z2-7]{6}$`, hostID("电脑"))
}
