//go:build real

// Command temporalserver is a Temporal server on PostgreSQL, for tests. It runs all four services with Temporal's
// default settings, and none of the tuning of pawl's embedded server. It creates its tables if there are none.
package main

import (
	"flag"
	"fmt"
	"io/fs"
	"log"
	"net"
	"strconv"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	serverlog "go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/schema"
	v12 "go.temporal.io/server/schema/postgresql/v12"
	"go.temporal.io/server/temporal"
)

var services = []primitives.ServiceName{
	primitives.FrontendService, primitives.HistoryService, primitives.MatchingService, primitives.WorkerService,
}

func main() {
	database := flag.String("postgres", "", "the address of PostgreSQL, with the databases temporal and visibility")
	if flag.Parse(); *database == "" || flag.NArg() != len(services) {
		log.Fatalf("usage: temporalserver -postgres ADDRESS PORT...; one loopback port each for %v", services)
	}
	if err := serve(*database, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func serve(database string, ports []string) error {
	logger := serverlog.NewZapLogger(serverlog.BuildZapLogger(serverlog.Config{Level: "error"}))
	stores := map[string]config.DataStore{}
	for name, version := range map[string]string{"temporal": v12.Version, "visibility": v12.VisibilityVersion} {
		store := &config.SQL{PluginName: postgresql.PluginName, User: "temporal", DatabaseName: name,
			ConnectAddr: database, ConnectProtocol: "tcp", MaxConns: 8}
		if err := prepare(store, version, logger); err != nil {
			return fmt.Errorf("cannot prepare the database %s: %w", name, err)
		}
		stores[name] = config.DataStore{SQL: store}
	}
	hosts, listeners := map[primitives.ServiceName]static.Hosts{}, map[string]config.Service{}
	for i, name := range services {
		port, err := strconv.Atoi(ports[i])
		if err != nil {
			return err
		}
		hosts[name] = static.SingleLocalHost(net.JoinHostPort("127.0.0.1", ports[i]))
		listeners[string(name)] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: "127.0.0.1"}}
	}
	frontend := hosts[primitives.FrontendService].Self
	server, err := temporal.NewServer(
		temporal.WithConfig(&config.Config{
			Services:     listeners,
			PublicClient: config.PublicClient{HostPort: frontend},
			Persistence: config.Persistence{NumHistoryShards: 4, DefaultStore: "temporal", VisibilityStore: "visibility",
				DataStores: stores},
			ClusterMetadata: &cluster.Config{FailoverVersionIncrement: 10, MasterClusterName: "active",
				CurrentClusterName: "active", ClusterInformation: map[string]cluster.ClusterInformation{
					"active": {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend}}},
		}),
		temporal.ForServices(temporal.DefaultServices),
		temporal.WithStaticHosts(hosts),
		// The version check would report to Temporal's vendor.
		temporal.WithDynamicConfigClient(dynamicconfig.StaticClient{dynamicconfig.EnableServerVersionCheck.Key(): false}),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithLogger(logger),
		temporal.InterruptOn(temporal.InterruptCh()),
	)
	if err != nil {
		return err
	}
	return server.Start()
}

// prepare gives an empty database the server's own schema.
func prepare(store *config.SQL, version string, logger serverlog.Logger) error {
	db, err := sql.NewSQLAdminDB(sqlplugin.DbKindUnknown, store, resolver.NewNoopResolver(), logger,
		metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	defer db.Close()
	if tables, err := db.ListTables(store.DatabaseName); err != nil || len(tables) > 0 {
		return err
	}
	statements, err := fs.ReadFile(schema.Assets(), "postgresql/v12/"+store.DatabaseName+"/schema.sql")
	if err != nil {
		return err
	}
	if err := db.Exec(string(statements)); err != nil {
		return err
	}
	if err := db.CreateSchemaVersionTables(); err != nil {
		return err
	}
	return db.UpdateSchemaVersion(store.DatabaseName, version, version)
}
