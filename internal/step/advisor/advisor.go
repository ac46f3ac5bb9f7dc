// Package advisor runs the agents that write no code: research, reviewers, the lead and the operator. Each has a
// worktree of its own, which is reset before every launch, so whatever it edits is dropped.
package advisor

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// The matters that the lead is called for.
const (
	OnQuestion = "question"
	OnFailure  = "failure"
	OnGate     = "gate"
)

// Consultation asks for one launch of an agent in a role.
type Consultation struct {
	Feature store.Ref `json:"feature"`
	Round   int       `json:"round"`
	Role    string    `json:"role"`
	// Reviewer names the reviewer, in that role.
	Reviewer string      `json:"reviewer,omitempty"`
	Permit   flow.Permit `json:"permit"`
	// Trigger and Task say what the lead is called for.
	Trigger string `json:"trigger,omitempty"`
	Task    string `json:"task,omitempty"`
	// Phase, From and To say what is reviewed or judged.
	Phase string `json:"phase,omitempty"`
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`

	// message and status are the operator's.
	message Message
	status  string
}

// Label is the name under which the agent's jobs and records are kept, and which it gets as PAWL_TASK.
func (c Consultation) Label() string {
	if c.Role == store.Review {
		return flow.Reviewer(c.Reviewer)
	}
	return c.Role
}

// takesPlainAnswer tells whether the agent's words are all that is wanted of it. Only a report says that a review found
// nothing, or that the lead has answered a question and not passed it on.
func (c Consultation) takesPlainAnswer() bool {
	return c.Role != store.Review && c.Trigger != OnQuestion
}

// Advice is how a consultation ended.
type Advice struct {
	Kind agent.Kind `json:"kind"`
	// Note is the agent's, or why it left none.
	Note string `json:"note,omitempty"`
	// High counts a reviewer's high findings, and Signature is the same for the same ones.
	High      int             `json:"high,omitempty"`
	Signature string          `json:"signature,omitempty"`
	Relay     bool            `json:"relay,omitempty"`
	ResetAt   time.Time       `json:"reset_at,omitzero"`
	Paid      flow.Settlement `json:"paid"`
}

// AsReview returns a reviewer's verdict. One that neither finished nor found anything high has not reported.
func (a Advice) AsReview(reviewer string) flow.Review {
	return flow.Review{Reviewer: reviewer, High: a.High, Signature: a.Signature,
		Failed: a.Kind != agent.Done && a.Kind != agent.Noop && a.High == 0}
}

// Jobs is the folder, among an instance's jobs, of the agents in these roles.
const Jobs = ".roles"

// Consult runs the agent, on the commit To or else on the branch's tip.
func Consult(ctx context.Context, f *workspace.Feature, in Consultation) (Advice, error) {
	returned, err := consult(ctx, f, in, []string{Jobs, in.Label(), strconv.Itoa(in.Round)})
	if err != nil {
		return Advice{}, err
	}
	outcome := returned.Outcome
	advice := Advice{Kind: outcome.Kind, Note: cmp.Or(outcome.Report.Note, outcome.Detail), ResetAt: outcome.ResetAt,
		Paid: f.Settlement(returned)}
	if high := returned.HighFindings(); len(high) > 0 {
		advice.High, advice.Signature = len(high), textutil.Digest(high...)
	}
	return advice, nil
}

func consult(ctx context.Context, f *workspace.Feature, in Consultation, key []string) (*store.Returned, error) {
	tree, err := f.Tree(ctx, in.Label())
	if err != nil {
		return nil, err
	}
	defer tree.Release()
	if returned := f.Journal.ReturnOf(f.Key(key...)); returned != nil {
		return returned, nil
	}
	actor := workspace.Actor{Role: in.Role, Task: in.Label(), Iteration: len(f.Journal.Of(in.Label()).Runs) + 1}
	if launched := store.Find[*store.Launched](f.Journal, f.Key(key...)); launched != nil {
		actor.Iteration = launched.Iteration
	}
	returned, err := f.RunAgent(ctx, tree, workspace.Session{Actor: actor, Permit: in.Permit, Key: key, Phase: in.Phase,
		PlainAnswer: in.takesPlainAnswer(),
		Prompt: func() (made workspace.Prompt, err error) {
			head, err := f.Head(ctx)
			if err != nil {
				return made, err
			}
			if err := tree.Reset(ctx, cmp.Or(in.To, head)); err != nil {
				return made, err
			}
			if err := tree.Save(); err != nil {
				return made, err
			}
			made.Text, err = instructions(ctx, f, tree, in, key)
			return made, err
		}})
	if err != nil {
		return nil, err
	}
	returned.Commit, returned.Subject = in.To, f.Mask(strings.TrimSpace(in.Trigger+" "+in.Task))
	return returned, f.Record(returned)
}
