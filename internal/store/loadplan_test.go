package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/plan"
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

func TestAFeatureKeepsEveryBoxThatWasItsTask(t *testing.T) {
	root := t.TempDir()
	paths := []string{filepath.Join(root, "plan.md")}
	const story = "# Story\n\n## Definition of Ready\n\n- [ ] Agree\n\n## Tasks / Subtasks\n\n- [ ] Store\n- [ ] Greet\n"
	require.NoError(t, os.WriteFile(paths[0], []byte(story), 0o600))
	for everyBox, first := range map[bool]string{true: "Agree", false: "Store"} {
		begun, err := plan.Load(paths, plan.Options{Root: root, EveryBox: everyBox})
		require.NoError(t, err)
		spec := &Spec{Plan: begun, Known: Meet(nil, begun)}
		again, err := spec.LoadPlan(paths, root, nil)
		require.NoError(t, err)
		require.Equal(t, begun.Tasks, again.Tasks)
		files, err := plan.Render(begun, plan.Progress{Tasks: []plan.Mark{{ID: "T1", State: plan.Done}}})
		require.NoError(t, err)
		require.Equal(t, strings.Replace(story, "[ ] "+first, "[x] "+first, 1), string(files[0].Data))
	}
}
