package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/store"
)

// shownAtMost is how many warnings, uncommitted files or other plans a run names.
const shownAtMost = 8

// sheet is text in two columns, in which a label may have many lines.
type sheet struct{ strings.Builder }

func (s *sheet) add(label string, texts ...string) {
	for _, text := range texts {
		for line := range strings.SplitSeq(text, "\n") {
			fmt.Fprintf(s, "%-13s %s\n", label, line)
			label = ""
		}
	}
}

// banner says what a run is about to do, and with what powers.
func (a *app) banner(r *request.Resolved) string {
	spec, settings := r.Spec, r.Spec.Settings
	var s sheet
	open := openTasks(r)
	var paths []string
	for _, path := range spec.Plan.Paths {
		paths = append(paths, a.short(path))
	}
	s.add("Feature", r.Folder.Name+", on the branch "+r.Folder.Branch())
	if client.IsOneTask(r.Folder, spec.Plan.Paths) {
		s.add("Task", spec.Plan.Tasks[0].Title)
	} else {
		s.add("Plan", fmt.Sprintf("%s (%s): %s, %d open", strings.Join(paths, ", "), spec.Plan.Format,
			evidence.Count(len(spec.Plan.Tasks), "task"), len(open)))
	}
	a.describeAgents(&s, r.Agents, spec)
	if settings.Permissions == string(agent.Edit) {
		s.add("Permissions", "edit: the agent can only read and edit files")
	} else {
		s.add("Permissions", "full: the agent has a shell and the network, and is never prompted")
	}
	a.describeSandbox(&s, r)
	describeChecks(&s, spec, open)
	if settings.Proof != config.ProofOn || settings.Judge {
		s.add("Proof", settings.Proof+map[bool]string{true: ", with a judge"}[settings.Judge])
	}
	s.add("Set-up", asText(spec.Setup)...)
	s.add("Budget", fmt.Sprintf("$%.2f, with %s a task and up to %s at once", settings.Budget,
		evidence.Count(settings.Attempts, "attempt"), evidence.Count(settings.Teams, "team")))
	if settings.Gate != "none" {
		s.add("Gate", map[string]string{"phase": "after each phase", "final": "at the end"}[settings.Gate])
	}
	if settings.Deliver != "branch" {
		s.add("Delivery",
			map[string]string{"push": "push to ", "pr": "pull request on "}[settings.Deliver]+settings.Remote)
	}
	warnings := slices.Concat(spec.Plan.Warnings, plan.Audit(spec.Plan, spec.Repo))
	s.add("Warning", firstFew(warnings, "; `pawl plan` shows them all")...)
	for _, notice := range r.Notices {
		s.add("Note", notice)
	}
	switch files := firstFew(r.Dirty, ""); {
	case len(files) == 0:
	case r.IncludeDirty && r.Head == "":
		if len(r.Included) > 0 {
			s.add("Uncommitted", append([]string{"These become the branch's first commit:"}, firstFew(r.Included, "")...)...)
		}
		left := slices.DeleteFunc(slices.Clone(r.Dirty), func(path string) bool { return slices.Contains(r.Included, path) })
		if len(left) > 0 {
			s.add("Left out", append([]string{"Credentials, copied files and repositories are never committed:"},
				firstFew(left, "")...)...)
		}
	case r.Head == "":
		s.add("Uncommitted",
			append([]string{"Agents will not see these (--include-dirty takes them in):"}, files...)...)
	default:
		s.add("Uncommitted", append([]string{"Agents will not see these:"}, files...)...)
	}
	return secret.Mask(s.String(), secret.Values(a.env))
}

func (a *app) describeSandbox(s *sheet, r *request.Resolved) {
	setup := r.Spec.Confinement(a.home, agent.CleanEnv(a.env))
	s.add("Sandbox", describeLevel(setup.Level, setup.Backend))
	if !setup.On() {
		return
	}
	for _, list := range []struct {
		label string
		items []string
	}{{"also written", setup.Write}, {"also read", setup.Read}, {"also hidden", setup.Hide}, {"also reached", setup.Hosts}} {
		if len(list.items) > 0 {
			s.add("", list.label+": "+strings.Join(list.items, ", "))
		}
	}
	var needs sandbox.Needs
	for _, choices := range r.Agents {
		for _, choice := range choices {
			needs = needs.Plus(agent.Needs(choice, a.env))
		}
	}
	fromAll := setup.Withheld(needs)
	fromChecks := slices.DeleteFunc(setup.Withheld(sandbox.Needs{}), func(name string) bool { return slices.Contains(fromAll, name) })
	var lines []string
	if len(fromAll) > 0 {
		lines = append(lines, strings.Join(fromAll, ", ")+" (`sandbox_env` passes one on)")
	}
	if len(fromChecks) > 0 {
		lines = append(lines, "from all but the agent: "+strings.Join(fromChecks, ", "))
	}
	s.add("Held back", lines...)
}

func describeLevel(level string, backend sandbox.Backend) string {
	text := map[string]string{
		sandbox.Files:  "files, by " + backend.Name + ": jobs write only their worktree and caches, and read no credentials",
		sandbox.Strict: "strict, by " + backend.Name + ": as files, and jobs reach only the agent's API and package registries",
	}[level]
	return strings.TrimSpace(cmp.Or(text, "off: agents, checks and hooks can do all that you can") + "\n" + backend.Lacks)
}

func openTasks(r *request.Resolved) []plan.Task {
	landed := map[string]bool{}
	for _, task := range r.Finished {
		landed[task.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(r.Spec.Plan.Tasks), func(task plan.Task) bool {
		return task.Done || task.Skipped || landed[task.ID]
	})
}

func (a *app) describeAgents(s *sheet, agents map[string][]agent.Choice, spec *store.Spec) {
	main := agents[store.Implement]
	lines := []string{describeChoice(main[0])}
	for _, fallback := range main[1:] {
		lines = append(lines, "during a usage limit: "+describeChoice(fallback))
	}
	all := slices.Clone(main)
	for _, role := range slices.Sorted(maps.Keys(agents)) {
		if role == store.Implement {
			continue
		}
		choice := describeChoice(agents[role][0])
		if choice == lines[0] {
			choice = "the same"
		}
		lines = append(lines, role+": "+choice)
		all = append(all, agents[role]...)
	}
	s.add("Agent", lines...)
	var routes, prices []string
	for _, choice := range all {
		route := agent.BillingRoute(choice, a.env, spec.Repo).Description
		if choice.Name != main[0].Name {
			route = choice.Name + ": " + route
		}
		if !slices.Contains(routes, route) {
			routes = append(routes, route)
		}
		if price := describeUnpriced(choice, spec.Settings.Prices); price != "" && !slices.Contains(prices, price) {
			prices = append(prices, price)
		}
	}
	s.add("Billing", routes...)
	s.add("Price", prices...)
}

// describeUnpriced says how a model with no known price will be counted, or is empty.
func describeUnpriced(c agent.Choice, prices map[string]agent.Price) string {
	price, unpriced := agent.StandInPrice(c, prices)
	if !unpriced {
		return ""
	}
	return fmt.Sprintf("%s has no known price, so pawl counts its vendor's highest:\n"+
		"$%g in and $%g out for a million tokens. Set `prices` in pawl.yaml.", c.Model, price.Input, price.Output)
}

func describeChoice(c agent.Choice) string {
	text := c.Name
	if c.Command != "" {
		text = "the command " + c.Command
	}
	if c.Model != "" {
		text += ", model " + c.Model
	}
	if len(c.Args) > 0 {
		text += ", with " + strings.Join(c.Args, " ")
	}
	return text
}

func describeChecks(s *sheet, spec *store.Spec, open []plan.Task) {
	if spec.Settings.NoCheck {
		s.add("Checks", "none: every task will be marked unchecked")
		return
	}
	if spec.Settings.AutoCheck {
		s.add("Checks", "detected anew on each commit; tasks are unchecked until there is one")
	}
	own := func(checks []check.Check, planned []string) (lines []string) {
		for _, c := range checks {
			text := c.String()
			switch {
			case slices.Contains(planned, c.Run) && !c.Detected:
				text += "  (from the plan)"
			case c.Detected:
				text += "  (detected)"
			}
			lines = append(lines, text)
		}
		return lines
	}
	s.add("Task checks", own(spec.Checks.Task, spec.Plan.Checks)...)
	s.add("Phase checks", own(spec.Checks.Phase, nil)...)
	if slices.ContainsFunc(spec.Checks.Phase, func(c check.Check) bool { return c.Detected }) {
		s.add("", fmt.Sprintf("Detected tests that take under %v on the base run for every task.", check.QuickSuite))
	}
	s.add("Final checks", own(spec.Checks.Final, spec.Plan.FinalChecks)...)
	// A plan may be anyone's, so none of its commands is left out.
	var commands []string
	users := map[string][]string{}
	for _, task := range open {
		for _, command := range task.Checks {
			if users[command] == nil && !slices.Contains(spec.Settings.DropCheck, command) {
				commands = append(commands, command)
			}
			users[command] = append(users[command], task.ID)
		}
	}
	for i, command := range commands {
		commands[i] += "  (" + strings.Join(firstFew(users[command], ""), ", ") + ")"
	}
	s.add("From the plan", commands...)
	s.add("Dropped", spec.Settings.DropCheck...)
}

func asText[T fmt.Stringer](values []T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = value.String()
	}
	return texts
}

// firstFew cuts a list short, and says how many it left out.
func firstFew(texts []string, hint string) []string {
	if len(texts) <= shownAtMost+1 {
		return texts
	}
	return append(slices.Clone(texts[:shownAtMost]), fmt.Sprintf("and %d more%s", len(texts)-shownAtMost, hint))
}
