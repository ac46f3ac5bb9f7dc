package check

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

var lineComment = regexp.MustCompile(`//.*`)

func detectGo(t *tree) []project {
	var projects []project
	modules, workspaces := t.allDirsWith("go.mod"), t.dirsWith("go.work")
	for _, dir := range workspaces {
		used := strings.Fields(lineComment.ReplaceAllString(t.read(dir, "go.work"), ""))
		var patterns []string
		modules = slices.DeleteFunc(modules, func(module string) bool {
			member := slices.ContainsFunc(used, func(word string) bool {
				return within(dir, module) && path.Join(dir, strings.Trim(word, `"()`)) == module &&
					strings.Trim(word, "()") != ""
			})
			if member {
				patterns = append(patterns, textutil.Quote("./"+path.Join(relative(dir, module), "...")))
			}
			return member
		})
		if len(patterns) > 0 {
			projects = append(projects, goProject(t, dir, "go", strings.Join(patterns, " ")))
		}
	}
	for _, dir := range slices.DeleteFunc(modules, aside.MatchString) {
		program := "go"
		if slices.ContainsFunc(workspaces, func(workspace string) bool { return within(workspace, dir) }) {
			program = "GOWORK=off go" // go refuses a module that the workspace above it leaves out
		}
		projects = append(projects, goProject(t, dir, program, "./..."))
	}
	return projects
}

func goProject(t *tree, dir, program, packages string) project {
	guard := ""
	if !slices.ContainsFunc(t.under(dir), func(file string) bool { return path.Ext(file) == ".go" }) {
		// vet and test fail in a module that has no package yet.
		guard = `[ -z "$(` + program + " list -e " + packages + `)" ] || `
	}
	return project{
		dir: dir,
		// Without -o, building a lone main package leaves its binary behind.
		quick: []string{program + " build -o /dev/null " + packages, guard + program + " vet " + packages},
		tests: []string{guard + program + " test " + packages},
	}
}
