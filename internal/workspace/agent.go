package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/worktree"
)

// Permit is a workflow's decision to pay for one launch.
type Permit struct {
	// Agent names the role's agent or one of its fallbacks.
	Agent string `json:"agent"`
	// BudgetUSD is what is left of the budget.
	BudgetUSD float64 `json:"budget_usd"`
}

// Session is one launch of an agent, in any role.
type Session struct {
	Seat
	Permit Permit
	// Key is the launch's place among the instance's jobs.
	Key   []string
	Phase string
	// PlainAnswer says that the agent's words will do in place of a report.
	PlainAnswer bool
	// Prompt is called only if the agent is yet to be launched. It readies the worktree too.
	Prompt func() (string, error)
}

// glimpseEvery limits how often an agent's activity is written out for the live view.
const glimpseEvery = 500 * time.Millisecond

// RunAgent launches the session's agent, or attaches to it, and returns its Returned entry for the caller to
// complete and record.
func (d *Feature) RunAgent(ctx context.Context, tree *worktree.Tree, s Session) (store.Entry, error) {
	id, dir := d.Key(s.Key...), d.Folder.Jobs(s.Key...)
	entry := store.Entry{ID: id, Kind: store.Launched, Task: s.Task, Iteration: s.Iteration, Role: s.Role,
		Agent: s.Permit.Agent, Team: s.Team, Phase: s.Phase, Job: dir}
	launch := d.launch(entry)
	if !job.Started(dir) {
		choice, err := d.choice(s)
		if err != nil {
			return entry, err
		}
		text, err := s.Prompt()
		if err != nil {
			return entry, err
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return entry, err
		}
		if err := os.WriteFile(filepath.Join(dir, agent.PromptFile), []byte(d.Mask(text)), 0o600); err != nil {
			return entry, err
		}
		launch.Choice, entry.Agent, entry.Files = choice, choice.Name, tree.Conflicts
		if err := d.Record(entry); err != nil {
			return entry, err
		}
		fault.Point("agent-recorded")
	} else if choice, err := d.choice(s); err == nil && choice.Name == launch.Choice.Name {
		launch.Choice = choice
	}
	var shown time.Time
	d.Show(tree.Name, s.Task, "agent at work")
	launch.Cwd, launch.Env, launch.BudgetUSD = tree.Dir(), d.JobEnv(s.Seat, tree), s.Permit.BudgetUSD
	launch.FreeOnSubscription, launch.PlainAnswer = !d.Spec.Settings.BudgetGiven, s.PlainAnswer
	launch.Observe = func(event agent.Event) {
		if event.Kind != "result" && time.Since(shown) > glimpseEvery {
			shown = time.Now()
			d.Show(tree.Name, s.Task, d.Brief(event.Text))
		}
	}
	outcome, err := agent.Run(ctx, d.Jobs, launch)
	fault.Point("agent-ended")
	entry.Agent = launch.Choice.Name
	return returned(entry, outcome), err
}

func returned(launched store.Entry, outcome agent.Outcome) store.Entry {
	launched.ID, launched.Kind, launched.Outcome, launched.Files = store.ReturnID(launched.ID), store.Returned, &outcome, nil
	return launched
}

// launch describes a launch as far as its entry does, which is enough to read its job.
func (d *Feature) launch(entry store.Entry) agent.Launch {
	if earlier := d.Journal.Get(entry.ID); earlier != nil {
		entry.Agent = earlier.Agent // the settings may have changed since
	}
	settings := d.Spec.Settings
	access := agent.ReadOnly
	if entry.Role == store.Implement {
		access = agent.Access(settings.Permissions)
	}
	return agent.Launch{Choice: agent.Choice{Name: entry.Agent}, Access: access, Dir: entry.Job, Env: d.Env,
		Repo: d.Spec.Repo, Secrets: d.Secrets, MaxTurns: settings.MaxTurns, HostCap: settings.MaxAgents,
		Prices: settings.Prices, Idle: settings.Timeouts.Idle, Total: settings.Timeouts.Iteration,
		AfterResult: settings.Timeouts.AfterResult}
}

func (d *Feature) choice(s Session) (agent.Choice, error) {
	role := s.Role
	if role == store.Review {
		role = s.Task
	}
	choices, err := request.Agents(d.Spec.Settings, role, d.Env)
	if err != nil {
		return agent.Choice{}, err
	}
	return choices[max(0, slices.IndexFunc(choices, func(c agent.Choice) bool { return c.Name == s.Permit.Agent }))], nil
}

// Collect stops the agents among these entries that nobody has seen return, and records what they did and cost.
func (d *Feature) Collect(ctx context.Context, entries store.Entries) error {
	for _, entry := range entries.Only(store.Launched) {
		if d.Journal.Get(store.ReturnID(entry.ID)) != nil {
			continue
		}
		if err := d.Jobs.StopUnder(ctx, entry.Job); err != nil {
			return err
		}
		if outcome, started := agent.Recorded(d.launch(*entry)); started {
			if err := d.Record(returned(*entry, outcome)); err != nil {
				return err
			}
		}
	}
	return nil
}

// PhaseName returns the name of a task's phase.
func (d *Feature) PhaseName(task plan.Task) string { return d.Spec.Plan.Phases[task.Phase].Name }

// OverBudget reports whether the launches that have ended have spent the budget.
func (d *Feature) OverBudget() bool {
	return cost.Reached(d.Journal.Spend().Counted(d.Spec.Settings.BudgetGiven), d.Spec.Settings.Budget)
}
