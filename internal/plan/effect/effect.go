// Package effect tells the shell commands that only verify from all others. It knows what verifies, not what does
// harm, so a tool or a verb that it has never met is in doubt. It guards against a plan's honest author, and is no
// sandbox: a test can do anything.
package effect

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// unknown stands in a word for what only the shell can work out, such as a variable's value.
	unknown = "$"
	// maxWrappers is how many programs may start one another, as in `env CI=1 npx jest`. Any more are in doubt.
	maxWrappers = 16
)

// scratchFile matches the places where output may go.
var scratchFile = regexp.MustCompile(`^(/dev/(null|stdout|stderr)|/tmp/[\w.-]+|(\./)?[\w-]+\.(log|out)|[0-2-])$`)

// Doubt returns the first part of a command that is not known to only verify, or "" if there is none.
func Doubt(command string) string { return doubtIn(command, 0) }

func doubtIn(script string, depth int) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return script
	}
	for node := range syntax.Preorder(file) {
		if !nodeVerifies(node, depth) {
			return script[node.Pos().Offset():min(int(node.End().Offset()), len(script))]
		}
	}
	return ""
}

func nodeVerifies(node syntax.Node, depth int) bool {
	switch node := node.(type) {
	case *syntax.Stmt:
		return !node.Background && !node.Coprocess
	case *syntax.FuncDecl, *syntax.CoprocClause:
		return false
	case *syntax.Redirect:
		return !strings.Contains(node.Op.String(), ">") || scratchFile.MatchString(spell(node.Word.Parts))
	case *syntax.CallExpr:
		words := make([]string, len(node.Args))
		for i, word := range node.Args {
			words[i] = spell(word.Parts)
		}
		return len(words) == 0 || call{depth: depth}.starts(words)
	}
	return true
}

// spell is a word without its quotes.
func spell(parts []syntax.WordPart) string {
	var b strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.WriteString(part.Value)
		case *syntax.SglQuoted:
			b.WriteString(part.Value)
		case *syntax.DblQuoted:
			b.WriteString(spell(part.Parts))
		default:
			b.WriteString(unknown)
		}
	}
	return b.String()
}

// call is one program with its arguments.
type call struct {
	// name is the program without its folder.
	name  string
	args  []string
	depth int
}

var (
	versionSuffix = regexp.MustCompile(`@[\w.^~-]+$`)
	pythonName    = regexp.MustCompile(`^(python[\d.]*|py)$`)
	// toolFolder holds other people's programs, where any other folder holds the repository's scripts.
	toolFolder = regexp.MustCompile(`^[/~$@]|(^|/)(\.\.|\.?venv|vendor|node_modules)/`)
)

// starts says that the program and arguments in words, which c runs, only verify.
func (c call) starts(words []string) bool {
	if len(words) == 0 || c.depth > maxWrappers {
		return false
	}
	name := pythonName.ReplaceAllString(path.Base(versionSuffix.ReplaceAllString(words[0], "")), "python")
	next := call{name: name, args: words[1:], depth: c.depth + 1}
	own := strings.Contains(words[0], "/") && !toolFolder.MatchString(words[0])
	if verifies, known := next.byKind(); known && (!own || name != "test") {
		return verifies
	}
	if strings.Contains(name, unknown) {
		return false
	}
	if own && !verbScripts[name] {
		return scriptVerifies(words[0], next.args)
	}
	return next.toolVerifies()
}

// byKind judges the programs whose ways are known.
func (c call) byKind() (verifies, known bool) {
	if len(c.args) == 1 && (c.args[0] == "--version" || c.args[0] == "--help") && !harmfulName.MatchString(c.name) {
		return true, true
	}
	for _, kind := range []func() (bool, bool){c.asLook, c.asClient, c.asWrapper, c.asRunner, c.asChecker} {
		verifies, known = kind()
		if known {
			return verifies, true
		}
	}
	return false, false
}

// has says that one of the arguments matches.
func (c call) has(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(c.args, pattern.MatchString)
}

// with is the same program with other arguments.
func (c call) with(args []string) call {
	c.args = args
	return c
}

func isFlag(word string) bool { return strings.HasPrefix(word, "-") || strings.HasPrefix(word, "+") }

// afterFlags drops the flags and assignments that words start with. Those in valued take the next word too.
func afterFlags(words []string, valued set) []string {
	for len(words) > 0 && (isFlag(words[0]) || assignment.MatchString(words[0])) {
		if valued[words[0]] && len(words) > 1 {
			words = words[1:]
		}
		words = words[1:]
	}
	return words
}

// operands lists the words that are not flags, their values or assignments.
func operands(words []string, valued set) []string {
	var found []string
	for words = afterFlags(words, valued); len(words) > 0; words = afterFlags(words[1:], valued) {
		found = append(found, words[0])
	}
	return found
}

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

type set map[string]bool

func setOf(words string) set {
	s := set{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

func (s set) has(word string) bool { return s[word] }

func (s set) hasAny(words []string) bool { return slices.ContainsFunc(words, s.has) }
