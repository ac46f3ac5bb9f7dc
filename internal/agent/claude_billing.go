package agent

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/environ"
)

// claudeSettings is what bears on billing in Claude Code's settings files, and in .claude.json.
type claudeSettings struct {
	Helper      string                     `json:"apiKeyHelper"`
	LoginMethod string                     `json:"forceLoginMethod"`
	Env         map[string]json.RawMessage `json:"env"`
	ConsoleKey  string                     `json:"primaryApiKey"`
	// On macOS the login is in the keychain, and only this shows that there is one.
	Account *struct {
		Billing string `json:"billingType"`
	} `json:"oauthAccount"`
}

func (claude) route(c Choice, env, projects []string) Route {
	var found signs
	found.claudeEnv(env, "")
	keyInEnv := environ.Get(env, "ANTHROPIC_API_KEY") != "" || environ.Get(env, "ANTHROPIC_AUTH_TOKEN") != ""
	if existsIn(claudeHome(env), ".credentials.json") {
		found.add(subscription("Claude subscription"))
	}
	paths := claudeSettingsFiles(env, projects)
	for _, value := range flagValues(c.Args, "--settings", "--managed-settings") {
		switch {
		case strings.HasPrefix(strings.TrimSpace(value), "{"):
			if !found.claudeSettings([]byte(value), "agent_args") {
				found.add(inDoubt("the settings in agent_args cannot be read"))
			}
		case filepath.IsAbs(value):
			paths = append(paths, value)
		default:
			paths = append(paths, within(value, projects...)...)
		}
	}
	for _, path := range paths {
		found.parse(path, func(text []byte) bool { return found.claudeSettings(text, path) })
	}
	route := found.route("run `claude auth login` or set ANTHROPIC_API_KEY")
	if keyInEnv && strings.HasPrefix(route.Description, "API key") &&
		slices.ContainsFunc(found, func(r Route) bool { return r.Payment == cost.BySubscription }) {
		route.Description += " (unset it to use your Claude login)"
	}
	return route
}

func claudeHome(env []string) string { return configDir(env, "CLAUDE_CONFIG_DIR", ".claude") }

func claudeSettingsFiles(env, projects []string) []string {
	managed := []string{systemDir("claude-code", "ClaudeCode"), environ.Get(env, "CLAUDE_CODE_MANAGED_SETTINGS_PATH")}
	paths := slices.Concat(within("settings.json", claudeHome(env)), within("remote-settings.json", claudeHome(env)),
		within(".claude.json", configDir(env, "CLAUDE_CONFIG_DIR", "")),
		within(".claude/settings.json", projects...), within(".claude/settings.local.json", projects...),
		within("managed-settings.json", managed...))
	for _, pattern := range within("managed-settings.d/*.json", managed...) {
		more, _ := filepath.Glob(pattern)
		paths = append(paths, more...)
	}
	return paths
}

func (s *signs) claudeSettings(text []byte, source string) bool {
	settings, ok := decode[claudeSettings](text)
	var env []string
	for name, value := range settings.Env {
		env = append(env, name+"="+strings.Trim(string(value), `"`))
	}
	s.claudeEnv(env, ", set in "+source)
	switch {
	case settings.Helper != "":
		s.add(billedTo("API key from the helper in " + source))
	case settings.ConsoleKey != "" || settings.LoginMethod == "console":
		s.add(billedTo("Claude Console account"))
	case settings.Account == nil:
	case strings.Contains(cmp.Or(settings.Account.Billing, "subscription"), "subscription"):
		s.add(subscription("Claude subscription"))
	default:
		s.add(inDoubt("a Claude account whose billing is " + oneLine(settings.Account.Billing, maxName)))
	}
	return ok
}

func (s *signs) claudeEnv(env []string, where string) {
	for _, cloud := range []struct{ variable, name string }{
		{"CLAUDE_CODE_USE_BEDROCK", "Amazon Bedrock"},
		{"CLAUDE_CODE_USE_MANTLE", "Amazon Bedrock"},
		{"CLAUDE_CODE_USE_VERTEX", "Google Vertex AI"},
		{"CLAUDE_CODE_USE_FOUNDRY", "Microsoft Foundry"},
		{"CLAUDE_CODE_USE_ANTHROPIC_AWS", "Claude on AWS"},
		{"CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "Claude on Google Cloud"},
		{"CLAUDE_CODE_USE_GATEWAY", "a gateway"},
	} {
		if enabled(env, cloud.variable) {
			s.add(billedTo(cloud.name + where))
		}
	}
	for _, variable := range []string{"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY",
		"CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR"} {
		if environ.Get(env, variable) != "" {
			s.add(billedTo("API key in " + variable + where))
		}
	}
	for _, variable := range []string{"ANTHROPIC_BASE_URL", "ANTHROPIC_UNIX_SOCKET", "ANTHROPIC_CUSTOM_HEADERS",
		"ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID"} {
		value := strings.TrimSuffix(environ.Get(env, variable), "/")
		if value != "" && value != "https://api.anthropic.com" {
			s.add(inDoubt(variable + where + " may change who pays"))
		}
	}
	if environ.Get(env, "CLAUDE_CODE_OAUTH_TOKEN") != "" {
		s.add(subscription("Claude subscription (CLAUDE_CODE_OAUTH_TOKEN)"))
	}
}

// payment is what an event gives away of how the run is paid for, or "". No event proves a subscription: Bedrock, too,
// has no key source.
func (e *claudeEvent) payment() cost.Payment {
	for _, m := range e.Models {
		if m.Provider != "" && m.Provider != "firstParty" {
			return cost.ByUse
		}
	}
	switch {
	case e.KeySource != "" && e.KeySource != "none":
		return cost.ByUse
	case e.Limit.UsingOverage || e.Limit.OverageInUse || e.FastMode == "on": // all three draw on usage credits
		return cost.ByUse
	case containsAny(e.Model, "anthropic.", "arn:", "@"): // as the clouds name their models
		return cost.ByUse
	case e.ByAnthropic != nil && !*e.ByAnthropic:
		return cost.UnknownPayment
	}
	return ""
}
