package modelserver

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// AgentsVariable names the folder that holds the agent CLIs to test. They are never looked for on the PATH.
const AgentsVariable = "PAWL_TEST_AGENTS"

// NodeVariable names the node program that runs them, if the one on the PATH is too old.
const NodeVariable = "PAWL_TEST_NODE"

const (
	dummyKey    = "dummy-key-for-loopback"
	claudeKey   = "ANTHROPIC_API_KEY=" + dummyKey
	codexConfig = `model_provider = "loopback"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false

[model_providers.loopback]
name = "loopback"
base_url = "%s/v1"
env_key = "LOOPBACK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 1
`
	// With a model named, Gemini CLI does not first ask a router model.
	geminiConfig = `{
  "model": {"name": "gemini-2.5-pro"},
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}
`
	// These two models cost what the built-in table says of the names that they end in.
	opencodeConfig = `{
  "$schema": "https://opencode.ai/config.json",
  "model": "loopback/opencode-claude-sonnet-4", "enabled_providers": ["loopback"], "autoupdate": false, "share": "disabled",
  "provider": {"loopback": {"npm": "@ai-sdk/anthropic", "options": {"baseURL": "%s/v1", "apiKey": "{env:LOOPBACK_KEY}"},
    "models": {"opencode-claude-sonnet-4": {"cost": {"input": 3, "cache_read": 0.3, "output": 15},
      "limit": {"context": 1000000, "output": 8000}}, "made-up": {}}}}
}
`
	piModels = `{"providers": {"loopback": {"baseUrl": "%s", "api": "anthropic-messages", "apiKey": "$LOOPBACK_KEY", "models": [
  {"id": "pi-claude-sonnet-4", "contextWindow": 1000000, "cost": {"input": 3, "cacheRead": 0.3, "cacheWrite": 0, "output": 15}},
  {"id": "made-up"}]}}}
`
	piSettings = `{"defaultProvider": "loopback", "defaultModel": "pi-claude-sonnet-4"}`
)

// Env returns a whole environment in which the named CLIs talk to s and to nothing else: a
// fresh HOME with their settings, dummy keys, and a PATH with them, git, node and the system's programs.
// It fails the test if AgentsVariable does not lead to each.
func (s *Server) Env(t testing.TB, clis ...string) []string {
	t.Helper()
	agents := os.Getenv(AgentsVariable)
	if agents == "" {
		t.Fatalf("%s is not set: name the folder that holds the agent CLIs, or run `make test-real`", AgentsVariable)
	}
	home, bin := t.TempDir(), t.TempDir()
	link := func(program string) {
		path, err := exec.LookPath(program)
		if err == nil {
			path, err = filepath.Abs(path)
		}
		if err == nil {
			err = os.Symlink(path, filepath.Join(bin, filepath.Base(program)))
		}
		if err != nil {
			t.Fatalf("this test needs %s: %v", program, err)
		}
	}
	write := func(name, text string) {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	link("git")
	link(cmp.Or(os.Getenv(NodeVariable), "node"))
	env := []string{"HOME=" + home, "PATH=" + strings.Join([]string{bin, "/usr/bin", "/bin"}, ":")}
	for _, cli := range clis {
		link(agents + "/" + cli)
		switch cli {
		case "claude":
			env = append(env, "ANTHROPIC_BASE_URL="+s.URL, claudeKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
				"DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1")
		case "codex":
			write(".codex/config.toml", fmt.Sprintf(codexConfig, s.URL))
			env = append(env, "LOOPBACK_KEY="+dummyKey)
		case "gemini":
			write(".gemini/settings.json", geminiConfig)
			env = append(env, "GOOGLE_GEMINI_BASE_URL="+s.URL, "GEMINI_API_KEY="+dummyKey)
		case "opencode":
			write(".config/opencode/opencode.json", fmt.Sprintf(opencodeConfig, s.URL))
			env = append(env, "LOOPBACK_KEY="+dummyKey, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
				"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true")
		case "pi":
			write(".pi/agent/models.json", fmt.Sprintf(piModels, s.URL))
			write(".pi/agent/settings.json", piSettings)
			write(".pi/agent/auth.json", "{}")
			env = append(env, "LOOPBACK_KEY="+dummyKey, "PI_OFFLINE=1")
		default:
			t.Fatalf("the model server has no settings for %q", cli)
		}
	}
	return env
}

// OnSubscription returns env with Claude Code logged in by a dummy subscription token in place of its key.
func OnSubscription(env []string) []string {
	env = slices.Clone(env)
	if at := slices.Index(env, claudeKey); at >= 0 {
		env[at] = "CLAUDE_CODE_OAUTH_TOKEN=" + dummyKey
	}
	return env
}
