package check

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// uses says what a command does with its variables and functions, which tells whether its author deals with a status.
type uses struct {
	// read holds the variables that are more than printed, and judged those that a test looks at.
	read, judged map[string]bool
	// results holds the variables that are given a status, or what a command printed.
	results map[string]bool
	// functions are those that the command defines. Of them, judging names those that judge their input, and failing
	// those that end in a failure, as `die` does.
	functions        []*syntax.FuncDecl
	judging, failing map[string]bool
	// waitsForMany says that there is a `wait` for more than one process, which drops their statuses.
	waitsForMany bool
	// calls counts the places that call each name, in a trap too.
	calls map[string]int
}

func usesIn(s *source) uses {
	u := uses{
		read: map[string]bool{}, judged: map[string]bool{}, results: map[string]bool{"?": true, "PIPESTATUS": true},
		judging: map[string]bool{}, failing: map[string]bool{}, calls: map[string]int{},
	}
	for n := range syntax.Preorder(s.file) {
		switch n := n.(type) {
		case *syntax.CallExpr:
			if len(n.Args) > 0 && n.Args[0].Lit() == "trap" {
				for _, name := range identifier.FindAllString(s.of(n), -1) {
					u.calls[name]++
				}
			} else if len(n.Args) > 0 {
				u.calls[n.Args[0].Lit()]++
				u.waitsForMany = u.waitsForMany || n.Args[0].Lit() == "wait" && len(n.Args) != 2
			}
		case *syntax.Assign:
			if n.Name != nil && n.Value != nil && u.readsResult(s, n.Value) {
				u.results[n.Name.Value] = true
			}
		case *syntax.FuncDecl:
			if n.Name != nil {
				u.functions = append(u.functions, n)
				u.judging[n.Name.Value], u.failing[n.Name.Value] = u.judges(n.Body), u.givesUp(n.Body)
			}
		}
	}
	u.eachUse(s, s.file, func(names []string, read, judged bool) bool {
		for _, name := range names {
			u.read[name], u.judged[name] = u.read[name] || read, u.judged[name] || judged
		}
		return true
	})
	return u
}

// readsResult reports whether a part of the command holds a status, or what a command printed.
func (u uses) readsResult(s *source, part syntax.Node) bool {
	for n := range syntax.Preorder(part) {
		if _, runs := n.(*syntax.CmdSubst); runs {
			return true
		}
	}
	return slices.ContainsFunc(variablesIn(s.of(part)), func(name string) bool { return u.results[name] })
}

// eachUse passes on the variables of each pipeline, `case` and `for` under root, in order, until use returns false.
func (u uses) eachUse(s *source, root syntax.Node, use func(names []string, read, judged bool) bool) {
	more := true
	syntax.Walk(root, func(n syntax.Node) bool {
		stmt, ok := n.(*syntax.Stmt)
		if !ok || !more {
			return more
		}
		all := stages(stmt)
		switch cmd := all[0].Cmd.(type) {
		case *syntax.CaseClause:
			more = use(variablesIn(s.of(cmd.Word)), true, true)
		case *syntax.ForClause:
			more = use(variablesIn(s.of(cmd.Loop)), true, false)
		case *syntax.CallExpr, *syntax.DeclClause, *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
			judged := slices.ContainsFunc(all, u.judges)
			more = use(variablesIn(s.of(stmt)), judged || takesList(all) || !s.onlyPrints(all[0]), judged)
			return false
		}
		return more
	})
}

var (
	variable   = regexp.MustCompile(`\$\{?(\w+|\?)`)
	identifier = regexp.MustCompile(`(\w+|\?)`)
)

// variablesIn goes by the text, so that it also finds those in a trap's string, and in arithmetic, which needs no $.
func variablesIn(text string) []string {
	pattern := variable
	if strings.Contains(text, "((") {
		pattern = identifier
	}
	var names []string
	for _, found := range pattern.FindAllStringSubmatch(text, -1) {
		names = append(names, found[1])
	}
	return names
}

func (s *source) onlyPrints(stmt *syntax.Stmt) bool {
	toFile := func(r *syntax.Redirect) bool {
		return r.Op != syntax.DplOut && !strings.HasPrefix(s.of(r.Word), "/dev/")
	}
	name := program(stmt)
	return (name == "echo" || name == "printf") && !slices.ContainsFunc(stmt.Redirs, toFile)
}

// readsStatus reports whether a statement deals with the status of the one before it. To print it is not enough.
func (w *strict) readsStatus(stmt *syntax.Stmt) (reads bool) {
	if name := w.savedStatus(stmt); name != "" {
		return w.read[name]
	}
	w.eachUse(w.source, stmt, func(names []string, read, _ bool) bool {
		reads = read && slices.Contains(names, "?") || slices.Contains(names, "PIPESTATUS")
		return false
	})
	return reads
}

var savesStatus = regexp.MustCompile(`^(?:local )?(\w+)="?\$\?"?\s*;?$`)

// savedStatus returns the variable of a statement such as `status=$?`, or "".
func (s *source) savedStatus(stmt *syntax.Stmt) string {
	if found := savesStatus.FindStringSubmatch(s.of(stmt)); found != nil {
		return found[1]
	}
	return ""
}

// exitsWith reports whether a statement ends the command with the variable as its status.
func (s *source) exitsWith(stmt *syntax.Stmt, name string) bool {
	return name != "" && slices.Contains([]string{"exit", "return"}, program(stmt)) &&
		slices.Contains(variablesIn(s.of(stmt)), name)
}

// capture returns the parts of a statement such as `name=$(command)`, or nil.
func capture(stmt *syntax.Stmt) (name string, command *syntax.CmdSubst) {
	simple, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(simple.Args) > 0 {
		return "", nil
	}
	for _, assign := range simple.Assigns {
		for n := range syntax.Preorder(assign) {
			if command, ok := n.(*syntax.CmdSubst); ok {
				return assign.Name.Value, command
			}
		}
	}
	return "", nil
}
