package temporalserver

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/server/api/adminservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/pawl/pawl/internal/service/embedded"
)

var kinds = []string{"activity", "retry", "child", "timer", "continue"}

func TestServer(t *testing.T) {
	t.Setenv("OTEL_TRACES_EXPORTER", "console")
	server, c, _ := startHere(t)
	require.Equal(t, "console", os.Getenv("OTEL_TRACES_EXPORTER"))

	t.Run("runs each kind of step", func(t *testing.T) {
		for _, kind := range kinds {
			run, err := c.ExecuteWorkflow(deadline(t),
				client.StartWorkflowOptions{TaskQueue: testQueue}, Repeat, kind, 2)
			require.NoError(t, err)
			require.NoError(t, run.Get(deadline(t), nil), kind)
		}
	})

	t.Run("takes an Update with a start, and ends many children with their parent", func(t *testing.T) {
		ctx := deadline(t)
		update, err := c.UpdateWithStartWorkflow(ctx, client.UpdateWithStartWorkflowOptions{
			StartWorkflowOperation: c.NewWithStartWorkflowOperation(client.StartWorkflowOptions{
				ID: "counter", TaskQueue: testQueue,
				WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
			}, Counter, 0),
			UpdateOptions: client.UpdateWorkflowOptions{
				UpdateName: "add", WaitForStage: client.WorkflowUpdateStageCompleted,
			},
		})
		require.NoError(t, err)
		var count int
		require.NoError(t, update.Get(ctx, &count))
		require.Equal(t, 1, count)

		_, err = c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: "parent", TaskQueue: testQueue}, Counter, 12)
		require.NoError(t, err)
		awaitCount(t, c, "WorkflowId STARTS_WITH 'parent-' AND ExecutionStatus = 'Running'", 12)
		require.NoError(t, c.TerminateWorkflow(ctx, "parent", "", "test"))
		awaitCount(t, c, "WorkflowId STARTS_WITH 'parent-' AND ExecutionStatus = 'Terminated'", 12)
	})

	t.Run("keeps closed runs for 90 days", func(t *testing.T) {
		namespace, err := c.WorkflowService().DescribeNamespace(deadline(t),
			&workflowservice.DescribeNamespaceRequest{Namespace: "default"})
		require.NoError(t, err)
		require.Equal(t, 90*24*time.Hour, namespace.Config.WorkflowExecutionRetentionTtl.AsDuration())
	})

	t.Run("can add a search attribute, which calls its own frontend", func(t *testing.T) {
		_, err := c.OperatorService().AddSearchAttributes(deadline(t), &operatorservice.AddSearchAttributesRequest{
			Namespace:        "default",
			SearchAttributes: map[string]enums.IndexedValueType{"More": enums.INDEXED_VALUE_TYPE_KEYWORD},
		})
		require.NoError(t, err)
		awaitCount(t, c, "More = 'x'", 0)
	})

	t.Run("serves the Web UI", func(t *testing.T) {
		run, err := c.ExecuteWorkflow(deadline(t),
			client.StartWorkflowOptions{ID: "a/b", TaskQueue: testQueue}, Repeat, "", 0)
		require.NoError(t, err)
		get := func(path string) string {
			response := httptest.NewRecorder()
			server.UI.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
			require.Equal(t, http.StatusOK, response.Code, path)
			return response.Body.String()
		}
		page := get("/namespaces/default/workflows")
		require.Contains(t, page, `base: "/under"`)
		require.NotContains(t, page, `"/_app/`)
		require.Contains(t, page, "'strict-dynamic' '"+scriptHash(inlineScript.FindStringSubmatch(page)[1])+"'")
		const api = "/api/v1/namespaces/default/workflows/a%2Fb"
		require.Contains(t, get(api), run.GetRunID())
		require.Contains(t, get(api+"/run/"+run.GetRunID()+"/history.json"), "Repeat")
		var settings struct{ DisableNewsFetch, NotifyOnNewVersion bool }
		require.NoError(t, json.Unmarshal([]byte(get("/api/v1/settings")), &settings))
		require.True(t, settings.DisableNewsFetch)
		require.False(t, settings.NotifyOnNewVersion)
	})
}

func awaitCount(t *testing.T, c client.Client, query string, want int64) {
	require.Eventually(t, func() bool {
		got, err := c.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: query})
		return err == nil && got.Count == want
	}, patience, 50*time.Millisecond, query)
}

// startApart runs a server in a process of its own.
func startApart(t *testing.T, dir string, port int) (pid int, kill func()) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{"SERVER_TEST_DIR=" + dir, "SERVER_TEST_PORT=" + strconv.Itoa(port)}
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(kill)
	line, _ := bufio.NewReader(out).ReadString('\n')
	require.Equal(t, "ready\n", line)
	return cmd.Process.Pid, kill
}

func TestEveryPortRefusesACallerWithNoCredential(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("lists ports through /proc")
	}
	frontend := freePort(t)
	pid, _ := startApart(t, t.TempDir(), frontend)
	ports := listening(t, pid)
	require.Len(t, ports, 3)
	require.Contains(t, ports, frontend)
	stranger, err := newInternodeTLS()
	require.NoError(t, err)
	callers := []credentials.TransportCredentials{
		insecure.NewCredentials(),
		credentials.NewTLS(&tls.Config{InsecureSkipVerify: true}),
		credentials.NewTLS(&tls.Config{InsecureSkipVerify: true, Certificates: stranger.config.Certificates}),
	}
	open := func(port int, transport credentials.TransportCredentials, more ...grpc.DialOption) *grpc.ClientConn {
		conn, err := grpc.NewClient(embedded.Address(port), append(more, grpc.WithTransportCredentials(transport))...)
		require.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	ctx := deadline(t)
	for _, port := range ports {
		for _, transport := range callers {
			_, err := health.NewHealthClient(open(port, transport)).Check(ctx, &health.HealthCheckRequest{})
			require.Contains(t, []codes.Code{codes.PermissionDenied, codes.Unavailable}, status.Code(err), port)
		}
	}
	for key, want := range map[string]codes.Code{
		"": codes.PermissionDenied, "wrong": codes.PermissionDenied, testKey: codes.OK,
	} {
		conn := open(frontend, insecure.NewCredentials(), grpc.WithPerRPCCredentials(bearer(key)))
		_, err = workflowservice.NewWorkflowServiceClient(conn).GetSystemInfo(ctx,
			&workflowservice.GetSystemInfoRequest{})
		require.Equal(t, want, status.Code(err))
		_, err = adminservice.NewAdminServiceClient(conn).ListClusters(ctx, &adminservice.ListClustersRequest{})
		require.Equal(t, want, status.Code(err))
		stream, err := health.NewHealthClient(conn).Watch(ctx, &health.HealthCheckRequest{})
		require.NoError(t, err)
		_, err = stream.Recv()
		if want == codes.OK {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, "unauthorized")
		}
	}
}

// listening returns the TCP ports that the process listens on, and fails if any is not on loopback.
func listening(t *testing.T, pid int) []int {
	sockets := map[string]bool{}
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	require.NoError(t, err)
	for _, path := range descriptors {
		target, _ := os.Readlink(path)
		sockets[target] = true
	}
	var ports []int
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if field := strings.Fields(line); field[3] == "0A" && sockets["socket:["+field[9]+"]"] {
				host, hex, _ := strings.Cut(field[1], ":")
				require.Equal(t, "0100007F", host)
				port, err := strconv.ParseInt(hex, 16, 32)
				require.NoError(t, err)
				ports = append(ports, int(port))
			}
		}
	}
	return ports
}

func TestAKillLosesNothing(t *testing.T) {
	ctx, root, port := deadline(t), t.TempDir(), freePort(t)
	dir := filepath.Join(root, "odd ?#%20 name")
	_, kill := startApart(t, dir, port)
	c := connect(t, port)
	start := func(id string) {
		_, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: id, TaskQueue: testQueue,
			TypedSearchAttributes: temporal.NewSearchAttributes(
				temporal.NewSearchAttributeKeyKeyword("PawlFeature").ValueSet("f")),
		}, Repeat, "activity", 1)
		require.NoError(t, err)
	}
	queue := &taskqueue.TaskQueue{Name: testQueue}

	// Take a workflow task and an activity, as a worker would, and answer neither.
	start("in-workflow-task")
	_, err := c.WorkflowService().PollWorkflowTaskQueue(ctx,
		&workflowservice.PollWorkflowTaskQueueRequest{Namespace: "default", TaskQueue: queue})
	require.NoError(t, err)
	start("in-activity")
	decider := worker.New(c, testQueue,
		worker.Options{LocalActivityWorkerOnly: true, DeadlockDetectionTimeout: patience})
	decider.RegisterWorkflow(Repeat)
	require.NoError(t, decider.Start())
	taken, err := c.WorkflowService().PollActivityTaskQueue(ctx,
		&workflowservice.PollActivityTaskQueueRequest{Namespace: "default", TaskQueue: queue})
	require.NoError(t, err)
	require.Equal(t, "in-activity", taken.WorkflowExecution.WorkflowId)
	decider.Stop()
	kill()

	moved := filepath.Join(root, "moved")
	require.NoError(t, os.Rename(dir, moved))
	startApart(t, moved, port)
	c = connect(t, port)
	work(t, c)
	for _, id := range []string{"in-workflow-task", "in-activity"} {
		require.NoError(t, c.GetWorkflow(ctx, id, "").Get(ctx, nil))
		run, err := c.DescribeWorkflowExecution(ctx, id, "")
		require.NoError(t, err)
		require.Equal(t, 3*time.Second, run.ExecutionConfig.DefaultWorkflowTaskTimeout.AsDuration(), id)
	}
	awaitCount(t, c, "PawlFeature = 'f'", 2)
}

// BenchmarkStep measures the server's cost for one step of each kind. A retry includes its 100 ms wait.
func BenchmarkStep(b *testing.B) {
	_, c, _ := startHere(b)
	for _, kind := range kinds {
		b.Run(kind, func(b *testing.B) {
			run, err := c.ExecuteWorkflow(b.Context(),
				client.StartWorkflowOptions{TaskQueue: testQueue}, Repeat, kind, b.N)
			require.NoError(b, err)
			require.NoError(b, run.Get(b.Context(), nil))
		})
	}
}

// BenchmarkStart measures a first start.
func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		server, err := Start(b.Context(), testOptions(b.TempDir(), freePort(b)))
		require.NoError(b, err)
		b.StopTimer()
		server.Stop(context.Background())
		b.StartTimer()
	}
}
