package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/plan/effect"
	"github.com/pawl/pawl/internal/textutil"
)

// This file sorts the commands that the formats find into checks, and those that are left to a person.

const (
	// maxCommand is half of what Linux lets one argument hold.
	maxCommand = 64 << 10
	// maxBrackets bounds the shell parser's recursion.
	maxBrackets = 2000
	maxEntries  = 200_000
)

// command is something that a plan says to run.
type command struct {
	text string
	// doubt is why the plan's own words make it no check, whatever it does.
	doubt string
}

// oversized says that a command or a script is past what the shell parser is given.
func oversized(text string) bool {
	return len(text) > maxCommand || strings.Count(text, "(")+strings.Count(text, "{") > maxBrackets
}

// joined makes one command of several that must all pass.
func joined(commands []command) []command {
	if len(commands) < 2 {
		return commands
	}
	var all command
	var texts []string
	for _, c := range commands {
		texts, all.doubt = append(texts, c.text), cmp.Or(all.doubt, c.doubt)
	}
	all.text = strings.Join(texts, " && ")
	return []command{all}
}

func quoted(commands []command) string {
	texts := make([]string, len(commands))
	for i, c := range commands {
		texts[i] = "`" + collapseSpaces(c.text) + "`"
	}
	return strings.Join(texts, ", ")
}

// allowance decides which commands are checks. It remembers each answer, since tasks repeat their commands.
type allowance struct {
	allowed map[string]bool
	doubts  map[string]string
}

func allowanceOf(p *Plan) allowance {
	a := allowance{map[string]bool{}, map[string]string{}}
	for _, text := range p.Allowed {
		a.allowed[collapseSpaces(text)] = true
	}
	return a
}

// whyNot says why a command is no check, or is empty.
func (a allowance) whyNot(c command) string {
	switch {
	case len(a.allowed) > 0 && a.allowed[collapseSpaces(c.text)]:
		return ""
	case c.doubt != "":
		return c.doubt
	}
	if oversized(c.text) { // Render may be given a text that Load has not seen
		return "it is too long"
	}
	why, judged := a.doubts[c.text]
	if judged {
		return why
	}
	if part := effect.Doubt(c.text); part == c.text {
		why = "it is not known to only verify"
	} else if part != "" {
		why = "`" + textutil.Cut(collapseSpaces(part), 60) + "` is not known to only verify"
	}
	a.doubts[c.text] = why
	return why
}

// leavesOut says that a criterion has a command which pawl does not run, so that pawl may not tick it.
func (a allowance) leavesOut(c Criterion) bool {
	return slices.ContainsFunc(c.commands, func(c command) bool { return a.whyNot(c) != "" })
}

// volume measures checks and criteria, with those that tasks share counted for each.
type volume struct{ entries, bytes int }

func (v *volume) add(entries, bytes int) { v.entries, v.bytes = v.entries+entries, v.bytes+bytes }

func (v *volume) check(path string) error {
	if v.entries > maxEntries || v.bytes > maxPlanBytes {
		return fmt.Errorf("%s: the checks and criteria are over the limit of 200,000 or 10 MB, with those for every "+
			"task counted once for each; put the commands in a script, or split the plan", path)
	}
	return nil
}

// measure refuses a plan whose commands are too long or too many, before any is copied to a task.
func measure(p *Plan) error {
	var tooLong error
	count := func(commands []command, times int) {
		for _, c := range commands {
			p.volume.add(times, times*len(c.text))
			if tooLong == nil && oversized(c.text) {
				tooLong = fmt.Errorf("%s: the command or block of commands that starts %q is over the limit of 64 KB "+
					"or 2,000 brackets; put it in a script", p.Paths[0], textutil.Cut(c.text, 60))
			}
		}
	}
	count(p.commands, len(p.Tasks))
	count(p.finalCommands, 1)
	for _, t := range p.Tasks {
		count(t.commands, 1)
		for _, c := range t.Criteria {
			p.volume.add(1, len(c.Text))
			count(c.commands, 1)
		}
	}
	return cmp.Or(tooLong, p.volume.check(p.Paths[0]))
}

// commandSorter collects what is left out of a plan, for its warnings.
type commandSorter struct {
	allowance
	plan *Plan
	// left are the commands that open work leaves out, in order; users, the tasks that give each.
	left  []command
	users map[command][]string
}

// sortCommands makes each command a check or a manual criterion, and warns of the latter.
func sortCommands(p *Plan) error {
	p.commands, p.finalCommands = distinct(p.commands), distinct(p.finalCommands)
	if err := measure(p); err != nil {
		return err
	}
	s := commandSorter{allowance: allowanceOf(p), plan: p, users: map[command][]string{}}
	open := slices.ContainsFunc(p.Tasks, func(t Task) bool { return !t.Done })
	checks, shared := s.split(p.commands, "every task", open)
	p.Checks, p.commands = distinct(checks), nil
	for i := range p.Tasks {
		s.sortTask(&p.Tasks[i], shared)
	}
	checks, manual := s.split(p.finalCommands, "at the end", open)
	p.FinalChecks, p.finalCommands = distinct(checks), nil
	for _, c := range manual {
		last := &p.Phases[len(p.Phases)-1]
		last.Manual = append(last.Manual, c.Text)
	}
	p.LeftOut = distinct(p.LeftOut)
	var warnings []string
	for _, c := range s.left {
		warnings = append(warnings, fmt.Sprintf("%s: %s is left to a person, since %s. To run it as a check: "+
			"--allow-check %s", textutil.Cut(strings.Join(distinct(s.users[c]), ", "), 60), quoted([]command{c}), s.whyNot(c),
			textutil.Quote(collapseSpaces(c.text))))
	}
	// These come first, since a run shows only the first few.
	p.Warnings = append(firstWarnings(warnings, "commands that are left to a person"), p.Warnings...)
	return nil
}

func (s *commandSorter) sortTask(t *Task, shared []Criterion) {
	checks, left := s.split(t.commands, t.ID, !t.Done)
	for i := range t.Criteria {
		c := &t.Criteria[i]
		own, manual := s.split(c.commands, t.ID, !t.Done && !c.Done)
		if len(manual) > 0 {
			c.Manual = true
			// A person has to be told what to run.
			if slices.ContainsFunc(c.commands, func(given command) bool { return !strings.Contains(c.Text, given.text) }) {
				c.Text += " (" + quoted(c.commands) + ")"
			}
		} else if len(own) > 0 {
			c.Command = own[0]
		}
		checks, c.commands = append(checks, own...), nil
	}
	// A text may be read twice, as a criterion and as a way to verify.
	seen := map[string]bool{}
	t.Criteria = slices.DeleteFunc(slices.Concat(t.Criteria, left, shared), func(c Criterion) bool {
		repeat := c.Manual && seen[c.Text]
		seen[c.Text] = seen[c.Text] || c.Manual
		return repeat
	})
	t.Checks, t.commands = distinct(checks), nil
}

// split returns the commands that are checks, and a manual criterion for each of the others.
func (s *commandSorter) split(commands []command, user string, warn bool) (checks []string, manual []Criterion) {
	for _, c := range commands {
		if s.whyNot(c) == "" {
			checks = append(checks, c.text)
			continue
		}
		manual = append(manual, Criterion{Text: "Run by hand: " + quoted([]command{c}), Manual: true})
		s.plan.LeftOut = append(s.plan.LeftOut, c.text)
		if !warn {
			continue
		}
		if s.users[c] == nil {
			s.left = append(s.left, c)
		}
		s.users[c] = append(s.users[c], user)
	}
	return checks, manual
}

// CheckAllowed refuses a value of --allow-check that is none of the plan's commands.
func (p *Plan) CheckAllowed(values []string) error {
	if len(values) == 0 {
		return nil
	}
	given := map[string]bool{}
	note := func(commands []string) {
		for _, text := range commands {
			given[collapseSpaces(text)] = true
		}
	}
	note(p.Checks)
	note(p.FinalChecks)
	for _, t := range p.Tasks {
		note(t.Checks)
	}
	for _, text := range values {
		if !given[collapseSpaces(text)] {
			return fmt.Errorf("--allow-check %q matches no command of the plan; the warnings of `pawl plan` show each "+
				"one as it must be spelt", text)
		}
	}
	return nil
}
