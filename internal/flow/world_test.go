package flow

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pawl/pawl/internal/cost"
)

// world plays all that is around the rules: the workflow's coroutines, the agents, the branch and the store. Each of
// its moves is one thing that could happen next, and rapid picks among them.
type world struct {
	*State
	now time.Time
	// plan is what a run would find.
	plan Stock
	// commits numbers commits, and landed has the commit of each task that is on the branch.
	commits int
	landed  map[string]string

	// agents are the launches that are running, by their task or role, and spent is what all launches have cost.
	agents map[string]*Permit
	spent  cost.Spend
	// started are the tasks whose workflows run.
	started []*Task
	batch   []Unit
	pushing *Shipment

	// decisions and events are what has been written. said has the ids of people's notes, and read those in a prompt.
	decisions []Decision
	events    []Event
	said      []string
	read      map[string]bool
	// overspent says that the budget was cut below what was already promised or spent.
	overspent bool
}

func newWorld(t *rapid.T) *world {
	w := &world{State: &State{Name: "demo", Branch: "pawl/demo", Instance: "first"}, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		landed: map[string]string{}, agents: map[string]*Permit{}, read: map[string]bool{}}
	w.plan = Stock{Head: "base", Approved: "base", Policy: Policy{Caps: Caps{Attempts: 2, Continuations: 2}, Checks: "checks",
		Research: rapid.Bool().Draw(t, "research"), Lead: true, Deliver: rapid.Bool().Draw(t, "deliver"),
		Agents: map[string][]string{Implementer: {"claude", "codex"}}}}
	w.plan.Policy.Push = w.plan.Policy.Deliver
	for i := range rapid.IntRange(1, 3).Draw(t, "phases") {
		reviewers := []string{"code", "security", "tests"}[:rapid.IntRange(0, 3).Draw(t, "reviewers")]
		w.plan.Phases = append(w.plan.Phases, Phase{Name: "P" + strconv.Itoa(i+1), Review: reviewers})
	}
	for range rapid.IntRange(1, 6).Draw(t, "tasks") {
		w.addToPlan(t)
	}
	w.changeSettings(t)
	w.Open(w.stock(), false, w.now)
	return w
}

func pick[T any](t *rapid.T, what string, choices ...T) T {
	if len(choices) == 0 {
		t.Skip("there is no " + what)
	}
	return rapid.SampledFrom(choices).Draw(t, what)
}

func (w *world) addToPlan(t *rapid.T) {
	p := Planned{ID: "T" + strconv.Itoa(len(w.plan.Tasks)+1), Phase: rapid.IntRange(0, len(w.plan.Phases)-1).Draw(t, "phase"),
		Stage: rapid.IntRange(0, 1).Draw(t, "stage")}
	for i, earlier := range w.plan.Tasks {
		before := earlier.Phase < p.Phase || earlier.Phase == p.Phase && earlier.Stage <= p.Stage
		if before && rapid.IntRange(0, 4).Draw(t, "depends") == 4 {
			p.After = append(p.After, i)
		}
	}
	w.plan.Tasks = append(w.plan.Tasks, Found{Planned: p, State: TaskPending})
}

func (w *world) changeSettings(t *rapid.T) {
	p := &w.plan.Policy
	p.Teams, p.Gate = pick(t, "teams", 3, 1, 2, 16), pick(t, "gate", GateNone, GatePhase, GateFinal)
	p.BudgetUSD = max(p.BudgetUSD, w.Policy.BudgetUSD, pick(t, "budget", 50.0, 1, 5, 200))
}

func (w *world) stock() Stock {
	stock := w.plan
	stock.Spend, stock.Tasks, stock.Phases = w.spent, slices.Clone(stock.Tasks), slices.Clone(stock.Phases)
	if w.Head != "" {
		stock.Head = w.Head
	}
	for i, found := range stock.Tasks {
		if commit, landed := w.landed[found.ID]; landed {
			stock.Tasks[i].State, stock.Tasks[i].Commit = TaskDone, commit
		} else if known := w.Task(found.ID); known != nil && known.State == TaskSkipped {
			stock.Tasks[i].State = TaskSkipped
		}
	}
	return stock
}

func (w *world) commit() string {
	w.commits++
	return fmt.Sprintf("%040d", w.commits)
}

// launch starts an agent, and fails if one is at work on the same thing.
func (w *world) launch(t *rapid.T, name string, permit *Permit) {
	require.Nil(t, w.agents[name], "%s has two agents", name)
	require.Positive(t, permit.ShareUSD)
	require.GreaterOrEqual(t, permit.ShareUSD+1e-5, min(0.1, w.Policy.BudgetUSD/20), "no work can be done with such a share")
	w.agents[name] = permit
	if permit.Role != Implementer {
		return
	}
	receipt := Receipt{Task: name, Iteration: w.Task(name).Counters.Iteration + 1}
	for _, d := range w.decisions {
		if d.Kind == Noted && (d.Task == "" || d.Task == name) {
			receipt.Notes, w.read[d.ID] = append(receipt.Notes, d.ID), true
		}
	}
	w.Read(receipt)
}

// pay ends an agent that has used this part of its share.
func (w *world) pay(name string, part float64) Settlement {
	permit := w.agents[name]
	if permit == nil {
		return Settlement{}
	}
	delete(w.agents, name)
	paid := cost.Spend{Runs: 1, USD: permit.ShareUSD * part}
	w.spent = w.spent.Plus(paid)
	return Settlement{Permit: permit.ID, Cost: paid, Total: w.spent}
}

func (w *world) write() {
	out := w.Outbox
	w.decisions, w.events = append(w.decisions, out.Decisions...), append(w.events, out.Events...)
	w.Sent(out, nil)
}

// restart continues as new.
func (w *world) restart(t *rapid.T) {
	data, err := json.Marshal(w.State)
	require.NoError(t, err)
	before := w.Status(w.now)
	w.State = &State{}
	require.NoError(t, json.Unmarshal(data, w.State))
	require.Equal(t, before, w.Status(w.now), "a restart has changed the status")
}

// luck decides how agents and steps fare. Without a rapid.T all goes well and costs nothing.
type luck struct{ t *rapid.T }

func chance[T any](l luck, what string, choices ...T) T {
	if l.t == nil {
		return choices[0]
	}
	return pick(l.t, what, choices...)
}

func (l luck) part() float64 { return chance(l, "part of the share", 0, 1, 1, 0.01, 0.5) }

// moves returns all that the feature could do now without a person.
func (w *world) moves(t *rapid.T, l luck) []func() {
	if !w.Written() {
		return []func(){w.write}
	}
	var moves []func()
	if w.CanStart(w.now) {
		moves = append(moves, func() { w.dispatch(t) })
	}
	for _, task := range w.started {
		if task.Worker.Checkpoint == nil || w.MustStop(task) || !w.MustQueue(Implementer, w.Sharers(task), w.now) {
			moves = append(moves, func() { w.work(t, l, task) })
		}
	}
	if w.agents[Operator] != nil {
		moves = append(moves, func() { w.Settle(w.pay(Operator, l.part()), w.now) })
	}
	if w.pushing != nil {
		moves = append(moves, func() {
			w.Delivery.Busy = false
			w.Shipped(*w.pushing, chance(l, "push", Shipped{Pushed: true}, Shipped{Failure: "no route"}), w.now)
			w.pushing = nil
		})
	} else if shipment, due := w.NextShipment(w.now); due {
		moves = append(moves, func() { w.pushing, w.Delivery.Busy = &shipment, true })
	}
	return append(moves, w.ownerMoves(t, l)...)
}

func (w *world) dispatch(t *rapid.T) {
	task := w.Start(w.now)
	require.NotContains(t, w.started, task, "it has two workflows")
	w.started = append(w.started, task)
	if permit := task.Worker.Permit; permit != nil {
		w.launch(t, task.ID, permit)
	}
}

// work moves a Task on to its next checkpoint or its end.
func (w *world) work(t *rapid.T, l luck, task *Task) {
	result := TaskResult{Ending: EndStopped, Counters: task.Counters, Reason: "a reason"}
	if task.Worker.Checkpoint != nil && !w.MustStop(task) {
		task.Worker.Checkpoint = nil
		if permit := w.Renew(task, w.now); permit != nil {
			w.launch(t, task.ID, permit)
			return
		}
	} else if !w.MustStop(task) {
		result.Ending, result.Counters.Proposal = chance(l, "ending", EndChecked, EndChecked, EndChecked, EndChecked, EndBlocked), nil
	}
	if permit := w.agents[task.ID]; permit != nil {
		result.Counters.Iteration++
		result.Agent, result.Paid = permit.Agent, w.pay(task.ID, l.part())
		if result.Ending == EndBlocked {
			result.Ending = chance(l, "setback", "again", "again", EndBlocked, EndAsked, EndAwaitingGreen, EndLimited, EndHalted)
		}
	}
	if result.Ending == "again" {
		w.Checkpointed(Checkpoint{Task: task.ID, Counters: result.Counters, Paid: result.Paid}, w.now)
		return
	}
	if result.Ending == EndChecked {
		result.Counters.Attempts++
	}
	result.Work, result.Pause = Work{Task: task.ID, Commit: w.commit(), Parent: w.Head}, Pause{Reason: ForLogin, Detail: "log in"}
	w.started = slices.DeleteFunc(w.started, func(other *Task) bool { return other == task })
	w.TaskEnded(task, result, w.now)
}

func (w *world) ownerMoves(t *rapid.T, l luck) (moves []func()) {
	if w.Doing.Kind == "" {
		if step := w.Next(w.now); step.Kind != "" && !w.Ended {
			return []func(){func() { w.begin(t, l, step) }}
		}
		return nil
	}
	if r := w.NextRequest(); r != nil && w.onBranch() {
		moves = append(moves, func() { w.serve(t, l, r) })
	}
	switch w.Doing.Kind {
	case Land:
		return append(moves, func() { w.land(t, l) })
	case Research:
		return append(moves, w.advise(t, l, []string{Researcher}, func(string) { w.Researched = true }, func() {})...)
	case ClosePhase:
		return append(moves, w.closePhase(t, l)...)
	}
	return moves
}

func (w *world) begin(t *rapid.T, l luck, step Step) {
	w.Begin(step)
	switch step.Kind {
	case Land:
		w.batch = w.Batch()
		return
	case Research, ClosePhase:
		return
	case Serve:
		w.serve(t, l, step.Request)
	case WritePlan:
		w.PlanBehind = false
		w.PlanWritten(w.Head, w.commit())
	case Announce:
		w.Announce(w.Summary(w.now), w.now)
	case End:
		w.Closed(w.Close(w.now).State)
	}
	w.Begin(Step{})
}

func (w *world) land(t *rapid.T, l luck) {
	defer w.Begin(Step{})
	landing := Landing{Head: w.Head}
	switch fate := chance(l, "landing", "green", "green", "green", "red", "conflict", "broken"); {
	case fate == "broken":
		w.CouldNotLand(Pause{Reason: ForPause, Cause: Setup, Detail: "set-up failed"})
		return
	case fate == "red" && len(w.batch) > 1:
		landing.Red = len(w.batch)
	case fate != "green":
		landing.Bounced = []Bounce{{Task: chance(l, "bounced", w.batch[0]...).Task, Blameless: fate == "conflict", Failure: Failure{Reason: fate}}}
	default:
		landing.Landed = slices.Concat(w.batch...)
	}
	for _, work := range landing.Landed {
		require.NotContains(t, w.landed, work.Task, "it has landed twice")
		w.landed[work.Task], landing.Head = work.Commit, work.Commit
	}
	w.Landed(len(w.batch), landing)
}

func (w *world) closePhase(t *rapid.T, l luck) []func() {
	c := w.Doing.Closing
	var roles []string
	for _, name := range w.Reviewers(c) {
		roles = append(roles, Reviewer(name))
	}
	if !w.ChecksPassed(c) && len(w.advisors()) == 0 {
		return []func(){func() {
			w.Inspected(c, Inspection{Commit: w.Head, Failure: chance(l, "checks", "", "", "", "red")})
			if !w.ChecksPassed(c) {
				w.Begin(Step{})
			}
		}}
	}
	return w.advise(t, l, roles, func(role string) {
		review := chance(l, "review", Review{}, Review{}, Review{High: 1, Signature: w.commit()}, Review{High: 1}, Review{Failed: true})
		review.Reviewer = role[len(Reviewer("")):]
		w.Reviewed(w.Head, review, "")
	}, func() {
		if w.Conclude(c) {
			w.OpenGate(c, "")
		}
	})
}

func (w *world) advisors() (roles []string) {
	for _, role := range []string{Researcher, Reviewer("code"), Reviewer("security"), Reviewer("tests")} {
		if w.agents[role] != nil {
			roles = append(roles, role)
		}
	}
	return roles
}

// advise launches these roles side by side, and ends the owner's step once none runs or can be launched.
func (w *world) advise(t *rapid.T, l luck, roles []string, reported func(role string), conclude func()) (moves []func()) {
	for _, role := range w.advisors() {
		moves = append(moves, func() {
			w.Settle(w.pay(role, l.part()), w.now)
			if !w.MustAbandon() {
				reported(role)
			}
		})
	}
	queued := false
	for _, role := range roles {
		if w.agents[role] != nil || w.MustAbandon() || role == Researcher && w.Researched {
			continue
		}
		queued = queued || w.MustQueue(role, len(roles), w.now)
		if w.mayLaunch(role, len(roles), w.now) {
			moves = append(moves, func() { w.launch(t, role, w.Grant(role, len(roles), w.now)) })
		}
	}
	if len(moves) > 0 || queued {
		return moves
	}
	return []func(){func() {
		conclude()
		w.Begin(Step{})
	}}
}

func (w *world) serve(t *rapid.T, l luck, r *Request) {
	defer w.Served(r)
	if w.Cancelled {
		return
	}
	switch r.Kind {
	case Run:
		stock := w.stock()
		if len(r.Payload) > 0 {
			require.NoError(t, json.Unmarshal(r.Payload, &stock))
		}
		w.Reload(stock, w.now)
		w.Unpause(r)
		return
	case Resume:
		budget := w.Policy.BudgetUSD * chance(l, "budget factor", 1, 2, 0.5)
		w.overspent, w.plan.Policy.BudgetUSD = w.overspent || budget < w.Policy.BudgetUSD, budget
		w.Resume(r, &budget, w.now)
		return
	case Approve:
		_, _ = w.Approve(r.Gate, chance(l, "tip", w.Head, w.Head, w.commit()))
		return
	}
	task, err := w.Subject(r)
	if err != nil {
		return
	}
	require.Nil(t, w.agents[task.ID], "its work is changed under its agent")
	switch r.Kind {
	case Retry:
		w.Retry(task, "", false)
	case Skip:
		w.Skip(task)
	case Take:
		w.Withdraw(task)
		w.Taken(task, "/worktree", false)
	case Done:
		w.HandIn(task)
	case Undo:
		require.Empty(t, w.started, "the branch is rewritten under a task")
		delete(w.landed, task.ID)
		_, _ = w.Undid(task, "", Undone{Head: w.commit(), Approved: "base"})
	}
}
