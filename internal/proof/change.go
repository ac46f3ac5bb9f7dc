package proof

import (
	"fmt"
	"slices"
	"strings"
)

// Change is a file that differs between the two commits.
type Change struct {
	Path           string
	Added, Deleted bool
	// Blob is git's id of the content of a file that was added or deleted.
	Blob string
	// Before and After are its texts. They are empty unless Wants is true of it.
	Before, After string
}

// Wants reports whether proof needs a changed file's text.
func Wants(path string) bool { return languageOf(path) != nil || runnerSettings.MatchString(path) }

// parts divides a text into its code and its tests.
func parts(path, text string) (code, tests string) {
	if IsTest(path) {
		return "", text
	}
	if l := languageOf(path); l != nil && l.inline != nil {
		if at := l.inline.FindStringIndex(text); at != nil {
			return text[:at[0]], text[at[0]:]
		}
	}
	return text, ""
}

// sorted has a commit's changes by what they are to proof. A file with tests inside it may be in both lists, in parts.
type sorted struct{ code, tests []Change }

func sortChanges(changes []Change) (s sorted) {
	for _, c := range changes {
		code, tests := c, c
		code.Before, tests.Before = parts(c.Path, c.Before)
		code.After, tests.After = parts(c.Path, c.After)
		switch {
		case IsTest(c.Path):
			s.tests = append(s.tests, c)
		case tests.Before != tests.After:
			tests.Added = tests.Before == ""
			if s.tests = append(s.tests, tests); code.Before != code.After {
				s.code = append(s.code, code)
			}
		case !inert.MatchString(c.Path):
			s.code = append(s.code, code)
		}
	}
	return s
}

// linesOnlyIn returns the lines of a that b lacks, whatever their order.
func linesOnlyIn(a, b string) []string {
	left := map[string]int{}
	for line := range strings.Lines(b) {
		left[strings.TrimRight(line, "\r\n")]++
	}
	var only []string
	for line := range strings.Lines(a) {
		line = strings.TrimRight(line, "\r\n")
		if left[line]--; left[line] < 0 {
			only = append(only, line)
		}
	}
	return only
}

// place names the file, at the first line that was changed and not just added, if there is one.
func (c Change) place(whole string) string {
	if c.After == "" {
		return c.Path
	}
	before, after := strings.Split(c.Before, "\n"), strings.Split(c.After, "\n")
	at := 0
	removed := slices.DeleteFunc(linesOnlyIn(c.Before, c.After), loose.MatchString)
	if len(removed) > 0 && slices.Contains(before, removed[0]) {
		// The line above it is in both.
		if above := slices.Index(before, removed[0]) - 1; above >= 0 {
			same := len(slices.DeleteFunc(slices.Clone(before[:above]), func(line string) bool { return line != before[above] }))
			for at < len(after) && same >= 0 {
				if at++; after[at-1] == before[above] {
					same--
				}
			}
		}
	} else {
		for at < min(len(before), len(after)) && before[at] == after[at] {
			at++
		}
	}
	return fmt.Sprintf("%s:%d", c.Path, min(at+1, len(after))+strings.Count(strings.TrimSuffix(whole, c.After), "\n"))
}
