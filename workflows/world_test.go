package workflows

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/packed"
	"github.com/pawl/pawl/internal/step/advisor"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/lifecycle"
	"github.com/pawl/pawl/internal/step/task"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// world is a Feature and its Tasks on a stage. Every step succeeds at once, unless the test expects or scripts more.
type world struct {
	*stage
	// opened and stock are what Open finds, at the start and at each `run`.
	opened lifecycle.Opened
	stock  flow.Stock
	policy *flow.Policy
	// turns scripts agents by task, and advice by role. When a script runs out, the agent is done.
	turns  map[string][]turn
	advice map[string][]advisor.Advice

	head     string
	commits  map[string]string
	spend    Spend
	launches []launch
	consults []advisor.Consultation
	// batches has the tasks of each landing, and inspected the closings.
	batches, inspected, shelved []string
	events                      []flow.Event
	entries                     []flow.Decision
	// closed is the last status of a feature that has ended.
	closed Status
}

// turn is one iteration of a scripted agent, and what the checks make of it.
type turn struct {
	task.Run
	takes, checks time.Duration
	cost          float64
	// red is the failure of the checks, if any.
	red string
}

type launch struct {
	task.Launch
	turn turn
	at   time.Duration
}

func ends(kind agent.Kind, reason string) turn {
	return turn{Run: task.Run{Kind: kind, Reason: reason}}
}

func failure(text string) *flow.Failure { return &flow.Failure{Reason: text, Signature: text} }

func sha(parts ...string) string { return strings.Repeat(textutil.Digest(parts...), 3)[:40] }

// serial returns T1 to Tn, one after another; parallel, side by side; and phased, each in a phase of its own.
func serial(n int) []flow.Found   { return rows(n, func(t *flow.Planned, i int) { t.Stage = i }) }
func parallel(n int) []flow.Found { return rows(n, func(*flow.Planned, int) {}) }
func phased(n int) []flow.Found   { return rows(n, func(t *flow.Planned, i int) { t.Phase = i }) }

func rows(n int, place func(*flow.Planned, int)) []flow.Found {
	found := make([]flow.Found, n)
	for i := range found {
		found[i].ID, found[i].Title = "T"+strconv.Itoa(i+1), "Make part "+strconv.Itoa(i+1)
		found[i].State = TaskPending
		place(&found[i].Planned, i)
	}
	return found
}

// scenario runs a test twice: once as usual, and once with Feature continuing as new at every chance.
func scenario(t *testing.T, tasks []flow.Found, test func(*testing.T, *world)) {
	for _, mode := range []string{"steady", "restless"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t, tasks)
			w.opened.Restless = mode == "restless"
			test(t, w)
		})
	}
}

func newWorld(t *testing.T, tasks []flow.Found) *world {
	w := &world{stage: newStage(t), head: sha("base"), commits: map[string]string{}, turns: map[string][]turn{}, advice: map[string][]advisor.Advice{}}
	w.opened = lifecycle.Opened{Feature: Ref{Key: "repo", Name: "demo", Instance: "first"}, Repo: "/repo"}
	w.stock = flow.Stock{Approved: w.head, Outline: flow.Outline{Tasks: slices.Clone(tasks)},
		Policy: flow.Policy{Teams: 3, Caps: flow.Caps{Attempts: 3, Continuations: 10}, BudgetUSD: 50, Gate: flow.GateNone,
			Checks: "checks", Agents: map[string][]string{store.Implement: {"claude"}}}}
	w.policy = &w.stock.Policy
	for i := range tasks[len(tasks)-1].Phase + 1 {
		w.stock.Phases = append(w.stock.Phases, flow.Phase{Name: "P" + strconv.Itoa(i+1)})
	}
	return w
}

// start starts the feature and lets it run for a tick.
func (w *world) start(early ...sentSignal) {
	w.mock()
	w.play(FeatureType, Input{Repo: "/repo", Plan: "plan.md"}, early...)
}

// locked makes a mock's function safe to run beside others.
func locked[In, Out any](w *world, step activity[In, Out]) activity[In, Out] {
	return func(ctx context.Context, in In) (Out, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		return step(ctx, in)
	}
}

func (w *world) mock() {
	x := w.expect()
	x.Open(anything, anything).DoAndReturn(locked(w, w.open)).AnyTimes()
	x.Record(anything, anything).DoAndReturn(locked(w, w.record)).AnyTimes()
	x.RunAgent(anything, anything).DoAndReturn(locked(w, w.runAgent)).AnyTimes()
	x.Commit(anything, anything).DoAndReturn(locked(w, w.commit)).AnyTimes()
	x.Verify(anything, anything).DoAndReturn(locked(w, w.verify)).AnyTimes()
	x.CommitAtOnce(anything, anything).AnyTimes()
	x.VerifyAtOnce(anything, anything).AnyTimes()
	x.LandAtOnce(anything, anything).AnyTimes()
	x.Shelve(anything, anything).DoAndReturn(locked(w, w.shelve)).AnyTimes()
	x.Land(anything, anything).DoAndReturn(locked(w, w.land)).AnyTimes()
	x.Inspect(anything, anything).DoAndReturn(locked(w, w.inspect)).AnyTimes()
	x.Consult(anything, anything).DoAndReturn(locked(w, w.consult)).AnyTimes()
	x.Sync(anything, anything).DoAndReturn(locked(w, w.sync)).AnyTimes()
	x.Close(anything, anything).DoAndReturn(locked(w, w.close)).AnyTimes()
	x.Tip(anything, anything).DoAndReturn(locked(w, func(context.Context, Ref) (string, error) {
		return w.head, nil
	})).AnyTimes()
	x.Stop(anything, anything).Return(flow.Settlement{}, nil).AnyTimes()
	x.Adjust(anything, anything).DoAndReturn(func(_ context.Context, in lifecycle.Adjustment) (*float64, error) {
		return in.Budget, nil
	}).AnyTimes()
}

func (w *world) open(context.Context, lifecycle.Request) (lifecycle.Opened, error) {
	opened, stock := w.opened, w.stock
	stock.Head, stock.Spend, stock.Tasks = w.head, w.spend, slices.Clone(stock.Tasks)
	for i, found := range stock.Tasks {
		if commit, landed := w.commits[found.ID]; landed {
			stock.Tasks[i].State, stock.Tasks[i].Commit = TaskDone, commit
		}
	}
	opened.Stock = packed.Of(stock)
	return opened, nil
}

// pay counts a launch.
func (w *world) pay(permit flow.Permit, usd float64) flow.Settlement {
	spent := agent.Usage{CostUSD: usd, Known: true}.Spend()
	w.spend = w.spend.Plus(spent)
	return flow.Settlement{Permit: permit.ID, Cost: spent, Total: w.spend}
}

func (w *world) record(_ context.Context, in activities.Records) (activities.None, error) {
	w.events, w.entries = append(w.events, in.Events...), append(w.entries, in.Decisions...)
	return activities.None{}, nil
}

func (w *world) runAgent(_ context.Context, in task.Launch) (task.Run, error) {
	var next turn
	if script := w.turns[in.Task]; len(script) > 0 {
		next, w.turns[in.Task] = script[0], script[1:]
	}
	if next.Kind == "" {
		next.Kind = agent.Done
	}
	if next.Proposal == nil && (next.Kind == agent.Done || next.Kind == agent.Noop) {
		next.Proposal = &flow.Proposal{Noop: next.Kind == agent.Noop}
	}
	next.Paid = w.pay(in.Permit, next.cost)
	receipt := flow.Receipt{Task: in.Task, Iteration: in.Iteration}
	for _, decision := range w.entries {
		if decision.Kind == flow.Noted && (decision.Task == "" || decision.Task == in.Task) {
			receipt.Notes = append(receipt.Notes, decision.ID)
		}
	}
	if len(receipt.Notes) > 0 {
		w.env.SignalWorkflow(activities.ReceiptSignal, receipt)
	}
	w.launches = append(w.launches, launch{in, next, w.elapsed()})
	return after(next.takes, next.Run)
}

// elapsed leaves out the milliseconds that Feature takes to continue as new.
func (w *world) elapsed() time.Duration { return w.env.Now().Sub(dawn).Round(time.Second) }

// last returns a task's latest launch, or none.
func (w *world) last(task string) launch {
	for _, l := range slices.Backward(w.launches) {
		if l.Task == task {
			return l
		}
	}
	return launch{}
}

func (w *world) commit(_ context.Context, in task.Proposal) (task.Committed, error) {
	return task.Committed{Work: flow.Work{Task: in.Task, Commit: sha(in.Task, strconv.Itoa(in.Iteration)),
		Parent: w.head,
		Noop:   in.Noop}}, nil
}

func (w *world) verify(_ context.Context, in task.CheckRequest) (task.Verdict, error) {
	verdict, last := task.Verdict{AwaitingGreen: in.ExpectRed}, w.last(in.Task).turn
	if last.red != "" && in.Team > 0 {
		verdict.Failure = failure(last.red)
	}
	return after(last.checks, verdict)
}

func (w *world) shelve(_ context.Context, in task.Step) (task.Shelved, error) {
	w.shelved = append(w.shelved, in.Task)
	return task.Shelved{Iteration: w.last(in.Task).Iteration, Paid: w.last(in.Task).turn.Paid}, nil
}

func (w *world) land(_ context.Context, in branch.Batch) (flow.Landing, error) {
	landed := slices.Concat(in.Units...)
	w.head, w.batches = landed[len(landed)-1].Commit, append(w.batches, tasksOf(in))
	for _, work := range landed {
		w.commits[work.Task] = work.Commit
	}
	return flow.Landing{Head: w.head, Landed: landed}, nil
}

func tasksOf(batch branch.Batch) string {
	return strings.Join(each(slices.Concat(batch.Units...), func(work flow.Work) string { return work.Task }), " ")
}

func (w *world) inspect(_ context.Context, in branch.PhaseEnd) (flow.Inspection, error) {
	if in.Final {
		in.Phase = strings.TrimSpace(in.Phase + " final")
	}
	w.inspected = append(w.inspected, in.Phase)
	return flow.Inspection{Commit: w.head}, nil
}

func (w *world) consult(_ context.Context, in advisor.Consultation) (advisor.Advice, error) {
	next := advisor.Advice{Kind: agent.Done}
	if script := w.advice[in.Label()]; len(script) > 0 {
		next, w.advice[in.Label()] = script[0], script[1:]
	}
	next.Paid, w.consults = w.pay(in.Permit, next.Paid.Cost.USD), append(w.consults, in)
	return next, nil
}

func (w *world) sync(context.Context, branch.Progress) (branch.Synced, error) {
	return branch.Synced{From: w.head, Head: w.head}, nil
}

func (w *world) close(_ context.Context, in lifecycle.Ending) (activities.None, error) {
	w.closed = in.Status.Value
	return activities.None{}, nil
}

func each[T, U any](items []T, pick func(T) U) []U {
	var picked []U
	for _, item := range items {
		picked = append(picked, pick(item))
	}
	return picked
}

func (w *world) status() Status {
	w.t.Helper()
	if w.ended {
		return w.closed
	}
	return query[Status](w.stage, StatusQuery)
}

func (w *world) task(id string) TaskStatus {
	w.t.Helper()
	tasks := w.status().Tasks
	i := slices.IndexFunc(tasks, func(t TaskStatus) bool { return t.ID == id })
	require.GreaterOrEqual(w.t, i, 0, "there is no task %s", id)
	return tasks[i]
}

// launched returns the task of each launch, in order.
func (w *world) launched() []string { return each(w.launches, func(l launch) string { return l.Task }) }

// gaps returns the time between each launch and the next.
func (w *world) gaps() []time.Duration {
	var gaps []time.Duration
	for i, l := range w.launches[1:] {
		gaps = append(gaps, l.at-w.launches[i].at)
	}
	return gaps
}

// told returns the texts of the events of one type.
func (w *world) told(kind string) []string {
	return each(slices.DeleteFunc(slices.Clone(w.events), func(e flow.Event) bool { return e.Type != kind }),
		func(e flow.Event) string { return e.Text })
}

// called returns the types of the events that call a person.
func (w *world) called() []string {
	return each(slices.DeleteFunc(slices.Clone(w.events), func(e flow.Event) bool { return !e.Attention }),
		func(e flow.Event) string { return e.Type })
}

// journal returns the texts of one kind of entry.
func (w *world) journal(kind flow.DecisionKind) string {
	var text strings.Builder
	for _, entry := range w.entries {
		if entry.Added != nil {
			entry.Text = entry.Added.Text
		}
		if entry.Kind == kind {
			said := slices.DeleteFunc([]string{string(entry.By), entry.Question, entry.Text}, func(part string) bool { return part == "" })
			fmt.Fprintf(&text, "%s: %s\n", entry.Task, strings.Join(said, " "))
		}
	}
	return text.String()
}

// tell sends an Update that must succeed.
func tell[T any](w *world, command Command[T], payload T) Reply {
	w.t.Helper()
	a := send[Reply](w.stage, command.Name, payload)
	require.True(w.t, a.done, "%s has had no reply", command.Name)
	require.NoError(w.t, a.err)
	return a.value
}

// declined sends an Update that must be declined with this text.
func declined[T any](w *world, command Command[T], payload T, text string) {
	w.t.Helper()
	requireFailure(w.t, send[Reply](w.stage, command.Name, payload).err, DeclinedError, text)
}

func (w *world) requireDone() {
	w.t.Helper()
	status := w.status()
	require.True(w.t, w.ended, "the feature is %s: %s", status.State, status.Detail)
	require.NoError(w.t, w.err)
	require.Equal(w.t, FeatureDone, status.State)
	require.Equal(w.t, w.head, status.Commit)
	ids := each(w.events, func(e flow.Event) string { return e.ID })
	require.Len(w.t, slices.Compact(slices.Sorted(slices.Values(ids))), len(ids), "events share an id")
}

func (w *world) requireWaiting(reason Reason) Status {
	w.t.Helper()
	status := w.status()
	require.Equal(w.t, FeatureWaiting, status.State, status.Detail)
	require.Equal(w.t, reason, status.Reason, status.Detail)
	require.Equal(w.t, reason != ForLimit, status.Settled)
	return status
}

func (w *world) requireBlocked(id, reason string) TaskStatus {
	w.t.Helper()
	require.Equal(w.t, FeatureBlocked, w.status().State, w.status().Detail)
	task := w.task(id)
	require.Equal(w.t, TaskBlocked, task.State)
	require.Contains(w.t, task.Reason, reason)
	return task
}
