package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/flow"
)

// replyFunc takes the reply to a message, at once or when its request has been served.
type replyFunc func(Reply, error)

// handler takes a message, whether it came as a signal or as an Update.
type handler struct {
	name string
	// description is empty for the signals of pawl's own workflows, which are no Updates.
	description string
	take        func(payload []byte, reply replyFunc)
}

func handle[T any](command Command[T], take func(T, replyFunc)) handler {
	return handler{command.Name, command.description, func(raw []byte, reply replyFunc) {
		payload, err := decode[T](raw)
		if err != nil {
			reply(Reply{}, flow.Decline("its payload cannot be read: %v", err))
			return
		}
		take(payload, reply)
	}}
}

func atOnce[T any](command Command[T], change func(T) (string, error)) handler {
	return handle(command, func(payload T, reply replyFunc) {
		text, err := change(payload)
		reply(Reply{Text: text}, err)
	})
}

func private[T any](name string, change func(T)) handler {
	return handle(Command[T]{Name: name}, func(payload T, _ replyFunc) { change(payload) })
}

// listen registers the query, the signals and the Updates.
func (f *feature) listen(ctx workflow.Context) error {
	f.handlers = f.allHandlers(ctx)
	errs := []error{
		workflow.SetQueryHandlerWithOptions(ctx, StatusQuery, func() (Status, error) { return f.status(ctx), nil },
			workflow.QueryHandlerOptions{Description: "Where the feature and its tasks stand"}),
		workflow.SetUpdateHandlerWithOptions(ctx, activities.PermitUpdate, f.permitOperator,
			workflow.UpdateHandlerOptions{Validator: func(string) error { return f.accepts() }, Description: ownUse}),
	}
	for _, h := range f.handlers {
		workflow.GetSignalChannelWithOptions(ctx, h.name, workflow.SignalChannelOptions{Description: cmp.Or(h.description, ownUse)})
		if h.description != "" {
			errs = append(errs, workflow.SetUpdateHandlerWithOptions(ctx, h.name, f.asUpdate(h), workflow.UpdateHandlerOptions{
				Validator: func(converter.RawValue) error { return f.accepts() }, Description: h.description}))
		}
	}
	return errors.Join(errs...)
}

const ownUse = "For pawl's own use"

func (f *feature) accepts() error {
	if f.Ended {
		return temporal.NewNonRetryableApplicationError("the feature has just ended", EndedError, nil)
	}
	return nil
}

// asUpdate has the sender wait for the reply, and for the store and the plan to show what was done.
func (f *feature) asUpdate(h handler) func(workflow.Context, converter.RawValue) (Reply, error) {
	return func(ctx workflow.Context, value converter.RawValue) (reply Reply, err error) {
		id, payload := h.name+"/"+workflow.GetCurrentUpdateInfo(ctx).ID, value.Payload().GetData()
		ctx = lasting(ctx)
		if workflow.GetInfo(ctx).TaskQueueName == TaskQueue {
			f.collectSignals(ctx)
			f.Inbox = append(f.Inbox, Signal{Name: h.name, Payload: payload})
			return Reply{Text: "Queued until the feature has opened on its host."}, nil
		}
		await(ctx, func() bool { return f.Opened && !f.hasUnread(ctx) || f.refusal != nil })
		if f.refusal != nil {
			return Reply{}, f.refusal
		}
		if i := slices.IndexFunc(f.Replies, func(r Replied) bool { return r.ID == id }); i >= 0 {
			return f.Replies[i].Reply, nil
		}
		replied := false
		h.take(payload, func(r Reply, e error) {
			reply, err, replied = r, e, true
			f.Cancelled = f.Cancelled || e != nil && f.Visiting && !f.Finished
			f.Visiting = f.Visiting && e != nil
		})
		await(ctx, func() bool { return replied && f.Written() && !f.WritesPlan(workflow.Now(ctx)) })
		if declined, ok := errors.AsType[flow.Declined](err); ok {
			return reply, decline(declined.Why)
		}
		if err == nil {
			f.Replies = append(f.Replies[max(0, len(f.Replies)-keptReplies):], Replied{ID: id, Reply: reply})
		}
		return reply, err
	}
}

func (f *feature) hasUnread(ctx workflow.Context) bool {
	return len(f.Inbox) > 0 || len(workflow.GetUnhandledSignalNames(ctx)) > 0 || f.root.Err() != nil && !f.Cancelled && !f.Ended
}

func (f *feature) handler(name string) int {
	return slices.IndexFunc(f.handlers, func(h handler) bool { return h.name == name })
}

// collectSignals moves signals to the inbox, raw, since one that the SDK failed to decode would vanish.
func (f *feature) collectSignals(ctx workflow.Context) {
	names := workflow.GetUnhandledSignalNames(ctx)
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(f.handler(a), f.handler(b)), cmp.Compare(a, b)) })
	for _, name := range names {
		for _, payload := range receiveAll(ctx, name) {
			f.Inbox = append(f.Inbox, Signal{Name: name, Payload: payload})
		}
	}
}

func receiveAll(ctx workflow.Context, name string) (payloads [][]byte) {
	for channel := workflow.GetSignalChannel(ctx, name); channel.Len() > 0; {
		var value converter.RawValue
		channel.ReceiveAsync(&value)
		payloads = append(payloads, value.Payload().GetData())
	}
	return payloads
}

// readSignals passes each signal to its handler, and takes in a request to cancel.
func (f *feature) readSignals(ctx workflow.Context) {
	for {
		await(ctx, func() bool { return f.hasUnread(ctx) })
		f.Cancelled = f.Cancelled || f.root.Err() != nil && !f.Ended
		f.collectSignals(ctx)
		for _, signal := range f.Inbox {
			i, reply := f.handler(signal.Name), f.logIfDeclined(signal.Name)
			switch {
			case i < 0:
				reply(Reply{}, flow.Decline("pawl has no such signal; it has %s", f.commandNames()))
			case f.Ended && f.handlers[i].description != "" && signal.Name != Ask.Name && signal.Name != Say.Name:
				reply(Reply{}, flow.Decline("the feature has just ended"))
			default:
				f.handlers[i].take(signal.Payload, reply)
			}
		}
		f.Inbox = nil
	}
}

// logIfDeclined stands in for the sender of a signal, who waits for no reply.
func (f *feature) logIfDeclined(name string) replyFunc {
	return func(_ Reply, err error) {
		if err != nil {
			f.Log("warning", "", fmt.Sprintf("The signal %s was declined: %s", name, pauseFor(err).Detail))
		}
	}
}

func (f *feature) commandNames() string {
	var names []string
	for _, h := range f.handlers {
		if h.description != "" {
			names = append(names, h.name)
		}
	}
	return strings.Join(names, ", ")
}
