package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	common "go.temporal.io/api/common/v1"
	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

// run is what the history of a Feature of format 1 says, up to its last workflow task.
type run struct {
	state
	claim     store.Claim
	cancelled bool
	// passed is the last green run of a phase's checks.
	passed flow.Passed
	// steps are the activities, and children the tasks, that have no result yet, by the event that began them.
	steps    map[int64]step
	children map[int64]*task
	// commands are those that have been read, and are not yet carried out.
	commands []command
	byID     map[string]*task
	now      time.Time
}

// command is a signal, or with an id an Update.
type command struct {
	workflows.Signal
	id string
}

// child is a Task that is open.
type child struct {
	workflowID string
	input      message
	// launch is set if its agent is at work, or its outcome is still to be counted.
	launch *step
}

// stepOf names the activity that carries out each command that needs one.
var stepOf = map[string]string{"run": "Open", "approve": "Tip", "ask": "Refer", "take": "Take", "undo": "Undo"}

func (h Host) history(ctx context.Context, id, runID string) ([]*history.HistoryEvent, error) {
	var events []*history.HistoryEvent
	for pages := h.Client.GetWorkflowHistory(ctx, id, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); pages.HasNext(); {
		event, err := pages.Next()
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}

func firstPayload(payloads *common.Payloads) []byte {
	if len(payloads.GetPayloads()) == 0 {
		return nil
	}
	return payloads.GetPayloads()[0].GetData()
}

// first decodes a payload. One that a client mistyped was declined, and so counts as empty.
func first[T any](payloads *common.Payloads) T { return decode[T](firstPayload(payloads)) }

func decode[T any](data []byte) (value T) {
	_ = json.Unmarshal(data, &value)
	return value
}

func (h Host) read(ctx context.Context, claim store.Claim, runID string) (*run, error) {
	events, err := h.history(ctx, claim.WorkflowID, runID)
	if err != nil {
		return nil, err
	}
	r := fold(events)
	r.claim = claim
	for _, t := range r.Tasks {
		if t.child == nil {
			continue
		}
		events, err := h.history(ctx, t.child.workflowID, "")
		if unlessGone(err) != nil { // it may not have started yet
			return nil, err
		}
		t.foldChild(events)
	}
	return r, nil
}

func fold(events []*history.HistoryEvent) *run {
	input := first[struct {
		Parcel  string `json:"parcel"`
		Paused  bool   `json:"paused"`
		Carried state  `json:"carried"`
	}](events[0].GetWorkflowExecutionStartedEventAttributes().GetInput())
	r := &run{state: input.Carried, steps: map[int64]step{}, children: map[int64]*task{}, byID: map[string]*task{}}
	r.Parcel = cmp.Or(r.Parcel, input.Parcel)
	if input.Paused {
		r.pause()
	}
	if g := r.Gate; g != nil {
		r.passed = flow.Passed{Closing: flow.Closing{Phase: g.Phase, Final: g.Final}, Commit: g.Commit, Checks: r.Policy.Checks}
	}
	for _, t := range r.Tasks {
		r.byID[t.ID], t.seen = t, events[0].GetEventTime().AsTime()
	}
	var seenUpTo int64
	for _, event := range events {
		seenUpTo = max(seenUpTo, event.GetWorkflowTaskCompletedEventAttributes().GetStartedEventId())
	}
	for _, event := range events {
		r.now = event.GetEventTime().AsTime()
		r.issued(event)
		if event.GetEventId() < seenUpTo || !r.Opened {
			r.happened(event)
		} else if signal := event.GetWorkflowExecutionSignaledEventAttributes(); signal != nil && !isPrivate(signal.GetSignalName()) {
			r.Inbox = append(r.Inbox, workflows.Signal{Name: signal.GetSignalName(), Payload: firstPayload(signal.GetInput())})
		}
		if r.Opened && event.GetEventId() < seenUpTo { // what came before the feature had opened was read then
			for _, signal := range r.Inbox {
				r.received(command{Signal: signal})
			}
			r.Inbox = nil
		}
	}
	return r
}

func isPrivate(signal string) bool {
	return signal == "checkpoint" || signal == "spent" || signal == "released"
}

func (r *run) task(id string) *task {
	if r.byID[id] == nil {
		r.byID[id] = &task{ID: id}
		r.Tasks = append(r.Tasks, r.byID[id])
	}
	r.byID[id].seen = r.now
	return r.byID[id]
}

func (r *run) pause() {
	r.Hold = cmp.Or(r.Hold, &flow.Pause{Reason: flow.ForPause, Detail: "paused"})
	r.Hold.Interrupts = true
}

func (r *run) busy() bool { return len(r.children) > 0 || len(r.Queue) > 0 }

// issued takes in what the workflow itself did.
func (r *run) issued(event *history.HistoryEvent) {
	if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
		s := first[step](scheduled.GetInput())
		s.kind = scheduled.GetActivityType().GetName()
		r.steps[event.GetEventId()], r.Serial = s, max(r.Serial, s.Round)
	}
	if started := event.GetStartChildWorkflowExecutionInitiatedEventAttributes(); started != nil {
		id, input := started.GetWorkflowId(), first[message](started.GetInput())
		serial, _ := strconv.Atoi(id[strings.LastIndex(id, "-")+1:])
		t := r.task(input.Task)
		t.child, t.Counters, t.Taken, t.Question = &child{workflowID: id, input: input}, input.Counters, input.Team == 0, ""
		r.children[event.GetEventId()], r.Serial = t, max(r.Serial, serial)
		r.unhold(t.ID)
	}
	if sent := event.GetSignalExternalWorkflowExecutionInitiatedEventAttributes(); sent.GetSignalName() == "release" {
		if t := r.byID[first[step](sent.GetInput()).Task]; t != nil {
			t.Holds = nil
		}
	}
	if accepted := event.GetWorkflowExecutionUpdateAcceptedEventAttributes().GetAcceptedRequest(); accepted != nil {
		r.received(command{workflows.Signal{Name: accepted.GetInput().GetName(), Payload: firstPayload(accepted.GetInput().GetArgs())},
			accepted.GetMeta().GetUpdateId()})
	}
	if completed := event.GetWorkflowExecutionUpdateCompletedEventAttributes(); completed != nil {
		r.carriedOut(func(c command) bool { return c.id == completed.GetMeta().GetUpdateId() }, completed.GetOutcome().GetFailure() == nil)
	}
	r.cancelled = r.cancelled || event.GetWorkflowExecutionCancelRequestedEventAttributes() != nil
}

// happened takes in what the workflow was told.
func (r *run) happened(event *history.HistoryEvent) {
	if signal := event.GetWorkflowExecutionSignaledEventAttributes(); signal != nil {
		r.received(command{Signal: workflows.Signal{Name: signal.GetSignalName(), Payload: firstPayload(signal.GetInput())}})
	}
	if done := event.GetActivityTaskCompletedEventAttributes(); done != nil {
		s := r.steps[done.GetScheduledEventId()]
		r.stepEnded(done.GetScheduledEventId(), r.stepReturned(s, firstPayload(done.GetResult())))
	}
	if failed := event.GetActivityTaskFailedEventAttributes(); failed != nil {
		if kind := r.steps[failed.GetScheduledEventId()].kind; kind == "Land" || kind == "Inspect" || kind == "Reserve" {
			r.Hold = cmp.Or(r.Hold, &flow.Pause{Reason: flow.ForPause, Detail: failed.GetFailure().GetMessage(),
				Cause: flow.Cause(failed.GetFailure().GetApplicationFailureInfo().GetType()), StopsLanding: kind == "Land"})
		}
		r.stepEnded(failed.GetScheduledEventId(), false)
	}
	r.stepEnded(event.GetActivityTaskCanceledEventAttributes().GetScheduledEventId(), false)
	if done := event.GetChildWorkflowExecutionCompletedEventAttributes(); done != nil {
		r.taskReturned(r.children[done.GetInitiatedEventId()], first[message](done.GetResult()))
	}
	began := cmp.Or(event.GetChildWorkflowExecutionCompletedEventAttributes().GetInitiatedEventId(),
		event.GetChildWorkflowExecutionTerminatedEventAttributes().GetInitiatedEventId(),
		event.GetChildWorkflowExecutionCanceledEventAttributes().GetInitiatedEventId(),
		event.GetChildWorkflowExecutionFailedEventAttributes().GetInitiatedEventId())
	if t := r.children[began]; t != nil {
		t.child = nil
		t.Counters.Round += 2 // past any step that it had begun
		delete(r.children, began)
	}
}

func (r *run) received(c command) {
	switch {
	case c.Name == "checkpoint":
		report := decode[message](c.Payload)
		r.task(report.Task).Counters = report.Counters
		r.count(report.Spend)
	case !r.Opened && c.id == "":
		r.Inbox = append(r.Inbox, c.Signal)
	case c.Name == "pause":
		r.pause()
		r.commands = slices.DeleteFunc(r.commands, func(c command) bool { return c.Name == "resume" })
	case c.id != "" || stepOf[c.Name] != "":
		r.commands = append(r.commands, c)
	case c.Name == "resume":
		r.resume()
	}
}

func (r *run) resume() {
	if r.Hold == nil && !r.busy() && len(r.steps) == 0 {
		r.Scope = flow.Selection{}
	}
	r.Hold = nil
}

// carriedOut takes the oldest such command off the list.
func (r *run) carriedOut(which func(command) bool, accepted bool) {
	i := slices.IndexFunc(r.commands, which)
	if i < 0 {
		return
	}
	c := r.commands[i]
	r.commands = slices.Delete(r.commands, i, i+1)
	if in := decode[workflows.Input](c.Payload); accepted && c.Name == "run" && !in.Paused && (in.Parcel == "" || in.Parcel != r.Parcel) {
		r.Hold = nil
	}
	if accepted && c.Name == "resume" {
		r.resume()
	}
}

func (r *run) stepEnded(scheduled int64, accepted bool) {
	if s, open := r.steps[scheduled]; open {
		delete(r.steps, scheduled)
		r.carriedOut(func(c command) bool { return c.id == "" && stepOf[c.Name] == s.kind }, accepted)
	}
}

func (r *run) count(total cost.Spend) {
	if total.Runs > r.Spend.Runs {
		r.Spend = total
	}
}

func (r *run) unhold(id string) {
	r.Held = slices.DeleteFunc(r.Held, func(work flow.Work) bool { return work.Task == id })
}
