package plan

import (
	"slices"
	"time"
)

// State is where a task stands, as far as its plan should show.
type State string

// The states that progress can record.
const (
	Pending State = "pending"
	Running State = "running"
	Done    State = "done"
	Blocked State = "blocked"
)

// Progress is everything that pawl has to say about a plan. Rendering is a function of the plan's text and this, so
// it can be repeated on any version of the text, one that already shows some of it included.
type Progress struct {
	Feature string
	// Tasks holds the tasks that pawl has touched. The others' bytes are left alone.
	Tasks []Mark
	// Stops are the times that a run ended blocked, oldest first.
	Stops []Stop
}

// Mark is one task's progress. Its state is exact: any but Done takes a tick away, and any but Blocked a blocked mark.
type Mark struct {
	ID    string
	State State
	// At is when the task reached its state.
	At time.Time
	// Note says what was done, or why the task is blocked and what a person should look at.
	Note string
	// Commit is empty in the task's own commit, which cannot hold its hash.
	Commit string
	Files  []string
	// Checks are the commands that passed.
	Checks []string
	// Unmet lists the texts of criteria that stay open though the task is done, such as those of a dropped check.
	Unmet []string
	// Reopened lists the texts of manual criteria whose ticks are not a person's.
	Reopened []string
	// Ticked lists what the plan's author had ticked within the task, which stays so when the task is reopened.
	Ticked []string
	// Covered says that a check scoped to the task's files passed, which settles its Browser criteria.
	Covered bool
	// Confirmed says that a person has ticked the manual criteria.
	Confirmed  bool
	Iterations []Iteration
}

// Ticked lists the task's criteria and subtasks that are done.
func (t *Task) Ticked() []string {
	texts := slices.Clone(t.DoneParts)
	for _, c := range t.Criteria {
		if c.Done {
			texts = append(texts, c.Text)
		}
	}
	return texts
}

// atWork reports whether an agent is running on the task.
func (m *Mark) atWork() bool {
	return m.State == Running && len(m.Iterations) > 0 && m.Iterations[len(m.Iterations)-1].Ended.IsZero()
}

// Iteration is one launch of an agent on a task.
type Iteration struct {
	Number  int
	Started time.Time
	// Ended is zero while the agent runs.
	Ended time.Time
	// Outcome is the agent's: done, noop, handoff, question, blocked, crash and so on.
	Outcome string
	Note    string
	Focus   string
	// Failure says why the iteration was a failed attempt.
	Failure   string
	Criteria  []CriterionNote
	Learnings []string
	// Blocked says why the task was blocked after this iteration, if it was, whatever has become of it since.
	Blocked string
	// Handoff is set when the next iteration continues this one.
	Handoff *Handoff
}

// CriterionNote is an agent's word on one criterion, which it names by its text.
type CriterionNote struct {
	Text  string `json:"text"`
	Done  bool   `json:"done"`
	Notes string `json:"notes,omitempty"`
}

// Handoff is what a continuation reads in place of walking the plan again.
type Handoff struct {
	Task       string   `json:"task"`
	Files      []string `json:"files,omitempty"`
	Done       string   `json:"done,omitempty"`
	Remaining  string   `json:"remaining,omitempty"`
	Decisions  []string `json:"decisions,omitempty"`
	DeadEnds   []string `json:"dead_ends,omitempty"`
	LastCommit string   `json:"last_commit,omitempty"`
	DiffStat   string   `json:"diff_stat,omitempty"`
}

// Stop is the state of a run at the moment that it ended blocked.
type Stop struct {
	At        time.Time `json:"at"`
	Done      int       `json:"done"`
	Total     int       `json:"total"`
	Blockers  []string  `json:"blockers,omitempty"`
	Next      string    `json:"next,omitempty"`
	NextTitle string    `json:"next_title,omitempty"`
	Decisions []string  `json:"decisions,omitempty"`
}
