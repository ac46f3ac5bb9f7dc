package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/view"
)

func (a *app) eventsCommand() *cobra.Command {
	var follow bool
	command := &cobra.Command{
		Use:     "events",
		Short:   "Print the feature's event log",
		Long:    "Print the feature's event log. With --json, each event is one line of JSON.",
		Example: "  pawl events\n  pawl events -f --json",
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the feature has ended")
	return a.onFeature(command, func(ctx context.Context, t *target, _ []string) error {
		events, encoder := &feed{folder: t.folder}, newEncoder(a.out)
		return t.repeat(ctx, follow, func(bool) error {
			return events.read(func(event store.Event) {
				if a.json {
					_ = encoder.Encode(event) // a closed pipe ends the process
				} else {
					fmt.Fprintln(a.out, view.Event(event))
				}
			})
		})
	})
}

// repeat calls read once or, to follow, until the feature has ended. It tells read which call is the last.
func (t *target) repeat(ctx context.Context, follow bool, read func(last bool) error) error {
	for follow && t.claim.Ended == "" {
		if err := read(false); err != nil {
			return err
		}
		claim, claimed, err := t.folder.Claim()
		if err != nil {
			return err
		}
		// The last events may come a moment after the claim has ended.
		follow = claimed && claim.Ended == ""
		if err := sleep(ctx, 5*readEvery); err != nil {
			return err
		}
	}
	return read(true)
}
