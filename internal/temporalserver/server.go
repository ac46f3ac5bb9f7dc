// Package temporalserver runs the real Temporal server, on SQLite, and its Web UI inside this process.
package temporalserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"

	"github.com/pawl/pawl/internal/service/embedded"
)

const clusterName = "active"

// Start starts Temporal's frontend, history and matching services and returns when they can take work.
// It opens three loopback ports: o.Port, which needs o.Key, and two that need a certificate held only in memory.
func Start(ctx context.Context, o embedded.Options) (embedded.Server, error) {
	data, err := openData(ctx, o.Dir, o.SearchAttributes)
	if err != nil {
		return embedded.Server{}, err
	}
	server, err := serve(o, data)
	if err != nil {
		data.close()
		return embedded.Server{}, fmt.Errorf("cannot start the embedded Temporal server on %s: %w", o.Dir, err)
	}
	return server, nil
}

func serve(o embedded.Options, data *data) (embedded.Server, error) {
	log := newLogger(o.Log)
	log.damaged = sync.OnceFunc(func() {
		data.suspect()
		o.Fail(errors.New("a database is damaged; the next start sets it aside"))
	})
	if data.replaced != nil {
		o.Log.Warn("the damaged databases were set aside; `pawl run` takes each feature up from its branch", "cause", data.replaced.Error())
	}
	options, err := serverOptions(o, data)
	if err != nil {
		return embedded.Server{}, err
	}
	restore := hideVariable("OTEL_TRACES_EXPORTER")
	server, err := temporal.NewServer(append(options, temporal.WithLogger(log))...)
	restore()
	if err != nil {
		return embedded.Server{}, err
	}
	if err := server.Start(); err != nil {
		return embedded.Server{}, err
	}
	stop := func(ctx context.Context) {
		log.mute()
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			_ = server.Stop() // nothing is left to save
			data.close()
		}()
		select {
		case <-stopped:
		case <-ctx.Done():
		}
	}
	return embedded.Server{UI: newUI(embedded.Address(o.Port), o.Key, o.UIPath), Stop: stop}, nil
}

// serverOptions leave out the membership protocol, with its ports and its stale rows after a crash, by naming the
// hosts. They also leave out the system worker, the HTTP API, pprof and the metrics port.
func serverOptions(o embedded.Options, data *data) ([]temporal.ServerOption, error) {
	ports := map[primitives.ServiceName]int{primitives.FrontendService: o.Port}
	for _, name := range []primitives.ServiceName{primitives.HistoryService, primitives.MatchingService} {
		for ports[name] == 0 || ports[name] == o.Port {
			listener, port, err := embedded.Listen()
			if err != nil {
				return nil, err
			}
			defer listener.Close()
			ports[name] = port
		}
	}
	// Temporal wants an address even for the service that is not run.
	hosts := map[primitives.ServiceName]static.Hosts{primitives.WorkerService: {All: []string{embedded.Address(0)}}}
	services := map[string]config.Service{}
	var names []string
	for name, port := range ports {
		hosts[name] = static.SingleLocalHost(embedded.Address(port))
		services[string(name)] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: embedded.Loopback}}
		names = append(names, string(name))
	}
	internode, err := newInternodeTLS()
	if err != nil {
		return nil, err
	}
	key := keyCheck(o.Key)
	return []temporal.ServerOption{
		temporal.WithConfig(staticConfig(embedded.Address(o.Port), services, data)),
		temporal.ForServices(names),
		temporal.WithStaticHosts(hosts),
		temporal.WithDynamicConfigClient(tuning()),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithTLSConfigFactory(internode),
		temporal.WithAuthorizer(key),
		temporal.WithChainedFrontendGrpcInterceptors(noteGuests(o.Guest), syncBeforeReply(data.path(historyFile))),
		temporal.WithClaimMapper(key.mapper),
		temporal.WithClientFactoryProvider(selfClients{address: embedded.Address(o.Port), key: o.Key}),
	}, nil
}

func staticConfig(address string, services map[string]config.Service, data *data) *config.Config {
	return &config.Config{
		Services:     services,
		PublicClient: config.PublicClient{HostPort: address},
		Persistence: config.Persistence{
			NumHistoryShards: 1,
			DefaultStore:     historyFile,
			VisibilityStore:  visibilityFile,
			DataStores: map[string]config.DataStore{
				historyFile:    {SQL: logged(data.path(historyFile), "normal")},
				visibilityFile: {SQL: logged(data.path(visibilityFile), "full")},
			},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: address},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
	}
}

// hideVariable unsets a variable that the user meant for other programs. Temporal would send traces by
// OTEL_TRACES_EXPORTER, or refuse to start over an exporter that it lacks.
func hideVariable(name string) (restore func()) {
	value, set := os.LookupEnv(name)
	if !set {
		return func() {}
	}
	_ = os.Unsetenv(name) // these fail only for a bad name
	return func() { _ = os.Setenv(name, value) }
}
