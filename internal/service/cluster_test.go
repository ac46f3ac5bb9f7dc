package service

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/pawl/pawl/internal/service/embedded"
)

// useCluster starts a stand-in for a cluster and names it in the environment.
func useCluster(t *testing.T, s *standIn, options ...grpc.ServerOption) *grpc.Server {
	listener, port, err := embedded.Listen()
	require.NoError(t, err)
	server := s.serve(listener, options...)
	t.Cleanup(server.Stop)
	t.Setenv("PAWL_TEMPORAL_ADDRESS", embedded.Address(port))
	return server
}

func TestBadClusterSettingsNameTheVariable(t *testing.T) {
	const address = "PAWL_TEMPORAL_ADDRESS=cluster.invalid:7233"
	for want, environ := range map[string][]string{
		"give a host and port":      {"PAWL_TEMPORAL_ADDRESS=https://cluster.invalid"},
		"use true or false":         {address, "PAWL_TEMPORAL_TLS=maybe"},
		"unset one or the other":    {address, "PAWL_TEMPORAL_TLS=false", "PAWL_TEMPORAL_TLS_CA=ca.pem"},
		"set both or neither":       {address, "PAWL_TEMPORAL_TLS_CERT=cert.pem"},
		"read PAWL_TEMPORAL_TLS_CA": {address, "PAWL_TEMPORAL_TLS_CA=missing.pem"},
		"no PEM certificate":        {address, "PAWL_TEMPORAL_TLS_CA=" + os.DevNull},
	} {
		_, err := readCluster(environ)
		require.ErrorIs(t, err, ErrSettings)
		require.ErrorContains(t, err, want)
	}
	c, err := readCluster([]string{address, "PAWL_TEMPORAL_API_KEY=k"})
	require.NoError(t, err)
	require.Equal(t, "true", c.TLS, "a key is not sent in clear unless asked")
}

func TestAWorkerForAClusterWithMutualTLSAndAKey(t *testing.T) {
	h := newHome(t)
	source := httptest.NewTLSServer(nil)
	source.Close()
	pair := source.TLS.Certificates[0]
	private, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	for name, block := range map[string]*pem.Block{
		"cert.pem": {Type: "CERTIFICATE", Bytes: pair.Certificate[0]}, "key.pem": {Type: "PRIVATE KEY", Bytes: private},
	} {
		require.NoError(t, os.WriteFile(name, pem.EncodeToMemory(block), 0o600))
	}
	secure := credentials.NewTLS(&tls.Config{
		Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert,
	})
	useCluster(t, &standIn{key: "it's a secret", operator: true}, grpc.Creds(secure))
	for name, value := range map[string]string{
		"TLS_CA": "cert.pem", "TLS_CERT": "cert.pem", "TLS_KEY": "key.pem", "TLS_SERVER_NAME": "example.com",
		"API_KEY": "wrong", "UI": "https://ui.invalid/",
	} {
		t.Setenv(clusterPrefix+name, value)
	}
	_, err = Ensure(t.Context(), h)
	require.ErrorContains(t, err, "wrong key")

	t.Setenv("PAWL_TEMPORAL_API_KEY", "it's a secret")
	c, info, err := Connect(t.Context(), h)
	require.NoError(t, err)
	c.Close()
	require.True(t, info.External)
	require.Contains(t, notes(t, h), "indexed=true")
	saved, err := os.ReadFile(filepath.Join(h.Service(), "record.json"))
	require.NoError(t, err)
	require.NotContains(t, string(saved), "a secret")

	link, err := UIURL(h, "a/b", ToPrint)
	require.NoError(t, err)
	require.Equal(t, "https://ui.invalid/namespaces/default/workflows/a%2Fb", link)
	exports, err := Exports(h)
	require.NoError(t, err)
	echoed, err := exec.Command("sh", "-c", exports+`echo "$TEMPORAL_CLI_AUTH, $TEMPORAL_TLS"`).Output()
	require.NoError(t, err)
	require.Equal(t, "Bearer it's a secret, true\n", string(echoed))

	t.Setenv("PAWL_TEMPORAL_API_KEY", "")
	_, _, err = Connect(t.Context(), h)
	require.ErrorContains(t, err, "set PAWL_TEMPORAL_API_KEY")
}

func TestTheServiceStaysWithItsCluster(t *testing.T) {
	h := newHome(t)
	server := useCluster(t, &standIn{})
	t.Setenv("PAWL_TEMPORAL_NAMESPACE", "other")
	_, err := Ensure(t.Context(), h)
	require.ErrorContains(t, err, `no namespace "other"`)

	t.Setenv("PAWL_TEMPORAL_NAMESPACE", "")
	first := mustEnsure(t, h)
	require.Contains(t, notes(t, h), "indexed=false")
	t.Setenv("PAWL_TEMPORAL_NAMESPACE", "other")
	_, err = Ensure(t.Context(), h)
	require.ErrorContains(t, err, "run `pawl service stop` first")

	t.Setenv("PAWL_TEMPORAL_ADDRESS", "")
	require.Equal(t, first, mustEnsure(t, h))
	require.NoError(t, syscall.Kill(first.PID, syscall.SIGKILL))
	require.Eventually(t, func() bool { return !Status(h).Running }, patience, time.Millisecond)
	require.Equal(t, first.Address, mustEnsure(t, h).Address, "a crash must not move features to another Temporal")

	server.Stop()
	require.NoError(t, Stop(t.Context(), h))
	require.False(t, mustEnsure(t, h).External)
	require.NoError(t, Stop(t.Context(), h))
	t.Setenv("PAWL_TEMPORAL_ADDRESS", first.Address)
	_, err = Ensure(t.Context(), h)
	require.ErrorContains(t, err, "cannot reach Temporal at "+first.Address)
}
