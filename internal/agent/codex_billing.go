package agent

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/environ"
)

// codexSettings is what bears on billing in Codex's settings.
type codexSettings struct {
	Provider    string                   `toml:"model_provider"`
	BaseURL     string                   `toml:"openai_base_url"`
	ChatGPTURL  string                   `toml:"chatgpt_base_url"`
	LoginMethod string                   `toml:"forced_login_method"`
	LoginStore  string                   `toml:"cli_auth_credentials_store"`
	Profile     string                   `toml:"profile"`
	Profiles    map[string]codexSettings `toml:"profiles"`
}

func (codex) route(c Choice, env, projects []string) Route {
	var found signs
	dir, system := codexHome(env), filepath.Join(systemRoot, "etc/codex")
	profiles := flagValues(c.Args, "-p", "--profile")
	paths := slices.Concat(within("config.toml", dir, system), within("managed_config.toml", dir, system),
		within(".codex/config.toml", projects...))
	for _, profile := range profiles {
		paths = append(paths, within(profile+".config.toml", dir)...)
	}
	for _, path := range paths {
		found.parse(path, func(text []byte) bool { return found.codexSettings(string(text), path, profiles) })
	}
	for _, override := range flagValues(c.Args, "-c", "--config") {
		key, value, _ := strings.Cut(override, "=") // Codex takes a value with or without quotes
		found.codexSettings(key+"="+strconv.Quote(strings.Trim(value, ` "'`)), "agent_args", profiles)
	}
	if slices.Contains(c.Args, "--oss") || len(flagValues(c.Args, "--local-provider", "--remote")) > 0 {
		found.add(inDoubt("agent_args name another server"))
	}
	if environ.Get(env, "CODEX_API_KEY") != "" {
		found.add(billedTo("API key in CODEX_API_KEY"))
	}
	for _, path := range within("auth.json", dir) {
		found.parse(path, found.codexLogin)
	}
	if !existsIn(dir, "auth.json") && environ.Get(env, "OPENAI_API_KEY") != "" {
		found.add(billedTo("API key in OPENAI_API_KEY"))
	}
	for _, variable := range []string{"CODEX_ACCESS_TOKEN", "OPENAI_BASE_URL"} {
		if environ.Get(env, variable) != "" {
			found.add(inDoubt(variable + " may change who pays"))
		}
	}
	return found.route("run `codex login` or set CODEX_API_KEY")
}

func (s *signs) codexSettings(text, source string, profiles []string) bool {
	var top codexSettings
	err := toml.Unmarshal([]byte(text), &top)
	layers := []codexSettings{top, top.Profiles[top.Profile]}
	for _, profile := range profiles {
		layers = append(layers, top.Profiles[profile])
	}
	for _, settings := range layers {
		switch {
		case settings.Provider != "" && settings.Provider != "openai":
			s.add(billedTo("the provider " + oneLine(settings.Provider, maxName) + " in " + source))
		case settings.LoginMethod == "api":
			s.add(billedTo("API key, as " + source + " demands"))
		case settings.BaseURL != "" || settings.ChatGPTURL != "":
			s.add(inDoubt("the base URL in " + source + " may change who pays"))
		case settings.LoginStore != "" && settings.LoginStore != "file":
			s.add(inDoubt("Codex's login is kept where pawl cannot see it"))
		}
	}
	return err == nil
}

// codexLogin reads auth.json, which holds every kind of login. Where it names no mode, a key wins.
func (s *signs) codexLogin(text []byte) bool {
	login, ok := decode[struct {
		Mode   string    `json:"auth_mode"`
		Key    string    `json:"OPENAI_API_KEY"`
		Tokens *struct{} `json:"tokens"`
	}](text)
	switch {
	case !ok:
	case login.Tokens != nil && (login.Mode == "chatgpt" || login.Mode == "" && login.Key == ""):
		s.add(subscription("ChatGPT subscription"))
	case login.Key != "" || login.Mode == "apikey":
		s.add(billedTo("API key from `codex login`"))
	default:
		s.add(inDoubt("Codex's login is not a ChatGPT one"))
	}
	return ok
}

// payment is what a line of the rollout gives away of how the run is paid for, or "".
func (r *codexRecord) payment() cost.Payment {
	limits := r.Payload.Limits
	spent := max(limits.Primary.Used, limits.Secondary.Used) >= 100
	if r.Payload.Provider != "" && r.Payload.Provider != "openai" || strings.Contains(limits.Plan, "usage_based") ||
		spent && (limits.Credits.HasCredits || limits.Credits.Unlimited) {
		return cost.ByUse
	}
	return ""
}
