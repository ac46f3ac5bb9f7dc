package advisor_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/job/jobtest"
	"github.com/pawl/pawl/internal/step/advisor"
	"github.com/pawl/pawl/internal/step/lifecycle"
	"github.com/pawl/pawl/internal/step/steptest"
	"github.com/pawl/pawl/internal/step/task"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

func TestAReviewersHighFindings(t *testing.T) {
	t.Parallel()
	const leak, race, typo = `{"severity":"high","text":"a leak"}`, `{"severity":"high","text":"a race"}`, `{"severity":"low","text":"a typo"}`
	x := steptest.Opened(t)
	work := x.Work("T1", "edit")
	review := func(round int, findings string) advisor.Advice {
		x.Agent(`report done read '"findings":[` + findings + `]'`)
		return steptest.Twice(x, advisor.Consult,
			advisor.Consultation{Round: round, Role: store.Review, Reviewer: "security", From: work.Parent, To: work.Commit})
	}

	first := review(1, leak+","+typo+","+race)
	added := &flow.AddedTask{Extra: flow.Extra{Source: flow.FromFindings}, Commit: work.Commit}
	require.NoError(t, lifecycle.Record(x.Feature(), []flow.Decision{{ID: "1", Kind: flow.Added, Task: "fix-1", Added: added}}, cost.Spend{}))
	reordered, fewer, clean := review(2, race+","+leak), review(3, leak), review(4, typo)

	assert.Equal(t, []int{2, 2, 1, 0}, []int{first.High, reordered.High, fewer.High, clean.High})
	assert.Equal(t, first.Signature, reordered.Signature)
	assert.NotEqual(t, first.Signature, fewer.Signature)
	assert.Empty(t, clean.Signature)
	assert.Contains(t, x.Read("prompt-review-security-1"), "+T1 1")
	assert.Contains(t, x.Read("prompt-review-security-2"), "high: a race")
	assert.Regexp(t, `\n\n- \(security\) a leak\n- \(security\) a race$`, x.Feature().Journal.Of("fix-1").Extra.Body)
}

func TestAnAdvisorsEditsAreDropped(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	base := x.Tip()
	x.Agent(`report done "$(ls) $(git rev-parse HEAD)"; edit; git add .; git commit -qm own; touch loose`)

	for round := range 2 {
		advice := steptest.Twice(x, advisor.Consult, advisor.Consultation{Round: round, Role: store.Research})
		assert.Equal(t, "plan.md "+base, advice.Note)
	}
	assert.Equal(t, base, x.Tip())
	assert.Contains(t, x.Read("prompt-research-1"), "T3 Make part 3")
}

func TestTheLeadIsToldTheMatterAndItsOwnEarlierAdvice(t *testing.T) {
	t.Parallel()
	x := steptest.Opened(t)
	work := x.Work("T2", "edit")
	x.Agent("echo 'no such table' >&2; exit 1")
	steptest.Do(x, task.RunAgent, steptest.Launch("T1", 1, 1))
	x.Agent("report done 'Migrate first'")

	advice := steptest.Twice(x, advisor.Consult, advisor.Consultation{Round: 1, Role: store.Lead, Trigger: advisor.OnFailure, Task: "T1"})
	steptest.Do(x, advisor.Consult, advisor.Consultation{Round: 2, Role: store.Lead, Trigger: advisor.OnGate, From: work.Parent, To: work.Commit})

	assert.Equal(t, agent.Done, advice.Kind)
	assert.Contains(t, x.Read("prompt-lead-1"), "the agent crashed: exit 1: no such table")
	assert.Contains(t, x.Read("prompt-lead-2"), "(failure T1) Migrate first")
	assert.Contains(t, x.Read("prompt-lead-2"), "T2.txt")
}

// operate is the operator's step for a feature that has no workflow.
func operate(ctx context.Context, f *workspace.Feature, in advisor.Message) (advisor.Advice, error) {
	return advisor.Operate(ctx, f, in, advisor.Asked{Status: "{}",
		Permit: func(id string) (flow.Permit, error) { return advisor.PermitAlone(f, id) }})
}

func TestTheOperatorAnswersEachMessageOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script, reply string
		relay         bool
	}{
		"a report":    {script: "report done 'All is well'", reply: "All is well"},
		"a relay":     {script: `report done 'Passed on' '"relay":true'`, reply: "Passed on", relay: true},
		"plain words": {script: "echo Two are left", reply: "Two are left"},
		"silence":     {script: "true", reply: advisor.Fallback("it said nothing")},
		"a crash":     {script: "exit 2", reply: advisor.Fallback("exit 2")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := steptest.Opened(t)
			x.Agent(c.script)

			advice := steptest.Twice(x, operate, advisor.Message{ID: "1", Text: "How far is it?"})
			steptest.Do(x, operate, advisor.Message{ID: "2", Text: "And now?"})

			assert.Equal(t, c.reply, advice.Note)
			assert.Equal(t, c.relay, advice.Relay)
			assert.Len(t, x.Launched(store.Operator), 2)
			assert.Contains(t, x.Read("prompt-operator-2"), "How far is it?")
		})
	}
}

func TestTheOperatorIsNotLaunchedWithoutAPermit(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	x.Request.Flags.Budget = new(2.0)
	x.Open()
	require.NoError(t, lifecycle.Record(x.Feature(), nil, cost.Spend{Runs: 1, USD: 2}))

	advice := steptest.Twice(x, operate, advisor.Message{ID: "1", Text: "How far is it?"})

	assert.Equal(t, advisor.Fallback("the budget of $2.00 is spent"), advice.Note)
	assert.Zero(t, advice.Paid.Cost)
	assert.Empty(t, x.Launched(store.Operator))
}
