//go:build real

package real

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/pawl/pawl/internal/e2e/client"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

// worker is a host of a cluster: a PAWL_HOME and a repository of its own, with `pawl service run` in the foreground.
type worker struct {
	*testutil.Fixture
	service *exec.Cmd
}

func startWorker(t *testing.T, address, namespace string) worker {
	r := testutil.New(t)
	r.Env = append(r.Env, "PAWL_TEMPORAL_ADDRESS="+address, "PAWL_TEMPORAL_NAMESPACE="+namespace)
	r.Commit("demo.md", testutil.Checklist(4))
	r.Commit("pawl.yaml", fmt.Sprintf("agent_cmd: '%s'\nchecks: {task: ['test -f T1.txt']}\n", testutil.AgentCmd))
	r.Agent(`[ "$task" = T1 ] || await "go-$task"; edit; echo yes > "$OUT/ended-$task"`)
	w := worker{r, r.Start("service", "run")}
	go func() { _ = w.service.Wait() }() // the test sees its end in the service's status
	r.Until("the worker is up", func() bool { return r.Try("service", "status", "--health").Code == 0 })
	return w
}

// cluster is PostgreSQL, a Temporal server and two workers.
type cluster struct {
	postgres, server *daemon
	east, west       worker
}

func startCluster(t *testing.T) (c cluster) {
	const namespace = "builds"
	ports := freePorts(t, 5)
	c.postgres = startPostgres(t, ports[4])
	c.server = startTemporal(t, "127.0.0.1:"+ports[4], ports[:4], namespace)
	c.east, c.west = startWorker(t, "127.0.0.1:"+ports[0], namespace), startWorker(t, "127.0.0.1:"+ports[0], namespace)
	require.NotEqual(t, c.east.Service().Host, c.west.Service().Host)
	return c
}

// Containers all mount their repository at one path. Here the two repositories take turns at it.
func TestHostsWithTheSamePathKeepTheirFeaturesApart(t *testing.T) {
	c := startCluster(t)
	east, west := c.east, c.west
	east.Agent(`report blocked "east stays open"`)
	east.Pawl(3, "run", "demo.md")
	require.NoError(t, os.Rename(east.Repo, east.Repo+"-away"))
	require.NoError(t, os.Rename(west.Repo, east.Repo))
	west.Repo = east.Repo

	west.Agent("edit")
	west.Pawl(0, "run", "demo.md")
	require.Equal(t, []string{"T1", "T2", "T3", "T4"}, west.Landed())
	require.Equal(t, []string{"T1"}, east.Launched("implement"))
	require.Equal(t, workflows.FeatureBlocked, east.Status().State)
}

func TestTwoWorkersOutlastTheirClusterAndItsDatabase(t *testing.T) {
	cluster := startCluster(t)
	postgres, server, east, west := cluster.postgres, cluster.server, cluster.east, cluster.west
	workers := []worker{east, west}
	atWork := func(task string) {
		for _, w := range workers {
			w.Until(task+" is at work", func() bool { return slices.Contains(w.Launched("implement"), task) })
		}
	}
	finish := func(task string) {
		for _, w := range workers {
			w.Signal("go-" + task)
			w.Until(task+"'s agent has ended", func() bool { return w.Read("ended-"+task) != "" })
		}
	}

	// One feature comes from the pawl command. The other comes in on the shared queue, from a client on the wrong host.
	following := east.Start("run", "demo.md")
	temporal := temporalCLI{terminal: terminal{east.Fixture, program(t, "PAWL_TEST_TEMPORAL")}}
	temporal.Start("west's", client.JSON(t, workflows.Input{Repo: west.Repo, Plan: "demo.md", Host: west.Service().Host}))
	atWork("T2")

	postgres.stop()
	finish("T2")
	postgres.start()
	atWork("T3")

	temporal.Send("west's", "message", `"Sent before the crash"`)
	server.stop()
	require.Equal(t, 1, west.Try("service", "status", "--health").Code)
	finish("T3")
	server.start()
	atWork("T4")

	// Both at once, under agents that live on.
	server.stop()
	postgres.stop()
	postgres.start()
	server.start()
	finish("T4")

	require.NoError(t, following.Wait(), east.Read("pawl.log"))
	west.Until("the feature is done", func() bool { return temporal.Status("west's").State == workflows.FeatureDone })
	require.Contains(t, west.Read("prompt-T4-1"), "Sent before the crash")
	require.NotContains(t, east.Read("prompt-T4-1"), "Sent before the crash")
	tasks, c := []string{"T1", "T2", "T3", "T4"}, client.Dial(east.Fixture)
	for _, w := range workers {
		require.Equal(t, tasks, w.Landed())
		require.Equal(t, tasks, w.Launched("implement"), "each agent was launched once, by its own host")
		require.Equal(t, w.service.Process.Pid, w.Service().PID, "the worker was not restarted")
		require.Zero(t, w.Try("service", "status", "--health").Code)
		require.Equal(t, 1, strings.Count(w.Pawl(0, "list", "--json").Stdout, "pawl/demo"))
		w.Until("the feature is listed as done on its host's queue", func() bool {
			query := fmt.Sprintf("PawlState = 'done' AND PawlRepository = '%s' AND TaskQueue = '%s'",
				w.Repo, workflows.HostQueue(w.Service().Host))
			listed, err := c.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: query})
			return err == nil && len(listed.GetExecutions()) == 1
		})
	}
}
