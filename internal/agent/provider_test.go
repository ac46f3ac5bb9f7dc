package agent

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/cost"
)

func TestProviderRoutes(t *testing.T) {
	const logins = `{"openai":{"type":"oauth"},"anthropic":{"type":"oauth"},"groq":{"type":"api"}}`
	for _, name := range []string{"opencode", "pi"} {
		for _, c := range []struct {
			model, variable string
			want            cost.Payment
		}{
			{"openai/m", "GROQ_API_KEY=k", cost.BySubscription}, {"openai/m", "OPENAI_API_KEY=k", cost.ByUse},
			{"anthropic/m", "A=b", cost.UnknownPayment}, {"groq/m", "A=b", cost.ByUse}, {"", "A=b", cost.ByUse},
		} {
			l := withFiles(t, Choice{Name: name, Model: c.model}, map[string]string{
				".local/share/opencode/auth.json": logins, ".pi/agent/auth.json": logins})
			route := BillingRoute(l.Choice, append(l.Env, c.variable))
			require.Equal(t, c.want, route.Payment, "%s %v", name, c)
			require.True(t, route.LoggedIn)
		}
		require.False(t, BillingRoute(Choice{Name: name}, []string{"HOME=" + t.TempDir()}).LoggedIn)
	}
}

func TestOnlyTheChosenProviderIsReached(t *testing.T) {
	l := withFiles(t, Choice{Name: "pi"}, map[string]string{".pi/agent/settings.json": `{"defaultProvider":"mine"}`,
		".pi/agent/models.json": `{"providers":{"mine":{"baseUrl":"https://llm.example/v1","apiKey":"$MY_KEY"}}}`})
	needs := Needs(l.Choice, l.Env)
	require.Equal(t, []string{"MY_KEY"}, needs.Env)
	require.Len(t, needs.Hosts, 1)
	require.Contains(t, needs.Hosts[0], "llm.example")
	require.Equal(t, []string{"GROQ_API_KEY"}, Needs(Choice{Name: "pi", Model: "groq/m"}, l.Env).Env)
}

func TestASpendCapIsBilling(t *testing.T) {
	for _, end := range []string{
		`"api_error_status":400,"result":"API Error: 400 You have reached your specified API usage limits."`,
		`"api_error_status":400,"result":"API Error: 400 You have reached your specified workspace API usage limits."`,
		`"api_error_status":429,"result":"API Error: 429 You have reached your API usage limits."`,
	} {
		require.Equal(t, Billing, replay(t, asClaude, exited(1), `{"type":"result","subtype":"success","is_error":true,`+end+`}`).Kind)
	}
}
