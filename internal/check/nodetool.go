package check

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/glob"
	"github.com/pawl/pawl/internal/textutil"
)

// nodeTool is a package manager.
type nodeTool struct {
	name  string
	locks []string
	// frozen installs from the lock file, and unlocked without one. Neither writes it.
	frozen, unlocked string
	// exec runs an installed program, and never fetches one.
	exec string
	// everywhere runs a script in each member of a workspace that has it.
	everywhere string
}

var nodeTools = []nodeTool{
	{
		name: "pnpm", locks: []string{"pnpm-lock.yaml"}, exec: "pnpm exec", everywhere: "pnpm -r --no-bail run",
		frozen: "pnpm install --frozen-lockfile", unlocked: "pnpm install --no-lockfile",
	},
	{
		name: "yarn", locks: []string{"yarn.lock"}, exec: "yarn run",
		frozen: "yarn install --frozen-lockfile", unlocked: "yarn install --no-lockfile",
	},
	{
		name: "bun", locks: []string{"bun.lock", "bun.lockb"}, exec: "bun run", everywhere: "bun run --filter '*'",
		frozen: "bun install --frozen-lockfile", unlocked: "bun install --no-save",
	},
	{
		name: "npm", locks: []string{"package-lock.json", "npm-shrinkwrap.json"},
		exec: "npx --no-install", everywhere: "npm run --workspaces --if-present",
		frozen: "npm ci --no-audit --no-fund", unlocked: "npm install --no-package-lock --no-audit --no-fund",
	},
}

// chooseNodeTool goes by the manifest's own word, then by the lock file.
func chooseNodeTool(t *tree, p nodePackage) nodeTool {
	name, version, _ := strings.Cut(p.PackageManager, "@")
	i := slices.IndexFunc(nodeTools, func(tool nodeTool) bool { return tool.name == name })
	if i < 0 {
		i = slices.IndexFunc(nodeTools, func(tool nodeTool) bool {
			return t.first(p.dir, tool.locks...) != "" || tool.name == "npm" ||
				tool.name == "pnpm" && t.has(p.dir, "pnpm-workspace.yaml")
		})
	}
	tool := nodeTools[i]
	modern := strings.Contains(t.read(p.dir, "yarn.lock"), "\n__metadata:") || version != "" && version[0] != '1'
	if tool.name == "yarn" && modern {
		// Yarn 2 and later cannot work without a lock file, and this way say so and write none.
		tool.frozen, tool.unlocked = "yarn install --immutable", "yarn install --immutable"
	}
	return tool
}

func (tool nodeTool) script(name string) string {
	if name == "test" && tool.name != "bun" { // `bun test` is bun's own runner, not the script
		return tool.name + " test"
	}
	return tool.name + " run " + name
}

// scripts returns the names of the scripts that the call runs from the package.json in dir.
func (c call) scripts(dir string) []string {
	moves := []string{"--prefix", "-C", "--dir", "--cwd"}
	picks := []string{"-w", "--workspace", "--filter", "-F"}
	operands := c.operands(slices.Concat(moves, picks)...)
	if to, ok := c.option(moves...); ok {
		c.dir = cmp.Or(c.resolve(to), unknown)
	}
	_, spread := c.option(picks...)
	spread = spread || slices.ContainsFunc(c.args, func(arg string) bool {
		return slices.Contains([]string{"--workspaces", "-ws", "-r", "--recursive", "workspace", "workspaces"}, arg)
	})
	switch program := c.program(); {
	case program == "turbo" || program == "lerna":
		spread = true
	case slices.Contains([]string{"run-s", "run-p", "npm-run-all"}, program):
	case program == "node":
		name, _ := c.option("--run")
		operands = []string{name}
	case !slices.ContainsFunc(nodeTools, func(tool nodeTool) bool { return tool.name == program }):
		return nil
	case len(operands) > 0 && operands[0] == "t":
		operands = []string{"test"}
	case len(operands) > 1 && (operands[0] == "run" || operands[0] == "run-script"):
		operands = operands[1:2]
	case !spread:
		operands = operands[:min(len(operands), 1)]
	}
	if c.dir == dir || spread && within(c.dir, dir) {
		return operands
	}
	return nil
}

func weakenedPackage(started []call, file string, before, after []byte) string {
	dir := path.Dir(file)
	old, now := parsePackage(dir, textutil.Decode(before)), parsePackage(dir, textutil.Decode(after))
	var wanted []string
	for _, c := range started {
		wanted = append(wanted, c.scripts(dir)...)
	}
	seen := map[string]bool{}
	for ; len(wanted) > 0; wanted = wanted[1:] {
		for _, name := range slices.Sorted(maps.Keys(old.Scripts)) {
			script := old.Scripts[name]
			named := glob.Exact(wanted[0], name) // npm-run-all takes patterns
			if !named || seen[name] || placeholder.MatchString(script) {
				continue
			}
			seen[name] = true
			if now.Scripts[name] == "" {
				return fmt.Sprintf("the script %q was removed", name)
			}
			if !keeps(unwatched(script), now.Scripts[name]) && script != now.Scripts[name] {
				return fmt.Sprintf("`%s` was replaced by `%s` in the script %q", script, now.Scripts[name], name)
			}
			wanted = append(wanted, "pre"+name, "post"+name)
			for _, c := range calls(script, dir) {
				wanted = append(wanted, c.scripts(dir)...)
			}
		}
	}
	return ""
}
