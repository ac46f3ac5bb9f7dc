package flow

import (
	"time"

	"github.com/pawl/pawl/internal/cost"
)

// FeatureState is where a feature stands.
type FeatureState string

// The states of a feature.
const (
	FeatureRunning   FeatureState = "running"
	FeatureWaiting   FeatureState = "waiting"
	FeatureBlocked   FeatureState = "blocked"
	FeatureDone      FeatureState = "done"
	FeatureCancelled FeatureState = "cancelled"
)

// Reason is what a feature waits for.
type Reason string

// The reasons to wait. Only ForLimit and ForPR end without a word to pawl.
const (
	ForGate     Reason = "gate"
	ForQuestion Reason = "question"
	ForBudget   Reason = "budget"
	ForLogin    Reason = "login"
	ForLimit    Reason = "limit"
	ForPause    Reason = "paused"
	ForPR       Reason = "pr"
)

// Cause says more of ForLogin and ForPause, where it was not a person who paused.
type Cause string

// The causes of a wait.
const (
	// Billing is an account that is out of credit.
	Billing Cause = "billing"
	// Disk is a full disk.
	Disk Cause = "disk"
	// Setup is a worktree's set-up command that failed.
	Setup Cause = "setup"
	// Checkout is the user's checkout of the feature's branch, which cannot be brought forward.
	Checkout Cause = "checkout"
	// Hook is a commit-msg hook that refuses pawl's message.
	Hook Cause = "hook"
	// Sandbox is a job that failed on something that the sandbox refused.
	Sandbox Cause = "sandbox"
	// Signing is a commit that could not be signed.
	Signing Cause = "signing"
	// Fault is pawl itself failing at a step.
	Fault Cause = "fault"
	// Undelivered is a last push, or the opening of a pull request, that keeps failing.
	Undelivered Cause = "delivery"
	// Scope is the end of what --from or --only chose.
	Scope Cause = "scope"
)

// TaskState is where a task stands.
type TaskState string

// The states of a task.
const (
	TaskPending TaskState = "pending"
	TaskRunning TaskState = "running"
	TaskDone    TaskState = "done"
	TaskNoop    TaskState = "noop"
	TaskBlocked TaskState = "blocked"
	TaskSkipped TaskState = "skipped"
)

// Status answers the query "status", and is what `pawl status --json` prints.
type Status struct {
	Feature    string       `json:"feature"`
	WorkflowID string       `json:"workflow_id"`
	Branch     string       `json:"branch"`
	State      FeatureState `json:"state"`
	Reason     Reason       `json:"reason,omitempty"`
	Cause      Cause        `json:"cause,omitempty"`
	// Detail says what the feature is doing or waiting for, in a sentence.
	Detail string `json:"detail,omitempty"`
	// Until is when a wait for a limit ends.
	Until time.Time `json:"until,omitzero"`
	// Settled says that nothing more will happen without a person.
	Settled bool `json:"settled"`

	CostUSD float64    `json:"cost_usd"`
	Spend   cost.Spend `json:"spend"`
	// BudgetUSD caps Spend.Counted(BudgetGiven).
	BudgetUSD   float64 `json:"budget_usd"`
	BudgetGiven bool    `json:"budget_given,omitempty"`
	// Billing is what the launches that have ended showed, and before the first, what the implementer's route says.
	Billing cost.Payment `json:"billing"`

	Sandbox SandboxStatus `json:"sandbox"`

	// Merged says that the base branch, or its upstream, has all the work. It and Base come from git, so the query lacks them.
	Merged bool        `json:"merged"`
	Base   *BaseStatus `json:"base,omitempty"`

	Commit    string             `json:"commit,omitempty"`
	Phases    []string           `json:"phases"`
	Tasks     []TaskStatus       `json:"tasks"`
	Gate      *GateStatus        `json:"gate"`
	Questions []QuestionStatus   `json:"questions"`
	Messages  []MessageStatus    `json:"messages"`
	Delivery  *DeliveryStatus    `json:"delivery,omitempty"`
	PR        *PullRequestStatus `json:"pr,omitempty"`
}

// BaseStatus is the branch that a feature merges into.
type BaseStatus struct {
	Branch string `json:"branch"`
	// Moved counts its commits that a feature which is not merged lacks.
	Moved int `json:"moved"`
	// Deleted says that it no longer exists.
	Deleted bool `json:"deleted,omitempty"`
	// Unpulled names a branch, the feature's or one under it, that only its upstream has merged.
	Unpulled string `json:"unpulled,omitempty"`
}

// TaskStatus is one task of a Status.
type TaskStatus struct {
	ID    string    `json:"id"`
	Title string    `json:"title"`
	State TaskState `json:"state"`
	// Phase indexes Status.Phases.
	Phase         int    `json:"phase"`
	Attempts      int    `json:"attempts"`
	Continuations int    `json:"continuations"`
	Commit        string `json:"commit"`
	// Team is the team at work on a running task. With none, the task waits to land.
	Team int `json:"team,omitempty"`
	// Worktree is where a running task's agent works, and Session its id in the agent's CLI. The pawl command adds them.
	Worktree string `json:"worktree,omitempty"`
	Session  string `json:"session,omitempty"`
	// Until is when a running task's backoff ends.
	Until time.Time `json:"until,omitzero"`
	// Reason says why a task is blocked.
	Reason string `json:"reason,omitempty"`
	// OutOfContinuations says that it is blocked because its continuations ran out.
	OutOfContinuations bool `json:"out_of_continuations,omitempty"`
	// Unchecked says that no check applied to the task's commit.
	Unchecked bool `json:"unchecked,omitempty"`
	// Proof is set once the task is finished.
	Proof
	// Held says that the task wrote tests that are meant to fail, and lands with the task that makes them pass.
	Held bool `json:"held,omitempty"`
	// Taken says that a person is editing the task's work.
	Taken bool `json:"taken,omitempty"`
	// Holds lists the files that the task has reserved, and WaitsFor names the task whose reservation is in its way.
	Holds    []string `json:"holds,omitempty"`
	WaitsFor string   `json:"waits_for,omitempty"`
}

// SandboxStatus says how a feature's jobs are confined. With the level "off" there is no Backend.
type SandboxStatus struct {
	Level   string `json:"level"`
	Backend string `json:"backend,omitempty"`
}

// GateStatus is an open gate.
type GateStatus struct {
	ID     string `json:"id"`
	Commit string `json:"commit"`
	Phase  string `json:"phase"`
	// From is where the branch stood at the last approval, or its base.
	From  string `json:"from"`
	Final bool   `json:"final,omitempty"`
}

// Name names the gate for a sentence.
func (g *GateStatus) Name() string {
	if g.Final {
		return "the final gate"
	}
	return "the gate of " + g.Phase
}

// QuestionStatus is an agent's or the plan's question that waits for an answer.
type QuestionStatus struct {
	Task string `json:"task"`
	Text string `json:"text"`
}

// The states of a message.
const (
	Queued    = "queued"
	Delivered = "delivered"
)

// MessageStatus is the receipt of a Note.
type MessageStatus struct {
	Text  string `json:"text"`
	State string `json:"state"`
	// Task is the task that the note is for, if only one.
	Task string `json:"task,omitempty"`
	// DeliveredTo and Iteration say whose prompt had it first.
	DeliveredTo string `json:"delivered_to,omitempty"`
	Iteration   int    `json:"iteration,omitempty"`
}

// DeliveryStatus says how far --deliver has got.
type DeliveryStatus struct {
	Pushed      string `json:"pushed,omitempty"`
	PullRequest string `json:"pull_request,omitempty"`
	// Error is why the last try failed, until one succeeds.
	Error string `json:"error,omitempty"`
}

// PullRequestStatus is the pull request of a feature that watches it.
type PullRequestStatus struct {
	URL    string `json:"url"`
	Number int    `json:"number"`
	// State is "open", "merged" or "closed", and Checks "pending", "green" or "red".
	State  string `json:"state"`
	Checks string `json:"checks"`
	// Base is the branch that it goes into, once pawl has looked.
	Base string `json:"base,omitempty"`
}
