package store

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
)

// Record is one line of the journal: a pointer to one of the types in kinds. Their JSON keys are released.
type Record interface{ Head() *Header }

var kinds = map[string]Record{
	"launched": &Launched{}, "returned": &Returned{}, "committed": &Committed{}, "checked": &Checked{},
	"failed": &Failed{}, "landed": &Landed{}, "blocked": &Blocked{}, "skipped": &Skipped{}, "reopened": &Reopened{},
	"confirmed": &Confirmed{}, "rework": &ExtraTask{}, "owed": &TaskOwed{}, "check-owed": &CheckOwed{},
	"criterion-owed": &CriterionOwed{}, "noted": &Note{}, "read": &NotesRead{}, "spent": &Spent{}, "asked": &Asked{},
	"detected": &Detected{}, "closed": &Closed{}, "waived": &Waived{}, "stopped": &Stopped{}, "merged": &Merged{},
	"delivered": &Delivered{}, "restarted": &Restarted{}, "proved": &Proved{}, "brief": &Brief{},
	"replied": &Replied{},
}

func kindOf(record Record) string {
	for kind, sample := range kinds {
		if reflect.TypeOf(sample) == reflect.TypeOf(record) {
			return kind
		}
	}
	return ""
}

// decode returns nil for a damaged line, and only the header of a kind that a later version has added.
func decode(line json.RawMessage) Record {
	var head *Header
	if json.Unmarshal(line, &head) != nil || head == nil {
		return nil
	}
	if kinds[head.Kind] == nil {
		return head
	}
	record := reflect.New(reflect.TypeOf(kinds[head.Kind]).Elem()).Interface().(Record)
	if json.Unmarshal(line, record) != nil {
		return nil
	}
	return record
}

// Header is what every record has. The journal fills in Kind, Time and Seq.
type Header struct {
	// ID is the same however often the record's author is retried.
	ID   string    `json:"id"`
	Kind string    `json:"kind"`
	Time time.Time `json:"time,omitzero"`
	// Task is a task's id, the name of a role or reviewer, or "" for the feature as a whole.
	Task string `json:"task,omitempty"`
	// Seq numbers the journal from 1.
	Seq int `json:"-"`
}

// Head returns the header.
func (h *Header) Head() *Header { return h }

// The roles of agents.
const (
	Implement = flow.Implementer
	Research  = flow.Researcher
	Review    = "review"
	Judge     = "judge"
	Planner   = "plan"
	Lead      = flow.Lead
	Operator  = flow.Operator
)

// Launch says which agent ran, and where.
type Launch struct {
	Iteration int    `json:"iteration,omitempty"`
	Phase     string `json:"phase,omitempty"`
	Role      string `json:"role,omitempty"`
	Agent     string `json:"agent,omitempty"`
	Team      int    `json:"team,omitempty"`
	Job       string `json:"job,omitempty"`
	Permit    string `json:"permit,omitempty"`
}

// Launched is written before an agent starts.
type Launched struct {
	Header
	Launch
	// TaskDigest is of the task as the prompt had it, and NewNotes are the notes in it that no agent had read.
	TaskDigest string   `json:"text,omitempty"`
	NewNotes   []string `json:"keys,omitempty"`
	Conflicts  []string `json:"files,omitempty"`
}

// Returned is how a launch ended.
type Returned struct {
	Header
	Launch
	Outcome agent.Outcome `json:"outcome"`
	// Handoff is set where a continuation follows.
	Handoff *plan.Handoff `json:"handoff,omitempty"`
	// Commit is what a reviewer or the lead saw, and Subject what the lead was called for.
	Commit  string `json:"commit,omitempty"`
	Subject string `json:"title,omitempty"`
}

const returnSuffix = "/returned"

// Returned makes the record of the launch's end.
func (l *Launched) Returned(outcome agent.Outcome) *Returned {
	return &Returned{Header: Header{ID: l.ID + returnSuffix, Task: l.Task}, Launch: l.Launch, Outcome: outcome}
}

// Completed reports whether the agent finished its work, with or without a change.
func (r *Returned) Completed() bool {
	return r.Outcome.Kind == agent.Done || r.Outcome.Kind == agent.Noop
}

// HighFindings returns those of a reviewer, sorted.
func (r *Returned) HighFindings() []string {
	var texts []string
	for _, finding := range r.Outcome.Report.Findings {
		if strings.EqualFold(finding.Severity, "high") {
			texts = append(texts, finding.Text)
		}
	}
	slices.Sort(texts)
	return texts
}

// Committed is written twice for a task's commit: with PlanEdits when the files are staged, then with Commit and Flags.
type Committed struct {
	Header
	Iteration int        `json:"iteration,omitempty"`
	Files     []string   `json:"files,omitempty"`
	PlanEdits []git.Edit `json:"edits,omitempty"`
	Commit    string     `json:"commit,omitempty"`
	// Flags name what a person should see, such as a change to a script that a check runs.
	Flags []string `json:"flags,omitempty"`
}

// The occasions on which the branch as a whole is checked.
const (
	OnBase    = "base"
	OnLanding = "landing"
	OnPhase   = "phase"
	OnFinal   = "final"
	OnUndo    = "undo"
	OnMerge   = "merge"
	OnSync    = "sync"
)

// Checked is a run of the checks: of a task's commit or, with an Occasion, of the branch.
type Checked struct {
	Header
	Iteration int            `json:"iteration,omitempty"`
	Team      int            `json:"team,omitempty"`
	Occasion  string         `json:"text,omitempty"`
	Phase     string         `json:"phase,omitempty"`
	Commit    string         `json:"commit,omitempty"`
	Results   []check.Result `json:"checks,omitempty"`
}

// Failed is a failed attempt. Excerpt is the end of the output, and Log the file that has it all.
type Failed struct {
	Header
	Iteration int      `json:"iteration,omitempty"`
	Reason    string   `json:"text,omitempty"`
	Excerpt   string   `json:"excerpt,omitempty"`
	Log       string   `json:"job,omitempty"`
	Conflicts []string `json:"files,omitempty"`
	// Doubt says that proof sent the work back, which is no attempt.
	Doubt bool `json:"doubt,omitempty"`
}

// Proved is the verdict on a task's commit. One that is only checked has none.
type Proved struct {
	Header
	flow.Proof
}

// Landed is a task's commit on the branch.
type Landed struct {
	Header
	Commit string `json:"commit,omitempty"`
	Noop   bool   `json:"noop,omitempty"`
}

// MergedInto makes the record that a base has this commit, and with it those before.
func (l *Landed) MergedInto(base string) *Merged {
	return &Merged{Header: Header{ID: "merged/" + l.Commit + "/" + base}, Commit: l.Commit, BaseTip: base}
}

// Blocked says why a task cannot go on.
type Blocked struct {
	Header
	Reason string `json:"text,omitempty"`
}

// Skipped is a person's decision to go on without the task.
type Skipped struct{ Header }

// Reopened takes back Landed, Blocked, Skipped, and a tick in the plan.
type Reopened struct {
	Header
	// Fresh says that the task's saved work was set aside.
	Fresh bool `json:"fresh,omitempty"`
}

// Confirmed says that a person has verified a task's manual criteria.
type Confirmed struct{ Header }

// Rejection is the Cause of an extra task that a person asked for.
const Rejection = string(flow.FromPerson)

// ExtraTask adds a task that is not in the plan.
type ExtraTask struct {
	Header
	// Cause is OnPhase, OnFinal or a flow.Source, and Commit the tip that called for the task.
	Cause  string `json:"role,omitempty"`
	Commit string `json:"commit,omitempty"`
	Phase  string `json:"phase,omitempty"`
	Title  string `json:"title,omitempty"`
	Body   string `json:"text,omitempty"`
	// Brief is the id of the record that its body and About are from, if any.
	Brief string `json:"brief,omitempty"`
	About
}

// InOwnersWords reports whether the body is the owner's, and so gives leave to change what it names.
func (e *ExtraTask) InOwnersWords() bool {
	return e.Cause == Rejection || e.Cause == string(flow.FromOwner)
}

// TaskOwed is a task that was ticked or removed while an agent ran, which does not end it.
type TaskOwed struct {
	Header
	Phase  string     `json:"phase,omitempty"`
	Listed *plan.Task `json:"listed,omitempty"`
}

// CheckOwed is a check that a task, or the plan, lost while an agent ran.
type CheckOwed struct {
	Header
	Command string `json:"text,omitempty"`
	// Final says that it was for the plan's end.
	Final bool `json:"final,omitempty"`
}

// CriterionOwed is a manual criterion that was ticked while an agent ran.
type CriterionOwed struct {
	Header
	Criterion string `json:"text,omitempty"`
}

// Waived lists what the plan had ticked or lost at a time when no agent ran.
type Waived struct {
	Header
	Digests []string `json:"keys,omitempty"`
}

// Note is for every later prompt, or for those of its task.
type Note struct {
	Header
	Text string      `json:"text,omitempty"`
	By   flow.Author `json:"by,omitempty"`
	// Question is the task's, where the note answers one.
	Question string `json:"question,omitempty"`
}

// NotesRead lists the notes whose receipt has been sent.
type NotesRead struct {
	Header
	Notes []string `json:"keys,omitempty"`
}

// Marker is a fact that stays true for good, also after a fresh start. It is stored as an empty note with this id.
type Marker string

const (
	// LocksChanged says that a task has changed a lock file, so set-up can no longer be read from the spec alone.
	LocksChanged Marker = "lock-files-changed"
)

// Record returns the record that sets the marker.
func (m Marker) Record() Record { return &Note{Header: Header{ID: string(m)}} }

// Spent is the cost of launches whose records were lost.
type Spent struct {
	Header
	Spend cost.Spend `json:"spend,omitzero"`
}

// Relay is the Action of a message that the operator passed on to the agents.
const Relay = "relay"

// Asked is a message to the operator.
type Asked struct {
	Header
	Message string `json:"text,omitempty"`
	Reply   string `json:"excerpt,omitempty"`
	Action  string `json:"title,omitempty"`
	By      string `json:"by,omitempty"`
}

// Detected has the checks that --check auto has found so far.
type Detected struct {
	Header
	Checks check.Set `json:"set"`
}

// Closed is a phase, or with no Phase the feature, that got through its checks, reviews and gate.
type Closed struct {
	Header
	Phase  string `json:"phase,omitempty"`
	Commit string `json:"commit,omitempty"`
	// How is "approved" by a person, "ended" for the feature's end without one, or else "".
	How          string `json:"title,omitempty"`
	ChecksDigest string `json:"text,omitempty"`
}

// Covers reports whether a phase was closed by this.
func (c *Closed) Covers(phase string) bool { return c.Phase == "" || c.Phase == phase }

// Stopped is a run that ended blocked.
type Stopped struct {
	Header
	Stop plan.Stop `json:"stop"`
}

// Merged says that the branch, at Commit, has reached its base branch, whose tip then was BaseTip.
type Merged struct {
	Header
	Commit  string `json:"commit,omitempty"`
	BaseTip string `json:"text,omitempty"`
}

// Delivered is a commit that was pushed, with the pull request that was opened or found for it.
type Delivered struct {
	Header
	Commit      string `json:"commit,omitempty"`
	PullRequest string `json:"text,omitempty"`
	// BaseBranch is the feature's at that time.
	BaseBranch string `json:"base_branch,omitempty"`
}

// Restarted is --fresh: all before it counts only as spend.
type Restarted struct{ Header }
