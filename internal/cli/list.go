package cli

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/workflows"
)

// listing is what `pawl list --json` prints.
type listing struct {
	Features []listedFeature `json:"features"`
	// Plans have open tasks and have not been run.
	Plans []plan.Found `json:"plans"`
}

type listedFeature struct {
	Feature    string           `json:"feature"`
	WorkflowID string           `json:"workflow_id"`
	Repo       string           `json:"repo"`
	Branch     string           `json:"branch"`
	Plans      []string         `json:"plans"`
	State      workflows.State  `json:"state"`
	Reason     workflows.Reason `json:"reason,omitempty"`
	Tasks      int              `json:"tasks"`
	Done       int              `json:"done"`
	CostUSD    float64          `json:"cost_usd"`
	Spend      cost.Spend       `json:"spend"`
	Updated    time.Time        `json:"updated"`
}

func (a *app) listCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the repository's features, and its plans that have not been run",
		Example: "  pawl list\n  pawl list --all",
	}
	command.Flags().BoolVar(&all, "all", false, "list the features of every repository")
	return a.printing(command, func(ctx context.Context, _ []string) error {
		l := listing{Plans: []plan.Found{}}
		here, err := a.locate(ctx)
		if err == nil {
			l.Plans = listed(here.pending())
		}
		if all && a.link != nil {
			here.claims, err = store.Claims(a.home, "*")
		}
		if err == nil {
			l.Features, err = a.describeFeatures(ctx, here)
		}
		if err != nil {
			return err
		}
		return result(a, l, func(w io.Writer) { a.showListing(w, l, all) })
	})
}

func (a *app) describeFeatures(ctx context.Context, here place) ([]listedFeature, error) {
	features := make([]listedFeature, len(here.claims))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, claim := range here.claims {
		group.Go(func() error {
			status, err := a.targetOf(here.repo, claim).status(ctx)
			features[i] = listedFeature{
				Feature: claim.Name, WorkflowID: claim.WorkflowID, Repo: claim.Repo, Branch: claim.Branch(),
				Plans: listed(claim.Plans), State: status.State, Reason: status.Reason, Tasks: len(status.Tasks),
				CostUSD: status.CostUSD, Spend: status.Spend, Updated: claim.Updated,
			}
			for _, task := range status.Tasks {
				if task.State == workflows.TaskDone || task.State == workflows.TaskNoop {
					features[i].Done++
				}
			}
			return err
		})
	}
	return features, group.Wait()
}

func (a *app) showListing(w io.Writer, l listing, all bool) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	if len(l.Features) == 0 {
		fmt.Fprintln(table, "No feature has run here. `pawl run PLAN` starts one.")
	} else {
		fmt.Fprintln(table, "FEATURE\tSTATE\tDONE\tCOST\tLAST RUN\tPLAN")
	}
	for _, f := range l.Features {
		state, source := string(f.State), f.Repo
		if f.Reason != "" {
			state += " (" + string(f.Reason) + ")"
		}
		if len(f.Plans) > 0 {
			if source = f.Plans[0]; !all {
				source = a.short(source)
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%d/%d\t%s\t%s\t%s\n", f.Feature, state, f.Done, f.Tasks, view.Money(f.Spend),
			f.Updated.Local().Format("Jan 2 15:04"), textutil.Line(source, 200))
	}
	if len(l.Plans) > 0 {
		fmt.Fprintln(table, "\nPLAN NOT YET RUN\tFORMAT\tDONE")
	}
	for _, found := range l.Plans {
		fmt.Fprintf(table, "%s\t%s\t%d/%d\n", textutil.Line(a.short(found.Path), 200), found.Format, found.Done,
			found.Tasks)
	}
}
