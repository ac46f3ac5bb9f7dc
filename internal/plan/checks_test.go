package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const wipe = "alembic downgrade -1"

// plansWithAWipe give it in each format, with the text that shows its box open, if it has one, and ticked.
var plansWithAWipe = map[string]struct{ path, file, text, open, ticked string }{
	"checklist": {file: "a.md", text: "- [ ] Migrate\n  - [ ] ´" + wipe + "´ succeeds\n",
		open: "[ ] ´alembic", ticked: "[x] ´alembic"},
	"speckit": {file: "a.md", text: "- [ ] T001 Migrate\n  - [ ] Verify: " + wipe + "\n",
		open: "[ ] Verify", ticked: "[x] Verify"},
	"phx": {file: "a.md", text: "- [ ] [P1-T1] Migrate\n  - Done when:\n    - [ ] ´" + wipe + "´\n",
		open: "[ ] ´alembic", ticked: "[x] ´alembic"},
	"headings": {file: "a.md", text: "## Task 1: Migrate\n### Validation Commands\n- [ ] ´" + wipe + "´\n",
		open: "[ ] ´alembic", ticked: "[x] ´alembic"},
	"for every task": {file: "a.md", text: "## Validation Commands\n- ´" + wipe + "´\n### Task 1: a\n- [ ] s\n"},
	"thoughts": {file: "a.md", text: "## Phase 1: a\n### Automated Verification\n- [ ] Rolls back with ´" + wipe + "´\n",
		open: "[ ] Rolls", ticked: "[x] Rolls"},
	"a fence below a box": {file: "a.md",
		text: "## Phase 1: a\n### Automated Verification\n- [ ] Rolls back:\n´´´sh\n" + wipe + "\n´´´\n",
		open: "[ ] Rolls", ticked: "[x] Rolls"},
	"prd": {file: "prd.json",
		text: `{"userStories":[{"title":"a","criteria":[{"text":"b","testCommand":"` + wipe + `","done":false}]}]}`,
		open: `"done":false`, ticked: `"done":true`},
	"a quality gate": {file: "prd.json", text: `{"qualityGates":["` + wipe + `"],"userStories":[{"title":"a"}]}`},
	"stories": {file: "stories/US-1/status.json",
		text: `{"story_id":"US-1","criteria":[{"text":"b","command":"` + wipe + `","done":false}]}`,
		open: `"done":false`, ticked: `"done":true`},
	"beads": {file: "a.jsonl", text: `{"id":"a","title":"a","status":"open","description":"Verify: ` + wipe + `"}`},
	"gated": {path: "plan.yaml", file: "phases/a/tasks/a.md", text: "---\nverify_commands: [" + wipe + "]\n---\n# a\n"},
}

func TestWhatMayDoMoreThanVerifyIsLeftToAPersonInEveryFormat(t *testing.T) {
	for name, c := range plansWithAWipe {
		t.Run(name, func(t *testing.T) {
			load := func(allow ...string) *Plan {
				root := repoWith(t, c.file, c.text, "plan.yaml", "phases: [a]\n")
				path := filepath.Join(root, c.file)
				if c.path != "" {
					path = filepath.Join(root, c.path)
				}
				p, err := Load([]string{path}, Options{Root: root, Allow: allow})
				require.NoError(t, err)
				return p
			}
			finished := func(p *Plan, confirmed bool) string {
				mark := Mark{ID: p.Tasks[0].ID, State: Done, Confirmed: confirmed}
				return saveProgress(t, p, Progress{Tasks: []Mark{mark}})[filepath.Base(c.file)]
			}
			p := load()
			assert.Empty(t, slices.Concat(p.Checks, p.Tasks[0].Checks))
			require.Len(t, p.Tasks[0].Manual(), 1)
			assert.Contains(t, p.Tasks[0].Manual()[0], wipe)
			assert.Contains(t, p.Warnings[0], "--allow-check '"+wipe+"'")
			assert.Contains(t, finished(p, false), c.open)
			again := planAt(t, "", p.Paths...)
			assert.True(t, again.Tasks[0].Done, "the open box holds the task up")
			assert.Contains(t, finished(again, true), c.ticked)

			p = load(wipe)
			assert.Equal(t, []string{wipe}, slices.Concat(p.Checks, p.Tasks[0].Checks))
			assert.Empty(t, p.Tasks[0].Manual())
			assert.Empty(t, p.Warnings)
			assert.Contains(t, finished(p, false), c.ticked)
			require.NoError(t, p.CheckAllowed([]string{wipe}))
			require.ErrorContains(t, p.CheckAllowed([]string{"alembic"}), "matches no command")
		})
	}
}

func TestAnAgentsWordTicksNoCommandThatWasLeftOut(t *testing.T) {
	p := planAt(t, repoWith(t, "stories/US-1/status.json", `{"story_id":"US-1","criteria":[`+
		`{"text":"a","done":false},{"text":"b","command":"`+wipe+`","done":false}]}`), "stories")
	claim := Iteration{Number: 1, Outcome: "handoff", Criteria: []CriterionNote{{Text: "b", Done: true}}}
	texts := saveProgress(t, p, Progress{Tasks: []Mark{{ID: "US-1", State: Running, Iterations: []Iteration{claim}}}})
	assert.NotContains(t, texts["status.json"], "true")
}

func TestACommandThatIsExpectedToFailIsNoCheck(t *testing.T) {
	fence := func(script string) string { return "´´´sh\n" + script + "\n´´´" }
	for text, want := range map[string][]string{
		fence("test -f a\nls old.txt  # should not exist\nls new.txt"): {"test -f a", "ls new.txt"},
		fence("# No callers are left\ngrep -r old src\nmake test"):     {"make test"},
		fence("grep -r old src\n# Expected: no output\ngrep -r new a"): {"grep -r new a"},
		fence("./t.sh --bad # exits 2\ngo test # no failures"):         {"go test"},
		fence("$ ls old\nls: old: No such file or directory\n$ ls a"):  {"ls a"},
		fence("! grep -r old src # finds nothing"):                     {"! grep -r old src"},
		fence("test ! -e old # should not exist"):                      {"test ! -e old"},
		fence("pytest") + "\nExpected: FAIL":                           nil,
		"These should fail:\n" + fence("pytest"):                       nil,
		"- [ ] Run ´pytest´\n  - Expected: 2 tests fail":               nil,
		"- [ ] ´test -f old´ (the file is gone)":                       nil,
		"- [ ] ´grep -q new a´ exits 0":                                {"grep -q new a"},
		"- [ ] Failure paths are covered, with no errors: ´go test´":   {"go test"},
	} {
		task := planOf(t, "## Phase 1: a\n### Automated Verification\n"+text+"\n").Tasks[0]
		assert.Equal(t, want, task.Checks, text)
	}
}

func TestABeadsVerifyLineIsACheckOrAManualCriterion(t *testing.T) {
	for line, check := range map[string]string{
		"make all test": "make all test", "gleam test": "gleam test", "tools/check.sh --fast": "tools/check.sh --fast",
		"run npm run lint": "npm run lint", "pytest -k refund passes": "", "smoke test": "", "totals are right": "",
	} {
		p, err := beadsLoad(t, `{"id":"a","title":"a","description":"~~~go\nx\nVerify: `+line+`"}`, "")
		require.NoError(t, err)
		assert.Equal(t, check, strings.Join(p.Tasks[0].Checks, ""), line)
		assert.Equal(t, check == "", strings.Contains(strings.Join(p.Tasks[0].Manual(), ""), line), line)
	}
}

func TestCriteriaWithoutBoxesAreTakenOrNamed(t *testing.T) {
	p := planOf(t, `- [ ] Describe refunds
  Verify: ´make test´
  - Use plain words
  - Manual: check that it reads well
  - Done when:
    - The page is linked
    - ´make lint´ passes

## Done when
- ´go test ./...´ passes
- Legal agrees
`)
	assert.Equal(t, []string{"make test", "make lint"}, p.Tasks[0].Checks)
	assert.Equal(t, []string{"Manual: check that it reads well"}, p.Tasks[0].Manual())
	assert.Contains(t, p.Tasks[0].Criteria, Criterion{Text: "The page is linked"})
	assert.Equal(t, []string{"go test ./..."}, p.FinalChecks)
	assert.Equal(t, []string{"line 11: this criterion belongs to no task, so nothing checks it: Legal agrees"}, p.Warnings)
}

func TestACommandOfOneWordIsJudgedToo(t *testing.T) {
	task := planOf(t, "## Phase 1: a\n### Automated Verification\n- [ ] Lints: ´tflint´\n- [ ] Ships: ´vercel´\n"+
		"- [ ] Both: ´pytest; ./ship.sh´\n").Tasks[0]
	assert.Equal(t, []string{"tflint"}, task.Checks)
	assert.Len(t, task.Manual(), 2)
}

func TestWhatStandsBelowALabelCounts(t *testing.T) {
	task := planOf(t, "- [ ] a\n  - Verify:\n    ´make test´\n  - Manual check:\n    Open the page\n").Tasks[0]
	assert.Equal(t, []string{"make test"}, task.Checks)
	assert.Equal(t, []string{"Open the page"}, task.Manual())
}

func TestTheStepsAfterAVerificationAreWork(t *testing.T) {
	task := planOf(t, "## Task 1: a\n**Verification:**\n- ´make test´\n\n- [ ] Commit with ´git commit´\n").Tasks[0]
	assert.Equal(t, []string{"make test"}, task.Checks)
	assert.Empty(t, task.Manual())
}

func TestWhatIsNeverClosedHidesNoTask(t *testing.T) {
	for text, line := range map[string]int{
		"## Task 1: a\n´´´go\nx\n## Task 2: b\n":                     2,
		"## Task 1: a\n´´´go\nx\n## Task 2: b\n´´´sh\ny\n´´´\n":      2,
		"- [ ] a\n´´´go\nx\n- [ ] b\n´´´\ny\n´´´\n":                  2,
		"- [ ] a\n´´´\nx\n## Validation Commands\n- ´make´\n":        2,
		"- [ ] a\n<!-- note\n- [ ] b\n":                              2,
		"- [ ] a\n<!-- note\n- [ ] b\n<!-- another -->\n- [ ] c\n":   2,
		"- [ ] a\n<!-- note\n- [ ] b\n´´´mermaid\nA --> B\n´´´\n":    2,
		"---\ntitle: x\n\n## One\n- [ ] a\n\n---\n## Two\n- [ ] b\n": 1,
		"´´´\n- [ ] a\n": 1,
	} {
		_, err := Load([]string{repoWith(t, "a.md", text, "b.md", "- [ ] z\n")}, Options{})
		require.ErrorContains(t, err, fmt.Sprintf("a.md: line %d: ", line), text)
		require.ErrorContains(t, err, "never closed", text)
	}
	assert.Contains(t, planOf(t, "- [ ] a\n´´´go\nx\n").Warnings[0], "never closed", "here it hides only code")
}

func TestNamedDependenciesAreKept(t *testing.T) {
	for text, want := range map[string]string{
		"- [ ] [P1-T1] a (depends on P1-T2)\n- [ ] [P1-T2] b\n":                                     "P1-T2",
		"- [ ] [B-F1] a\n- [ ] [B-F2] b\n- [ ] [B-F3] c\n- [ ] [P1-T1] d (blocked by B-F1..B-F3)\n": "B-F1 B-F2 B-F3",
		"- [ ] T001 a\n- [ ] T002 b\n- [ ] T003 c, depends on **T001** (the model) and T002\n":      "T001 T002",
		"- [ ] T001 [P] a\n- [ ] T002 [P] b (after T001)\n":                                         "T001",
		"## Task 1: a\n**Depends on:** Task 2\n## Task 2: b\n":                                      "T2",
		"- [ ] 1.1 a (depends on 1.2)\n- [ ] 1.2 b\n":                                               "1.2",
		"## Task 1: a\nTask 3 depends on Task 2.\n## Task 2: b\n":                                   "",
	} {
		p := planOf(t, text)
		assert.Equal(t, want, strings.Join(p.Tasks[len(p.Tasks)-1].DependsOn, " "), text)
	}
	prd := planAt(t, repoWith(t, "prd.json",
		`{"userStories":[{"id":"a"},{"id":"b","dependsOn":[],"blockedBy":["a"]}]}`), "prd.json")
	assert.Equal(t, []string{"a"}, prd.Tasks[1].DependsOn)
}
