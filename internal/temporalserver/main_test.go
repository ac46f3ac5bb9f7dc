package temporalserver

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/service/embedded"
)

const (
	testKey   = "the-key-of-these-tests"
	testQueue = "pawl-test"
	patience  = 2 * time.Minute
)

var quiet = slog.New(slog.DiscardHandler)

// TestMain also lets the test binary be a server that a test can kill.
func TestMain(m *testing.M) {
	dir := os.Getenv("SERVER_TEST_DIR")
	if dir == "" {
		os.Exit(m.Run())
	}
	port, _ := strconv.Atoi(os.Getenv("SERVER_TEST_PORT"))
	if _, err := Start(context.Background(), testOptions(dir, port)); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println("ready")
	_, _ = os.Stdin.Read(make([]byte, 1)) // until the test ends
}

func testOptions(dir string, port int) embedded.Options {
	return embedded.Options{
		Dir: dir, Port: port, Key: testKey, UIPath: "/under",
		SearchAttributes: []string{"PawlFeature"}, Log: quiet,
	}
}

func freePort(t testing.TB) int {
	listener, port, err := embedded.Listen()
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return port
}

func deadline(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func connect(t testing.TB, port int) client.Client {
	c, err := client.Dial(client.Options{
		HostPort: embedded.Address(port), Logger: sdklog.NewStructuredLogger(quiet),
		Credentials: client.NewAPIKeyStaticCredentials(testKey),
		ConnectionOptions: client.ConnectionOptions{
			TLSDisabled: true, GrpcCompression: &client.GrpcCompressionNone{}, GetSystemInfoTimeout: patience,
		},
	})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// startHere runs a server and a worker in this process.
func startHere(t testing.TB) (embedded.Server, client.Client, int) {
	port := freePort(t)
	server, err := Start(t.Context(), testOptions(t.TempDir(), port))
	require.NoError(t, err)
	t.Cleanup(func() { server.Stop(context.Background()) })
	c := connect(t, port)
	work(t, c)
	return server, c, port
}

func work(t testing.TB, c client.Client) {
	w := worker.New(c, testQueue, worker.Options{DeadlockDetectionTimeout: patience})
	w.RegisterWorkflow(Repeat)
	w.RegisterWorkflow(Counter)
	w.RegisterActivity(Step)
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
}

// Step fails until the given attempt.
func Step(ctx context.Context, until int32) error {
	if activity.GetInfo(ctx).Attempt < until {
		return fmt.Errorf("not before attempt %d", until)
	}
	return nil
}

// Repeat does one kind of thing n times.
func Repeat(ctx workflow.Context, kind string, n int) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: time.Hour,
		HeartbeatTimeout:    2 * time.Second,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, BackoffCoefficient: 1},
	})
	for range n {
		var err error
		switch kind {
		case "activity":
			err = workflow.ExecuteActivity(ctx, Step, 1).Get(ctx, nil)
		case "retry":
			err = workflow.ExecuteActivity(ctx, Step, 2).Get(ctx, nil)
		case "child":
			err = workflow.ExecuteChildWorkflow(ctx, Repeat, "", 0).Get(ctx, nil)
		case "timer":
			err = workflow.Sleep(ctx, time.Millisecond)
		case "continue":
			err = workflow.NewContinueAsNewError(ctx, Repeat, kind, n-1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Counter counts "add" Updates, and has some children that wait for ever.
func Counter(ctx workflow.Context, children int) error {
	count := 0
	for i := range children {
		id := fmt.Sprintf("%s-%d", workflow.GetInfo(ctx).WorkflowExecution.ID, i)
		child := workflow.ExecuteChildWorkflow(workflow.WithWorkflowID(ctx, id), Counter, 0)
		if err := child.GetChildWorkflowExecution().Get(ctx, nil); err != nil {
			return err
		}
	}
	err := workflow.SetUpdateHandler(ctx, "add", func(workflow.Context) (int, error) {
		count++
		return count, nil
	})
	if err != nil {
		return err
	}
	return workflow.Await(ctx, func() bool { return false })
}
