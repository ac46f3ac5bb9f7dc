// Package conventional writes commit messages that pass commitlint's rules for Conventional Commits.
package conventional

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/textutil"
)

// Types are the kinds of change that a header may name.
var Types = []string{"feat", "fix", "docs", "test", "refactor", "perf", "style", "build", "ci", "chore", "revert"}

// width bounds every line, in UTF-16 units, which is how commitlint counts.
const width = 100

var (
	plainScope = regexp.MustCompile(`^[\pL\pN@][\pL\pN@/._-]{0,29}$`)
	prefix     = regexp.MustCompile(`(?i)^(` + strings.Join(Types, "|") + `)(?:\(([^()]*)\))?(!?): `)
	// scopeEnd in a title would be taken for the end of the header's scope.
	scopeEnd = regexp.MustCompile(`\)!?: `)
	// firstWord is the word, name or path at the start of a text, if that starts with a letter that has a case.
	firstWord = regexp.MustCompile(`^[\p{Lu}\p{Lt}\p{Ll}](?:[./_-]*[\p{Lu}\p{Lt}\p{Ll}\pM\pN])*`)
	plainRest = regexp.MustCompile(`^[\p{Ll}\pM-]*$`)
)

// Header returns "kind(scope): title". An unknown kind and an odd scope are left out. What is then missing comes from
// a title that is a header already, and the kind is feat otherwise.
func Header(kind, scope, title string) string {
	title = textutil.OneLine(title)
	kind, scope, breaking := knownType(kind), soundScope(scope), ""
	if own := prefix.FindStringSubmatch(title); own != nil {
		kind, scope, breaking = cmp.Or(kind, knownType(own[1])), cmp.Or(scope, soundScope(own[2])), own[3]
		title = title[len(own[0]):]
	}
	header := cmp.Or(kind, "feat")
	if scope != "" && !scopeEnd.MatchString(title) {
		header += "(" + scope + ")"
	}
	header += breaking + ": " + uncapitalized(cmp.Or(strings.TrimRight(title, ". "), "untitled"))
	if len(fitting(header, width)) < len(header) {
		return strings.TrimSpace(fitting(header, width-1)) + "…"
	}
	return header
}

// TypeOf returns the type that a header names, or "".
func TypeOf(header string) string {
	if found := prefix.FindStringSubmatch(header); found != nil {
		return knownType(found[1])
	}
	return ""
}

// MainType returns the type that stands for several commits: the one that matters most to a release, or else the first.
func MainType(headers []string) string {
	var types []string
	for _, header := range headers {
		types = append(types, TypeOf(header))
	}
	for _, kind := range []string{"feat", "fix", "perf"} {
		if slices.Contains(types, kind) {
			return kind
		}
	}
	return cmp.Or(types...)
}

func knownType(kind string) string {
	if kind = strings.ToLower(strings.TrimSpace(kind)); slices.Contains(Types, kind) {
		return kind
	}
	return ""
}

func soundScope(scope string) string {
	if scope = strings.TrimSpace(scope); plainScope.MatchString(scope) {
		return scope
	}
	return ""
}

// uncapitalized keeps a title from starting with a capital. A name such as API or Cargo.toml keeps its spelling, in backticks.
func uncapitalized(title string) string {
	word := firstWord.FindString(title)
	first, size := utf8.DecodeRuneInString(word)
	switch lower := unicode.ToLower(first); {
	case word == "" || unicode.IsLower(first) && unicode.ToUpper(first) != first:
		return title
	case lower != first && plainRest.MatchString(word[size:]):
		return string(lower) + title[size:]
	default:
		return "`" + word + "`" + title[len(word):]
	}
}

// Fold breaks the lines that are too long, at a space if there is one. The rest is indented, so a trailer stays one.
func Fold(text string) string {
	const indent = "  "
	lines := strings.Split(text, "\n")
	for i, rest := range lines {
		var parts []string
		for room := width; ; room = width - len(indent) {
			part := fitting(rest, room)
			if len(part) == len(rest) {
				break
			}
			if space := strings.LastIndexByte(part, ' '); space > len(part)/2 {
				part = part[:space]
			}
			parts, rest = append(parts, part), strings.TrimLeft(rest[len(part):], " ")
		}
		if rest != "" {
			parts = append(parts, rest)
		}
		lines[i] = strings.Join(parts, "\n"+indent)
	}
	return strings.Join(lines, "\n")
}

// fitting returns as much of the start of text as there is room for.
func fitting(text string, room int) string {
	for at, r := range text {
		if room -= utf16.RuneLen(r); room < 0 {
			return text[:at]
		}
	}
	return text
}
