package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/sandbox"
)

// runOptions are the flags of `pawl run`.
type runOptions struct {
	request.Request
	resumeOnly, detach bool
	// task is the text of --task, if that is given.
	task *string
}

func (a *app) runFlags(command *cobra.Command, o *runOptions) {
	flags, kept := command.Flags(), &o.Flags
	flags.SortFlags = false
	toggle := func(into **bool, name, help string) {
		flags.VarPF(optional[bool]{into, strconv.ParseBool, "bool", "true or false"}, name, "",
			help).NoOptDefVal = "true"
	}
	number := func(into **int, name, help string) {
		flags.Var(wholeNumber(into), name, help)
	}
	choice := func(into *string, name, help string, words ...string) {
		flags.Var(word{into, words}, name, help)
		complete(command, name, oneOf(words...))
	}

	flags.Func("task", "make one change, told in `TEXT`, with no plan file", func(text string) error {
		o.task = &text
		return nil
	})
	agentFlags(command, kept)
	choice(&kept.Permissions, "permissions", "give the agent the shell and network, or only files (default full)",
		"full", "edit")
	choice(&kept.Sandbox, "sandbox", "confine agents, checks and hooks; strict also limits the network (default files)",
		sandbox.Off, sandbox.Files, sandbox.Strict)

	flags.StringArrayVar(&kept.Check, "check", nil,
		"a `CMD` that each task must pass, or auto; repeatable (default: detected)")
	toggle(&kept.NoCheck, "no-check", "run without checks, and mark every task unchecked")
	flags.StringArrayVar(&kept.DropCheck, "drop-check", nil, "make the check `CMD` a manual criterion; repeatable")
	choice(&kept.Proof, "proof", "whether green work must show that its tests mean it (default on)", "on", "off", "strict")
	toggle(&kept.Judge, "judge", "have a read-only agent hold each green task against its criteria")
	toggle(&kept.AllowRed, "allow-red", "start although detected checks fail on the base; only new failures count")

	number(&kept.Teams, "teams", "agents that may work at once (default 3)")
	number(&kept.Attempts, "attempts", "failed attempts after which a task is blocked (default 3)")
	flags.Var(dollars(&kept.Budget), "budget", "what all agents together may spend (default 50)")
	number(&kept.MaxTurns, "max-turns", "turns after which an agent hands off to a fresh one (default 200)")

	choice(&kept.Gate, "gate", "where to wait for approval (default none)", "none", "phase", "final")
	flags.StringSliceVar(&kept.Review, "review", nil,
		"reviewers, as `ROLE,...`: code, security, tests, types, the repository's own, or none")
	complete(command, "review", oneOf("code", "security", "tests", "types", "none"))
	toggle(&kept.Lead, "lead", "have a lead agent answer questions and diagnose failures before you are asked")
	toggle(&kept.Research, "research", "have a read-only agent study the code first")

	flags.StringVar(&o.Name, "name", "", "the feature's `NAME`; its branch is pawl/NAME (default: from the plan)")
	flags.StringVar(&kept.Base, "base", "", "the `REF` to build on (default HEAD)")
	choice(&kept.Deliver, "deliver", "keep the branch local, push it, or open a pull request (default branch)",
		"branch", "push", "pr")
	toggle(&kept.Watch, "watch", "with --deliver pr, fix red CI, review comments and conflicts until it is merged")
	readingFlags(command, kept)

	flags.StringVar(&o.From, "from", "", "start at `TASK`, retrying it if it is blocked (this run only)")
	flags.StringVar(&o.Only, "only", "", "run just `TASK`, and print its result (this run only)")
	complete(command, "from", a.completeTasks)
	complete(command, "only", a.completeTasks)
	flags.BoolVar(&o.SkipBlockers, "skip-blockers", false, "go past blocked tasks and open questions (this run only)")
	flags.BoolVar(&o.resumeOnly, "continue", false, "resume what has begun, and start nothing new (this run only)")
	flags.BoolVar(&o.detach, "detach", false, "return once the feature has opened (this run only)")
	flags.BoolVar(&o.Fresh, "fresh", false, "start over, saving the old branch (this run only)")
	flags.BoolVar(&o.IncludeDirty, "include-dirty", false, "make uncommitted work the first commit (this run only)")
}

// agentFlags say which agent runs.
func agentFlags(command *cobra.Command, into *config.Flags) {
	command.Flags().Var(word{&into.Agent, agent.Names()}, "agent", "the agent (default: the first installed)")
	complete(command, "agent", oneOf(agent.Names()...))
	command.Flags().StringVar(&into.AgentCmd, "agent-cmd", "", "run the shell command `CMD` as the agent, with the prompt on stdin")
	command.Flags().StringVar(&into.Model, "model", "", "the `MODEL` that the agent uses")
}

// readingFlags say how a plan is read.
func readingFlags(command *cobra.Command, into *config.Flags) {
	command.Flags().StringVar(&into.Format, "format", "", "read the plan as the format `NAME` (default: detected)")
	complete(command, "format", oneOf(plan.Formats()...))
	command.Flags().StringVar(&into.Epic, "epic", "", "take only the beads under the epic `ID`")
	command.Flags().StringArrayVar(&into.AllowCheck, "allow-check", nil,
		"run the plan's command `CMD` as a check, though it may do more than verify; repeatable")
}

// word is a flag that help shows with its choices. The settings refuse any other.
type word struct {
	into    *string
	choices []string
}

func (w word) Set(text string) error {
	*w.into = text
	return nil
}

func (w word) String() string { return *w.into }

func (w word) Type() string { return strings.Join(w.choices, "|") }

// optional is a flag whose absence must be told from its zero value, since a feature keeps earlier runs' flags.
type optional[T bool | int | float64] struct {
	into       **T
	parse      func(string) (T, error)
	name, want string
}

func (o optional[T]) Set(text string) error {
	value, err := o.parse(text)
	if err != nil {
		return fmt.Errorf("it must be %s", o.want)
	}
	*o.into = &value
	return nil
}

func (o optional[T]) String() string {
	if o.into == nil || *o.into == nil {
		return ""
	}
	return fmt.Sprint(**o.into)
}

func (o optional[T]) Type() string { return o.name }

func dollars(into **float64) optional[float64] {
	return optional[float64]{into, client.ParseDollars, "USD", "an amount of dollars above 0, such as 20 or 7.50"}
}

func wholeNumber(into **int) optional[int] {
	return optional[int]{into, strconv.Atoi, "N", "a whole number"}
}
