package upgrade

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	sdk "go.temporal.io/sdk/client"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	_ "modernc.org/sqlite"

	"github.com/pawl/pawl/internal/e2e/client"
)

var release = flag.String("record", "", "record the fixtures of this version, in place of any it has")

func recording(t *testing.T) {
	if *release == "" {
		t.Skip("`make record` runs this")
	}
	require.Regexp(t, `^\d[\w.+-]*$`, *release, "VERSION names a file")
}

func TestRecordHome(t *testing.T) {
	recording(t)
	r := found(t)
	leaveInMidFlight(r)
	key, err := os.ReadFile(r.Home + "/service/key")
	require.NoError(t, err)
	for _, name := range []string{"history.db", "visibility.db"} {
		compact(t, filepath.Join(r.Home, "temporal", "db", name))
	}
	archive := pack(t)
	require.False(t, bytes.Contains(archive, bytes.TrimSpace(key)), "the service's key is in the fixture")
	save(t, filepath.Join("testdata", *release+".tar.gz"), archive)
}

func TestRecordHistories(t *testing.T) {
	recording(t)
	r := found(t)
	tour(r)
	c, byType := client.Dial(r), map[string][]byte{}
	for _, run := range everyRun(t, c) {
		var recorded history.History
		events := c.GetWorkflowHistory(t.Context(), run.Execution.WorkflowId, run.Execution.RunId, false,
			enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			event, err := events.Next()
			require.NoError(t, err)
			recorded.Events = append(recorded.Events, event)
		}
		data, err := proto.Marshal(&recorded)
		require.NoError(t, err)
		require.NoError(t, proto.Unmarshal(anonymous(data), &recorded))
		line, err := protojson.Marshal(&recorded)
		require.NoError(t, err)
		byType[run.Type.Name] = append(append(byType[run.Type.Name], line...), '\n')
	}
	dir := filepath.Join("..", "..", "..", "workflows", "testdata", "histories", *release)
	require.NoError(t, os.RemoveAll(dir))
	for name, lines := range byType {
		save(t, filepath.Join(dir, name+".jsonl.gz"), lines)
	}
}

// everyRun lists the runs of all workflows, once the list, which lags, shows only Reservations open and stays so.
func everyRun(t *testing.T, c sdk.Client) []*workflow.WorkflowExecutionInfo {
	for count, deadline := 0, time.Now().Add(time.Minute); ; time.Sleep(time.Second) {
		all, err := c.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{PageSize: 1000})
		require.NoError(t, err)
		require.Empty(t, all.NextPageToken)
		open, err := c.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{
			Query: "ExecutionStatus = 'Running' AND WorkflowType != 'Reservations'"})
		require.NoError(t, err)
		if len(open.Executions) == 0 && len(all.Executions) == count {
			return all.Executions
		}
		require.True(t, time.Now().Before(deadline), "still open: %v", open.Executions)
		count = len(all.Executions)
	}
}

var (
	machine, _ = os.Hostname()
	// named finds this machine's name where the SDK puts it: in a client's identity and a sticky queue's name.
	named = regexp.MustCompile(fmt.Sprintf(`\d@%s@|%[1]s:[0-9a-f]{8}-`, regexp.QuoteMeta(machine)))
)

// anonymous blanks this machine's name. The length stays, so that encoded messages stay whole.
func anonymous(data []byte) []byte {
	return named.ReplaceAllFunc(data, func(match []byte) []byte {
		return bytes.Replace(match, []byte(machine), bytes.Repeat([]byte("x"), len(machine)), 1)
	})
}

// compact makes a database anonymous, and folds its log into it.
func compact(t *testing.T, path string) {
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	defer db.Close()
	for _, name := range column(t, db, `SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND c.type LIKE '%B%'`) { // BLOB and BINARY
		table, field, _ := strings.Cut(string(name), ".")
		for _, blob := range column(t, db, fmt.Sprintf("SELECT %s FROM %s", field, table)) {
			if blank := anonymous(blob); !bytes.Equal(blank, blob) {
				_, err := db.Exec(fmt.Sprintf("UPDATE %s SET %s = ? WHERE %[2]s = ?", table, field), blank, blob)
				require.NoError(t, err)
			}
		}
	}
	_, err = db.Exec("VACUUM")
	require.NoError(t, err)
}

func column(t *testing.T, db *sql.DB, query string) [][]byte {
	rows, err := db.Query(query)
	require.NoError(t, err)
	defer rows.Close()
	var values [][]byte
	for rows.Next() {
		var value []byte
		require.NoError(t, rows.Scan(&value))
		values = append(values, value)
	}
	require.NoError(t, rows.Err())
	return values
}

func save(t *testing.T, path string, data []byte) {
	if at := named.FindIndex(data); at != nil {
		t.Fatalf("%s would name this machine: %q", path, data[max(0, at[0]-80):at[1]])
	}
	var zipped bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&zipped, gzip.BestCompression)
	require.NoError(t, err)
	_, err = zipper.Write(data)
	require.NoError(t, err)
	require.NoError(t, zipper.Close())
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, zipped.Bytes(), 0o644))
}
