package workflows

import (
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// recordID is the same when a workflow task is run again after a kill, although other things may then happen in it
// too: so records are counted by task or by kind, and not all together.
func (s *state) recordID(kind, task, text string) string {
	if s.Records == nil {
		s.Records = map[string]int{}
	}
	count := s.Records[kind] + 1
	if t := s.task(task); t != nil && kind != string(store.Noted) && kind != "message.queued" {
		t.Records++
		count = t.Records
	} else {
		s.Records[kind] = count
	}
	return fmt.Sprintf("%s/%.12s/%d", s.Feature.Instance, textutil.Digest(kind, task, text), count)
}

// tell adds to the event log.
func (s *state) tell(kind, task, text string) {
	s.Outbox.Events = append(s.Outbox.Events, store.Event{ID: s.recordID(kind, task, text), Type: kind, Task: task,
		Text: textutil.Cut(text, 4000)})
}

// call is tell for an event that a person should hear of at once.
func (s *state) call(kind, task, text string) {
	s.tell(kind, task, text)
	s.Outbox.Events[len(s.Outbox.Events)-1].Attention = true
}

// note adds to the journal.
func (s *state) note(entry store.Entry) {
	entry.ID = s.recordID(string(entry.Kind), entry.Task, entry.Text+entry.Commit)
	s.Outbox.Entries = append(s.Outbox.Entries, entry)
}

// flush writes the outbox. Journal entries that cannot be written are kept, and nothing is launched without them.
func (f *featureRun) flush(ctx workflow.Context) {
	ctx = lasting(ctx)
	if f.flushing.Lock(ctx) != nil {
		return
	}
	defer f.flushing.Unlock()
	out := f.Outbox
	if len(out.Entries)+len(out.Events) == 0 {
		return
	}
	f.Outbox = outbox{}
	// A local activity gets the very slices, and the workflow's own must not change under it.
	err := record(ctx,
		activities.Records{Feature: f.Feature, Entries: slices.Clone(out.Entries), Events: slices.Clone(out.Events)})
	if err == nil {
		return
	}
	f.Outbox.Entries = append(out.Entries, f.Outbox.Entries...)
	if f.Hold == nil && len(out.Entries) > 0 {
		f.Hold, f.poked = holdOn(err), true
	}
}
