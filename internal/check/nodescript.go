package check

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/glob"
)

var (
	// placeholder matches a script that runs nothing, such as the one that `npm init` writes.
	placeholder = regexp.MustCompile(`^\s*((echo\s[^&|;$\n]*|true|exit 0)(&&|;)?\s*)*$|` +
		`^\s*echo\s[^&|;\n]*no test specified[^&|;\n]*(&&|;)\s*exit 1\s*$`)
	watchFlag  = regexp.MustCompile(`\s--watch(All)?(=true)?(\s|$)`)
	watchShort = regexp.MustCompile(`\b((?:tsc|mocha|vitest|ava|rollup)\b[^&|;]*?)\s-w(\s|$)`)
	watchVerb  = regexp.MustCompile(`\b(vitest|cypress) (watch|dev|open)\b`)
	// watchWrapper matches the programs that run a command on each change. One group has the command.
	watchWrapper = regexp.MustCompile(`\b(?:nodemon\s[^&|;]*?(?:--exec|-x)|chokidar\s[^&|;]*?(?:--command|-c)|` +
		`onchange\s[^&|;]*?--)\s+(?:"([^"]*)"|'([^']*)'|([^&|;]*))[^&|;]*`)
	watchNode = regexp.MustCompile(`(^|[&;]\s*)nodemon(\s+[^-\s])`)
	// heedsCI matches the runners that neither watch nor write snapshots when CI is set.
	heedsCI = regexp.MustCompile(`\b(vitest|jest)\b|(-scripts|craco|rewired) test`)
	// runsScript matches a call of another script, with its name.
	runsScript = regexp.MustCompile(`\b(?:(?:npm|bun) run|(?:pnpm|yarn)(?: run)?) ([\w:.-]+)\s*($|&&|;)`)
)

// unwatched is the script without its watch mode.
func unwatched(script string) string {
	script = watchWrapper.ReplaceAllString(script, "$1$2$3 ")
	script = watchNode.ReplaceAllString(script, "${1}node$2")
	script = watchVerb.ReplaceAllString(strings.ReplaceAll(script, "tsx watch ", "tsx "), "$1 run")
	return watchShort.ReplaceAllString(watchFlag.ReplaceAllString(script, "$3"), "$1$2")
}

// once is a script without watch mode, also in the scripts that it calls.
func (p nodePackage) once(script string) string {
	return runsScript.ReplaceAllStringFunc(unwatched(script), func(text string) string {
		found := runsScript.FindStringSubmatch(text)
		if called := p.Scripts[found[1]]; unwatched(called) != called {
			return "(" + unwatched(called) + ") " + found[2]
		}
		return text
	})
}

// watches reports whether a script still starts a program that never ends.
func watches(script string) bool {
	return slices.ContainsFunc(calls(script, "."), func(c call) bool {
		return slices.Contains([]string{"nodemon", "onchange", "chokidar"}, c.program())
	})
}

// command returns how to run the first of the named scripts, and its name if it runs as it stands. One that needs no
// change comes first.
func (p nodePackage) command(tool nodeTool, names []string) (command, name string) {
	endless := ""
	for _, name := range names {
		script := p.Scripts[name]
		if placeholder.MatchString(script) {
			continue
		}
		once, ci := p.once(script), ""
		if heedsCI.MatchString(once) {
			ci = "CI=true "
		}
		switch {
		case watches(once):
			endless = name
		case once != script && command == "":
			command = `export ` + ci + `PATH="$PWD/node_modules/.bin:$PATH" && ` + p.withHooks(tool, name, once)
		case once != script:
		case strings.HasPrefix(script, "ng test") && !strings.Contains(script, "watch"):
			return p.withHooks(tool, name, tool.exec+" "+script+" --watch=false"), ""
		default:
			return ci + tool.script(name), name
		}
	}
	if command == "" && endless != "" {
		return refusal("the script " + endless + " only watches for changes, and would never end"), ""
	}
	return command, ""
}

// withHooks puts around a script's command what the package manager would run before and after it.
func (p nodePackage) withHooks(tool nodeTool, name, command string) string {
	command = strings.TrimSpace(command)
	if p.Scripts["pre"+name] != "" {
		command = tool.script("pre"+name) + " && " + command
	}
	if p.Scripts["post"+name] != "" {
		command += " && " + tool.script("post"+name)
	}
	return command
}

// verifies matches the names of the scripts and make targets that test, lint or build.
var verifies = regexp.MustCompile(`^(tests?|lint|check|typecheck|build|e2e|spec)([:_-]|$)`)

// variant matches the names of those that run another in a different way, or are no check at all.
var variant = regexp.MustCompile(`[:_-](watch|fix|write|debug|ui|dev|open|update\w*|cov\w*|ci|run|prod\w*|clean)$`)

// unreached names the package's tests, lints and builds that none of the commands, run in dir, leads to.
func (p nodePackage) unreached(dir string, commands []string) []string {
	var wanted []string
	follow := func(command, dir string) {
		for _, c := range calls(command, dir) {
			wanted = append(wanted, c.scripts(p.dir)...)
		}
	}
	for _, command := range commands {
		follow(command, dir)
	}
	left := maps.Clone(p.Scripts)
	for ; len(wanted) > 0; wanted = wanted[1:] {
		for name, script := range left {
			if glob.Exact(wanted[0], name) { // npm-run-all takes patterns
				delete(left, name)
				follow(script, p.dir)
				wanted = append(wanted, "pre"+name, "post"+name)
			}
		}
	}
	all := strings.Join(commands, "\n")
	return slices.DeleteFunc(slices.Sorted(maps.Keys(left)), func(name string) bool {
		return !verifies.MatchString(name) || variant.MatchString(name) || placeholder.MatchString(left[name]) ||
			strings.Contains(all, strings.TrimSpace(p.once(left[name])))
	})
}
