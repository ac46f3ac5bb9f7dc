package check

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/internal/textutil"
)

// sh goes by a command's last status alone, and `set -e` both misses failures and skips a clean-up. So pawl lets the
// command run as sh would run it, and adds after each part that counts a call that notes its failure in a file.
const (
	// noteFunction leaves $? as it was. 141 is SIGPIPE. Where the file cannot be written, as in a container, it ends
	// the shell.
	noteFunction = `pawl_note() { set -- "$?" "$1"; case $1 in 0|141) ;; *) ` +
		`printf '%%s %%s\n' "$1" "$2" 2>/dev/null >>%s || { kill $$; exit "$1"; } ;; esac; return "$1"; }; `
	// failIfNoted runs its arguments after the first, which names the file.
	failIfNoted = `notes=$1; shift; "$@"; status=$?; [ -s "$notes" ] || exit "$status"; read -r first part <"$notes"; ` +
		`printf '\npawl: this part of the command failed with exit %s: %s\n' "$first" "$part"; ` +
		`[ "$status" != 0 ] || status=$first; exit "${status:-1}"`
	longestLabel = 100
)

// strict adds the notes to one command.
type strict struct {
	*source
	uses
	// notes is the path of the file.
	notes string
	// counted says for each function how many of its calls count.
	counted map[string]int
	options
	// noted and drained say which of pawl's functions the command calls.
	noted, drained bool
	// waitsForAll says that the commands in the background are no servers, but run side by side.
	waitsForAll bool
	// killed says that a `kill` came earlier, so that `wait` is meant to fail.
	killed bool
	err    error
}

// options are what the author has turned off with `set +e` and `set +o pipefail`.
type options struct{ linesOff, pipesOff bool }

var stopsBackground = regexp.MustCompile(`\b(p?kill|killall|jobs)\b`)

// addNotes edits s so that each failure that its exit status would hide is noted in the file.
func addNotes(s *source, notes string) error {
	w := &strict{source: s, uses: usesIn(s), notes: notes, counted: map[string]int{}}
	w.waitsForAll = w.waitsForMany && !stopsBackground.MatchString(s.text)
	w.list(s.file.Stmts, true)
	// A function that is also a condition or a trap keeps its meaning.
	for left := w.functions; ; {
		i := slices.IndexFunc(left, func(f *syntax.FuncDecl) bool { return w.counted[f.Name.Value] == w.calls[f.Name.Value] })
		if i < 0 {
			break
		}
		w.options = options{}
		w.inside(left[i].Body, true)
		left = slices.Delete(left, i, i+1)
	}
	var prelude string
	if w.noted {
		prelude = fmt.Sprintf(noteFunction, textutil.Quote(notes))
	}
	if w.drained {
		prelude += drainFunction
	}
	if prelude != "" {
		s.edits = slices.Insert(s.edits, 0, edit{text: prelude}) // on the first line, so that line numbers stay true
	}
	return w.err
}

// list handles statements that run in turn. With seen, the status of the last is looked at elsewhere. It reports
// whether the last may fail with no harm.
func (w *strict) list(stmts []*syntax.Stmt, seen bool) (mayFail bool) {
	cleaningUp := false
	for i, stmt := range stmts {
		last := i == len(stmts)-1
		w.track(stmt)
		switch {
		case stmt.Background:
			mayFail = false
			if w.waitsForAll && !w.linesOff {
				w.stage(stmt, offset(stmt.Pos()), true, false)
			}
		case w.linesOff || cleaningUp && !last || w.harmless(stmt):
			mayFail = true
		case last && seen:
			mayFail = w.inside(stmt, true)
		case !last && w.readsStatus(stmts[i+1]):
			if !strings.Contains(w.of(stmts[i+1]), "PIPESTATUS") {
				w.inside(stmt, true)
			}
		default:
			mayFail = w.inside(stmt, false)
			if !mayFail {
				w.note(stmt)
			}
		}
		cleaningUp = cleaningUp || w.exitsWith(stmts[len(stmts)-1], w.savedStatus(stmt))
	}
	return mayFail
}

func (w *strict) note(stmt *syntax.Stmt) {
	text := "; { " + w.noteCall(stmt) + "; }"
	if program(stmt) == "cd" { // or the rest would run in the wrong folder
		text += " || exit"
	}
	w.insert(w.end(stmt), text)
}

func (w *strict) noteCall(stmt *syntax.Stmt) string {
	w.noted = true
	label := w.text[offset(stmt.Pos()):w.end(stmt)]
	label, _, _ = strings.Cut(label[:min(len(label), longestLabel)], "\n")
	return "pawl_note " + textutil.Quote(strings.ToValidUTF8(label, ""))
}

// inside handles the parts of a statement, whose own status is the caller's business. It reports whether the statement
// may fail with no harm.
func (w *strict) inside(stmt *syntax.Stmt, seen bool) (mayFail bool) {
	if stmt.Negated {
		return false
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		w.simple(stmt, cmd)
	case *syntax.BinaryCmd:
		return w.binary(stmt, cmd, seen)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			w.pipeline(cmd.Stmt, offset(stmt.Pos()))
		}
	case *syntax.Block:
		return w.list(cmd.Stmts, seen)
	case *syntax.Subshell:
		w.subshell(cmd.Stmts)
	case *syntax.IfClause:
		for branch := cmd; branch != nil; branch = branch.Else {
			mayFail = w.list(branch.Then, seen) || mayFail
		}
	case *syntax.CaseClause:
		for _, item := range cmd.Items {
			mayFail = w.list(item.Stmts, seen) || mayFail
		}
	case *syntax.WhileClause:
		return w.list(cmd.Do, false)
	case *syntax.ForClause:
		return w.list(cmd.Do, false)
	}
	return mayFail
}

func (w *strict) subshell(stmts []*syntax.Stmt) {
	outer := w.options
	w.list(stmts, true)
	w.options = outer
}

func (w *strict) simple(stmt *syntax.Stmt, cmd *syntax.CallExpr) {
	if len(cmd.Args) > 0 {
		w.counted[cmd.Args[0].Lit()]++
	} else if name, captured := capture(stmt); captured != nil && !w.read[name] && !captured.Backquotes {
		w.subshell(captured.Stmts)
	}
	if word := inlineScript(stmt); word != nil {
		w.script(w.valueOf(word, 0, nil))
	} else if document := scriptOnInput(stmt); document != nil {
		w.script(w.valueOf(document.Hdoc, w.quotingIn(document), nil))
	}
}

// script handles a command within the command.
func (w *strict) script(script value) {
	inner, err := parse(string(script.text))
	if errors.Is(err, errTooDeep) {
		w.err = err
	}
	if err != nil {
		return // it may be for another kind of shell, which will say what is wrong with it
	}
	if err := addNotes(inner, w.notes); err != nil {
		w.err = err
	}
	if len(inner.edited()) > maxArgument {
		w.err = fmt.Errorf("its inner script, with what pawl adds to it, is longer than the system's limit of %d KB; "+
			"move it to a file", maxArgument>>10)
		return
	}
	for _, e := range inner.edits {
		w.edits = append(w.edits, script.inSource(e))
	}
}

// track follows the commands that change what later ones mean.
func (w *strict) track(stmt *syntax.Stmt) {
	w.killed = w.killed || stopsProcess(stmt)
	if program(stmt) != "set" {
		return
	}
	args := append(arguments(stmt)[1:], "")
	for i, arg := range args {
		if arg == "--" {
			return
		}
		off := strings.HasPrefix(arg, "+")
		if !off && !strings.HasPrefix(arg, "-") {
			continue
		}
		named := strings.HasSuffix(arg, "o")
		if strings.Contains(arg, "e") || named && args[i+1] == "errexit" {
			w.linesOff = off
		}
		if named && args[i+1] == "pipefail" {
			w.pipesOff = off
		}
	}
}

// harmless reports whether a statement's failure says nothing about the work.
func (w *strict) harmless(stmt *syntax.Stmt) bool {
	if name, captured := capture(stmt); captured != nil {
		// It is like a pipe into what reads the variable.
		return w.judged[name] || w.read[name] && len(captured.Stmts) == 1 && searches(lastStage(captured.Stmts[0]))
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.FuncDecl, *syntax.LetClause:
		return true
	case *syntax.ArithmCmd:
		return counts.MatchString(w.of(cmd))
	}
	name := program(stmt)
	return stopsProcess(stmt) || name == "wait" && w.killed || name == "read"
}

// counts matches arithmetic that changes a variable, and fails only because the result is 0.
var counts = regexp.MustCompile(`\+\+|--|[^=!<>]=[^=]`)

func stopsProcess(stmt *syntax.Stmt) bool {
	return slices.Contains([]string{"kill", "pkill", "killall"}, program(stmt)) && !slices.Contains(arguments(stmt), "-0")
}
