package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/service/embedded"
)

const patience = time.Minute

// TestMain lets the test binary be the service that Ensure starts: a real daemon around a stand-in for Temporal,
// which would take a quarter of a minute to link. The real server has its own tests, and the end-to-end ones.
func TestMain(m *testing.M) {
	if !slices.Equal(os.Args[1:], []string{"service", "run"}) {
		os.Exit(m.Run())
	}
	h, err := home.Open(os.Environ())
	if err == nil {
		err = run(context.Background(), h, embedStandIn, engine{searchAttributes: []string{"A", "B"}, start: takeNotes})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// takeNotes is an engine that appends to a file what each service started with.
func takeNotes(_ context.Context, d *daemon) (func(), error) {
	notes, err := os.OpenFile(filepath.Join(d.home.Dir, "notes"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	cwd, err := os.Getwd()
	fmt.Fprintf(notes, "started cwd=%s indexed=%t env=%q\n", cwd, d.indexed, os.Environ())
	d.log.Warn("careless", "error", errors.New(os.Getenv("SOME_TOKEN")), "key", d.key)
	stop := func() {
		_, _ = os.ReadFile(os.Getenv("STOP_AFTER")) // a pipe, where a test wants a slow stop
	}
	return stop, errors.Join(err, notes.Close())
}

func notes(t *testing.T, h home.Home) string {
	text, err := os.ReadFile(filepath.Join(h.Dir, "notes"))
	require.NoError(t, err)
	return string(text)
}

func embedStandIn(_ context.Context, o embedded.Options) (embedded.Server, error) {
	if reason := os.Getenv("FAIL_WITH"); reason != "" {
		return embedded.Server{}, errors.New(reason)
	}
	listener, err := net.Listen("tcp", embedded.Address(o.Port))
	if err != nil {
		return embedded.Server{}, err
	}
	server := (&standIn{key: o.Key, indexed: true}).serve(listener)
	ui := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "page ", r.URL.EscapedPath()) })
	return embedded.Server{UI: ui, Stop: func(context.Context) { server.Stop() }}, nil
}

// standIn answers the few calls that the service makes of Temporal before it starts a worker.
type standIn struct {
	workflowservice.UnimplementedWorkflowServiceServer
	operatorservice.UnimplementedOperatorServiceServer
	key               string
	indexed, operator bool
}

func (s *standIn) serve(listener net.Listener, options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(options...)
	workflowservice.RegisterWorkflowServiceServer(server, s)
	operatorservice.RegisterOperatorServiceServer(server, s)
	healthy := health.NewServer()
	healthy.SetServingStatus(workflowservice.WorkflowService_ServiceDesc.ServiceName,
		healthpb.HealthCheckResponse_SERVING)
	healthpb.RegisterHealthServer(server, healthy)
	go func() { _ = server.Serve(listener) }()
	return server
}

func (s *standIn) GetSystemInfo(
	ctx context.Context, _ *workflowservice.GetSystemInfoRequest,
) (*workflowservice.GetSystemInfoResponse, error) {
	if s.key != "" && !slices.Contains(metadata.ValueFromIncomingContext(ctx, "authorization"), "Bearer "+s.key) {
		return nil, status.Error(codes.PermissionDenied, "wrong key")
	}
	return &workflowservice.GetSystemInfoResponse{}, nil
}

func (s *standIn) DescribeNamespace(
	_ context.Context, r *workflowservice.DescribeNamespaceRequest,
) (*workflowservice.DescribeNamespaceResponse, error) {
	if r.Namespace != "default" {
		return nil, serviceerror.ToStatus(serviceerror.NewNamespaceNotFound(r.Namespace)).Err()
	}
	return &workflowservice.DescribeNamespaceResponse{}, nil
}

func (s *standIn) CountWorkflowExecutions(
	context.Context, *workflowservice.CountWorkflowExecutionsRequest,
) (*workflowservice.CountWorkflowExecutionsResponse, error) {
	if !s.indexed {
		return nil, status.Error(codes.InvalidArgument, "invalid search attribute")
	}
	return &workflowservice.CountWorkflowExecutionsResponse{}, nil
}

func (s *standIn) AddSearchAttributes(
	_ context.Context, r *operatorservice.AddSearchAttributesRequest,
) (*operatorservice.AddSearchAttributesResponse, error) {
	if !s.operator {
		return nil, status.Error(codes.PermissionDenied, "not an operator")
	}
	s.indexed = len(r.SearchAttributes) == 2
	return &operatorservice.AddSearchAttributesResponse{}, nil
}

// newHome returns a home whose service is stopped when the test ends. No cluster is selected.
func newHome(t *testing.T) home.Home {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, clusterPrefix) {
			t.Setenv(name, "")
		}
	}
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	h, err := home.Open([]string{"PAWL_HOME=" + t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, Stop(context.Background(), h)) })
	return h
}

func mustEnsure(t *testing.T, h home.Home) Info {
	info, err := Ensure(t.Context(), h)
	require.NoError(t, err)
	require.True(t, info.Running)
	return info
}
