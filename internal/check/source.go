package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxDepth bounds how deeply a command's groups, loops and substitutions nest.
const maxDepth = 100

var errTooDeep = fmt.Errorf("it is nested more deeply than the limit of %d levels", maxDepth)

// source is a shell command that is changed by edits to its text, so that all else in it stays as it was written.
type source struct {
	text  string
	file  *syntax.File
	edits []edit
}

// edit puts text in place of the bytes from one offset up to another.
type edit struct {
	from, to int
	text     string
}

// Shallow refuses text with so many open brackets that only to parse it would take much memory.
func Shallow(text string) error {
	const mostOpen = 1000
	open := 0
	for _, r := range text {
		switch r {
		case '(', '[', '{':
			open++
		case ')', ']', '}':
			open = max(open-1, 0)
		}
		if open > mostOpen {
			return fmt.Errorf("it is over the limit of %d open brackets", mostOpen)
		}
	}
	return nil
}

func parse(text string) (*source, error) {
	file, err := parseAs(syntax.LangBash, text)
	if err != nil { // bash reads some of sh differently, such as ((a); b)
		file, err = parseAs(syntax.LangPOSIX, text)
	}
	if err != nil {
		return nil, fmt.Errorf("it is not a valid shell command: %w", err)
	}
	if depth(file) > maxDepth {
		return nil, errTooDeep
	}
	return &source{text: text, file: file}, nil
}

func parseAs(language syntax.LangVariant, text string) (*syntax.File, error) {
	return syntax.NewParser(syntax.Variant(language)).Parse(strings.NewReader(text), "")
}

func depth(file *syntax.File) int {
	levels, deepest := []int{0}, 0
	syntax.Walk(file, func(n syntax.Node) bool {
		level := levels[len(levels)-1]
		switch n.(type) {
		case nil:
			levels = levels[:len(levels)-1]
			return true
		case *syntax.Block, *syntax.Subshell, *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause,
			*syntax.CaseClause, *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ParamExp:
			level++
		}
		levels, deepest = append(levels, level), max(deepest, level)
		return true
	})
	return deepest
}

func (s *source) insert(at int, text string) { s.edits = append(s.edits, edit{at, at, text}) }

// edited is the text with its edits. Those at one offset keep their order.
func (s *source) edited() string {
	slices.SortStableFunc(s.edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for _, e := range s.edits {
		if e.from >= done {
			out.WriteString(s.text[done:e.from] + e.text)
			done = e.to
		}
	}
	return out.String() + s.text[done:]
}

func (s *source) of(n syntax.Node) string { return s.text[offset(n.Pos()):s.within(n.End())] }

func (s *source) within(pos syntax.Pos) int { return min(offset(pos), len(s.text)) }

func offset(pos syntax.Pos) int { return int(pos.Offset()) }

// end is where a statement's own words end: before its `;`, and before the body of a here-document.
func (s *source) end(stmt *syntax.Stmt) int {
	at := offset(stmt.Pos())
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		at = s.end(cmd.Y)
	case *syntax.TimeClause:
		at = offset(cmd.End())
		if cmd.Stmt != nil {
			at = s.end(cmd.Stmt)
		}
	default:
		at = offset(cmd.End())
	}
	for _, redirect := range stmt.Redirs {
		at = max(at, offset(redirect.Word.End()))
	}
	at = min(at, len(s.text))
	if strings.HasPrefix(s.text[at:], "=") { // the parser ends `name+=` a byte early
		at++
	}
	return at
}

// arguments are the words of a simple command, with unknown for each that is not literal.
func arguments(stmt *syntax.Stmt) []string {
	var args []string
	if simple, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		for _, word := range simple.Args {
			args = append(args, literal(word.Parts))
		}
	}
	return args
}

// program is the name of what a simple command starts, or "".
func program(stmt *syntax.Stmt) string {
	if args := unwrap(arguments(stmt)); len(args) > 0 {
		return path.Base(args[0])
	}
	return ""
}

// launchers pass their arguments on as they are, like wrappers, but have options that unwrap does not know.
var launchers = []string{"xargs", "sudo", "flock", "stdbuf", "setsid", "dotenv", "docker", "docker-compose", "podman"}

// inlineScript returns the word that a simple command runs as shell, as `sh -c` and eval do, or nil.
func inlineScript(stmt *syntax.Stmt) *syntax.Word {
	all := arguments(stmt)
	args := unwrap(all)
	if len(args) == 2 && args[0] == "eval" {
		return stmt.Cmd.(*syntax.CallExpr).Args[len(all)-1]
	}
	shell := slices.IndexFunc(args, func(arg string) bool { return slices.Contains(shells, path.Base(arg)) })
	if shell < 0 || shell > 0 && args[0] != unknown && !slices.Contains(launchers, path.Base(args[0])) {
		return nil
	}
	if args[0] == "xargs" && strings.Contains(strings.Join(args[:shell], " "), " -I") {
		return nil // it edits the script too, and on macOS only a short one
	}
	inline := false
	for i := len(all) - len(args) + shell + 1; i < len(all); i++ {
		switch arg := all[i]; {
		case strings.HasPrefix(arg, "--"):
		case strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+"):
			inline = inline || strings.Contains(arg, "c")
			if strings.ContainsAny(arg, "oO") {
				i++
			}
		case inline:
			return stmt.Cmd.(*syntax.CallExpr).Args[i]
		default:
			return nil
		}
	}
	return nil
}

// scriptOnInput returns the here-document that a simple command runs as shell, as in `bash <<EOF`, or nil.
func scriptOnInput(stmt *syntax.Stmt) *syntax.Redirect {
	c := call{args: unwrap(arguments(stmt))}
	if !slices.Contains(shells, program(stmt)) || len(c.operands("-o", "-eo", "-euo")) > 0 {
		return nil
	}
	for _, redirect := range stmt.Redirs {
		if redirect.Hdoc != nil {
			return redirect
		}
	}
	return nil
}

// quotingIn says how the body of a here-document is quoted.
func (s *source) quotingIn(document *syntax.Redirect) byte {
	if strings.ContainsAny(s.of(document.Word), `'"\`) {
		return inQuotedDocument
	}
	return inDocument
}
