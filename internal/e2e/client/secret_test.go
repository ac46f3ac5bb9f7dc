package client

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"

	"github.com/pawl/pawl/internal/testutil"
)

// leaky prints the secret, and puts it in every kind of report.
const leaky = `echo "using $DEPLOY_TOKEN"; echo "using $DEPLOY_TOKEN" >&2
echo "$DEPLOY_TOKEN" > "$OUT/seen"; env > "$OUT/env"
case "$PAWL_ROLE $task $n" in
operator*) report done "reply $DEPLOY_TOKEN" ;;
review*) report done "verdict $DEPLOY_TOKEN" '"findings":[{"severity":"low","text":"found '"$DEPLOY_TOKEN"'"}]' ;;
*" T1 1") edit; report handoff "half $DEPLOY_TOKEN" ;;
*" T1 2") touch red; edit ;;
*" T1 3") rm red; edit; report done "did $DEPLOY_TOKEN" '"learnings":["learnt '"$DEPLOY_TOKEN"'"]' ;;
*" T2 1") report question "is it $DEPLOY_TOKEN?" ;;
*" T2 2") report blocked "no $DEPLOY_TOKEN" ;;
*) edit ;;
esac`

func TestSecretsStayOutOfHistoriesLogsCommitsNoticesAndReports(t *testing.T) {
	t.Parallel()
	const secret = "tok-5f2b9c71d0e4a8"
	r := testutil.New(t)
	r.Commit("plan.md", testutil.Checklist(2))
	r.Commit("pawl.yaml", "notify:\n  - command: cat >> \"$OUT/notices\"\n")
	r.Agent(leaky)
	c := newSDK(t, r) // the service starts without the secret, so only the run brings it
	key := Exports(r)["TEMPORAL_API_KEY"]
	r.Env = append(r.Env, "DEPLOY_TOKEN="+secret)
	run := testutil.RunArgs("plan.md", "--review", "code", "--check", `echo "checking $DEPLOY_TOKEN"; test ! -e red`)
	require.Equal(t, 4, Evaluated(r, r.Binary, run...).Code)
	require.Equal(t, secret+"\n", r.Read("seen"), "the agent has the secret")
	require.NotContains(t, r.Read("env"), key, "the agent has no credential of pawl's")
	r.Pawl(0, "ask", "What now?")
	r.Pawl(0, "answer", "Yes")
	r.Pawl(3, "run")
	r.Pawl(0, "retry", "T2")
	r.Pawl(0, "run")
	r.Until("the last notice is sent", func() bool { return strings.Contains(r.Read("notices"), "feature.done") })

	kinds := map[string]bool{}
	r.Until("every workflow is listed", func() bool {
		listed, err := c.temporal.ListWorkflow(c.ctx, &workflowservice.ListWorkflowExecutionsRequest{PageSize: 1000})
		require.NoError(t, err)
		for _, info := range listed.GetExecutions() {
			kinds[info.GetType().GetName()] = true
			for _, event := range c.events(info.GetExecution().GetWorkflowId(), info.GetExecution().GetRunId()) {
				data, err := proto.Marshal(event)
				require.NoError(t, err)
				require.False(t, strings.Contains(string(data), secret) || strings.Contains(string(data), key), "%s", event)
			}
		}
		return kinds["Feature"] && kinds["Task"] && kinds["Operator"] && kinds["Notice"]
	})

	page := filepath.Join(r.Out, "report.html")
	r.Pawl(0, "report", "--output", page)
	for what, text := range map[string]string{
		"commits": r.Git("log", "--all", "--patch"), "notices": r.Read("notices"), "report": r.Read("report.html"),
		"events": r.Pawl(0, "events").Stdout, "logs": r.Pawl(0, "logs", "T1").Stdout, "status": JSON(t, r.Status()),
	} {
		assert.NotEmpty(t, text, what)
		assert.NotContains(t, text, secret, what)
	}
	for _, dir := range []string{"logs", "temporal"} {
		require.NoError(t, filepath.WalkDir(filepath.Join(r.Home, dir), func(path string, _ fs.DirEntry, err error) error {
			data, _ := os.ReadFile(path) // a folder has none
			assert.False(t, strings.Contains(string(data), secret), path)
			return err
		}))
	}
}
