package check

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/pawl/pawl/internal/textutil"
)

// noTestsIsGreen follows pytest and unittest, which exit 5 when they find no test.
const noTestsIsGreen = " || [ $? -eq 5 ]"

var (
	pythonManifests = []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini", "manage.py"}
	pythonTest      = regexp.MustCompile(`(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$`)
	pytestStyle     = regexp.MustCompile(`(?m)^(import pytest|from pytest |(async )?def test|class Test\w*(\(\))?:)`)
	mypyTargets     = regexp.MustCompile(`(?m)^\[(tool\.)?mypy\][^\[]*?^(files|packages|modules)\s*=`)
	notOwnCode      = regexp.MustCompile(`(^|/)(testdata|vendor|examples?|fixtures?|node_modules|\.[^/]+|venv)/`)
)

type pyproject struct {
	Project struct {
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
	}
	// Groups hold requirements, and tables that include other groups.
	Groups map[string][]toml.Primitive `toml:"dependency-groups"`
	Tool   struct {
		UV struct {
			Workspace struct{ Members, Exclude []string }
		}
	}
}

// pythonProject is one folder with a virtualenv of its own.
type pythonProject struct {
	tree     *tree
	dir      string
	manifest pyproject
	meta     toml.MetaData
	// config is the text of all the files in which tools may be configured or required.
	config string
	// nested are the other projects below it, and tests its own test files; both relative to dir.
	nested, tests []string
	pytest        bool
}

func detectPython(t *tree) []project {
	var found []*pythonProject
	for _, dir := range pythonDirs(t) {
		if slices.ContainsFunc(found, func(outer *pythonProject) bool { return outer.hasMember(dir) }) {
			continue
		}
		p := &pythonProject{tree: t, dir: dir}
		p.meta, _ = toml.Decode(t.read(dir, "pyproject.toml"), &p.manifest) // the installer will say what is wrong
		for _, name := range append([]string{"pyproject.toml", "setup.py", "setup.cfg", "tox.ini"}, p.requirements()...) {
			p.config += t.read(dir, name) + "\n"
		}
		for _, outer := range found {
			if within(outer.dir, dir) {
				outer.nested = append(outer.nested, relative(outer.dir, dir))
			}
		}
		found = append(found, p)
	}
	var projects []project
	for _, p := range found {
		p.findTests()
		if p.isProject() {
			projects = append(projects, p.project())
		}
	}
	return projects
}

// pythonDirs are the folders with a manifest. The root also counts without one, if it has tests that no other claims.
func pythonDirs(t *tree) []string {
	dirs := slices.DeleteFunc(t.dirsWith(pythonManifests...), func(dir string) bool {
		// A package may have a module called setup.py, and documentation a list of requirements.
		return dir != "." && (t.has(dir, "__init__.py") || slices.Contains([]string{"doc", "docs"}, path.Base(dir)))
	})
	if len(dirs) == 0 || dirs[0] != "." {
		return append([]string{"."}, dirs...)
	}
	return dirs
}

// isProject tells a Python project from a repository that only has a script, or a Python tool's settings.
func (p *pythonProject) isProject() bool {
	declared := p.meta.IsDefined("project") || p.meta.IsDefined("tool", "poetry") || p.meta.IsDefined("tool", "uv") ||
		p.tree.first(p.dir, "setup.py", "pytest.ini", "manage.py") != ""
	hasCode := slices.ContainsFunc(p.tree.under(p.dir), func(file string) bool { return path.Ext(file) == ".py" })
	if p.tree.first(p.dir, pythonManifests...) == "" {
		// With no manifest, a Makefile knows better how the tests are run.
		return len(p.tests) > 0 && !slices.ContainsFunc(detectMake(p.tree), func(m project) bool {
			return m.dir == p.dir && len(m.tests) > 0
		})
	}
	return declared || len(p.tests) > 0 || hasCode && len(p.nested) == 0
}

func (p *pythonProject) hasMember(dir string) bool {
	workspace := p.manifest.Tool.UV.Workspace
	return listed(p.dir, workspace.Members, dir) && !listed(p.dir, workspace.Exclude, dir)
}

func (p *pythonProject) findTests() {
	for _, file := range p.tree.under(p.dir) {
		file = relative(p.dir, file)
		if path.Ext(file) == ".py" && pythonTest.MatchString(file) &&
			!notOwnCode.MatchString(file) && !slices.ContainsFunc(p.nested, func(dir string) bool { return within(dir, file) }) {
			p.tests = append(p.tests, file)
		}
	}
}

func (p *pythonProject) project() project {
	var tools []string
	p.pytest = p.usesPytest()
	for tool, configured := range map[string]bool{"pytest": p.pytest, "ruff": p.usesRuff(), "mypy": p.usesMypy()} {
		if configured {
			tools = append(tools, tool)
		}
	}
	slices.Sort(tools)
	env := p.environment(tools)
	out := project{dir: p.dir, setup: env.setup, locks: env.locks}
	if p.usesRuff() {
		out.quick = append(out.quick, env.run+"ruff check .")
	}
	if p.usesMypy() {
		target := " ."
		if mypyTargets.MatchString(p.config + p.tree.read(p.dir, p.tree.first(p.dir, "mypy.ini", ".mypy.ini"))) {
			target = ""
		}
		out.quick = append(out.quick, env.run+"python3 -m mypy"+target)
	}
	if len(p.tests) > 0 || len(p.nested) == 0 {
		out.tests = p.testCommands(env.run + "python3")
	}
	return out
}

func (p *pythonProject) usesRuff() bool {
	return p.meta.IsDefined("tool", "ruff") || strings.Contains(p.config, "[tool.ruff.") ||
		p.tree.first(p.dir, "ruff.toml", ".ruff.toml") != ""
}

func (p *pythonProject) usesMypy() bool {
	return strings.Contains(p.config, "[tool.mypy]") || strings.Contains(p.config, "[mypy]") ||
		p.tree.first(p.dir, "mypy.ini", ".mypy.ini") != ""
}

func (p *pythonProject) usesPytest() bool {
	return strings.Contains(p.config, "pytest") ||
		p.tree.first(p.dir, "pytest.ini", "conftest.py", "tests/conftest.py") != "" ||
		slices.ContainsFunc(p.tests, func(file string) bool {
			text := p.tree.read(p.dir, file)
			return pytestStyle.MatchString(text) && !strings.Contains(text, "load_tests")
		})
}

func (p *pythonProject) testCommands(python string) []string {
	switch {
	case p.pytest:
		command := python + " -m pytest --continue-on-collection-errors"
		for _, dir := range p.nested {
			command += " --ignore " + textutil.Quote(dir)
		}
		return []string{command + noTestsIsGreen}
	case p.tree.has(p.dir, "manage.py"):
		return []string{python + " manage.py test"}
	case len(p.tests) == 0: // no telling yet which kind of tests will be written, or where
		return []string{"if " + python + " -c 'import pytest' 2>/dev/null; then " + python + " -m pytest; else " +
			python + ` -m unittest discover -s "$([ -d tests ] && echo tests || echo .)"; fi` + noTestsIsGreen}
	}
	var commands []string
	for _, start := range p.discoveryRoots() {
		command := python + " -m unittest discover"
		if start != "." {
			command += " -s " + textutil.Quote(start)
		}
		if slices.ContainsFunc(p.tests, func(file string) bool { return strings.HasSuffix(file, "_test.py") }) {
			command += " -p '*test*.py'"
		}
		commands = append(commands, command+noTestsIsGreen)
	}
	return commands
}

// discoveryRoots are the folders to start unittest in. It enters packages only, and passes over the rest in silence.
func (p *pythonProject) discoveryRoots() []string {
	var roots []string
	for _, file := range p.tests {
		dir := path.Dir(file)
		for dir != "." && p.tree.has(p.dir, dir+"/__init__.py") {
			dir = path.Dir(dir)
		}
		roots = append(roots, dir)
	}
	slices.SortFunc(roots, outerFirst)
	return slices.Compact(roots)
}
