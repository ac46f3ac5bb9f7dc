package check

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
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
}

// parsePackage keeps what it can: a field of an odd type must not hide the others.
func parsePackage(dir, text string) nodePackage {
	p := nodePackage{dir: dir}
	_ = json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &p)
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

func detectNode(t *tree) []project {
	var projects []project
	dirs := t.dirsWith("package.json", "pnpm-workspace.yaml")
	for len(dirs) > 0 {
		n := nodeProject{nodePackage: parsePackage(dirs[0], t.read(dirs[0], "package.json")), tree: t}
		globs := n.memberGlobs(t)
		dirs = slices.DeleteFunc(dirs[1:], func(dir string) bool {
			member := listed(n.dir, globs, dir)
			if member {
				n.members = append(n.members, parsePackage(dir, t.read(dir, "package.json")))
			}
			return member
		})
		n.tool = chooseNodeTool(t, n.nodePackage)
		p := project{dir: n.dir, quick: n.quick(), tests: n.run("test", "test:ci", "test:run", "test:unit")}
		p.setup, p.locks = n.install()
		projects = append(projects, p)
	}
	return projects
}

func (n nodeProject) quick() []string {
	types := n.run("typecheck", "type-check", "check-types", "check:types", "tsc")
	var build []string
	if !n.buildLitters() {
		build = n.run("build")
	}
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

var bundler = regexp.MustCompile(`\b(tsc|tsup|vite|webpack|rollup|esbuild|parcel|babel|next|ncc)\b`)

// buildLitters reports whether the build script would write where git sees it.
func (n nodeProject) buildLitters() bool {
	ignored := func(folder string) bool { return n.tree.ignores(n.dir, folder) }
	if len(n.tree.under(path.Join(n.dir, "dist"))) > 0 {
		return true
	}
	script := n.Scripts["build"]
	return bundler.MatchString(script) && !strings.Contains(script, "--noEmit") &&
		!slices.ContainsFunc([]string{"dist", "build", "out", "lib", ".next", ".output", ".svelte-kit"}, ignored)
}

var (
	placeholder = regexp.MustCompile(`no test specified|^\s*((echo\s[^&|;]*|true|exit 0)(&&|;)?\s*)*$`)
	rewrites    = regexp.MustCompile(`\s--(fix|write|apply)(\s|$)`)
	watchFlag   = regexp.MustCompile(`\s--watch(All)?(=true)?(\s|$)`)
	watchShort  = regexp.MustCompile(`\b((?:tsc|mocha|vitest|ava|rollup)\b[^&|;]*?)\s-w(\s|$)`)
	watchVitest = regexp.MustCompile(`\bvitest (watch|dev)\b`)
	watcher     = regexp.MustCompile(`\b(nodemon|onchange|chokidar|tsx watch|cypress open)\b|\brun \S*watch`)
	// heedsCI matches the runners that neither watch nor write snapshots when CI is set.
	heedsCI = regexp.MustCompile(`\b(vitest|jest)\b|(-scripts|craco|rewired) test`)
)

// unwatched is the script without its watch mode.
func unwatched(script string) string {
	script = watchVitest.ReplaceAllString(script, "vitest run")
	return watchShort.ReplaceAllString(watchFlag.ReplaceAllString(script, "$3"), "$1$2")
}

// command returns how to run the first usable one of the named scripts, and its name if it runs as it stands.
func (p nodePackage) command(tool nodeTool, names []string) (command, name string) {
	for _, name := range names {
		script := p.Scripts[name]
		if placeholder.MatchString(script) || rewrites.MatchString(script) || watcher.MatchString(script) {
			continue
		}
		ci := ""
		if heedsCI.MatchString(script) {
			ci = "CI=true "
		}
		switch once := unwatched(script); {
		case once != script && command == "":
			command = `export PATH="$PWD/node_modules/.bin:$PATH" && ` + ci + once
		case once != script:
		case strings.HasPrefix(script, "ng test") && !strings.Contains(script, "watch"):
			return tool.exec + " " + script + " --watch=false", ""
		default:
			return ci + tool.script(name), name
		}
	}
	return command, ""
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
			each = append(each, "(cd "+quote(relative(n.dir, member.dir))+" && "+command+")")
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

func (n nodeProject) install() (commands, locks []string) {
	manifests := n.tree.present(n.dir, "package.json")
	for _, member := range n.members {
		manifests = append(manifests, path.Join(member.dir, "package.json"))
	}
	switch locks = n.tree.present(n.dir, n.tool.locks...); {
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
