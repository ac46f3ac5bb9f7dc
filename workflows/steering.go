package workflows

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/step/lifecycle"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

func (f *featureRun) run(ctx workflow.Context, in Input) (Reply, error) {
	only := func() *row {
		t, _ := f.find(in.Only)
		return t
	}
	reply := Reply{Text: f.Feature.Name + " is open."}
	if in.Parcel != "" && in.Parcel == f.Parcel { // the run that started this workflow
		reply.Launched = only() != nil && !only().finished() && !only().Taken
		return reply, nil
	}
	pauses := f.pauses
	defer f.standStill(ctx, func() bool { return f.landing == nil })()
	if f.cancelled {
		return reply, decline("the feature is being cancelled; run again when it has ended")
	}
	f.flush(ctx)
	if err := f.load(ctx, in); err != nil {
		return reply, err
	}
	if t := only(); t != nil {
		reply.Launched = !t.finished() && t.State != TaskRunning && !t.Taken
	}
	if f.Hold != nil && !in.Paused && f.pauses == pauses {
		f.Hold = nil
		f.tell("feature.resumed", "", f.Feature.Name+" goes on")
	}
	f.Delivery.Next = time.Time{}
	return reply, nil
}

// standStill waits for quiet and keeps anything new from starting, until the function that it returns is called.
func (f *featureRun) standStill(ctx workflow.Context, quiet func() bool) func() {
	_ = workflow.Await(ctx, func() bool { return !f.exclusive })
	f.exclusive = true
	_ = workflow.Await(ctx, quiet)
	return func() { f.exclusive, f.poked = false, true }
}

// find returns the task that a person means.
func (f *featureRun) find(typed string) (*row, error) {
	if t := f.task(textutil.Spelt(f.ids(func(*row) bool { return true }), typed)); t != nil {
		return t, nil
	}
	if typed == "" {
		return nil, decline(`it needs a task, as "T2" or {"task": "T2"}`)
	}
	return nil, decline("%s has no task %q; `pawl status` lists the ids", f.Feature.Name, typed)
}

func checkText(text, what string) error {
	if strings.TrimSpace(text) == "" {
		return decline("%s needs some text", what)
	}
	if err := textutil.CheckSize(text, what); err != nil {
		return decline("%v", err)
	}
	return nil
}

func (f *featureRun) say(_ workflow.Context, note Note) (Reply, error) {
	if err := checkText(note.Text, "a note"); err != nil {
		return Reply{}, err
	}
	if note.Task != "" {
		t, err := f.find(note.Task)
		if err != nil {
			return Reply{}, err
		}
		if note.Task = t.ID; t.finished() {
			return Reply{}, decline("%s is %s, so no prompt would have the note; `pawl undo %[1]s TEXT` reopens it", t.ID,
				t.State)
		}
	}
	f.note(store.Entry{Kind: store.Noted, Task: note.Task, Text: note.Text})
	f.Messages = append(f.Messages, MessageStatus{Text: textutil.Cut(note.Text, shownText), State: Queued, Task: note.Task})
	f.Messages = f.Messages[max(0, len(f.Messages)-keptMessages):]
	f.tell("message.queued", note.Task, textutil.Line(note.Text, 300))
	reply := Reply{Text: "Queued for the next prompt, and all later ones."}
	for _, t := range f.Tasks {
		if note.Now && t.crew != nil && t.crew.team > 0 && (note.Task == "" || note.Task == t.ID) {
			t.crew.again = true
			t.crew.cancel()
			reply.Text = "Queued. The agent is being interrupted, and starts again with its edits and the note."
		}
	}
	return reply, nil
}

func (f *featureRun) ask(ctx workflow.Context, q Question) (Reply, error) {
	if err := checkText(q.Text, "a message"); err != nil {
		return Reply{}, err
	}
	q.ID = cmp.Or(q.ID, f.Feature.Instance+"-"+strconv.Itoa(f.next()))
	input, _ := json.Marshal(OperatorInput{Feature: f.Feature}) //workflowcheck:ignore
	payload, _ := json.Marshal(q)                               //workflowcheck:ignore
	// One at a time, so that messages reach the operator in the order in which they came.
	if err := f.referring.Lock(ctx); err != nil {
		return Reply{}, err
	}
	defer f.referring.Unlock()
	_, err := do(ctx, "Pass a message to the operator", steps.Refer, activities.Referral{WorkflowID: OperatorID(f.Feature),
		Type: OperatorType, Input: input, Signal: Ask.Name, Payload: payload})
	return Reply{ID: q.ID, Text: "The reply will be in `pawl events`."}, err
}

func (f *featureRun) answer(_ workflow.Context, note Note) (Reply, error) {
	if err := checkText(note.Text, "an answer"); err != nil {
		return Reply{}, err
	}
	asking := f.ids(func(t *row) bool { return t.Question != "" })
	if note.Task == "" && len(asking) > 1 {
		return Reply{}, decline("%s each have a question; pick one with --task", listed(asking))
	}
	if len(asking) == 0 {
		return Reply{}, decline("no question is open; `pawl say` passes on a note")
	}
	t, err := f.find(cmp.Or(note.Task, asking[0]))
	if err != nil {
		return Reply{}, err
	}
	if t.Question == "" {
		return Reply{}, decline("%s has no open question; %s has", t.ID, listed(asking))
	}
	f.answered(t, t.Question, "A person", note.Text)
	return Reply{Text: "The answer goes in the next prompt of " + t.ID + "." + f.stillHeld()}, nil
}

// stillHeld tells whoever gives an order that the feature will not act on it yet.
func (f *featureRun) stillHeld() string {
	if f.Hold == nil {
		return ""
	}
	return " The feature is waiting; `pawl run` goes on."
}

func (f *featureRun) approve(ctx workflow.Context, approval Approval) (Reply, error) {
	gate := f.Gate
	if gate == nil {
		return Reply{}, decline("no gate is open")
	}
	if named := strings.ToLower(approval.Commit); named != "" &&
		(len(named) < 7 || !strings.HasPrefix(gate.Commit, named)) {
		return Reply{}, decline("the gate is for %s, not %s; `pawl review` shows it", gate.Commit, approval.Commit)
	}
	seen := gate.Commit
	tip, err := do(ctx, "Read the branch", steps.Tip, f.Feature)
	if err != nil {
		return Reply{}, err
	}
	if f.Gate != gate || gate.Commit != seen {
		return Reply{}, decline("the gate has just been decided, or has changed")
	}
	if tip != gate.Commit {
		f.moved(tip)
		return Reply{}, decline("%s has moved to %.10s since the gate opened at %.10s; it is being checked, and the gate "+
			"will open again", f.Feature.Branch(), tip, gate.Commit)
	}
	f.Gate = nil
	f.tell("gate.approved", "", fmt.Sprintf("%s, at %.10s", cmp.Or(gate.Phase, f.Feature.Name), gate.Commit))
	f.pass(milestone{phase: gate.Phase, final: gate.Final}, "approved")
	return Reply{Text: fmt.Sprintf("Approved %.10s.%s", gate.Commit, f.stillHeld()), Commit: gate.Commit}, nil
}

func (f *featureRun) reject(_ workflow.Context, rejection Rejection) (Reply, error) {
	gate := f.Gate
	if gate == nil {
		return Reply{}, decline("no gate is open")
	}
	if err := checkText(rejection.Text, "a rejection"); err != nil {
		return Reply{}, err
	}
	f.Gate = nil
	f.tell("gate.rejected", "", textutil.Line(rejection.Text, 300))
	t := f.addRework(milestone{phase: gate.Phase, final: gate.Final}, store.Entry{Role: "rejection",
		Title: "Rework after review: " + textutil.Line(rejection.Text, 80),
		Text:  "A person reviewed the work so far and sent it back. Do what they ask:\n\n" + rejection.Text})
	return Reply{Text: "Rejected. " + t.ID + " will do the rework, and then the gate opens again." + f.stillHeld()}, nil
}

func (f *featureRun) pause(workflow.Context, Nothing) (Reply, error) {
	f.Hold = cmp.Or(f.Hold, &hold{Reason: ForPause, Detail: "paused"})
	f.pauses++
	f.interrupt()
	return Reply{Text: "Pausing. Agents stop and their edits are kept; `pawl resume` or `pawl run` goes on."}, nil
}

func (f *featureRun) resume(ctx workflow.Context, r Resumption) (Reply, error) {
	if r.Budget != nil && (*r.Budget <= 0 || math.IsNaN(*r.Budget)) {
		return Reply{}, decline("the budget must be more than 0, not %v", *r.Budget)
	}
	pauses, scopeEnded := f.pauses, f.standing.Cause == Scope
	if r.Budget != nil || r.Parcel != "" {
		defer f.standStill(ctx, func() bool { return !f.revising })()
		f.revising = true
		defer func() { f.revising = false }()
		budget, err := do(ctx, "Take in the environment and the budget", steps.Adjust,
			lifecycle.Adjustment{Feature: f.Feature, Budget: r.Budget, Parcel: r.Parcel})
		if err != nil {
			return Reply{}, err
		}
		if budget != nil {
			f.Policy.BudgetUSD, f.Policy.BudgetGiven = *budget, true
		}
	}
	if f.pauses != pauses {
		return Reply{Text: "The feature was paused again meanwhile."}, nil
	}
	if scopeEnded {
		f.Scope = scope{}
	}
	f.onReleased(Nothing{})
	for _, t := range f.teams {
		if t != nil && !t.crew.until.IsZero() {
			workflow.SignalExternalWorkflow(ctx, t.crew.workflowID, "", hurrySignal, nil)
		}
	}
	f.Hold, f.Limits, f.Delivery.Next = nil, nil, time.Time{}
	f.tell("feature.resumed", "", f.Feature.Name+" goes on")
	if f.overBudget() {
		return Reply{
			Text: fmt.Sprintf("Resumed, but the budget of $%.2f is spent; raise it with --budget.", f.Policy.BudgetUSD),
		}, nil
	}
	return Reply{Text: "Resumed."}, nil
}

func (f *featureRun) onReleased(Nothing) {
	f.releases++
	for _, t := range f.Tasks {
		t.AskAgain = time.Time{}
	}
}
