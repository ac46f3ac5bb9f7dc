package check

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/internal/textutil"
)

// drainFunction reads on after `head`, so that a test runs to its verdict and is not cut off by SIGPIPE. It lets go
// after 50,000 reads, since the writer may have no end.
const drainFunction = `pawl_drain() { set -- "$?"; dd of=/dev/null bs=1024 count=50000 2>/dev/null; return "$1"; }; `

// stages lists the commands of a pipeline. Any other statement is its own only stage.
func stages(stmt *syntax.Stmt) []*syntax.Stmt {
	if pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) {
		return append(stages(pipe.X), stages(pipe.Y)...)
	}
	return []*syntax.Stmt{stmt}
}

func lastStage(stmt *syntax.Stmt) *syntax.Stmt {
	all := stages(stmt)
	return all[len(all)-1]
}

// pipeline notes each stage from the last that judges its input. What comes before that one may be meant to fail.
// The first stage starts at start, which takes in a `time`.
func (w *strict) pipeline(stmt *syntax.Stmt, start int) {
	all := stages(stmt)
	first := len(all) - 1
	for first > 0 && !w.pipesOff && !w.judges(all[first]) {
		first--
	}
	worthWaiting := false
	for i := first; i < len(all); i++ {
		if i > 0 {
			start = offset(all[i].Pos())
		}
		// To find nothing is no failure of a grep that only tidies the output, or that picks what to count or work on.
		mayFindNothing := searches(all[i]) && (i > first || takesList(all[i+1:]))
		w.stage(all[i], start, i < len(all)-1 && !mayFindNothing, worthWaiting && program(all[i]) == "head")
		worthWaiting = worthWaiting || !onlyFeeds(all[i])
	}
}

// stage handles a statement that runs in a shell of its own. A trap takes the note, so that `exit` cannot skip it.
func (w *strict) stage(stmt *syntax.Stmt, start int, note, drain bool) {
	before, after := " ( ", " )" // the space keeps it from making a `((`
	if note {
		before += "trap " + textutil.Quote(w.noteCall(stmt)) + " EXIT; "
	}
	if drain {
		w.drained, after = true, "; pawl_drain )"
	}
	if note || drain {
		w.insert(start, before)
	}
	outer := w.options
	w.inside(stmt, true)
	w.options = outer
	if note || drain {
		w.insert(w.end(stmt), after)
	}
}

func searches(stmt *syntax.Stmt) bool { return searchingProgram.MatchString(program(stmt)) }

// takesList reports whether one of the stages counts its lines or acts on each, for which none will do as well.
func takesList(stages []*syntax.Stmt) bool {
	return slices.ContainsFunc(stages, func(stmt *syntax.Stmt) bool {
		_, loops := stmt.Cmd.(*syntax.WhileClause)
		return loops || program(stmt) == "xargs" || program(stmt) == "wc"
	})
}

// onlyFeeds reports whether a stage has no verdict to wait for, and may have no end.
func onlyFeeds(stmt *syntax.Stmt) bool {
	if _, loops := stmt.Cmd.(*syntax.WhileClause); loops {
		return true
	}
	feeders := []string{"yes", "cat", "tail", "tr", "od", "base64", "seq", "ping", "grep", "journalctl"}
	args := arguments(stmt)
	return slices.Contains(feeders, program(stmt)) || slices.Contains(args, "--follow") || slices.Contains(args, "logs")
}

// judges reports whether a statement gives a verdict on its input. In doubt it does not, so that no failure is hidden.
func (u uses) judges(stmt *syntax.Stmt) bool {
	for n := range syntax.Preorder(stmt) {
		switch n.(type) {
		case *syntax.TestClause, *syntax.ArithmCmd:
			return true
		}
	}
	return slices.ContainsFunc(callsIn([]*syntax.Stmt{stmt}, "."), func(c call) bool {
		return u.judging[c.args[0]] || c.judges()
	})
}

var (
	searchingProgram = regexp.MustCompile(`^([efz]?grep|rg)$`)
	judgingProgram   = regexp.MustCompile(`^([efz]?grep|rg|ag|ack|diff|cmp|test|\[|exit|false)$`)
	judgingScript    = regexp.MustCompile(`(?i)check|assert|expect|verify|validate`)
	// judgingCode matches a program in awk, Python or the like that sets its exit status.
	judgingCode = regexp.MustCompile(`\b(exit(Code)?\s*[^\s;}0]|(assert|die|raise|throw)\b)`)
	judgingSed  = regexp.MustCompile(`[qQ] ?[1-9]\d*\s*($|[;}])`)
)

// has reports whether the call has the long option, or one of the letters among its short ones.
func (c call) has(long, letters string) bool {
	return slices.ContainsFunc(c.args[1:], func(arg string) bool {
		short := len(arg) > 1 && arg[0] == '-' && arg[1] != '-'
		return arg == long || short && strings.ContainsAny(arg, letters)
	})
}

func (c call) judges() bool {
	switch name := c.program(); {
	case searchingProgram.MatchString(name): // to show all but some lines is no verdict
		return !c.has("--invert-match", "v") || c.has("--quiet", "qc")
	case judgingProgram.MatchString(name) || judgingScript.MatchString(name+" "+path.Base(c.script())):
		return true
	case name == "jq" || name == "yq":
		return c.has("--exit-status", "e")
	case name == "sort" || strings.HasSuffix(name, "sum"):
		return c.has("--check", "cC")
	case name == "sed":
		return slices.ContainsFunc(c.args[1:], judgingSed.MatchString)
	case name == "xargs":
		return slices.ContainsFunc(c.args[1:], judgingProgram.MatchString)
	case strings.HasSuffix(name, "awk") || interpreter.MatchString(name):
		return slices.ContainsFunc(c.args[1:], judgingCode.MatchString)
	}
	return false
}
