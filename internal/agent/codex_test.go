package agent

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/cost"
)

const (
	codexStart = `{"type":"thread.started","thread_id":"0123abcd-ef"}`
	codexTool  = `{"type":"item.completed","item":{"id":"1","type":"command_execution","command":"make"}}`
	codexEnd   = `{"type":"turn.completed","usage":{"input_tokens":3000000,"cached_input_tokens":2000000,` +
		`"output_tokens":100000}}`
)

func codexSays(text string) string {
	return `{"type":"item.completed","item":{"type":"agent_message","text":` + quoted(text) + `}}`
}

func codexFails(message string) string {
	return `{"type":"turn.failed","error":{"message":` + quoted(message) + `}}`
}

// asCodex has a rollout with one tool-calling reply for each size of context, and half a line more.
func asCodex(t *testing.T, contexts ...int) Launch {
	home, total := t.TempDir(), 0
	rollout := `{"type":"turn_context","payload":{"model":"gpt-5.5"}}` + "\n" +
		strings.Repeat("x", 2*maxSessionLine) + "\n"
	for _, context := range contexts {
		total += context
		rollout += fmt.Sprintf(`{"type":"response_item","payload":{"type":"function_call"}}
{"payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":%d},`+
			`"last_token_usage":{"input_tokens":%d},"model_context_window":200000}}}`+"\n", total, context)
	}
	write(t, filepath.Join(home, "sessions/2030/03/04/rollout-x-0123abcd-ef.jsonl"), rollout+`{"payload":`)
	return Launch{Choice: Choice{Name: "codex"}, Env: []string{"CODEX_HOME=" + home, "TZ=UTC"}}
}

func TestCodexReportAndCost(t *testing.T) {
	o := replay(t, asCodex(t, 1000), exited(0), codexStart, codexSays(`{"status":"blocked"}`), codexTool,
		codexSays(`{"status":"done","note":"ok","cost_usd":99,"findings":[]}`), codexEnd)
	require.Equal(t, Report{Status: "done", Note: "ok"}, o.Report)
	require.Equal(t, Usage{Model: "gpt-5.5", InputTokens: 1e6, CachedTokens: 2e6, OutputTokens: 1e5, CostUSD: 9,
		Known: true, Estimated: true, Payment: cost.UnknownPayment}, o.Usage)

	killed := replay(t, asCodex(t, 100_000, 100_000), exited(137), codexStart, codexTool)
	require.InDelta(t, 1, killed.Usage.CostUSD, 1e-9)
}

func TestCodexWithoutARollout(t *testing.T) {
	l := Launch{Choice: Choice{Name: "codex", Model: "local"}, MaxTurns: 2}
	require.False(t, replay(t, l, exited(137), codexStart, codexTool).Usage.Known)
	require.Contains(t, dueAfter(t, l, codexStart, codexTool, codexTool), "turn cap")
	l.Prices = map[string]Price{"loc": {Input: 1, CachedInput: 1, Output: 10}}
	require.InDelta(t, 4, replay(t, l, exited(0), codexStart, codexEnd).Usage.CostUSD, 1e-9)
}

func TestCodexCaps(t *testing.T) {
	require.Contains(t, dueAfter(t, asCodex(t, 1000, 130_000), codexStart), "context at 65%")
	l := asCodex(t, 100_000, 100_000)
	l.MaxTurns, l.BudgetUSD = 3, 1.01
	require.Empty(t, dueAfter(t, l, codexStart))
	l.BudgetUSD = 1
	require.Contains(t, dueAfter(t, l, codexStart), "budget")
	l.MaxTurns = 2
	require.Contains(t, dueAfter(t, l, codexStart), "turn cap of 2")
}

func TestCodexFailures(t *testing.T) {
	for message, want := range map[string]Kind{
		"exceeded retry limit, last status: 429 Too Many Requests": Limit,
		"unexpected status 401 Unauthorized: no":                   Login,
		"unexpected status 503: no":                                Overload,
		"unexpected status 404: no":                                Crash,
		"Missing environment variable: `KEY`.":                     Login,
		"Quota exceeded.":                                          Billing,
		"Connection failed: error sending request":                 Overload,
		"Codex ran out of room in the model's context window.":     Handoff,
	} {
		require.Equal(t, want, replay(t, asCodex(t), exited(1), codexFails(message)).Kind, message)
		require.Equal(t, noReport, replay(t, asCodex(t), exited(0), codexSays(message), codexEnd).Detail, message)
	}
}

func TestCodexReset(t *testing.T) {
	for when, want := range map[string]string{
		"at 11:30 PM.":               "2030-03-04T23:31:00Z",
		"at 1:05 AM.":                "2030-03-05T01:06:00Z",
		"at Mar 9th, 2030 12:00 PM.": "2030-03-09T12:01:00Z",
		"later.":                     "0001-01-01T00:00:00Z",
	} {
		o := replay(t, asCodex(t), exited(1), codexFails("You’ve hit your usage limit. Try again "+when))
		require.Equal(t, Limit, o.Kind)
		require.Equal(t, want, o.ResetAt.Format(time.RFC3339))
	}
}

func TestCodexIsNotLeftWaitingAfterA429(t *testing.T) {
	const retry = `{"type":"error","message":"Reconnecting... 1/5 (exceeded retry limit, last status: 429)"}`
	require.Contains(t, dueAfter(t, asCodex(t), retry), "limit: Reconnecting")
	require.Empty(t, dueAfter(t, asCodex(t), retry, codexTool))
}
