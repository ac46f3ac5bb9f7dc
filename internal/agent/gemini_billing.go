package agent

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/tidwall/pretty"

	"github.com/pawl/pawl/internal/environ"
)

// geminiSettings is what bears on billing in Gemini CLI's settings.
type geminiSettings struct {
	Security struct {
		Auth struct {
			Selected string `json:"selectedType"`
		} `json:"auth"`
	} `json:"security"`
	Billing struct {
		Overage string `json:"overageStrategy"`
	} `json:"billing"`
}

const (
	geminiByAccount = "oauth-personal"
	geminiByVertex  = "vertex-ai"
	geminiByKey     = "gemini-api-key"
)

func (gemini) route(_ Choice, env, projects []string) Route {
	var found signs
	selected := false
	for _, path := range geminiSettingsFiles(env, projects) {
		found.parse(path, func(text []byte) bool {
			settings, ok := decode[geminiSettings](pretty.Spec(text)) // it may have comments
			if method := settings.Security.Auth.Selected; method != "" {
				selected = true
				found.add(geminiRoute(method, env))
			}
			if settings.Billing.Overage == "always" {
				found.add(inDoubt(path + " lets Gemini CLI spend AI credits"))
			}
			return ok
		})
	}
	switch {
	case selected: // then the environment has no say
	case environ.Get(env, "GOOGLE_GENAI_USE_GCA") == "true":
		found.add(geminiRoute(geminiByAccount, env))
	case environ.Get(env, "GOOGLE_GENAI_USE_VERTEXAI") == "true":
		found.add(geminiRoute(geminiByVertex, env))
	case environ.Get(env, "GEMINI_API_KEY") != "":
		found.add(geminiRoute(geminiByKey, env))
	case existsIn(geminiHome(env), "oauth_creds.json"): // unless it is selected, a key in any .env file wins
		found.add(inDoubt("Gemini's settings select no way to log in"))
	}
	return found.route("set GEMINI_API_KEY, or use Vertex AI or a Code Assist licence")
}

func geminiSettingsFiles(env, projects []string) []string {
	system := cmp.Or(environ.Get(env, "GEMINI_CLI_SYSTEM_SETTINGS_PATH"),
		filepath.Join(systemDir("gemini-cli", "GeminiCli"), "settings.json"))
	defaults := cmp.Or(environ.Get(env, "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"),
		filepath.Join(filepath.Dir(system), "system-defaults.json"))
	return slices.Concat(within("settings.json", geminiHome(env)), within(".gemini/settings.json", projects...),
		[]string{system, defaults})
}

func geminiRoute(method string, env []string) Route {
	switch {
	case method == geminiByAccount:
		return subscription("Google account with a Code Assist licence")
	case method == geminiByVertex:
		return billedTo("Google Vertex AI")
	case method == geminiByKey && environ.Get(env, "GEMINI_API_KEY") != "":
		return billedTo("API key in GEMINI_API_KEY")
	}
	return billedTo(oneLine(method, maxName) + " in Gemini's settings")
}
