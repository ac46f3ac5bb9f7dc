package plan_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/plan"
)

func TestKeepProse(t *testing.T) {
	const base = "# Tool\n\nIt digs.\n\n### Task 1: Dig\n- [ ] Mark it out\n- [ ] Manual: check the edges\n\n" +
		"### Task 2: Sow\n- [ ] Sow\n\n## Validation Commands\n- `go test ./...`\n"
	change := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(base) }
	prose := change("It digs.", "It digs deep.")
	for name, c := range map[string]struct {
		edited, want string
		whole        bool
	}{
		"prose":             {prose, prose, true},
		"ticks":             {change("[ ]", "[x]"), base, true},
		"ticks and prose":   {change("[ ]", "[x]", "It digs.", "It digs deep."), prose, true},
		"a removed task":    {change("### Task 2: Sow\n- [ ] Sow\n", "", "It digs.", "It digs deep."), prose, false},
		"a lost criterion":  {change("- [ ] Manual: check the edges\n", ""), base, false},
		"a task struck out": {change("Task 2: Sow", "Task 2: Sow (SKIPPED)"), base, false},
		"a dropped check":   {change("- `go test ./...`\n", ""), base, false},
		"a new task": {change("## Validation", "### Task 3: Weed\n- [ ] Weed\n\n## Validation"),
			change("## Validation", "### Task 3: Weed\n- [ ] Weed\n\n## Validation"), true},
	} {
		path := filepath.Join(t.TempDir(), "plan.md")
		got, whole := plan.KeepProse(base, c.edited, func(text string) (*plan.Plan, error) {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			return plan.Load([]string{path}, plan.Options{})
		})
		assert.Equal(t, c.want, got, name)
		assert.Equal(t, c.whole, whole, name)
	}
}
