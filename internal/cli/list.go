package cli

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/view"
)

// listing is what `pawl list --json` prints.
type listing struct {
	Features []client.Summary `json:"features"`
	// Plans have open tasks and have not been run.
	Plans []plan.Found `json:"plans"`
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
			l.Plans = listed(here.PendingPlans())
		}
		if all && a.client != nil {
			here, err = a.client.Everywhere(here)
		}
		if err == nil {
			l.Features, err = here.List(ctx)
		}
		if err != nil {
			return err
		}
		return result(a, l, func(w io.Writer) { a.showListing(w, l, all) })
	})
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
		switch {
		case f.Merged:
			state += ", merged"
		case f.Base != nil && f.Base.Moved > 0:
			state += fmt.Sprintf(", %d behind %s", f.Base.Moved, view.Line(f.Base.Branch))
		}
		switch {
		case f.Task != "" && all:
			source += ": " + f.Task
		case f.Task != "":
			source = "task: " + f.Task
		case len(f.Plans) > 0 && all:
			source = f.Plans[0]
		case len(f.Plans) > 0:
			source = a.short(f.Plans[0])
		}
		fmt.Fprintf(table, "%s\t%s\t%d/%d\t%s\t%s\t%s\n", f.Feature, state, f.Done, f.Tasks, view.Money(f.Spend),
			f.Updated.Local().Format("Jan 2 15:04"), textutil.Line(source, 200))
	}
	if len(l.Plans) > 0 {
		fmt.Fprintln(table, "\nPLAN NOT YET RUN\tFORMAT\tDONE")
	}
	for _, found := range l.Plans {
		fmt.Fprintf(table, "%s\t%s\t%d/%d\n", textutil.Line(a.shortPaths(found.Paths), 200), found.Format, found.Done,
			found.Tasks)
	}
}
