package flow

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// Declined is the error of a command that does not fit the state. Nothing was changed.
type Declined struct{ Why string }

func (d Declined) Error() string { return d.Why }

// Decline returns a Declined.
func Decline(format string, args ...any) error { return Declined{fmt.Sprintf(format, args...)} }

// RequestKind is a command that needs a step, and so waits for the owner of the branch.
type RequestKind string

// The kinds of request, named as their messages are.
const (
	Run     RequestKind = "run"
	Resume  RequestKind = "resume"
	Approve RequestKind = "approve"
	Retry   RequestKind = "retry"
	Skip    RequestKind = "skip"
	Take    RequestKind = "take"
	Done    RequestKind = "done"
	Undo    RequestKind = "undo"
	Ask     RequestKind = "ask"
	Sync    RequestKind = "sync"
)

// Request is a command in the queue. It stays there until it has been carried out.
type Request struct {
	Kind RequestKind `json:"kind"`
	// Serial names the request's step, so that a step which was cut off is finished and not begun again.
	Serial int `json:"serial"`
	// Task is the task that it is about, and Gate the gate.
	Task string `json:"task,omitempty"`
	Gate string `json:"gate,omitempty"`
	// Payload is the message, for the workflow to read.
	Payload json.RawMessage `json:"payload,omitempty"`
	// Resumes says that it ends a pause. A later pause takes that back.
	Resumes bool `json:"resumes,omitempty"`
	// Target is what a sync brings in.
	Target Target `json:"target,omitzero"`
	// Stops says that the task's agent was at work when it came, and is stopped for it.
	Stops bool `json:"stops,omitempty"`
}

// holdsAll reports whether no task may start until the request is done.
func (r *Request) holdsAll() bool {
	return r.Kind == Run || r.Kind == Resume || r.Kind == Undo || r.Kind == Sync
}

func (s *State) hasRequest(kind RequestKind) bool {
	return slices.ContainsFunc(s.Requests, func(r *Request) bool { return r.Kind == kind })
}

func (s *State) requested(t *Task) bool {
	return slices.ContainsFunc(s.Requests, func(r *Request) bool { return r.Task == t.ID })
}

// Submit queues a request.
func (s *State) Submit(r Request) *Request {
	r.Serial, s.Requests = s.NextSerial(), append(s.Requests, &r)
	return &r
}

// NextRequest returns the oldest request that can be carried out beside what is under way, or nil.
func (s *State) NextRequest() *Request {
	for i, r := range s.Requests {
		behind := r.Task != "" && slices.ContainsFunc(s.Requests[:i], func(o *Request) bool { return o.Task == r.Task })
		if s.Cancelled || !behind && s.canServe(r) {
			return r
		}
	}
	return nil
}

func (s *State) canServe(r *Request) bool {
	switch r.Kind {
	case Run: // it reads the branch
		return s.Doing.Kind != Land
	case Take:
		t := s.Task(r.Task)
		return t == nil || !t.working() || t.Worker.Team == 0
	case Done: // a commit would waste the reviews
		return s.Doing.Kind != ClosePhase && s.Doing.Kind != Research
	case Sync: // the agents at work finish, and their work lands
		return !s.onBranch() && !s.Delivery.Busy && !s.some((*Task).working) && (len(s.Queue) == 0 || s.cannotLand())
	case Undo: // work in progress is built on the commit that is to go
		return !s.onBranch() && !s.Delivery.Busy && !s.some((*Task).working)
	}
	return true
}

// Served takes a request out of the queue.
func (s *State) Served(r *Request) {
	s.Requests = slices.DeleteFunc(s.Requests, func(other *Request) bool { return other == r })
}

func checkText(text, what string) error {
	if strings.TrimSpace(text) == "" {
		return Decline("%s needs some text", what)
	}
	return checkSize(text, what)
}

func checkSize(text, what string) error {
	if err := textutil.CheckSize(text, what); err != nil {
		return Declined{err.Error()}
	}
	return nil
}

// CheckQuestion declines a message that the operator could not take.
func CheckQuestion(text string) error { return checkText(text, "a message") }
