package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/workflows"
)

const (
	// readEvery is how often a file that is followed is read.
	readEvery = 20 * time.Millisecond
	// queryEvery is how often the status is asked for when no event suggests that it has changed.
	queryEvery = 2 * time.Second
)

// feed reads a feature's event log as it grows.
type feed struct {
	folder store.Folder
	offset int64
}

// newsOf returns a feed of the events from now on.
func newsOf(folder store.Folder) *feed {
	f := &feed{folder: folder}
	if info, err := os.Stat(folder.EventsFile()); err == nil {
		f.offset = info.Size()
	}
	return f
}

func (f *feed) read(each func(store.Event)) (err error) {
	f.offset, err = f.folder.ReadEvents(f.offset, each)
	return err
}

func (a *app) showEvent(event store.Event) { fmt.Fprintln(a.err, view.Event(event)) }

// narrate shows events as progress while it waits for work, which must return once ctx has ended.
func narrate[T any](a *app, events *feed, work func() (T, error)) (value T, err error) {
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		value, err = work()
	}()
	for {
		select {
		case <-finished:
			_ = events.read(a.showEvent) // the log is only a display
			return value, err
		case <-time.After(readEvery):
			_ = events.read(a.showEvent)
		}
	}
}

// schedule says when to ask for the status. An event is logged a moment before the workflow's state shows it, so
// the first queries after one come quickly.
type schedule struct {
	due time.Time
	gap time.Duration
}

func (s *schedule) hurry() { *s = schedule{} }

func (s *schedule) asked(now time.Time) {
	s.gap = min(max(2*s.gap, readEvery/2), queryEvery)
	s.due = now.Add(s.gap)
}

// mayEnd reports whether a run might be over after this event.
func mayEnd(event store.Event, only string) bool {
	switch {
	case event.Type == "feature.started", event.Type == "feature.resumed":
		return false
	case only != "" && event.Task != "":
		return true
	}
	return strings.HasPrefix(event.Type, "feature.") || strings.HasPrefix(event.Type, "gate.")
}

// over reports whether a run has nothing more to wait for. With --only, other tasks are not its business.
func over(status workflows.Status, only string) bool {
	if settled := status.Settled || hasEnded(status); settled || only == "" {
		return settled
	}
	others := false
	for _, task := range status.Tasks {
		if task.ID == only && (task.State == workflows.TaskPending || task.State == workflows.TaskRunning) {
			return false
		}
		others = others || task.State == workflows.TaskRunning
	}
	return others
}

// follow prints events and keeps the service alive until the run is over.
func (t *target) follow(ctx context.Context, events *feed, only string) (workflows.Status, error) {
	var next schedule
	show := func(event store.Event) {
		t.showEvent(event)
		if mayEnd(event, only) {
			next.hurry()
		}
	}
	for {
		if err := events.read(show); err != nil {
			return workflows.Status{}, err
		}
		if !time.Now().Before(next.due) {
			status, err := t.status(ctx)
			if err != nil {
				return status, err
			}
			if over(status, only) {
				return status, events.read(show)
			}
			next.asked(time.Now())
		}
		if err := sleep(ctx, readEvery); err != nil {
			return workflows.Status{}, err
		}
		if _, err := t.link.connect(ctx); err != nil {
			return workflows.Status{}, err
		}
	}
}
