package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// project is what one ecosystem finds in one folder. A workspace is one project.
type project struct {
	dir string
	// quick are build and lint, which the smallest task must leave green.
	quick []string
	tests []string
	// final is the whole suite, where tests is only a part of it.
	final []string
	// setup are commands to run in order, again whenever one of locks changes.
	setup []string
	locks []string
	// omitted are the commands, from the root, that look like checks and are not run.
	omitted []string
}

var ecosystems = []func(*tree) []project{detectGo, detectNode, detectPython, detectRust, detectElixir, detectJava, detectRuby, detectDotnet,
	detectPHP, detectCMake, detectMake}

func projects(root string, files []string) []project {
	t := newTree(root, files)
	var all []project
	for _, detect := range ecosystems {
		all = append(all, detect(t)...)
	}
	if len(t.tooLarge) > 0 {
		why := fmt.Sprintf("%s is larger than the %d MB that detection reads", t.tooLarge[0], manifestLimit>>20)
		all = append(all, project{dir: ".", quick: []string{refusal(why)}})
	}
	return all
}

// refusal stands in for a check that cannot be detected. It is red on the base, so that no work starts without it.
func refusal(why string) string {
	return "echo " + textutil.Quote("pawl: "+why+"; name the checks with --check or in pawl.yaml") + " && exit 1"
}

// testProject matches the manifest of a folder of tests, which may need a browser or a server.
var testProject = regexp.MustCompile(
	`^(.*/)?tests?/([^/]+/)?(go\.mod|package\.json|pyproject\.toml|Cargo\.toml|mix\.exs)$`)

// Omitted lists what looks like a test, lint or build and is not among the checks that Detect chooses: commands, and
// the manifests of projects of tests.
func Omitted(root string, files []string) []string {
	var omitted []string
	for _, p := range projects(root, files) {
		omitted = append(omitted, p.omitted...)
	}
	for _, file := range files {
		if found := testProject.FindStringSubmatch(file); found != nil && !aside.MatchString(found[1]+found[2]) {
			omitted = append(omitted, file)
		}
	}
	return omitted
}

// Detect chooses checks from the manifests among files, the tracked paths under root. With rows, tasks are too small
// to leave a suite green, so tests wait for the phase's end wherever a task has another check.
func Detect(root string, files []string, rows bool) Set {
	found := projects(root, files)
	built := map[string]bool{}
	var set Set
	for _, p := range found {
		built[p.dir] = built[p.dir] || len(p.quick) > 0
		set.Task = append(set.Task, p.checks(p.quick, true)...)
	}
	for _, p := range found {
		if rows && built[p.dir] {
			set.Phase = append(set.Phase, p.checks(p.tests, true)...)
		} else {
			set.Task = append(set.Task, p.checks(p.tests, true)...)
		}
		set.Final = append(set.Final, p.checks(p.last(), false)...)
	}
	return set
}

// last is what runs at the plan's end. A subproject can be broken from outside its folder, which scoping would miss.
func (p project) last() []string {
	switch {
	case len(p.final) > 0 || p.dir == ".":
		return p.final
	case len(p.tests) > 0:
		// Tests may need what the build leaves, and in this worktree scoping may have skipped it.
		return slices.Concat(p.quick, p.tests)
	}
	return p.quick
}

func (p project) checks(commands []string, scoped bool) []Check {
	var checks []Check
	for _, command := range commands {
		c := Check{Run: command, Detected: true}
		if p.dir != "." {
			c.Dir = p.dir
		}
		if p.dir != "." && scoped {
			c.Paths = []string{globEscaper.Replace(p.dir) + "/**"}
		}
		checks = append(checks, c)
	}
	return checks
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)
