package proof

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Change is a file that differs between the two commits.
type Change struct {
	Path           string
	Added, Deleted bool
	// Before and After are its texts. They are empty unless Wants is true of it.
	Before, After string
}

// Wants reports whether proof needs a changed file's text.
func Wants(path string) bool { return languageOf(path) != nil || runnerSettings.MatchString(path) }

// parts divides a text into its code and its tests.
func parts(path, text string) (code, tests string) {
	if isTest(path) {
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
		case isTest(c.Path):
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
	if removed := linesOnlyIn(c.Before, c.After); len(removed) > 0 && slices.Contains(before, removed[0]) {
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

var (
	slashComment = regexp.MustCompile(`^\s*(//.*|/\*([^*]|\*[^/])*(\*/)?|\*( .*|/)?)?\s*$`)
	hashComment  = regexp.MustCompile(`^\s*(#.*)?$`)
	usesHash     = regexp.MustCompile(`\.(py|rb|exs?|sh|bats|pl)$`)
	// directive matches the comments that a tool obeys.
	directive = regexp.MustCompile(`^\s*(#!|//go:|// ?\+build|//export|/// <)|noqa|nolint|eslint|@ts-|type: ?ignore|pylint|frozen_string|coding[:=]`)
)

// onlyComments reports whether nothing else has changed.
func (c Change) onlyComments() bool {
	comment := slashComment
	if usesHash.MatchString(c.Path) {
		comment = hashComment
	}
	bare := func(text string) []string {
		return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return comment.MatchString(line) && !directive.MatchString(line) })
	}
	return languageOf(c.Path) != nil && !c.Added && !c.Deleted && c.Before != c.After && slices.Equal(bare(c.Before), bare(c.After))
}

// followsRenames reports whether the tests have changed in nothing but names that the code has changed too.
func (s sorted) followsRenames() bool {
	gained := map[string]int{}
	for _, c := range s.code {
		before, after := c.Before+" "+c.Path, c.After+" "+c.Path
		if c.Added {
			before = ""
		} else if c.Deleted {
			after = ""
		}
		for _, name := range word.FindAllString(after, -1) {
			gained[name]++
		}
		for _, name := range word.FindAllString(before, -1) {
			gained[name]--
		}
	}
	return !slices.ContainsFunc(s.tests, func(c Change) bool {
		if c.Added {
			return false
		}
		shape := func(text string) string { return strings.Join(strings.Fields(word.ReplaceAllString(text, "_")), "") }
		before, after := word.FindAllString(c.Before, -1), word.FindAllString(c.After, -1)
		if c.After == "" || shape(c.Before) != shape(c.After) || len(before) != len(after) {
			return true
		}
		for i, name := range before {
			aTest := strings.HasPrefix(strings.ToLower(name), "test")
			if name != after[i] && !aTest && (gained[name] >= 0 || gained[after[i]] <= 0 || literal.MatchString(name) || inQuotes(c.Before, name)) {
				return true
			}
		}
		return false
	})
}

var literal = regexp.MustCompile(`^(?i:true|false|nil|null|none|undefined)$`)

// inQuotes reports whether a word is part of a value, which neither an import nor the title of a test is.
func inQuotes(text, name string) bool {
	quoted := regexp.MustCompile(`["'][^"'(),\n]*\b` + name + `\b[^"'(),\n]*["']`)
	return slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
		return quoted.MatchString(line) && !importLine.MatchString(line) && !javascript.block.MatchString(line) && !elixir.block.MatchString(line)
	})
}
