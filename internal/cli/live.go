package cli

import (
	"context"
	"errors"
	"io"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/workflows"
)

// pagedDiff is how much of a gate's diff the live view shows.
const pagedDiff = 256 << 10

// live shows the live view until the feature ends or the person leaves.
func (t *target) live(ctx context.Context, events *feed) (workflows.Status, error) {
	shown, hide := context.WithCancelCause(ctx)
	d := &driver{target: t, events: make(chan store.Event, 64)}
	relayed := make(chan struct{})
	go func() {
		defer close(relayed)
		hide(d.relay(shown, events))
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
	return t.status(ctx)
}

// driver is the feature as the live view sees and steers it.
type driver struct {
	*target
	events chan store.Event
	last   view.Scene
}

// relay passes events on and keeps the service alive.
func (d *driver) relay(ctx context.Context, events *feed) (err error) {
	for err == nil {
		err = events.read(func(event store.Event) {
			select {
			case d.events <- event:
			case <-ctx.Done():
			}
		})
		if err == nil {
			_, err = d.link.connect(ctx)
		}
		if err == nil {
			err = sleep(ctx, readEvery)
		}
	}
	return err
}

func (d *driver) Scene(ctx context.Context) (scene view.Scene, err error) {
	d.last, err = d.scene(ctx, d.last)
	return d.last, err
}

func (d *driver) Events() <-chan store.Event { return d.events }

func (d *driver) Approve(ctx context.Context, commit string) error {
	return inPlainWords(update(ctx, d.target, workflows.Approve, workflows.Approval{Commit: commit}))
}

func (d *driver) Reject(ctx context.Context, text string) error {
	return inPlainWords(update(ctx, d.target, workflows.Reject, workflows.Rejection{Text: d.masked(text)}))
}

func (d *driver) Answer(ctx context.Context, task, text string) error {
	return inPlainWords(update(ctx, d.target, workflows.Answer, workflows.Note{Task: task, Text: d.masked(text)}))
}

func (d *driver) Say(ctx context.Context, text string) error {
	return inPlainWords(update(ctx, d.target, workflows.Say, workflows.Note{Text: d.masked(text)}))
}

func (d *driver) Retry(ctx context.Context, task, text string) error {
	return inPlainWords(update(ctx, d.target, workflows.Retry, workflows.Order{Task: task, Text: d.masked(text)}))
}

func (d *driver) Skip(ctx context.Context, task string) error {
	return inPlainWords(update(ctx, d.target, workflows.Skip, workflows.Order{Task: task}))
}

func (d *driver) Resume(ctx context.Context, budget *float64) error {
	return inPlainWords(d.resume(ctx, budget))
}

func (d *driver) Evidence(ctx context.Context) (string, error) {
	gate, gathered, err := d.gateEvidence(ctx)
	if err != nil {
		return "", err
	}
	diff := d.openDiff(ctx, comparison{from: gate.From, to: gate.Commit})
	defer diff.Close()
	start, err := io.ReadAll(io.LimitReader(diff, pagedDiff+1))
	text := string(start)
	if len(text) > pagedDiff {
		text = textutil.Cut(text, pagedDiff) + "\n\n`pawl review` prints the rest."
	}
	return gathered.Markdown() + "\n" + text, err
}

func inPlainWords(_ workflows.Reply, err error) error {
	if err != nil {
		return errors.New(plain(err))
	}
	return nil
}
