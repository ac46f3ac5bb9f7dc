package plan

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/plan/effect"
)

// This file finds commands in a plan's prose. Which of them become checks is settled in checks.go.

var (
	// soloPrograms are commands even with no argument.
	soloPrograms = wordSet("make pytest tox nox rspec jest vitest tsc mypy pyright phpunit rubocop ctest rake")
	programs     = wordSet(
		"go gofmt golangci-lint staticcheck govulncheck cargo rustc npm npx pnpm yarn bun bunx deno node tsx eslint " +
			"prettier biome playwright cypress mocha turbo nx ng python python3 uv uvx poetry pipenv pdm hatch ruff " +
			"black flake8 pylint isort coverage pre-commit mix elixir rebar3 bundle ruby rails php composer phpstan mvn " +
			"gradle sbt dotnet swift swiftlint xcodebuild flutter dart cmake ninja meson bazel zig stack cabal dune " +
			"lein just task mise sh bash zsh bats shellcheck test [ grep rg ls cat diff cmp jq curl git docker " +
			"docker-compose terraform helm buf sqlc hadolint actionlint yamllint markdownlint mkdocs cd env timeout " +
			"gleam rake sqlite3 psql kubectl alembic")

	commandName = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)
	scriptPath  = regexp.MustCompile(`^(\./|(\.?venv|vendor|node_modules)/\.?bin/|bin/|scripts?/)[\w./-]+$`)
	sourceFile  = regexp.MustCompile(`\.(go|rs|[jt]sx?|exs?|md|json|ya?ml|toml|txt|html|css|sql|lock)$|/$`)
	placeholder = regexp.MustCompile(`<[\w-]+( [\w-]+)*>|(^| )(\.\.\.|…)( |$|["']$)|(^| )\{[a-zA-Z_-]+\}|path/to/`)
	inFolder    = regexp.MustCompile("^\\s*\\(?from `([\\w.][\\w./-]*)/`")
	// shellSign tells a command from a few words of prose.
	shellSign  = regexp.MustCompile(`^(\S+ ){0,2}[a-z.][\w.-]*/[\w.]|\s(--?\w|&&)`)
	runLead    = regexp.MustCompile(`(?i)^run:? `)
	proseWords = wordSet("the a an is are should must all that pass passes succeeds works and with sure not")
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// codeSpan is text in backticks, with the prose between it and its neighbours.
type codeSpan struct {
	before, code, after string
	// rest is all that follows it.
	rest string
}

func codeSpans(text string) iter.Seq[codeSpan] {
	return func(yield func(codeSpan) bool) {
		for {
			open := strings.IndexByte(text, '`')
			if open < 0 {
				return
			}
			rest := strings.TrimLeft(text[open:], "`")
			code, rest, closed := strings.Cut(rest, text[open:len(text)-len(rest)])
			after, _, _ := strings.Cut(rest, "`")
			if !closed || !yield(codeSpan{text[:open], strings.TrimSpace(code), after, rest}) {
				return
			}
			text = rest
		}
	}
}

func withoutCode(text string) string {
	var b strings.Builder
	for span := range codeSpans(text) {
		b.WriteString(span.before + "_")
		text = span.after
	}
	return b.String() + text
}

// introduced says that a span stands where a command would, as in "Builds: `tool build`".
func introduced(s codeSpan) bool {
	before := strings.ToLower(strings.TrimRight(s.before, "* "))
	return strings.Contains(s.code, " ") &&
		(before == "" || strings.HasSuffix(before, ":") || strings.HasSuffix(before, "run"))
}

// introducedTool also wants a verb, for the places where code is as likely as a command.
func introducedTool(s codeSpan) bool { return introduced(s) && effect.HasVerb(s.code) }

// criterionCommands reads a criterion that says how to verify. There a command needs no known tool, nor backticks.
func criterionCommands(text string) []command {
	if strings.Contains(text, "`") {
		return spanCommands(text, func(s codeSpan) bool {
			alone := strings.HasSuffix(strings.TrimRight(s.before, "* "), ":") && strings.Trim(s.rest, ". ") == ""
			return alone || introduced(s) || effect.HasVerb(s.code)
		})
	}
	label, bare := "", text
	if at := strings.LastIndex(text, ": "); at >= 0 && !isCommand(text) {
		label, bare = text[:at+1], text[at+2:]
	}
	bare = runLead.ReplaceAllString(bare, "")
	if readsAsProse(bare) || !mayBeCommand(bare) && !isCommand(bare) {
		return nil
	}
	c := newCommand(bare, label, "")
	switch {
	case isCommand(bare) || shellSign.MatchString(bare):
	case effect.HasVerb(bare):
		c.doubt = "it is not clearly a command"
	default:
		return nil
	}
	return []command{c}
}

// listedCommands reads an entry in a list of commands, where backticks are optional.
func listedCommands(text string) []command {
	if strings.Contains(text, "`") {
		first := true
		return spanCommands(text, func(s codeSpan) bool {
			before := strings.TrimRight(s.before, "* ")
			likely := (first && before == "") || strings.HasSuffix(before, ":") || effect.HasVerb(s.code)
			first = false
			return likely
		})
	}
	label, bare, labelled := strings.Cut(text, ": ")
	if !labelled || isCommand(label) {
		label, bare = "", text
	}
	if bare != "none" && (isCommand(bare) || mayBeCommand(bare)) && !readsAsProse(bare) {
		return []command{newCommand(bare, label, "")}
	}
	return nil
}

func readsAsProse(text string) bool {
	if at := strings.IndexAny(text, `"'#`); at >= 0 {
		text = text[:at]
	}
	return slices.ContainsFunc(strings.Fields(strings.TrimPrefix(text, "make all")),
		func(word string) bool { return proseWords[strings.TrimRight(word, ".,")] })
}

// spanCommands takes the spans that start with a known program, and others where likely says a command belongs.
func spanCommands(text string, likely func(codeSpan) bool) []command {
	var commands []command
	for span := range codeSpans(text) {
		code := strings.TrimPrefix(span.code, "$ ")
		if placed := likely(span); !isCommand(code) && (!placed || !mayBeCommand(code)) {
			continue
		}
		if m := inFolder.FindStringSubmatch(span.rest[:min(len(span.rest), 200)]); m != nil {
			code = "cd " + m[1] + " && " + code
		}
		commands = append(commands, newCommand(code, span.before, span.after))
	}
	return commands
}

// programOf returns the first word of a command that is not an assignment, and the words after it.
func programOf(command string) (program string, args []string) {
	words := strings.Fields(strings.TrimLeft(command, "(! "))
	for len(words) > 1 && strings.Index(words[0], "=") > 0 {
		words = words[1:]
	}
	if len(words) == 0 {
		return "", nil
	}
	return strings.TrimRight(words[0], ";"), words[1:]
}

// isCommand says that s starts with a program that plans are known to run, or with a script.
func isCommand(s string) bool {
	program, args := programOf(s)
	if len(args) > 0 && (args[0] == "=" || args[0] == ":=" || (args[0] == "do" || args[len(args)-1] == "do")) {
		return false
	}
	if scriptPath.MatchString(program) && !sourceFile.MatchString(program) {
		return len(args) > 0 || strings.HasPrefix(program, "./")
	}
	return soloPrograms[program] || (programs[program] && len(args) > 0)
}

// mayBeCommand says that s has the shape of a command, and is not a line of code.
func mayBeCommand(s string) bool {
	program, args := programOf(s)
	if len(args) > 0 && strings.Trim(args[0], "=:!<>+-*/~") == "" && args[0] != "--" {
		return false
	}
	return (commandName.MatchString(program) && !codeWords[program]) || strings.HasSuffix(program, ".sh") ||
		(strings.HasPrefix(program, "/") && strings.Contains(program, "/bin/")) ||
		(scriptFile.MatchString(program) && len(args) > 0)
}

var (
	scriptFile = regexp.MustCompile(`^[\w.-]+/[\w./-]+\.(py|rb|pl)$`)
	codeWords  = wordSet(
		"import from def defp fn func function class const let var type interface struct enum use pub return new " +
			"async await select export package module no not")
)
