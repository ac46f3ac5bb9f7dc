package workflows

import (
	"cmp"
	"fmt"
	"slices"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// listener acts on a message, whether it came as a signal or as an Update.
type listener struct {
	name string
	act  func(ctx workflow.Context, payload []byte) (Reply, error)
	// private is set for the signals of pawl's own workflows, which are no Updates.
	private bool
}

func on[T any](verb Verb[T], act func(workflow.Context, T) (Reply, error)) listener {
	return listener{name: verb.Name, act: func(ctx workflow.Context, raw []byte) (Reply, error) {
		payload, err := decode[T](raw)
		if err != nil {
			return Reply{}, decline("its payload cannot be read: %v", err)
		}
		return act(ctx, payload)
	}}
}

func private[T any](name string, act func(T)) listener {
	l := on(Verb[T]{name}, func(_ workflow.Context, payload T) (Reply, error) {
		act(payload)
		return Reply{}, nil
	})
	l.private = true
	return l
}

func decline(format string, args ...any) error {
	return temporal.NewNonRetryableApplicationError(fmt.Sprintf(format, args...), DeclinedError, nil)
}

// listen registers the query, the signals and the Updates.
func (f *featureRun) listen(ctx workflow.Context) error {
	// Of signals that come at one instant, those listed later act later; so a pause wins over a resume.
	f.verbs = []listener{
		on(Run, f.run), on(Say, f.say), on(Ask, f.ask), on(Answer, f.answer), on(Approve, f.approve), on(Reject, f.reject),
		on(Retry, f.retry), on(Skip, f.skip), on(Confirm, f.confirm), on(Take, f.take), on(Done, f.done), on(Undo, f.undo),
		on(Resume, f.resume), on(Pause, f.pause),
		private(checkpointSignal, f.onCheckpoint), private(spentSignal, f.count), private(releasedSignal, f.onReleased),
	}
	for _, l := range f.verbs {
		if !l.private {
			err := workflow.SetUpdateHandlerWithOptions(ctx, l.name, f.updateHandler(l),
				workflow.UpdateHandlerOptions{Validator: f.accepts})
			if err != nil {
				return err
			}
		}
	}
	workflow.Go(lasting(ctx), func(ctx workflow.Context) {
		for workflow.Await(ctx, func() bool { return f.signalsWait(ctx) }) == nil {
			f.collectSignals(ctx)
			f.poked = true
		}
	})
	return workflow.SetQueryHandler(ctx, StatusQuery, f.status)
}

func (f *featureRun) accepts(converter.RawValue) error {
	if f.ended {
		return temporal.NewNonRetryableApplicationError("the feature has just ended", EndedError, nil)
	}
	return nil
}

func (f *featureRun) updateHandler(l listener) func(workflow.Context, converter.RawValue) (Reply, error) {
	return func(ctx workflow.Context, value converter.RawValue) (Reply, error) {
		id := l.name + "/" + workflow.GetCurrentUpdateInfo(ctx).ID
		ctx = lasting(ctx)
		payload := value.Payload().GetData()
		if workflow.GetInfo(ctx).TaskQueueName == TaskQueue {
			f.Inbox = append(f.Inbox, letter{Name: l.name, Payload: payload})
			return Reply{Text: "Queued until the feature has opened on its host."}, nil
		}
		if _ = workflow.Await(ctx, func() bool { return f.Opened || f.refusal != nil }); f.refusal != nil {
			return Reply{}, f.refusal
		}
		if i := slices.IndexFunc(f.Replies, func(a answered) bool { return a.ID == id }); i >= 0 {
			return f.Replies[i].Reply, nil
		}
		reply, err := l.act(ctx, payload)
		if err == nil {
			f.Visiting, f.Replies = false, append(f.Replies[max(0, len(f.Replies)-keptReplies):],
				answered{ID: id, Reply: reply})
		} else if f.Visiting && !f.Finished {
			f.cancelled = true
		}
		f.flush(ctx)
		f.acted, f.poked = true, true
		return reply, err
	}
}

func (f *featureRun) verb(name string) int {
	return slices.IndexFunc(f.verbs, func(l listener) bool { return l.name == name })
}

func (f *featureRun) signalsWait(ctx workflow.Context) bool {
	return len(workflow.GetUnhandledSignalNames(ctx)) > 0
}

// collectSignals moves signals to the inbox, raw, since one that the SDK failed to decode would vanish. It reports
// whether the inbox has any.
func (f *featureRun) collectSignals(ctx workflow.Context) bool {
	names := workflow.GetUnhandledSignalNames(ctx)
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(f.verb(a), f.verb(b)), cmp.Compare(a, b)) })
	for _, name := range names {
		for {
			var value converter.RawValue
			if !workflow.GetSignalChannel(ctx, name).ReceiveAsync(&value) {
				break
			}
			f.Inbox = append(f.Inbox, letter{Name: name, Payload: value.Payload().GetData()})
		}
	}
	return len(f.Inbox) > 0
}

// readInbox acts on the signals, in order. Nobody waits for a signal's reply, so a refusal goes to the event log.
func (f *featureRun) readInbox(ctx workflow.Context) {
	for _, mail := range f.Inbox {
		i := f.verb(mail.Name)
		if i < 0 {
			f.tell("warning", "", fmt.Sprintf("The signal %s was declined: pawl has no such signal; it has message, ask, "+
				"approve, reject, answer, pause, resume, retry and skip", mail.Name))
			continue
		}
		if f.ended && !f.verbs[i].private && mail.Name != Ask.Name && mail.Name != Say.Name {
			f.tell("warning", "", fmt.Sprintf("The signal %s was declined: the feature has just ended", mail.Name))
			continue
		}
		f.spawn(ctx, func(ctx workflow.Context) {
			f.unread--
			if _, err := f.verbs[i].act(ctx, mail.Payload); err != nil {
				_, text := explain(err)
				f.tell("warning", "", fmt.Sprintf("The signal %s was declined: %s", mail.Name, text))
			}
		})
		f.unread++
	}
	// Each gets as far as it can before the loop goes on, so that a note or a pause is in time for the next launch.
	f.Inbox = nil
	_ = workflow.Await(ctx, func() bool { return f.unread == 0 })
}
