package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"
	"pgregory.net/rapid"
)

const beadsFile = ".beads/issues.jsonl"

// beadsLines expands rows of "id type status edge...", where an edge is <blocks, ^parent-child,
// =related, +waits-for or !conditional-blocks.
func beadsLines(rows ...string) string {
	var out strings.Builder
	for _, row := range rows {
		words := strings.Fields(row)
		var edges []string
		for _, edge := range words[3:] {
			kind := map[byte]string{'<': "blocks", '^': "parent-child", '=': "related", '+': "waits-for",
				'!': "conditional-blocks"}[edge[0]]
			edges = append(edges, fmt.Sprintf(`{"issue_id":%q,"depends_on_id":%q,"type":%q}`, words[0], edge[1:], kind))
		}
		fmt.Fprintf(&out, `{"id":%q,"title":"Bead %[1]s","status":%q,"issue_type":%q,"dependencies":%s}`+"\n",
			words[0], words[2], words[1], jsonList(edges))
	}
	return out.String()
}

func beadsLoad(t *testing.T, text, epic string) (*Plan, error) {
	root := jsonTree(t, t.TempDir(), map[string]string{beadsFile: text})
	return Load([]string{filepath.Join(root, beadsFile)}, Options{Root: root, Epic: epic})
}

func TestBeadsGraph(t *testing.T) {
	for _, c := range []struct{ name, rows, epic, want string }{
		{"only work", "a task open <e <t =b, e event closed, t task tombstone, m merge-request open, b bug closed", "",
			"a b"},
		{"natural order", "x.10 task open, x.2 task open, x.1 task open <x.10", "", "x.1<x.10 x.2 x.10"},
		{"epics hand down", "E epic open, F epic open <E, a task open ^E, b task open ^E, c task open ^F", "",
			"a b c<a,b"},
		{"nested epics", "E epic open <a, F epic open ^E, a task open, b task open ^F, c task open <E", "",
			"a b<a c<b"},
		{"epics that wait", "E epic open <a <b, a task open, b task open, c task open <E", "", "a b c<a,b"},
		{"closed epic", "E epic closed, a task open ^E, b task open <E", "", "a b"},
		{"parent task", "a task open, b task open ^a", "", "a<b b"},
		{"blocks within a family", "E epic open <a, a task open ^E, b task open ^E <E", "", "a b"},
		{"finished cycle", "a task closed <b, b task open <a", "", "a b<a"},
		{"narrowed", "E epic open, a task open ^E <z, b task open ^E <y, y task open, z task closed", "E", "a b!"},
		{"another project", "a task open <external:x:y, b task open <a, c task closed <external:x:y", "",
			"a?external:x:y b<a c"},
		{"an epic waits outside", "E epic open <external:x:y, a task open ^E, F epic open <g, g gate open, b task open <F",
			"", "a?external:x:y b?g"},
		{"narrowed by blocks", "E epic open <a <F, F epic open <b, a task open, b task open", "E", "a"},
	} {
		rows := strings.Split(c.rows, ",")
		for range 2 {
			p, err := beadsLoad(t, beadsLines(rows...), c.epic)
			require.NoError(t, err, c.name)
			var got []string
			for _, task := range p.Tasks {
				text := strings.TrimSuffix(task.ID+"<"+strings.Join(task.DependsOn, ","), "<")
				if len(task.WaitsFor) > 0 {
					text += "?" + strings.Join(task.WaitsFor, ",")
				}
				got = append(got, text+map[bool]string{true: "!"}[task.Blocked])
			}
			require.Equal(t, c.want, strings.Join(got, " "), c.name)
			slices.Reverse(rows)
		}
	}
}

func TestBeadsLargeEpicsRunInWaves(t *testing.T) {
	rows := []string{"E epic open", "F epic open <E"}
	for n := range 200 {
		rows = append(rows, fmt.Sprintf("z%d task open ^E", n), fmt.Sprintf("a%d task open ^F", n))
	}
	p, err := beadsLoad(t, beadsLines(rows...), "")
	require.NoError(t, err)
	for _, task := range p.Tasks {
		require.Empty(t, task.DependsOn)
		require.Equal(t, task.ID[0] == 'a', task.Stage == 1)
	}
}

const beadsSample = `{"_type":"memory","key":"k","value":"v"}
{"id":"lib-1","title":"Loans","description":"See history/loans/CONTEXT.md","status":"open","issue_type":"epic"}

{"id":"lib-2","title":"Later \u003cb\u003e","status":"deferred","priority":1.0,"issue_type":"chore"}
{"id":"lib-3","title":"Borrow","description":"Edit src/loan.go.\nVerify: ./check.sh\n\n## Acceptance Criteria\n` +
	`- [ ] A loan has a\n  due date\n- [ ] Verify in browser","design":"One table","notes":"Began it",` +
	`"status":"in_progress","priority":0,"updated_at":"2026-01-01T00:00:00Z","comments":[{"text":"Mind fees"}]}
`

func TestBeadsReadsABead(t *testing.T) {
	root := jsonTree(t, t.TempDir(), map[string]string{
		beadsFile: beadsSample, "history/loans/CONTEXT.md": "D1", "history/fees/CONTEXT.md": "D2",
	})
	p := jsonLoad(t, root, ".beads")
	require.Equal(t, []string{"lib-3", "lib-2"}, jsonTaskIDs(p, nil))
	require.Equal(t, []string{filepath.Join(root, "history/loans/CONTEXT.md")}, p.Context)
	require.True(t, p.Tasks[1].Skipped)
	require.Equal(t, 1, p.Tasks[1].Priority)
	task := p.Tasks[0]
	require.Equal(t, []string{"src/loan.go"}, task.Files)
	require.Equal(t, []string{"./check.sh"}, task.Checks)
	require.Equal(t, "A loan has a due date", task.Criteria[0].Text)
	require.Equal(t, []string{"Verify in browser"}, task.Manual())
	require.Equal(t, "Began it\n\nMind fees", task.Notes)
	require.Contains(t, task.Body, "One table")
}

func TestBeadsErrors(t *testing.T) {
	one := beadsLines("a task open")
	for _, c := range []struct{ text, epic, want string }{
		{one + `{"id": "b",` + "\n", "", "line 2: broken JSON"},
		{one + "<<<<<<< HEAD\n", "", "line 2: a merge conflict"},
		{one + `{"title":"b"}`, "", `line 2: each line must be an object with an "id"`},
		{one + one, "", "line 2: duplicate id a"},
		{beadsLines("a task open <z"), "", "line 1: unknown dependency"},
		{beadsLines("E epic open <b", "a task open ^E", "b task open <a"), "", "cycle, a -> E -> b -> a"},
		{beadsLines("E epic open"), "", "no tasks"},
		{"", "", "no tasks"},
		{one + beadsLines("E epic open"), "X", "open epics [E]"},
		{one + beadsLines("E epic open"), "E", "E has none under it"},
	} {
		_, err := beadsLoad(t, c.text, c.epic)
		require.ErrorContains(t, err, c.want)
	}
}

func TestBeadsWritesBack(t *testing.T) {
	root := jsonTree(t, t.TempDir(), map[string]string{beadsFile: beadsSample})
	closed := jsonApply(t, root, beadsFile, Mark{ID: "lib-3", State: Done, At: jsonNoon, Note: "Two\nlines"})
	require.Equal(t, strings.NewReplacer(
		"in_progress", "closed", "2026-01-01T00", "2026-03-04T12",
		`fees"}]}`, `fees"}],"closed_at":"2026-03-04T12:00:00Z","close_reason":"Two\nlines"}`,
	).Replace(beadsSample), closed[beadsFile])

	reopened := jsonApply(t, root, beadsFile, Mark{ID: "lib-3", State: Pending, At: jsonNoon})
	require.Equal(t, strings.NewReplacer("in_progress", "open", "2026-01-01T00", "2026-03-04T12").Replace(beadsSample),
		reopened[beadsFile])
}

func TestBeadsMarkingProperties(t *testing.T) {
	jsonSeeded(t, func(t *rapid.T, root string) {
		rows := []string{"E epic open"}
		for n := range rapid.IntRange(1, 5).Draw(t, "beads") {
			row := fmt.Sprintf("b%d task %s ^E", n,
				rapid.SampledFrom([]string{"open", "closed", "blocked"}).Draw(t, "status"))
			if n > 0 && rapid.Bool().Draw(t, "edge") {
				row += fmt.Sprint(" <b", n-1)
			}
			rows = append(rows, row)
		}
		id := fmt.Sprint("b", rapid.IntRange(0, len(rows)-2).Draw(t, "marked"))
		text := beadsLines(rapid.Permutation(rows).Draw(t, "order")...)
		if rapid.Bool().Draw(t, "no last newline") {
			text = strings.TrimSuffix(text, "\n")
		}
		data := jsonSaver(t)(text)
		jsonSave(t, File{Path: filepath.Join(root, beadsFile), Data: data})
		files := jsonCheckMarking(t, root, beadsFile, jsonDrawMark(t, id))

		rest := func(data []byte) string {
			text, encode := decode(data)
			lines := strings.SplitAfter(text, "\n")
			marked := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, `{"id":"`+id) })
			for _, key := range []string{"status", "closed_at", "close_reason"} {
				lines[marked], _ = sjson.Delete(lines[marked], key)
			}
			return string(encode(strings.Join(lines, "")))
		}
		require.Equal(t, rest(data), rest([]byte(files[beadsFile])))
	})
}

func FuzzBeads(f *testing.F) {
	f.Add([]byte(beadsSample))
	f.Add([]byte(beadsLines("M milestone open", "a task open ^M +M", "b task open ^M !c", "c task open <g", "g gate open")))
	f.Add([]byte(`[{"id":"a","defer_until":"2999-01-01"},{"id":"b","ephemeral":true},{"id":"b"}]`))
	f.Add([]byte(beadsLines("E epic open <a", "a task open ^E", "b task closed <E ^a", "c bug blocked <b")))
	f.Fuzz(func(t *testing.T, data []byte) { jsonFuzz(t, "beads", beadsFile, map[string][]byte{beadsFile: data}) })
}

func BenchmarkBeads(b *testing.B) {
	rows := []string{"E0 epic open"}
	for n := range 5000 {
		if n%5 == 0 {
			rows = append(rows, fmt.Sprintf("E%d epic open <E%d", n/5+1, n/5))
		}
		rows = append(rows, fmt.Sprintf("b%d task open ^E%d", n, n/5+1))
	}
	const description = `"description":"Change src/part.go to do its part.\nVerify: go test ./src/...","status"`
	jsonBench(b, beadsFile, map[string]string{beadsFile: strings.ReplaceAll(beadsLines(rows...), `"status"`,
		description)})
}

func TestBeadsWithOldMacLineEnds(t *testing.T) {
	p, err := beadsLoad(t, strings.ReplaceAll(beadsLines("a task open", "b task open"), "\n", "\r"), "")
	require.NoError(t, err)
	text := saveProgress(t, p, Progress{Tasks: []Mark{{ID: "b", State: Done}}})["issues.jsonl"]
	require.Regexp(t, `^[^\r]*"open"[^\r]*\r[^\r]*"closed"[^\r]*\r$`, text)
}
