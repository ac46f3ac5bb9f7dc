package effect

import (
	"slices"
	"strings"
)

// This file judges the programs that run a project's own targets and scripts.

// runner is a program that runs every target that it is given.
type runner struct {
	// valued are its flags that take a value which is no target.
	valued set
	// own are targets that only verify here, or that belong to a build.
	own set
	// bare says that with no target it builds or tests.
	bare bool
}

var (
	gradle  = runner{valued: setOf("-p -x --tests --project-dir --exclude-task"), own: setOf("clean jar")}
	maven   = runner{valued: setOf("-f -pl -P -T -s --projects"), own: setOf("clean install")}
	runners = map[string]runner{
		"make": {valued: setOf("-C -f --directory --file"), bare: true}, "ninja": {valued: setOf("-C -f"), bare: true},
		"rake": {valued: setOf("-C -f"), bare: true}, "just": {valued: setOf("-f -d")},
		"task": {valued: setOf("-d -t")}, "mage": {}, "invoke": {}, "grunt": {}, "gulp": {},
		"tox": {own: setOf("run"), bare: true}, "nox": {valued: setOf("-p -k"), bare: true},
		"turbo": {valued: setOf("--filter -F"), own: setOf("run")}, "sbt": {own: setOf("clean")},
		"lerna":  {valued: setOf("--scope"), own: setOf("run")},
		"gradle": gradle, "gradlew": gradle, "mvn": maven, "mvnw": maven,
		"xcodebuild": {
			valued: setOf("-scheme -project -workspace -destination -configuration -sdk -target -derivedDataPath"),
			own:    setOf("clean"), bare: true,
		},
	}
	packageFlags = setOf("-C -F -w --filter --prefix --cwd --dir --workspace")
)

func (c call) asRunner() (verifies, known bool) {
	switch c.name {
	case "npm", "pnpm", "yarn", "bun":
		return c.packageScriptVerifies(), true
	case "cmake":
		at := slices.IndexFunc(c.args, setOf("--target -t").has)
		return !c.hasActingFlag() && !setOf("-E -P").hasAny(c.args) &&
			(at < 0 || c.with(c.args[at:]).targetsVerify(runner{})), true
	case "nx":
		if verb, rest := c.verb(); verb == "run" || verb == "run-many" || verb == "affected" {
			return c.with(rest).targetsVerify(runner{valued: setOf("-p --projects --base --head")}), true
		}
		return c.toolVerifies(), true
	}
	r, known := runners[c.name]
	return known && c.targetsVerify(r), known
}

func (c call) targetsVerify(r runner) bool {
	args := c.args
	// What follows is for the tests.
	if at := slices.Index(args, "--"); at > 0 && c.name != "make" {
		args = args[:at]
	}
	targets := operands(args, r.valued)
	for _, arg := range args {
		if flag, value, _ := strings.Cut(arg, "="); setOf("--target --targets --session -e -t")[flag] {
			targets = append(targets, value)
		}
	}
	named := false
	for target := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(targets, " "), ",", " ")) {
		switch {
		case strings.Trim(target, "0123456789.") == "": // as in -j 4
		case r.own[target]:
			named = named || target == "install"
		case nameVerifies(target) || checkers[target] || c.name == "tox" && strings.HasPrefix(target, "py"):
			named = true
		default:
			return false
		}
	}
	// With no target, as in "make -C deploy", the other words say what the default one does.
	return (named || r.bare && !acting.hasAny(wordsOf(strings.Join(args, " ")))) && !c.hasActingFlag()
}

// packageScriptVerifies judges npm and its kin, which run a package's scripts, its programs, and verbs of their own.
func (c call) packageScriptVerifies() bool {
	valued := packageFlags
	if c.name == "pnpm" {
		valued = setOf("-C -F --filter --dir") // its -w takes no value
	}
	words := afterFlags(c.args, valued)
	if len(words) > 2 && (words[0] == "workspace" || words[0] == "workspaces") {
		words = afterFlags(words[2:], valued)
	}
	if len(words) == 0 {
		return false
	}
	switch words[0] {
	case "ci":
		return false // it installs
	case "t":
		words = append([]string{"test"}, words[1:]...)
	case "exec", "dlx", "x":
		return c.starts(afterFlags(words[1:], packageFlags))
	case "run", "run-script":
		words = afterFlags(words[1:], valued)
	}
	if len(words) == 0 {
		return false
	}
	if sourceFile.MatchString(words[0]) {
		return scriptVerifies(words[0], words[1:])
	}
	// A name that is no verb may be a program that the package has installed.
	return c.with(words).toolVerifies() || !acting[words[0]] && c.starts(words)
}
