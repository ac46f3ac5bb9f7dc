package check

import (
	"slices"
	"strings"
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
}

var ecosystems = []func(*tree) []project{detectGo, detectNode, detectPython, detectRust, detectElixir, detectMake}

func projects(root string, files []string) []project {
	t := newTree(root, files)
	var all []project
	for _, detect := range ecosystems {
		all = append(all, detect(t)...)
	}
	return all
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
