package check

import (
	"path"
	"regexp"
	"slices"
)

var (
	usesCredo = regexp.MustCompile(`(?m)^[^#\n]*\{\s*:credo\b`)
	appsPath  = regexp.MustCompile(`(?m)^[^#\n]*apps_path:\s*(?:"([^"]*)")?`)
)

func detectElixir(t *tree) []project {
	var projects []project
	var umbrellas []string
	for _, dir := range t.dirsWith("mix.exs") {
		if slices.ContainsFunc(umbrellas, func(umbrella string) bool { return within(umbrella, dir) }) {
			continue
		}
		manifest := t.read(dir, "mix.exs")
		if found := appsPath.FindStringSubmatch(manifest); found != nil {
			umbrellas = append(umbrellas, path.Join(dir, found[1]))
		}
		p := project{
			dir: dir,
			// --stale runs the tests that depend on a module that changed since they last passed.
			tests: []string{"mix test --stale"},
			final: []string{"mix test"},
			setup: t.hide(dir, "_build"),
			locks: t.present(dir, "mix.exs", "mix.lock"),
		}
		if t.has(dir, ".formatter.exs") {
			p.quick = append(p.quick, "mix format --check-formatted")
		}
		p.quick = append(p.quick, "mix compile --warnings-as-errors")
		if usesCredo.MatchString(manifest) {
			p.tests = append(p.tests, "mix credo")
		}
		if t.has(dir, "mix.lock") {
			p.setup = slices.Concat(p.setup, t.hide(dir, "deps"), []string{"mix deps.get --check-locked"})
		} else if t.ignores(dir, "mix.lock") { // or else deps.get would write a lock file for git to find
			p.setup = slices.Concat(p.setup, t.hide(dir, "deps"), []string{"mix deps.get"})
		}
		projects = append(projects, p)
	}
	return projects
}
