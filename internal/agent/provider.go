package agent

import (
	"cmp"
	"encoding/json"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/sandbox"
)

// OpenCode and pi run the models of many providers. This file has what they share.

// knownProviders has the variables with each one's key, and its hosts, by its name in either CLI.
var knownProviders = map[string]struct{ keys, hosts string }{
	"anthropic":      {"ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN", "api.anthropic.com console.anthropic.com platform.claude.com"},
	"openai":         {"OPENAI_API_KEY", "api.openai.com auth.openai.com chatgpt.com"},
	"openai-codex":   {"", "auth.openai.com chatgpt.com"},
	"google":         {"GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY GOOGLE_API_KEY", "generativelanguage.googleapis.com"},
	"github-copilot": {"COPILOT_GITHUB_TOKEN", "*.githubcopilot.com api.github.com"},
	"opencode":       {"OPENCODE_API_KEY", "opencode.ai"},
	"opencode-go":    {"OPENCODE_API_KEY", "opencode.ai"},
	"openrouter":     {"OPENROUTER_API_KEY", "openrouter.ai"},
	"deepseek":       {"DEEPSEEK_API_KEY", "api.deepseek.com"},
	"mistral":        {"MISTRAL_API_KEY", "api.mistral.ai"},
	"groq":           {"GROQ_API_KEY", "api.groq.com"},
	"xai":            {"XAI_API_KEY", "api.x.ai"},
	"together":       {"TOGETHER_API_KEY", "api.together.xyz api.together.ai"},
	"togetherai":     {"TOGETHER_API_KEY", "api.together.xyz api.together.ai"},
	"fireworks":      {"FIREWORKS_API_KEY", "api.fireworks.ai"},
	"fireworks-ai":   {"FIREWORKS_API_KEY", "api.fireworks.ai"},
	"cerebras":       {"CEREBRAS_API_KEY", "api.cerebras.ai"},
	"moonshotai":     {"MOONSHOT_API_KEY", "api.moonshot.ai"},
	"zai":            {"ZAI_API_KEY ZHIPU_API_KEY", "api.z.ai"},
	"ollama-cloud":   {"OLLAMA_API_KEY", "ollama.com"},
}

// planProviders are those whose sign-in draws on a plan. Others may bill a third party's program by use.
var planProviders = []string{"openai", "openai-codex", "github-copilot"}

// providerSetup is what a CLI's arguments and settings say of its providers.
type providerSetup struct {
	// chosen are the providers that a run may use, and none if the CLI will pick one.
	chosen []string
	// own are those that the settings define or change.
	own map[string]ownProvider
	// logins has the kind of each stored login.
	logins map[string]struct {
		Type string `json:"type"`
	}
	// found has the files that could not be read, and other signs.
	found signs
}

type ownProvider struct {
	url, key string
	models   map[string]modelFacts
}

// modelFacts are what settings or a catalogue say of a model.
type modelFacts struct {
	window int64
	// priced says that they give a price, so a cost of 0 means that the model is free.
	priced bool
}

// choose notes the provider of a model, which is named as provider/model.
func (s *providerSetup) choose(model string) {
	if provider, _, ok := strings.Cut(model, "/"); ok {
		s.chosen = append(s.chosen, provider)
	}
}

// define lays a later file's entry over the earlier ones.
func (s *providerSetup) define(name string, p ownProvider) {
	if s.own == nil {
		s.own = map[string]ownProvider{}
	}
	old := s.own[name]
	models := map[string]modelFacts{}
	maps.Copy(models, old.models)
	maps.Copy(models, p.models)
	s.own[name] = ownProvider{url: cmp.Or(p.url, old.url), key: cmp.Or(p.key, old.key), models: models}
}

func (s *providerSetup) readLogins(home string) {
	for _, path := range within("auth.json", home) {
		s.found.parse(path, func(text []byte) bool { return json.Unmarshal(text, &s.logins) == nil })
	}
}

// candidates are the providers that a run may use.
func (s *providerSetup) candidates(env []string) []string {
	if len(s.chosen) > 0 {
		return s.chosen
	}
	withKeys := slices.DeleteFunc(slices.Sorted(maps.Keys(knownProviders)), func(provider string) bool { return keyOf(provider, env) == "" })
	return slices.Concat(slices.Sorted(maps.Keys(s.own)), slices.Sorted(maps.Keys(s.logins)), withKeys)
}

// keyOf returns the variable in which env has a provider's key, or "".
func keyOf(provider string, env []string) string {
	for key := range strings.FieldsSeq(knownProviders[provider].keys) {
		if environ.Get(env, key) != "" {
			return key
		}
	}
	return ""
}

func (s *providerSetup) route(env []string, hint string) Route {
	found := slices.Clone(s.found)
	for _, provider := range s.candidates(env) {
		name := oneLine(provider, maxName)
		if own := s.own[provider]; onThisMachine(own.url) {
			found.add(Route{Description: name + " on this machine; a model with no price is free", Payment: cost.ByUse, LoggedIn: true})
		} else if own.url != "" || own.key != "" {
			found.add(billedTo("the provider " + name + " in its settings"))
		}
		switch login, stored := s.logins[provider]; {
		case !stored:
		case login.Type != "oauth":
			found.add(billedTo("a stored key for " + name))
		case slices.Contains(planProviders, provider) && len(s.chosen) > 0:
			found.add(subscription("a login to " + name))
		default:
			found.add(inDoubt("a login to " + name + " may be billed by use"))
		}
		if key := keyOf(provider, env); key != "" {
			found.add(billedTo("API key in " + key))
		}
		if cloudOf(provider) != nil {
			found.add(billedTo(name))
		}
	}
	return found.route(hint)
}

func cloudOf(provider string) func(env []string) sandbox.Needs {
	switch {
	case strings.Contains(provider, "bedrock"):
		return amazon
	case strings.Contains(provider, "vertex"):
		return googleCloud
	case strings.HasPrefix(provider, "azure"):
		return azure
	}
	return nil
}

// variableName finds the variables that a setting refers to, as {env:NAME}, $NAME or ${NAME}.
var variableName = regexp.MustCompile(`(?:\{env:|\$\{?)(\w+)`)

// needs returns the keys and hosts of the providers that a run may use.
func (s *providerSetup) needs(env []string) (needs sandbox.Needs) {
	for _, provider := range s.candidates(env) {
		known, own := knownProviders[provider], s.own[provider]
		needs = needs.Plus(sandbox.Needs{Env: strings.Fields(known.keys),
			Hosts: slices.Concat(strings.Fields(known.hosts), sandbox.URLs(own.url))})
		for _, match := range variableName.FindAllStringSubmatch(own.key, -1) {
			needs.Env = append(needs.Env, match[1])
		}
		for _, match := range variableName.FindAllStringSubmatch(own.url, -1) {
			needs.Hosts = append(needs.Hosts, sandbox.URLs(environ.Get(env, match[1]))...)
		}
		if cloud := cloudOf(provider); cloud != nil {
			needs = needs.Plus(cloud(env))
		}
	}
	return needs
}

func onThisMachine(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

// facts returns what the settings say of a model. One on this machine is free, unless they give a price.
func (s *providerSetup) facts(provider, model string) modelFacts {
	facts := s.own[provider].models[model]
	facts.priced = facts.priced || onThisMachine(s.own[provider].url)
	return facts
}

// usualWindow is the context window of the large vendors' models, and 0 for any other.
func usualWindow(model string) int64 {
	switch {
	case strings.Contains(model, anthropic):
		return claudeWindow(model, nil)
	case strings.Contains(model, google):
		return 1 << 20
	case containsAny(model, "gpt-5", "gpt-6"):
		return 272_000
	}
	return 0
}

// charge counts one reply. The user's price comes first, then the CLI's figure. Both CLIs also give 0 for a model that
// they have no price for, and on a plan, so that is believed only of a model that is known to be free.
func (p *progress) charge(l Launch, t tokens, usd float64, facts modelFacts) {
	_, overridden := longestPrefix(l.Prices, p.model)
	_, listed := priceOf(p.model, nil)
	if overridden || usd <= 0 && (listed || !facts.priced) {
		p.add(p.model, t)
		return
	}
	if p.billed == nil {
		p.billed = new(float64)
	}
	*p.billed += max(0, usd)
	p.billedTokens = p.billedTokens.plus(t)
}

// refused is the verdict on an API's error. status is 0 if it is not known.
func (p *progress) refused(status int, message string) verdict {
	v, text := verdict{Kind: statusKind(status), Detail: message}, strings.ToLower(message)
	switch {
	case outOfMoney(message):
		v.Kind = Billing
	case v.Kind != Crash:
	case containsAny(text, "prompt is too long", "context length", "context_length", "context window", "context size",
		"exceeds the maximum number of tokens"):
		return p.tooLong()
	case containsAny(text, "api key", "api-key", "unauthorized", "/login", "token refresh failed"):
		v.Kind = Login
	case containsAny(text, "rate limit", "rate_limit", "usage limit", "too many requests", "resource_exhausted"):
		v.Kind = Limit
	case containsAny(text, "overloaded", "unavailable", "server error", "gateway", "connect", "fetch failed", "timed out",
		"timeout", "socket", "econn", "enotfound"):
		v.Kind = Overload
	}
	return v
}

// outOfMoney tells whether an API's error is a spend cap or a lack of credit. Its status may be that of a bad request or
// of a rate limit.
func outOfMoney(message string) bool {
	return containsAny(strings.ToLower(message), "reached your specified", "reached your api usage limits", "spend cap",
		"spending cap", "credit balance is too low", "insufficient_quota", "insufficient credits",
		"insufficient balance", "billing hard limit", "credits are depleted", "billing to be enabled")
}
