package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/view"
)

// readPlan is what `pawl plan --json` prints.
type readPlan struct {
	Format   string     `json:"format"`
	Title    string     `json:"title"`
	Name     string     `json:"name"`
	Warnings []string   `json:"warnings"`
	Phases   []string   `json:"phases"`
	Tasks    []readTask `json:"tasks"`
	// Checks are the project's, given or detected.
	Checks check.Set `json:"checks"`
	// Graph is Mermaid text, with --graph.
	Graph string `json:"graph,omitempty"`
}

type readTask struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Phase string `json:"phase"`
	// Stage is shared by the tasks of a phase that may run together.
	Stage     int      `json:"stage"`
	Done      bool     `json:"done"`
	Blocked   bool     `json:"blocked"`
	Skipped   bool     `json:"skipped"`
	DependsOn []string `json:"depends_on"`
	WaitsFor  []string `json:"waits_for"`
	Files     []string `json:"files"`
	// Checks are the commands that the plan gives for this task, those for every task included.
	Checks []string `json:"checks"`
	Manual []string `json:"manual"`
}

func (a *app) planCommand() *cobra.Command {
	var flags config.Flags
	var graph bool
	command := &cobra.Command{
		Use:   "plan [PLAN...]",
		Short: "Show how a plan is read: tasks, order, files, checks and warnings",
		Long: `Show how a plan is read. Nothing runs, and no service, git or agent is needed.
With no PLAN, it shows the one that ` + "`pawl run`" + ` would take.`,
		Example:           "  pawl plan docs/plan.md\n  pawl plan prd.json --graph",
		Args:              takes(0, many),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	readingFlags(command, &flags)
	command.Flags().BoolVar(&graph, "graph", false, "print the task graph as Mermaid")
	return a.printing(command, func(ctx context.Context, args []string) error {
		here := a.project(ctx)
		settings, err := config.Load(here.repo.Dir, a.env, flags, config.Implied{})
		if err != nil {
			return usage(err)
		}
		p, err := a.loadPlan(here, args, settings)
		if err != nil {
			return usage(err)
		}
		if err := p.CheckAllowed(flags.AllowCheck); err != nil {
			return usage(err)
		}
		read := describePlan(p, slices.Concat(p.Warnings, plan.Audit(p, here.repo.Dir)))
		if graph {
			read.Graph = plan.Mermaid(p)
			return result(a, read, line("%s", read.Graph))
		}
		read.Checks = here.checks(ctx, settings, p.Rows)
		return result(a, read, func(w io.Writer) { view.Plan(w, p, read.Checks, read.Warnings) })
	})
}

// project is locate for commands that can do without a repository, git or PAWL_HOME.
func (a *app) project(ctx context.Context) place {
	if here, err := a.locate(ctx); err == nil {
		return here
	}
	for dir := a.cwd; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return place{repo: a.repo(dir)}
		}
	}
	return place{repo: a.repo(a.cwd)}
}

// files lists the project's files as git knows them, or else those at its top.
func (p place) files(ctx context.Context) []string {
	files, err := p.repo.Paths(ctx, "ls-files", "-z")
	if err != nil || len(files) == 0 {
		entries, _ := os.ReadDir(p.repo.Dir) // with no list, nothing is detected
		for _, entry := range entries {
			files = append(files, entry.Name())
		}
	}
	return files
}

// checks returns the checks that the settings give, or else those detected in the checkout.
func (p place) checks(ctx context.Context, settings config.Settings, rows bool) check.Set {
	if settings.ChecksGiven || settings.NoCheck {
		return settings.Checks
	}
	return check.Detect(p.repo.Dir, p.files(ctx), rows)
}

func (a *app) loadPlan(here place, args []string, settings config.Settings) (*plan.Plan, error) {
	o := runOptions{}
	if o.Plans = args; len(args) == 0 {
		if err := a.choose(here, &o); err != nil {
			return nil, err
		}
	}
	paths := make([]string, len(o.Plans))
	for i, arg := range o.Plans {
		var err error
		if paths[i], err = plan.Locate(here.repo.Dir, arg); err != nil {
			return nil, err
		}
	}
	options := store.PlanOptions(here.repo.Dir, settings, here.repo.Env)
	p, err := plan.Load(paths, options)
	if err != nil {
		return nil, err
	}
	// Once a plan has run, its tasks keep their ids wherever their rows move.
	i := slices.IndexFunc(here.claims, func(claim store.Claim) bool { return slices.Equal(claim.Plans, p.Paths) })
	if i < 0 {
		return p, nil
	}
	spec, found, err := store.At(a.home, here.claims[i].Ref).Spec()
	if found && len(spec.Flags.AllowCheck) > 0 { // they stay with the feature
		options.Allow = slices.Concat(options.Allow, spec.Flags.AllowCheck)
		p, err = plan.Load(paths, options)
	}
	if err != nil || !found || plan.Identify(p, spec.Known) > 0 || here.claims[i].Ended == "" {
		return p, err
	}
	return plan.Load(paths, options) // a new plan in the old one's place
}

func describePlan(p *plan.Plan, warnings []string) readPlan {
	read := readPlan{Format: p.Format, Title: p.Title, Name: p.Name, Warnings: listed(warnings)}
	for _, phase := range p.Phases {
		read.Phases = append(read.Phases, phase.Name)
	}
	for _, task := range p.Tasks {
		own := make(map[string]bool, len(task.Checks))
		for _, command := range task.Checks {
			own[command] = true
		}
		checks := slices.DeleteFunc(slices.Clone(p.Checks), func(command string) bool { return own[command] })
		read.Tasks = append(read.Tasks, readTask{
			ID: task.ID, Title: task.Title, Phase: p.Phases[task.Phase].Name, Stage: task.Stage,
			Done: task.Done, Blocked: task.Blocked, Skipped: task.Skipped,
			DependsOn: listed(task.DependsOn), WaitsFor: listed(task.WaitsFor), Files: listed(task.Files),
			Checks: listed(append(checks, task.Checks...)), Manual: listed(task.Manual()),
		})
	}
	return read
}
