package check

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// binary handles `a || b`, `a && b` and pipelines.
func (w *strict) binary(stmt *syntax.Stmt, cmd *syntax.BinaryCmd, seen bool) (mayFail bool) {
	switch cmd.Op {
	case syntax.OrStmt:
		if w.givesUp(cmd.Y) { // `test | tail || exit 1` is no real condition
			w.inside(cmd.X, true)
		}
		return w.harmless(cmd.Y) || w.inside(cmd.Y, seen)
	case syntax.AndStmt:
		return w.chain(links(stmt), seen)
	}
	w.pipeline(stmt, offset(stmt.Pos()))
	return false
}

// links lists the statements that `&&` joins.
func links(stmt *syntax.Stmt) []*syntax.Stmt {
	if chain, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && chain.Op == syntax.AndStmt {
		return append(links(chain.X), chain.Y)
	}
	return []*syntax.Stmt{stmt}
}

// chain handles `a && b`, which is either two things that must both pass, or a short `if`.
func (w *strict) chain(all []*syntax.Stmt, seen bool) (mayFail bool) {
	last := all[len(all)-1]
	if w.steers(last) {
		w.inside(last, false)
		return true
	}
	conditions := slices.IndexFunc(all, func(stmt *syntax.Stmt) bool { return !w.asks(stmt, last) })
	// In `[ -f x ] && grep -q a x`, the file has to be there.
	if seen || conditions <= 0 || judgingProgram.MatchString(program(all[conditions])) {
		for _, stmt := range all {
			w.inside(stmt, seen)
		}
		return false
	}
	for _, stmt := range all[conditions:] {
		w.insert(offset(stmt.Pos()), "{ ")
		w.list([]*syntax.Stmt{stmt}, false)
		w.insert(w.end(stmt), "; }")
	}
	return true
}

// steers reports whether a statement only decides how the command goes on, so that what leads to it is a condition.
func (u uses) steers(stmt *syntax.Stmt) bool {
	then := lastOf(stmt)
	if simple, ok := then.Cmd.(*syntax.CallExpr); ok && len(simple.Args) == 0 {
		_, captured := capture(then)
		return captured == nil
	}
	return u.givesUp(then) || slices.Contains([]string{"break", "continue", "exit", "return"}, program(then))
}

// asks reports whether a statement is a question about the machine, such as whether a file is there, and none about
// a result. People spell an assertion `test`, so that is a question only if what it leads to prepares the ground.
func (w *strict) asks(stmt, leadsTo *syntax.Stmt) bool {
	args := append(arguments(stmt), "", "")
	if args[0] == "command" && args[1] == "-v" || slices.Contains([]string{"which", "type", "hash"}, args[0]) {
		return true
	}
	_, brackets := stmt.Cmd.(*syntax.TestClause)
	brackets = brackets || args[0] == "["
	if !brackets && args[0] != "test" {
		return false
	}
	return prepares(lastOf(leadsTo)) || brackets && !w.readsResult(w.source, stmt)
}

func prepares(stmt *syntax.Stmt) bool {
	_, declares := stmt.Cmd.(*syntax.DeclClause)
	programs := []string{".", "source", "unset", "set", "rm", "mkdir", "cp", "mv", "ln", "touch", "kill"}
	return declares || slices.Contains(programs, program(stmt))
}

// givesUp reports whether a statement ends in a failure of its own making.
func (u uses) givesUp(stmt *syntax.Stmt) bool {
	args := append(arguments(lastOf(stmt)), "", "")
	return args[0] == "false" || u.failing[args[0]] || (args[0] == "exit" || args[0] == "return") && args[1] != "0"
}

// lastOf is the last statement of a group, or the statement itself.
func lastOf(stmt *syntax.Stmt) *syntax.Stmt {
	if block, ok := stmt.Cmd.(*syntax.Block); ok && len(block.Stmts) > 0 {
		return lastOf(block.Stmts[len(block.Stmts)-1])
	}
	return stmt
}
