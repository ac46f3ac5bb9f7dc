package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/job/jobtest"
)

// logins has, for each CLI, the file of a user who has a subscription.
var logins = map[string][2]string{
	"claude": {".claude/.credentials.json", "{}"},
	"codex":  {".codex/auth.json", `{"tokens":{}}`},
	"gemini": {".gemini/settings.json", `{"security":{"auth":{"selectedType":"oauth-personal"}}}`},
}

func TestWhatTurnsASubscriptionIntoPaidUse(t *testing.T) {
	const (
		bedrock = `{"env":{"CLAUDE_CODE_USE_BEDROCK":"1"}}`
		byKey   = `{"security":{"auth":{"selectedType":"gemini-api-key",}}} // for work`
		azure   = `model_provider = "azure"`
	)
	managed, _ := filepath.Rel(systemRoot, systemDir("claude-code", "ClaudeCode"))
	for _, c := range []struct {
		agent, variable, args, file, content, says string
		want                                       cost.Payment
	}{
		{agent: "claude", says: "Claude subscription", want: cost.BySubscription},
		{agent: "claude", file: ".claude.json", content: `{"oauthAccount":{}}`, want: cost.BySubscription},
		{agent: "claude", variable: "ANTHROPIC_BASE_URL=https://api.anthropic.com/", want: cost.BySubscription},
		{agent: "claude", file: ".claude/settings.json", content: `{"env":{"CLAUDE_CODE_USE_VERTEX":0}}`,
			want: cost.BySubscription},
		{agent: "claude", variable: "ANTHROPIC_API_KEY=s3cret", says: "unset it to use your", want: cost.ByUse},
		{agent: "claude", variable: "CLAUDE_CODE_USE_FOUNDRY=1", says: "Foundry", want: cost.ByUse},
		{agent: "claude", file: ".claude.json", content: `{"primaryApiKey":"s3cret"}`, says: "Console", want: cost.ByUse},
		{agent: "claude", file: ".claude/settings.json", content: "\ufeff" + bedrock, says: "Bedrock", want: cost.ByUse},
		{agent: "claude", file: "repo/.claude/settings.json", content: `{"apiKeyHelper":"s3cret"}`, want: cost.ByUse},
		{agent: "claude", file: "repo/.claude/settings.local.json", content: `{"env":{"ANTHROPIC_AUTH_TOKEN":"s3cret"}}`,
			says: "settings.local.json", want: cost.ByUse},
		{agent: "claude", file: managed + "/managed-settings.json", content: bedrock, want: cost.ByUse},
		{agent: "claude", file: managed + "/managed-settings.d/1.json",
			content: `{"env":{"CLAUDE_CODE_USE_VERTEX":true}}`, says: "Vertex", want: cost.ByUse},
		{agent: "claude", args: "--settings work.json", file: "repo/work.json", content: bedrock, want: cost.ByUse},
		{agent: "claude", args: "--settings=" + bedrock, says: "agent_args", want: cost.ByUse},
		{agent: "claude", variable: "ANTHROPIC_BASE_URL=https://s3cret.example", want: cost.UnknownPayment},
		{agent: "claude", file: ".claude/settings.json", content: `{"env":{"ANTHROPIC_BASE_URL":"s3cret"}}`,
			want: cost.UnknownPayment},
		{agent: "claude", file: ".claude.json", content: `{"oauthAccount":{"billingType":"usage_based"}}`,
			want: cost.UnknownPayment},
		{agent: "claude", file: ".claude/settings.json", content: `{"env": s3cret`, says: "cannot be read",
			want: cost.UnknownPayment},

		{agent: "codex", variable: "OPENAI_API_KEY=s3cret", says: "ChatGPT", want: cost.BySubscription},
		{agent: "codex", file: ".codex/config.toml", content: "[profiles.work]\n" + azure, want: cost.BySubscription},
		{agent: "codex", args: "-p work", file: ".codex/config.toml", content: "[profiles.work]\n" + azure, want: cost.ByUse},
		{agent: "codex", args: "--profile=work", file: ".codex/work.config.toml", content: azure, want: cost.ByUse},
		{agent: "codex", args: "-c model_provider=azure", says: "azure", want: cost.ByUse},
		{agent: "codex", file: "repo/.codex/config.toml", content: azure, want: cost.ByUse},
		{agent: "codex", file: "etc/codex/config.toml", content: azure, want: cost.ByUse},
		{agent: "codex", variable: "CODEX_API_KEY=s3cret", want: cost.ByUse},
		{agent: "codex", file: ".codex/auth.json", content: `{"OPENAI_API_KEY":"s3cret","tokens":{}}`, want: cost.ByUse},
		{agent: "codex", file: ".codex/config.toml", content: `openai_base_url = "s3cret"`, want: cost.UnknownPayment},
		{agent: "codex", file: ".codex/config.toml", content: `cli_auth_credentials_store = "keyring"`,
			want: cost.UnknownPayment},
		{agent: "codex", args: "--oss", want: cost.UnknownPayment},

		{agent: "gemini", variable: "GEMINI_API_KEY=s3cret", says: "Google account", want: cost.BySubscription},
		{agent: "gemini", file: "repo/.gemini/settings.json", content: byKey, want: cost.ByUse},
		{agent: "gemini", variable: "GEMINI_CLI_SYSTEM_SETTINGS_PATH=$HOME/all.json", file: "all.json", content: byKey,
			want: cost.ByUse},
		{agent: "gemini", variable: "GEMINI_API_KEY=s3cret", file: ".gemini/settings.json",
			content: `{} // {"selectedType":"oauth-personal"}`, says: "GEMINI_API_KEY", want: cost.ByUse},
		{agent: "gemini", file: "repo/.gemini/settings.json", content: `{"billing":{"overageStrategy":"always"}}`,
			want: cost.UnknownPayment},
	} {
		home, outer := t.TempDir(), systemRoot
		systemRoot = home
		env, choice := []string{"HOME=" + home}, Choice{Name: c.agent, Args: strings.Fields(c.args)}
		loggedOut := BillingRoute(Choice{Name: c.agent}, env)
		write(t, filepath.Join(home, logins[c.agent][0]), logins[c.agent][1])
		if c.file != "" {
			write(t, filepath.Join(home, c.file), c.content)
		}
		route := BillingRoute(choice, append(env, strings.ReplaceAll(c.variable, "$HOME", home)), home+"/repo")
		systemRoot = outer
		require.Equal(t, Route{loggedOut.Description, cost.UnknownPayment, false}, loggedOut)
		require.Equal(t, Route{route.Description, c.want, true}, route, c)
		require.Contains(t, route.Description, c.says)
		require.NotContains(t, route.Description, "s3cret")
	}
}

func onSubscription(l Launch) Launch {
	l.Env, l.BudgetUSD, l.FreeOnSubscription = append(l.Env, "CLAUDE_CODE_OAUTH_TOKEN=x"), 1, true
	return l
}

const claudeOverage = `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","isUsingOverage":true}}`

func TestClaudesEventsOverruleTheRoute(t *testing.T) {
	init := func(fields string) string { return `{"type":"system","subtype":"init",` + fields + `}` }
	allowed := strings.Replace(claudeOverage, "true", "false", 1)
	for event, want := range map[string]cost.Payment{
		init(`"apiKeySource":"none","served_by_anthropic":true,"fast_mode_state":"off"`): cost.BySubscription,

		allowed:       cost.BySubscription,
		claudeOverage: cost.ByUse,
		init(`"apiKeySource":"/login managed key"`):               cost.ByUse,
		init(`"fast_mode_state":"on"`):                            cost.ByUse,
		init(`"model":"us.anthropic.claude-opus-5-6"`):            cost.ByUse,
		claudeResult(`"modelUsage":{"m":{"provider":"bedrock"}}`): cost.ByUse,
		init(`"served_by_anthropic":false`):                       cost.UnknownPayment,
	} {
		l, stream := onSubscription(asClaude), append(claudeTurns(300_000), event, allowed, claudeInit)
		used := replay(t, l, exited(0), stream...).Usage
		require.Equal(t, want, used.Payment, event)
		require.Equal(t, want == cost.BySubscription, used.Notional, event)
		require.Equal(t, want != cost.BySubscription, dueAfter(t, l, stream...) == "budget: the budget ran out", event)
	}
}

func TestCodexsRolloutOverrulesTheRoute(t *testing.T) {
	limits := func(fields string) string { return `{"payload":{"type":"token_count","rate_limits":{` + fields + `}}}` }
	for record, want := range map[string]cost.Payment{
		`{"type":"session_meta","payload":{"model_provider":"openai"}}`:         cost.BySubscription,
		`{"type":"session_meta","payload":{"model_provider":"azure"}}`:          cost.ByUse,
		limits(`"primary":{"used_percent":99},"credits":{"has_credits":true}`):  cost.BySubscription,
		limits(`"primary":{"used_percent":100},"credits":{}`):                   cost.BySubscription,
		limits(`"primary":{"used_percent":100},"credits":{"has_credits":true}`): cost.ByUse,
		limits(`"plan_type":"enterprise_cbp_usage_based"`):                      cost.ByUse,
	} {
		l := asCodex(t, 100_000, 100_000)
		l.BudgetUSD, l.FreeOnSubscription = 1, true
		home := codexHome(l.Env)
		const rollout = "sessions/2030/03/04/rollout-x-0123abcd-ef.jsonl"
		write(t, filepath.Join(home, "auth.json"), logins["codex"][1])
		write(t, filepath.Join(home, rollout), record+"\n"+string(readIn(home, rollout)))
		require.Equal(t, want, replay(t, l, exited(0), codexStart).Usage.Payment, record)
		require.Equal(t, want == cost.ByUse, dueAfter(t, l, codexStart) != "", record)
	}
}

func TestALaunchThatTurnsOutPaidIsStopped(t *testing.T) {
	l := onSubscription(imitation(t, "claude", hang, append(claudeTurns(300_000), claudeOverage)...))
	used := finish(t, l, Budget).Usage
	require.InDelta(t, 1.2, used.CostUSD, 0.001)
	require.False(t, used.Notional)
}

func TestOnlyASubscriptionLaunchesWithoutACap(t *testing.T) {
	for variable, capped := range map[string]bool{"X=": false, "ANTHROPIC_BASE_URL=http://gateway.example": true} {
		l := onSubscription(imitation(t, "claude", `echo "$@" >&2`))
		l.Env = append(l.Env, variable)
		finish(t, l, Crash)
		require.Equal(t, capped, strings.Contains(job.Tail(job.Stderr(l.Dir), 100), "--max-budget-usd 1.0"))
	}
}

func TestPaidUseCountsThoughItsSettingsAreGoneAtTheEnd(t *testing.T) {
	l := onSubscription(imitation(t, "claude", hang, claudeTurns(10)...))
	settings := filepath.Join(environ.Get(l.Env, "HOME"), ".claude/settings.json")
	write(t, settings, `{"env":{"CLAUDE_CODE_USE_BEDROCK":"1"}}`)
	jobs := jobtest.Runner(t)
	detach(t, jobs, l, "step 0")
	require.NoError(t, os.Remove(settings))
	require.NoError(t, jobs.StopUnder(t.Context(), l.Dir))
	require.Equal(t, cost.ByUse, finish(t, l, Stopped).Usage.Payment)
}
