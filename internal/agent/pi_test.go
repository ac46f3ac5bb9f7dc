package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/sandbox"
)

func piReply(stop, text, failure string, input int) string {
	return fmt.Sprintf(`{"type":"message_end","message":{"role":"assistant","model":"claude-haiku-4-5","stopReason":%q,`+
		`"content":[{"type":"text","text":%s}],"errorMessage":%s,"usage":{"input":%d,"cost":{"total":0.25}}}}`,
		stop, quoted(text), quoted(failure), input)
}

var asPi = Launch{Choice: Choice{Name: "pi"}, Access: Full}

func TestPiErrorsExitWithZero(t *testing.T) {
	for message, want := range map[string]Kind{"401 no": Login, "429 no": Limit, "529 no": Overload, "400 no": Crash,
		"400 prompt is too long": Handoff, "429 You have reached your API usage limits": Billing, "Connection error.": Overload} {
		require.Equal(t, want, replay(t, asPi, exited(0), piReply("error", "", message, 0), `{"type":"agent_settled"}`).Kind, message)
	}
}

func TestPiRecoversFromAnError(t *testing.T) {
	o := replay(t, asPi, exited(0), piReply("error", "", "429 no", 0), `{"type":"auto_retry_start"}`,
		piReply("stop", `{"status":"noop"}`, "", 1), `{"type":"turn_end","message":{"role":"assistant","usage":{"cost":{"total":9}}}}`)
	require.Equal(t, Noop, o.Kind)
	require.InDelta(t, 0.5, o.Usage.CostUSD, 1e-9)
}

func TestPiContext(t *testing.T) {
	const call, end = `{"type":"tool_execution_start","toolName":"ls"}`, `{"type":"turn_end"}`
	stream := []string{piReply("toolUse", "", "", 1), call, end, piReply("toolUse", "", "", 140_000), call}
	require.Empty(t, dueAfter(t, asPi, stream...), "its tool is still running")
	require.Contains(t, dueAfter(t, asPi, append(stream, end)...), "context at 70%")
}

func TestPiOnAnOldNode(t *testing.T) {
	l := imitation(t, "pi", "echo 'SyntaxError: no such export' >&2; exit 1")
	require.Contains(t, finish(t, l, Crash).Detail, "needs Node.js 22.19")
}

func TestPiRefreshesItsLoginInASandbox(t *testing.T) {
	l, dir := withFiles(t, Choice{Name: "pi"}, map[string]string{".pi/agent/auth.json": "old"}), t.TempDir()
	needs := Folders(l.Choice, l.Env, sandbox.Bubblewrap, dir)
	require.NotContains(t, needs.Write, piHome(l.Env))
	lent := filepath.Join(piHome(needs.Set), "auth.json")
	info, err := os.Lstat(lent)
	require.NoError(t, err)
	require.True(t, info.Mode().IsRegular(), "pi makes its lock beside what a link leads to")

	write(t, lent, "new")
	ReturnLogins(l.Choice, l.Env, dir)
	require.Equal(t, "new", string(readIn(piHome(l.Env), "auth.json")))

	require.NoError(t, os.Remove(filepath.Join(piHome(l.Env), "auth.json")))
	Folders(l.Choice, l.Env, sandbox.Bubblewrap, dir)
	require.NoFileExists(t, lent)
}
