package effect

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// This file reads what a verb, a target, a flag or a script's name says about itself.

var (
	// examining verbs may be followed by any name, which is then what they examine.
	examining = setOf("test tests spec specs selftest check checks verify validate lint vet typecheck analyze " +
		"analyse clippy credo dialyzer bench benchmark e2e smoke")
	building = setOf("build compile assemble package pack doc docs all ci qa quality precommit audit coverage cover " +
		"cov types tsc unit integration acceptance regression eunit nextest tarpaulin sobelow detekt synth " +
		"verification validation")
	acting = setOf("add apply approve archive backfill backup bootstrap bump cancel charge clean cleanup clear commit " +
		"configure copy create cutover decommission del delete demote deploy deployment destroy dev disable down " +
		"downgrade drain drop dump email enable erase evict exec fix flash flush fresh gen generate grant import init " +
		"insert install invalidate invoke kill launch live load merge migrate migration migrations move notify nuke " +
		"open overwrite patch populate post prepare promote provision prune publish purge push put rebuild recreate " +
		"redeploy redo refresh reindex reinstall reload remove rename replace reseed reset restart restore revert " +
		"revoke rm roll rollback rollout rotate scale scrub seed seeds send serve server set setup ship shutdown " +
		"start stop submit sync tag teardown terminate trigger truncate undeploy undo uninstall unpublish up update " +
		"upgrade upload watch wipe write")
	// targeting words are harmless in "build:prod", and not in "prod.sh".
	targeting = setOf("prod production staging release force yes")
	// modes make even a test change files, or wait for ever.
	modes = setOf("watch fix autofix autocorrect write update ui open serve interactive looponfail pdb")
	// upkeep words end the names of what looks after tests, such as "test:db:reset".
	upkeep = setOf("up down clean cleanup setup teardown prepare reset drop seed wipe purge flush start stop destroy " +
		"nuke truncate")
	// actingFlags, with modes, are those that make any program do more than verify.
	actingFlags = setOf("push publish deploy apply delete destroy drop reset wipe purge prune upload install migrate " +
		"rollback reload")

	// harmfulName finds a verb that is run into a program's name, as in "dropdb".
	harmfulName = regexp.MustCompile(`(?i)drop|deploy|destroy|delete|wipe|purge|reset|kill|create|remove|rollback|` +
		`publish|flush|nuke|truncate|restore|clean`)
	testFile   = regexp.MustCompile(`[._](test|spec)\.\w+$|\.(bats|t)$`)
	testFolder = regexp.MustCompile(`(^|/)(tests?|specs?|__tests__|e2e)/`)
	camelHump  = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	plainWord  = regexp.MustCompile(`^[a-z][a-z0-9:_-]*$`)
)

// wordsOf splits a name such as "db:migrate" or "assembleDebug".
func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(camelHump.ReplaceAllString(name, "$1 $2")),
		func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// namesTest says that a name is a test's, whatever it is a test of: "test-rollback", but not "test-and-deploy".
func namesTest(words []string) bool {
	if len(words) == 0 || !examining[words[0]] || modes.hasAny(words) || upkeep[words[len(words)-1]] {
		return false
	}
	if acting.hasAny(words) && (slices.Contains(words, "prod") || slices.Contains(words, "production")) {
		return false
	}
	at := slices.IndexFunc(words, func(word string) bool { return word == "and" || word == "then" })
	return at < 0 || !acting.hasAny(words[at:]) && !targeting.hasAny(words[at:])
}

// nameVerifies judges a verb or a target.
func nameVerifies(name string) bool {
	words := wordsOf(name)
	if namesTest(words) && !strings.Contains(name, unknown) {
		return true
	}
	if len(words) == 0 || strings.Contains(name, unknown) || acting.hasAny(words) || modes.hasAny(words) {
		return false
	}
	first, last := words[0], words[len(words)-1]
	if slices.Contains(words, "and") || slices.Contains(words, "then") {
		return (examining[first] || building[first]) && (examining[last] || building[last])
	}
	// "release:all" and "frobnicate-docs" say nothing of what is done.
	return building[first] && (first != "all" && first != "ci" && first != "docs" || len(words) == 1 || building[last]) ||
		!targeting[first] && (examining[last] || last == "build" || checkerName.MatchString(last))
}

// flagActs says that a flag makes its program do more than verify.
func flagActs(word string) bool {
	name, value, _ := strings.Cut(word, "=")
	words := wordsOf(name)
	return strings.HasPrefix(name, "-") && len(words) > 0 && value != "false" && value != "never" &&
		(modes[words[0]] || actingFlags[words[0]])
}

func (c call) hasActingFlag() bool { return slices.ContainsFunc(c.args, flagActs) }

// wordActs says that an argument which is no path names something that is done, or where.
func wordActs(word string) bool {
	words := wordsOf(word)
	return !strings.ContainsAny(word, "/.") && (acting.hasAny(words) || targeting.hasAny(words))
}

// applications are scripts that start the program itself, and may never end.
var applications = setOf("app main index bot worker daemon")

// scriptVerifies judges a script of the repository. The plan gives it as a test, so it is one unless its name or
// its arguments say otherwise.
func scriptVerifies(file string, args []string) bool {
	base := path.Base(file)
	stem := strings.TrimSuffix(base, path.Ext(base))
	words, amongTests := wordsOf(stem), testFolder.MatchString(file)
	switch {
	case slices.ContainsFunc(args, flagActs) || strings.Contains(file, unknown):
		return false
	case len(words) == 0:
		return false
	case namesTest(words), testFile.MatchString(base) && (amongTests || !upkeep[words[0]]),
		amongTests && (words[0] == "test" || !targeting.hasAny(words) && !upkeep.hasAny(words)):
		return !upkeep.hasAny(args)
	case slices.ContainsFunc(args, wordActs) || harmfulName.MatchString(stem):
		return false
	case nameVerifies(stem):
		return true
	case toolFolder.MatchString(file) || applications[stem] || slices.Contains(args, unknown):
		return false
	case len(args) > 0 && plainWord.MatchString(args[0]) && !nameVerifies(args[0]) && !looking[args[0]]:
		return false // a verb that is not known
	}
	all := wordsOf(file)
	return !acting.hasAny(all) && !targeting.hasAny(all) && !modes.hasAny(all)
}
