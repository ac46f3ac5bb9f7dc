package store

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/config"
)

func TestAFeatureKeepsTheFormatThatFindsItsTasks(t *testing.T) {
	root := t.TempDir()
	paths := []string{filepath.Join(root, "plan.md")}
	const steps = "# Plan\n\n## Steps\n\n### Step 1: Store\n\nText.\n\n### Step 2: Greet\n\nText.\n"
	require.NoError(t, os.WriteFile(paths[0], []byte(steps+"\n## Verification\n\n- [ ] Tests pass\n"), 0o600))
	begun, err := LoadPlan(paths, root, config.Settings{Format: "checklist"}, nil)
	require.NoError(t, err)
	spec := &Spec{Plan: begun, Known: Meet(nil, begun)}

	again, err := spec.LoadPlan(paths, root, nil)
	require.NoError(t, err)
	require.Equal(t, begun.Tasks, again.Tasks)

	require.NoError(t, os.WriteFile(paths[0], []byte(steps), 0o600))
	rewritten, err := spec.LoadPlan(paths, root, nil)
	require.NoError(t, err)
	require.Equal(t, "steps", rewritten.Format)
}
