package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/client"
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
		encoder := newEncoder(a.out)
		return t.Events(ctx, follow, func(event store.Event) {
			if a.json {
				_ = encoder.Encode(event) // a closed pipe ends the process
			} else {
				fmt.Fprintln(a.out, view.Event(event))
			}
		})
	})
}

func (a *app) showEvent(event store.Event) { fmt.Fprintln(a.err, view.Event(event)) }

// withProgress shows events while it waits for work, which must return once its context has ended.
func withProgress[T any](a *app, events *client.Feed, work func() (T, error)) (value T, err error) {
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		value, err = work()
	}()
	for {
		select {
		case <-finished:
			_ = events.Read(a.showEvent) // the log is only a display
			return value, err
		case <-time.After(client.ReadEvery):
			_ = events.Read(a.showEvent)
		}
	}
}
