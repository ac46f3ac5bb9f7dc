package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const (
	taskmasterFile  = ".taskmaster/tasks/tasks.json"
	taskmasterState = ".taskmaster/state.json"
)

const taskmasterSample = `{
  "master": {"tasks": [{"id": 1, "title": "Paint the shelves", "status": "pending"}]},
  "loans": {"metadata": {"description": "Lend books"}, "tasks": [
    {"id": 1, "title": "Catalogue", "status": "completed", "subtasks": [{"id": 1, "status": "pending"}]},
    {"id": "2", "title": "Return", "status": "in-progress", "priority": "high", "dependencies": ["3.1", 1, "2.1"]},
    {"id": 3, "title": "Borrow", "description": "Edit src/loan.go", "details": "One table", "priority": "low",
     "testStrategy": "Run scripts/check.sh", "complexity": 4, "owner": "Desk", "status": "pending", "subtasks": [
      {"id": 1, "title": "Due date", "details": "Two weeks", "status": "done"},
      {"id": 2, "title": "Fees", "status": "deferred", "dependencies": [1]}]},
    {"id": 4, "title": "Renew", "status": "review"},
    {"id": 5, "title": "Reserve", "status": "blocked"},
    {"id": 6, "title": "Remind", "status": "someday"}
  ]}
}`

func taskmasterRepo(t *testing.T) string {
	return repoWith(t, taskmasterFile, taskmasterSample, taskmasterState, `{"currentTag": "loans"}`)
}

func TestTaskmasterReads(t *testing.T) {
	root := taskmasterRepo(t)
	for _, name := range []string{taskmasterFile, ".taskmaster", ".taskmaster/tasks"} {
		p := jsonLoad(t, root, name)
		require.Equal(t, []string{"taskmaster", "loans", "Lend books"}, []string{p.Format, p.Name, p.Overview})
		require.Equal(t, []string{"2", "1", "4", "5", "6", "3"}, jsonTaskIDs(p, nil))
		require.Equal(t, []string{"1"}, jsonTaskIDs(p, jsonIsDone))
		require.Equal(t, []string{"4"}, jsonTaskIDs(p, func(t Task) bool { return t.Skipped }))
		require.Equal(t, []string{"5"}, jsonTaskIDs(p, func(t Task) bool { return t.Blocked }))
		require.Equal(t, []string{"3", "1"}, jsonTaskOf(t, p, "2").DependsOn)
		require.Regexp(t, `(?s)\(master\).*4 is set aside.*unknown status "someday"`, strings.Join(p.Warnings, "\n"))
		borrow := jsonTaskOf(t, p, "3")
		require.Equal(t, []string{"src/loan.go"}, borrow.Files)
		require.Equal(t, "Edit src/loan.go\n\nOne table\n\nTest strategy: Run scripts/check.sh\n\nowner: Desk\n\n"+
			"Subtasks ([x] is done, and [-] is set aside):\n\n- [x] 1. Due date\n\n  Two weeks\n\n"+
			"- [-] 2. Fees\n\n  dependencies: 1", borrow.Body)
	}
	require.Equal(t, filepath.Join(root, taskmasterFile), Find(root)[0].Path)
}

func TestTaskmasterChoosesATag(t *testing.T) {
	for _, c := range []struct{ tags, current, fixed, want, problem string }{
		{"a master", "a", "", "a", ""},
		{"stories master", "stories", "", "stories", ""},
		{"a master", "", "", "master", ""},
		{"a master", "gone", "", "master", ""},
		{"a", "", "", "a", ""},
		{"a master", "master", "a", "a", ""},
		{"master", "master", "a", "", `the tag "a", which this feature runs, is gone`},
		{"a b", "", "", "", "none of the tags (a, b) is the current one"},
		{"a", `"`, "", "", "state.json: line 1: broken JSON"},
	} {
		var tags []string
		for name := range strings.FieldsSeq(c.tags) {
			tags = append(tags, fmt.Sprintf(`%q: {"tasks": [{"id": 1, "title": %[1]q, "status": "pending"}]}`, name))
		}
		for _, file := range []string{taskmasterFile, "tasks/tasks.json"} {
			root := repoWith(t, file, "{"+strings.Join(tags, ",")+"}", taskmasterState, `{"currentTag": "`+c.current+`"}`)
			p, err := Load([]string{filepath.Join(root, file)}, Options{Root: root, Tag: c.fixed})
			if c.problem != "" {
				require.ErrorContains(t, err, c.problem)
				continue
			}
			require.NoError(t, err)
			require.Equal(t, []string{c.want, c.want}, []string{p.Tag, p.Tasks[0].Title})
		}
	}
}

func TestTaskmasterErrors(t *testing.T) {
	for text, want := range map[string]string{
		"{\"master\": {\n\"tasks\": []}}":                                 `line 2: no tasks in the tag "master"`,
		"{\"tasks\": [\n{\"label\": \"build\"}]}":                         "line 2: a task must be an object",
		`{"tasks": [{"id": 1, "title": "a", "passes": true}]}`:            `has "passes" but no "status"`,
		`{"tasks": [{"id": 1, "title": "a"}, {"id": "1", "title": "b"}]}`: "duplicate id 1",
		`{"tasks": [{"id": 1, "title": "a", "dependencies": ["9.1"]}]}`:   "unknown dependency",
		`{"tasks": [{"id": 1, "title": "a", "dependencies": [1]}]}`:       "cycle",
		"{\"tasks\": [\n{\"id\": 1, \"title\": \"a\"},\n]}":               "line 2: broken JSON: a trailing comma",
	} {
		_, err := Load([]string{filepath.Join(repoWith(t, "tasks.json", text), "tasks.json")}, Options{})
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, `{"master"`)
	}
}

func TestTaskmasterLeavesStoriesWithTasksToPrd(t *testing.T) {
	const stories = `[{"id": "S1", "title": "a", "tasks": ["b"]}]`
	for _, text := range []string{stories, `{"userStories": ` + stories + "}"} {
		require.Equal(t, "prd", planAt(t, repoWith(t, "work.json", text), "work.json").Format)
	}
}

func TestTaskmasterWritesBack(t *testing.T) {
	root := taskmasterRepo(t)
	files := jsonApply(t, root, taskmasterFile, Mark{ID: "3", State: Done, Note: "ok"}, Mark{ID: "2", State: Blocked},
		Mark{ID: "4", State: Pending}, Mark{ID: "5", State: Running})
	require.Equal(t, strings.NewReplacer(`"pending", "subtasks"`, `"done", "subtasks"`, `"deferred"`, `"done"`,
		`"blocked"`, `"pending"`).Replace(taskmasterSample), files[taskmasterFile])
}

func TestTaskmasterMarkingProperties(t *testing.T) {
	jsonSeeded(t, func(t *rapid.T, root string) {
		count := rapid.IntRange(1, 5).Draw(t, "tasks")
		marked, words := rapid.IntRange(1, count).Draw(t, "marked"), jsonQuote(jsonWords.Draw(t, "details"))
		tagged := rapid.Bool().Draw(t, "tagged")
		indent, save := rapid.SampledFrom([]string{"", "  ", "\t"}).Draw(t, "indent"), jsonSaver(t)
		list := func(status string) string {
			var tasks []string
			for n := 1; n <= count; n++ {
				tasks = append(tasks, fmt.Sprintf(`{"id":%d,"title":"T","details":%s,"status":%q,"subtasks":[{"status":%[3]q}]}`,
					n, words, map[bool]string{true: status, false: "pending"}[n == marked]))
			}
			return `{"tasks":` + jsonList(tasks) + "}"
		}
		file := func(status string) []byte {
			text := list(status)
			if tagged {
				text = `{"old":` + list("pending") + `,"master":` + text + "}"
			}
			var spread bytes.Buffer
			if indent != "" {
				require.NoError(t, json.Indent(&spread, []byte(text), "", indent))
				text = spread.String()
			}
			return save(text)
		}
		jsonSave(t, File{Path: filepath.Join(root, taskmasterFile), Data: file("pending")})
		mark := jsonDrawMark(t, fmt.Sprint(marked))
		want := file(map[bool]string{true: "done", false: "pending"}[mark.State == Done])
		require.Equal(t, string(want), jsonCheckMarking(t, root, taskmasterFile, mark)[taskmasterFile])
		require.Equal(t, file("pending"), jsonLoad(t, root, taskmasterFile).Sources[0].Data)
	})
}

func FuzzTaskmaster(f *testing.F) {
	f.Add([]byte(taskmasterSample))
	f.Add([]byte(`{"tasks":[{"id":1,"title":"a","subtasks":["b",{},{"status":null}]},{"id":"x","title":"c","dependencies":1}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		jsonFuzz(t, "taskmaster", taskmasterFile, map[string][]byte{taskmasterFile: data})
	})
}

func BenchmarkTaskmaster(b *testing.B) {
	tasks := []string{`{"id":0,"title":"Begin"}`}
	for n := 1; n < 5000; n++ {
		tasks = append(tasks, fmt.Sprintf(`{"id":%d,"title":"Change src/part.go","status":"pending","dependencies":[%d],`+
			`"subtasks":[{"id":1,"title":"Test it","status":"pending"}]}`, n, n-1))
	}
	jsonBench(b, taskmasterFile, map[string]string{taskmasterFile: `{"tasks":` + jsonList(tasks) + "}"})
}
