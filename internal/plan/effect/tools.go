package effect

import (
	"regexp"
	"slices"
	"strings"
)

// This file judges tools by their verb, and knows the builders, linters and test runners that take none.

var (
	looking = setOf("status list ls show view diff describe inspect info doctor tree outdated why help " +
		"showmigrations routes")
	// subjects come before a verb, as in "prisma migrate status".
	subjects = setOf("db database migrate migration migrations schema config pr issue image container rollout mod pip " +
		"deps deny flake s3 state")
	formatting = setOf("fmt format makemigrations tidy lock")
	// ownVerbs only verify with the tool that they are listed for.
	ownVerbs = map[string]set{
		"alembic": setOf("current heads history"), "cargo": setOf("metadata machete udeps"),
		"coverage": setOf("report xml html json"), "cypress": setOf("run"), "docker": setOf("ps images logs"),
		"docker-compose": setOf("config ps"), "helm": setOf("template get"), "kubectl": setOf("get logs kustomize"),
		"pre-commit": setOf("run"), "pulumi": setOf("preview"), "terraform": setOf("plan output"),
		"tofu": setOf("plan output"),
		"git": setOf("log grep ls-files ls-tree rev-parse rev-list cat-file blame merge-base diff-index diff-tree " +
			"shortlog fsck"),
	}
	// falseFriends have a verb that does not mean what it says elsewhere.
	falseFriends = setOf("packer:build eas:build fastlane:build helm:test dbt:build")
	// verbless programs take a file or a name first, so that in "rm build" nothing is built.
	verbless = setOf("rm rmdir rimraf trash del shred unlink mv cp ln mkdir touch chmod chown dd tar zip unzip rsync " +
		"scp ssh sftp sudo su doas eval watch nohup open xdg-open code vi vim nano less more serve http-server " +
		"mongo mongosh mongoimport dropdb shutdown reboot mount umount crontab at screen tmux patch install " +
		"ansible ansible-playbook fab cap uvicorn gunicorn nodemon http xh service launchctl")
	// verbScripts lie in a repository, and take a verb as a tool does.
	verbScripts = setOf("manage.py setup.py artisan rails console mix")

	// switches are flags that take no value, so that the word after one is the verb.
	switches = regexp.MustCompile(
		`^(-[qsvry-]|--(quiet|silent|verbose|offline|locked|recursive|yes|force|no-.*)|\+.*|.*=.*)$`)
	// settings are flags whose value is no verb, in any tool.
	settings = setOf("-C --filter --prefix --cwd --dir --workspace --project --namespace --context --config " +
		"--profile --file --env-file")
	onlyChecks = regexp.MustCompile(`^--?(check.*|dry-run|diff|lint|test|verify-no-changes|list-different|` +
		`set-exit-if-changed)$`)
)

// verb finds what a tool is told to do, and the words after it. It is empty if that is not clear.
func (c call) verb() (verb string, rest []string) {
	for i := 0; i < len(c.args); i++ {
		switch word := c.args[i]; {
		case !isFlag(word):
			return word, c.args[i+1:]
		case settings[word]:
			i++
		case switches.MatchString(word) || i+1 == len(c.args) || isFlag(c.args[i+1]):
		case len(afterFlags(c.args[i+2:], nil)) == 0:
			return c.args[i+1], c.args[i+2:]
		case acting.hasAny(wordsOf(c.args[i+1])) && !strings.ContainsAny(c.args[i+1], "/."):
			return "", nil
		default:
			i++ // a flag's value
		}
	}
	return "", nil
}

// HasVerb says that a text reads as a tool and a known verb, whether that verifies or acts.
func HasVerb(text string) bool {
	words := strings.Fields(text)
	if len(words) < 2 {
		return false
	}
	return acting[words[0]] || harmfulName.MatchString(words[0]) || slices.ContainsFunc(words[1:min(len(words), 4)],
		func(word string) bool { return acting.hasAny(wordsOf(word)) || nameVerifies(word) })
}

// toolVerifies judges any tool by its verb.
func (c call) toolVerifies() bool {
	verb, rest := c.verb()
	if c.name == "manage.py" && verb == "check" { // its --deploy picks more checks
		return true
	}
	if verbless[c.name] || harmfulName.MatchString(c.name) || acting[c.name] || c.hasActingFlag() ||
		falseFriends[c.name+":"+verb] {
		return false
	}
	more := operands(rest, nil)
	switch words := wordsOf(verb); {
	case ownVerbs[c.name][verb] || looking[verb]:
		return !slices.Contains(rest, "--follow") && (verb != "logs" || !slices.Contains(rest, "-f"))
	case verb == "version":
		return len(rest) == 0
	case formatting[verb]:
		return c.has(onlyChecks)
	case subjects[verb]:
		return len(rest) > 0 && (looking[rest[0]] || examining[rest[0]] || formatting[rest[0]] && c.has(onlyChecks))
	case len(words) > 1 && words[len(words)-1] == "status":
		return subjects[words[0]]
	case namesTest(words):
		return nameVerifies(verb) && !slices.Contains(more, "fix")
	}
	// A build's next word may be a second verb.
	return nameVerifies(verb) && (len(rest) == 0 || isFlag(rest[0]) || !wordActs(rest[0]) || targeting[rest[0]])
}

var (
	checkerName = regexp.MustCompile(`lint|^(\w+-?)?(check|test|spec|unit)$|^check-`)
	checkers    = setOf("jest mocha ava tap jasmine pest behave cucumber bats busted prove unittest doctest tsc vue-tsc " +
		"tsgo mypy pyright basedpyright flake8 pyflakes pycodestyle pydocstyle bandit vulture pip-audit py_compile " +
		"compileall json.tool rubocop standardrb brakeman phpstan psalm phpcs gosec gotestsum revive knip madge " +
		"codespell typos vale tfsec checkov kubeconform clang-tidy cc gcc g++ clang clang++ rustc javac " +
		"semgrep sphinx-build webpack rollup esbuild tsup")
	formatters = setOf("black isort prettier rustfmt clang-format stylua pint yapf gofmt gofumpt goimports shfmt")
	// listers print what they would change, unless told to write.
	listers = setOf("gofmt gofumpt goimports shfmt")
	// shortModes are the one-letter spellings of modes, such as -w for --watch.
	shortModes = map[string]set{
		"tsc": setOf("-w"), "mocha": setOf("-w"), "webpack": setOf("-w"), "rollup": setOf("-w"), "jest": setOf("-u"),
		"vitest": setOf("-u -w dev"), "rubocop": setOf("-a -A -x --auto-correct"), "markdownlint": setOf("-f"),
		"codespell": setOf("-w"), "typos": setOf("-w"), "ktlint": setOf("-F --format"),
	}
)

// asChecker judges the programs that build, lint or test whatever they are given.
func (c call) asChecker() (verifies, known bool) {
	switch {
	case formatters[c.name]:
		checks := listers[c.name] || c.has(onlyChecks) || c.name == "prettier" && setOf("-c -l").hasAny(c.args)
		return checks && !c.hasActingFlag() && !slices.Contains(c.args, "-w"), true
	case checkers[c.name] || checkerName.MatchString(c.name) && !strings.Contains(c.name, ".") &&
		!harmfulName.MatchString(c.name) && !acting.hasAny(wordsOf(c.name)):
		otherVerb := len(c.args) > 0 && (modes[c.args[0]] || c.args[0] == "init")
		return !otherVerb && !c.hasActingFlag() && !shortModes[c.name].hasAny(c.args), true
	}
	return false, false
}
