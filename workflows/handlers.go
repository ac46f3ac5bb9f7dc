package workflows

import (
	"encoding/json"
	"math"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/flow"
)

// allHandlers returns what a Feature listens to. A handler never runs a step: it changes the state at once, or queues
// a request for the owner of the branch. Of signals that come at one instant, those listed later are read later, so a
// pause wins over a resume.
func (f *feature) allHandlers(ctx workflow.Context) []handler {
	return []handler{
		handle(Run, f.onRun),
		atOnce(Say, func(n Note) (string, error) { return f.Say(flow.Author(n.By), n.Task, n.Text, n.Now) }),
		handle(Ask, func(q Question, reply replyFunc) {
			f.submit(flow.Request{Kind: flow.Ask, Payload: encode(q)}, flow.CheckQuestion(q.Text), reply)
		}),
		atOnce(Answer, func(n Note) (string, error) { return f.Answer(n.Task, n.Text) }),
		handle(Approve, f.onApprove),
		atOnce(Reject, f.onReject),
		f.aboutTask(Retry), f.aboutTask(Skip),
		atOnce(Confirm, func(o Order) (string, error) { return f.Confirm(o.Task) }),
		f.aboutTask(Take), f.aboutTask(Done), f.aboutTask(Undo),
		handle(Add, func(a Addition, reply replyFunc) {
			id, text, err := f.Add(a.Text)
			reply(Reply{ID: id, Text: text}, err)
		}),
		handle(Sync, func(_ Nothing, reply replyFunc) { f.submit(flow.Request{Kind: flow.Sync, Resumes: true}, nil, reply) }),
		handle(Resume, f.onResume),
		atOnce(Pause, func(Nothing) (string, error) { return f.Pause(), nil }),

		private(activities.ReceiptSignal, f.Read),
		private(sightingSignal, f.Saw),
		private(checkpointSignal, func(c flow.Checkpoint) { f.Checkpointed(c, workflow.Now(ctx)) }),
		private(spentSignal, func(paid flow.Settlement) { f.Settle(paid, workflow.Now(ctx)) }),
		private(releasedSignal, func(Nothing) {
			f.releases++
			f.Released()
		}),
	}
}

// submit queues a request, unless it has been found not to fit.
func (f *feature) submit(r flow.Request, misfit error, reply replyFunc) {
	if misfit != nil {
		reply(Reply{}, misfit)
		return
	}
	f.waiting[f.Submit(r).Serial] = reply
}

func (f *feature) onRun(in Input, reply replyFunc) {
	switch {
	case in.fault != "":
		reply(Reply{}, refuse(in.fault))
	case in.Parcel != "" && in.Parcel == f.Parcel: // the run that started this workflow
		only, _ := f.Find(in.Only)
		reply(Reply{Text: f.Name + " is open.", Launched: only != nil && only.Open()}, nil)
	default:
		f.submit(flow.Request{Kind: flow.Run, Payload: encode(in), Resumes: !in.Paused}, nil, reply)
	}
}

func (f *feature) onApprove(approval Approval, reply replyFunc) {
	gate, err := f.GateFor(approval.Commit)
	f.submit(flow.Request{Kind: flow.Approve, Gate: gate}, err, reply)
}

func (f *feature) onReject(r Rejection) (string, error) {
	if _, err := f.GateFor(r.Commit); err != nil && f.Gate != nil {
		return "", err
	}
	return f.Reject(r.Text)
}

func (f *feature) onResume(r Resumption, reply replyFunc) {
	var err error
	if r.Budget != nil && (*r.Budget <= 0 || math.IsNaN(*r.Budget)) {
		err = flow.Decline("the budget must be more than 0, not %v", *r.Budget)
	}
	f.submit(flow.Request{Kind: flow.Resume, Payload: encode(r), Resumes: true}, err, reply)
}

func (f *feature) aboutTask(command Command[Order]) handler {
	return handle(command, func(order Order, reply replyFunc) {
		r, err := f.RequestAbout(flow.RequestKind(command.Name), order.Task, order.Text)
		r.Payload = encode(order)
		f.submit(r, err, reply)
	})
}

// permitOperator answers activities.PermitUpdate.
func (f *feature) permitOperator(ctx workflow.Context, id string) (activities.Granted, error) {
	await(lasting(ctx), func() bool { return f.Opened || f.Ended })
	permit, declined := f.GrantOperator(id, workflow.Now(ctx))
	if declined != nil {
		return activities.Granted{Refusal: declined.Error()}, nil //nolint:nilerr // the refusal is the answer
	}
	return activities.Granted{Permit: permit}, nil
}

func encode[T Input | Question | Resumption | Order | OperatorInput | WatchInput](payload T) json.RawMessage {
	raw, _ := json.Marshal(payload) //workflowcheck:ignore
	return raw
}
