package glob

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Overlap reports whether some file could be covered by both lists of paths, folders and globs. In doubt it says yes.
func Overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool { return patternsOverlap(x, y) })
	})
}

func patternsOverlap(a, b string) bool {
	if Match(a, clean(b)) || Match(b, clean(a)) {
		return true
	}
	as, bs := strings.Split(fromRoot(a), "/"), strings.Split(fromRoot(b), "/")
	for i := range min(len(as), len(bs)) {
		if spansFolders(as[i]) || spansFolders(bs[i]) { // from here on, only the files' names can tell them apart
			return mayBeFolder(a) || mayBeFolder(b) || namesOverlap(path.Base(a), path.Base(b))
		}
		if !namesOverlap(as[i], bs[i]) {
			return false
		}
	}
	return true
}

// spansFolders reports whether one part of a pattern is ** or the start of a choice such as {src/a,web}.
func spansFolders(part string) bool {
	return part == "**" || strings.Count(part, "{") != strings.Count(part, "}")
}

// mayBeFolder takes a last part with a dot for a file, or *.go would overlap every path.
func mayBeFolder(pattern string) bool {
	name := path.Base(pattern)
	return strings.HasSuffix(pattern, "/") || !strings.Contains(name, ".") || spansFolders(name)
}

// namesOverlap compares two patterns that have no slash. Two globs overlap unless their fixed starts or ends differ.
func namesOverlap(a, b string) bool {
	const special = wildcards + `]}\`
	i, j := strings.IndexAny(a, special), strings.IndexAny(b, special)
	if i < 0 || j < 0 {
		return doublestar.MatchUnvalidated(a, b) || doublestar.MatchUnvalidated(b, a)
	}
	endA, endB := a[strings.LastIndexAny(a, special)+1:], b[strings.LastIndexAny(b, special)+1:]
	return (strings.HasPrefix(a, b[:j]) || strings.HasPrefix(b, a[:i])) &&
		(strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}
