package plan

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestBrokenPlansAreRefusedWithTheCure(t *testing.T) {
	for _, c := range []struct {
		name, format, text string
		want               []string
	}{
		{"no tasks", "", "# Notes\n", []string{"no tasks", "- [ ] "}},
		{"unclosed fence", "", "text\n´´´\n- [ ] a\n", []string{"line 2", "never closed"}},
		{"no bullet", "checklist", "[ ] a\n", []string{"line 1: this open box"}},
		{"wrong format", "phx", "- [ ] a\n", []string{"in the phx format", "[P1-T1]"}},
		{"unknown format", "trello", "- [ ] a\n", []string{"trello", "checklist"}},
		{"duplicate row", "", "- [ ] T001 a\n- [ ] T001 b\n",
			[]string{"line 2", "duplicate id T001", "line 1", "For example"}},
		{"duplicate number", "", "- [ ] 1.1 a\n- [ ] 1.1 b\n", []string{"line 2", "duplicate id 1.1"}},
		{"duplicate section", "", "## Task 1: a\n- [ ] x\n## Task 1: b\n", []string{"line 3", "duplicate id T1"}},
		{"unknown dependency", "", "- [ ] T001 a (depends on T009)\n", []string{"line 1", "T009", "For example"}},
		{"cycle", "", "- [ ] T001 a (depends on T002)\n- [ ] T002 b (depends on T001)\n",
			[]string{"T001 -> T002 -> T001"}},
		{"broken waves", "", "- [ ] 1.1 a\n´´´json\n{\"waves\": [\n´´´\n", []string{"line 2", `{"waves"`}},
		{"too many", "", strings.Repeat("- [ ] a\n", maxTasks+1), []string{"5001 tasks", "5,000"}},
		{"too large", "", strings.Repeat("a", maxPlanBytes+1), []string{"10 MB"}},
		{"coloured", "", "- [ ] a\n\x1b[32m- [ ] b\x1b[0m\n", []string{"line 2", "colour code"}},
		{"binary", "", "-\x00 \x00", []string{"save it as UTF-8"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := Load([]string{repoWith(t, "demo.md", c.text) + "/demo.md"}, Options{Format: c.format})
			for _, want := range c.want {
				require.ErrorContains(t, err, want)
			}
		})
	}
}

func TestAnAmbiguousPlanSaysHowItWasRead(t *testing.T) {
	root := repoWith(t, "demo.md", "## Task 1: A\n- [ ] 1.1 a\n- [ ] 1.2 b\n")
	p := planAt(t, root, "demo.md")
	require.Equal(t, "checklist", p.Format)
	require.Contains(t, p.Warnings[0], "--format headings")

	p, err := Load(p.Paths, Options{Format: "headings"})
	require.NoError(t, err)
	require.Equal(t, []string{"T1 0.0 _ A"}, outlineOf(p))
	require.Empty(t, p.Warnings)
}

func TestAFolderOfPlansRunsInOrder(t *testing.T) {
	root := repoWith(t,
		"work/1-db.md", "## Validation Commands\n- ´make test-db´\n### Task 1: a\n- [ ] s\n",
		"work/2-api.md", "### Task 1: b\n- [ ] s\n",
		"work/3-x.md", "- [ ] [P1-T1] c\n", "work/4-y.md", "- [ ] [P1-T1] d\n- [ ] [P1-T2] e (depends on P1-T1)\n",
		"work/10-docs.md", "- [ ] f\n", "work/README.md", "About.\n")
	p := planAt(t, root, "work")
	require.Equal(t, "work", p.Name)
	require.Equal(t, []string{"T1", "2-api-T1", "P1-T1", "4-y-P1-T1", "4-y-P1-T2", "T2"}, idsOfTasks(p))
	require.Len(t, p.Phases, 5)
	require.Equal(t, []string{"make test-db"}, p.Tasks[0].Checks)
	require.Empty(t, p.Tasks[1].Checks)
	require.Equal(t, []string{"4-y-P1-T1"}, p.Tasks[4].DependsOn)
	require.Equal(t, []string{"README.md has no tasks, and is left out"}, p.Warnings)
	require.Equal(t, []string{"T2", "T1"}, idsOfTasks(planAt(t, root, "work/10-docs.md", "work/2-api.md")))

	data, err := json.Marshal(p)
	require.NoError(t, err)
	var copied Plan
	require.NoError(t, json.Unmarshal(data, &copied))
	texts := saveProgress(t, &copied, Progress{Tasks: []Mark{
		{ID: "2-api-T1", State: Done}, {ID: "P1-T1", State: Done}, {ID: "4-y-P1-T2", State: Done},
	}})
	require.Contains(t, texts["progress.md"], "PASS: P1-T1")
	require.Contains(t, texts["progress.md"], "PASS: 4-y-P1-T2")
	require.Equal(t,
		[]string{"T1 0.0 _ a", "2-api-T1 1.0 x b", "P1-T1 2.0 x c", "4-y-P1-T1 3.0 _ d",
			"4-y-P1-T2 3.0 x e (depends on P1-T1)", "T2 4.0 _ f"},
		outlineOf(planAt(t, root, "work")))
}

func TestLocateFindsATicketsPlan(t *testing.T) {
	elsewhere := repoWith(t, "shared/plans/2026-01-05-eng-12-old.md", "", "shared/plans/2026-02-01-ENG-12.md", "",
		"shared/plans/2026-03-01-eng-123.md", "", "shared/plans/2026-04-01-eng-9-after-eng-12.md", "")
	root := t.TempDir()
	require.NoError(t, os.Symlink(elsewhere, filepath.Join(root, "thoughts")))

	path, err := Locate(root, "Eng-12")
	require.NoError(t, err)
	require.Equal(t, root+"/thoughts/shared/plans/2026-02-01-ENG-12.md", path)
	_, err = Locate(root, "ENG-1")
	require.ErrorContains(t, err, "no plan for ticket ENG-1")
	_, err = Locate(root, "missing.md")
	require.ErrorContains(t, err, "missing.md")

	t.Chdir(root)
	path, err = Locate("/", "thoughts")
	require.NoError(t, err)
	require.Equal(t, root+"/thoughts", path)
}

func TestFindListsPlansNewestFirst(t *testing.T) {
	root := repoWith(t, "docs/plans/old.md", "- [x] a\n- [ ] b\n", "specs/002-new/tasks.md", "- [ ] T001 a\n",
		"docs/plans/prose.md", "Nothing.\n", "README.md", "- [ ] a\n", "docs/plans/completed/x.md", "- [ ] a\n")
	require.NoError(t, os.Chtimes(root+"/docs/plans/old.md", noon, time.Unix(1, 0)))
	found := Find(root)
	require.Len(t, found, 2)
	require.Equal(t, "002-new", found[0].Name)
	require.Equal(t, Found{Path: root + "/docs/plans/old.md", Paths: []string{root + "/docs/plans/old.md"}, Name: "old",
		Format: "checklist", Tasks: 2, Done: 1, Modified: time.Unix(1, 0)}, found[1])
}

func TestAuditWarnsOfMissingAndNewerFiles(t *testing.T) {
	root := repoWith(t, "demo.md",
		"- [x] Edit gone.go\n- [ ] Edit src/new.go (new.go), src/old.go, src/none.go and src/*.ts\n",
		"src/new.go", "", "src/old.go", "")
	for name, at := range map[string]time.Time{"demo.md": noon, "src/old.go": noon, "src/new.go": noon.Add(time.Hour)} {
		require.NoError(t, os.Chtimes(filepath.Join(root, name), at, at))
	}
	require.Equal(t, []string{
		"line 2: T2 names files that are missing, unless it is to create them: src/none.go",
		"line 2: T2 names files that are newer than the plan: src/new.go",
	}, Audit(planAt(t, root, "demo.md"), root))
}

func TestMermaidDrawsTheOrder(t *testing.T) {
	graph := Mermaid(planOf(t, "## A\n- [x] T001 Say \"<b>\"\n- [ ] T002 [P] b\n- [ ] T003 [P] c (depends on T002)\n"+
		"## B\n- [ ] T004 [P] d\n- [ ] T005 [P] e\n"))
	for _, want := range []string{
		`t0["T001: Say #quot;#lt;b#gt;#quot;"]:::done`, `subgraph p1["B"]`, "t0 --> t1", "t1 --> t2", "t2 --> " +
			"j2", "j2 --> t4",
	} {
		require.Contains(t, graph, want)
	}
	require.NotContains(t, graph, "t3 --> t4")
	require.NotContains(t, graph, "t0 --> t2")
}
