package service

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/service/embedded"
	"github.com/pawl/pawl/internal/textutil"
)

// Connect makes sure that the service runs, and returns a client of its Temporal. The caller closes it.
// A client of the embedded server lasts as long as that service: the next one has another key.
func Connect(ctx context.Context, h home.Home) (client.Client, Info, error) {
	for tries := 1; ; tries++ {
		r, err := ensure(ctx, h)
		if err != nil {
			return nil, Info{}, err
		}
		target, err := r.target(h)
		if err != nil {
			return nil, Info{}, err
		}
		c, err := dial(ctx, target, client.Options{Logger: sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler))})
		switch {
		case err == nil:
			return c, r.Info, nil
		case r.External:
			return nil, Info{}, unreachable(target, err)
		case tries == 3 || Status(h).PID == r.PID:
			return nil, Info{}, fmt.Errorf("cannot reach the service at %s: %w; run `pawl service stop` and try again",
				r.Address, err)
		}
		// It died between the look and the call.
	}
}

// target is how to reach the service's Temporal, embedded or not.
func (r record) target(h home.Home) (cluster, error) {
	if r.External {
		return r.Cluster, nil
	}
	key, err := r.key(h)
	return r.embedded(key), err
}

func (r record) embedded(key string) cluster {
	return cluster{Address: r.Address, Namespace: r.Namespace, TLS: "false", APIKey: key}
}

func dial(ctx context.Context, target cluster, options client.Options) (client.Client, error) {
	secure, err := target.tlsConfig()
	if err != nil {
		return nil, err
	}
	options.HostPort, options.Namespace = target.Address, target.Namespace
	if target.APIKey != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(target.APIKey)
	}
	options.ConnectionOptions = client.ConnectionOptions{
		TLS:                  secure,
		TLSDisabled:          secure == nil,
		GetSystemInfoTimeout: 20 * time.Second,
		// Payloads are small, and gzip would cost more than the rest of a call.
		GrpcCompression: &client.GrpcCompressionNone{},
		// The default backs off to 10 s, which would be added to every restart.
		DialOptions: []grpc.DialOption{grpc.WithUserAgent(embedded.OwnAgent), grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{
				BaseDelay: 50 * time.Millisecond, Multiplier: 1.3, Jitter: 0.2, MaxDelay: time.Second,
			},
			MinConnectTimeout: 20 * time.Second,
		})},
	}
	return client.DialContext(ctx, options)
}

func unreachable(c cluster, err error) error {
	return fmt.Errorf("cannot reach %s: %w; check that it is up, and PAWL_TEMPORAL_ADDRESS, PAWL_TEMPORAL_TLS "+
		"and PAWL_TEMPORAL_API_KEY", c, err)
}

// Exports returns the shell lines that let `temporal` and `tctl` in. It starts the service if need be.
func Exports(h home.Home) (string, error) {
	r, err := ensureStaying(context.Background(), h)
	if err != nil {
		return "", err
	}
	target, err := r.target(h)
	if err != nil {
		return "", err
	}
	return target.exports(), nil
}

func (c cluster) exports() string {
	bearer := ""
	if c.APIKey != "" {
		bearer = "Bearer " + c.APIKey
	}
	var lines strings.Builder
	for _, v := range given([]variable{
		{"TEMPORAL_ADDRESS", c.Address}, {"TEMPORAL_NAMESPACE", c.Namespace},
		{"TEMPORAL_API_KEY", c.APIKey}, {"TEMPORAL_TLS", c.TLS},
		{"TEMPORAL_TLS_SERVER_CA_CERT_PATH", c.CA}, {"TEMPORAL_TLS_SERVER_NAME", c.ServerName},
		{"TEMPORAL_TLS_CLIENT_CERT_PATH", c.Cert}, {"TEMPORAL_TLS_CLIENT_KEY_PATH", c.Key},
		{"TEMPORAL_CLI_ADDRESS", c.Address}, {"TEMPORAL_CLI_NAMESPACE", c.Namespace}, {"TEMPORAL_CLI_AUTH", bearer},
		{"TEMPORAL_CLI_TLS_CA", c.CA}, {"TEMPORAL_CLI_TLS_SERVER_NAME", c.ServerName},
		{"TEMPORAL_CLI_TLS_CERT", c.Cert}, {"TEMPORAL_CLI_TLS_KEY", c.Key},
	}) {
		fmt.Fprintf(&lines, "export %s=%s\n", v.name, textutil.Quote(v.value))
	}
	return lines.String()
}

// identity names the worker in histories and in the Web UI.
func identity(host string) string { return fmt.Sprintf("pawl-%d@%s", os.Getpid(), host) }
