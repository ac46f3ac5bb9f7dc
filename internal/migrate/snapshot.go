package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/advisor"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/lifecycle"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/workflows"
)

// builder makes a snapshot from a run's history, which knows what is in flight, and from the feature's journal and
// event log, which know what was decided.
type builder struct {
	workflows.Snapshot
	run    *run
	d      *workspace.Feature
	events []store.Event
	now    time.Time
	// unsettled is the cost, already in the journal, of launches that the new run will attach to and count.
	unsettled cost.Spend
}

// snapshot also returns the folders of the jobs that the new run will not attach to.
func (h Host) snapshot(ctx context.Context, r *run) (workflows.Snapshot, []string, error) {
	d, err := h.Workspaces.Open(r.claim.Ref)
	if err != nil || d.Spec == nil {
		return workflows.Snapshot{}, nil, cmp.Or(err, errors.New("its settings are missing"))
	}
	b := &builder{run: r, d: d, now: time.Now()}
	_, err = d.ReadEvents(0, func(e store.Event) {
		if strings.HasPrefix(e.ID, d.Instance+"/") {
			b.events = append(b.events, e)
		}
	})
	if err != nil {
		return workflows.Snapshot{}, nil, err
	}
	b.restoreFeature(ctx)
	for _, t := range b.Tasks {
		b.restoreTask(t)
	}
	b.restoreQueue()
	b.restoreClosing()
	b.restoreNotes()
	b.restoreCommands()
	orphans := b.restoreSteps()
	b.restoreSpend()
	return b.Snapshot, orphans, nil
}

func (b *builder) restoreFeature(ctx context.Context) {
	r := b.run
	b.Snapshot = workflows.Snapshot{Feature: r.claim.Ref, Repo: r.claim.Repo, Opened: true, Indexed: r.Indexed,
		Parcel: r.Parcel, Inbox: r.Inbox, CutOff: map[string]int{}}
	b.Name, b.Branch, b.Instance = r.claim.Name, r.claim.Branch(), r.claim.Instance
	stock := lifecycle.Stock(ctx, b.d, r.Head)
	stock.Policy = r.Policy.Policy
	stock.Policy.Caps = flow.Caps{Attempts: r.Policy.Attempts, Continuations: r.Policy.Continuations}
	b.Open(stock, false, b.now)
	b.Outbox, b.Reopened = flow.Outbox{}, false
	// Gates and messages took numbers too, which history does not show.
	b.Serial = r.Serial + len(b.events) + 1
	b.Selection, b.Paused, b.Cancelled, b.Delivery = r.Scope, r.Hold, r.cancelled, r.Delivery
}

func (b *builder) restoreTask(t *flow.Task) {
	old, h := b.run.byID[t.ID], b.d.Journal.Of(t.ID)
	if old == nil {
		old = &task{Counters: counters{Counters: t.Counters}}
	}
	t.Counters, t.LeadAnswers, t.Unchecked = old.Counters.current(), old.Answers, t.Unchecked || old.Unchecked
	t.Question, t.Taken, t.ReservedFiles = old.Question, old.Taken, old.Holds
	ours := strings.HasPrefix(h.Decision.ID, b.Instance+"/")
	if ours && h.Decision.Time.After(old.seen) && old.child == nil && h.Status != store.StatusLanded {
		b.run.unhold(t.ID)
		t.Question, t.Taken = "", t.Taken && h.Status == store.StatusBlocked
		if h.Status == store.StatusReopened {
			t.Counters.Forgive()
		}
	}
	for _, note := range b.d.Journal.Feature().Notes {
		if note.Task == t.ID && note.Time.After(old.seen) && strings.HasPrefix(note.Text, "You asked: ") {
			t.Question = ""
		}
	}
	switch {
	case old.child != nil:
		b.restoreWorker(t, old.child)
	case t.State != flow.TaskPending && t.State != flow.TaskBlocked:
		t.Taken, t.Question = false, ""
	case ours && h.Status == store.StatusBlocked:
		t.State, t.Reason, t.OutOfContinuations = flow.TaskBlocked, textutil.Cut(h.Blocked.Reason, 400), old.OutOfContinuations
	case t.Taken:
		t.State, t.Reason = flow.TaskBlocked, flow.TakenReason
	}
	if only := b.Selection.Only; len(only) > 0 && ours && h.Status == store.StatusReopened && !slices.Contains(only, t.ID) {
		b.Selection.Only = append(only, t.ID)
	}
}

// restoreWorker has a task attach to its agent. One that was between launches is interrupted, as by a pause: its work
// is saved, and then goes on.
func (b *builder) restoreWorker(t *flow.Task, c *child) {
	t.State, t.Reason = flow.TaskRunning, ""
	t.Worker = &flow.Worker{Team: c.input.Team, BuildsOn: c.input.Held, Interrupted: c.launch == nil}
	if len(c.input.Held) > 0 {
		b.Carrier = t.ID
	}
	if s := c.launch; s != nil {
		t.Worker.Permit = &flow.Permit{ID: b.Instance + "/" + strconv.Itoa(b.NextSerial()), Role: flow.Implementer,
			Agent: s.Permit.Agent, ShareUSD: s.Permit.BudgetUSD}
		b.Ledger.Permits = append(b.Ledger.Permits, *t.Worker.Permit)
		b.attach(t.ID, strconv.Itoa(s.Iteration), "agent-"+strconv.Itoa(s.Round))
	}
}

func (b *builder) attach(key ...string) {
	b.unsettled = b.unsettled.Plus(b.d.Settlement(b.d.Journal.ReturnOf(b.d.Key(key...))).Cost)
}

func (b *builder) restoreQueue() {
	unknown := func(work flow.Work) bool { return b.Task(work.Task) == nil }
	b.AwaitingGreen = slices.DeleteFunc(slices.Clone(b.run.Held), unknown)
	b.Queue = slices.DeleteFunc(slices.Clone(b.run.Queue), func(unit flow.Unit) bool { return slices.ContainsFunc(unit, unknown) })
	for _, work := range b.AwaitingGreen {
		t := b.Task(work.Task)
		t.State, t.Commit, t.Reason, t.AwaitingGreen = flow.TaskPending, "", "", true
	}
	for _, unit := range b.Queue {
		t := b.Task(unit.Last().Task)
		t.State, t.Commit, t.Reason = flow.TaskRunning, "", ""
		if len(unit) > 1 {
			b.Carrier = t.ID
		}
	}
	for _, t := range b.Tasks {
		if len(t.ReservedFiles) > 0 && t.State != flow.TaskRunning {
			t.ReservedFiles, b.Outbox.Releases = nil, append(b.Outbox.Releases, t.ID)
		}
	}
}

func (b *builder) lastEvent(types ...string) string {
	for _, event := range slices.Backward(b.events) {
		if slices.Contains(types, event.Type) {
			return event.Type
		}
	}
	return ""
}

func (b *builder) restoreClosing() {
	r := b.run
	b.Passed, b.Reviews = r.passed, flow.Reviews{Commit: r.Examined.Commit, Ended: slices.Clone(r.Examined.Reviews)}
	sources := map[string]flow.Source{store.OnPhase: flow.FromChecks, store.OnFinal: flow.FromChecks, store.Review: flow.FromFindings}
	history := b.d.Journal.Feature()
	for _, p := range b.Phases {
		p.Rounds = map[flow.Source]int{}
		for _, extra := range history.Extras {
			if extra.Phase == p.Name && extra.Seq > history.ClosedAt(p.Name) && strings.HasPrefix(extra.ID, b.Instance+"/") {
				p.Rounds[cmp.Or(sources[extra.Cause], flow.FromPerson)]++
			}
		}
	}
	releases := b.Outbox.Releases
	if c := r.passed.Closing; b.lastEvent("gate.opened", "gate.approved", "gate.rejected") == "gate.opened" && b.ChecksPassed(c) {
		b.Begin(flow.Step{Kind: flow.ClosePhase, Closing: c, Checks: b.Policy.Checks})
		paused := b.Paused
		b.Paused = nil // it may have been paused at its gate
		b.OpenGate(c, "")
		b.Paused = paused
		b.Begin(flow.Step{})
	}
	last := b.lastEvent("feature.waiting", "feature.blocked", "feature.resumed", "task.started", "gate.opened")
	if last == "feature.waiting" || last == "feature.blocked" || b.Finished && len(b.cutOff("Deliver")) > 0 {
		b.Announce(b.Summary(b.now), b.now) // people have heard of this stop
	}
	b.Outbox = flow.Outbox{Releases: releases}
}

// restoreNotes gives each person's note a true receipt: the first launch after it that it was for.
func (b *builder) restoreNotes() {
	said := map[[2]string]int{}
	for _, event := range b.events {
		if event.Type == "message.queued" {
			said[[2]string{event.Task, event.Text}]++
		}
	}
	history := b.d.Journal.Feature()
	for _, entry := range history.Notes {
		key := [2]string{entry.Task, textutil.Line(entry.Text, 300)}
		if !strings.HasPrefix(entry.ID, b.Instance+"/") || said[key] == 0 {
			continue
		}
		said[key]--
		note := b.QueueNote(entry.ID, entry.Task, entry.Text)
		for _, later := range history.Launches {
			if later.Seq > entry.Seq && later.Role == store.Implement && (entry.Task == "" || entry.Task == later.Task) {
				note.State, note.DeliveredTo, note.Iteration = flow.Delivered, later.Task, later.Iteration
				break
			}
		}
	}
}

// restoreCommands has the commands that were under way read again. An undo keeps its round, so that it is finished.
func (b *builder) restoreCommands() {
	var again []workflows.Signal
	undoing := b.cutOff("Undo")
	for _, c := range b.run.commands {
		order := workflows.Order{Text: decode[workflows.Order](c.Payload).Text}
		switch {
		case c.Name == "undo" && len(undoing) > 0:
			payload, _ := json.Marshal(order)
			b.Requests = append(b.Requests, &flow.Request{Kind: flow.Undo, Serial: undoing[0].Round, Task: undoing[0].Task, Payload: payload})
			undoing = nil
		case c.id == "" && b.declined(c.Name):
		case c.Name == "done" && slices.ContainsFunc(b.Tasks, func(t *flow.Task) bool { return t.Taken && t.State == flow.TaskRunning }):
		default:
			again = append(again, c.Signal)
		}
	}
	b.Inbox = slices.Concat(again, b.Inbox)
}

// declined reports whether a signal of this name that has not been accounted for was declined, and accounts for it.
func (b *builder) declined(name string) bool {
	i := slices.IndexFunc(b.events, func(e store.Event) bool { return strings.HasPrefix(e.Text, "The signal "+name+" was declined") })
	if i >= 0 {
		b.events = slices.Delete(b.events, i, i+1)
	}
	return i >= 0
}

func (b *builder) cutOff(kind string) (steps []step) {
	for _, id := range slices.Sorted(maps.Keys(b.run.steps)) {
		if b.run.steps[id].kind == kind {
			steps = append(steps, b.run.steps[id])
		}
	}
	return steps
}

// restoreSteps has the new run attach to the steps in flight that it will come to first, and returns the others' jobs.
func (b *builder) restoreSteps() (orphans []string) {
	orphans = []string{branch.LandJobs, branch.InspectJobs} // checks cost nothing to run again
	for _, s := range b.cutOff("Consult") {                 // it is being tried again
		b.Reviews.Ended = slices.DeleteFunc(b.Reviews.Ended, func(r flow.Review) bool { return r.Reviewer == s.Reviewer })
		b.Researched = b.Researched && s.Role != store.Research
	}
	next := b.Next(b.now).Kind
	for _, s := range b.cutOff("Consult") {
		key := []string{advisor.Jobs, s.label(), strconv.Itoa(s.Round)}
		if s.Role == store.Research && next == flow.Research || s.To == b.Head && next == flow.ClosePhase {
			b.CutOff[s.label()] = s.Round
			b.attach(key...)
		} else {
			orphans = append(orphans, path.Join(key...))
		}
	}
	for _, s := range b.cutOff("Deliver") {
		if shipment, due := b.NextShipment(b.now); due && shipment == (flow.Shipment{Commit: s.Commit, Final: s.Final}) {
			b.CutOff[workflows.DeliverStep] = s.Round
		} else {
			orphans = append(orphans, branch.DeliverJobs)
		}
	}
	return orphans
}

func (b *builder) restoreSpend() {
	total := b.d.Journal.Spend()
	if lacking, lacks := total.Lacks(b.run.Spend); lacks {
		total = total.Plus(lacking)
	}
	b.Ledger.Spend, _ = b.unsettled.Lacks(total)
}
