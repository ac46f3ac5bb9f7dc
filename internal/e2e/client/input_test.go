package client

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

func TestBadInputFailsReadably(t *testing.T) {
	t.Parallel()
	r := testutil.New(t)
	r.Commit("plan.md", testutil.Checklist(1))
	r.Commit("prose.md", "Nothing to do here.\n")
	c := newSDK(t, r)
	repo := `"repo": ` + JSON(t, r.Repo)
	good := repo + `, "plan": "plan.md", "agent_cmd": "true", "check": ["true"]`
	cases := []struct{ name, kind, input, want string }{
		{name: "no input", want: `"repo" must be an absolute path`},
		{name: "null", input: `null`, want: `"repo" must be an absolute path`},
		{name: "a string", input: `"plan.md"`, want: `input looks like {"repo"`},
		{name: "a list", input: `[1]`, want: `input looks like {"repo"`},
		{name: "a number for the repository", input: `{"repo": 7}`, want: "repo"},
		{name: "a string for a number", input: `{` + good + `, "teams": "two"}`, want: "teams"},
		{name: "an unknown key", input: `{` + good + `, "budgit": 5}`, want: "budgit"},
		{name: "a relative repository", input: `{"repo": "repo", "plan": "plan.md"}`, want: "absolute path"},
		{name: "a missing repository", input: `{"repo": ` + JSON(t, r.Root+"/absent") + `}`, want: r.Root + "/absent"},
		{name: "a folder without git", input: `{"repo": ` + JSON(t, r.Out) + `, "plan": "plan.md"}`, want: "git"},
		{name: "an unknown host", input: `{` + good + `, "host": "nowhere"}`, want: `"nowhere"`},
		{name: "no plan", input: `{` + repo + `}`, want: "plan"},
		{name: "a missing plan", input: `{` + good + `, "plan": "absent.md"}`, want: "absent.md"},
		{name: "a plan without tasks", input: `{` + good + `, "plan": "prose.md"}`, want: "prose.md"},
		{name: "no checks", input: `{` + repo + `, "plan": "plan.md", "agent_cmd": "true"}`, want: "check"},
		{name: "no agent", input: `{` + repo + `, "plan": "plan.md", "no_check": true}`, want: "agent"},
		{name: "a bad choice", input: `{` + good + `, "gate": "always"}`, want: "always"},
		{name: "a bad number", input: `{` + good + `, "teams": -1}`, want: "teams"},
		{name: "a bad base", input: `{` + good + `, "base": "no-such-ref"}`, want: "no-such-ref"},
		{name: "an unknown task", input: `{` + good + `, "from": "T9"}`, want: "T9"},
		{name: "a parcel", input: `{` + good + `, "parcel": "mine"}`, want: "parcel"},
		{name: "a state of the wrong type", input: `{` + good + `, "carried": 7}`, want: "carried"},
		{name: "a state made up", input: `{` + good + `, "carried": {"opened": true, "tasks": [null]}}`, want: "carried"},
		{name: "a mistyped workflow type", kind: "feature", input: `{` + good + `}`, want: "Feature"},
		{name: "a Task without its Feature", kind: "Task", input: `{` + good + `}`, want: "Feature"},
	}
	for _, bad := range cases {
		if bad.kind == "" {
			bad.kind = workflows.FeatureType
		}
		c.start(bad.name, bad.kind, arguments(bad.input)...)
	}
	for _, bad := range cases {
		t.Run(bad.name, func(t *testing.T) {
			failed := c.failure(t, bad.name)
			t.Log(failed.Type(), failed.Error())
			require.Contains(t, failed.Error(), bad.want)
			require.Equal(t, workflows.RefusedError, failed.Type())
		})
	}
	require.Empty(t, r.Git("branch", "--list", "pawl/*"), "nothing was started")
}

func TestBadMessagesAreDeclinedAndTheFeatureGoesOn(t *testing.T) {
	t.Parallel()
	const id = "first"
	r := testutil.New(t)
	r.Commit("plan.md", testutil.Checklist(1))
	c := newSDK(t, r)
	in := workflows.Input{Repo: r.Repo, Plan: "plan.md", Name: "demo", Paused: true,
		Flags: workflows.Flags{AgentCmd: testutil.AgentCmd, Check: []string{"true"}}}
	run := c.start(id, workflows.FeatureType, in)
	c.settled(id)

	t.Run("a second workflow for the feature", func(t *testing.T) {
		c.start("second", workflows.FeatureType, in)
		failed := c.failure(t, "second")
		require.Equal(t, workflows.RefusedError, failed.Type())
		require.Contains(t, failed.Message(), id)
	})

	for _, bad := range []struct{ name, payload, want string }{
		{"message", `42`, "cannot be read"},
		{"message", `{"txet": "hello"}`, "txet"},
		{"message", ``, "needs some text"},
		{"message", `{"text": "hello", "task": "T9"}`, "T9"},
		{"message", JSON(t, strings.Repeat("x", 70_000)), "limit"},
		{"ask", `["hello"]`, "cannot be read"},
		{"approve", ``, "no gate is open"},
		{"reject", `"no"`, "no gate is open"},
		{"answer", `"yes"`, "no question is open"},
		{"resume", `{"budget": "lots"}`, "budget"},
		{"resume", `{"budget": -1}`, "more than 0"},
		{"retry", `"T9"`, "T9"},
		{"skip", ``, "task"},
		{"run", `{"gate": "always"}`, "always"},
	} {
		t.Run(fmt.Sprintf("%s %.20s", bad.name, bad.payload), func(t *testing.T) {
			_, err := c.update(id, bad.name, arguments(bad.payload)...)
			var declined *temporal.ApplicationError
			require.ErrorAs(t, err, &declined)
			t.Log(declined.Message())
			require.Contains(t, declined.Message(), bad.want)
			require.Contains(t, []string{workflows.DeclinedError, workflows.RefusedError}, declined.Type())

			before := len(r.Pawl(0, "events").Stdout)
			c.Send(id, bad.name, bad.payload)
			r.Until("the signal is declined in the event log", func() bool {
				return strings.Contains(r.Pawl(0, "events").Stdout[before:], "The signal "+bad.name+" was declined")
			})
		})
	}

	_, err := c.update(id, "mesage", json.RawMessage(`"hello"`))
	require.ErrorContains(t, err, "message", "the known names are listed")
	require.NoError(t, c.temporal.SignalWorkflow(c.ctx, id, "", "message", []byte("not JSON")))
	c.Send(id, "mesage", `"hello"`)
	status := c.settled(id)
	require.Equal(t, workflows.ForPause, status.Reason)
	require.Empty(t, status.Messages)

	c.Send(id, "resume", "")
	require.NoError(t, run.Get(c.ctx, nil))
	require.Equal(t, []string{"T1"}, r.Launched("implement"))
	require.Empty(t, c.wedged(id))
	assert.Contains(t, r.Pawl(0, "events").Stdout, "mesage", "a signal with a mistyped name must not vanish")
}
