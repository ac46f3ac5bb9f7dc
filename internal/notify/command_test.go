package notify

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const awkward = "-x $(touch run) `touch run` \"q\" \\n <!channel> <b>&"

func notice() Notice {
	return Notice{
		ID: "auth-7", Type: "gate.opened", Feature: "auth", Text: awkward, Repo: "/repo", Branch: "pawl/auth",
		Ticket: "ENG-12", Time: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), Attention: true,
	}
}

func shellEnv(more ...string) []string { return append(more, "PATH="+os.Getenv("PATH")) }

func failure(t *testing.T, err error) *Error {
	t.Helper()
	var e *Error
	require.ErrorAs(t, err, &e)
	return e
}

func TestACommandGetsTheNoticeAndOnlyTheGivenEnvironment(t *testing.T) {
	t.Setenv("OF_THE_SERVICE", "leaked")
	dir, n := t.TempDir(), notice()
	n.Text += " tok-123456789"
	target := Target{Command: `cat > notice; test "$OF_THE_SERVICE$API_TOKEN" = tok-123456789`}
	require.NoError(t, New().Send(t.Context(), target, n, dir, shellEnv("API_TOKEN=tok-123456789")))
	data, err := os.ReadFile(filepath.Join(dir, "notice"))
	require.NoError(t, err)
	var got Notice
	require.NoError(t, json.Unmarshal(data, &got))
	n.Text = awkward + " [masked]"
	assert.Equal(t, n, got)
	assert.NoFileExists(t, filepath.Join(dir, "run"))
}

func TestACommandNeedNotReadItsInput(t *testing.T) {
	n := notice()
	n.Text = strings.Repeat("x", 1<<20)
	assert.NoError(t, New().Send(t.Context(), Target{Command: "true & wait"}, n, t.TempDir(), shellEnv()))
}

func TestAFailedCommandIsQuotedWithoutSecrets(t *testing.T) {
	send := func(command string) *Error {
		env := shellEnv("API_TOKEN=tok-123456789")
		return failure(t, New().Send(t.Context(), Target{Command: command}, notice(), t.TempDir(), env))
	}
	red := send("echo refused $API_TOKEN >&2; exit 3")
	assert.EqualError(t, red, "command echo …: exit status 3: refused [masked]")
	assert.False(t, red.Permanent)
	assert.True(t, send("./absent.sh").Permanent)
}

// lifeline makes a named pipe in dir. The channel gives what was written to it, once every writer is gone.
func lifeline(t *testing.T, dir string) (opened <-chan struct{}, closed <-chan string) {
	path := filepath.Join(dir, "lifeline")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	open, text := make(chan struct{}), make(chan string, 1)
	go func() {
		pipe, _ := os.Open(path)
		defer pipe.Close()
		close(open)
		data, _ := io.ReadAll(pipe)
		text <- string(data)
	}()
	return open, text
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("a process is still alive, or never started")
	}
	return value
}

func TestWhatACommandLeavesBehindIsKilled(t *testing.T) {
	dir := t.TempDir()
	_, closed := lifeline(t, dir)
	target := Target{Command: "exec 4> lifeline; echo up >&4; sleep 300 &"}
	require.NoError(t, New().Send(t.Context(), target, notice(), dir, shellEnv()))
	assert.Equal(t, "up\n", receive(t, closed))
}

func TestAHungCommandTimesOut(t *testing.T) {
	hasty := sender{timeout: 300 * time.Millisecond}
	err := hasty.Send(t.Context(), Target{Command: "sleep 300"}, notice(), "", shellEnv())
	assert.ErrorContains(t, err, "no answer within 300ms")
	assert.False(t, failure(t, err).Permanent)
}

func TestACommandDiesWithItsSender(t *testing.T) {
	if dir := os.Getenv("SEND_FROM"); dir != "" {
		require.NoError(t, New().Send(t.Context(), Target{Command: "sleep 300 > lifeline"}, notice(), dir, shellEnv()))
		return
	}
	dir := t.TempDir()
	opened, closed := lifeline(t, dir)
	service := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	service.Env = append(os.Environ(), "SEND_FROM="+dir)
	require.NoError(t, service.Start())
	receive(t, opened)
	require.NoError(t, service.Process.Kill())
	require.Error(t, service.Wait())
	assert.Empty(t, receive(t, closed))
}

func TestTheDesktopGetsTextAsArguments(t *testing.T) {
	dir := t.TempDir()
	env := []string{"PATH=" + dir}
	err := New().Send(t.Context(), Target{Desktop: true}, notice(), dir, env)
	assert.ErrorContains(t, err, "is not on PATH")
	assert.True(t, failure(t, err).Permanent)

	for _, program := range []string{"notify-send", "osascript"} {
		script := "#!/bin/sh\nprintf '%s\\n' \"$@\" > args"
		require.NoError(t, os.WriteFile(filepath.Join(dir, program), []byte(script), 0o700))
	}
	require.NoError(t, New().Send(t.Context(), Target{Desktop: true}, notice(), dir, env))
	args, _ := os.ReadFile(filepath.Join(dir, "args"))
	assert.Contains(t, string(args), "\npawl auth: gate.opened\n-x $(touch run) `touch run`")

	assert.Equal(t, []string{"--", "pawl auth: gate.opened",
		"-x $(touch run) `touch run` \"q\" \\\\n &lt;!channel&gt; &lt;b&gt;&amp;"},
		desktopCommand("linux", notice())[2:])
	mac := desktopCommand("darwin", notice())
	assert.Equal(t, awkward, mac[len(mac)-1])
	assert.NotContains(t, strings.Join(mac[:len(mac)-1], " "), "touch")
}
