package agent

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPriceLookup(t *testing.T) {
	own := map[string]Price{"gpt-5.4": {Input: 77}}
	for model, want := range map[string]float64{"gpt-5.4-mini": 77, "gpt-5.5-pro": 30, "gpt-6.3-astra": 8,
		"us.anthropic.claude-sonnet-4-5-v1:0": 3, "gemini-3.1-pro-preview": 2, "llama": 0, "": 0,
		"gpt-5-pro": 0, "gpt-5.2-pro-2025-12-11": 21, "gpt-5.2-codex": 1.75, "claude-opus-4-20250514": 15,
		"claude-opus-4-1": 15, "anthropic/claude-opus-4.5": 5, "claude-mythos-5-1": 10, "gpt-4.1": 2, "gpt-4.1-nano": 0,
		"gpt-6.1-terra": 1, "gemini-3.6-flash": 1.5, "gemini-3.9-flash": 0, "gpt-5.9": 0, "gemini-4-argon": 4} {
		price, known := priceOf(model, own)
		require.Equal(t, want, price.Input, model)
		require.Equal(t, want > 0, known, model)
	}
}

func TestStandInPrice(t *testing.T) {
	own := map[string]Price{"mine": {}}
	for _, c := range []struct {
		agent, model string
		want         Price
	}{
		{"codex", "o9", Price{30, 30, 180}},
		{"claude", "made-up", Price{15, 1.5, 75}},
		{"gemini", "gemini-9", Price{4, 0.2, 20}},
		{"claude", "gateway/gpt-9", Price{30, 30, 180}},
		{agent: "codex", model: "mine"},
		{agent: "codex", model: "gpt-5.5"},
		{agent: "codex"},
		{agent: "claude", model: "sonnet[1m]"},
		{agent: "command", model: "made-up"},
	} {
		price, unpriced := StandInPrice(Choice{Name: c.agent, Model: c.model}, own)
		require.Equal(t, c.want, price, c)
		require.Equal(t, c.want != Price{}, unpriced, c)
	}
}

func TestAModelWithNoPriceCostsItsVendorsHighest(t *testing.T) {
	claudeEnd := func(usd, basis string) string {
		return claudeResult(`"total_cost_usd":` + usd + `,"modelUsage":{"made-up":{"inputTokens":1000000,"costUSD":` +
			usd + `,"costBasis":"` + basis + `"}}`)
	}
	for _, c := range []struct {
		agent, model, end string
		usd               float64
	}{
		{"codex", "o9", codexEnd, 108},
		{"codex", "", codexEnd, 108},
		{"gemini", "", `{"type":"result","status":"success","stats":{"input_tokens":1000000}}`, 4},
		{"claude", "", claudeEnd("4", "unknown"), 15},
		{"claude", "", claudeEnd("0", ""), 15},
	} {
		used := replay(t, Launch{Choice: Choice{Name: c.agent, Model: c.model}}, exited(0), c.end).Usage
		require.InDelta(t, c.usd, used.CostUSD, 1e-9, c)
		require.True(t, used.Known && used.Estimated && used.Unpriced, c)
	}

	l := Launch{Choice: Choice{Name: "claude"}, Prices: map[string]Price{"made-up": {Input: 1}}}
	for basis, usd := range map[string]float64{"unknown": 1, "list": 4} {
		used := replay(t, l, exited(0), claudeEnd("4", basis)).Usage
		require.InDelta(t, usd, used.CostUSD, 1e-9)
		require.False(t, used.Unpriced)
	}
}

func TestAModelWithNoPriceIsStoppedAtTheBudget(t *testing.T) {
	l := asGemini(t, 400_000)
	l.BudgetUSD = 0.8
	require.Contains(t, dueAfter(t, l, `{"type":"init","session_id":"0123abcd-ef"}`, geminiCall, geminiReturn), "budget")

	l = asClaude
	l.BudgetUSD = 1
	unknown := `{"type":"assistant","message":{"id":"x","model":"made-up","usage":{"input_tokens":100000}}}`
	require.Contains(t, dueAfter(t, l, append(claudeTurns(1), unknown)...), "budget")
	require.Empty(t, dueAfter(t, l, claudeTurns(500_000)...), "at a known price, the CLI's own cap is exact")
}
