package advisor

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// Message is one message to the operator.
type Message struct {
	Feature store.Ref `json:"feature"`
	ID      string    `json:"id"`
	Text    string    `json:"text"`
	// By says which agent has sent it, if the owner has not.
	By string `json:"by,omitempty"`
}

// Asked is what the operator needs of the feature's workflow.
type Asked struct {
	// Status is the text of `pawl status`.
	Status string
	// Permit asks for a share of the budget. Its error is a flow.Declined if there is none.
	Permit func(id string) (flow.Permit, error)
}

// Operate has the operator answer one message. Whatever keeps it from answering, the advice's note is a reply, and no
// second agent is paid for.
func Operate(ctx context.Context, f *workspace.Feature, in Message, feature Asked) (Advice, error) {
	if f.Spec == nil {
		return Advice{Note: Fallback("the feature has not opened yet")}, nil
	}
	key := []string{Jobs, store.Operator, textutil.Digest(in.ID)}
	asked := store.Find[*store.Asked](f.Journal, "asked/"+in.ID)
	if asked == nil {
		reply, relay, err := answer(ctx, f, in, feature, key)
		if err != nil {
			return Advice{}, err
		}
		asked = &store.Asked{Header: store.Header{ID: "asked/" + in.ID}, Message: in.Text, By: in.By, Reply: reply}
		if relay {
			asked.Action = store.Relay
		}
		if err := f.Record(asked); err != nil {
			return Advice{}, err
		}
	}
	paid := f.Settlement(f.Journal.ReturnOf(f.Key(key...)))
	paid.Permit = f.Key(key...)
	return Advice{Note: f.Mask(asked.Reply), Relay: asked.Action == store.Relay, Paid: paid}, nil
}

func answer(
	ctx context.Context, f *workspace.Feature, in Message, feature Asked, key []string,
) (reply string, relay bool, err error) {
	if _, err := request.Agents(f.Spec.Settings, store.Operator, f.Env); err != nil {
		return Fallback(err.Error()), false, nil //nolint:nilerr // the refusal is the reply
	}
	permit := flow.Permit{ID: f.Key(key...)}
	if !job.Started(f.Folder.Jobs(key...)) {
		permit, err = feature.Permit(permit.ID)
	}
	if declined, ok := errors.AsType[flow.Declined](err); ok {
		return Fallback(declined.Why), false, nil
	} else if err != nil {
		return "", false, err
	}
	returned, err := consult(ctx, f,
		Consultation{Role: store.Operator, message: in, status: feature.Status, Permit: permit}, key)
	if err != nil {
		return "", false, err
	}
	outcome := returned.Outcome
	reply = outcome.Report.Note
	if outcome.Kind == agent.Done && returned.Agent == "command" { // a plain command that just printed its answer
		reply = cmp.Or(reply, strings.TrimSpace(outcome.Trail))
	}
	if reply == "" || outcome.Report.Status == "" && outcome.Kind != agent.Done || outcome.Kind == agent.Crash {
		return Fallback(cmp.Or(outcome.Detail, "it said nothing")), false, nil
	}
	return reply, outcome.Report.Relay, nil
}

// PermitAlone is Asked.Permit for a feature that has no workflow, and so no other agent.
func PermitAlone(f *workspace.Feature, id string) (flow.Permit, error) {
	settings := f.Spec.Settings
	alone := flow.State{Ledger: flow.Ledger{Spend: f.Journal.Spend()}, Policy: flow.Policy{BudgetUSD: settings.Budget,
		BudgetGiven: settings.BudgetGiven, Agents: map[string][]string{flow.Operator: {flow.Operator}}}}
	return alone.GrantOperator(id, time.Now())
}

// Fallback is the reply to a message that no agent answered.
func Fallback(why string) string {
	return "The operator could not answer: " + why + ". `pawl status` shows where the feature stands, and `pawl say` " +
		"passes an instruction to its agents."
}
