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
	docstring    = regexp.MustCompile(`(?s)(^|:\r?\n)\s*""".*?"""`)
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
		if languageOf(c.Path) == python && !strings.Contains(text, ">>>") {
			text = docstring.ReplaceAllString(text, "$1")
		}
		return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return comment.MatchString(line) && !directive.MatchString(line) })
	}
	return languageOf(c.Path) != nil && !c.Added && !c.Deleted && c.Before != c.After && slices.Equal(bare(c.Before), bare(c.After))
}

var declaration = regexp.MustCompile(`(?m)(?:\b(?:def|defp|defmodule|class|func|function|fn|const|let|var|type|struct|enum|interface|package)\s+(?:\([^)]*\) )?|` +
	`exports\.|^\s*(?:pub |export |self\.)?)([\pL_][\pL\d_]*)(?:\s*[=:({]| [\w*\[])`)

// shape is a test file without its names, and without its imports if code has moved.
func (s sorted) shape(text string) (shape string, names []string) {
	if slices.ContainsFunc(s.code, func(c Change) bool { return c.Deleted }) {
		text = strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), importLine.MatchString), "\n")
	}
	return strings.Join(strings.Fields(word.ReplaceAllString(text, "_")), ""), word.FindAllString(text, -1)
}

// twin returns the file that a deleted test file has become, or that an added one was.
func (s sorted) twin(c Change) (Change, bool) {
	own, _ := s.shape(c.Before + c.After)
	i := slices.IndexFunc(s.tests, func(other Change) bool {
		if own == "" || other.Added != c.Deleted || other.Deleted != c.Added {
			return false
		}
		theirs, _ := s.shape(other.Before + other.After)
		return own == theirs
	})
	if i < 0 {
		return Change{}, false
	}
	return s.tests[i], true
}

// isNew reports whether a test file was added, and not just moved.
func (s sorted) isNew(c Change) bool {
	if !c.Added {
		return false
	}
	_, moved := s.twin(c)
	return !moved
}

// followsRenames reports whether the old tests have changed in nothing but their places, and names that the code has changed too.
func (s sorted) followsRenames() bool {
	declared, known, now := map[string]bool{}, map[string]bool{}, map[string]bool{}
	mark := func(set map[string]bool, text string) {
		for _, name := range word.FindAllString(text, -1) {
			set[name] = true
		}
	}
	for _, c := range s.code {
		for _, found := range declaration.FindAllStringSubmatch(c.Before, -1) {
			declared[found[1]] = true
		}
		if c.Deleted {
			mark(declared, c.Path)
		}
		mark(known, c.Before)
		mark(now, c.After+" "+c.Path)
	}
	return !slices.ContainsFunc(s.tests, func(c Change) bool {
		if c.Added {
			return false
		}
		if c.Deleted {
			moved, _ := s.twin(c)
			c.After = moved.After
		}
		was, before := s.shape(c.Before)
		is, after := s.shape(c.After)
		if c.After == "" || was != is || len(before) != len(after) {
			return true
		}
		for i, name := range before {
			aTest := strings.HasPrefix(strings.ToLower(name), "test")
			if name != after[i] && !aTest && (!declared[name] || known[after[i]] || !now[after[i]] || inQuotes(c.Before, name)) {
				return true
			}
		}
		return false
	})
}

// inQuotes reports whether a word is part of a value, which neither an import nor the title of a test is.
func inQuotes(text, name string) bool {
	quoted := regexp.MustCompile(`["'][^"'(),\n]*\b` + name + `\b[^"'(),\n]*["']`)
	return slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
		return quoted.MatchString(line) && !importLine.MatchString(line) && !javascript.block.MatchString(line) && !elixir.block.MatchString(line)
	})
}
