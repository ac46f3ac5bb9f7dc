package cli

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/view"
)

// readPlan is what `pawl plan --json` prints.
type readPlan struct {
	Format   string   `json:"format"`
	Title    string   `json:"title"`
	Name     string   `json:"name"`
	Warnings []string `json:"warnings"`
	// Advice says where the plan is weak, or could go faster.
	Advice []string   `json:"advice"`
	Phases []string   `json:"phases"`
	Tasks  []readTask `json:"tasks"`
	// Checks are the project's, given or detected.
	Checks check.Set `json:"checks"`
	// FinalChecks are the plan's commands for the finished work. Checks has them too.
	FinalChecks []string `json:"final_checks"`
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
	// Explicit says that the task waits for nothing else in its phase, whatever its stage.
	Explicit bool     `json:"explicit"`
	WaitsFor []string `json:"waits_for"`
	Files    []string `json:"files"`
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
		settings, err := config.Load(here.Git.Dir, a.env, flags, config.Implied{})
		if err != nil {
			return client.Invalid(err)
		}
		o := runOptions{Request: request.Request{Plans: args}}
		if len(args) == 0 {
			err = a.choose(ctx, here, &o)
			if err != nil {
				return err
			}
		}
		p, err := here.LoadPlan(o.Plans, settings)
		if err != nil {
			return client.Invalid(err)
		}
		if err := p.CheckAllowed(flags.AllowCheck); err != nil {
			return client.Invalid(err)
		}
		read := describePlan(p, slices.Concat(p.Warnings, plan.Audit(p, here.Git.Dir)))
		if graph {
			read.Graph = plan.Mermaid(p)
			return result(a, read, line("%s", read.Graph))
		}
		read.Checks = projectChecks(ctx, here.Git, settings, p.Rows)
		read.Advice = listed(plan.Advise(p, !read.Checks.Empty()))
		read.Checks = read.Checks.WithFinal(p.FinalChecks)
		return result(a, read, func(w io.Writer) {
			view.Plan(w, p, read.Checks, read.Warnings)
			view.Advice(w, read.Advice)
		})
	})
}

func describePlan(p *plan.Plan, warnings []string) readPlan {
	read := readPlan{Format: p.Format, Title: p.Title, Name: p.Name, Warnings: listed(warnings), Advice: []string{},
		FinalChecks: listed(p.FinalChecks)}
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
			Done: task.Done, Blocked: task.Blocked, Skipped: task.Skipped, Explicit: task.Explicit,
			DependsOn: listed(task.DependsOn), WaitsFor: listed(task.WaitsFor), Files: listed(task.Files),
			Checks: listed(append(checks, task.Checks...)), Manual: listed(task.Manual()),
		})
	}
	return read
}
