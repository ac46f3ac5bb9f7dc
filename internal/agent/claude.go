package agent

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/sandbox"
)

// claude is Claude Code.
type claude struct{}

const (
	claudeReadTools = "Read,Glob,Grep"
	claudeEditTools = claudeReadTools + ",Edit,Write,NotebookEdit"
	claudeFullTools = claudeEditTools + ",Bash,Monitor,WebFetch,WebSearch,Task,Agent,Skill"
	// claudeReportTool is the tool that --json-schema adds.
	claudeReportTool = "StructuredOutput"
	claudeRetries    = "CLAUDE_CODE_MAX_RETRIES"
)

func (claude) name() string { return "claude" }

func (claude) models() (string, []string) {
	return anthropic, []string{"default", "best", "fable", "opus", "opusplan", "sonnet", "haiku"}
}

func (claude) invoke(l Launch) invocation {
	argv := []string{"claude", "-p", "--output-format", "stream-json", "--verbose",
		"--json-schema", reportSchema(false, l.Conventional)}
	switch l.Access {
	case Full:
		// Not bypassPermissions: that refuses to start as root, and an organisation can turn it off.
		argv = append(argv, "--permission-mode", "dontAsk", "--allowedTools", claudeFullTools,
			"--disallowedTools", "EnterWorktree")
	case Edit:
		// --tools removes the rest, so no allow rule in the user's settings brings the shell back.
		argv = append(argv, "--permission-mode", "acceptEdits", "--tools", claudeEditTools,
			"--allowedTools", claudeReadTools, "--strict-mcp-config")
	default:
		argv = append(argv, "--permission-mode", "dontAsk", "--tools", claudeReadTools,
			"--allowedTools", claudeReadTools, "--strict-mcp-config")
	}
	if l.Sandbox != nil {
		argv = append(argv, "--settings", `{"sandbox":{"enabled":false}}`)
	}
	if l.MaxTurns > 0 {
		argv = append(argv, "--max-turns", strconv.Itoa(l.MaxTurns))
	}
	if l.BudgetUSD > 0 {
		argv = append(argv, "--max-budget-usd", strconv.FormatFloat(max(l.BudgetUSD, 1e-6), 'f', 6, 64))
	}
	if l.Choice.Model != "" {
		argv = append(argv, "--model="+l.Choice.Model)
	}
	// Else an @path in anyone's text would have that file attached.
	in := invocation{argv: append(argv, l.Choice.Args...), env: []string{"CLAUDE_CODE_DISABLE_FILE_MENTIONS=1"}}
	// Three retries ride out a fault of a few seconds. The CLI's own ten take three minutes.
	if environ.Get(l.Env, claudeRetries) == "" {
		in.env = append(in.env, claudeRetries+"=3")
	}
	return in
}

func (claude) footprint(_ Choice, env []string) footprint {
	f := footprint{
		home:     claudeHome(env),
		variable: "CLAUDE_CONFIG_DIR", login: ".credentials.json",
		private: within(".claude.json", configDir(env, "CLAUDE_CONFIG_DIR", "")),
		state:   strings.Fields("projects/"),
		obeyed:  strings.Fields("settings.json CLAUDE.md agents/ commands/ skills/ rules/ hooks/ plugins/"),
		others:  strings.Fields("settings.local.json .claude.json keybindings.json output-styles local"),
		Needs: sandbox.Needs{Env: []string{"ANTHROPIC_*", "CLAUDE_CODE_*"},
			Hosts: []string{"api.anthropic.com", "console.anthropic.com", "platform.claude.com", "claude.ai"}},
	}
	settings, _ := decode[claudeSettings](readIn(f.home, "settings.json"))
	for name, value := range settings.Env {
		env = append(slices.Clip(env), name+"="+strings.Trim(string(value), `"`))
	}
	f.Hosts = append(f.Hosts, baseURLs(env, "ANTHROPIC_")...)
	uses := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return enabled(env, "CLAUDE_CODE_USE_"+name) })
	}
	if uses("BEDROCK", "MANTLE", "ANTHROPIC_AWS") {
		f.Needs = f.Plus(amazon(env))
	}
	if uses("VERTEX", "ANTHROPIC_GOOGLE_CLOUD") {
		f.Needs = f.Plus(googleCloud(env))
	}
	if uses("FOUNDRY") {
		f.Needs = f.Plus(azure(env))
	}
	return f
}

var claudeSmallWindow = regexp.MustCompile(`claude-(3|(haiku|sonnet)-4|opus-4($|-[0-6]|@))`)

// claudeWindow is a model's context window. The stream tells it only with the result, which is too late.
func claudeWindow(model string, env []string) int64 {
	small := claudeSmallWindow.MatchString(model) && !strings.HasSuffix(model, "[1m]")
	if small || enabled(env, "CLAUDE_CODE_DISABLE_1M_CONTEXT") {
		return 200_000
	}
	return 1_000_000
}
