package plan

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
)

// maxPath is the longest path that macOS takes.
const maxPath = 1024

var (
	extensions = wordSet(
		"go mod sum rs py pyi ipynb js jsx mjs cjs ts tsx mts cts vue svelte astro ex exs heex eex erl rb erb rake " +
			"php java kt kts scala gradle swift dart cs csproj sln fs cpp cc cxx hpp c h zig hs ml clj lua sh bash ps1 " +
			"bat sql prisma proto graphql gql html htm css scss sass less md mdx markdown rst txt json jsonl jsonc yaml yml toml " +
			"ini cfg conf xml plist lock csv tsv svg png jpg jpeg gif ico tf nix mk cmake tmpl tpl j2 properties " +
			"example")
	wellKnownFiles = wordSet(
		"Makefile Dockerfile Justfile justfile Gemfile Rakefile Procfile Jenkinsfile CODEOWNERS LICENSE .gitignore " +
			".gitattributes .dockerignore .editorconfig .env .eslintrc .prettierrc .npmrc .nvmrc .vscodeignore " +
			".prettierignore .tool-versions")
	sourceFolders = wordSet(
		"src lib app apps internal cmd pkg packages crates test tests spec docs scripts bin config web frontend " +
			"backend server client priv public assets migrations tools .github")
	// productNames end like a file's name.
	productNames = wordSet(
		"node next nuxt vue react express three d3 chart nest angular ember alpine p5 pdf video socket highlight " +
			"auth solid day moment anime transformers llama whisper")

	pathSuffix = regexp.MustCompile(`(::.*|#L?[\w-]+|(:L?\d+([-–]\d+)?)+|:[A-Za-z_]\w*(\(\))?|'s)$`)
	hostName   = regexp.MustCompile(`^[\w.-]+\.(com|org|net|io|dev|in|app|ai|co|cc)$`)
	// notToChange matches the words before files that a task only runs or reads, or must leave alone.
	notToChange = regexp.MustCompile(`(?i)^\W*(run|references?|expected|read|see)\**:|` +
		`\b(do not|don't|never|must not|without|no) (touch|edit|chang|modif|alter)`)
	// fileList is a line that holds nothing but paths in backticks.
	fileList   = regexp.MustCompile("(?i)^[*_]*files?[*_]*:[*_]*((?:[ ,;]*`[^`]+`)+)[ .]*$")
	runWords   = wordSet("run running execute sh bash source")
	placeWords = wordSet("in to at under into")
)

// filesIn lists the paths and globs that text names, relative to the repository. They become a reservation and
// unlock protected files, so it leaves out what only might be a path, and the arguments of commands.
func filesIn(text string) []string {
	var files []string
	for line := range strings.Lines(text) {
		if !strings.ContainsAny(line, "./") && !strings.Contains(line, "file") && !strings.ContainsAny(line, "`L") {
			continue
		}
		found := filesInLine(line)
		if len(found) == 0 {
			continue
		}
		if at := notToChange.FindStringIndex(line); at != nil {
			_, later, _ := strings.Cut(strings.ReplaceAll(line[at[1]:], "; ", ". "), ". ")
			found = filesInLine(line[:at[0]])
			if !notToChange.MatchString(later) {
				found = append(found, filesInLine(later)...)
			}
		}
		files = append(files, found...)
	}
	return distinct(files)
}

// listedFiles reads a list that is known to be of paths, so that a name needs no familiar extension.
func listedFiles(list string) []string {
	var files []string
	for span := range codeSpans(list) {
		name := strings.TrimPrefix(span.code, "./")
		if file := asPath(span.code, true); file != "" {
			files = append(files, file)
		} else if filepath.IsLocal(name) && len(name) <= maxPath && name[0] != '-' && name != "." &&
			!strings.EqualFold(name, "none") && !strings.Contains(name, "..") && balanced(name) &&
			!strings.ContainsFunc(name, func(r rune) bool { return r != ' ' && notInPath(r) }) {
			files = append(files, name)
		}
	}
	return files
}

func filesInLine(line string) []string {
	var files []string
	previous := ""
	scan := func(prose string) {
		for word := range strings.FieldsFuncSeq(strings.ReplaceAll(prose, "](", " "), partsWords) {
			if file := asPath(word, placeWords[previous]); file != "" && !runWords[previous] {
				files = append(files, file)
			}
			previous = strings.ToLower(strings.Trim(word, "*:"))
		}
	}
	for span := range codeSpans(line) {
		scan(span.before)
		if !strings.Contains(span.code, " ") && !runWords[previous] {
			if file := asPath(span.code, true); file != "" {
				files = append(files, file)
			}
		}
		previous, line = "", span.after
	}
	scan(line)
	return files
}

func partsWords(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(",;|\"—→“”«»，、。：；（）「」", r)
}

// asPath returns the path that word is, or "". placed says that a path is likely here, even with no extension.
func asPath(word string, placed bool) string {
	if len(word) > maxPath || (!strings.ContainsAny(word, "./") && !wellKnownFiles[strings.Trim(word, "*():")]) {
		return ""
	}
	word = trimAround(word)
	if strings.ContainsAny(word, ":#'") {
		word = pathSuffix.ReplaceAllString(word, "")
	}
	word = strings.TrimPrefix(strings.ReplaceAll(word, `\`, "/"), "./")
	if word == "" || word[0] == '/' || word[0] == '-' || word[0] == '@' || strings.Contains(word, "//") ||
		strings.Contains(word, "..") || strings.HasPrefix(word, "path/to/") || strings.ContainsFunc(word, notInPath) ||
		!balanced(word) {
		return ""
	}
	first, _, nested := strings.Cut(word, "/")
	base := path.Base(word)
	ext := strings.TrimPrefix(path.Ext(base), ".")
	stem := strings.TrimSuffix(base, "."+ext)
	switch {
	case nested && strings.Contains(first[1:], ".") && (hostName.MatchString(first) || extensions[path.Ext(first)[1:]]):
	case ext == "js" || ext == "cpp":
		if !productNames[strings.ToLower(stem)] || (nested && base == strings.ToLower(base)) {
			return nonEmptyStem(word, stem)
		}
	case wellKnownFiles[base], strings.HasPrefix(base, ".env."):
		return word
	case extensions[ext] && (len(ext) > 1 || len(stem) > 1):
		return nonEmptyStem(word, stem)
	case nested && (strings.HasSuffix(word, "/") || strings.HasSuffix(word, "/*") || strings.HasSuffix(word, "/**")):
		return word
	case nested && sourceFolders[first] && (placed || ext != ""):
		return word
	}
	return ""
}

// nonEmptyStem refuses a bare extension, such as ".ts" or ".test.ts".
func nonEmptyStem(word, stem string) string {
	if stem == "" || word == stem || stem == ".test" || stem == ".spec" || stem == ".d" {
		return ""
	}
	return word
}

// trimAround drops the punctuation and emphasis of the sentence around a word.
func trimAround(word string) string {
	for before := ""; before != word; {
		before = word
		word = strings.TrimLeft(strings.TrimRight(word, ".:!?'~"), "'~")
		if !strings.HasPrefix(word, "**/") {
			word = strings.TrimPrefix(word, "**")
		}
		if !strings.HasSuffix(word, "/**") {
			word = strings.TrimSuffix(word, "**")
		}
		if strings.HasPrefix(before, "~/") {
			return ""
		}
		for _, pair := range []string{"()", "[]"} {
			open, shut := strings.Count(word, pair[:1]), strings.Count(word, pair[1:])
			if strings.HasPrefix(word, pair[:1]) && (open > shut || strings.HasSuffix(word, pair[1:])) {
				word = word[1:]
			} else if shut > open {
				word = strings.TrimSuffix(word, pair[1:])
			}
		}
	}
	return word
}

func notInPath(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune("/._-*+@[]()", r)
}

// balanced allows the brackets of app/(auth)/[id]/page.tsx, and not those of a call.
func balanced(word string) bool {
	for part := range strings.SplitSeq(word, "/") {
		if strings.ContainsAny(part, "()") && (part[0] != '(' || part[len(part)-1] != ')') {
			return false
		}
	}
	return strings.Count(word, "[") == strings.Count(word, "]")
}
