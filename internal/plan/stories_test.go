package plan

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/pawl/pawl/internal/textutil"
)

const (
	storiesFirst = "phases/phase_1/stories/US-P1-001/"
	storiesSpec  = "# US-P1-001: Shelves\n\nSee docs/shelves.md.\n\n## Files to Create/Modify\n\n" +
		"- ~src/shelf.go~ (new)\n- web/shelf.qml\n\n## Acceptance Criteria\n\n- [ ] A shelf holds books\n"
	storiesSample = `{
    "story_id": "US-P1-001",
    "title": "Shelves",
    "status": "in_progress",
    "extra": 7.0,
    "dependencies": [],
    "criteria": [
        {"text": "The table exists", "done": true, "notes": "by migration 3"},
        {"text": "A shelf holds books", "done": false, "notes": ""},
        {"text": "Shelves can be listed", "done": false, "notes": ""},
        {"text": "The list shows in the browser", "done": false, "notes": ""}
    ],
    "checklist": [{"item": "Tests written", "done": false}],
    "verification_commands": ["shelfctl selftest"],
    "worker_notes": "left by a worker",
    "iteration": 2,
    "iteration_history": [
        {
            "iteration": 2,
            "action": "implement",
            "notes": "made the table"
        }
    ],
    "learnings": ["ids are UUIDs"]
}
`
)

func storiesTree(t *testing.T) string {
	return jsonTree(t, t.TempDir(), map[string]string{
		storiesFirst + "spec.md":                         storiesSpec,
		storiesFirst + "status.json":                     storiesSample,
		"phases/phase_1/README.md":                       "# Storage",
		"phases/phase_1/stories/US-P1-002/spec.md":       "# US-P1-002: Labels\n## Acceptance Criteria\n- They print",
		"phases/phase_2/stories/US-P2-001/status.json":   `{"status": "completed"}`,
		"phases/phase_10/stories/US-P10-001/status.json": `{"dependencies": ["US-P2-001"]}`,
		"phases/phase_10/stories/US-P10-002/status.json": `{"dependencies": ["US-P1-001"]}`,
	})
}

func TestStoriesReadsAStory(t *testing.T) {
	root := storiesTree(t)
	p := jsonLoad(t, root, "phases/phase_1")
	require.Equal(t, "stories", p.Format)
	require.Equal(t, []string{filepath.Join(root, "phases/phase_1/README.md")}, p.Pointers)
	task := p.Tasks[0]
	require.Equal(t, []string{"src/shelf.go", "web/shelf.qml"}, task.Files)
	require.Equal(t, []string{"shelfctl selftest"}, task.Checks)
	require.Equal(t, []string{"The list shows in the browser"}, task.Manual())
	require.Contains(t, task.Body, "See docs/shelves.md.")
	require.Contains(t, task.Body, "- [ ] Tests written")
	for _, note := range []string{"left by a worker", "made the table", "by migration 3", "ids are UUIDs"} {
		require.Contains(t, task.Notes, note)
	}
	require.Equal(t, "Labels", p.Tasks[1].Title)
	require.Equal(t, 1, p.Tasks[1].Stage)
}

func TestStoriesScope(t *testing.T) {
	root := storiesTree(t)
	for name, want := range map[string]string{
		"phases":                     "US-P1-001 US-P1-002 US-P2-001 US-P10-001 US-P10-002",
		"phases/phase_1/stories":     "US-P1-001 US-P1-002",
		storiesFirst:                 "US-P1-001",
		storiesFirst + "spec.md":     "US-P1-001",
		storiesFirst + "status.json": "US-P1-001",
	} {
		require.Equal(t, strings.Fields(want), jsonTaskIDs(jsonLoad(t, root, name), nil), name)
	}
	last := jsonLoad(t, root, "phases/phase_10")
	require.Equal(t, []string{"US-P10-002"}, jsonTaskIDs(last, func(t Task) bool { return t.Blocked }))
	require.Contains(t, last.Warnings[0], "US-P1-001")
}

func TestStoriesDoneGoesByCriteria(t *testing.T) {
	for fields, want := range map[string]bool{
		`"status":"completed","criteria":[{"text":"a","done":false}]`:                                    false,
		`"status":"pending","criteria":[{"text":"a","done":true}]`:                                       true,
		`"status":"failed","criteria":[{"text":"a","done":true}]`:                                        false,
		`"status":"completed","criteria":[{"text":"a","done":true},{"text":"Manual test: it feels ok"}]`: true,
		`"status":"pending","criteria":[{"text":"Verify in browser"}]`:                                   false,
		`"status":"completed","criteria":["a"]`:                                                          true,
	} {
		root := jsonTree(t, t.TempDir(), map[string]string{storiesFirst + "status.json": "{" + fields + "}"})
		require.Equal(t, want, jsonLoad(t, root, "phases").Tasks[0].Done, fields)
	}
}

func TestStoriesErrors(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"status\": pending}":        "status.json: line 2: broken JSON",
		"{\n\"status\": \"halfway\"}":    `line 2: "status" is "halfway"`,
		"[]":                             "must be an object",
		`{"dependencies":["US-P9-001"]}`: "unknown dependency",
	} {
		root := jsonTree(t, t.TempDir(), map[string]string{storiesFirst + "status.json": text})
		_, err := Load([]string{filepath.Join(root, "phases")}, Options{})
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "For example")
	}
}

func TestStoriesStatusIsTrueAfterEveryIteration(t *testing.T) {
	root := storiesTree(t)
	original := jsonLoad(t, root, "phases")
	at := func(minute int) time.Time { return jsonNoon.Add(time.Duration(minute) * time.Minute) }
	mark := Mark{ID: "US-P1-001", State: Running, Iterations: []Iteration{{Number: 1, Started: at(0)}}}
	var text string
	expect := func(want map[string]string) {
		t.Helper()
		text = jsonApply(t, root, "phases", mark)[storiesFirst+"status.json"]
		for path, value := range want {
			require.Equal(t, value, gjson.Get(text, path).Raw, path)
		}
	}
	expect(map[string]string{"status": `"in_progress"`, "iteration": "3", "iteration_history.1.action": `"running"`})

	mark.Iterations[0] = Iteration{
		Number: 1, Started: at(0), Ended: at(1), Outcome: "handoff", Note: "half way", Focus: "listing",
		Criteria:  []CriterionNote{{Text: "a shelf holds `books`.", Done: true, Notes: "see shelf_test.go"}},
		Learnings: []string{"ids are UUIDs", "run make gen"},
	}
	expect(map[string]string{
		"criteria.#.done": "[true,true,false,false]", "criteria.1.notes": `"see shelf_test.go"`, "focus": `"listing"`,
		"worker_notes": `"half way"`, "notes_history.#.note": `["left by a worker","half way"]`,
		"learnings|@ugly":                  `["ids are UUIDs","run make gen"]`,
		"iteration_history.1.completed_at": `"2026-03-04T12:01:00Z"`,
	})

	mark.State, mark.Note = Blocked, "Look at the pager"
	mark.Iterations = append(mark.Iterations, Iteration{
		Number: 2, Started: at(2), Ended: at(3), Outcome: "done", Note: "all there", Failure: "go test failed",
		Criteria: []CriterionNote{{Text: "Shelves can be listed", Done: true}},
	})
	expect(map[string]string{
		"status": `"failed"`, "criteria.#.done": "[true,true,false,false]", "worker_notes": `"Look at the pager"`,
		"failed_reasons|@ugly": `["Iteration 4: go test failed"]`,
	})

	mark.State, mark.Note, mark.Files = Done, "fixed",
		[]string{"src/shelf.go", storiesFirst + "status.json", "spec.md"}
	mark.Iterations = append(mark.Iterations,
		Iteration{Number: 3, Started: at(4), Ended: at(5), Outcome: "done", Note: "fixed"})
	expect(map[string]string{
		"status": `"completed"`, "criteria.#.done": "[true,true,true,false]", "checklist.0.done": "true",
		"files_modified|@ugly": `["src/shelf.go","spec.md"]`, "iteration": "5", "extra": "7.0",
		"iteration_history.#.iteration": "[2,3,4,5]",
		"iteration_history.#.action":    `["implement","handoff","failed","done"]`,
	})

	mark.Commit, mark.Covered = "abc123", true
	expect(map[string]string{"commit_hash": `"abc123"`, "criteria.#.done": "[true,true,true,true]"})

	// One rendering of the first text says the same as all those steps.
	files, err := Render(original, Progress{Tasks: []Mark{mark}})
	require.NoError(t, err)
	for _, path := range strings.Fields("status criteria iteration iteration_history failed_reasons commit_hash " +
		"learnings") {
		require.Equal(t, gjson.Get(text, path).Raw, gjson.GetBytes(files[1].Data, path).Raw, path)
	}

	mark = Mark{ID: mark.ID, State: Pending}
	expect(map[string]string{"status": `"pending"`, "commit_hash": `""`,
		"criteria.#.done": "[false,false,false,false]"})
}

func TestStoriesClaimsAloneFinishNothing(t *testing.T) {
	root := storiesTree(t)
	jsonApply(t, root, "phases", Mark{ID: "US-P1-001", State: Running, Iterations: []Iteration{{
		Outcome: "handoff",
		Criteria: []CriterionNote{{Text: "A shelf holds books", Done: true},
			{Text: "Shelves can be listed", Done: true}},
	}}})
	require.False(t, jsonLoad(t, root, "phases").Tasks[0].Done)
}

func TestStoriesUnmetCriterionStaysOpen(t *testing.T) {
	root := storiesTree(t)
	jsonApply(t, root, "phases", Mark{ID: "US-P1-001", State: Done, Unmet: []string{"A shelf holds books"}})
	task := jsonLoad(t, root, "phases").Tasks[0]
	require.True(t, task.Done)
	require.False(t, task.Criteria[1].Done)
}

func TestStoriesGetAStatusFile(t *testing.T) {
	root := storiesTree(t)
	text := jsonApply(t, root, "phases",
		Mark{ID: "US-P1-002", State: Done})["phases/phase_1/stories/US-P1-002/status.json"]
	require.Equal(t, `["US-P1-002","completed",["They print"],[true]]`,
		gjson.Get(text, "[story_id,status,criteria.#.text,criteria.#.done]").Raw)
}

func TestStoriesMarkingProperties(t *testing.T) {
	jsonSeeded(t, func(t *rapid.T, root string) {
		save, before := jsonSaver(t), map[string]string{}
		for n := range 2 {
			name := fmt.Sprintf("phases/phase_1/stories/S%d/status.json", n)
			before[name] = string(save(rapid.SampledFrom([]string{
				strings.Replace(storiesSample, "US-P1-001", fmt.Sprint("S", n), 1),
				`{"title":"Bare","status":"completed","worker_notes":"x","criteria":[{"text":"A shelf holds ` +
					`books","done":true}]}`,
				"{\n\t\"title\": \"Tabs\"\n}",
			}).Draw(t, "status")))
			jsonSave(t, File{Path: filepath.Join(root, name), Data: []byte(before[name])})
		}
		mark := jsonDrawMark(t, "S0")
		for n := range rapid.IntRange(0, 3).Draw(t, "iterations") {
			mark.Iterations = append(mark.Iterations, Iteration{
				Number: n + 1, Started: jsonNoon, Ended: jsonNoon, Note: jsonWords.Draw(t, "note"),
				Outcome:   rapid.SampledFrom([]string{"done", "handoff"}).Draw(t, "outcome"),
				Failure:   rapid.SampledFrom([]string{"", "red"}).Draw(t, "failure"),
				Learnings: []string{jsonWords.Draw(t, "learning")},
				Criteria: []CriterionNote{{Text: "A shelf holds books", Done: rapid.Bool().Draw(t, "met"),
					Notes: jsonWords.Draw(t, "how")}},
			})
		}
		after := jsonCheckMarking(t, root, "phases", mark)

		const marked, other = "phases/phase_1/stories/S0/status.json", "phases/phase_1/stories/S1/status.json"
		require.Equal(t, before[other], after[other])
		was := textutil.Decode([]byte(before[marked]))
		is, encode := decode([]byte(after[marked]))
		require.Equal(t, before[marked], string(encode(was)), "the encoding")
		for _, key := range []string{"story_id", "title", "extra", "dependencies", "verification_commands",
			"criteria.#.text"} {
			require.Equal(t, gjson.Get(was, key).Raw, gjson.Get(is, key).Raw)
		}
		if strings.Contains(was, "\r\n") {
			require.Equal(t, strings.Count(is, "\n"), strings.Count(is, "\r\n"))
		}
	})
}

func FuzzStories(f *testing.F) {
	f.Add([]byte(storiesSample), []byte(storiesSpec))
	f.Add([]byte(`{"criteria":{"text":"a"},"learnings":"x","notes_history":[1],"iteration":"9"}`),
		[]byte("Files: a.go"))
	f.Fuzz(func(t *testing.T, status, spec []byte) {
		jsonFuzz(t, "stories", "phases", map[string][]byte{storiesFirst + "status.json": status, storiesFirst +
			"spec.md": spec})
	})
}

func BenchmarkStories(b *testing.B) {
	files := map[string]string{}
	for n := range 5000 {
		id := fmt.Sprintf("US-P%d-%03d", n/500, n%500)
		dir := fmt.Sprintf("phases/phase_%d/stories/%s/", n/500, id)
		files[dir+"spec.md"], files[dir+"status.json"] = storiesSpec, strings.Replace(storiesSample, "US-P1-001", id, 1)
	}
	jsonBench(b, "phases", files)
}
