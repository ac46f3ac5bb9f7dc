package proof

import (
	"regexp"
	"slices"
	"strings"
)

var (
	importStart = regexp.MustCompile(`^\s*(import|use|alias|require|using)\b[^=]*$|^\s*from \S+ import\b|^(const|let|var) .*\brequire\(`)
	listStart   = regexp.MustCompile(`^(const|let|var) \{$`)
	listEnd     = regexp.MustCompile(`^\s*[)}]`)
	importWords = strings.Fields("import from as use alias require using const let var node js ts mjs src lib type super crate")
)

// cutImports takes the imports out of a file's lines, and returns their words.
func cutImports(lines []string) (imported, rest []string) {
	for len(lines) > 0 {
		first, n := lines[0], 1
		imports := importStart.MatchString(first)
		if listStart.MatchString(first) || imports && (strings.HasSuffix(first, "(") || strings.HasSuffix(first, "{")) {
			for n < len(lines) && !listEnd.MatchString(lines[n-1]) {
				n++
			}
			imports = imports || strings.Contains(lines[n-1], "require(")
		}
		if imports {
			imported = append(imported, word.FindAllString(strings.Join(lines[:n], "\n"), -1)...)
		} else {
			rest = append(rest, lines[:n]...)
		}
		lines = lines[n:]
	}
	return imported, rest
}

// onlyImports reports whether what precedes a file's tests has gained imports, and has given no old name another meaning.
func onlyImports(path, before, after string) bool {
	head := func(text string) (imported, rest []string) {
		lines := bareLines(path, text)
		if at := slices.IndexFunc(lines, languageOf(path).block.MatchString); at >= 0 {
			lines = lines[:at]
		}
		imported, rest = cutImports(lines)
		return imported, slices.DeleteFunc(rest, loose.MatchString)
	}
	old, was := head(before)
	now, is := head(after)
	gained := map[string]int{}
	for _, name := range now {
		gained[name]++
	}
	for _, name := range old {
		gained[name]--
	}
	return slices.Equal(was, is) && !slices.ContainsFunc(old, func(name string) bool { return gained[name] != 0 && !slices.Contains(importWords, name) })
}
