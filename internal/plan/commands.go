package plan

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxCommand is far above any real command, and bounds the shell parser's recursion.
const maxCommand = 4 << 10

var (
	// soloPrograms are commands even with no argument.
	soloPrograms = wordSet("make pytest tox nox rspec jest vitest tsc mypy pyright phpunit rubocop ctest rake")
	programs     = wordSet(
		"go gofmt golangci-lint staticcheck govulncheck cargo rustc npm npx pnpm yarn bun bunx deno node tsx eslint " +
			"prettier biome playwright cypress mocha turbo nx ng python python3 uv uvx poetry pipenv pdm hatch ruff " +
			"black flake8 pylint isort coverage pre-commit mix elixir rebar3 bundle ruby rails php composer phpstan mvn " +
			"gradle sbt dotnet swift swiftlint xcodebuild flutter dart cmake ninja meson bazel zig stack cabal dune " +
			"lein just task mise sh bash zsh bats shellcheck test [ grep rg ls cat diff cmp jq curl git docker " +
			"docker-compose terraform helm buf sqlc hadolint actionlint yamllint markdownlint mkdocs cd env timeout")

	commandName = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)
	scriptPath  = regexp.MustCompile(`^(\./|(\.?venv|vendor|node_modules)/\.?bin/|bin/|scripts?/)[\w./-]+$`)
	sourceFile  = regexp.MustCompile(`\.(go|rs|[jt]sx?|exs?|md|json|ya?ml|toml|txt|html|css|sql|lock)$|/$`)
	placeholder = regexp.MustCompile(`<[\w-]+( [\w-]+)*>|(^| )(\.\.\.|…)( |$|["']$)|(^| )\{[a-zA-Z_-]+\}|path/to/`)
	// notACheck matches what never ends, publishes, or changes the repository.
	notACheck = regexp.MustCompile(
		`(^|[;&|] *)(sudo |git (add|commit|push|pull|checkout|switch|reset|clean|stash|merge|rebase|tag|rm|mv|` +
			`init|clone|restore)\b|(npm|pnpm|yarn|bun|cargo|make|just)( run)? (dev|start|serve|watch|preview|` +
			`storybook|publish|deploy|release)( |$)|mix phx\.server|rails s(erver)?( |$)|iex( |$)|` +
			`(terraform|helm) (apply|destroy|install|upgrade)|docker[ -]compose up$)| --watch(All)?( |$)|[^&]&$`)
	// actsOutside matches what changes a database or a hosted system, or serves until it is stopped.
	actsOutside = regexp.MustCompile(`\bdb[ :](push|reset|drop)\b|\b(migrate reset|ecto\.(reset|drop))\b|` +
		`\b(wrangler|vercel|netlify|firebase|fly|flyctl|cdk|serverless|functions|pages) deploy\b|\brunserver\b| --reload\b|` +
		`(^|[;&|] *|run |-m )(uvicorn|gunicorn) |(^|npx )vite$|\bnext (dev|start)\b|--filter \S+ (run )?(dev|start)$|` +
		`docker[ -]compose up( --build)?$|\bkubectl (apply|delete)\b`)
	serverComment = regexp.MustCompile(`(?i)^\s*#.*(\b(start|run)\w* .*\bserver\b|\bmanual)`)
	inFolder      = regexp.MustCompile("^\\s*\\(?from `([\\w.][\\w./-]*)/`")
	failsAfter    = regexp.MustCompile(
		`(?i)^\W*((should|must|will|now|still|expect(ed|s)?|to|it|and|tests?|the|new|[1-9]\d*)\W+)*(fail(s|ure)?\b|` +
			`errors\b|(exits?|returns?)( with)?( (exit )?(code|status))? (non-?zero|[1-9]\d?\W*$))`)
	failsBefore = regexp.MustCompile(
		`(?i)\b(fails?|failing|red)( (as expected|first|initially|for now|before [^:]*|\(.*\)))?\W*$`)
	negation   = regexp.MustCompile(`(?i)\b(no|not|none|never|nothing|empty|zero|0|without|gone|removed)\b|n't\b`)
	proseWords = wordSet("the a an is are should must all that passes succeeds works and with sure")
	person     = regexp.MustCompile(
		`(?i)^\W*manual(ly)?( (verification|verify|test|testing|check|qa|review|smoke|step)\b|\W*:)|` +
			`[(\[]manual(ly)?\b[^)\]]{0,20}[)\]]|\bmanual(ly)? (verif|test|check|confirm|inspect|review|qa\b|` +
			`smoke|validat)|\b(verif|test|check|confirm|inspect|review|validat)\w* (\S+ ){0,4}(manually|visually|` +
			`by hand|by eye)\b|\bvisual(ly)? (verif|check|confirm|inspect|review)|\bsign-?off (from|by)\b|` +
			`\bhuman (review|approv|verif)|\b(verif(y|ied)|check|confirm|` +
			`test(ed)?) (\S+ ){0,4}(in (the |a )?browser|on (a )?(real|physical) device)\b`)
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

// commandsIn lists what is clearly a command to check with, among the backticked spans of text.
func commandsIn(text string) []string {
	var commands []string
	for line := range strings.Lines(text) {
		commands = append(commands, spanCommands(line, func(codeSpan) bool { return false })...)
	}
	return distinct(commands)
}

// criterionCommands reads a criterion that the plan calls automated. There "Builds: `tool build`" needs no known tool.
func criterionCommands(text string) []string {
	if !strings.Contains(text, "`") {
		if at := strings.LastIndex(text, ": "); at >= 0 {
			text = text[at+2:]
		}
		if isCommand(text) && isCheck(text) && !readsAsProse(text) {
			return []string{text}
		}
	}
	return spanCommands(text, func(s codeSpan) bool {
		before := strings.ToLower(strings.TrimRight(s.before, "* "))
		return strings.Contains(s.code, " ") &&
			(before == "" || strings.HasSuffix(before, ":") || strings.HasSuffix(before, "run"))
	})
}

// listedCommands reads an entry in a list of commands, where backticks are optional.
func listedCommands(text string) []string {
	if strings.Contains(text, "`") {
		first := true
		return spanCommands(text, func(s codeSpan) bool {
			before := strings.TrimRight(s.before, "* ")
			likely := (first && before == "") || strings.HasSuffix(before, ":")
			first = false
			return likely
		})
	}
	if label, rest, ok := strings.Cut(text, ": "); ok && !isCommand(label) {
		text = rest
	}
	if text != "none" && (isCommand(text) || mayBeCommand(text)) && isCheck(text) && !readsAsProse(text) {
		return []string{text}
	}
	return nil
}

func readsAsProse(text string) bool {
	text, _, _ = strings.Cut(strings.ReplaceAll(text, `"`, "'"), "'")
	return slices.ContainsFunc(strings.Fields(text), func(word string) bool { return proseWords[word] })
}

// spanCommands takes the spans that start with a known program, and others where likely says a command belongs.
func spanCommands(text string, likely func(codeSpan) bool) []string {
	var commands []string
	for span := range codeSpans(text) {
		command := strings.TrimPrefix(span.code, "$ ")
		if placed := likely(span); (isCommand(command) || (placed && mayBeCommand(command))) && isCheck(command) &&
			!meantToFail(span) {
			if m := inFolder.FindStringSubmatch(span.rest[:min(len(span.rest), 200)]); m != nil {
				command = "cd " + m[1] + " && " + command
			}
			commands = append(commands, command)
		}
	}
	return commands
}

// meantToFail says that the prose expects a command to exit with an error, as a search that finds nothing does.
func meantToFail(s codeSpan) bool {
	before, after := s.before[max(0, len(s.before)-120):], s.after[:min(len(s.after), 120)]
	if program, _ := programOf(s.code); program == "grep" || program == "rg" || strings.HasPrefix(s.code, "git grep") {
		return !strings.HasPrefix(s.code, "!") && negation.MatchString(before+" "+after)
	}
	return failsAfter.MatchString(after) || (failsBefore.MatchString(before) && !negation.MatchString(before))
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
	return words[0], words[1:]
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
		(strings.HasPrefix(program, "/") && strings.Contains(program, "/bin/"))
}

var codeWords = wordSet(
	"import from def defp fn func function class const let var type interface struct enum use pub return new " +
		"async await select export package module no not rm mv open")

// isCheck says that a command is complete, and fit to run unattended after every task.
func isCheck(command string) bool {
	if len(command) > maxCommand || placeholder.MatchString(command) || notACheck.MatchString(command) ||
		actsOutside.MatchString(command) {
		return false
	}
	_, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	return err == nil
}

// scriptCommands splits a fenced script into checks. A cd or export goes in front of each command after it.
func scriptCommands(script string) []string {
	script = withoutPrompts(script)
	if len(script) > 4*maxCommand {
		return nil
	}
	var statements []string
	if file, err := syntax.NewParser().Parse(strings.NewReader(script), ""); err == nil &&
		!strings.Contains(script, "<<") {
		for _, s := range file.Stmts {
			above := strings.TrimSuffix(script[:s.Pos().Offset()], "\n")
			if !serverComment.MatchString(above[strings.LastIndex(above, "\n")+1:]) {
				statements = append(statements, strings.TrimSuffix(script[s.Pos().Offset():s.End().Offset()], ";"))
			}
		}
	} else if err == nil && len(file.Stmts) > 0 && !placeholder.MatchString(script) {
		return []string{"set -e\n" + script}
	} else {
		statements = slices.DeleteFunc(strings.Split(script, "\n"), func(s string) bool { return !isCommand(s) })
	}
	var commands []string
	setup := ""
	for _, s := range statements {
		program, args := programOf(s)
		switch {
		case !isCheck(s) || program == "" ||
			(program[0] >= 'A' && program[0] <= 'Z' && !strings.Contains(program, "=")):
		case program == "cd" && strings.Contains(s, "&&"):
			// Authors write each such line as if from the repository's root.
			commands = append(commands, setup+s)
		case slices.Contains([]string{"cd", "export", "source", ".", "set", "unset"}, program) ||
			(len(args) == 0 && strings.Contains(program, "=")):
			if strings.HasPrefix(s, "source ") {
				s = "." + strings.TrimPrefix(s, "source") // sh may lack source
			}
			setup += s + " && "
		default:
			commands = append(commands, setup+s)
		}
	}
	return commands
}

// withoutPrompts keeps only the commands of a transcript, in which they follow "$ ".
func withoutPrompts(script string) string {
	var typed []string
	continued := false
	for line := range strings.SplitSeq(script, "\n") {
		if command, ok := strings.CutPrefix(strings.TrimSpace(line), "$ "); ok || continued {
			typed, continued = append(typed, command), strings.HasSuffix(command, `\`)
		}
	}
	if len(typed) == 0 {
		return script
	}
	return strings.Join(typed, "\n")
}

var personHints = []string{"manual", "visual", "by hand", "by eye", "sign", "human", "browser", "device"}

// needsPerson says that a criterion asks for something that only a person can do.
func needsPerson(criterion string) bool {
	lower := strings.ToLower(criterion)
	return slices.ContainsFunc(personHints, func(hint string) bool { return strings.Contains(lower, hint) }) &&
		person.MatchString(withoutCode(criterion))
}
