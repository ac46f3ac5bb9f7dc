package plan

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var gatedSample = map[string]string{
	"plan.yaml": "name: Loans\nnum_teams: 2\nphases:\n  - id: web\n    title: The pages\n  - api\n",
	"phases/01-api/phase.yaml": "review_roles: [security-auditor, code-reviewer, verifier]\n" +
		"user_gates:\n  - description: Borrowing works\n    verify: borrow a book\n",
	"phases/01-api/tasks/1.10.md": "---\nid: 1.10\nrole: backend\ndepends_on: [setup]\nfiles: [./src/api.go, " +
		"../out]\n" +
		"verify_commands:\n  - apictl selftest\nacceptance_criteria:\n  - Loans are listed\n  - 'Manual: try it'\n" +
		"counterexamples: [No raw SQL]\n---\n# List loans\n\nUse the store.\n",
	"phases/01-api/tasks/setup.md": "Set the project up.\n",
	"phases/web/phase.yaml":        "depends_on: api\n",
	"phases/web/tasks/setup.md":    "---\ntitle: Web set-up\n---\n",
	"phases/web/tasks/view.md": "---\nscope:\n  modify: &files [web/view.ts]\n  read: [src/api.go]\nacceptance:\n" +
		"  user_criteria:\n    - {action: Open it, observe: Loans}\n  verify_commands: [npm test]\n---\n# View\n",
}

func gatedTree(t *testing.T, changes map[string]string) string {
	files := maps.Clone(gatedSample)
	maps.Copy(files, changes)
	return jsonTree(t, t.TempDir(), files)
}

func TestGatedReadsAPlan(t *testing.T) {
	root := gatedTree(t, map[string]string{".pawl/prompts/reviewers/verifier.md": "Check it."})
	for _, name := range []string{".", "plan.yaml"} {
		p := jsonLoad(t, root, name)
		require.Equal(t, "gated", p.Format)
		require.Equal(t, Defaults{Gate: "phase", Lead: true, Teams: 2}, p.Implies)
		require.Equal(t, []Phase{
			{Name: "01-api", Review: []string{"security", "code", "verifier"},
				Manual: []string{"Borrowing works (verify: borrow a book)"}},
			{Name: "The pages"},
		}, p.Phases)
		require.Equal(t, []string{"1.10", "01-api-setup", "web-setup", "view"}, jsonTaskIDs(p, nil))

		task := p.Tasks[0]
		require.Equal(t, "List loans", task.Title)
		require.Equal(t, []string{"01-api-setup"}, task.DependsOn)
		require.Equal(t, []string{"src/api.go"}, task.Files)
		require.Equal(t, []string{"apictl selftest"}, task.Checks)
		require.Equal(t, []string{"Manual: try it"}, task.Manual())
		require.Contains(t, task.Guidance, "backend")
		require.Contains(t, task.Body, "Use the store.\n\ncounterexamples: No raw SQL")

		view := jsonTaskOf(t, p, "view")
		require.Equal(t, [][]string{{"web/view.ts"}, {"src/api.go"}, {"npm test"}},
			[][]string{view.Files, view.Pointers, view.Checks})
		require.Equal(t, "action: Open it; observe: Loans", view.Criteria[0].Text)
		require.Equal(t, []int{0, 1}, []int{p.Tasks[1].Stage, view.Stage})
	}
}

func TestGatedErrors(t *testing.T) {
	bomb := "a0: &a0 [xxxxxxxxxx]\n"
	for n := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", n+1, n)
	}
	const task = "phases/web/tasks/view.md"
	for _, c := range []struct{ file, text, want string }{
		{"plan.yaml", "phases:\n  - api\n  - nope\n", `plan.yaml: line 3: the phase "nope" has no folder`},
		{"plan.yaml", "phases: [api, api]", "duplicate phase"},
		{"plan.yaml", "phases: []", "no tasks"},
		{"plan.yaml", bomb, "aliases"},
		{"phases/web/phase.yaml", "a: b\ndepends_on: [nope]", `phase.yaml: line 2: unknown dependency "nope"`},
		{"phases/01-api/phase.yaml", "depends_on: [web]", "cycle"},
		{task, "---\nrole: a\ntitle: Add: it\n---\n", "view.md: line 3: broken YAML"},
		{task, "---\nrole: a\n", "line 1: the front matter never ends"},
		{task, "---\nrole: a\ndepends_on: [nope]\n---\n", "view.md: line 3: unknown dependency"},
	} {
		_, err := Load([]string{gatedTree(t, map[string]string{c.file: c.text})}, Options{})
		require.ErrorContains(t, err, c.want)
		require.ErrorContains(t, err, "For example")
	}
}

func TestGatedResumes(t *testing.T) {
	for status, want := range map[string]string{
		"# Status\rCurrent Gate: 1\r- [x] view\r":                     "view",
		"**Current Gate:** 2 of 2\n":                                  "1.10 01-api-setup",
		"Current Gate: 2\n- [ ] 1.10\n* [X] **view**: View\n":         "01-api-setup view",
		"## Completed Tasks\n- ~1.10~ all good\n## Next\n- view\n":    "1.10",
		"```\nCurrent Gate: 3\n- [x] view\n```\n- [x] web-setup: yes": "web-setup",
	} {
		p := jsonLoad(t, gatedTree(t, map[string]string{gatedStatusName: status}), ".")
		require.Equal(t, strings.Fields(want), jsonTaskIDs(p, jsonIsDone), status)
	}
}

func TestGatedWritesBack(t *testing.T) {
	root := gatedTree(t, nil)
	status := func(id string, state State) string {
		return jsonApply(t, root, ".", Mark{ID: id, State: state})[gatedStatusName]
	}
	require.Equal(t, "# Feature status: Loans\n\nCurrent Gate: 1\n", status("1.10", Running))
	status("01-api-setup", Done)
	require.Equal(t, "# Feature status: Loans\n\nCurrent Gate: 2\n\n## Finished tasks\n\n"+
		"- [x] 01-api-setup: setup\n- [x] 1.10: List loans\n", status("1.10", Done))

	jsonTree(t, root, map[string]string{gatedStatusName: "Mine\r\n**Current Gate:** 2\r\n## Done\r\n- " +
		"`view`\r\n\r\nBye"})
	status("view", Pending)
	require.Equal(t, "Mine\r\n**Current Gate:** 1\r\n## Done\r\n- [ ] `view`\r\n- [x] 01-api-setup: setup\r\n\r\nBye",
		status("1.10", Pending))
}

func TestGatedMarkingProperties(t *testing.T) {
	progress := regexp.MustCompile(`(?m)^(Current Gate: \d+|## Finished tasks|- \[.\] t\d.*|)\r?(\n|\z)`)
	jsonSeeded(t, func(t *rapid.T, root string) {
		save, sources := jsonSaver(t), map[string]string{"plan.yaml": "num_teams: 1\n"}
		count, status := rapid.IntRange(1, 5).Draw(t, "tasks"), "# Mine\n\nA person's words\n"
		status += rapid.SampledFrom([]string{"", "Current Gate: 1\n", "Current Gate: 2\n",
			"Current Gate: 3\n"}).Draw(t, "gate")
		status += rapid.SampledFrom([]string{"", "## Finished tasks\n"}).Draw(t, "heading")
		for n := range count {
			sources[fmt.Sprintf("phases/p%d/tasks/t%d.md", n/2, n)] = "---\nrole: any\n---\n# Task\n"
			if box := rapid.SampledFrom([]string{"", "x", " "}).Draw(t, "row"); box != "" {
				status += fmt.Sprintf("- [%s] t%d\n", box, n)
			}
		}
		status += "## Risks\nMore words\n"
		for name, text := range sources {
			jsonSave(t, File{Path: filepath.Join(root, name), Data: save(text)})
		}
		jsonSave(t, File{Path: filepath.Join(root, gatedStatusName), Data: save(status)})
		files := jsonCheckMarking(t, root, ".",
			jsonDrawMark(t, fmt.Sprint("t", rapid.IntRange(0, count-1).Draw(t, "marked"))))

		for name, text := range sources {
			require.Equal(t, string(save(text)), files[name])
		}
		rest := func(data []byte) string {
			text, encode := decode(data)
			return string(encode(progress.ReplaceAllString(text, "")))
		}
		require.Equal(t, rest(save(status)), rest([]byte(files[gatedStatusName])))
	})
}

func FuzzGated(f *testing.F) {
	f.Add([]byte("phases: [a]"), []byte(gatedSample["phases/01-api/phase.yaml"]),
		[]byte(gatedSample["phases/web/tasks/view.md"]), []byte("Current Gate: 1\n## Done\n- [ ] t\n"))
	f.Add([]byte("phases:\n  a: {title: A}"), []byte("tasks:\n- {id: t, depends_on: []}"), []byte("# T"), []byte("```"))
	f.Fuzz(func(t *testing.T, plan, phase, task, status []byte) {
		jsonFuzz(t, "gated", ".", map[string][]byte{
			"plan.yaml": plan, "phases/a/phase.yaml": phase, "phases/a/tasks/t.md": task, gatedStatusName: status,
		})
	})
}

func BenchmarkGated(b *testing.B) {
	files := map[string]string{"plan.yaml": "num_teams: 3\n"}
	for n := range 5000 {
		files[fmt.Sprintf("phases/p%d/tasks/t%d.md", n/500,
			n)] = "---\nrole: backend\ndepends_on: []\nfiles: [src/a.go]\n" +
			"verify_commands:\n  - go test ./...\nacceptance_criteria:\n  - It does its part\n---\n# Do a part\n"
	}
	jsonBench(b, ".", files)
}
