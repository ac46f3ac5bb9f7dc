package workflows

import (
	"encoding/json"
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/packed"
)

// snapshotFormat changes when an older pawl could not go on from a Snapshot.
const snapshotFormat = 2

// Snapshot is all that a Feature knows. It continues as new with one, and can be restored from one. It is pawl's own.
type Snapshot struct {
	Format int `json:"format"`
	flow.State
	Feature Ref    `json:"feature"`
	Repo    string `json:"repo,omitempty"`
	Opened  bool   `json:"opened,omitempty"`
	// Indexed and Restless are as in lifecycle.Opened. Parcel is that of the run that started the workflow.
	Indexed  bool   `json:"indexed,omitempty"`
	Restless bool   `json:"restless,omitempty"`
	Parcel   string `json:"parcel,omitempty"`
	// Visiting says that an ended feature was opened for one command, and ends again if that is declined.
	Visiting bool `json:"visiting,omitempty"`
	// Replies are those of the latest Updates. Temporal forgets their ids when the workflow continues as new.
	Replies []Replied `json:"replies,omitempty"`
	// Inbox holds the signals that are yet to be read.
	Inbox []Signal `json:"inbox,omitempty"`
	// CutOff has, by step or role, the round that a restored feature was in, so that it attaches to that work.
	CutOff map[string]int `json:"cut_off,omitempty"`
}

// Replied is the reply to the Update with this name and id.
type Replied struct {
	ID    string `json:"id"`
	Reply Reply  `json:"reply"`
}

// Signal is a signal as it came.
type Signal struct {
	Name    string `json:"name"`
	Payload []byte `json:"payload,omitempty"`
}

// Carry returns the value of Input.Carried.
func (s Snapshot) Carry() (json.RawMessage, error) {
	s.Format = snapshotFormat
	return json.Marshal(packed.Of(s)) //workflowcheck:ignore
}

// feature is a Snapshot, with what lasts only as long as one run of the workflow.
type feature struct {
	Snapshot
	// root is the context that the workflow's cancellation ends.
	root       workflow.Context
	workflowID string
	handlers   []handler
	// waiting has who waits for the reply to each request, by its serial.
	waiting map[int]replyFunc
	// recorded says that this run has written to the store.
	recorded bool
	// refusal is why the feature did not open.
	refusal error
	// releases counts the word from Reservations that some lease has ended.
	releases int
	shown    shown
}

func newFeature(ctx workflow.Context, in Input) (*feature, error) {
	info := workflow.GetInfo(ctx)
	f := &feature{root: ctx, workflowID: info.WorkflowExecution.ID, waiting: map[int]replyFunc{}}
	f.Name, f.Parcel = in.Name, in.Parcel
	if in.fault != "" {
		return nil, refuse(in.fault)
	}
	if len(in.Carried) > 0 {
		if info.ContinuedExecutionRunID == "" && info.Memo.GetFields()[activities.InstanceMemo] == nil {
			return nil, refuse(`"carried" is for pawl's own use`)
		}
		var carried packed.Value[Snapshot]
		err := json.Unmarshal(in.Carried, &carried) //workflowcheck:ignore
		if err != nil || carried.Value.Format != snapshotFormat && carried.Value.Opened {
			// A panic fails only the workflow task, so the feature waits for a pawl that can read it.
			panic(fmt.Sprintf("this pawl cannot read the feature's state, of format %d: %v", carried.Value.Format, err))
		}
		f.Snapshot = carried.Value
	}
	return f, f.listen(ctx)
}

// round numbers a step. A step that is run again with the same round attaches to what the last try left.
func (f *feature) round(step string) int {
	round, cutOff := f.CutOff[step]
	if !cutOff {
		return f.NextSerial()
	}
	delete(f.CutOff, step)
	return round
}

func (f *feature) historyIsLarge(ctx workflow.Context) bool {
	return workflow.GetInfo(ctx).GetContinueAsNewSuggested() || f.Restless && f.recorded
}

// mustDrain reports whether no task may start, so that the workflow becomes idle and can continue as new.
func (f *feature) mustDrain(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return f.historyIsLarge(ctx) &&
		(len(f.Working()) == 0 || info.GetCurrentHistoryLength() > crowdedHistory || info.GetCurrentHistorySize() > crowdedBytes)
}

// idle reports whether continuing as new would lose nothing: it ends live children and fails Updates in flight.
func (f *feature) idle(ctx workflow.Context) bool {
	return f.Idle() && !f.Cancelled && !f.hasUnread(ctx) && workflow.AllHandlersFinished(ctx)
}

// staysIdle waits for a workflow task of its own, and reports whether nothing else has come in it. The server fails
// a task that continues as new beside a late signal, and with it any Update that the task had answered.
func (f *feature) staysIdle(ctx workflow.Context) bool {
	replies := f.lastReply()
	_ = sleep(ctx, time.Millisecond, "Before continuing as new")
	return f.idle(ctx) && f.lastReply() == replies
}

func (f *feature) lastReply() string {
	if len(f.Replies) == 0 {
		return ""
	}
	return f.Replies[len(f.Replies)-1].ID
}

func (f *feature) continueAs(ctx workflow.Context, in Input) (err error) {
	f.collectSignals(ctx)
	in.Carried, err = f.Carry()
	if err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(workflow.WithWorkflowTaskTimeout(ctx, activities.WorkflowTaskTimeout), FeatureType, in)
}
