package proof

import (
	"regexp"
	"slices"
	"strings"
)

// This file tells tests that only follow a rename or a move of the code, since their old form cannot run on the new code.

const name = `[\pL_][\pL\d_]*`

var (
	// declarations match a name where the code brings it in: after a keyword, as a member, or at the start of a line.
	declarations = []*regexp.Regexp{
		regexp.MustCompile(`\b(?:def|defp|defmodule|class|func|function|fn|const|let|var|type|struct|enum|interface|package)\s+(?:\([^()]*\) )?(` + name + `)`),
		regexp.MustCompile(`(?:exports\.|self\.|this\.)(` + name + `) *=[^=]`),
		regexp.MustCompile(`(?:^|struct ?\{|;)\s*(?:pub |export |async |static )*(` + name + `)(?:\s*[=:]|\(.*\) *\{$| +[\w*\[]|,?$)`),
	}
	signature = regexp.MustCompile(`\b(?:def|defp|function|fn) \w*\(([^()]*)`)
	value     = regexp.MustCompile(quoted)
	// message matches what a Go test says when it fails, and the name that a mock stands in for.
	message  = regexp.MustCompile(`\b(\w\.(Error|Fatal|Log|Skip|Run)f?\(|(patch(\.object)?|setattr|spyOn|mock|stub)\(([\w.]+, *)?)(` + quoted + `)`)
	testName = regexp.MustCompile(`(?i)^(test|benchmark|example|fuzz)|test(s|case)?$`)
	// missingName is how runners and compilers say that a test names what is not there.
	missingName = regexp.MustCompile(`(?i)undefined|not defined|(cannot|can't|could not) (find|import|resolve|load|compile)|not found|` +
		`no (attribute|module|field|member|method|such)|(import|name)error|is not a (function|constructor)|unexpected keyword|unresolved|` +
		`unknown (field|name|type)|does not (exist|contain|provide)|(build|setup) failed|failed to (load|resolve)|undeclared|uninitialized constant`)
)

// declared counts the declarations of each name in a file.
func declared(path, text string) map[string]int {
	count := map[string]int{}
	for _, line := range bareLines(path, text) {
		for _, declaration := range declarations {
			for _, found := range declaration.FindAllStringSubmatch(line, -1) {
				count[found[1]]++
			}
		}
		if found := signature.FindStringSubmatch(line); found != nil {
			for parameter := range strings.SplitSeq(found[1], ",") {
				count[word.FindString(parameter)]++
			}
		}
	}
	return count
}

// renaming is what has become of the code's names.
type renaming struct {
	// fallen are declared less often than before, and risen more often. Both have the names of files that code has moved between.
	fallen, risen map[string]bool
	// moved says that code is in another file now, so that imports may differ.
	moved bool
	// known are the words of the changed code and its paths.
	known map[string]bool
}

func renamingOf(code []Change) renaming {
	r := renaming{fallen: map[string]bool{}, risen: map[string]bool{}, known: map[string]bool{}}
	gain, left, joined := map[string]int{}, map[string][]string{}, map[string][]string{}
	for _, c := range code {
		before, after := declared(c.Path, c.Before), declared(c.Path, c.After)
		for name, n := range before {
			if gain[name] -= n; after[name] == 0 {
				left[name] = append(left[name], c.Path)
			}
		}
		for name, n := range after {
			if gain[name] += n; before[name] == 0 {
				joined[name] = append(joined[name], c.Path)
			}
		}
		mark(r.known, c.After, c.Path)
		if c.Deleted {
			r.moved = r.moved || languageOf(c.Path) != nil
			mark(r.fallen, c.Path)
		} else if c.Added {
			mark(r.risen, c.Path)
		}
	}
	for name, n := range gain {
		r.fallen[name], r.risen[name] = r.fallen[name] || n < 0, r.risen[name] || n > 0
		if len(left[name]) > 0 && len(joined[name]) > 0 {
			r.moved = true
			mark(r.fallen, left[name]...)
			mark(r.risen, joined[name]...)
		}
	}
	return r
}

func mark(set map[string]bool, texts ...string) {
	for _, text := range texts {
		for _, name := range word.FindAllString(text, -1) {
			set[name] = true
		}
	}
}

// renames is how a commit's tests follow its code.
type renames struct {
	// follows says that the old tests have changed in nothing but their places and names, and that the code called for it.
	follows bool
	// grown says that new tests stand among them.
	grown bool
	// now has the new form of each name that the tests have changed, and moved the added files that are old ones.
	now   map[string][]string
	moved map[string]bool
}

func renamesIn(s sorted) renames {
	found := renames{now: map[string][]string{}, moved: map[string]bool{}}
	if len(s.code) == 0 || !slices.ContainsFunc(s.tests, func(c Change) bool { return !c.Added }) {
		return found
	}
	r, added := renamingOf(s.code), map[string][]Change{}
	for _, c := range s.tests {
		if c.Added {
			likeness := c.likeness()
			added[likeness] = append(added[likeness], c)
		}
	}
	delete(added, "")
	for _, c := range s.tests {
		if c.Added {
			continue
		}
		now := c
		var likeness string
		if c.Deleted {
			likeness = c.likeness()
		}
		if len(added[likeness]) > 0 {
			now, added[likeness] = added[likeness][0], added[likeness][1:]
			found.moved[now.Path], found.follows = true, found.follows || r.moved
		}
		switch {
		case IsCase(c.Path) && !IsCase(now.Path):
			return renames{}
		case now.Added && c.Blob != "" && c.Blob == now.Blob:
		case now.After == "" || !found.take(r, outlineOf(c.Path, c.Before), outlineOf(now.Path, now.After)):
			return renames{}
		}
	}
	return found
}

// take notes the names that differ between two versions of a test file. It reports whether nothing else does.
func (found *renames) take(r renaming, was, is outline) bool {
	before, after, same := was.beside(is)
	if !same {
		return false
	}
	used, grown := map[string]bool{}, len(is.parts) > len(was.parts)
	found.grown = found.grown || grown
	mark(used, before...)
	for name := range is.imports {
		forNewTests := grown && !used[name]
		if !was.imports[name] && !forNewTests && !r.risen[name] && (!r.moved || !r.known[name] && !slices.Contains(importWords, name)) {
			return false
		}
	}
	for name := range was.imports {
		found.follows = found.follows || !is.imports[name] && r.fallen[name]
	}
	for name := range is.imports {
		found.follows = found.follows || !was.imports[name] && r.moved
	}
	for i, old := range before {
		now := after[i]
		switch {
		case old == now:
			continue
		case r.fallen[old] && r.risen[now]:
			found.follows = true
		case !testName.MatchString(old):
			return false
		}
		if !slices.Contains(found.now[old], now) {
			found.now[old] = append(found.now[old], now)
		}
	}
	return true
}

// ownName matches a test's name within what its runner puts around it: a package, a class or a file.
var ownName = regexp.MustCompile(`^(\w+) (?:in \S+|\([\w.]+\))$|^[^\s\[]*(?:::|\.)(\w+(?:\[.*\])?)(?:\(\))?$`)

func ownNameOf(test string) string {
	if found := ownName.FindStringSubmatch(test); found != nil {
		return found[1] + found[2]
	}
	return test
}

// dropped returns the tests that passed before and do not now, neither in another place nor under their new names.
func (found renames) dropped(before, now Tally) []string {
	gained := map[string]bool{}
	for _, test := range lost(now, before) {
		gained[ownNameOf(test)] = true
	}
	return slices.DeleteFunc(lost(before, now), func(test string) bool {
		own := ownNameOf(test)
		renamed := word.ReplaceAllStringFunc(own, func(name string) string { return append(slices.Clip(found.now[name]), name)[0] })
		return gained[own] || gained[renamed] || slices.ContainsFunc(found.now[own], func(name string) bool { return gained[name] })
	})
}
