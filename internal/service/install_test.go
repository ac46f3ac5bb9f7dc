package service

import (
	"encoding/xml"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestInstallWritesAUnitWithoutTheKey(t *testing.T) {
	h := newHome(t)
	user := t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("PAWL_TEMPORAL_ADDRESS", "cluster.invalid:7233")
	t.Setenv("PAWL_TEMPORAL_API_KEY", "the-api-key")
	path, err := Install(h)
	require.NoError(t, err)
	require.Contains(t, path, user)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Contains(t, string(text), h.Dir)
	require.Contains(t, string(text), "cluster.invalid:7233")
	require.NotContains(t, string(text), "the-api-key")
}

func TestUnitsLeaveAgentsAliveAndQuotePaths(t *testing.T) {
	const odd = `/a "b" 5% <&>`
	u := unit{Label: launchdLabel, Executable: odd, Output: "/out", Env: map[string]string{"PAWL_HOME": odd}}
	text, err := u.render("linux")
	require.NoError(t, err)
	require.Contains(t, string(text), "\nKillMode=process\n")
	require.Contains(t, string(text), `ExecStart="/a \"b\" 5%% <&>" service run`+"\n")
	require.Contains(t, string(text), `Environment="PAWL_HOME=/a \"b\" 5%% <&>"`+"\n")

	text, err = u.render("darwin")
	require.NoError(t, err)
	require.Contains(t, string(text), "<key>AbandonProcessGroup</key><true/>")
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
	}
	require.NoError(t, xml.Unmarshal(text, &plist))
	require.Equal(t, []string{odd, "service", "run"}, plist.Arguments)
}
