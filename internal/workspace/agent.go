package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/worktree"
)

// Session is one launch of an agent, in any role.
type Session struct {
	Seat
	Permit flow.Permit
	// Key is the launch's place among the instance's jobs.
	Key   []string
	Phase string
	// PlainAnswer says that the agent's words will do in place of a report.
	PlainAnswer bool
	// Prompt is called only if the agent is yet to be launched. It readies the worktree too.
	Prompt func() (Prompt, error)
	// Started, if set, is called with the launch's entry once the agent has its prompt, and again on each attach.
	Started func(launched *store.Entry) error
}

// Prompt is what an agent is told.
type Prompt struct {
	Text string
	// Unread are the ids of the notes in it that no agent has had, and Task is a digest of the task in it.
	Unread []string
	Task   string
}

// glimpseEvery limits how often an agent's activity is written out for the live view.
const glimpseEvery = 500 * time.Millisecond

// RunAgent launches the session's agent, or attaches to it, and returns its Returned entry for the caller to
// complete and record.
func (d *Feature) RunAgent(ctx context.Context, tree *worktree.Tree, s Session) (store.Entry, error) {
	id, dir := d.Key(s.Key...), d.Folder.Jobs(s.Key...)
	entry := store.Entry{ID: id, Kind: store.Launched, Task: s.Task, Iteration: s.Iteration, Role: s.Role,
		Agent: s.Permit.Agent, Team: s.Team, Phase: s.Phase, Job: dir, Permit: s.Permit.ID}
	launch := d.launch(entry)
	if !job.Started(dir) {
		choice, err := d.choice(s)
		if err != nil {
			return entry, err
		}
		prompt, err := s.Prompt()
		if err != nil {
			return entry, err
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return entry, err
		}
		if err := os.WriteFile(filepath.Join(dir, agent.PromptFile), []byte(d.Mask(prompt.Text)), 0o600); err != nil {
			return entry, err
		}
		launch.Choice, entry.Agent, entry.Files = choice, choice.Name, tree.Conflicts
		entry.Keys, entry.Text = prompt.Unread, prompt.Task
		if err := d.Record(entry); err != nil {
			return entry, err
		}
		fault.Point("agent-recorded")
	} else if choice, err := d.choice(s); err == nil && choice.Name == launch.Choice.Name {
		launch.Choice = choice
	}
	var shown time.Time
	d.Show(tree.Name, s.Task, "agent at work")
	launch.Cwd, launch.Env, launch.BudgetUSD = tree.Dir(), d.JobEnv(s.Seat, tree), s.Permit.ShareUSD
	launch.FreeOnSubscription, launch.PlainAnswer = !d.Spec.Settings.BudgetGiven, s.PlainAnswer
	launch.Observe = func(event agent.Event) {
		if event.Kind != "result" && time.Since(shown) > glimpseEvery {
			shown = time.Now()
			d.Show(tree.Name, s.Task, d.Brief(event.Text))
		}
	}
	if launched := d.Journal.Get(id); launched != nil && s.Started != nil {
		launch.Started = func() error { return s.Started(launched) }
	}
	outcome, err := agent.Run(ctx, d.Jobs, launch)
	fault.Point("agent-ended")
	entry.Agent = launch.Choice.Name
	return returned(entry, outcome), err
}

func returned(launched store.Entry, outcome agent.Outcome) store.Entry {
	launched.ID, launched.Kind, launched.Outcome, launched.Files = store.ReturnID(launched.ID), store.Returned, &outcome, nil
	launched.Keys, launched.Text = nil, ""
	return launched
}

// Settlement returns what a launch cost, given its Launched or its Returned entry.
func (d *Feature) Settlement(entry *store.Entry) flow.Settlement {
	paid := flow.Settlement{Total: d.Journal.Spend()}
	if entry != nil && entry.Kind == store.Launched {
		entry = d.Journal.Get(store.ReturnID(entry.ID))
	}
	if entry != nil {
		paid.Permit, paid.Cost = entry.Permit, entry.Outcome.Usage.Spend()
	}
	return paid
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

// ProposalOf returns what a Returned entry's agent proposes, or nil if it has not finished or the entry is no such one.
func ProposalOf(entry *store.Entry) *flow.Proposal {
	if entry == nil || entry.Outcome == nil || entry.Outcome.Kind != agent.Done && entry.Outcome.Kind != agent.Noop {
		return nil
	}
	return &flow.Proposal{Noop: entry.Outcome.Kind == agent.Noop, ExpectRed: entry.Outcome.Report.ExpectRed}
}
