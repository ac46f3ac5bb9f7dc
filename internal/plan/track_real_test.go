//go:build real

package plan

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// trackDolt starts a database server of the test's own on loopback, and returns its port.
func trackDolt(t *testing.T, home string, env []string) string {
	dolt := os.Getenv("PAWL_TEST_DOLT")
	if dolt == "" {
		t.Skip("this bd keeps its issues in a Dolt server: set PAWL_TEST_DOLT to the path of dolt")
	}
	jsonTree(t, home, map[string]string{
		"data/.keep": "",
		".dolt/config_global.json": `{"metrics.disabled":"true","versioncheck.disabled":"true",` +
			`"user.name":"test","user.email":"test@example.invalid"}`,
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().String()
	require.NoError(t, listener.Close())
	host, port, _ := net.SplitHostPort(address)

	server := exec.Command(dolt, "sql-server", "--host", host, "--port", port, "--data-dir",
		filepath.Join(home, "data"))
	server.Dir, server.Env = home, env
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}, time.Minute, 100*time.Millisecond)
	return port
}

func TestTrackWithRealBd(t *testing.T) {
	program := os.Getenv("PAWL_TEST_BD")
	if program == "" {
		t.Skip("set PAWL_TEST_BD to the path of bd")
	}
	root, home, bin := t.TempDir(), t.TempDir(), t.TempDir()
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(git, filepath.Join(bin, "git")))
	require.NoError(t, os.Symlink(program, filepath.Join(bin, "bd")))
	env := []string{"PATH=" + bin, "HOME=" + home, "BEADS_NO_DAEMON=1", "BEADS_ACTOR=test",
		"DOLT_DISABLE_EVENT_FLUSH=1"}
	run := func(name string, args ...string) string {
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), filepath.Join(bin, name), args...)
		cmd.Dir, cmd.Env, cmd.Stderr = root, env, &stderr
		out, err := cmd.Output()
		require.NoError(t, err, "%s %v: %s%s", name, args, out, &stderr)
		return string(out)
	}
	run("git", "init", "--quiet")
	initialise := []string{"init", "--quiet", "--prefix", "lib"}
	if strings.Contains(run("bd", "init", "--help"), "--server-port") {
		port := trackDolt(t, home, env)
		env = append(env, "BEADS_DOLT_SERVER_PORT="+port)
		initialise = append(initialise, "--server-host", "127.0.0.1", "--server-port", port, "--skip-hooks")
	}
	run("bd", initialise...)
	create := func(args ...string) string {
		return gjson.Get(run("bd", append([]string{"create", "--json"}, args...)...), "id").Str
	}
	loans, fees := create("Loans", "--type", "epic"), create("Fees", "--type", "epic")
	borrow := create("Borrow", "--description", "Edit src/loan.go.\nVerify: go test ./...")
	charge, remind := create("Charge"), create("Remind")
	run("bd", "dep", "add", borrow, loans, "--type", "parent-child")
	run("bd", "dep", "add", charge, fees, "--type", "parent-child")
	run("bd", "dep", "add", fees, loans)
	run("bd", "dep", "add", remind, charge)

	load := func() *Plan {
		p, err := Load([]string{filepath.Join(root, ".beads")}, Options{Root: root, Env: env})
		require.NoError(t, err)
		require.Equal(t, "bd", p.Tracker)
		return p
	}
	p := load()
	require.ElementsMatch(t, []string{borrow, charge, remind}, jsonTaskIDs(p, nil))
	require.Equal(t, []string{"go test ./..."}, jsonTaskOf(t, p, borrow).Checks)
	require.Equal(t, []string{borrow}, jsonTaskOf(t, p, charge).DependsOn)

	// The last is closed while the one before it is open, as after `pawl skip`.
	const reason = `- It's "done"; $(touch x)`
	progress := Progress{Tasks: []Mark{{ID: borrow, State: Done, Note: reason}, {ID: remind, State: Done}}}
	for range 2 {
		require.NoError(t, Track(t.Context(), p, progress, env))
	}
	require.ElementsMatch(t, []string{borrow, remind}, jsonTaskIDs(load(), jsonIsDone))
	if shown := gjson.Get(run("bd", "show", borrow, "--json"), "0.close_reason"); shown.Exists() {
		require.Equal(t, reason, shown.Str)
	}

	progress.Tasks[1].State = Pending
	require.NoError(t, Track(t.Context(), p, progress, env))
	require.Equal(t, []string{borrow}, jsonTaskIDs(load(), jsonIsDone))
}
