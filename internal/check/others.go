package check

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/textutil"
)

// This file detects the ecosystems whose tool does all the work, so that pawl only has to name it.

// outermost returns the folders with such a manifest that lie in no other, since the outer project builds its modules.
func (t *tree) outermost(names ...string) []string {
	var dirs []string
	for _, dir := range t.dirsWith(names...) {
		if !slices.ContainsFunc(dirs, func(outer string) bool { return within(outer, dir) }) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// wrapper returns the project's own script for a tool, if it has one. That is often saved without its mode.
func (t *tree) wrapper(dir, script, tool string) string {
	if !t.has(dir, script) {
		return tool
	}
	if info, err := os.Stat(filepath.Join(t.root, dir, script)); err == nil && info.Mode()&0o100 == 0 {
		return "sh ./" + script
	}
	return "./" + script
}

// appOnly matches the native part of a React Native, Flutter or similar project, which that project's own tool builds.
var appOnly = regexp.MustCompile(`(^|/)(android|ios|linux|macos|windows)$`)

func detectJava(t *tree) (projects []project) {
	for _, dir := range t.outermost("pom.xml") {
		projects = append(projects, project{dir: dir, tests: []string{t.wrapper(dir, "mvnw", "mvn") + " -B test"}, setup: t.hide(dir, "target")})
	}
	for _, dir := range t.outermost("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts") {
		// A daemon would be stopped with its check anyway.
		p := project{dir: dir, tests: []string{t.wrapper(dir, "gradlew", "gradle") + " --no-daemon test"}, setup: t.hide(dir, "build", ".gradle")}
		if appOnly.MatchString(dir) || t.has(dir, "pom.xml") {
			p = project{dir: dir, omitted: []string{Check{Run: p.tests[0], Dir: dir}.String()}}
		}
		projects = append(projects, p)
	}
	return projects
}

func (t *tree) hasAny(dir string, pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(t.under(dir), pattern.MatchString)
}

var rubySpec, rubyTest = regexp.MustCompile(`_spec\.rb$`), regexp.MustCompile(`(_test|/test_[^/]+)\.rb$`)

func detectRuby(t *tree) (projects []project) {
	for _, dir := range t.outermost("Gemfile") {
		p := project{dir: dir, setup: []string{"bundle check || bundle install"}, locks: t.present(dir, "Gemfile", "Gemfile.lock")}
		if t.hasAny(path.Join(dir, "spec"), rubySpec) {
			p.tests = append(p.tests, "bundle exec rspec")
		}
		if tests := t.hasAny(path.Join(dir, "test"), rubyTest); tests && t.has(dir, "bin/rails") {
			p.tests = append(p.tests, "bundle exec rails test")
		} else if tests && t.has(dir, "Rakefile") {
			p.tests = append(p.tests, "bundle exec rake test")
		}
		if len(p.tests) > 0 { // else the Gemfile is for a site or a tool
			projects = append(projects, p)
		}
	}
	return projects
}

var (
	dotnetFile  = regexp.MustCompile(`\.(slnx?|[cf]sproj|vbproj)$`)
	dotnetTests = regexp.MustCompile(`Microsoft\.NET\.Test\.Sdk|MSTest|xunit|NUnit|TUnit|IsTestProject`)
)

func detectDotnet(t *tree) (projects []project) {
	files := slices.DeleteFunc(slices.Clone(t.files), func(file string) bool { return !dotnetFile.MatchString(file) })
	solutions := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return strings.HasSuffix(file, "proj") || aside.MatchString(path.Dir(file)) })
	if len(solutions) > 0 {
		for _, file := range slices.CompactFunc(solutions, func(a, b string) bool { return path.Dir(a) == path.Dir(b) }) {
			projects = append(projects, project{dir: path.Dir(file), tests: []string{"dotnet test " + textutil.Quote(path.Base(file))}})
		}
		return projects
	}
	p := project{dir: "."}
	for _, file := range files {
		if dotnetTests.MatchString(t.read(".", file)) {
			p.tests = append(p.tests, "dotnet test "+textutil.Quote(file))
		} else if !aside.MatchString(path.Dir(file)) {
			p.quick = append(p.quick, "dotnet build "+textutil.Quote(file))
		}
	}
	if len(p.tests)+len(p.quick) == 0 {
		return nil
	}
	return []project{p}
}

func detectPHP(t *tree) (projects []project) {
	for _, dir := range t.outermost("composer.json") {
		p := project{dir: dir, locks: t.present(dir, "composer.json", "composer.lock"),
			setup: append(t.hide(dir, "vendor"), "composer install --no-interaction")}
		switch manifest := t.read(dir, "composer.json"); {
		case t.has(dir, "artisan"):
			p.tests = []string{"php artisan test"}
		case strings.Contains(manifest, "pestphp/pest"):
			p.tests = []string{"composer exec pest"}
		case strings.Contains(manifest, "phpunit") || t.first(dir, "phpunit.xml", "phpunit.xml.dist") != "":
			p.tests = []string{"composer exec phpunit"}
		case gjson.Get(manifest, "scripts.test").Exists():
			p.tests = []string{"composer test"}
		default:
			continue
		}
		projects = append(projects, p)
	}
	return projects
}

var cmakeTests = regexp.MustCompile(`(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest)`)

func detectCMake(t *tree) (projects []project) {
	const build = ".cmake-build"
	for _, dir := range t.outermost("CMakeLists.txt") {
		if appOnly.MatchString(dir) || strings.Contains(dir, "android/") || t.first(dir, makefileNames...) != "" {
			continue
		}
		compile := "cmake -S . -B " + build + " && cmake --build " + build
		p := project{dir: dir, setup: t.hide(dir, build), quick: []string{compile}}
		if cmakeTests.MatchString(t.read(dir, "CMakeLists.txt")) { // which builds nothing by itself
			p.quick, p.tests = nil, []string{compile + " && ctest --test-dir " + build + " --output-on-failure"}
		}
		projects = append(projects, p)
	}
	return projects
}
