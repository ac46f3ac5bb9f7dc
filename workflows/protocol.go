package workflows

import (
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/workspace"
)

// The signals between pawl's own workflows.
const (
	// checkpointSignal goes from a Task to its Feature, and clearanceSignal is the reply.
	checkpointSignal = "checkpoint"
	clearanceSignal  = "clearance"
	// hurrySignal cuts a Task's backoff short.
	hurrySignal = "hurry"
	// spentSignal tells a Feature of the Operator's spend.
	spentSignal = "spent"
	// releaseSignal ends a lease, and releasedSignal tells the features that wait.
	releaseSignal  = "release"
	releasedSignal = "released"
)

// Handoff is what a continuation reads in place of walking the plan again.
type Handoff = plan.Handoff

// TaskInput is a Task's whole state, and so also what it continues as new with.
type TaskInput struct {
	Feature Ref    `json:"feature"`
	Task    string `json:"task"`
	// Team is 0 for work that a person has done.
	Team     int         `json:"team,omitempty"`
	Held     []flow.Work `json:"held,omitempty"`
	Counters counters    `json:"counters"`
	Caps     caps        `json:"caps"`
	// Permit pays for the next launch. Without one, the Task asks.
	Permit  *workspace.Permit `json:"permit,omitempty"`
	Handoff *Handoff          `json:"handoff,omitempty"`
	Spend   Spend             `json:"spend,omitzero"`
	// Trouble says that the last iteration crashed, or failed as the one before it did.
	Trouble bool `json:"trouble,omitempty"`
}

// caps are limits on a task's attempts and continuations, or counts of them.
type caps struct {
	Attempts      int `json:"attempts,omitempty"`
	Continuations int `json:"continuations,omitempty"`
}

// counters are all that a task's caps are measured by. Feature keeps them between a task's workflows.
type counters struct {
	Iteration     int `json:"iteration,omitempty"`
	Round         int `json:"round,omitempty"`
	Attempts      int `json:"attempts,omitempty"`
	Continuations int `json:"continuations,omitempty"`
	// Forgiven are the counts at which a person last gave the task a new start.
	Forgiven  caps `json:"forgiven,omitzero"`
	Crashes   int  `json:"crashes,omitempty"`
	Overloads int  `json:"overloads,omitempty"`
	Losses    int  `json:"losses,omitempty"`
	Conflicts int  `json:"conflicts,omitempty"`
	// Failure is the signature of the last failure, and Repeats how often it has come in a row.
	Failure string `json:"failure,omitempty"`
	Repeats int    `json:"repeats,omitempty"`
	// Proposed is the report of an agent whose work is yet to be checked.
	Proposed  agent.Kind `json:"proposed,omitempty"`
	ExpectRed bool       `json:"expect_red,omitempty"`
}

func (c *counters) used() int { return c.Attempts - c.Forgiven.Attempts }

// forgive gives the task its caps anew.
func (c *counters) forgive() {
	*c = counters{Iteration: c.Iteration, Round: c.Round, Attempts: c.Attempts, Continuations: c.Continuations,
		Forgiven: caps{Attempts: c.Attempts, Continuations: c.Continuations}}
}

// failed notes how an attempt that has been counted failed, and returns why the task is now blocked, or "".
func (c *counters) failed(failure flow.Failure, attempts int) string {
	if failure.Signature != c.Failure {
		c.Failure, c.Repeats = failure.Signature, 0
	}
	switch c.Repeats++; {
	case c.used() >= attempts:
		return fmt.Sprintf("attempt %d of %d failed: %s", c.used(), attempts, failure.Reason)
	case c.Repeats >= stuckAfter:
		return fmt.Sprintf("it is stuck, with the same failure %d times: %s", c.Repeats, failure.Reason)
	}
	return ""
}

// checkpoint is a Task's report before a launch. With Until it only says that the Task backs off, and gets no reply.
type checkpoint struct {
	Task     string    `json:"task"`
	Counters counters  `json:"counters"`
	Spend    Spend     `json:"spend"`
	Trouble  bool      `json:"trouble,omitempty"`
	Until    time.Time `json:"until,omitzero"`
}

// clearance is Feature's reply: go, or with no permit, stop.
type clearance struct {
	Permit *workspace.Permit `json:"permit,omitempty"`
	Caps   caps              `json:"caps,omitzero"`
}

// ending is why a Task returned.
type ending string

const (
	endChecked            ending = "checked"
	endHeld               ending = "held"
	endBlocked            ending = "blocked"
	endOutOfContinuations ending = "out-of-continuations"
	endAsked              ending = "asked"
	endLimited            ending = "limited"
	endHalted             ending = "halted"
	endStopped            ending = "stopped"
)

// TaskResult is a checked commit, or the reason that there is none, with the task's counters.
type TaskResult struct {
	Ending    ending    `json:"ending"`
	Work      flow.Work `json:"work,omitzero"`
	Unchecked bool      `json:"unchecked,omitempty"`
	// Reason is why the task is blocked, or its question.
	Reason string `json:"reason,omitempty"`
	// Agent has met its limit, until Until if it said.
	Agent string    `json:"agent,omitempty"`
	Until time.Time `json:"until,omitzero"`
	Hold  *hold     `json:"hold,omitempty"`

	Counters counters `json:"counters"`
	Spend    Spend    `json:"spend"`
}

// hold is a wait that only a person can end.
type hold struct {
	Reason Reason `json:"reason"`
	Cause  Cause  `json:"cause,omitempty"`
	Detail string `json:"detail"`
}

func holdOn(err error) *hold {
	cause, text := explain(err)
	return &hold{Reason: ForPause, Cause: cause, Detail: text}
}

func holdFor(kind agent.Kind, name, detail string) *hold {
	switch kind {
	case agent.Login:
		return &hold{Reason: ForLogin, Detail: fmt.Sprintf("%s is not logged in: %s", name, detail)}
	case agent.Billing:
		return &hold{
			Reason: ForLogin,
			Cause:  Billing,
			Detail: fmt.Sprintf("the account of %s cannot be billed: %s", name, detail),
		}
	}
	return &hold{Reason: ForPause, Cause: Disk, Detail: "the disk is full: " + detail}
}
