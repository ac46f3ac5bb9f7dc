package client

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

const (
	// ReadEvery is how often a file that is followed is read.
	ReadEvery = 20 * time.Millisecond
	// queryEvery is how often the status is asked for when no event suggests that it has changed.
	queryEvery = 2 * time.Second
)

// Feed reads a feature's event log as it grows.
type Feed struct {
	folder store.Folder
	offset int64
}

// AllEvents returns a feed of the events from the first on.
func (f *Feature) AllEvents() *Feed { return &Feed{folder: f.Folder} }

// NewEvents returns a feed of the events from now on.
func (f *Feature) NewEvents() *Feed {
	feed := f.AllEvents()
	if info, err := os.Stat(f.Folder.EventsFile()); err == nil {
		feed.offset = info.Size()
	}
	return feed
}

// Read passes on the events that have come since the last call.
func (f *Feed) Read(each func(store.Event)) (err error) {
	f.offset, err = f.folder.ReadEvents(f.offset, each)
	return err
}

// schedule says when to ask for the status. An event is logged a moment before the workflow's state shows it, so
// the first queries after one come quickly.
type schedule struct {
	due time.Time
	gap time.Duration
}

func (s *schedule) hurry() { *s = schedule{} }

func (s *schedule) asked(now time.Time) {
	s.gap = min(max(2*s.gap, ReadEvery/2), queryEvery)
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

// runOver reports whether a run has nothing more to wait for. With --only, other tasks are not its business.
func runOver(status workflows.Status, only string) bool {
	if settled := status.Settled || Ended(status); settled || only == "" {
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

// Follow passes events on and keeps the service alive until the run is over, or that of the task only.
func (f *Feature) Follow(ctx context.Context, events *Feed, only string, each func(store.Event)) (workflows.Status, error) {
	return f.follow(ctx, events, only, each, func(status workflows.Status) bool { return runOver(status, only) })
}

// FollowWork is Follow that does not wait for a pull request.
func (f *Feature) FollowWork(ctx context.Context, events *Feed, each func(store.Event)) (workflows.Status, error) {
	return f.follow(ctx, events, "", each, func(status workflows.Status) bool { return runOver(status, "") || status.Reason == workflows.ForPR })
}

func (f *Feature) follow(ctx context.Context, events *Feed, only string, each func(store.Event), over func(workflows.Status) bool) (workflows.Status, error) {
	var next schedule
	pass := func(event store.Event) {
		each(event)
		if mayEnd(event, only) {
			next.hurry()
		}
	}
	for {
		err := events.Read(pass)
		if err != nil {
			return workflows.Status{}, err
		}
		if !time.Now().Before(next.due) {
			status, err := f.Status(ctx)
			if err != nil {
				return status, err
			}
			if over(status) {
				return status, events.Read(pass)
			}
			next.asked(time.Now())
		}
		err = f.client.waitToRead(ctx)
		if err != nil {
			return workflows.Status{}, err
		}
	}
}

// Relay passes events on and keeps the service alive until ctx ends.
func (f *Feature) Relay(ctx context.Context, events *Feed, each func(store.Event)) (err error) {
	for err == nil {
		err = events.Read(each)
		if err == nil {
			err = f.client.waitToRead(ctx)
		}
	}
	return err
}

// waitToRead waits until a followed file is due to be read again, and restarts a service that has died meanwhile.
func (c *Client) waitToRead(ctx context.Context) error {
	err := sleep(ctx, ReadEvery)
	if err == nil {
		_, err = c.connect(ctx)
	}
	return cmp.Or(err, c.trouble())
}

// Events passes on the whole event log, without the service. To follow, it goes on until the feature has ended.
func (f *Feature) Events(ctx context.Context, follow bool, each func(store.Event)) error {
	events := f.AllEvents()
	return f.repeat(ctx, follow, func(bool) error { return events.Read(each) })
}

// repeat calls read once or, to follow, until the feature has ended. It tells read which call is the last.
func (f *Feature) repeat(ctx context.Context, follow bool, read func(last bool) error) error {
	for follow && f.Claim.Ended == "" {
		err := read(false)
		if err != nil {
			return err
		}
		claim, claimed, err := f.Folder.Claim()
		if err != nil {
			return err
		}
		// The last events may come a moment after the claim has ended.
		follow = claimed && claim.Ended == ""
		err = sleep(ctx, 5*ReadEvery)
		if err != nil {
			return err
		}
	}
	return read(true)
}

// ChangedSince reports whether the feature has logged an event since then.
func (f *Feature) ChangedSince(then time.Time) bool {
	info, err := os.Stat(f.Folder.EventsFile())
	return err == nil && info.ModTime().After(then)
}
