package plan

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const phxDemo = "## Phase 1: A [PENDING]\n\n- [ ] [P1-T1][ecto][security] Preload the orders\n- [ ] " +
	"[P1-T2][direct] Rename it\n"

func TestPhxContext(t *testing.T) {
	root := repoWith(t, ".claude/plans/shop/plan.md", phxDemo,
		".claude/solutions/db/missing-preload.md", "", ".claude/solutions/ui/modal-focus.md", "")
	p := planAt(t, root, ".claude/plans/shop/plan.md")
	require.Equal(t, []string{root + "/.claude/plans/shop/scratchpad.md"}, p.Context)
	require.Equal(t, "Phase 1: A", p.Phases[0].Name)
	require.Equal(t, "ecto", p.Tasks[0].Concern)
	require.Contains(t, p.Tasks[0].Guidance, "migrations")
	require.Contains(t, p.Tasks[0].Guidance, "authorize")
	require.Equal(t, []string{root + "/.claude/solutions/db/missing-preload.md"}, p.Tasks[0].Pointers)
	require.Empty(t, p.Tasks[1].Pointers)
}

func TestPhxJournalsOnlyGrow(t *testing.T) {
	root := repoWith(t, "shop/plan.md", phxDemo, "shop/scratchpad.md", "Mine.\r\nKeep")
	save := func(progress Progress) map[string]string {
		return saveProgress(t, planAt(t, root, "shop/plan.md"), progress)
	}
	first := Iteration{Number: 1, Started: noon, Ended: noon, Note: "used a join", Failure: "mix test: exit 1"}
	progress := Progress{
		Tasks: []Mark{{ID: "P1-T1", State: Blocked, At: noon, Note: "still red", Iterations: []Iteration{first}}},
		Stops: []Stop{{At: noon, Total: 2, Blockers: []string{"P1-T1"}, Next: "P1-T2",
			NextTitle: "Rename it", Decisions: []string{"no cache", "no cache"}}},
	}
	blocked := save(progress)
	require.True(t,
		strings.HasPrefix(blocked["scratchpad.md"], "Mine.\r\nKeep\r\n\r\n### [12:05] DEAD-END: P1-T1 Preload"))
	for _, want := range []string{"used a join", "exit 1", "### [12:05] HANDOFF: shop",
		"- Status: 0/2 tasks done\r\n- Blockers: P1-T1\r\n- Next: P1-T2 Rename it\r\n- Key decisions: no cache\r\n"} {
		require.Contains(t, blocked["scratchpad.md"], want)
	}
	require.Contains(t, blocked["progress.md"], "BLOCKER: P1-T1")
	require.True(t, planAt(t, root, "shop/plan.md").Tasks[0].Blocked)
	require.Equal(t, blocked, save(progress))

	later := noon.Add(time.Hour)
	progress.Tasks[0] = Mark{ID: "P1-T1", State: Done, At: later, Note: "preloaded", Files: []string{"lib/a.ex"},
		Checks: []string{"mix test"}, Iterations: []Iteration{first, {Number: 2, Started: later}}}
	done := save(progress)
	require.Equal(t, blocked["scratchpad.md"], done["scratchpad.md"])
	added, kept := strings.CutPrefix(done["progress.md"], blocked["progress.md"])
	require.True(t, kept)
	require.Equal(t, 1, strings.Count(added, "Started: P1-T1"))
	require.Contains(t, added, "- Note: preloaded\n- Files: lib/a.ex\n- Checks passed: mix test\n")

	require.Equal(t, phxDemo, save(Progress{Tasks: []Mark{{ID: "P1-T1", State: Pending}}})["plan.md"], "undone")
}

func TestThoughtsPhase(t *testing.T) {
	const name = "thoughts/shared/plans/2026-01-05-eng-7-greet.md"
	root := repoWith(t, name, `# Greeting
## Phase 1: Greet
### Tests First (Red)
**File**: ´src/greet_test.go´
### Implementation (Green)
### Success Criteria:
#### Automated Verification:
- [ ] Tests pass: ´sh ./check.sh´
- [ ] Builds: ´builder compile --all´ (slow)
- [ ] ´Greet´ is exported from ´src/api.go´
- [ ] ´grep -r hello src´ finds nothing
- Lints: ´make lint´
#### Manual Verification:
- [ ] ´make demo´ looks right
## Phase 2: Rest
`)
	p := planAt(t, root, name)
	task := p.Tasks[0]
	require.Equal(t, "ENG-7", p.Ticket)
	require.Equal(t, []string{"code", "security", "tests", "types"}, p.Implies.Review)
	require.Equal(t, []string{"sh ./check.sh", "builder compile --all", "make lint"}, task.Checks)
	require.Equal(t, "builder compile --all", task.Criteria[1].Command)
	require.Equal(t, []string{"src/greet_test.go"}, task.Files, "a check's script must stay protected")
	require.Equal(t, []string{"`grep -r hello src` finds nothing", "`make demo` looks right"}, task.Manual())
	require.True(t, task.TestFirst)
	require.False(t, p.Tasks[1].TestFirst)

	files, err := Render(p, Progress{Tasks: []Mark{{ID: "P1", State: Running, Iterations: []Iteration{
		{Number: 1, Ended: noon, Handoff: &Handoff{Done: "the test", Remaining: "the code"}}, {Number: 2},
	}}}})
	require.NoError(t, err)
	require.Len(t, files, 2)
	require.Equal(t, filepath.Join(root, "thoughts/shared/handoffs/ENG-7/2026-03-04_12-05-00_ENG-7_P1-1.md"),
		files[1].Path)
	require.Contains(t, string(files[1].Data), "## Remaining\n\nthe code\n")
}
