package agent

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/pretty"

	"github.com/pawl/pawl/internal/environ"
)

// opencode is OpenCode.
type opencode struct{}

// opencodeOverlay holds settings that are laid over the user's.
const opencodeOverlay = "OPENCODE_CONFIG_CONTENT"

func (opencode) name() string { return "opencode" }

func (opencode) models() (string, []string) { return "", nil }

func (opencode) invoke(l Launch) invocation {
	// Of the rules that match, the last counts. What a sub-agent spends is in no event, so there are none.
	const reading = `"*":"deny","invalid":"allow","read":"allow","glob":"allow","grep":"allow","list":"allow",` +
		`"todowrite":"allow","skill":"allow","external_directory":"allow"`
	rules := reading
	switch l.Access {
	case Full:
		rules = `"task":"deny"`
	case Edit:
		rules += `,"edit":{"*":"allow","../*":"deny"}`
	default:
	}
	// The rules are those of an agent of pawl's own, as the user's rules for a built-in one win over general ones.
	var overlay, agents map[string]json.RawMessage
	_ = json.Unmarshal(pretty.Spec([]byte(environ.Get(l.Env, opencodeOverlay))), &overlay) // most often there is none
	_ = json.Unmarshal(overlay["agent"], &agents)
	overlay, agents = orEmpty(overlay), orEmpty(agents)
	agents["pawl"] = json.RawMessage(`{"mode":"primary","permission":{` + rules + `}}`)
	overlay["agent"], _ = json.Marshal(agents)
	overlay["snapshot"] = json.RawMessage("false") // pawl keeps the work itself
	settings, _ := json.Marshal(overlay)

	// With no title, it would pay for one. Only its log names the model, and shows that a request has failed.
	argv := []string{"opencode", "run", "--format", "json", "--auto", "--agent", "pawl", "--title", "pawl",
		"--print-logs", "--log-level", "INFO"}
	if l.Choice.Model != "" {
		argv = append(argv, "--model="+l.Choice.Model)
	}
	return invocation{argv: append(argv, l.Choice.Args...), env: []string{opencodeOverlay + "=" + string(settings)}}
}

// prepare gives each folder of settings the .gitignore that the CLI would. It crashes if that is missing from a folder
// that the sandbox keeps read-only. What fails here shows then.
func (opencode) prepare(l Launch, _ *invocation) error {
	if l.Sandbox == nil {
		return nil
	}
	for _, place := range [][2]string{{opencodeConfig(l.Env), "."}, {environ.Get(l.Env, "OPENCODE_CONFIG_DIR"), "."},
		{environ.Get(l.Env, "HOME"), ".opencode"}, {l.Cwd, ".opencode"}} {
		root, err := os.OpenRoot(place[0])
		if err != nil {
			continue
		}
		if file, err := root.OpenFile(place[1]+"/.gitignore", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_, _ = file.WriteString("node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n")
			_ = file.Close()
		}
		_ = root.Close()
	}
	return nil
}

func orEmpty(object map[string]json.RawMessage) map[string]json.RawMessage {
	if object == nil {
		return map[string]json.RawMessage{}
	}
	return object
}

// opencodeDir returns its folder in one of the XDG folders, or "".
func opencodeDir(env []string, variable, usual string) string {
	if dir := configDir(env, variable, usual); dir != "" {
		return filepath.Join(dir, "opencode")
	}
	return ""
}

func opencodeData(env []string) string   { return opencodeDir(env, "XDG_DATA_HOME", ".local/share") }
func opencodeConfig(env []string) string { return opencodeDir(env, "XDG_CONFIG_HOME", ".config") }
func opencodeCache(env []string) string  { return opencodeDir(env, "XDG_CACHE_HOME", ".cache") }

func (opencode) footprint(c Choice, env []string) footprint {
	f := footprint{home: opencodeData(env), login: "auth.json", private: opencodeSettingsFiles(opencodeConfig(env)),
		Needs: opencodeSetup(c, env, nil).needs(env)}
	f.Env, f.Hosts = append(f.Env, "OPENCODE_*"), append(f.Hosts, "models.dev", "models.opencode.ai")
	f.scratch = []string{opencodeCache(env), opencodeDir(env, "XDG_STATE_HOME", ".local/state")}
	f.settings = opencodeConfig(env)
	return f
}

func opencodeSettingsFiles(dirs ...string) (paths []string) {
	for _, dir := range dirs {
		paths = slices.Concat(paths, within("config.json", dir), within("opencode.json", dir), within("opencode.jsonc", dir))
	}
	return paths
}

// opencodeProvider is an entry of its settings, or of its catalogue.
type opencodeProvider struct {
	Options struct {
		URL string `json:"baseURL"`
		Key string `json:"apiKey"`
	} `json:"options"`
	Models map[string]struct {
		Cost  *struct{} `json:"cost"`
		Limit struct {
			Context int64 `json:"context"`
			Input   int64 `json:"input"`
		} `json:"limit"`
	} `json:"models"`
}

func (p opencodeProvider) own() ownProvider {
	own := ownProvider{url: p.Options.URL, key: p.Options.Key, models: map[string]modelFacts{}}
	for name, m := range p.Models {
		own.models[name] = modelFacts{window: cmp.Or(m.Limit.Input, m.Limit.Context), priced: m.Cost != nil}
	}
	return own
}

func opencodeSetup(c Choice, env, projects []string) *providerSetup {
	s := &providerSetup{}
	read := func(text []byte) bool {
		settings, ok := decode[struct {
			Model     string                      `json:"model"`
			Providers map[string]opencodeProvider `json:"provider"`
		}](pretty.Spec(text))
		s.choose(settings.Model)
		for name, provider := range settings.Providers {
			s.define(name, provider.own())
		}
		return ok
	}
	for _, path := range slices.Concat(opencodeSettingsFiles(opencodeConfig(env)), []string{environ.Get(env, "OPENCODE_CONFIG")},
		within("opencode.json", projects...), within("opencode.jsonc", projects...),
		opencodeSettingsFiles(within(".opencode", projects...)...),
		opencodeSettingsFiles(environ.Get(env, "OPENCODE_CONFIG_DIR"), systemDir("opencode", "opencode"))) {
		s.found.parse(path, read)
	}
	read([]byte(environ.Get(env, opencodeOverlay)))
	if named := append(flagValues(c.Args, "--model", "-m"), c.Model); strings.Join(named, "") != "" {
		s.chosen = nil
		for _, model := range named {
			s.choose(model)
		}
	}
	s.readLogins(opencodeData(env))
	return s
}

func (opencode) route(c Choice, env, projects []string) Route {
	return opencodeSetup(c, env, projects).route(env, "run `opencode auth login` or set a provider's API key")
}

// opencodeFacts looks a model up in the settings, then in the catalogue that the CLI keeps.
func opencodeFacts(l Launch, provider, model string) modelFacts {
	own := opencodeSetup(l.Choice, l.Env, []string{l.Cwd}).facts(provider, model)
	catalogue, _ := decode[map[string]opencodeProvider](readIn(opencodeCache(l.Env), "models.json"))
	listed := catalogue[provider].own().models[model]
	return modelFacts{window: cmp.Or(own.window, listed.window, usualWindow(model)), priced: own.priced || listed.priced}
}
