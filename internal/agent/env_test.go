package agent

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/environ"
)

func TestCleanEnv(t *testing.T) {
	kept := []string{"ANTHROPIC_API_KEY=k", "CLAUDE_CODE_OAUTH_TOKEN=t", "GEMINI_CLI_HOME=/h", "GIT_AUTHOR_NAME=n",
		"PAWL_HOME=/p", "X=CLAUDECODE=1"}
	env := append([]string{"CLAUDECODE=1", "CODEX_SANDBOX=s", "GEMINI_CLI=1", "TEMPORAL_API_KEY=k",
		"PAWL_TEMPORAL_TLS_KEY=k", "PAWL_TASK=T1", "GIT_DIR=/r"}, kept...)
	require.Equal(t, kept, CleanEnv(env))
	require.Equal(t, "CLAUDECODE=1", env[0], "the argument is left alone")
}

func TestInstalled(t *testing.T) {
	l := imitation(t, "codex", "")
	require.Equal(t, []string{"codex"}, Installed([]string{"PATH=" + environ.Get(l.Env, "HOME")}))
}

func TestBillingRoute(t *testing.T) {
	for _, c := range []struct {
		agent, variable, file, content, says string
		subscription                         bool
	}{
		{"claude", "", ".claude/.credentials.json", "{}", "Claude subscription", true},
		{"claude", "", ".claude.json", `{"oauthAccount":{}}`, "Claude subscription", true},
		{"claude", "", ".claude.json", `{"oauthAccount":{},"primaryApiKey":"s3cret"}`, "Console", false},
		{"claude", "", ".claude/settings.json", `{"env":{"ANTHROPIC_API_KEY":"s3cret"}}`, "settings", false},
		{"claude", "ANTHROPIC_API_KEY=s3cret", ".claude/.credentials.json", "{}", "unset it to use your", false},
		{"claude", "CLAUDE_CODE_USE_BEDROCK=1", ".claude/.credentials.json", "{}", "Bedrock", false},
		{"codex", "", ".codex/auth.json", `{"tokens":{}}`, "ChatGPT", true},
		{"codex", "", ".codex/auth.json", `{"OPENAI_API_KEY":"s3cret","tokens":null}`, "API key", false},
		{"codex", "", ".codex/config.toml", `model_provider = "azure"`, "azure", false},
		{"gemini", "GEMINI_API_KEY=s3cret", ".gemini/settings.json", `{"selectedType": "oauth-personal"}`,
			"Google", true},
		{"gemini", "GEMINI_API_KEY=s3cret", ".gemini/oauth_creds.json", "{}", "GEMINI_API_KEY", false},
	} {
		env := []string{"HOME=" + t.TempDir()}
		require.False(t, BillingRoute(Choice{Name: c.agent}, env).LoggedIn)
		write(t, filepath.Join(environ.Get(env, "HOME"), c.file), c.content)
		route := BillingRoute(Choice{Name: c.agent}, append(env, c.variable))
		require.Contains(t, route.Description, c.says)
		require.NotContains(t, route.Description, "s3cret")
		require.Equal(t, Route{route.Description, c.subscription, true}, route)
	}
}
