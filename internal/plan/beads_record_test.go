package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestBeadsNewerRecords(t *testing.T) {
	const future, past = `"defer_until":"2999-01-01T00:00:00Z"`, `"defer_until":"2001-01-01"`
	// A row may end with | and more fields. A task shows <dependencies, ?waits, and - if it is skipped.
	for _, c := range []struct{ name, rows, want string }{
		{"no tasks", `a task open =t, m milestone open, g gate open, p task open|"pinned":true, s task pinned, ` +
			`t task open|"is_template":true, e task open|"ephemeral":true, f task open|"_type":"memory"`, "a"},
		{"flags that are off", `a task open|"pinned":false,"ephemeral":false,"_type":"issue"`, "a"},
		{"exported twice", `a task open <e <m, e task closed|"ephemeral":true, e task closed|"ephemeral":true, ` +
			`m milestone open, m milestone open, b task open ^m`, "a<b b"},
		{"the later copy", `a task open <g, g gate open|"updated_at":"2026-01-01T00:00:00Z", ` +
			`g gate closed|"updated_at":"2026-01-02T00:00:00Z"`, "a"},
		{"not an issue", `a task open <f, f task open|"_type":"memory", a task open|"_type":"memory"`, "a"},
		{"gates", "a task open <g, b task open <h, g gate open, h gate closed", "a?g b"},
		{"pinned status", "a task open <p <E, p task pinned, E epic pinned, b task open ^E", "a b"},
		{"pinned flag", `a task open <p, p task open|"pinned":true`, "a?p"},
		{"children only", "a task open +b, b task open, c task open ^b, d task open +a", "a<c b<c c d"},
		{"children of a closed epic", "a task open +E, E epic closed, b task open ^E", "a<b b"},
		{"children of no task", `a task open +e, e task open|"ephemeral":true, b task open ^e, g gate open ^e`, "a<b?g b"},
		{"among the children", "E epic open, a task open ^E +E, b task open ^E +E, c task open ^E, d task open +E",
			"a<c b<c c d<a,b,c"},
		{"children elsewhere", "a task open +external:x:y", "a?external:x:y"},
		{"no failure yet", "a task open !b, b task open", "a<b- b"},
		{"a success", `a task open !b, b task closed|"close_reason":"Added the failover"`, "a<b- b"},
		{"a failure", `a task open !b, b task closed|"close_reason":"Rejected: too slow"`, "a<b b"},
		{"an epic for a failure", "E epic open !b, a task open ^E, b task closed", "a<b- b"},
		{"deferred", "a task open|" + future + ", b task open|" + past + ", c task closed|" + future, "a- b c"},
		{"a zone with no colon", `a task open|"defer_until":"2999-01-01 09:00:00+0530"`, "a-"},
		{"a deferred parent", "E epic open|" + future + ", F epic open ^E, a task open ^F, b task open", "a- b"},
	} {
		var lines []string
		for row := range strings.SplitSeq(c.rows, ", ") {
			row, more, found := strings.Cut(row, "|")
			line := strings.TrimSpace(beadsLines(row))
			if found {
				line = strings.TrimSuffix(line, "}") + "," + more + "}"
			}
			lines = append(lines, line)
		}
		for _, join := range []func([]string) string{jsonList, func(l []string) string { return strings.Join(l, "\n") }} {
			p, err := beadsLoad(t, join(lines), "")
			require.NoError(t, err, c.name)
			var got []string
			for _, task := range p.Tasks {
				text := strings.TrimSuffix(task.ID+"<"+strings.Join(task.DependsOn, ","), "<")
				text = strings.TrimSuffix(text+"?"+strings.Join(task.WaitsFor, ","), "?")
				got = append(got, text+map[bool]string{true: "-"}[task.Skipped])
			}
			require.Equal(t, c.want, strings.Join(got, " "), c.name)
			slices.Reverse(lines)
		}
	}
}

func TestBeadsRefusesNearMisses(t *testing.T) {
	for text, want := range map[string]string{
		"[\n{\"id\": \"a\"},\n3]":           "line 3: each item must be an object",
		"[\n{\"id\": \"a\"},\n]":            "line 2: broken JSON: a trailing comma",
		"{\"id\": \"a\"},\n{\"id\": \"b\"}": "line 1: broken JSON: a trailing comma",
		"{\n\"id\": \"a\"\n}":               "line 1: an issue is spread over several lines",
		`{"id":"a","defer_until":"soon"}`:   `line 1: "defer_until" is "soon"`,
		"[]":                                "no tasks",
	} {
		_, err := beadsLoad(t, text, "")
		require.ErrorContains(t, err, want)
	}
}

func TestBeadsSuccessDoesNotReadAsFailure(t *testing.T) {
	root := jsonTree(t, t.TempDir(), map[string]string{beadsFile: beadsLines("a task open", "b task open !a", "c task open")})
	const note = "Fixed the failed test"
	files := jsonApply(t, root, beadsFile, Mark{ID: "a", State: Done, Note: note}, Mark{ID: "c", State: Done, Note: note})
	require.Equal(t, 1, strings.Count(files[beadsFile], note))
	require.True(t, jsonTaskOf(t, jsonLoad(t, root, beadsFile), "b").Skipped)
}

func TestBeadsArrayMarkingProperties(t *testing.T) {
	jsonSeeded(t, func(t *rapid.T, root string) {
		gap := rapid.SampledFrom([]string{"", " ", "\n\t"}).Draw(t, "gap")
		text := func(status, more string) string {
			return fmt.Sprintf(`[%[1]s{"id":"b","issue_type":"task"},%[1]s{"id":"a",%[1]s"status":%q%s}%[1]s]`, gap, status, more)
		}
		save := jsonSaver(t)
		jsonSave(t, File{Path: filepath.Join(root, "list.json"), Data: save(text("open", ""))})
		files := jsonCheckMarking(t, root, "list.json", Mark{ID: "a", State: Done, At: jsonNoon, Note: "ok"})
		closed := text("closed", ","+gap+`"closed_at":"2026-03-04T12:00:00Z",`+gap+`"close_reason":"ok"`)
		require.Equal(t, string(save(closed)), files["list.json"])
	})
}
