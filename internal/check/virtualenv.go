package check

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

const pipInstall = ".venv/bin/python -m pip install --disable-pip-version-check"

var (
	requirementsFile = regexp.MustCompile(`(^|/)([\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.txt$`)
	// forDevelopment matches the names of the extras, groups and requirement files that checks need.
	forDevelopment = regexp.MustCompile(`^(dev|develop|development|tests?|testing|lint|linting|typing|types)$`)
	requirement    = regexp.MustCompile(`(?m)^\s*[^#\s]`)
	setupExtra     = regexp.MustCompile(`(?m)(?:["']|^)(dev|tests?|testing)(?:["']\s*:|\s*=)`)
)

// virtualenv says how a Python project's .venv is made, and what precedes a command that is to run in it.
type virtualenv struct {
	setup, locks []string
	run          string
}

// environment provides for the project's dependencies and for the tools that its checks run.
func (p *pythonProject) environment(tools []string) virtualenv {
	switch {
	case p.tree.has(p.dir, "uv.lock"):
		return p.withUV(tools)
	case p.tree.has(p.dir, "poetry.lock") || p.meta.IsDefined("tool", "poetry") ||
		strings.Contains(p.config, "[tool.poetry."):
		return p.withPoetry(tools)
	}
	return p.withPip(tools)
}

func (p *pythonProject) withUV(tools []string) virtualenv {
	sync, run := "uv sync --frozen --compile-bytecode", "uv run --frozen "
	if len(p.manifest.Tool.UV.Workspace.Members) > 0 {
		sync += " --all-packages"
	}
	for _, extra := range developmentNames(p.manifest.Project.Extras) {
		sync += " --extra " + extra
	}
	for _, group := range developmentNames(p.manifest.Groups) {
		sync += " --group " + group
	}
	setup := append([]string{sync}, p.hideMetadata()...)
	return virtualenv{
		setup: append(setup, p.provide(tools, "uv pip install --python .venv")...),
		locks: p.tree.present(p.dir, "uv.lock"), run: run,
	}
}

func (p *pythonProject) withPoetry(tools []string) virtualenv {
	// Poetry would install into whichever environment is active.
	install := "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true " +
		"poetry install --no-interaction"
	for _, extra := range developmentNames(p.manifest.Project.Extras) {
		install += " --extras " + extra
	}
	locks := p.tree.present(p.dir, "poetry.lock")
	if len(locks) == 0 {
		install = "([ -e poetry.lock ] || trap 'rm -f poetry.lock' EXIT; " + install + ")"
		locks = p.tree.present(p.dir, "pyproject.toml")
	}
	setup := slices.Concat([]string{install}, p.tree.hide(p.dir, ".venv"), p.provide(tools, pipInstall))
	return virtualenv{setup: setup, locks: locks, run: "poetry run "}
}

func (p *pythonProject) withPip(tools []string) virtualenv {
	files := p.requirements()
	var wanted []string
	for _, file := range files {
		if requirement.MatchString(p.tree.read(p.dir, file)) {
			wanted = append(wanted, "-r", textutil.Quote(file))
		}
	}
	for _, spec := range p.groupRequirements() {
		wanted = append(wanted, textutil.Quote(spec))
	}
	own, editable := p.ownRequirements()
	wanted = append(wanted, own...)

	// A project that declares nothing lives on what the machine has, and needs no network.
	setup := []string{"python3 -m venv --system-site-packages --without-pip .venv"}
	if len(wanted) > 0 {
		setup = []string{"python3 -m venv .venv"}
	}
	setup = append(setup, p.tree.hide(p.dir, ".venv")...)
	if len(wanted) > 0 {
		setup = append(setup, pipInstall+" "+strings.Join(wanted, " "))
	}
	if editable {
		setup = append(setup, p.hideMetadata()...)
	} else if len(p.tree.under(path.Join(p.dir, "src"))) > 0 {
		setup = append(setup, `for d in .venv/lib/*/site-packages; do echo "$PWD/src" > "$d/project.pth"; done`)
	}
	return virtualenv{
		setup: append(setup, p.provide(tools, pipInstall)...),
		locks: p.tree.present(p.dir, append([]string{"pyproject.toml", "setup.py", "setup.cfg"}, files...)...),
	}
}

// ownRequirements are pip's arguments for what the manifest declares, and whether they install the project itself.
func (p *pythonProject) ownRequirements() (args []string, editable bool) {
	extras := developmentNames(p.manifest.Project.Extras)
	specs := slices.Clone(p.manifest.Project.Dependencies)
	for _, extra := range extras {
		specs = append(specs, p.manifest.Project.Extras[extra]...)
	}
	legacy := p.tree.read(p.dir, "setup.py") + "\n" + p.tree.read(p.dir, "setup.cfg")
	if _, listed, ok := strings.Cut(legacy, "extras_require"); ok {
		for _, found := range setupExtra.FindAllStringSubmatch(listed, -1) {
			extras = append(extras, found[1])
		}
	}
	needsInstall := len(specs)+len(extras) > 0 || slices.ContainsFunc(
		[]string{"install_requires", "ext_modules", "maturin", "scikit_build", "mesonpy", "tool.setuptools.dynamic"},
		func(word string) bool { return strings.Contains(p.config, word) })
	if needsInstall && (p.meta.IsDefined("build-system") || p.tree.has(p.dir, "setup.py")) {
		if len(extras) > 0 {
			return []string{"-e", textutil.Quote(".[" + strings.Join(extras, ",") + "]")}, true
		}
		return []string{"-e", "."}, true
	}
	for _, spec := range specs {
		args = append(args, textutil.Quote(spec))
	}
	return args, false
}

// groupRequirements lists the development groups' requirements, since only a recent pip reads groups itself.
func (p *pythonProject) groupRequirements() []string {
	var specs []string
	groups := developmentNames(p.manifest.Groups)
	for i := 0; i < len(groups); i++ {
		for _, item := range p.manifest.Groups[groups[i]] {
			var spec string
			var include struct {
				Group string `toml:"include-group"`
			}
			if p.meta.PrimitiveDecode(item, &spec) == nil {
				specs = append(specs, spec)
			} else if p.meta.PrimitiveDecode(item, &include) == nil && !slices.Contains(groups, include.Group) {
				groups = append(groups, include.Group)
			}
		}
	}
	return specs
}

// requirements are the project's requirement files for running and for development, relative to its folder.
func (p *pythonProject) requirements() []string {
	var files []string
	for _, file := range p.tree.under(p.dir) {
		file = relative(p.dir, file)
		if path.Ext(file) != ".txt" || !requirementsFile.MatchString(file) {
			continue
		}
		kind := strings.Trim(strings.Replace(strings.TrimSuffix(file, ".txt"), "requirements", "", 1), "-_./")
		if kind == "" || kind == "base" || forDevelopment.MatchString(kind) {
			files = append(files, file)
		}
	}
	return files
}

// provide installs the tools that the project configures, if it turns out not to depend on them.
func (p *pythonProject) provide(tools []string, install string) []string {
	var commands []string
	for _, tool := range tools {
		probe := ".venv/bin/python -c 'import " + tool + "' 2>/dev/null"
		if tool == "ruff" {
			probe = "[ -x .venv/bin/ruff ] || command -v ruff >/dev/null"
		}
		commands = append(commands, "{ "+probe+" || "+install+" "+tool+"; }")
	}
	return commands
}

// hideMetadata keeps git from seeing the folder that setuptools leaves beside the sources.
func (p *pythonProject) hideMetadata() []string {
	if p.tree.ignores(p.dir, "src/x.egg-info") {
		return nil
	}
	return []string{`for d in *.egg-info src/*.egg-info; do [ ! -d "$d" ] || echo '*' > "$d/.gitignore"; done`}
}

func developmentNames[T any](groups map[string]T) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(groups)), func(name string) bool {
		return !forDevelopment.MatchString(name)
	})
}
