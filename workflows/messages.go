package workflows

import (
	"context"
	"encoding/json"

	"go.temporal.io/sdk/client"

	"github.com/pawl/pawl/activities"
)

// Command binds the name of a signal, and of the Update of the same name, to its payload.
type Command[T any] struct{ Name, description string }

// What a client can tell a Feature. Where a payload's doc names a field in brackets, a JSON string stands for it.
var (
	Say     = Command[Note]{"message", `Pass a note to every later prompt: "text", or {"text", "task", "now"}`}
	Ask     = Command[Question]{"ask", `Ask the operator agent; the reply is an event: "text"`}
	Approve = Command[Approval]{"approve", `Pass the open gate: no payload, or "commit" to approve only that one`}
	Reject  = Command[Rejection]{"reject", `Send the open gate's work back: "what to change", or {"text", "commit"}`}
	Answer  = Command[Note]{"answer", `Answer an agent's question: "text", or {"text", "task"}`}
	Pause   = Command[Nothing]{"pause", "Stop the agents and keep their edits: no payload"}
	Resume  = Command[Resumption]{"resume", `End a pause or cut a wait short: no payload, or {"budget"} in dollars`}
	Retry   = Command[Order]{"retry", `Give a task new attempts: "T2", or {"task", "text", "fresh"}`}
	Skip    = Command[Order]{"skip", `Go on without a task: "T2"`}
	Confirm = Command[Order]{"confirm", `Say that you have verified a task's manual criteria: "T2"`}
	Take    = Command[Order]{"take", `Get the path of a worktree in which to do a task yourself; its agent stops: "T2"`}
	Done    = Command[Order]{"done", `Check and land the task that you have taken: "T2"`}
	Undo    = Command[Order]{"undo", `Take a task's commit off the branch and reopen it: "T2", or {"task", "text"}`}
	Add     = Command[Addition]{"add", `Add a task at the end: "what to do"`}
	Sync    = Command[Nothing]{"sync", "Bring the branch up to its base branch's tip: no payload"}
	Run     = Command[Input]{"run", "Take in plan edits and new flags, and resume: the feature's input"}
)

// Note is text for agents' prompts [text].
type Note struct {
	Text string `json:"text"`
	// Task narrows the note to one task's prompts, or picks the question to answer.
	Task string `json:"task,omitempty"`
	// Now interrupts the agents that the note is for. Their edits stay.
	Now bool `json:"now,omitempty"`
	// By says which agent wrote the note. Only a note without it is the owner's, and outranks the plan.
	By string `json:"by,omitempty"`
}

// Question is a message to the operator agent [text]. The reply is an event; see ReplyID.
type Question struct {
	ID   string `json:"id,omitempty"`
	Text string `json:"text"`
	// By is as in Note.
	By string `json:"by,omitempty"`
}

// Approval passes the open gate [commit]. With a Commit, it holds only for that commit.
type Approval struct {
	Commit string `json:"commit,omitempty"`
}

// Rejection sends the open gate's work back with what to change [text]. With a Commit, it holds only for that commit.
type Rejection struct {
	Text   string `json:"text"`
	Commit string `json:"commit,omitempty"`
}

// Addition is one more task [text].
type Addition struct {
	Text string `json:"text"`
}

// Resumption ends a pause or cuts a wait short.
type Resumption struct {
	// Budget replaces the budget, in dollars.
	Budget *float64 `json:"budget,omitempty"`
	// Parcel is as in Input.
	Parcel string `json:"parcel,omitempty"`
}

// Order is about one task [task].
type Order struct {
	Task string `json:"task"`
	// Text is a note for the task's prompts, with retry and undo.
	Text string `json:"text,omitempty"`
	// Fresh makes a retry start without the saved work.
	Fresh bool `json:"fresh,omitempty"`
}

// Nothing is the payload of a message that has none.
type Nothing struct{}

// Reply is what every Update returns.
type Reply struct {
	// Text says what happened, for a person.
	Text string `json:"text"`
	// ID is the id of a Question or of an added task; Path, the worktree of Take; Commit, the commit of Done or the new tip of Undo.
	ID     string `json:"id,omitempty"`
	Path   string `json:"path,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Launched says, of a Run with Only, that the task was taken up by this run and not by an earlier one.
	Launched bool `json:"launched,omitempty"`
}

// Signal sends the message and waits for no answer. A message that is declined shows in the event log.
func (v Command[T]) Signal(ctx context.Context, c client.Client, workflowID string, payload T) error {
	return c.SignalWorkflow(ctx, workflowID, "", v.Name, payload)
}

// Options returns the message as an Update. Sending one id twice acts once.
func (v Command[T]) Options(workflowID, updateID string, payload T) client.UpdateWorkflowOptions {
	return client.UpdateWorkflowOptions{WorkflowID: workflowID, UpdateID: updateID, UpdateName: v.Name,
		Args: []any{payload}, WaitForStage: client.WorkflowUpdateStageCompleted}
}

// Update sends the message and returns the feature's reply.
func (v Command[T]) Update(ctx context.Context, c client.Client, workflowID string, payload T) (Reply, error) {
	var reply Reply
	handle, err := c.UpdateWorkflow(ctx, v.Options(workflowID, "", payload))
	if err != nil {
		return reply, err
	}
	return reply, handle.Get(ctx, &reply)
}

// StartOptions returns the options with which pawl's own workflows start on a host.
func StartOptions(workflowID, host string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{ID: workflowID, TaskQueue: HostQueue(host),
		WorkflowTaskTimeout: activities.WorkflowTaskTimeout}
}

// shorthand is a payload that a bare JSON string can stand for.
type shorthand interface{ fromString(text string) }

func (n *Note) fromString(text string)      { n.Text = text }
func (q *Question) fromString(text string)  { q.Text = text }
func (a *Approval) fromString(text string)  { a.Commit = text }
func (r *Rejection) fromString(text string) { r.Text = text }
func (a *Addition) fromString(text string)  { a.Text = text }
func (o *Order) fromString(text string)     { o.Task = text }
func (*Nothing) fromString(string)          {}

// decode reads a payload as any client may send it: absent, a string, or an object.
func decode[T any](raw json.RawMessage) (T, error) {
	var payload T
	var text string
	if len(raw) == 0 || string(raw) == "null" {
		return payload, nil
	}
	if short, ok := any(&payload).(shorthand); ok && json.Unmarshal(raw, &text) == nil {
		short.fromString(text)
		return payload, nil
	}
	err := strictly(raw, &payload)
	return payload, err
}
