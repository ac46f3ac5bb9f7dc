//go:build real

package real

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/e2e/client"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

// terminal is `temporal` or `tctl`, in a shell that has evaluated `pawl service env`.
type terminal struct {
	*testutil.Fixture
	path string
}

func (c terminal) run(input string, args ...string) string {
	c.T.Helper()
	if input != "" {
		args = append(args, "--input", input)
	}
	out := client.Evaluated(c.Fixture, c.path, args...)
	require.Zero(c.T, out.Code, "%v\n%s%s", args, out.Stdout, out.Stderr)
	return out.Stdout
}

// temporalCLI sends signals, or else Updates.
type temporalCLI struct {
	terminal
	updates bool
}

func (c temporalCLI) Start(id, input string) {
	c.run(input, "workflow", "start", "--type", "Feature", "--task-queue", "pawl", "--workflow-id", id)
}

func (c temporalCLI) Send(id, name, payload string) {
	if c.updates {
		reply := c.run(payload, "workflow", "update", "execute", "--workflow-id", id, "--name", name)
		require.Contains(c.T, reply, "text:")
		return
	}
	c.run(payload, "workflow", "signal", "--workflow-id", id, "--name", name)
}

func (c temporalCLI) Status(id string) workflows.Status {
	var answer struct{ QueryResult []workflows.Status }
	out := c.run("", "workflow", "query", "--workflow-id", id, "--name", "status", "--output", "json")
	require.NoError(c.T, json.Unmarshal([]byte(out), &answer), out)
	require.Len(c.T, answer.QueryResult, 1, out)
	return answer.QueryResult[0]
}

type tctl struct{ terminal }

func (c tctl) Start(id, input string) {
	c.run(input, "workflow", "start", "--workflow_type", "Feature", "--taskqueue", "pawl", "--workflow_id", id)
}

func (c tctl) Send(id, name, payload string) {
	c.run(payload, "workflow", "signal", "--workflow_id", id, "--name", name)
}

func (c tctl) Status(id string) workflows.Status {
	var answer []workflows.Status
	out := c.run("", "workflow", "query", "--workflow_id", id, "--query_type", "status")
	_, result, _ := strings.Cut(out, "Query result:")
	require.NoError(c.T, json.Unmarshal([]byte(result), &answer), out)
	require.Len(c.T, answer, 1, out)
	return answer[0]
}

func TestTemporalCLI(t *testing.T) {
	for name, updates := range map[string]bool{"signals": false, "updates": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := testutil.New(t)
			c := temporalCLI{terminal{r, program(t, "PAWL_TEST_TEMPORAL")}, updates}
			client.Tour(r, c)
			r.Until("the search attributes find the feature", func() bool {
				query := "PawlFeature = 'demo' AND PawlState = 'done' AND PawlRepository = '" + r.Repo + "'"
				return strings.Contains(c.run("", "workflow", "list", "--query", query), r.Status().WorkflowID)
			})
			require.Contains(t, c.run("", "workflow", "result", "--workflow-id", r.Status().WorkflowID), "pawl/demo")

			keyless := r.Exec(c.path, "workflow", "list", "--address", r.Service().Address)
			require.NotZero(t, keyless.Code)
			require.Contains(t, strings.ToLower(keyless.Stderr), "unauthorized")
		})
	}
}

func TestTctl(t *testing.T) {
	t.Parallel()
	r := testutil.New(t)
	c := tctl{terminal{r, program(t, "PAWL_TEST_TCTL")}}
	client.Tour(r, c)

	keyless := r.Exec(c.path, "--address", r.Service().Address, "workflow", "list")
	require.NotZero(t, keyless.Code)
	require.Contains(t, strings.ToLower(keyless.Stdout+keyless.Stderr), "unauthorized")
}
