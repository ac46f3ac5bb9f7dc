package check

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// mixFormatCheck leaves out a mix that runs elsewhere, as after `docker exec`.
	mixFormatCheck = regexp.MustCompile(`(?m)(?:^|&&|;)\s*(?:\w+=\S* +)*mix +(?:do +)?format\b[^;&|\n]*--check-formatted`)
	leadingCd      = regexp.MustCompile(`^\s*cd +(\w[\w./-]*|\./[\w./-]*) *&&`)
	anyCd          = regexp.MustCompile(`\b(cd|pushd)\s`)
	elixirFile     = regexp.MustCompile(`\.(exs?|heex)$`)
	// sample matches files that may be badly formatted on purpose.
	sample = regexp.MustCompile(`(^|/)(fixtures|testdata)/`)
)

// Formatter is a command that rewrites files as a format check wants them.
type Formatter struct {
	Check
	// Files are from the repository's root.
	Files []string
}

// Formatters returns what to run on the changed files so that the format checks among checks pass. Each file goes to
// the nearest project above it, whose settings are the ones that judge it.
func Formatters(checks []Check, changed []string) []Formatter {
	var found []Formatter
	for _, c := range checks {
		if dir, ok := formatCheckDir(c); ok {
			found = append(found, Formatter{Check: Check{Run: "mix format " + filesMark, Dir: dir, Paths: c.Paths}})
		}
	}
	slices.SortStableFunc(found, func(a, b Formatter) int { return len(b.dir()) - len(a.dir()) })
	for _, file := range changed {
		if !elixirFile.MatchString(file) || sample.MatchString(file) {
			continue
		}
		if i := slices.IndexFunc(found, func(f Formatter) bool { return within(f.dir(), file) && f.covers(file) }); i >= 0 {
			found[i].Files = append(found[i].Files, file)
		}
	}
	return slices.DeleteFunc(found, func(f Formatter) bool { return len(f.Files) == 0 })
}

// IsFormatCheck reports whether Formatters knows how to satisfy a check.
func IsFormatCheck(c Check) bool {
	_, ok := formatCheckDir(c)
	return ok
}

// formatCheckDir returns the folder in which a check tests the format, if it does and that is plain to see.
func formatCheckDir(c Check) (string, bool) {
	dir, run := c.dir(), c.Run
	if m := leadingCd.FindStringSubmatch(run); m != nil {
		dir, run = path.Join(dir, m[1]), run[len(m[0]):]
	}
	at := mixFormatCheck.FindStringIndex(run)
	return dir, at != nil && !anyCd.MatchString(run[:at[0]]) && !strings.Contains(run, "--dot-formatter")
}
