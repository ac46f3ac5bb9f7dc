package workflows

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/step/advisor"
)

// operator is an Operator whose agent echoes each message an hour later, and relays "relay".
type operator struct {
	*stage
	replies []flow.Event
}

func (o *operator) start(first any) {
	o.expect().Operate(anything, anything).
		DoAndReturn(func(_ context.Context, in advisor.Message) (activities.Answered, error) {
			advice := advisor.Advice{Note: "re " + in.Text, Relay: in.Text == "relay", Paid: flow.Settlement{Permit: "asked"}}
			return after(time.Hour, activities.Answered{Advice: advice, WorkflowID: "feature"})
		}).AnyTimes()
	o.expect().Record(anything, anything).
		DoAndReturn(func(_ context.Context, in activities.Records) (activities.None, error) {
			o.replies = append(o.replies, in.Events...)
			return activities.None{}, nil
		}).AnyTimes()
	o.play(OperatorType, OperatorInput{}, sentSignal{name: Ask.Name, payload: first})
}

func (o *operator) finish() []string {
	o.wait(day)
	require.True(o.t, o.ended)
	require.NoError(o.t, o.err)
	return each(o.replies, func(e flow.Event) string { return e.Text })
}

func TestOperatorAnswersInOrderAndDropsNoneWhenItContinuesAsNew(t *testing.T) {
	o := &operator{stage: newStage(t)}
	o.start(Question{ID: "q1", Text: "one"})
	o.signal(Ask.Name, "two")
	o.signal(Ask.Name, json.RawMessage(`{"txet":"three"}`))
	o.env.SetContinueAsNewSuggested(true)
	assert.Equal(t, []string{"re one", "re two", `re {"txet":"three"}`}, o.finish())
	assert.Len(t, renewal[OperatorInput](o.stage).Queue, 2)
	assert.GreaterOrEqual(t, o.env.Now().Sub(dawn), 3*time.Hour, "one agent at a time")
	assert.Equal(t, ReplyID("q1"), o.replies[0].ID)
	assert.NotEqual(t, o.replies[1].ID, o.replies[2].ID)
}

func TestOperatorThatBreaksGivesAPlainReplyAndNoRetry(t *testing.T) {
	o := &operator{stage: newStage(t)}
	o.expect().Operate(anything, anything).Return(activities.Answered{}, broke(activities.FaultError, "it broke"))
	o.start("one")
	assert.Equal(t, []string{advisor.Fallback("it broke")}, o.finish())
}

func TestOperatorReportsItsSpendAndRelaysWordForWord(t *testing.T) {
	o := &operator{stage: newStage(t)}
	o.start("relay")
	assert.Equal(t, []string{"re relay"}, o.finish())
	assert.Equal(t, []sentSignal{{"feature", spentSignal, flow.Settlement{Permit: "asked"}},
		{"feature", Say.Name, Note{Text: "relay"}}},
		o.sent)
}

func TestOperatorSaysWhenARelayCameTooLate(t *testing.T) {
	o := &operator{stage: newStage(t)}
	o.gone = true
	o.start("relay")
	assert.Contains(t, o.finish()[0], "was not passed on")
}

func TestOperatorRelaysAMessageThatCameTwiceOnce(t *testing.T) {
	o := &operator{stage: newStage(t)}
	o.start(Question{ID: "q1", Text: "relay"})
	o.signal(Ask.Name, Question{ID: "q1", Text: "relay"})
	assert.Equal(t, []string{"re relay"}, o.finish())
}

func TestOperatorGoesOnWhenAReplyCannotBeWritten(t *testing.T) {
	o := &operator{stage: newStage(t)}
	o.expect().Record(anything, anything).Return(activities.None{}, broke(activities.DiskError, "no space"))
	o.start("one")
	o.signal(Ask.Name, Question{ID: "q2", Text: "two"})
	assert.Contains(t, o.finish(), "re two")
}
