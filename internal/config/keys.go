package config

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
)

const (
	mostTeams = 1000
	mostSteps = 1_000_000
)

var formats = []string{"checklist", "headings", "steps", "phx", "thoughts", "speckit", "prd", "stories", "beads", "taskmaster", "gated",
	"cursor", "gsd", "backlog"}

// keys is every setting: its key, the rule that reads it into s, and what editors show for it.
func keys(s *Settings) rule {
	return object(slices.Concat(agentKeys(s), checkKeys(s), runKeys(s), treeKeys(s), sandboxKeys(&s.Sandbox))...)
}

func agentKeys(s *Settings) []field {
	return append(choiceKeys(&s.Agent, &s.AgentCmd, &s.Model, &s.AgentArgs), []field{
		{"fallback", words(&s.Fallback, agentName), "Agents that take over during a usage limit, in order."},
		{"roles", table(&s.Roles, role), "Another agent for implement, plan, research, review, judge, lead, operator, or a reviewer."},
		{"permissions", oneOf(&s.Permissions, "full", "edit"), "full: shell and network. edit: only read and edit."},
		{"teams", count(&s.Teams, mostTeams), "How many agents of a feature work side by side."},
		{"attempts", count(&s.Attempts, mostSteps), "Failed attempts after which a task is blocked."},
		{"continuations", count(&s.Continuations, mostSteps), "Handoffs after which a task is blocked."},
		{"max_turns", count(&s.MaxTurns, mostSteps), "Turns after which an agent hands off to a fresh one."},
		{"max_agents", count(&s.MaxAgents, mostTeams), "How many agents may run on this host, over all features."},
		{"budget", dollars(&s.Budget).marks(&s.BudgetGiven), "USD of spend at which no further agent starts."},
		{"prices", table(&s.Prices, prices), "USD per million tokens, by a model's name or the start of it."},
		{"timeouts", object(
			field{"idle", duration(&s.Timeouts.Idle), "How long an agent may be silent."},
			field{"iteration", duration(&s.Timeouts.Iteration), "How long one launch of an agent may take."},
			field{"check", duration(&s.Timeouts.Check), "How long a check may take, unless it has its own timeout."},
			field{"after_result", duration(&s.Timeouts.AfterResult), "How long an agent may live on after its result."},
			field{"poll", duration(&s.Timeouts.Poll), "How often a watched pull request is looked at."},
		), "Time limits."},
	}...)
}

func choiceKeys(name, cmd, model *string, args *[]string) []field {
	return []field{
		{"agent", agentName(name), "The built-in agent to run. Default: the first one installed."},
		{"agent_cmd", command(cmd), "A command to run as the agent, with the prompt on stdin."},
		{"model", word(model), "The model that the agent is to use."},
		{"agent_args", arguments(args), "More arguments for the agent's program."},
	}
}

func checkKeys(s *Settings) []field {
	var same []check.Check
	return []field{
		{"check", checks(&same).then(func(node) error {
			s.Checks.Task = append(s.Checks.Task, same...)
			return nil
		}), "Task checks, like --check. auto detects checks anew on each commit."},
		{"checks", checkSet(&s.Checks), "The commands that decide what is done. With any, none are detected."},
		{"no_check", boolean(&s.NoCheck), "Run without checks, and show tasks as unchecked."},
		{"drop_check", addedUp(&s.DropCheck), "The plan's commands that cannot run here. Each becomes a manual criterion."},
		{"allow_check", addedUp(&s.AllowCheck), "The plan's commands to run as checks, though they may do more than verify."},
		{"allow_red", boolean(&s.AllowRed), "Start although detected checks fail on the base. New failures count."},
		{"proof", oneOf(&s.Proof, ProofOn, ProofOff, ProofStrict), "Whether green work must also show that its tests mean it."},
		{"judge", boolean(&s.Judge), "Have a read-only agent hold each green task against its criteria."},
		{"concerns", table(&s.Concerns, concern), "Guidance and checks for the tasks that carry a concern's tag."},
	}
}

func runKeys(s *Settings) []field {
	return []field{
		{"gate", oneOf(&s.Gate, "none", "phase", "final"), "Where to stop for a person's approval."},
		{"review", reviewers(&s.Review).marks(&s.ReviewGiven), "Reviewers: code, security, tests, types, your own, or none."},
		{"lead", boolean(&s.Lead), "Let a lead agent answer questions before a person is asked."},
		{"research", boolean(&s.Research), "Have an agent study the repository before the first task."},
		{"notify", list(&s.Notify, target), "Where to send events."},
		{"format", oneOf(&s.Format, formats...), "The plan's format. Default: recognised from its content."},
		{"epic", word(&s.Epic), "The epic to run, of a plan that has several."},
		{"name", text(&s.Run.Name), "The feature's name. Default: from the plan."},
		{"from", text(&s.Run.From), "The task to start at."},
		{"only", text(&s.Run.Only), "The one task to run."},
		{"skip_blockers", boolean(&s.Run.SkipBlockers), "Go on past blocked tasks and open questions."},
		{"continue", boolean(&s.Run.Continue), "Like --continue."},
		{"detach", boolean(&s.Run.Detach), "Return once the feature has started."},
		{"fresh", boolean(&s.Run.Fresh), "Start over, saving the old branch."},
		{"include_dirty", boolean(&s.Run.IncludeDirty), "Make uncommitted files the branch's first commit."},
	}
}

func treeKeys(s *Settings) []field {
	return []field{
		{"base", word(&s.Base), "The commit that the feature's branch starts from."},
		{"deliver", oneOf(&s.Deliver, "branch", "push", "pr"), "What to do with the finished branch."},
		{"watch", boolean(&s.Watch), "With deliver: pr, stay open until the pull request is merged, and fix what it turns up."},
		{"remote", word(&s.Remote), "The remote to push to."},
		{"subject", subject(&s.Subject), "A commit's subject: conventional, or a Go template over .ID .Title .Feature .Phase .Ticket."},
		{"bump_parent", boolean(&s.BumpParent), "In a submodule, also move the parent repository's pointer to the result."},
		{"setup", setup(&s.Setup).marks(&s.SetupGiven), "Runs once per worktree, and when lock files change; or none."},
		{"copy", list(&s.Copy, pattern), "Ignored files that worktrees need. They are never committed."},
		{"protect", list(&s.Protect, pattern), "Files that agents may not change unless the task names them."},
		{"context", list(&s.Context, text), "Files and folders that are pointed out to every agent."},
	}
}

func agentName(to *string) rule { return oneOf(to, agent.Names()...) }

func role(to *Role) rule {
	full := object(choiceKeys(&to.Agent, &to.AgentCmd, &to.Model, &to.AgentArgs)...).then(oneAgent)
	return short(agentName(&to.Agent), full)
}

func oneAgent(n node) error {
	name, named := n.get("agent")
	if cmd, ok := n.get("agent_cmd"); ok && named {
		return clash(n, name, cmd)
	}
	return nil
}

func prices(to *agent.Price) rule {
	return object(
		field{"input", price(&to.Input), "Input tokens."},
		field{"cached_input", price(&to.CachedInput), "Input tokens read from the cache. Default: as input."},
		field{"output", price(&to.Output), "Output tokens."},
	).needs("input", "output").then(func(n node) error {
		if !n.has("cached_input") {
			to.CachedInput = to.Input
		}
		return nil
	})
}

func checks(to *[]check.Check) rule {
	return list(to, func(c *check.Check) rule {
		return short(command(&c.Run), object(
			field{"run", command(&c.Run), "The shell command. Every part of it must pass. {files} stands for the changed files."},
			field{"paths", list(&c.Paths, pattern), "Run only if such files changed. From the repository's root."},
			field{"dir", inside(&c.Dir), "The folder to run in. Default: the repository's root."},
			field{"timeout", duration(&c.Timeout), "How long it may take. Default: timeouts.check."},
		).needs("run"))
	})
}

// checkSet adds to the task checks, since the key `check` of the same file does too.
func checkSet(to *check.Set) rule {
	var task []check.Check
	return short(checks(&task), object(
		field{"task", checks(&task), "Run on each task's commit."},
		field{"phase", checks(&to.Phase), "Run at the end of each phase."},
		field{"final", checks(&to.Final), "Run once, at the end of the plan."},
	)).then(func(node) error {
		to.Task = append(to.Task, task...)
		return nil
	})
}

// addedUp adds to the list of a lower layer, as a later --drop-check does.
func addedUp(to *[]string) rule {
	var more []string
	return list(&more, text).then(func(node) error {
		*to = union(*to, more)
		return nil
	})
}

func concern(to *Concern) rule {
	return object(
		field{"guidance", text(&to.Guidance), "Added to the prompt of each such task."},
		field{"checks", checks(&to.Checks), "Run on each such task's commit."},
	)
}

func reviewers(to *[]string) rule {
	return words(to, word).then(func(n node) error {
		if !slices.ContainsFunc(*to, declines) {
			return nil
		}
		if len(*to) > 1 {
			return n.errorf("none cannot be listed with reviewers: keep one or the other")
		}
		*to = nil
		return nil
	})
}

// setup reads one command, several to run in order, or a word that declines.
func setup(to *string) rule {
	var steps []string
	r := list(&steps, command)
	return rule{schema: r.schema, read: func(n node) error {
		*to = ""
		if n.shape == scalar && (strings.TrimSpace(n.text) == "" || declines(n.text)) {
			return nil
		}
		err := r.read(n)
		*to = chain(steps)
		return err
	}}
}

// chain joins commands so that each starts in the same folder, and the first to fail ends it.
func chain(commands []string) string {
	parts := slices.Clone(commands)
	for i, c := range parts {
		switch {
		case len(parts) == 1:
		case strings.ContainsAny(c, "#\n"):
			parts[i] = "( " + c + "\n)"
		case strings.ContainsAny(c, ";&|") || strings.HasPrefix(c, "cd "):
			parts[i] = "( " + c + " )"
		}
	}
	return strings.Join(parts, " && ")
}
