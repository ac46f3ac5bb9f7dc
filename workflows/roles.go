package workflows

import (
	"cmp"
	"path"
	"strconv"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/step/advisor"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// launchRole launches an agent in a role once, and reports whether it was launched and left to end.
func (f *featureRun) launchRole(ctx workflow.Context, c advisor.Consultation) (advisor.Advice, bool) {
	f.flush(ctx)
	permit, _ := f.permit(ctx, c.Label())
	if permit == nil || ctx.Err() != nil {
		return advisor.Advice{}, false
	}
	c.Feature, c.Round, c.Permit = f.Feature, f.next(), *permit
	advice, err := do(ctx, c.Label()+", "+permit.Agent, steps.Consult, c)
	if err != nil {
		f.stopJobs(ctx, path.Join(advisor.Jobs, c.Label(), strconv.Itoa(c.Round)))
		_, text := explain(err)
		return advisor.Advice{Kind: agent.Crash, Note: text}, ctx.Err() == nil
	}
	if f.count(advice.Spend); advice.Kind == agent.Limit {
		f.limited(ctx, permit.Agent, advice.Note, advice.ResetAt)
	}
	return advice, true
}

// consult sees a reviewer or the researcher to an end. It reports false where that has to wait, for the budget, a
// limit or a person.
func (f *featureRun) consult(ctx workflow.Context, c advisor.Consultation) (advisor.Advice, bool) {
	for tries := 1; ; {
		advice, launched := f.launchRole(ctx, c)
		switch {
		case !launched:
			f.Starved = c.Label()
			return advice, false
		case advice.Kind == agent.Limit:
		case advice.Kind == agent.Login || advice.Kind == agent.Billing || advice.Kind == agent.Disk:
			f.Hold = cmp.Or(f.Hold, holdFor(advice.Kind, "the agent of "+c.Label(), advice.Note))
		case advice.Kind == agent.Budget && f.overBudget():
		case reported(advice) || tries >= consultTries:
			return advice, true
		default:
			tries++
			_ = sleep(ctx, crashBackoff(1, 0), "Backoff: "+c.Label()+" did not complete")
		}
	}
}

func reported(advice advisor.Advice) bool {
	return advice.Kind == agent.Done || advice.Kind == agent.Noop || advice.Kind == agent.Question ||
		advice.Kind == agent.Blocked
}

// research has an agent study the code before the first task. Its findings go into every prompt.
func (f *featureRun) research(ctx workflow.Context) {
	if f.working() {
		return
	}
	f.alone(ctx, func(ctx workflow.Context) {
		advice, ended := f.consult(ctx, advisor.Consultation{Role: store.Research})
		if f.Researched = ended; ended && advice.Kind == agent.Done {
			f.tell("research.done", "", textutil.Line(advice.Note, 300))
		} else if ended {
			f.tell("warning", "",
				"The research did not complete, and the tasks go on without it: "+textutil.Line(advice.Note, 300))
		}
	})
}

// lead calls the lead, if there is one, and reports whether it had something to say. Its failure stops nothing.
func (f *featureRun) lead(ctx workflow.Context, c advisor.Consultation) (advisor.Advice, bool) {
	// One at a time: it has one worktree, and each trigger reads the notes of those before.
	if !f.Policy.Lead || workflow.Await(ctx, func() bool { return !f.leading }) != nil {
		return advisor.Advice{}, false
	}
	f.leading, c.Role = true, store.Lead
	advice, launched := f.launchRole(ctx, c)
	if f.leading = false; launched && !reported(advice) {
		f.tell("warning", c.Task, "The lead did not complete: "+textutil.Line(advice.Note, 300))
	}
	return advice, launched && reported(advice) && advice.Note != ""
}

// askLead reports whether the lead has answered a task's question.
func (f *featureRun) askLead(ctx workflow.Context, t *row, question string) bool {
	if t.Answers >= maxLeadAnswers {
		return false
	}
	advice, ok := f.lead(ctx, advisor.Consultation{Trigger: advisor.OnQuestion, Task: t.ID, Phase: f.Phases[t.Phase].Name})
	if !ok || advice.Kind != agent.Done {
		return false
	}
	t.Answers++
	f.answered(t, question, "The lead", advice.Note)
	return true
}

func (f *featureRun) answered(t *row, question, who, answer string) {
	t.Question = ""
	f.note(
		store.Entry{
			Kind: store.Noted,
			Task: t.ID,
			Text: "You asked: " + question + "\n" + who + " answered: " + answer,
		},
	)
	f.tell("question.answered", t.ID, who+" answered: "+textutil.Line(answer, 300))
}

// diagnose has the lead advise the retry of a task that crashed or is getting stuck.
func (f *featureRun) diagnose(ctx workflow.Context, t *row) {
	advice, ok := f.lead(ctx, advisor.Consultation{Trigger: advisor.OnFailure, Task: t.ID, Phase: f.Phases[t.Phase].Name})
	if ok && advice.Kind == agent.Done {
		f.note(store.Entry{Kind: store.Noted, Task: t.ID, Text: "The lead advises: " + advice.Note})
		f.tell("lead.advised", t.ID, textutil.Line(advice.Note, 300))
	} else if ok {
		f.call("lead.advised", t.ID, "The lead asks you to look: "+textutil.Line(advice.Note, 600))
	}
}
