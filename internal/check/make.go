package check

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/glob"
	"github.com/pawl/pawl/internal/textutil"
)

// testTargets are the usual names of the target that runs the tests. GNU projects call it check.
var testTargets = []string{"test", "tests", "check"}

// recursion matches a recipe that starts another make.
var recursion = regexp.MustCompile(`(?m)^\t.*(\$[({]MAKE[)}]|\bg?make\s)`)

// detectMake finds `make test`. A Makefile below one that has it, and starts other makes, is taken to be run by it.
func detectMake(t *tree) []project {
	var projects []project
	var recursive []string
	for _, dir := range t.dirsWith(makefileNames...) {
		if slices.ContainsFunc(recursive, func(outer string) bool { return within(outer, dir) }) {
			continue
		}
		text := t.makefileText(dir)
		m, p := parseMakefile(text), project{dir: dir}
		goal := ""
		if i := slices.IndexFunc(testTargets, func(name string) bool { return m.rules[name] != nil }); i >= 0 {
			goal = testTargets[i]
			p.tests = []string{"make " + goal}
		} else if m.unexpanded {
			p.omitted = []string{path.Join(dir, t.first(dir, makefileNames...))}
		}
		for _, target := range m.unreached(goal) {
			p.omitted = append(p.omitted, Check{Run: "make " + textutil.Quote(target), Dir: dir}.String())
		}
		if goal != "" && recursion.MatchString(text) {
			recursive = append(recursive, dir)
		}
		projects = append(projects, p)
	}
	return projects
}

// makefileText is a folder's Makefile, with all the tracked files that it includes.
func (t *tree) makefileText(dir string) string {
	var text strings.Builder
	variables := makefile{variables: map[string]string{}}
	for names, i := []string{t.first(dir, makefileNames...)}, 0; i < len(names); i++ {
		part := t.read(dir, names[i])
		text.WriteString(part + "\n")
		m := parseMakefile(part)
		maps.Copy(variables.variables, m.variables)
		for _, include := range m.includes {
			for _, name := range t.matching(dir, strings.TrimRight(variables.expand(include), ")")) {
				if !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return text.String()
}

// matching returns the names, from dir, that a pattern stands for.
func (t *tree) matching(dir, pattern string) []string {
	if !strings.ContainsAny(pattern, "*?[") {
		return []string{path.Clean(pattern)}
	}
	var names []string
	for _, file := range t.under(dir) {
		if glob.Exact(pattern, relative(dir, file)) {
			names = append(names, relative(dir, file))
		}
	}
	return names
}

// unreached names the targets that test or lint, and that the goal does not lead to.
func (m makefile) unreached(goal string) []string {
	left := maps.Clone(m.rules)
	for wanted := []string{goal}; len(wanted) > 0; wanted = wanted[1:] {
		if rule := left[wanted[0]]; rule != nil {
			delete(left, wanted[0])
			wanted = append(wanted, rule.needs...)
			for _, line := range slices.Concat(rule.recipes...) {
				if recursion.MatchString("\t" + line) {
					wanted = append(wanted, strings.Fields(line)...)
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(left)), func(name string) bool {
		return !verifies.MatchString(name) || variant.MatchString(name) || strings.ContainsAny(name, "./%")
	})
}
