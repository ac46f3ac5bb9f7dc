package store

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/plan"
)

// Readers get a copy of a history that shares its slices and records with the journal. So the fold only appends to a
// slice or replaces it, and readers change nothing. Lists are oldest first.

// Status is the latest decision about a task, or 0 if there is none.
type Status int

// The decisions about a task.
const (
	StatusLanded Status = iota + 1
	StatusBlocked
	StatusSkipped
	StatusReopened
)

// Run is a launch with what followed it, up to the next.
type Run struct {
	Launch   *Launched
	Return   *Returned
	Failures []*Failed
	Blocked  *Blocked
}

// History is what the journal says of one task or role.
type History struct {
	// Known says that it has any record.
	Known    bool
	Status   Status
	Decision Header

	Runs          []Run
	Returns       []*Returned
	Failures      []*Failed
	Continuations int
	CriteriaOwed  []string

	// The latest record of each kind, or nil. Commit may be no more than Staged.
	Launch         *Launched
	Return         *Returned
	Staged, Commit *Committed
	Checked        *Checked
	Proved         *Proved
	Landed         *Landed
	Blocked        *Blocked
	Extra          *ExtraTask
	Owed           *TaskOwed
	// Step is the latest launch, return, commit, check or failure, and Result the latest return or failure.
	Step, Result Record

	// Note is that of the latest agent that left one.
	Note string
	// Unjudged is a return that no launch, failure, landing, block or reopening has followed.
	Unjudged *Returned
	// Unfixed is the latest failure, unless the task has landed since.
	Unfixed *Failed
	// Handoff is the latest, unless the task was committed or reopened since.
	Handoff *plan.Handoff
	// NewCommit is the commit made since the latest launch.
	NewCommit string
	// Confirmed is taken back when the task is reopened, since it was of the work as it was then.
	Confirmed, everConfirmed bool

	// UndoneAt is the Seq at which its commit last left the branch, and WorkSince that at which its work last began anew.
	UndoneAt, WorkSince int
	undoneStory         []string

	// started is the latest launch, reopening or confirmation.
	started Record
	// changed is the time that the plan shows. A landing leaves it, or every task would need a second commit.
	changed time.Time
}

// Iteration is the number of the latest launch, or 0.
func (h History) Iteration() int { return cmp.Or(h.Launch, &Launched{}).Iteration }

// Files are those of the task's latest commit.
func (h History) Files() []string { return cmp.Or(h.Commit, &Committed{}).Files }

// Flags are what a person should see of that commit.
func (h History) Flags() []string {
	if h.Proved != nil {
		return h.Proved.Flags
	}
	return cmp.Or(h.Commit, &Committed{}).Flags
}

// Done reports whether the task has landed or was skipped.
func (h History) Done() bool { return h.Status == StatusLanded || h.Status == StatusSkipped }

func (h *History) add(record Record) {
	head := *record.Head()
	if !h.Known {
		h.Known, h.changed = true, head.Time
	}
	switch r := record.(type) {
	case *Launched:
		h.Runs = append(h.Runs, Run{Launch: r})
		h.Launch, h.Step, h.started, h.changed = r, r, r, r.Time
		h.Unjudged, h.NewCommit = nil, ""
	case *Returned:
		h.Returns, h.editRun().Return = append(h.Returns, r), r
		h.Return, h.Unjudged, h.Step, h.Result, h.changed = r, r, r, r, r.Time
		h.Note = cmp.Or(r.Outcome.Report.Note, h.Note)
		if r.Handoff != nil {
			h.Handoff = r.Handoff
			h.Continuations++
		}
	case *Committed:
		h.Commit, h.Step, h.NewCommit, h.Handoff = r, r, r.Commit, nil
		if r.Commit == "" {
			h.Staged, h.Proved = r, nil
		}
	case *Proved:
		h.Proved = r
	case *Checked:
		h.Checked, h.Step = r, r
	case *Failed:
		run := h.editRun()
		h.Failures, run.Failures = append(h.Failures, r), append(run.Failures, r)
		h.Unfixed, h.Step, h.Result, h.Unjudged = r, r, r, nil
	case *Landed:
		h.Status, h.Decision, h.Landed = StatusLanded, head, r
		h.Unjudged, h.Unfixed = nil, nil
	case *Blocked:
		h.Status, h.Decision, h.Blocked = StatusBlocked, head, r
		h.editRun().Blocked, h.changed, h.Unjudged = r, r.Time, nil
	case *Skipped:
		h.Status, h.Decision = StatusSkipped, head
	case *Reopened:
		if h.Status == StatusLanded {
			h.UndoneAt, h.undoneStory = r.Seq, h.Story()
		}
		if h.Status == StatusLanded || r.Fresh {
			h.WorkSince, h.Note = r.Seq, ""
		}
		h.Status, h.Decision, h.started, h.changed = StatusReopened, head, r, r.Time
		h.Unjudged, h.Handoff, h.Confirmed = nil, nil, false
	case *Confirmed:
		h.Confirmed, h.everConfirmed, h.started = true, true, r
	case *ExtraTask:
		h.Extra = r
	case *TaskOwed:
		h.Owed = r
	case *CriterionOwed:
		h.CriteriaOwed = append(h.CriteriaOwed, r.Criterion)
	}
}

// editRun returns the latest run, in a slice that no reader has.
func (h *History) editRun() *Run {
	if len(h.Runs) == 0 {
		return &Run{}
	}
	h.Runs = slices.Clone(h.Runs)
	return &h.Runs[len(h.Runs)-1]
}

// FeatureHistory is what the journal says of the feature since it was last started afresh.
type FeatureHistory struct {
	Lifetime Lifetime
	Records  []Record

	Launches []*Launched
	// Unreturned are the launches whose end has not been recorded.
	Unreturned []*Launched
	Returns    []*Returned
	Commits    []*Committed
	Checks     []*Checked
	Landings   []*Landed
	Extras     []*ExtraTask
	Owed       []*TaskOwed
	Notes      []*Note
	Asked      []*Asked
	Closings   []*Closed
	Merges     []*Merged
	Deliveries []*Delivered
	// Learnings are those of all agents, each once.
	Learnings []string
	Detected  check.Set
	// Confirmed says that a person has confirmed some task.
	Confirmed bool

	stops   []plan.Stop
	waivers []*Waived
}

// Lifetime is what a fresh start keeps.
type Lifetime struct {
	Records    []Record
	Returns    []*Returned
	BaseChecks []*Checked
	Spend      cost.Spend
}

// ClosedAt returns the Seq of a phase's latest closing, or 0.
func (f FeatureHistory) ClosedAt(phase string) int {
	for _, closed := range slices.Backward(f.Closings) {
		if closed.Covers(phase) {
			return closed.Seq
		}
	}
	return 0
}

func (j *Journal) fold(record Record) {
	f, life, head := &j.feature, &j.feature.Lifetime, record.Head()
	life.Records, f.Records = append(life.Records, record), append(f.Records, record)
	head.Seq, j.byID[head.ID] = len(life.Records), record
	switch r := record.(type) {
	case *Restarted:
		j.feature = FeatureHistory{Lifetime: *life}
		clear(j.tasks)
		clear(j.read)
		clear(j.learnt)
	case *Launched:
		f.Launches, f.Unreturned = append(f.Launches, r), append(f.Unreturned, r)
	case *Returned:
		f.Returns, life.Returns = append(f.Returns, r), append(life.Returns, r)
		life.Spend = life.Spend.Plus(r.Outcome.Usage.Spend())
		launch := strings.TrimSuffix(r.ID, returnSuffix)
		f.Unreturned = slices.DeleteFunc(slices.Clone(f.Unreturned), func(l *Launched) bool { return l.ID == launch })
		j.learn(r)
	case *Spent:
		life.Spend = life.Spend.Plus(r.Spend)
	case *Committed:
		f.Commits = append(f.Commits, r)
	case *Checked:
		f.Checks = append(f.Checks, r)
		if r.Occasion == OnBase {
			life.BaseChecks = append(life.BaseChecks, r)
		}
	case *Landed:
		f.Landings = append(f.Landings, r)
	case *Confirmed:
		f.Confirmed = true
	case *ExtraTask:
		// A rejection that a kill cut off may have left one under the same id.
		f.Extras = append(slices.DeleteFunc(slices.Clone(f.Extras), func(old *ExtraTask) bool { return old.Task == r.Task }), r)
	case *TaskOwed:
		f.Owed = append(f.Owed, r)
	case *Waived:
		f.waivers = append(f.waivers, r)
	case *Note:
		if r.Text != "" { // else it is a Marker
			f.Notes = append(f.Notes, r)
		}
	case *NotesRead:
		for _, id := range r.Notes {
			j.read[id] = true
		}
	case *Asked:
		f.Asked = append(f.Asked, r)
	case *Detected:
		f.Detected = r.Checks
	case *Closed:
		f.Closings = append(f.Closings, r)
	case *Stopped:
		f.stops = append(f.stops, r.Stop)
	case *Merged:
		f.Merges = append(f.Merges, r)
	case *Delivered:
		f.Deliveries = append(f.Deliveries, r)
	}
	history := j.tasks[head.Task]
	history.add(record)
	j.tasks[head.Task] = history
	if history.WorkSince == head.Seq {
		j.relearn()
	}
}

// Last returns the latest of these records, or nil.
func Last[R Record](records []R) (last R) {
	if len(records) > 0 {
		last = records[len(records)-1]
	}
	return last
}
