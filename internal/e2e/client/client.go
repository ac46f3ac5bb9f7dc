// Package client proves that any Temporal client can start, query and steer a feature. Its tests use the Go SDK;
// internal/e2e/real takes `temporal` and `tctl` on the same Tour.
package client

import (
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
	sdk "go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"

	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

// Client is one way to reach Temporal. Inputs and payloads are JSON, and "" is none at all.
type Client interface {
	Start(id, input string)
	Send(id, name, payload string)
	Status(id string) workflows.Status
}

// Exports starts the rig's service and returns the variables of `pawl service env`.
func Exports(r *testutil.Fixture) map[string]string {
	r.T.Helper()
	var variables map[string]string
	require.NoError(r.T, json.Unmarshal([]byte(r.Pawl(0, "service", "env", "--json").Stdout), &variables))
	return variables
}

// Dial connects the SDK to the rig's service, with nothing but its Exports.
func Dial(r *testutil.Fixture) sdk.Client {
	r.T.Helper()
	variables := Exports(r)
	options := sdk.Options{HostPort: variables["TEMPORAL_ADDRESS"], Namespace: variables["TEMPORAL_NAMESPACE"],
		Logger:            sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		ConnectionOptions: sdk.ConnectionOptions{TLSDisabled: true}}
	if key := variables["TEMPORAL_API_KEY"]; key != "" {
		options.Credentials = sdk.NewAPIKeyStaticCredentials(key)
	}
	c, err := sdk.Dial(options)
	require.NoError(r.T, err)
	r.T.Cleanup(c.Close)
	return c
}

// Evaluated runs a program as a shell does after `eval "$(pawl service env)"`.
func Evaluated(r *testutil.Fixture, program string, args ...string) testutil.Outcome {
	script := `eval "$("$0" service env)" && exec "$@"`
	return r.Exec("sh", append([]string{"-c", script, r.Binary, program}, args...)...)
}

// JSON returns a value's JSON.
func JSON[T any](t testing.TB, value T) string {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}
