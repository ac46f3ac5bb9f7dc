package plan

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const cursorPond = `---
name: Pond
overview: 'Dig: then fill'
todos:
  - id: mark
    content: Mark the edge
    status: completed
  - id: dig
    content: "Dig, with status: pending in src/hole.go"
    status: in_progress # slow
  - id: fish
    content: Add fish
    status: cancelled
  - {id: café, content: Sit 😀, status: 'pending'}
---
# Other title

## Phase 1: Design
- [ ] Not a task
`

func frontRefusal(t *testing.T, name string, files ...string) error {
	t.Helper()
	_, err := Load([]string{filepath.Join(repoWith(t, files...), name)}, Options{})
	return err
}

func TestCursorTodosAreTheTasks(t *testing.T) {
	root := repoWith(t, ".cursor/plans/pond_0a1b2c3d.plan.md", cursorPond)
	p := planAt(t, root, ".cursor/plans/pond_0a1b2c3d.plan.md")
	assert.Equal(t, []string{"cursor", "Pond", "pond"}, []string{p.Format, p.Title, p.Name})
	assert.Equal(t, []string{"mark 0.0 x Mark the edge", "dig 0.1 _ Dig, with status: pending in src/hole.go",
		"fish 0.2 _ Add fish"}, outlineOf(p)[:3])
	assert.True(t, p.Tasks[2].Skipped)
	assert.Equal(t, []string{"src/hole.go"}, p.Tasks[1].Files)
	assert.Contains(t, p.Overview, "Dig: then fill")
	assert.Contains(t, p.Overview, "- [ ] Not a task")
	assert.Len(t, Find(root), 1)

	p = planOf(t, "---\ntodos:\n- {id: a, content: A, dependencies: [b]}\n- {id: b, content: B}\n---\n")
	assert.Equal(t, []string{"a 0.0 _ A", "b 0.0 _ B"}, outlineOf(p))
	assert.Equal(t, []string{"b"}, p.Tasks[0].DependsOn)
	assert.Equal(t, "checklist", planOf(t, "---\ntodos: []\n---\n- [ ] a\n").Format)
}

func TestCursorWritesOnlyTheStatus(t *testing.T) {
	for before, after := range map[string]string{
		"- id: a\n  status:   \"pending\" # x\n":           "- id: a\n  status:   \"completed\" # x\n",
		"- id: a\n  status:\n  content: b\n":               "- id: a\n  status: completed\n  content: b\n",
		"- id: a\n  content: b\n":                          "- id: a\n  status: completed\n  content: b\n",
		"- id: a\n":                                        "- status: completed\n  id: a\n",
		"- {id: a}\n":                                      "- {status: completed, id: a}\n",
		"\t- id: a\n\t\tstatus: pending\n":                 "\t- id: a\n\t\tstatus: completed\n",
		"  - id: a\n\tstatus: pending\n":                   "  - id: a\n\tstatus: completed\n",
		"- {x: \xe9\u2028b, id: a, status: pending}\n":     "- {x: \xe9\u2028b, id: a, status: completed}\n",
		"- id: a\n  was: &open pending\n  status: *open\n": "- id: a\n  was: &open pending\n  status: completed\n",
	} {
		assert.Equal(t, "---\ntodos:\n"+after+"---\n", afterMarks(t, "---\ntodos:\n"+before+"---\n", Mark{ID: "a", State: Done}))
	}
}

func TestCursorRefusals(t *testing.T) {
	for want, todos := range map[string]string{
		"line 4: broken YAML":        "- id: a\n  content: b: c\n---\n- [ ] no\n",
		"line 1: the front matter":   "- id: a\n",
		"line 4: duplicate id a":     "- id: a\n- id: a\n---\n",
		"unknown dependency":         "- {id: a, dependencies: [b]}\n---\n",
		"line 4: this todo has no":   "- id: a\n- words\n---\n",
		"line 4: pawl could not wri": "- id: a\n  status: >\n    pending\n---\n",
	} {
		assert.ErrorContains(t, frontRefusal(t, "a.md", "a.md", "---\ntodos:\n"+todos), want)
	}
}

func backlogFile(id, status, more string) string {
	return "---\nid: " + id + "\ntitle: Part " + id + "\nstatus: " + status + "\nassignee: @ann\n" +
		"created_date: '2026-01-05'\n" + cmp.Or(more, "dependencies: []") + "\n---\n\n## Notes\n- [ ] Not a criterion\n\n" +
		"## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] #1 ´make test´ passes\n- [ ] #2 Manually verify it\n" +
		"<!-- AC:END -->\n\n## Definition of Done\n- [ ] #1 It is tidy\n"
}

func TestBacklogIsAGraphOfFiles(t *testing.T) {
	root := repoWith(t, "backlog/config.yml", "statuses: [New, Done, 'Shipped: yes']\n",
		"backlog/tasks/task-1 - a.md", backlogFile("TASK-1", "Done", "dependencies: [task-007]"),
		"backlog/tasks/task-1.1 - b.md", backlogFile("TASK-1.1", "New", "parent_task_id: task-1\ndependencies: [task-1, task-2]"),
		"backlog/tasks/task-2 - c.md", backlogFile("TASK-2", "'shipped: yes'", ""),
		"backlog/tasks/task-3 - d.md", backlogFile("TASK-3", "New", "dependencies: [task-8, task-9]"),
		"backlog/tasks/README.md", "- [ ] no\n",
		"backlog/completed/task-7 - e.md", backlogFile("TASK-7", "'Shipped: yes'", ""),
		"backlog/drafts/task-8 - f.md", backlogFile("TASK-8", "New", ""))
	for _, name := range []string{"backlog", "backlog/tasks"} {
		p := planAt(t, root, name)
		require.Equal(t, "backlog", p.Name)
		require.ElementsMatch(t, []string{"TASK-1 0.0 _ Part TASK-1", "TASK-1.1 0.0 _ Part TASK-1.1",
			"TASK-2 0.0 x Part TASK-2", "TASK-3 0.0 _ Part TASK-3"}, outlineOf(p))
		parent, _ := p.Task("TASK-1")
		child, _ := p.Task("TASK-1.1")
		assert.Equal(t, [][]string{{"TASK-1.1"}, nil, {"TASK-2"}, {"task-8", "task-9"}, {"make test"}, {"Manually verify it"}},
			[][]string{parent.DependsOn, parent.WaitsFor, child.DependsOn, p.Tasks[3].WaitsFor, child.Checks, child.Manual()})
	}
	assert.Len(t, Find(root), 1)
	_, err := Load([]string{filepath.Join(root, "backlog/drafts")}, Options{})
	require.ErrorContains(t, err, "drafts/ are not tasks")

	const name = "task-3 - d.md"
	m := Mark{ID: "TASK-3", State: Done, At: noon.AddDate(0, 0, 1), Iterations: []Iteration{{Ended: noon}}}
	read := planAt(t, root, "backlog/tasks/"+name)
	done := saveProgress(t, read, Progress{Tasks: []Mark{m}})[name]
	want := backlogFile("TASK-3", "'Shipped: yes'", "updated_date: '2026-03-04 12:05'\ndependencies: [task-8, task-9]")
	assert.Equal(t, strings.ReplaceAll(want, "[ ] #1", "[x] #1"), done)
	m.State, m.Ticked = Pending, read.Tasks[0].Ticked()
	undone := saveProgress(t, planAt(t, root, "backlog"), Progress{Tasks: []Mark{m}})[name]
	assert.Equal(t, backlogFile("TASK-3", "'New'", "updated_date: '2026-03-05 12:05'\ndependencies: [task-8, task-9]"), undone)
}

func TestBacklogFilesNamedInOrderMeetEachOther(t *testing.T) {
	root := repoWith(t, "backlog/tasks/a.md", backlogFile("T-1", "To Do", ""),
		"backlog/tasks/b.md", backlogFile("T-2", "To Do", "dependencies: [t-1]"))
	assert.Equal(t, []string{"t-1"}, planAt(t, root, "backlog/tasks/b.md").Tasks[0].WaitsFor)
	assert.Empty(t, planAt(t, root, "backlog/tasks/a.md", "backlog/tasks/b.md").Tasks[1].WaitsFor)
}

func TestAnIDATitleAndAStatusDoNotHideAChecklist(t *testing.T) {
	p := planOf(t, "---\nid: plan-1\ntitle: Pond\nstatus: draft\n---\n- [ ] Dig\n- [ ] Fill\n")
	assert.Equal(t, []string{"T1", "T2"}, idsOfTasks(p))
}

const gsdPond = `---
phase: 02-pond
plan: 01
wave: 1
depends_on: ["01-01", 01-02]
---
<objective>Make a pond. Each <task> is small.</objective>
<!-- <task type="auto"><name>Hidden</name></task> -->
<tasks>
<task type="auto">
  <name>Task 1: Dig</name>
  <files>src/hole.go, Makefile</files>
  <action>Keep depth < 2 && use a List<Spade>, not ´</task>´.
  ´´´xml
  <task type="auto"><name>Example</name></task>
  ´´´</action>
  <verify><automated>go vet ./... &amp;&amp; make test</automated><manual>Look in</manual></verify>
  <done>It is
    deep</done>
</task>
<task type="checkpoint:human-verify"><how-to-verify>See the edge</how-to-verify></task>
<task type="checkpoint:decision"><decision>Which liner?</decision>
  <options><option id="clay"><pros>Cheap</pros></option></options></task>
<task type="auto"><name>Line it</name><verify>make lint</verify></task>
<task type="checkpoint:human-action"><action>Turn on the tap</action></task>
</tasks>
<verification>
- [ ] ´make check´ passes
grep -r leak src/
  → zero matches
npm test shows no warnings
</verification>
<output>Create the summary yourself</output>
`

func TestGSDTasksAndCheckpoints(t *testing.T) {
	root := repoWith(t, ".planning/phases/02-pond/02-01-PLAN.md", gsdPond, ".planning/phases/01-site/01-01-SUMMARY.md", "",
		".planning/phases/02-pond/02-02-PLAN.md", gsdPond, ".planning/phases/03-next/03-RESEARCH.md", "- [ ] no\n")
	p := planAt(t, root, ".planning/phases/02-pond/02-01-PLAN.md")
	require.Equal(t, []string{"02-01-T1 0.0 _ Dig", "02-01-T2 0.0 _ Line it"}, outlineOf(p))
	dig, line := p.Tasks[0], p.Tasks[1]
	assert.ElementsMatch(t, []string{"src/hole.go", "Makefile"}, dig.Files)
	assert.Equal(t, []string{"go vet ./... && make test"}, dig.Checks)
	assert.Equal(t, []string{"Look in", "See the edge"}, dig.Manual())
	assert.Contains(t, dig.Criteria, Criterion{Text: "It is deep"})
	assert.Contains(t, dig.Body, "depth < 2 && use a List<Spade>")
	assert.Contains(t, dig.Guidance, "Make a pond")
	assert.NotContains(t, dig.Guidance, "summary yourself")
	assert.Equal(t, "Which liner?\nclay\nFor: Cheap", line.Question)
	assert.Equal(t, []string{"02-01-T1"}, line.DependsOn)
	assert.Equal(t, []string{"make lint", "make check"}, line.Checks)
	assert.Equal(t, []string{"Turn on the tap", "Run by hand: `grep -r leak src/`"}, line.Manual())
	assert.Equal(t, []string{"plan 02-01 depends on 01-02, which is not being run and has no summary"}, p.Warnings[1:])
	assert.Len(t, Find(root), 1)

	open := strings.Replace(gsdPond, "</done>\n</task>", "</done>\n", 1)
	assert.ErrorContains(t, frontRefusal(t, "a.md", "a.md", open), "line 10: this <task> is never closed")
}

func TestGSDPlansFollowWavesAndDependencies(t *testing.T) {
	plan := func(front, blocks string) string { return "---\n" + front + "\n---\n" + blocks + "\n" }
	const task = `<task type="auto"><name>Work</name></task>`
	p := planAt(t, repoWith(t, "p/03-01-PLAN.md", plan("wave: 2\ndepends_on: [2]", task),
		"p/03-02-PLAN.md", plan("wave: 1", task+task), "p/03-02-SUMMARY.md", "",
		"p/03-03-PLAN.md", plan("wave: 1\ntype: tdd", "<feature><name>Sum</name></feature>"),
		"p/03-04-PLAN.md", plan("wave: 3", `<task type="checkpoint:human-verify">Try it</task>`),
		"p/03-VALIDATION.md", "- [ ] no\n"), "p")
	require.Equal(t, []string{"03-02-T1 0.0 x Work", "03-02-T2 0.0 x Work", "03-03-T1 0.0 _ Sum", "03-01-T1 0.1 _ Work"},
		outlineOf(p))
	assert.True(t, p.Tasks[2].TestFirst)
	assert.Equal(t, []string{"03-02-T2"}, p.Tasks[3].DependsOn)
	assert.Equal(t, []string{"Try it"}, p.Tasks[3].Manual())
}

func TestGSDSummaryComesWithTheLastTaskAndGoesWithIt(t *testing.T) {
	root := repoWith(t, "02-01-PLAN.md", gsdPond)
	path := filepath.Join(root, "02-01-SUMMARY.md")
	summary := func(second State) File {
		p := planAt(t, root, "02-01-PLAN.md")
		files, err := Render(p, Progress{Tasks: []Mark{{ID: "02-01-T1", State: Done, Note: "Dug\ndeep"}, {ID: "02-01-T2", State: second}}})
		require.NoError(t, err)
		require.Equal(t, p.Sources, files[:1])
		return files[1]
	}
	assert.Equal(t, File{Path: path, Missing: true}, summary(Running))
	written := summary(Done)
	assert.Equal(t, "---\nphase: 02-pond\nplan: 01\nexecutor: pawl\n---\n\n# Plan 02-01: summary\n\n## Tasks\n\n"+
		"1. **Dig**: Dug deep\n2. **Line it**\n", string(written.Data))
	require.NoError(t, os.WriteFile(path, written.Data, 0o644))
	assert.True(t, planAt(t, root, "02-01-PLAN.md").Tasks[0].Done)
	assert.True(t, summary(Pending).Missing)

	require.NoError(t, os.WriteFile(path, []byte("GSD's own"), 0o644))
	assert.Equal(t, "GSD's own", string(summary(Pending).Data))
	assert.Equal(t, "GSD's own", string(summary(Done).Data))
}

// frontSamples holds, for each format, a plan, one of its open tasks, and the plan once that is done.
var frontSamples = map[string]struct{ before, id, after string }{
	"cursor": {cursorPond, "dig", strings.Replace(cursorPond, "in_progress", "completed", 1)},
	"gsd":    {gsdPond, "02-01-T1", gsdPond},
	"backlog": {backlogFile("T-1", "To Do", "updated_date: 2026-01-06\ndependencies: []"), "T-1", strings.ReplaceAll(
		backlogFile("T-1", "Done", "updated_date: '2026-03-04 12:05'\ndependencies: []"), "[ ] #1", "[x] #1")},
}

func TestFrontMatterFormatsReadAndWriteTheSameHoweverSaved(t *testing.T) {
	for format, sample := range frontSamples {
		t.Run(format, rapid.MakeCheck(func(t *rapid.T) {
			save := savedForms[rapid.SampledFrom(slices.Sorted(maps.Keys(savedForms))).Draw(t, "form")]
			comments := "---\n" + rapid.StringMatching(`(#[ a-zé😀:'"-]{0,9}\n){0,3}`).Draw(t, "comments")
			saved := func(text string) []byte { return save(ticks(strings.Replace(text, "---\n", comments, 1))) }
			plain, err := readBytes("", []byte(ticks(sample.before)))
			require.NoError(t, err)
			p, err := readBytes("", saved(sample.before))
			require.NoError(t, err)
			require.Equal(t, format, p.Format)
			require.Equal(t, outlineOf(plain), outlineOf(p))
			for i, task := range p.Tasks {
				require.Equal(t, plain.Tasks[i].Criteria, task.Criteria)
				require.Equal(t, plain.Tasks[i].Checks, task.Checks)
			}
			m := Mark{ID: sample.id, State: Done, At: noon}
			once := markAndRead(t, p, m)
			require.Equal(t, saved(sample.after), once.Sources[0].Data)
			require.Equal(t, once.Sources, markAndRead(t, once, m).Sources, "twice is not once")
		}))
	}
}

func fuzzFront(f *testing.F, format string) {
	f.Add([]byte(ticks(frontSamples[format].before)))
	f.Add(savedForms["utf16le"](frontSamples[format].after))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = readBytes("", data) // detection must not panic either
		p, err := readBytes(format, data)
		if err != nil {
			return
		}
		after := markAndRead(t, p, Mark{ID: p.Tasks[0].ID, State: Done, At: noon})
		require.Equal(t, format != "gsd", after.Tasks[0].Done)
	})
}

func FuzzCursor(f *testing.F)  { fuzzFront(f, "cursor") }
func FuzzGSD(f *testing.F)     { fuzzFront(f, "gsd") }
func FuzzBacklog(f *testing.F) { fuzzFront(f, "backlog") }

func TestCursorTodosHonourMarksInTheirText(t *testing.T) {
	p := planOf(t, "---\ntodos:\n- {id: api, content: '[P] Serve it'}\n- {id: set_up-db, content: '[P] Store it'}\n"+
		"- {id: docs, content: \"Describe it\\nDepends on: api keys\"}\n"+
		"- {id: ui, content: 'Show it (depends on: API, set_up-db)'}\n"+
		"- {id: logo, content: \"Draw it\\n\\n**Depends on:** none\"}\n---\n")
	var got []string
	for _, task := range p.Tasks {
		got = append(got, fmt.Sprint(task.ID, " ", task.Stage, " ", task.Explicit, " ", task.DependsOn))
	}
	assert.Equal(t, []string{"api 0 false []", "set_up-db 0 false []", "docs 1 false []", "ui 1 true [api set_up-db]",
		"logo 1 true []"}, got)
	assert.Equal(t, "Serve it", p.Tasks[0].Title)
}

func TestABacklogTaskWaitsForWhatItsTextNames(t *testing.T) {
	for text, want := range map[string]string{
		"Depends on: task-1 (the schema), TASK-02":              "[TASK-1 TASK-2] []",
		"**Depends on:**\n- Task 2: the API\n- TASK-9 the keys": "[TASK-2] [TASK-9]",
		"Blocked by 1":                    "[TASK-1] []",
		"Depends on: none, blocks TASK-1": "[] []",
		"Depends on: 2 new tables":        "[] []",
		"The report depends on TASK-1.":   "[] []",
		"´´´\nDepends on: TASK-1\n´´´":    "[] []",
	} {
		p := planAt(t, repoWith(t, "backlog/tasks/a.md", backlogFile("TASK-1", "To Do", ""),
			"backlog/tasks/b.md", backlogFile("TASK-2", "To Do", ""),
			"backlog/tasks/c.md", backlogFile("TASK-3", "To Do", "")+"\n## Plan\n"+text+"\n"), "backlog")
		task, _ := p.Task("TASK-3")
		assert.Equal(t, want, fmt.Sprint(task.DependsOn, " ", task.WaitsFor), text)
	}
}
