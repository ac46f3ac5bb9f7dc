// Package glob is pawl's one dialect of file patterns: a check's `paths`, `protect`, and the files that a task names.
// It reads no disk, so workflow code may call it.
package glob

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const wildcards = "*?[{"

// Match reports whether a pattern covers a file, both from the repository's root. As in .gitignore, a folder stands
// for all that is in it, and a pattern with a wildcard and no slash, such as *.go, matches at any depth.
func Match(pattern, file string) bool {
	// A real name may look like a pattern: app/[id]/page.tsx.
	if name := clean(pattern); name == "" || file == name || strings.HasPrefix(file, name+"/") {
		return true
	}
	pattern = fromRoot(pattern)
	return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
}

// MatchAny reports whether one of these paths, folders and globs covers a file.
func MatchAny(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, file) })
}

// Exact reports whether a pattern matches the whole name, with no folder or depth implied. That is how other tools
// read theirs: a workspace's members, make's includes, npm-run-all's scripts.
func Exact(pattern, name string) bool { return doublestar.MatchUnvalidated(path.Clean(pattern), name) }

// Valid reports whether every [ and { of a pattern is closed.
func Valid(pattern string) bool { return doublestar.ValidatePattern(clean(pattern)) }

// clean returns the shortest form of a pattern, which is "" for the root.
func clean(pattern string) string {
	pattern = path.Clean(pattern)
	if pattern == "." {
		return ""
	}
	return strings.TrimPrefix(pattern, "/")
}

// fromRoot spells out the **/ that a pattern such as *.go implies.
func fromRoot(pattern string) string {
	if !strings.Contains(pattern, "/") && strings.ContainsAny(pattern, wildcards) {
		return "**/" + pattern
	}
	return clean(pattern)
}
