package effect

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// This file judges the programs that start another by what they start.

var (
	// wrappers run what follows their own flags. Each has those of its flags that take a value.
	wrappers = map[string]set{
		"env": setOf("-u -C"), "time": nil, "nice": setOf("-n"), "exec": nil, "command": nil, "xvfb-run": setOf("-s"),
		"cross-env": nil, "dotenv": setOf("-e"), "c8": nil, "nyc": nil, "corepack": nil,
		"npx": setOf("-p --package -w --workspace --prefix"), "bunx": nil, "pnpx": nil, "uvx": setOf("--from --with"),
		"uv run":     setOf("--with --extra --group --python -p --project --directory --package --env-file"),
		"poetry run": nil, "pipenv run": nil, "pdm run": nil, "hatch run": nil, "pipx run": nil, "rye run": nil,
		"pixi run": setOf("-e"), "conda run": setOf("-n -p --name"), "bundle exec": nil, "composer exec": nil,
		"mise exec": nil, "opam exec": nil, "go tool": nil,
	}
	// scriptVerbs are followed by the name of one of the project's scripts.
	scriptVerbs = setOf("mise:run deno:task composer:run composer:run-script hatch:run pdm:run pipenv:run pixi:run")
	xargsFlags  = setOf("-n -I -P -L -d -s -a")
	dockerFlags = setOf("-f -p -e -v -w -u -l --file --project-name --profile --env --env-file --volume --workdir " +
		"--user --name --network --platform --publish --mount")

	shells       = setOf("sh bash zsh dash ksh")
	interpreters = setOf("python node tsx ts-node ruby php perl lua elixir Rscript pwsh")
	// interpreterFlags take a value that is not the script.
	interpreterFlags = setOf("-r -I -W -X -d --import --require --loader")
	sourceFile       = regexp.MustCompile(`\.(py|[cm]?[jt]sx?|rb|php|pl|lua|exs|sh|ps1)$`)
	shellScriptFlag  = regexp.MustCompile(`^-[a-z]*c$`)
	environmentFile  = regexp.MustCompile(`(^|/)(activate|\.env(\.test|\.local)?|env|nvm\.sh)$`)
	// onlyImports matches Python that shows no more than that modules load.
	onlyImports = regexp.MustCompile(`^(\s*((from [\w.]+ )?import [\w., *]+|print\([\w.'" ,]*\))\s*(;|\n|$))+$`)
)

func (c call) asWrapper() (verifies, known bool) {
	verb, rest := c.verb()
	if scriptVerbs[c.name+":"+verb] && c.with(rest).toolVerifies() {
		return true, true
	}
	if valued, wraps := wrappers[c.name+" "+verb]; wraps {
		return c.startsAny(afterFlags(rest, valued)), true
	}
	if valued, wraps := wrappers[c.name]; wraps {
		lookup := c.name == "command" && slices.Contains(c.args, "-v") || c.name == "env" && len(c.args) == 0
		return lookup || c.starts(afterFlags(c.args, valued)), true
	}
	switch {
	case c.name == "timeout":
		words := afterFlags(c.args, setOf("-k -s"))
		return len(words) > 0 && c.starts(words[1:]), true
	case c.name == "xargs":
		return c.starts(append(slices.Clip(afterFlags(c.args, xargsFlags)), unknown)), true
	case c.name == "." || c.name == "source":
		return len(c.args) > 0 && (environmentFile.MatchString(c.args[0]) || scriptVerifies(c.args[0], c.args[1:])), true
	case c.name == "go" && verb == "run":
		words := afterFlags(rest, setOf("-tags"))
		return len(words) > 0 && c.starts(append([]string{path.Base(words[0])}, words[1:]...)), true
	case c.name == "coverage" && verb == "run":
		return call{"python", rest, c.depth}.interpreterVerifies(), true
	case c.name == "docker" || c.name == "podman" || c.name == "docker-compose":
		return c.containerVerifies(), true
	case shells[c.name]:
		return c.shellVerifies(), true
	case interpreters[c.name]:
		return c.interpreterVerifies(), true
	}
	return false, false
}

// startsAny is starts for a wrapper that also runs source files.
func (c call) startsAny(words []string) bool {
	if len(words) > 0 && sourceFile.MatchString(words[0]) {
		return c.runsFile(words)
	}
	return c.starts(words)
}

// runsFile judges a source file and its arguments.
func (c call) runsFile(words []string) bool {
	if len(words) == 0 {
		return false // the script comes on stdin
	}
	if toolFolder.MatchString(words[0]) {
		return c.starts(words)
	}
	return c.starts(append([]string{"./" + words[0]}, words[1:]...))
}

func (c call) shellVerifies() bool {
	words := afterFlags(c.args, setOf("-o -eo -euo"))
	flags := c.with(c.args[:len(c.args)-len(words)])
	switch {
	case slices.Contains(flags.args, "-n"):
		return true
	case flags.has(shellScriptFlag):
		return len(words) > 0 && doubtIn(words[0], c.depth) == ""
	}
	return !slices.Contains(flags.args, "-s") && c.runsFile(words)
}

func (c call) interpreterVerifies() bool {
	words := afterFlags(c.args, interpreterFlags)
	flags := c.with(c.args[:len(c.args)-len(words)])
	given := func(names string) bool { return setOf(names).hasAny(flags.args) }
	switch {
	case flags.hasActingFlag():
		return false
	case c.name == "python" && given("-m"):
		return len(words) > 0 && (words[0] == "build" || c.starts(words))
	case c.name == "python" && given("-c"):
		return len(words) > 0 && onlyImports.MatchString(words[0])
	case given("--test --check") || c.name == "php" && given("-l") || c.name != "pwsh" && c.name != "php" && given("-c"):
		return !c.hasActingFlag()
	case len(words) > 0 && strings.ContainsAny(words[0], " (;") || given("-e -p -i -S -pi -pe --eval"):
		return false // code, not a file
	}
	return c.runsFile(words)
}

// containerVerifies judges docker by its verb, and by the command that it starts in a container.
func (c call) containerVerifies() bool {
	words := afterFlags(c.args, dockerFlags)
	if len(words) > 0 && (words[0] == "compose" || words[0] == "buildx") {
		c.name, words = "docker-compose", afterFlags(words[1:], dockerFlags)
	}
	if len(words) == 0 || words[0] != "run" && words[0] != "exec" {
		return c.with(words).toolVerifies()
	}
	inside := afterFlags(words[1:], dockerFlags)
	own := words[:len(words)-len(inside)]
	if len(inside) == 0 || slices.ContainsFunc(own, func(flag string) bool {
		return flag == "-d" || flag == "--detach" || strings.HasPrefix(flag, "--entrypoint")
	}) {
		return false
	}
	if len(inside) == 1 {
		return examining[inside[0]] // a service that is named for what it does
	}
	return c.starts(inside[1:])
}
