package workflows

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// recorded returns the files of a workflow type's histories, one for each release that has any.
func recorded(t *testing.T, kind string) []string {
	paths, err := filepath.Glob(filepath.Join("testdata", "histories", "*", kind+".jsonl.gz"))
	require.NoError(t, err)
	require.NotEmpty(t, paths, "no history of %s is recorded; `make record` records them", kind)
	return paths
}

// histories reads a file that has one run's history on each line.
func histories(t *testing.T, path string) []*history.History {
	zipped, err := os.ReadFile(path)
	require.NoError(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	require.NoError(t, err)
	lines, err := io.ReadAll(reader)
	require.NoError(t, err)
	var all []*history.History
	for line := range bytes.Lines(lines) {
		one, err := client.HistoryFromJSON(bytes.NewReader(line), client.HistoryJSONOptions{})
		require.NoError(t, err)
		all = append(all, one)
	}
	require.NotEmpty(t, all, path)
	return all
}

func newReplayer(t *testing.T) worker.WorkflowReplayer {
	options := worker.WorkflowReplayerOptions{DisableDeadlockDetection: true}
	replayer, err := worker.NewWorkflowReplayerWithOptions(options)
	require.NoError(t, err)
	return replayer
}

func executionOf(h *history.History) workflow.Execution {
	started := h.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
	return workflow.Execution{ID: started.GetWorkflowId(), RunID: started.GetOriginalExecutionRunId()}
}

func replay(replayer worker.WorkflowReplayer, h *history.History) error {
	return replayer.ReplayWorkflowHistoryWithOptions(silent, h,
		worker.ReplayWorkflowHistoryOptions{OriginalExecution: executionOf(h)})
}

func TestReplay(t *testing.T) {
	replayer := newReplayer(t)
	RegisterWorkflows(replayer)
	for _, path := range recorded(t, "*") {
		t.Run(filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path), func(t *testing.T) {
			for _, h := range histories(t, path) {
				assert.NoError(t, replay(replayer, h), "%v would break on an upgrade: put the change behind "+
					"workflow.GetVersion, or if this version is unreleased, run `make record`", executionOf(h))
			}
		})
	}
}

// kinds collects the names of workflow types.
type kinds []string

func (k *kinds) RegisterWorkflow(fn any) {
	name := runtime.FuncForPC(reflect.ValueOf(fn).Pointer()).Name()
	*k = append(*k, name[strings.LastIndex(name, ".")+1:])
}

func TestReplayCoversEveryWorkflow(t *testing.T) {
	var all kinds
	RegisterWorkflows(&all)
	require.Contains(t, all, FeatureType)
	for _, kind := range all {
		recorded(t, kind)
	}
}

func TestReplayNoticesAChangedWorkflow(t *testing.T) {
	replayer := newReplayer(t)
	replayer.RegisterWorkflowWithOptions(func(ctx workflow.Context, in MergeInput) (MergeResult, error) {
		if err := workflow.Sleep(ctx, time.Second); err != nil {
			return MergeResult{}, err
		}
		return Merge(ctx, in)
	}, workflow.RegisterOptions{Name: MergeType})
	assert.ErrorContains(t, replay(replayer, histories(t, recorded(t, MergeType)[0])[0]), "TMPRL1100")
}
