package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/view"
)

func (a *app) reviewCommand() *cobra.Command {
	return a.onFeature(&cobra.Command{
		Use:     "review",
		Short:   "Show the open gate's evidence and diff",
		Example: "  pawl review | less",
	}, func(ctx context.Context, t *target, _ []string) error {
		r, err := t.Review(ctx)
		if err != nil {
			return err
		}
		if r.Stale {
			a.tell("This evidence is stale: %s has moved to %.10s. `pawl run` checks that and opens the gate again.",
				t.Folder.Branch(), r.Tip)
		}
		if a.json {
			if reason := view.GateReason(r.Status); reason != "" {
				a.tell("%s", reason)
			}
			return printWithDiff(ctx, t, r, r.Comparison())
		}
		line("%s", reviewText(r))(a.out)
		err = t.showDiff(ctx, r.Comparison())
		if err != nil {
			return err
		}
		line("\nTo pass this gate:  pawl approve --commit %.12s\nTo send it back:    pawl reject 'what to change'",
			r.Gate.Commit)(a.out)
		return nil
	})
}

// reviewText starts with why the gate is open, since one may open that nobody asked for.
func reviewText(r client.Review) string {
	return strings.TrimLeft(view.GateReason(r.Status)+"\n\n"+r.Evidence.Markdown(), "\n")
}
