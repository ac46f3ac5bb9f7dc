package plan

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file reads what the words around a command expect of it.

// nearby is how much of the prose on each side of a command speaks of it.
const nearby = 200

var (
	failsAfter = regexp.MustCompile(
		`(?im)^\W*((should|must|will|now|still|expect(ed|s)?|output|result|to|it|and|tests?|the|new|[1-9]\d*)\W+)*` +
			`(fail(s|ure)?\b|errors\b|error\W*$|error:|(exits?|returns?)( with)?( (exit )?(code|status))?:? ` +
			`(non-?zero|[1-9]\d?\W*$))`)
	failsBefore = regexp.MustCompile(
		`(?i)\b(fails?|failing|red)( (as expected|first|initially|for now|before [^:]*|\(.*\)))?\W*$`)
	shouldFail = regexp.MustCompile(`(?i)\b(should|must|will|expect(ed|s|ing)?)\W+` +
		`((to|be|it|this|now|still|give|print|return|produce|show|get|exit|with|an?|code|status)\W+)*` +
		`(fail(s|ed|ure)?|error|rejected|refused|denied|crash|differ|non-?zero|40[134])\b|` +
		`\b(should|must)( not|n't) (exist|compile|build|pass|succeed|match)\b|\bno such file\b|` +
		`\bexit(s| code| status)?:? (with )?(non-?zero|[1-9])\b`)
	negation = regexp.MustCompile(`(?i)\b(no|not|none|never|nothing|empty|zero|0|without|gone|removed|deleted|` +
		`absent|missing)\b|n't\b`)
	// stillFound matches the negations that do not deny a finding: "exits 0", "not empty", "a variable, not a literal".
	stillFound = regexp.MustCompile(`(?im)\b(exits?|returns?|code|status):? (with )?(0|zero)\W*$|\b(not|non)[ -]empty\b|` +
		`\w(, | \()not `)
	forAPerson = regexp.MustCompile(`(?i)\b(start|run)\w* .*\bserver\b|\bmanual|\bby hand\b`)
	// finders fail when they find nothing.
	finders   = wordSet("grep egrep fgrep rg ag ls stat cat which test [")
	fileTests = wordSet("-e -f -d -s -L")
)

// newCommand reads a command, with the prose or the comments that stand before and after it.
func newCommand(text, before, after string) command {
	if oversized(text) {
		return command{text: text} // the plan is refused
	}
	if placeholder.MatchString(unquoted.ReplaceAllString(text, "$1")) {
		return command{text, "it has a placeholder"}
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if err != nil || len(file.Stmts) == 0 {
		return command{text, "the shell cannot read it"}
	}
	before, after = before[max(0, len(before)-nearby):], after[:min(len(after), nearby)]
	last := file.Stmts[len(file.Stmts)-1]
	for _, comment := range append(last.Comments, file.Last...) {
		after += "\n" + comment.Text
	}
	if expectsFailure(last, before, after) {
		return command{text, "the plan expects it to fail or to find nothing"}
	}
	return command{text: text}
}

// unquoted drops the tags from a quoted pattern, such as '<div>', where they are no placeholder.
var unquoted = regexp.MustCompile(`(\b(?:grep|rg) [^'"|;&]*)(?:'[^']*'|"[^"]*")`)

func expectsFailure(s *syntax.Stmt, before, after string) bool {
	// The last part decides how a command ends.
	for {
		both, ok := s.Cmd.(*syntax.BinaryCmd)
		if s.Negated || ok && both.Op == syntax.OrStmt {
			return false // its author has turned the failure round
		}
		if !ok {
			break
		}
		s = both.Y
	}
	if call, ok := s.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 1 {
		var words []string
		for _, word := range call.Args {
			words = append(words, word.Lit())
		}
		tests := words[0] == "test" || words[0] == "["
		if tests && (slices.Contains(words, "!") || !fileTests[words[1]]) {
			return false
		}
		finds := finders[words[0]] || words[0] == "git" && words[1] == "grep"
		if finds && negation.MatchString(stillFound.ReplaceAllString(before+"\n"+after, "")) {
			return true
		}
	}
	return failsAfter.MatchString(after) || shouldFail.MatchString(before+"\n"+after) ||
		failsBefore.MatchString(before) && !negation.MatchString(before)
}

var (
	personHints = []string{"manual", "visual", "by hand", "by eye", "sign", "human", "browser", "device"}
	person      = regexp.MustCompile(
		`(?i)^\W*manual(ly)?( (verification|verify|test|testing|check|qa|review|smoke|step)\b|\W*:)|` +
			`[(\[]manual(ly)?\b[^)\]]{0,20}[)\]]|\bmanual(ly)? (verif|test|check|confirm|inspect|review|qa\b|` +
			`smoke|validat)|\b(verif|test|check|confirm|inspect|review|validat)\w* (\S+ ){0,4}(manually|visually|` +
			`by hand|by eye)\b|\bvisual(ly)? (verif|check|confirm|inspect|review)|\bsign-?off (from|by)\b|` +
			`\bhuman (review|approv|verif)|\b(verif(y|ied)|check|confirm|` +
			`test(ed)?) (\S+ ){0,4}(in (the |a )?browser|on (a )?(real|physical) device)\b`)
)

// needsPerson says that a criterion asks for something that only a person can do.
func needsPerson(criterion string) bool {
	lower := strings.ToLower(criterion)
	return slices.ContainsFunc(personHints, func(hint string) bool { return strings.Contains(lower, hint) }) &&
		person.MatchString(withoutCode(criterion))
}
