package store

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/disk"
)

// Journal holds what history holds only by reference: notes, failures, check results and costs. A workflow
// that opens takes stock from it. Only the service appends to it, and it is safe for concurrent use.
type Journal struct {
	path string

	mu     sync.Mutex
	offset int64
	byID   map[string]*Entry
	ever   Entries
	// restart is where the entries since the last Restarted begin. The indexes hold only those.
	restart int
	byTask  map[string]Entries
	byKind  map[Kind]Entries
	spend   cost.Spend
}

// Journal reads the feature's journal.
func (f Folder) Journal() (*Journal, error) {
	j := &Journal{path: f.Path("journal.jsonl"), byID: map[string]*Entry{}, byTask: map[string]Entries{},
		byKind: map[Kind]Entries{}}
	return j, j.Refresh()
}

// Refresh takes in what another process has appended.
func (j *Journal) Refresh() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.catchUp()
}

func (j *Journal) catchUp() (err error) {
	j.offset, err = disk.ReadLines(j.path, j.offset, func(entry *Entry) {
		if entry == nil || j.byID[entry.ID] != nil {
			return
		}
		j.byID[entry.ID] = entry
		j.ever = append(j.ever, entry)
		if entry.Kind == Restarted {
			j.restart, j.byTask, j.byKind = len(j.ever), map[string]Entries{}, map[Kind]Entries{}
		}
		j.byTask[entry.Task] = append(j.byTask[entry.Task], entry)
		j.byKind[entry.Kind] = append(j.byKind[entry.Kind], entry)
		j.spend = j.spend.Plus(entry.Spend)
		if entry.Kind == Returned && entry.Outcome != nil {
			j.spend = j.spend.Plus(entry.Outcome.Usage.Spend())
		}
	})
	return err
}

// Append durably adds the entries that the journal does not have yet.
func (j *Journal) Append(entries ...Entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	var fresh []Entry
	for _, entry := range entries {
		if j.byID[entry.ID] == nil {
			entry.Time = time.Now()
			fresh = append(fresh, entry)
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

// Get returns the entry with this id, or nil.
func (j *Journal) Get(id string) *Entry { return locked(j, func() *Entry { return j.byID[id] }) }

// All returns the entries since the feature was last started afresh.
func (j *Journal) All() Entries {
	return locked(j, func() Entries { return slices.Clip(j.ever[j.restart:]) })
}

// Ever returns all entries, for an account of the spend.
func (j *Journal) Ever() Entries { return locked(j, func() Entries { return slices.Clip(j.ever) }) }

// Of returns a task's entries. Those about the feature as a whole are under "".
func (j *Journal) Of(task string) Entries {
	return locked(j, func() Entries { return slices.Clip(j.byTask[task]) })
}

// Only returns the entries of one kind.
func (j *Journal) Only(kind Kind) Entries {
	return locked(j, func() Entries { return slices.Clip(j.byKind[kind]) })
}

// Spend returns what the feature has cost.
func (j *Journal) Spend() cost.Spend { return locked(j, func() cost.Spend { return j.spend }) }

// SpentAtLeast makes up for lost entries, given a total that is known from elsewhere.
func (j *Journal) SpentAtLeast(total cost.Spend) error {
	lacking, lacks := j.Spend().Lacks(total)
	if !lacks {
		return nil
	}
	return j.Append(Entry{ID: fmt.Sprintf("spent/%d/%g", total.Runs, total.USD), Kind: Spent, Spend: lacking})
}
