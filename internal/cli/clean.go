package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/store"
)

func (a *app) cleanCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "clean",
		Short: "Remove ended features' worktrees, logs and merged branches, but never unsaved work",
		Long: `Remove the worktrees and the logs of the repository's ended features, and the branches of those that are merged.
Other branches, saved work, files put aside, costs and events stay, and so does any worktree with edits that no ref holds.`,
		Example: "  pawl clean\n  pawl clean --feature auth",
	}
	a.featureFlag(command, "the feature to clean (default: all that have ended)")
	all := command.Flags().Bool("all", false, "clean in every repository, and end the features of those that are gone")
	return a.printing(command, func(ctx context.Context, _ []string) error {
		here, err := a.locate(ctx)
		if *all && a.client != nil {
			here, err = a.client.Everywhere(here)
		}
		if err != nil {
			return err
		}
		if a.feature != "" {
			f, err := here.Feature(a.feature)
			if err != nil {
				return err
			}
			here.Claims = []store.Claim{f.Claim}
		}
		c, err := here.Clean(ctx)
		return errors.Join(err, result(a, c, func(w io.Writer) { showCleaned(w, c) }))
	})
}

func showCleaned(w io.Writer, c client.Cleaned) {
	for _, path := range c.Removed {
		line("Removed %s", path)(w)
	}
	for _, kept := range c.Kept {
		line("Kept %s: %s", kept.Path, kept.Reason)(w)
	}
	if len(c.Removed) == 0 {
		fmt.Fprintln(w, "There was nothing to remove.")
	}
}
