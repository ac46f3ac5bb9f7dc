package branch_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/steptest"
)

func TestUndoLeavesTheAuthorsTicksInABacklogTask(t *testing.T) {
	t.Parallel()
	const open = "## Acceptance Criteria\n- [ ] #1 It is deep\n- [x] #2 The place is chosen\n"
	x := steptest.New(t)
	path := filepath.Join(x.Repo, "backlog", "tasks", "task-1.md") // untracked, so git cannot restore it
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte("---\nid: task-1\ntitle: Dig\nstatus: To Do\n---\n"+open), 0o644))
	text := func() string {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(data)
	}
	x.Request.Plans = []string{"backlog"}
	x.Open()
	work := land(x, "task-1", "edit")
	require.Contains(t, text(), "[x] #1")
	x.Request.Round++
	x.Open() // as undo does to a feature that has ended
	require.True(t, x.Feature().Spec.Plan.Tasks[0].Criteria[0].Done)

	require.Empty(t, steptest.Twice(x, branch.Undo, branch.Removal{Task: "task-1", Approved: work.Commit}).Refusal)

	require.Contains(t, text(), "status: To Do\n---\n"+open)
}
