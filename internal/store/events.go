package store

import (
	"sync"
	"time"

	"github.com/pawl/pawl/internal/disk"
)

// Event is one line of a feature's event log, which is for display only.
type Event struct {
	// Seq numbers the log from 1.
	Seq int `json:"seq,omitempty"`
	// ID is the same however often the event's author is retried.
	ID      string    `json:"id"`
	Time    time.Time `json:"time,omitzero"`
	Type    string    `json:"type"`
	Feature string    `json:"feature,omitempty"`
	Task    string    `json:"task,omitempty"`
	Text    string    `json:"text"`
	// Attention says that a person is needed, or that the feature has ended.
	Attention bool `json:"attention,omitempty"`
}

// EventsFile is where the event log is kept.
func (f Folder) EventsFile() string { return f.Path("events.jsonl") }

// ReadEvents calls each for the events from offset on, and returns the offset from which to read next.
func (f Folder) ReadEvents(offset int64, each func(Event)) (int64, error) {
	return disk.ReadLines(f.EventsFile(), offset, each)
}

// Events writes a feature's event log. The service keeps one per feature.
type Events struct {
	folder Folder
	mu     sync.Mutex
	offset int64
	seen   map[string]bool
}

// Events returns a writer of the feature's event log.
func (f Folder) Events() *Events { return &Events{folder: f, seen: map[string]bool{}} }

// Append adds the events that the log does not have yet.
func (e *Events) Append(events ...Event) (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.offset, err = e.folder.ReadEvents(e.offset, func(old Event) { e.seen[old.ID] = true })
	if err != nil {
		return err
	}
	var fresh []Event
	for _, event := range events {
		if !e.seen[event.ID] {
			event.Seq, event.Time, event.Feature = len(e.seen)+len(fresh)+1, time.Now(), e.folder.Name
			fresh = append(fresh, event)
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	return disk.AppendLines(e.folder.EventsFile(), fresh, false)
}
