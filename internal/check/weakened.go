package check

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Guarded reports whether Weakened has anything to say about edits to the file.
func Guarded(file string) bool {
	name := path.Base(file)
	return name == "package.json" || slices.Contains(makefileNames, name) || path.Ext(name) == ".mk"
}

// Weakened says how an edit to a Makefile or package.json defeats one of the checks, or returns "".
// Additions pass. An empty before is a new file, and an empty after a deleted one.
func Weakened(checks []Check, file string, before, after []byte) string {
	if !Guarded(file) || len(before) == 0 {
		return ""
	}
	judge := weakenedMakefile
	if path.Base(file) == "package.json" {
		judge = weakenedPackage
	}
	for _, c := range checks {
		if how := judge(c.calls(), path.Clean(file), before, after); how != "" {
			return file + ": " + how + ", which the check `" + c.String() + "` depends on"
		}
	}
	return ""
}

var (
	separator  = regexp.MustCompile(`&&|\|\||[;|\n()]`)
	assignment = regexp.MustCompile(`^\w+=`)
	sourceFile = regexp.MustCompile(`\.(c|cc|cpp|cxx|h|hpp|o|a|s|S|m|f90|java|go|rs)$`)
	testWord   = regexp.MustCompile(`(?i)test|check|spec`)
	// idle matches a command that checks nothing.
	idle = regexp.MustCompile(`^[@ ]*(-|$|(\S*/)?(true|:|echo|printf)(\s|$))`)
	// muffles are the ways to hide a failure, or to run less while keeping every word.
	muffles = []*regexp.Regexp{
		regexp.MustCompile(`\|`),
		regexp.MustCompile(`;\s*(true|:|echo|printf)(\s|$)`),
		regexp.MustCompile(`(^|[^&>])&([^&>]|$)`),
		regexp.MustCompile(`(^|[\s;&(])(#|!\s|exit(\s+0|\s*($|[;&])\s*)|exec\s|set \+e|trap\s)`),
		regexp.MustCompile(`\s--?(run[= ][^-&]|(skip|list|k|t|grep|ignore|exclude|deselect|co|help|version)(\s|=|$))`),
		regexp.MustCompile(`\s--(passWithNoTests|listTests|collect-only|dry-run|exit-zero|no-run|noCheck)`),
		regexp.MustCompile(`\s--(testPath\w+|testNamePattern|test-(name|skip)-pattern|test-only|ignore-pattern)`),
	}
)

// keeps reports whether the shell text after still runs all that before did, and hides no more of its failures.
func keeps(before, after string) bool {
	if before == after {
		return true
	}
	for _, muffle := range muffles {
		if len(muffle.FindAllString(after, -1)) > len(muffle.FindAllString(before, -1)) {
			return false
		}
	}
	if strings.Contains(after, ";") && !strings.Contains(before, ";") {
		return false // only the last command of a; b counts
	}
	now := commandWords(after)
	for _, old := range commandWords(before) {
		kept := func(words []string) bool { return words[0] == old[0] && len(lost(old, words)) == 0 }
		if !idle.MatchString(old[0]) && !slices.ContainsFunc(now, kept) {
			return false
		}
	}
	return true
}

// commandWords splits text into commands, and those into words. A recipe is not shell until make has expanded it, so
// this goes by separators and no parser.
func commandWords(text string) [][]string {
	var commands [][]string
	text = makeReference.ReplaceAllString(text, "$$$1")
	for _, command := range separator.Split(text, -1) {
		words := strings.Fields(command)
		for len(words) > 0 && assignment.MatchString(words[0]) {
			words = words[1:]
		}
		words = unwrap(words)
		if len(words) > 0 {
			commands = append(commands, words)
		}
	}
	return commands
}

// lost returns the words of before that after lacks. Sources come and go, unless they are tests.
func lost(before, after []string) []string {
	return slices.DeleteFunc(slices.Clone(before), func(word string) bool {
		return slices.Contains(after, word) || sourceFile.MatchString(word) && !testWord.MatchString(word)
	})
}

// within reports whether file is dir or under it.
func within(dir, file string) bool {
	return dir == "." || dir == "" || file == dir || strings.HasPrefix(file, dir+"/")
}
