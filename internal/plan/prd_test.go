package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"pgregory.net/rapid"
)

const prdSample = `{
  "project": "Lending library",
  "branchName": "ralph/loans",
  "description": "Members borrow books.",
  "userStories": [
    {
      "id": "US-002",
      "title": "Return a book",
      "description": "Add the handler in src/loans.ts.",
      "acceptanceCriteria": [
        {"text": "A return frees the copy", "testCommand": "sh test/return.sh", "passes": false, "lastRun": null},
        {"text": "Verify in browser", "passes": false},
        "./check.sh passes"
      ],
      "testCommands": ["npm run check", "dev-browser: open the loans page"],
      "hints": ["Lock the row", "Mind the fees"],
      "priority": 2,
      "passes": false,
      "notes": "Fees come later."
    },
    {"id": "US-001", "title": "Borrow a book", "priority": 1.0, "passes": true}
  ]
}
`

func TestPrdReadsAStory(t *testing.T) {
	root := jsonTree(t, t.TempDir(), map[string]string{"any.txt": prdSample})
	p := jsonLoad(t, root, "any.txt")
	require.Equal(t, []string{"prd", "loans", "Lending library", "Members borrow books."},
		[]string{p.Format, p.Name, p.Title, p.Overview})
	require.Equal(t, []string{"US-001"}, jsonTaskIDs(p, jsonIsDone))
	task := p.Tasks[1]
	require.Equal(t, "Add the handler in src/loans.ts.\n\nhints:\n- Lock the row\n- Mind the fees", task.Body)
	require.Equal(t, []string{"npm run check", "sh test/return.sh"}, task.Checks)
	require.Equal(t, []string{"Verify in browser", "dev-browser: open the loans page"}, task.Manual())
	require.Equal(t, []string{"src/loans.ts"}, task.Files)
	require.Equal(t, "Fees come later.", task.Notes)
	require.Equal(t, 6, task.Line)
}

func TestPrdOrder(t *testing.T) {
	for stories, want := range map[string]string{
		`{"id":"a"},{"id":"b","priority":10},{"id":"c","priority":2},{"id":"d","priority":2}`:  "c/0 d/1 b/2 a/3",
		`{"id":"a","priority":"P1-High"},{"id":"b","priority":"low"},{"id":7,"priority":"P0"}`: "7/0 a/1 b/2",
		`{"id":"a","priority":2},{"id":"b","priority":1,"dependsOn":[]}`:                       "b/0 a/0",
		`{"id":"a b/../c"},{"id":"d","dependencies":["a b/../c"]}`:                             "a-b-c/0 d/0",
		`{"title":"One"},{"title":"Two"}`:                                                      "T1/0 T2/1",
	} {
		root := jsonTree(t, t.TempDir(), map[string]string{"prd.json": `{"stories":[` + stories + `]}`})
		var got []string
		for _, task := range jsonLoad(t, root, "prd.json").Tasks {
			got = append(got, fmt.Sprint(task.ID, "/", task.Stage))
		}
		require.Equal(t, want, strings.Join(got, " "))
	}
}

func TestPrdErrors(t *testing.T) {
	for text, want := range map[string]string{
		"{\"userStories\": [\n{\"id\": \"a\"},\n]}":                           "line 2: broken JSON: a trailing comma",
		"{\"userStories\": [\n{\"id\": \"a\"":                                 "line 2: broken JSON",
		"{\n\"userStories\": []}":                                             "line 2: no tasks",
		`{"name": "a package"}`:                                               "no tasks",
		"{\"stories\": [\n\"a\"]}":                                            "line 2: a story must be an object",
		"{\"stories\": [{\"id\": \"a\",\n\"passes\": \"soon\"}]}":             `line 2: "passes" is "soon"`,
		"{\"stories\": [{\"id\": \"a\"},\n{\"id\": \"a\"}]}":                  "line 2: duplicate id",
		"{\"stories\": [\n{\"id\": \"a\", \"dependsOn\": [\"z\"]}]}":          "line 2: unknown dependency",
		`{"stories":[{"id":"a","dependsOn":"b"},{"id":"b","dependsOn":"a"}]}`: "cycle",
	} {
		root := jsonTree(t, t.TempDir(), map[string]string{"prd.json": text})
		_, err := Load([]string{filepath.Join(root, "prd.json")}, Options{})
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "For example")
	}
}

func TestPrdWritesBack(t *testing.T) {
	root := jsonTree(t, t.TempDir(), map[string]string{"prd.json": prdSample})
	blocked := jsonApply(t, root, "prd.json", Mark{ID: "US-002", State: Blocked, Note: "No\ndatabase"})
	require.Equal(t, strings.Replace(prdSample, `later."`, `later.\n[BLOCKED] No database"`, 1), blocked["prd.json"])

	done := jsonApply(t, root, "prd.json", Mark{ID: "US-002", State: Done, At: jsonNoon, Note: `Added "return" <b>`})
	require.Equal(t, strings.NewReplacer(
		`false, "lastRun": null`, `true, "lastRun": "2026-03-04T12:00:00Z"`,
		"false,\n      \"notes\": \"Fees come later.",
		"true,\n      \"notes\": \"Fees come later.\\nAdded \\\"return\\\" <b>",
	).Replace(prdSample), done["prd.json"])

	confirmed := jsonApply(t, root, "prd.json", Mark{ID: "US-002", State: Done, Confirmed: true})
	require.Contains(t, confirmed["prd.json"], `"Verify in browser", "passes": true`)
}

func TestPrdMarksFollowIdentify(t *testing.T) {
	root := jsonTree(t, t.TempDir(), map[string]string{
		"prd.json": `{"stories":[{"id":"1","title":"Later","priority":2},{"id":"2","title":"Sooner","priority":1}]}`,
	})
	p := jsonLoad(t, root, "prd.json")
	Identify(p, []Known{{ID: "1", OwnID: true, Title: "Sooner"}})
	files, err := Render(p, Progress{Tasks: []Mark{{ID: "1", State: Done}}})
	require.NoError(t, err)
	require.Equal(t, `["Sooner"]`, gjson.GetBytes(files[0].Data, "stories.#(passes==true)#.title").Raw)
}

func TestPrdMarkingProperties(t *testing.T) {
	jsonSeeded(t, func(t *rapid.T, root string) {
		var stories []string
		for n := range rapid.IntRange(1, 5).Draw(t, "stories") {
			stories = append(stories, fmt.Sprintf(
				`{"id":"S%d","title":%s,"priority":%d,"x":[1.50,{"passes":false}]%s%s}`,
				n, jsonQuote("A "+jsonWords.Draw(t, "title")), rapid.IntRange(1, 3).Draw(t, "priority"),
				rapid.SampledFrom([]string{"", `,"passes":false`, `,"passes":true`}).Draw(t, "passes"),
				rapid.SampledFrom([]string{"", `,"notes":""`, `,"notes":"caf\u00e9"`}).Draw(t, "notes")))
		}
		text := `{"userStories":` + jsonList(stories) + "}"
		if indent := rapid.SampledFrom([]string{"", "  ", "\t"}).Draw(t, "indent"); indent != "" {
			var out bytes.Buffer
			require.NoError(t, json.Indent(&out, []byte(text), "", indent))
			text = out.String() + "\n"
		}
		data := jsonSaver(t)(text)
		jsonSave(t, File{Path: filepath.Join(root, "prd.json"), Data: data})
		n := rapid.IntRange(0, len(stories)-1).Draw(t, "marked")
		files := jsonCheckMarking(t, root, "prd.json", jsonDrawMark(t, fmt.Sprint("S", n)))

		rest := func(data []byte) []byte {
			text, encode := decode(data)
			for _, key := range []string{"notes", "passes"} {
				text, _ = sjson.Delete(text, fmt.Sprintf("userStories.%d.%s", n, key))
			}
			return encode(text)
		}
		require.Equal(t, string(rest(data)), string(rest([]byte(files["prd.json"]))))
	})
}

func FuzzPrd(f *testing.F) {
	f.Add([]byte(prdSample))
	f.Add([]byte(`[{"title":"a","status":"open","notes":["x"],"criteria":[{"done":1}]},{"id":1,"completed":false}]`))
	f.Fuzz(func(t *testing.T, data []byte) { jsonFuzz(t, "prd", "prd.json", map[string][]byte{"prd.json": data}) })
}

func BenchmarkPrd(b *testing.B) {
	stories := make([]string, 5000)
	for n := range stories {
		stories[n] = fmt.Sprintf(`
  {"id": "S%d", "title": "Story %[1]d", "description": "Change src/part%[1]d.go to do its part.", "priority": %d,
   "acceptanceCriteria": ["It does its part", "Typecheck passes"], "dependsOn": [], "passes": false}`, n, n%7)
	}
	jsonBench(b, "prd.json", map[string]string{"prd.json": `{"userStories": ` + jsonList(stories) + "}"})
}
