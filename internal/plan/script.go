package plan

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/internal/plan/effect"
)

// This file splits a fenced script into commands.

var (
	// outcomeNote starts a remark on the command above it.
	outcomeNote = regexp.MustCompile(`(?i)^[\s#*_>(-]*(expect|should|must|output|result|returns?|exit|=>|→|\^)`)
	localServer = regexp.MustCompile(`\blocalhost\b|\b127\.0\.0\.1\b`)
	setsUp      = wordSet("cd export source . set unset")
)

// statement is one command of a script, with the remarks that stand around it.
type statement struct{ text, before, after string }

// scriptCommands reads a fenced script, and the prose around the fence. A cd or export goes in front of each command
// after it.
func scriptCommands(script, before, after string) []command {
	if oversized(script) {
		return []command{{text: script}} // the plan is refused
	}
	statements := statementsOf(withoutPrompts(script))
	if n := len(statements); n > 0 && outcomeNote.MatchString(after) {
		statements[n-1].after += "\n" + after
	}
	var commands []command
	setup, size, skipped := "", 0, false
	for _, s := range statements {
		program, args := programOf(s.text)
		switch {
		case program == "" || (program[0] >= 'A' && program[0] <= 'Z' && !strings.Contains(program, "=")):
			continue // output
		case program == "cd" && strings.Contains(s.text, "&&"):
			// Authors write each such line as if from the repository's root.
		case setsUp[program] && !strings.ContainsAny(s.text, "&|\n") || (len(args) == 0 && strings.Contains(program, "=")):
			if rest, ok := strings.CutPrefix(s.text, "source "); ok {
				s.text = ". " + rest // sh may lack source
			}
			setup += s.text + " && "
			continue
		}
		c := newCommand(setup+s.text, strings.TrimSpace(before[max(0, len(before)-nearby):]+"\n"+s.before), s.after)
		switch {
		case c.doubt != "":
		case forAPerson.MatchString(s.before):
			c.doubt = "its comment says that a person runs it"
		case skipped && localServer.MatchString(s.text):
			c.doubt = "it needs a server that pawl does not start"
		}
		skipped = skipped || c.doubt != "" || effect.Doubt(s.text) != ""
		commands = append(commands, c)
		size += len(c.text)
		if size > maxCommand {
			return joined(commands)
		}
	}
	return commands
}

func statementsOf(script string) []statement {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err == nil && len(file.Stmts) > 0 && strings.Contains(script, "<<") {
		return []statement{{text: "set -e\n" + script}}
	}
	var spans [][2]int
	if err == nil {
		for _, s := range file.Stmts {
			spans = append(spans, [2]int{int(s.Pos().Offset()), int(s.End().Offset())})
		}
	} else {
		at := 0
		for line := range strings.Lines(script) {
			if bare := strings.TrimSpace(line); isCommand(bare) || mayBeCommand(bare) && effect.HasVerb(bare) {
				spans = append(spans, [2]int{at, at + len(strings.TrimRight(line, "\n"))})
			}
			at += len(line)
		}
	}
	statements := make([]statement, len(spans))
	for n, span := range spans {
		statements[n].text = strings.TrimSpace(script[span[0]:span[1]])
		if !strings.HasSuffix(statements[n].text, `\;`) {
			statements[n].text = strings.TrimSuffix(statements[n].text, ";")
		}
		next := len(script)
		if n+1 < len(spans) {
			next = spans[n+1][0]
		}
		// What follows on its line is its own, and so are the lines below that tell its outcome.
		gap := strings.Split(script[span[1]:next], "\n")
		own := 1
		for own < len(gap) && (outcomeNote.MatchString(gap[own]) || n+1 == len(spans)) {
			own++
		}
		statements[n].after = strings.Join(gap[:own], "\n")
		if n+1 < len(spans) {
			statements[n+1].before = strings.Join(gap[own:], "\n")
		}
	}
	if len(spans) > 0 {
		statements[0].before = script[:spans[0][0]]
	}
	return statements
}

// withoutPrompts turns a transcript, in which commands follow "$ ", into a script whose comments are their output.
func withoutPrompts(script string) string {
	lines := strings.Split(script, "\n")
	if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "$ ") }) {
		return script
	}
	continued := false
	for i, line := range lines {
		if typed, ok := strings.CutPrefix(strings.TrimSpace(line), "$ "); ok || continued {
			lines[i], continued = typed, strings.HasSuffix(typed, `\`)
		} else if typed != "" && typed[0] != '#' {
			lines[i] = "# output: " + typed
		}
	}
	return strings.Join(lines, "\n")
}
