package workflows

import (
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/store"
)

// The types that clients share with the rest of pawl.
type (
	// Flags are the flags of `pawl run` that stay with a feature. In JSON they have the keys of pawl.yaml.
	Flags = config.Flags
	// Ref names a feature on its host.
	Ref = store.Ref
	// Status answers StatusQuery, and is what `pawl status --json` prints.
	Status = flow.Status
	// TaskStatus is one task of a Status.
	TaskStatus = flow.TaskStatus
	// GateStatus is an open gate.
	GateStatus = flow.GateStatus
	// QuestionStatus is an agent's question that waits for an answer.
	QuestionStatus = flow.QuestionStatus
	// MessageStatus is the receipt of a Note.
	MessageStatus = flow.MessageStatus
	// DeliveryStatus says how far --deliver has got.
	DeliveryStatus = flow.DeliveryStatus
	// BaseStatus is the branch that a feature merges into.
	BaseStatus = flow.BaseStatus
	// PullRequestStatus is the pull request of a feature that watches it.
	PullRequestStatus = flow.PullRequestStatus
	// SandboxStatus says how a feature's jobs are confined.
	SandboxStatus = flow.SandboxStatus
	// Proof says how far a task's commit can be trusted.
	Proof = flow.Proof
	// State is where a feature stands.
	State = flow.FeatureState
	// Reason is what a feature waits for.
	Reason = flow.Reason
	// Cause says more of ForLogin and ForPause, where it was not a person who paused.
	Cause = flow.Cause
	// TaskState is where a task stands.
	TaskState = flow.TaskState
	// Spend is what a feature's agents have cost.
	Spend = cost.Spend
	// Payment says how the agents' work is paid for.
	Payment = cost.Payment
)

// The values of State, Reason, Cause, TaskState, Payment and MessageStatus.State.
const (
	FeatureRunning, FeatureWaiting, FeatureBlocked = flow.FeatureRunning, flow.FeatureWaiting, flow.FeatureBlocked
	FeatureDone, FeatureCancelled                  = flow.FeatureDone, flow.FeatureCancelled

	ForGate, ForQuestion, ForBudget = flow.ForGate, flow.ForQuestion, flow.ForBudget
	ForLogin, ForLimit, ForPause    = flow.ForLogin, flow.ForLimit, flow.ForPause
	ForPR                           = flow.ForPR

	Billing, Disk, Setup, Checkout = flow.Billing, flow.Disk, flow.Setup, flow.Checkout
	Hook, Fault, Scope             = flow.Hook, flow.Fault, flow.Scope
	Sandbox, Signing               = flow.Sandbox, flow.Signing
	Undelivered                    = flow.Undelivered

	TaskPending, TaskRunning, TaskDone = flow.TaskPending, flow.TaskRunning, flow.TaskDone
	TaskNoop, TaskBlocked, TaskSkipped = flow.TaskNoop, flow.TaskBlocked, flow.TaskSkipped

	ByUse          = cost.ByUse
	BySubscription = cost.BySubscription
	UnknownPayment = cost.UnknownPayment

	Queued, Delivered = flow.Queued, flow.Delivered
)
