package advisor

import (
	"cmp"
	"context"
	"strings"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// Enquiry is one message to the operator.
type Enquiry struct {
	Feature store.Ref `json:"feature"`
	ID      string    `json:"id"`
	Text    string    `json:"text"`
}

// Operate has the operator answer one message, given the feature's status as JSON. Whatever keeps it from
// answering, the advice's note is a reply, and no second agent is paid for.
func Operate(ctx context.Context, d *workspace.Feature, in Enquiry, status string) (Advice, error) {
	if d.Spec == nil {
		return Advice{Note: Fallback("the feature has not opened yet")}, nil
	}
	id := "asked/" + in.ID
	if asked := d.Journal.Get(id); asked != nil {
		return Advice{Note: asked.Excerpt, Relay: asked.Title == "relay", Spend: d.Journal.Spend()}, nil
	}
	settings, key := d.Spec.Settings, []string{Jobs, store.Operator, textutil.Digest(in.ID)}
	left := settings.Budget - d.Journal.Spend().Counted(settings.BudgetGiven)
	entry := store.Entry{ID: id, Kind: store.Asked, Text: in.Text}
	switch choices, err := request.Agents(settings, store.Operator, d.Env); {
	case err != nil:
		entry.Excerpt = Fallback(err.Error())
	case d.OverBudget() && !job.Started(d.Folder.Jobs(key...)):
		entry.Excerpt = Fallback("the budget is spent")
	default:
		returned, err := consult(ctx, d, Consultation{Role: store.Operator, message: in.Text, status: status,
			Permit: workspace.Permit{Agent: choices[0].Name, BudgetUSD: left}}, key)
		if err != nil {
			return Advice{}, err
		}
		outcome := returned.Outcome
		entry.Excerpt = outcome.Report.Note
		if outcome.Kind == agent.Done && outcome.Report.Status == "" { // a plain command that just printed its answer
			entry.Excerpt = cmp.Or(entry.Excerpt, strings.TrimSpace(outcome.Trail))
		}
		if entry.Excerpt == "" || outcome.Report.Status == "" && outcome.Kind != agent.Done || outcome.Kind == agent.Crash {
			entry.Excerpt = Fallback(cmp.Or(outcome.Detail, "it said nothing"))
		} else if outcome.Report.Relay {
			entry.Title = "relay"
		}
	}
	return Advice{Note: d.Mask(entry.Excerpt), Relay: entry.Title == "relay", Spend: d.Journal.Spend()}, d.Record(entry)
}

// Fallback is the reply to a message that no agent answered.
func Fallback(why string) string {
	return "The operator could not answer: " + why + ". `pawl status` shows where the feature stands, and `pawl say` " +
		"passes an instruction to its agents."
}
