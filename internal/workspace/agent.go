package workspace

import (
	"cmp"
	"context"
	"errors"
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
	Actor
	Permit flow.Permit
	// Key is the launch's place among the instance's jobs.
	Key   []string
	Phase string
	// PlainAnswer says that the agent's words will do in place of a report.
	PlainAnswer bool
	// Prompt is called only if the agent is yet to be launched. It readies the worktree too.
	Prompt func() (Prompt, error)
	// Started, if set, is called with the launch's record once the agent has its prompt, and again on each attach.
	Started func(launched *store.Launched) error
}

// Prompt is what an agent is told.
type Prompt struct {
	Text string
	// Unread are the ids of the notes in it that no agent has had, and Task is a digest of the task in it.
	Unread []string
	Task   string
}

// activityEvery limits how often an agent's activity is written out for the live view.
const activityEvery = 500 * time.Millisecond

// RunAgent launches the session's agent, or attaches to it, and returns its Returned record for the caller to
// complete and record.
func (f *Feature) RunAgent(ctx context.Context, tree *worktree.Tree, s Session) (*store.Returned, error) {
	id, dir := f.Key(s.Key...), f.Folder.Jobs(s.Key...)
	record := &store.Launched{Header: f.Header(s.Task, s.Key...), Launch: store.Launch{Iteration: s.Iteration, Role: s.Role,
		Agent: s.Permit.Agent, Team: s.Team, Phase: s.Phase, Job: dir, Permit: s.Permit.ID}}
	if earlier := store.Find[*store.Launched](f.Journal, id); earlier != nil {
		record.Agent = earlier.Agent // the settings may have changed since
	}
	launch := f.launch(record)
	if !job.Started(dir) {
		choice, err := f.choice(s)
		if s.Role != store.Operator { // who also answers during a pause
			err = cmp.Or(err, f.MayAct(ctx))
		}
		if err != nil {
			return nil, err
		}
		prompt, err := s.Prompt()
		if err != nil {
			return nil, err
		}
		if err := errors.Join(tree.Relink(), os.MkdirAll(dir, 0o700)); err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(dir, agent.PromptFile), []byte(f.AsSent(tree, prompt.Text)), 0o600); err != nil {
			return nil, err
		}
		launch.Choice, record.Agent, record.Conflicts = choice, choice.Name, tree.Conflicts
		record.NewNotes, record.TaskDigest = prompt.Unread, prompt.Task
		if err := f.Record(record); err != nil {
			return nil, err
		}
		fault.Point("agent-recorded")
		if s.Role == store.Implement && f.Spec.Plan.Tracker == "" { // a tracker hears only of endings
			f.WriteInPlace(ctx, nil)
		}
	} else if choice, err := f.choice(s); err == nil && choice.Name == launch.Choice.Name {
		launch.Choice = choice
	}
	var shown time.Time
	f.Show(tree.Name, s.Task, "agent at work")
	confined := f.confineAgent(s.Actor, tree, launch)
	launch.Cwd, launch.Env, launch.Sandbox, launch.BudgetUSD = tree.Dir(), confined.Env, confined.Sandbox, s.Permit.ShareUSD
	launch.FreeOnSubscription, launch.PlainAnswer = !f.Spec.Settings.BudgetGiven, s.PlainAnswer
	launch.Readable = slices.Concat([]string{f.AllJobs()}, f.Spec.Plan.Paths, f.Spec.Plan.Pointers, f.Spec.Settings.Context)
	launch.Observe = func(event agent.Event) {
		if event.Kind != "result" && time.Since(shown) > activityEvery {
			shown = time.Now()
			f.Show(tree.Name, s.Task, f.Brief(event.Text))
		}
	}
	if launched := store.Find[*store.Launched](f.Journal, id); launched != nil && s.Started != nil {
		launch.Started = func() error { return s.Started(launched) }
	}
	compare := f.watchRepository(ctx, tree, s.Actor, dir)
	outcome, err := agent.Run(ctx, f.Jobs, launch)
	if err == nil {
		err = compare()
	}
	if confined.Sandbox != nil {
		agent.ReturnLogins(launch.Choice, f.Env, f.home.Agents())
	}
	fault.Point("agent-ended")
	return record.Returned(outcome), err
}

// Settlement returns what a launch cost, which is nothing yet if it has not returned.
func (f *Feature) Settlement(returned *store.Returned) flow.Settlement {
	paid := flow.Settlement{Total: f.Journal.Spend()}
	if returned != nil {
		paid.Permit, paid.Cost = returned.Permit, returned.Outcome.Usage.Spend()
	}
	return paid
}

// launch describes a launch as far as its record does, which is enough to read its job.
func (f *Feature) launch(record *store.Launched) agent.Launch {
	settings := f.Spec.Settings
	access := agent.ReadOnly
	if record.Role == store.Implement {
		access = agent.Access(settings.Permissions)
	}
	return agent.Launch{Choice: agent.Choice{Name: record.Agent}, Access: access, Dir: record.Job, Env: f.Env,
		Repo: f.Spec.Repo, Secrets: f.Secrets, MaxTurns: settings.MaxTurns, HostCap: settings.MaxAgents,
		Prices: settings.Prices, Idle: settings.Timeouts.Idle, Total: settings.Timeouts.Iteration,
		AfterResult: settings.Timeouts.AfterResult, Conventional: record.Role == store.Implement && settings.Conventional()}
}

func (f *Feature) choice(s Session) (agent.Choice, error) {
	role := s.Role
	if role == store.Review {
		role = s.Task
	}
	choices, err := request.Agents(f.Spec.Settings, role, f.Env)
	if err != nil {
		return agent.Choice{}, err
	}
	return choices[max(0, slices.IndexFunc(choices, func(c agent.Choice) bool { return c.Name == s.Permit.Agent }))], nil
}

// Collect stops the chosen agents that nobody has seen return, and records what they did and cost.
func (f *Feature) Collect(ctx context.Context, chosen func(*store.Launched) bool) error {
	for _, record := range f.Journal.Feature().Unreturned {
		if !chosen(record) {
			continue
		}
		if err := f.Jobs.StopUnder(ctx, record.Job); err != nil {
			return err
		}
		f.compareAfterStop(ctx, record)
		if outcome, started := agent.Recorded(f.launch(record)); started {
			if err := f.Record(record.Returned(outcome)); err != nil {
				return err
			}
		}
	}
	return nil
}

// PhaseName returns the name of a task's phase.
func (f *Feature) PhaseName(task plan.Task) string { return f.Spec.Plan.Phases[task.Phase].Name }

// ProposalOf returns what an agent proposes, or nil if it has not finished.
func ProposalOf(record *store.Returned) *flow.Proposal {
	if record == nil || !record.Completed() {
		return nil
	}
	return &flow.Proposal{Noop: record.Outcome.Kind == agent.Noop, ExpectRed: record.Outcome.Report.ExpectRed}
}
