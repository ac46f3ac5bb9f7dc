package temporalserver

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	schema "go.temporal.io/server/schema/sqlite"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/pawl/pawl/internal/service/embedded"
)

// retention is how long a closed workflow stays visible.
const retention = 90 * 24 * time.Hour

// logged opens a database that a power cut leaves whole. Under "normal", a commit is safe only once its log is synced.
func logged(path, synchronous string) *config.SQL {
	return database(path, map[string]string{
		"mode": "rw", "journal_mode": "wal", "synchronous": synchronous, "busy_timeout": "10000",
	})
}

// syncBeforeReply syncs a database's log before the server answers any call. So whatever a client or a worker has been
// told survives a power cut, at a fifth of the waits that a sync after each commit would cost.
func syncBeforeReply(database string) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		reply, err := handler(ctx, request)
		if unsynced := syncFile(database + "-wal"); unsynced != nil && !errors.Is(unsynced, os.ErrNotExist) {
			return nil, serviceerror.NewUnavailable("cannot save Temporal's data: " + unsynced.Error())
		}
		return reply, err
	}
}

// syncFile is the call that SQLite itself makes. File.Sync on macOS would flush the whole drive.
func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return syscall.Fsync(int(file.Fd()))
}

func database(path string, attributes map[string]string) *config.SQL {
	return &config.SQL{PluginName: sqlite.PluginName, DatabaseName: uriPath(path), ConnectAttributes: attributes}
}

// uriPath escapes a path for a file: URI, where "?", "#" and "%" have meanings.
func uriPath(path string) string { return (&url.URL{Path: path}).EscapedPath() }

// createDatabases writes both databases, with the namespace in place so that the first start need not wait for it.
func createDatabases(dir string, searchAttributes []string) error {
	// Temporal never closes a database, and reuses the connection for the same name. So this one is only a pattern.
	pattern := filepath.Join(dir, rand.Text())
	defer os.Remove(pattern)
	scratch := database(pattern, map[string]string{"mode": "rwc", "journal_mode": "off", "synchronous": "off"})
	if err := schema.SetupSchema(scratch); err != nil {
		return err
	}
	attributes := map[string]enums.IndexedValueType{}
	for _, name := range searchAttributes {
		attributes[name] = enums.INDEXED_VALUE_TYPE_KEYWORD
	}
	namespace, err := schema.NewNamespaceConfig(clusterName, embedded.Namespace, false, attributes)
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = durationpb.New(retention)
	if err := schema.CreateNamespaces(scratch, namespace); err != nil {
		return err
	}
	content, err := os.ReadFile(pattern)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, historyFile), content, 0o600),
		os.WriteFile(filepath.Join(dir, visibilityFile), content, 0o600),
	)
}

// inspect opens an existing database while the server is not running.
func inspect(path string) (*sql.DB, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	return sql.Open("sqlite", "file:"+uriPath(path)+"?mode=rw&_pragma=busy_timeout(10000)")
}

// verify checks that the file is a Temporal database. The pragma, if there is one, reads all of it.
func verify(ctx context.Context, path string, pragma string) error {
	db, err := inspect(path)
	if err != nil {
		return err
	}
	defer db.Close()
	var namespaces int
	if err := db.QueryRowContext(ctx, "SELECT count(*) FROM namespaces").Scan(&namespaces); err != nil || pragma == "" {
		return err
	}
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA "+pragma+"(1)").Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	return fmt.Errorf("%w: %s", errDamaged, verdict)
}
