package check

import (
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/pawl/pawl/internal/glob"
)

type cargoManifest struct {
	Workspace *struct{ Exclude []string }
	Package   struct {
		Metadata struct {
			Fuzz bool `toml:"cargo-fuzz"`
		}
	}
}

func detectRust(t *tree) []project {
	var projects []project
	workspaces := map[string][]string{}
	for _, dir := range t.dirsWith("Cargo.toml") {
		text := t.read(dir, "Cargo.toml")
		var m cargoManifest
		_, _ = toml.Decode(text, &m) // cargo will say what is wrong with it
		all := ""
		if m.Workspace != nil {
			workspaces[dir], all = m.Workspace.Exclude, " --workspace"
		} else if inCargoWorkspace(workspaces, dir) {
			continue
		}
		if m.Package.Metadata.Fuzz {
			continue // it needs a nightly compiler, and has no tests
		}
		p := project{
			dir:   dir,
			quick: []string{"cargo check" + all},
			tests: []string{"cargo test" + all + " --no-fail-fast"},
			setup: t.hide(dir, "target"),
		}
		if t.first(dir, "clippy.toml", ".clippy.toml") != "" || strings.Contains(text, "lints.clippy") {
			p.quick = append(p.quick, "cargo clippy"+all)
		}
		projects = append(projects, p)
	}
	return projects
}

// inCargoWorkspace follows cargo: a crate below a workspace is a member unless it is excluded.
func inCargoWorkspace(workspaces map[string][]string, dir string) bool {
	for root, excluded := range workspaces {
		out := func(pattern string) bool { return glob.Match("./"+pattern, relative(root, dir)) }
		if within(root, dir) && !slices.ContainsFunc(excluded, out) {
			return true
		}
	}
	return false
}
