package check

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pawl/pawl/internal/textutil"
)

// nodePackage is a package.json.
type nodePackage struct {
	Scripts              map[string]string
	Dependencies         map[string]string
	DevDependencies      map[string]string
	OptionalDependencies map[string]string
	PackageManager       string
	// Workspaces is a list of globs, or an object that has them as "packages".
	Workspaces json.RawMessage

	dir string
	// broken says that the file is no JSON.
	broken bool
}

// parsePackage keeps what it can: a field of an odd type must not hide the others.
func parsePackage(dir, text string) nodePackage {
	p := nodePackage{dir: dir}
	var invalid *json.SyntaxError
	err := json.Unmarshal([]byte(text), &p)
	p.broken = errors.As(err, &invalid)
	return p
}

func (p nodePackage) uses(name string) bool {
	return p.Dependencies[name]+p.DevDependencies[name] != ""
}

func (p nodePackage) memberGlobs(t *tree) []string {
	var listed struct{ Packages []string }
	if yaml.Unmarshal([]byte(t.read(p.dir, "pnpm-workspace.yaml")), &listed) == nil && len(listed.Packages) > 0 {
		return listed.Packages
	}
	if json.Unmarshal(p.Workspaces, &listed.Packages) != nil {
		_ = json.Unmarshal(p.Workspaces, &listed) // the other form, or no workspace
	}
	return listed.Packages
}

// nodeProject is a package with the members of its workspace.
type nodeProject struct {
	nodePackage
	tree    *tree
	members []nodePackage
	tool    nodeTool
}

var testScripts = []string{"test", "test:ci", "test:run", "tests", "test:all", "test:unit"}

func detectNode(t *tree) []project {
	var projects []project
	dirs := t.allDirsWith("package.json", "pnpm-workspace.yaml")
	for len(dirs) > 0 {
		if aside.MatchString(dirs[0]) { // and no workspace has claimed it
			dirs = dirs[1:]
			continue
		}
		n := nodeProject{nodePackage: parsePackage(dirs[0], t.read(dirs[0], "package.json")), tree: t}
		globs := n.memberGlobs(t)
		dirs = slices.DeleteFunc(dirs[1:], func(dir string) bool {
			member := listed(n.dir, globs, dir) && !strings.Contains(dir, "node_modules/")
			if member {
				n.members = append(n.members, parsePackage(dir, t.read(dir, "package.json")))
			}
			return member
		})
		n.tool = chooseNodeTool(t, n.nodePackage)
		p := project{dir: n.dir, quick: n.quick(), tests: n.run(testScripts...)}
		if text := t.read(n.dir, "package.json"); n.broken && strings.Contains(text, `"test"`) {
			p.tests = []string{n.tool.script("test")} // it will say what is wrong with the file
		}
		p.omitted = n.omitted(slices.Concat(p.quick, p.tests))
		p.setup, p.locks = n.install()
		projects = append(projects, p)
	}
	return projects
}

func (n nodeProject) quick() []string {
	types := n.run("typecheck", "type-check", "check-types", "check:types", "tsc")
	build := n.run("build")
	config := n.tree.read(n.dir, "tsconfig.json")
	compiled := len(build) > 0 && strings.Contains(n.Scripts["build"], "tsc")
	// Plain tsc cannot read the components of Vue, Svelte or Astro, nor tell a workspace's packages apart.
	plain := n.uses("typescript") && !slices.ContainsFunc([]string{"vue", "svelte", "astro"}, n.uses) && n.members == nil
	if len(types) == 0 && !compiled && plain && config != "" {
		types = []string{n.tool.exec + " tsc --noEmit"}
		if strings.Contains(config, `"incremental"`) && !strings.Contains(config, `"composite"`) {
			types[0] += " --incremental false"
		}
	}
	return slices.Concat(build, types, n.run("lint"))
}

// run returns the command for the package's own script, or else the one for its members' scripts.
func (n nodeProject) run(names ...string) []string {
	if command, _ := n.command(n.tool, names); command != "" {
		return []string{command}
	}
	var each []string
	alike, ci := n.tool.everywhere != "", ""
	for _, member := range n.members {
		command, name := member.command(n.tool, names)
		if command != "" {
			each = append(each, "(cd "+textutil.Quote(relative(n.dir, member.dir))+" && "+command+")")
		}
		if strings.HasPrefix(command, "CI=true ") {
			ci = "CI=true "
		}
		alike = alike && (name == names[0] || command == "" && member.Scripts[names[0]] == "")
	}
	switch {
	case len(each) == 0:
		return nil
	case alike: // the package manager knows the order in which members must be built
		return []string{ci + n.tool.everywhere + " " + names[0]}
	case len(each) == 1:
		return each
	}
	// All of them run, so that a member that was red on the base hides no other.
	return []string{"red=0; " + strings.Join(each, " || red=1; ") + " || red=1; [ $red = 0 ]"}
}

// omitted lists the scripts that look like checks, and that the commands do not reach.
func (n nodeProject) omitted(commands []string) []string {
	var scripts []string
	for _, name := range n.unreached(n.dir, commands) {
		scripts = append(scripts, Check{Run: n.tool.script(name), Dir: n.dir}.String())
	}
	return scripts
}

func (n nodeProject) install() (commands, locks []string) {
	manifests := n.tree.present(n.dir, "package.json")
	for _, member := range n.members {
		manifests = append(manifests, path.Join(member.dir, "package.json"))
	}
	locks = n.tree.present(n.dir, n.tool.locks...)
	switch {
	case len(n.Dependencies)+len(n.DevDependencies)+len(n.OptionalDependencies)+len(n.members) == 0:
		return nil, nil
	case len(locks) > 0:
		commands = []string{n.tool.frozen}
	default:
		commands, locks = []string{n.tool.unlocked}, manifests
	}
	commands = append(commands, n.tree.hide(n.dir, "node_modules")...)
	for _, member := range n.members {
		commands = append(commands, n.tree.hide(n.dir, path.Join(relative(n.dir, member.dir), "node_modules"))...)
	}
	return commands, locks
}
