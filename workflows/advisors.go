package workflows

import (
	"path"
	"strconv"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/advisor"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// launch runs an agent in a role once, against a permit. It reports whether the agent was launched and left to end.
func (f *feature) launch(ctx workflow.Context, c advisor.Consultation, sharers int) (advisor.Advice, bool) {
	role := c.Label()
	await(ctx, func() bool { return f.upToDate(ctx) && !f.MustQueue(role, sharers, workflow.Now(ctx)) })
	if ctx.Err() != nil {
		return advisor.Advice{}, false
	}
	permit := f.Grant(role, sharers, workflow.Now(ctx))
	if permit == nil {
		return advisor.Advice{}, false
	}
	c.Feature, c.Round, c.Permit = f.Feature, f.round(role), *permit
	advice, err := do(ctx, role+" by "+permit.Agent, steps.Consult, c)
	if err != nil {
		advice = advisor.Advice{Kind: agent.Crash, Note: pauseFor(err).Detail,
			Paid: f.stopJobs(ctx, path.Join(advisor.Jobs, role, strconv.Itoa(c.Round)))}
	}
	advice.Paid.Permit = permit.ID
	f.Settle(advice.Paid, workflow.Now(ctx))
	if advice.Kind == agent.Limit {
		f.Limited(permit.Agent, advice.Note, advice.ResetAt, workflow.Now(ctx))
	}
	return advice, err == nil || ctx.Err() == nil
}

// consult sees a reviewer or the researcher to an end. It reports false where that has to wait, for the budget, a
// limit or a person.
func (f *feature) consult(ctx workflow.Context, c advisor.Consultation, sharers int) (advisor.Advice, bool) {
	for tries := 1; ; {
		advice, launched := f.launch(ctx, c, sharers)
		switch {
		case !launched:
			return advice, false
		case advice.Kind == agent.Limit: // a fallback may take over
		case needsPerson(advice.Kind):
			f.Halt(pauseAfter(advice.Kind, "the agent of "+c.Label(), advice.Note))
		case advice.Kind == agent.Budget && advice.Paid.Cost.USD > 0:
			sharers = 1 // its share was too small; the budget caps these tries
		case reported(advice) || tries >= consultTries:
			return advice, true
		default:
			tries++
			_ = sleep(ctx, crashBackoff(1, 0), "Backoff: "+c.Label()+" did not complete")
		}
	}
}

func reported(advice advisor.Advice) bool {
	return advice.Kind == agent.Done || advice.Kind == agent.Noop || advice.Kind == agent.Question || advice.Kind == agent.Blocked
}

// research has an agent study the code before the first task. Its findings go into every prompt.
func (f *feature) research(ctx workflow.Context) {
	var advice advisor.Advice
	f.during(ctx, func(ctx workflow.Context) {
		advice, f.Researched = f.consult(ctx, advisor.Consultation{Role: store.Research}, 1)
	})
	if f.Researched && advice.Kind == agent.Done {
		f.Log("research.done", "", textutil.Line(advice.Note, 300))
	} else if f.Researched {
		f.Log("warning", "", "The research did not complete, and the tasks go on without it: "+textutil.Line(advice.Note, 300))
	}
}

// review has the reviewers who have not yet seen the tip look at it, side by side.
func (f *feature) review(ctx workflow.Context, c flow.Closing) {
	names, from, tip := f.Reviewers(c), f.Approved, f.Head
	f.during(ctx, func(ctx workflow.Context) {
		group := workflow.NewWaitGroup(ctx)
		for _, name := range names {
			group.Go(ctx, func(ctx workflow.Context) {
				advice, ended := f.consult(ctx, advisor.Consultation{Role: store.Review, Reviewer: name, Phase: c.Phase, From: from, To: tip}, len(names))
				if ended {
					f.Reviewed(tip, advice.AsReview(name), advice.Note)
				}
			})
		}
		group.Wait(ctx)
	})
}

// lead calls the lead, if there is one, and returns what it had to say, and whether it is sure. Its failure stops nothing.
func (f *feature) lead(ctx workflow.Context, c advisor.Consultation) (note string, sure bool) {
	if !f.Policy.Lead {
		return "", false
	}
	c.Role = store.Lead
	advice, launched := f.launch(ctx, c, 1)
	if launched && reported(advice) {
		return advice.Note, advice.Kind == agent.Done && advice.Note != ""
	}
	if launched {
		f.Log("warning", c.Task, "The lead did not complete: "+textutil.Line(advice.Note, 300))
	}
	return "", false
}

// askLead reports whether the lead has answered a task's question.
func (f *feature) askLead(ctx workflow.Context, t *flow.Task, question string) bool {
	if t.LeadAnswers >= flow.MaxLeadAnswers {
		return false
	}
	answer, sure := f.lead(ctx, advisor.Consultation{Trigger: advisor.OnQuestion, Task: t.ID, Phase: f.Phases[t.Phase].Name})
	if sure {
		f.LeadAnswered(t, question, answer)
	}
	return sure
}

// diagnose has the lead advise the retry of a task that crashed or is getting stuck.
func (f *feature) diagnose(ctx workflow.Context, t *flow.Task) {
	advice, sure := f.lead(ctx, advisor.Consultation{Trigger: advisor.OnFailure, Task: t.ID, Phase: f.Phases[t.Phase].Name})
	if advice != "" {
		f.LeadAdvised(t, advice, sure)
	}
}

func (f *feature) askLeadAboutGate(ctx workflow.Context, c flow.Closing) (note string) {
	f.during(ctx, func(ctx workflow.Context) {
		note, _ = f.lead(ctx, advisor.Consultation{Trigger: advisor.OnGate, Phase: c.Phase, From: f.Approved, To: f.Head})
	})
	return note
}
