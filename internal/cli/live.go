package cli

import (
	"context"
	"io"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/workflows"
)

// pagedDiff is how much of a gate's diff the live view shows.
const pagedDiff = 256 << 10

// live shows the live view until the feature ends or the person leaves.
func (t *target) live(ctx context.Context, events *client.Feed) (workflows.Status, error) {
	shown, hide := context.WithCancelCause(ctx)
	d := &driver{Feature: t.Feature, events: make(chan store.Event, 64)}
	relayed := make(chan struct{})
	go func() {
		defer close(relayed)
		hide(t.Relay(shown, events, func(event store.Event) {
			select {
			case d.events <- event:
			case <-shown.Done():
			}
		}))
	}()
	ending, err := view.Live(shown, d, t.in, t.out)
	cause := context.Cause(shown)
	hide(nil)
	<-relayed
	switch {
	case cause != nil:
		return workflows.Status{}, cause
	case err != nil:
		return workflows.Status{}, err
	case ending == view.Interrupted:
		return workflows.Status{}, exitInterrupted
	}
	return t.Status(ctx)
}

// driver is the feature as the live view sees and steers it.
type driver struct {
	*client.Feature
	events chan store.Event
	last   client.Snapshot
}

func (d *driver) Snapshot(ctx context.Context) (_ view.Snapshot, err error) {
	d.last, err = d.Feature.Snapshot(ctx, d.last)
	return view.Snapshot(d.last), err
}

func (d *driver) Events() <-chan store.Event { return d.events }

func (d *driver) Evidence(ctx context.Context) (string, error) {
	r, err := d.Review(ctx)
	if err != nil {
		return "", err
	}
	diff := d.OpenDiff(ctx, r.Comparison())
	defer diff.Close()
	start, err := io.ReadAll(io.LimitReader(diff, pagedDiff+1))
	text := string(start)
	if len(text) > pagedDiff {
		text = textutil.Cut(text, pagedDiff) + "\n\n`pawl review` prints the rest."
	}
	return reviewText(r) + "\n" + text, err
}
