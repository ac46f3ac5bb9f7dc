package temporalserver

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"math/big"
	"strings"
	"time"

	"go.temporal.io/server/client"
	"go.temporal.io/server/common"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/log/tag"
	"go.temporal.io/server/common/membership"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/rpc"
	"go.temporal.io/server/common/rpc/encryption"
	"go.temporal.io/server/common/testing/testhooks"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/pawl/pawl/internal/service/embedded"
)

// keyCheck guards the frontend. Unlike Temporal's default authorizer it exempts no call, health checks included.
type keyCheck string

func (k keyCheck) mapper(*config.Config) authorization.ClaimMapper { return k }

func (k keyCheck) GetClaims(info *authorization.AuthInfo) (*authorization.Claims, error) {
	if subtle.ConstantTimeCompare([]byte(info.AuthToken), []byte("Bearer "+k)) != 1 {
		return &authorization.Claims{}, nil
	}
	return &authorization.Claims{System: authorization.RoleAdmin}, nil
}

func (keyCheck) Authorize(
	_ context.Context, claims *authorization.Claims, _ *authorization.CallTarget,
) (authorization.Result, error) {
	if claims == nil || claims.System != authorization.RoleAdmin {
		return authorization.Result{
			Decision: authorization.DecisionDeny,
			Reason:   `this server needs pawl's key, which is new at each start: run eval "$(pawl service env)"`,
		}, nil
	}
	return authorization.Result{Decision: authorization.DecisionAllow}, nil
}

// bearer puts the key on each call of a plain loopback connection.
type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }

func dialFrontend(address, key string) (*grpc.ClientConn, error) {
	return rpc.Dial(address, nil, log.NewNoopLogger(), metrics.NoopMetricsHandler,
		grpc.WithPerRPCCredentials(bearer(key)), grpc.WithUserAgent(embedded.OwnAgent))
}

// selfClients gives the key to the calls that the server makes to its own frontend, as when it adds a search attribute.
type selfClients struct{ address, key string }

func (s selfClients) NewFactory(
	connections common.RPCFactory, monitor membership.Monitor, handler metrics.Handler,
	settings *dynamicconfig.Collection, hooks testhooks.TestHooks, shards int32, logger, throttled log.Logger,
) client.Factory {
	keyed := keyedConnections{RPCFactory: connections, self: s, logger: logger}
	return client.NewFactoryProvider().NewFactory(keyed, monitor, handler, settings, hooks, shards, logger, throttled)
}

type keyedConnections struct {
	common.RPCFactory
	self   selfClients
	logger log.Logger
}

func (k keyedConnections) CreateLocalFrontendGRPCConnection() *grpc.ClientConn {
	conn, err := dialFrontend(k.self.address, k.self.key)
	if err != nil {
		k.logger.Fatal("cannot connect to the frontend", tag.Error(err))
	}
	return conn
}

// internodeTLS guards history and matching, which have no authorizer. Both ends of a connection must show one
// certificate that is made at each start and never leaves this process.
type internodeTLS struct{ config *tls.Config }

func newInternodeTLS() (internodeTLS, error) {
	const name = "pawl-internode"
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return internodeTLS{}, err
	}
	// It dies with the process, so its dates only have to survive a wrong clock.
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{name},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return internodeTLS{}, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return internodeTLS{}, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return internodeTLS{&tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		RootCAs:      trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
		ServerName: name, MinVersion: tls.VersionTLS13,
	}}, nil
}

func (t internodeTLS) GetInternodeServerConfig() (*tls.Config, error)         { return t.config.Clone(), nil }
func (t internodeTLS) GetInternodeClientConfig() (*tls.Config, error)         { return t.config.Clone(), nil }
func (internodeTLS) GetFrontendServerConfig() (*tls.Config, error)            { return nil, nil }
func (internodeTLS) GetFrontendClientConfig() (*tls.Config, error)            { return nil, nil }
func (internodeTLS) GetRemoteClusterClientConfig(string) (*tls.Config, error) { return nil, nil }

func (internodeTLS) GetExpiringCerts(time.Duration) (expiring, expired encryption.CertExpirationMap, err error) {
	return nil, nil, nil
}

// noteGuests reports the calls that come from other programs than pawl.
func noteGuests(note func()) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		if agent := metadata.ValueFromIncomingContext(ctx, "user-agent"); note != nil && !strings.HasPrefix(strings.Join(agent, ""), embedded.OwnAgent) {
			note()
		}
		return handler(ctx, request)
	}
}
