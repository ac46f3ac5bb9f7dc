package check

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// testFile matches the names that runners take for tests.
	testFile = regexp.MustCompile(`(^|/)test_[^/]+\.(py|rb|c|cpp)$|_(test|spec)\.(go|py|exs|rb|rs|c|cc|cpp|[jt]s)$|` +
		`\.(test|spec)\.[cm]?[jt]sx?$|Tests?\.(java|kt|cs|php|swift)$`)
	interpreter = regexp.MustCompile(`^(python[0-9.]*|node|tsx|ts-node|ruby|perl|php|lua|elixir|Rscript|pwsh)$`)
	// installed matches the folders of programs that set-up or a build puts there.
	installed  = regexp.MustCompile(`(^|/)(node_modules|\.?venv|target|_build)/`)
	scriptFile = regexp.MustCompile(`\.(go|[cm]?[jt]s|exs)$`)
)

// Scripts lists the files, from the repository's root, that the checks run as scripts. The files that they test or
// read are not among them, nor are a Makefile and package.json: tasks must edit those, so Weakened guards them.
func Scripts(checks []Check) []string {
	var scripts []string
	for _, c := range checks {
		for _, started := range c.calls() {
			file := started.resolve(started.script())
			if file != "" && file != "." && !installed.MatchString(file) && !Guarded(file) &&
				!strings.Contains(file, filesMark) && !slices.Contains(scripts, file) {
				scripts = append(scripts, file)
			}
		}
	}
	return scripts
}

// script is the file that the call runs, as the command spells it, or "".
func (c call) script() string {
	first := func(operands []string) string { return append(operands, "")[0] }
	switch program := c.program(); {
	case slices.Contains(shells, program):
		return first(c.operands("-o", "-eo", "-euo"))
	case c.args[0] == "." || program == "source":
		return first(c.operands())
	case interpreter.MatchString(program):
		return c.interpreted()
	case slices.Contains([]string{"go", "deno", "bun", "mix"}, program):
		operands := c.operands("-tags")
		if first(operands) == "run" {
			operands = operands[1:]
		}
		if file := first(operands); scriptFile.MatchString(file) && !testFile.MatchString(file) {
			return file
		}
	case strings.Contains(c.args[0], "/"):
		return c.args[0]
	}
	return ""
}

func (c call) interpreted() string {
	withValue := []string{"-W", "-X", "-I", "-r", "--require", "--import", "--loader"}
	noScript := []string{"-m", "-c", "-e", "-p", "-l", "--eval", "--print", "--test", "--check", "--run", "-"}
	for i := 1; i < len(c.args); i++ {
		switch arg := c.args[i]; {
		case slices.Contains(noScript, arg):
			return ""
		case slices.Contains(withValue, arg) && (arg != "-I" || !strings.HasPrefix(c.program(), "python")):
			i++
		case strings.HasPrefix(arg, "-"):
		case testFile.MatchString(path.Base(arg)):
			return "" // tasks add to their tests; proof finds what they take away
		default:
			return arg
		}
	}
	return ""
}
