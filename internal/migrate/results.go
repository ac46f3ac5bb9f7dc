package migrate

import (
	"cmp"
	"slices"

	"go.temporal.io/api/history/v1"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/advisor"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/store"
)

// stepReturned takes in an activity's result, and reports whether it was no refusal.
func (r *run) stepReturned(s step, result []byte) bool {
	switch s.kind {
	case "Open":
		return r.open(decode[opened](result))
	case "Adjust":
		if budget := decode[*float64](result); budget != nil {
			r.Policy.BudgetUSD, r.Policy.BudgetGiven = *budget, true
		}
	case "Reserve":
		r.task(s.Task).Holds = decode[activities.Grant](result).Files
	case "Take":
		t := r.task(s.Task)
		t.Taken, t.Question, t.Counters.Proposed, t.Counters.Round = true, "", "", s.Round
		r.unhold(s.Task)
	case "Land":
		r.landed(decode[landing](result))
	case "Undo":
		r.Head = cmp.Or(decode[flow.Undone](result).Head, r.Head)
	case "Inspect":
		found := decode[flow.Inspection](result)
		r.Head, r.passed = found.Commit, flow.Passed{}
		if found.Failure == "" && len(found.Rewritten) == 0 {
			r.passed = flow.Passed{Closing: flow.Closing{Phase: s.Phase, Final: s.Final}, Commit: r.Head, Checks: r.Policy.Checks}
		}
	case "Consult":
		r.consulted(s, decode[advisor.Advice](result))
	case "Sync":
		synced := decode[branch.Synced](result)
		for _, commit := range []*string{&r.Head, &r.passed.Commit, &r.Examined.Commit} {
			if *commit == synced.From {
				*commit = synced.Head
			}
		}
	case "Deliver":
		delivered := flow.State{Delivery: r.Delivery}
		delivered.Shipped(flow.Shipment{Commit: s.Commit, Final: s.Final}, decode[flow.Shipped](result), r.now)
		r.Delivery = delivered.Delivery
	}
	return true
}

func (r *run) open(found opened) bool {
	if found.Refusal != "" {
		return false
	}
	r.Opened, r.Policy, r.Indexed, r.Head = true, found.Policy, found.Indexed, found.Head
	r.Scope = r.Scope.Then(found.From, found.Only, found.SkipBlockers, r.busy())
	return true
}

func (r *run) consulted(s step, advice advisor.Advice) {
	switch {
	case s.Role == store.Lead || advice.Kind == agent.Limit || advice.Kind == agent.Budget:
	case advice.Kind == agent.Login || advice.Kind == agent.Billing:
		r.Hold = cmp.Or(r.Hold, &flow.Pause{Reason: flow.ForLogin, Detail: "the agent of " + s.label() + " cannot work: " + advice.Note})
	case s.Role == store.Review:
		if r.Examined.Commit != s.To {
			r.Examined.Commit, r.Examined.Reviews = s.To, nil
		}
		r.Examined.Reviews = append(slices.DeleteFunc(r.Examined.Reviews, func(old flow.Review) bool { return old.Reviewer == s.Reviewer }),
			advice.AsReview(s.Reviewer))
	}
}

func (s step) label() string { return advisor.Consultation{Role: s.Role, Reviewer: s.Reviewer}.Label() }

func (r *run) taskReturned(t *task, result message) {
	t.Counters, t.Unchecked, t.OutOfContinuations, t.seen = result.Counters, result.Unchecked, result.Ending == "out-of-continuations", r.now
	r.count(result.Spend)
	r.Hold = cmp.Or(r.Hold, result.Hold)
	switch result.Ending {
	case "checked":
		r.Queue = append(r.Queue, append(flow.Unit(t.child.input.Held), result.Work))
	case "held":
		r.Held = append(r.Held, result.Work)
	case "asked":
		t.Question = result.Reason
	}
}

func (r *run) landed(result landing) {
	leave := func(id string) {
		r.Queue = slices.DeleteFunc(r.Queue, func(unit flow.Unit) bool {
			return slices.ContainsFunc(unit, func(work flow.Work) bool { return work.Task == id })
		})
		r.unhold(id)
	}
	r.Head = result.Head
	for _, work := range result.Landed {
		leave(work.Task)
	}
	for _, bounce := range result.Bounced {
		leave(bounce.Task)
		if c := &r.task(bounce.Task).Counters; bounce.Conflict {
			c.Conflicts++
			c.Forgiven.Attempts++
		}
	}
}

// foldChild finds where a Task stood. One whose last step was a launch is set back to just before it, since that step
// only attaches when it is run again.
func (t *task) foldChild(events []*history.HistoryEvent) {
	c := &t.Counters
	for _, event := range events {
		if started := event.GetWorkflowExecutionStartedEventAttributes(); started != nil {
			*c = first[message](started.GetInput()).Counters
		}
		if sent := event.GetSignalExternalWorkflowExecutionInitiatedEventAttributes(); sent != nil {
			*c, t.child.launch = first[message](sent.GetInput()).Counters, nil
		}
		scheduled := event.GetActivityTaskScheduledEventAttributes()
		switch s := first[step](scheduled.GetInput()); scheduled.GetActivityType().GetName() {
		case "RunAgent":
			c.Iteration, c.Round, t.child.launch = s.Iteration-1, s.Round-1, &s
		case "Commit":
			proposal := first[flow.Proposal](scheduled.GetInput())
			c.Iteration, c.Round, c.Proposal, t.child.launch = s.Iteration, s.Round, &proposal, nil
		}
	}
}
