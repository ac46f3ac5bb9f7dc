package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/disk"
)

// Journal holds what history holds only by reference: notes, failures, check results and costs. A workflow
// that opens starts from it. Only the service appends to it, and it is safe for concurrent use.
type Journal struct {
	path string

	mu      sync.Mutex
	offset  int64
	byID    map[string]Record
	feature FeatureHistory
	tasks   map[string]History
	// read has the ids of the notes that agents have read, and learnt the texts in feature.Learnings.
	read, learnt map[string]bool
}

// Journal reads the feature's journal.
func (f Folder) Journal() (*Journal, error) {
	j := &Journal{path: f.Path("journal.jsonl"), byID: map[string]Record{}, tasks: map[string]History{},
		read: map[string]bool{}, learnt: map[string]bool{}}
	return j, j.Refresh()
}

// Refresh takes in what another process has appended.
func (j *Journal) Refresh() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.catchUp()
}

func (j *Journal) catchUp() (err error) {
	j.offset, err = disk.ReadLines(j.path, j.offset, func(line json.RawMessage) {
		if record := decode(line); record != nil && j.byID[record.Head().ID] == nil {
			j.fold(record)
		}
	})
	return err
}

// Append durably adds the records that the journal does not have yet.
func (j *Journal) Append(records ...Record) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	var fresh []Record
	for _, record := range records {
		if head := record.Head(); j.byID[head.ID] == nil {
			head.Kind, head.Time = kindOf(record), cmp.Or(head.Time, time.Now())
			fresh = append(fresh, record)
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	if err := disk.AppendLines(j.path, fresh, true); err != nil {
		return err
	}
	return j.catchUp()
}

func locked[T any](j *Journal, read func() T) T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return read()
}

// Find returns the record with this id, or nil. It may be from before a fresh start.
func Find[R Record](j *Journal, id string) R {
	record, _ := locked(j, func() Record { return j.byID[id] }).(R)
	return record
}

// ReturnOf returns how the launch with this id ended, or nil.
func (j *Journal) ReturnOf(launch string) *Returned { return Find[*Returned](j, launch+returnSuffix) }

// Marked reports whether a marker is set.
func (j *Journal) Marked(m Marker) bool { return Find[*Note](j, string(m)) != nil }

// WasRead reports whether some agent has had a note.
func (j *Journal) WasRead(id string) bool { return locked(j, func() bool { return j.read[id] }) }

// Of returns the history of a task or role.
func (j *Journal) Of(task string) History { return locked(j, func() History { return j.tasks[task] }) }

// Feature returns the history of the feature as a whole.
func (j *Journal) Feature() FeatureHistory {
	return locked(j, func() FeatureHistory { return j.feature })
}

// StillLanded returns the landings of the tasks that count as landed now.
func (j *Journal) StillLanded() []*Landed {
	return slices.DeleteFunc(slices.Clone(j.Feature().Landings), func(l *Landed) bool { return j.Of(l.Task).Status != StatusLanded })
}

// Spend returns what the feature has cost.
func (j *Journal) Spend() cost.Spend { return j.Feature().Lifetime.Spend }

// SpentAtLeast makes up for lost records, given a total that is known from elsewhere.
func (j *Journal) SpentAtLeast(total cost.Spend) error {
	lacking, lacks := j.Spend().Lacks(total)
	if !lacks {
		return nil
	}
	return j.Append(&Spent{Header: Header{ID: fmt.Sprintf("spent/%d/%g", total.Runs, total.USD)}, Spend: lacking})
}
