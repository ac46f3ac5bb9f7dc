package client

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

// tourAgent needs a person at every task: T1 works until it is paused and then asks, and T2 and T3 block.
const tourAgent = `case "$PAWL_ROLE $task $n" in
operator*) report done "the operator heard you" ;;
*" T1 1") edit; echo yes > "$OUT/working"; await never ;;
*" T1 2") report question "Which colour?" ;;
*" T2 1" | *" T3 "*) report blocked "no way in" ;;
*) edit ;;
esac`

// Tour starts a feature through c with the smallest input, and brings it to its end with every public signal.
func Tour(r *testutil.Fixture, c Client) {
	const id = "any id/at all"
	t := r.T
	r.Commit("docs/demo.md", testutil.Checklist(3))
	r.Commit("pawl.yaml", fmt.Sprintf("agent_cmd: '%s'\ngate: final\nchecks: {task: ['test -f T1.txt']}\n", testutil.AgentCmd))
	r.Agent(tourAgent)
	var status workflows.Status
	settles := func(state workflows.State, reason workflows.Reason, also func() bool) {
		t.Helper()
		r.Until(fmt.Sprintf("the feature is %s %s", state, reason), func() bool {
			status = c.Status(id)
			return status.Settled && status.State == state && status.Reason == reason && (also == nil || also())
		})
	}
	blocked := func(task int) func() bool {
		return func() bool { return status.Tasks[task].State == workflows.TaskBlocked }
	}

	c.Start(id, fmt.Sprintf(`{"repo": %s, "plan": "docs/demo.md"}`, JSON(t, r.Repo)))
	r.Until("T1 is at work", func() bool { return r.Read("working") != "" })
	c.Send(id, "pause", "")
	settles(workflows.FeatureWaiting, workflows.ForPause, nil)
	require.Equal(t, id, status.WorkflowID)
	require.Equal(t, status.Tasks, r.Status().Tasks, "the query and `pawl status` agree")

	const note = `it's "text"; $(touch x) <b>`
	c.Send(id, "message", JSON(t, note))
	c.Send(id, "message", `{"text": "only for the second", "task": "T2"}`)
	c.Send(id, "ask", `"How is it going?"`)
	r.Until("the operator replies", func() bool {
		return strings.Contains(r.Pawl(0, "events").Stdout, "the operator heard you")
	})
	c.Send(id, "resume", "")
	settles(workflows.FeatureWaiting, workflows.ForQuestion, nil)
	require.Equal(t, []workflows.QuestionStatus{{Task: "T1", Text: "Which colour?"}}, status.Questions)
	require.Contains(t, r.Read("prompt-T1-2"), note)
	require.NotContains(t, r.Read("prompt-T1-2"), "only for the second")

	c.Send(id, "answer", `"Vermilion"`)
	settles(workflows.FeatureBlocked, "", blocked(1))
	require.Contains(t, r.Read("prompt-T1-3"), "Vermilion")
	require.Contains(t, r.Read("prompt-T2-1"), "only for the second")

	c.Send(id, "retry", `{"task": "T2", "text": "Try the back door"}`)
	settles(workflows.FeatureBlocked, "", blocked(2))
	require.Contains(t, r.Read("prompt-T2-2"), "Try the back door")

	c.Send(id, "skip", `"T3"`)
	settles(workflows.FeatureWaiting, workflows.ForGate, nil)
	first := status.Gate.Commit
	c.Send(id, "reject", `"Name things better"`)
	settles(workflows.FeatureWaiting, workflows.ForGate, func() bool { return status.Gate.Commit != first })
	rework := status.Tasks[3].ID
	require.Contains(t, r.Read("prompt-"+rework+"-1"), "Name things better")

	c.Send(id, "approve", JSON(t, workflows.Approval{Commit: status.Gate.Commit}))
	settles(workflows.FeatureDone, "", nil)
	require.Equal(t, []string{"T1", "T2", rework}, r.Landed())
	require.Equal(t, workflows.TaskSkipped, status.Tasks[2].State)
	require.Len(t, status.Messages, 2)
	for _, message := range status.Messages {
		require.Equal(t, workflows.Delivered, message.State)
	}
	require.NotContains(t, r.Pawl(0, "events").Stdout, "declined")
}
