package plan

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

var jsonNoon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// jsonTree writes files under dir. In their text ~ stands for a backtick, and a doubled one for itself.
func jsonTree(t require.TestingT, dir string, files map[string]string) string {
	for name, text := range files {
		text = strings.NewReplacer("~~", "~~", "~", "`").Replace(text)
		jsonSave(t, File{Path: filepath.Join(dir, name), Data: []byte(text)})
	}
	return dir
}

func jsonSave(t require.TestingT, files ...File) {
	for _, file := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(file.Path), 0o755))
		require.NoError(t, os.WriteFile(file.Path, file.Data, 0o644))
	}
}

// jsonLoad returns a plan as the engine has it: after a trip through JSON.
func jsonLoad(t require.TestingT, root, name string) *Plan {
	p, err := Load([]string{filepath.Join(root, name)}, Options{Root: root})
	require.NoError(t, err)
	data, err := json.Marshal(p)
	require.NoError(t, err)
	copied := new(Plan)
	require.NoError(t, json.Unmarshal(data, copied))
	return copied
}

// jsonApply writes marks to disk, checks that doing so again changes nothing, and returns the files by path.
func jsonApply(t require.TestingT, root, name string, marks ...Mark) map[string]string {
	render := func() map[string]string {
		files, err := Render(jsonLoad(t, root, name), Progress{Tasks: marks})
		require.NoError(t, err)
		jsonSave(t, files...)
		texts := map[string]string{}
		for _, file := range files {
			texts[strings.TrimPrefix(file.Path, root+"/")] = string(file.Data)
		}
		return texts
	}
	once := render()
	require.Equal(t, once, render(), "marking twice must equal marking once")
	return once
}

func jsonTaskIDs(p *Plan, keep func(Task) bool) []string {
	var ids []string
	for _, t := range p.Tasks {
		if keep == nil || keep(t) {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

func jsonIsDone(t Task) bool { return t.Done }

func jsonTaskOf(t require.TestingT, p *Plan, id string) Task {
	task, ok := p.Task(id)
	require.True(t, ok, id)
	return *task
}

// jsonSeeded checks a property on the same cases in every run.
func jsonSeeded(t *testing.T, property func(t *rapid.T, root string)) {
	for seed := range byte(50) {
		random := make([]byte, 64<<10)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(random)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			root := t.TempDir()
			rapid.MakeFuzz(func(t *rapid.T) { property(t, root) })(t, random)
		})
	}
}

// jsonSaver draws one of the ways in which people save a file.
func jsonSaver(t *rapid.T) func(string) []byte {
	newline := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline")
	encoding := rapid.SampledFrom([]string{"plain", "bom", "utf-16"}).Draw(t, "encoding")
	return func(text string) []byte {
		text = strings.ReplaceAll(text, "\n", newline)
		switch encoding {
		case "bom":
			text = "\ufeff" + text
		case "utf-16":
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		}
		return []byte(text)
	}
}

var jsonWords = rapid.OneOf(
	rapid.StringN(1, 20, -1),
	rapid.SampledFrom([]string{`"passes": true`, "a\nb", `\`, "é <b> 漢", "[BLOCKED]", "- [x] T1", "Current Gate: 9",
		""}),
)

func jsonDrawMark(t *rapid.T, id string) Mark {
	state := rapid.SampledFrom([]State{Pending, Running, Done, Blocked}).Draw(t, "state")
	return Mark{ID: id, State: state, At: jsonNoon, Note: jsonWords.Draw(t, "note")}
}

// jsonCheckMarking checks what holds in every format, and returns the files as they are after the first mark.
func jsonCheckMarking(t *rapid.T, root, name string, mark Mark) map[string]string {
	before := jsonLoad(t, root, name)
	untouched, err := Render(before, Progress{Tasks: []Mark{{ID: "rework-1", State: Done}}})
	require.NoError(t, err)
	require.Equal(t, before.Sources, untouched[:len(before.Sources)])

	var first map[string]string
	for _, state := range []State{mark.State, Done, Pending} {
		mark.State = state
		if files := jsonApply(t, root, name, mark); first == nil {
			first = files
		}
		after := jsonLoad(t, root, name)
		require.Equal(t, jsonTaskIDs(before, nil), jsonTaskIDs(after, nil))
		for i, task := range after.Tasks {
			task.Line = before.Tasks[i].Line
			if task.ID != mark.ID {
				require.Equal(t, before.Tasks[i], task)
				continue
			}
			require.Equal(t, state == Done, task.Done, "done after %s", state)
			require.False(t, task.Blocked && state != Blocked, "blocked after %s", state)
		}
	}
	return first
}

// jsonFuzz reads anything in a format. What it accepts must take marks, and read back as done.
func jsonFuzz(t *testing.T, format, name string, files map[string][]byte) {
	root := t.TempDir()
	for name, data := range files {
		jsonSave(t, File{Path: filepath.Join(root, name), Data: data})
	}
	paths, options := []string{filepath.Join(root, name)}, Options{Root: root, Format: format}
	p, err := Load(paths, options)
	if err != nil {
		return
	}
	var progress Progress
	for _, task := range p.Tasks {
		require.Equal(t, Slug(task.ID), task.ID)
		progress.Tasks = append(progress.Tasks, Mark{
			ID: task.ID, State: Done, At: jsonNoon, Note: "ok", Files: []string{"a"},
			Iterations: []Iteration{{Number: 1, Started: jsonNoon, Ended: jsonNoon, Note: "ok",
				Learnings: []string{"x"}}},
		})
	}
	rendered, err := Render(p, progress)
	require.NoError(t, err)
	jsonSave(t, rendered...)
	after, err := Load(paths, options)
	require.NoError(t, err)
	require.Len(t, jsonTaskIDs(after, jsonIsDone), len(p.Tasks))
}

// jsonBench times reading a plan of 5,000 tasks, and marking them all.
func jsonBench(b *testing.B, name string, files map[string]string) {
	root := jsonTree(b, b.TempDir(), files)
	p := jsonLoad(b, root, name)
	require.Len(b, p.Tasks, 5000)
	b.Run("Load", func(b *testing.B) {
		for b.Loop() {
			_, err := Load(p.Paths, Options{Root: root})
			require.NoError(b, err)
		}
	})
	var progress Progress
	for _, task := range p.Tasks {
		progress.Tasks = append(progress.Tasks, Mark{ID: task.ID, State: Done, At: jsonNoon, Note: "Done",
			Iterations: []Iteration{{Number: 1, Started: jsonNoon, Ended: jsonNoon, Outcome: "done", Note: "Done"}}})
	}
	b.Run("Render", func(b *testing.B) {
		for b.Loop() {
			_, err := Render(p, progress)
			require.NoError(b, err)
		}
	})
}

func TestJSONEditorKeepsLayout(t *testing.T) {
	for before, after := range map[string]string{
		`{"a":[1],"b":"x"}`:     `{"a":[1,{"k":2}],"c":["y"]}`,
		` {"a": [], "b": "x"} `: ` {"a": [{"k":2}], "c": ["y"]} `,
		"{\r\n\t\"b\" : 0,\r\n\t\"a\" : [\r\n\t\t{\r\n\t\t\t\"k\": 1\r\n\t\t}\r\n\t]\r\n}": "{\r\n\t\"b\" : null,\r\n" +
			"\t\"a\" : [\r\n\t\t{\r\n\t\t\t\"k\": 1\r\n\t\t},\r\n\t\t{\r\n\t\t\t\"k\": 2\r\n\t\t}\r\n\t],\r\n" +
			"\t\"c\" : [\r\n\t\t\"y\"\r\n\t]\r\n}",
	} {
		editor, o := &jsonEditor{text: before}, jsonObjectOf(gjson.Parse(before))
		editor.push(o, "a", []string{`{"k":2}`})
		editor.remove(o, "b")
		editor.pushNew(o, "c", []string{"y", "", "y"})
		require.Equal(t, after, editor.String())
	}
}

func TestJSONCriteria(t *testing.T) {
	for text, want := range map[string]Criterion{
		"`go test ./...` passes":                      {Command: "go test ./..."},
		"Lint is clean: `npm run lint`":               {Command: "npm run lint"},
		"`go vet ./...` and `go build ./...` succeed": {Command: "go vet ./... && go build ./..."},
		"The dev script uses `pnpm run build`":        {},
		"`parseFlags` passes its input on":            {},
		"Verify in browser using dev-browser skill":   {Manual: true, Browser: true},
		"The page renders in the browser":             {Manual: true, Browser: true},
		"The token is kept in browser storage":        {},
		"Manually verify it in the browser":           {Manual: true},
	} {
		want.Text = text
		got := jsonCriterion(text)
		got.Command, got.commands = strings.Join(checksAmong(got.commands), ";"), nil
		require.Equal(t, want, got)
	}
}

func TestJSONCommandFields(t *testing.T) {
	commands, prose := jsonCommands(gjson.Parse(`["mytool selftest", "CI=1 make check", "grep -q '<div>' a.html", "n/a",
		"Open the page", "verify button position", "npm run dev", "the totals are right", "echo 'unclosed"]`).Array())
	require.Equal(t, []string{"mytool selftest", "CI=1 make check", "grep -q '<div>' a.html"}, checksAmong(commands))
	require.Len(t, commands, 5)
	require.Len(t, Task{Criteria: prose}.Manual(), 3)
}

func TestJSONVerification(t *testing.T) {
	for text, want := range map[string][]string{
		"Do it.\nVerify: go test ./a/...\n\nThen `make all` is of no interest":       {"go test ./a/..."},
		"**Verify:** `mytool check --all`\n**Files:** `make x`":                      {"mytool check --all"},
		"## Verification\n```sh\n# first\ncd web\nnpm test\n```\n## Notes\n`make x`": {"cd web && npm test"},
		"Verification:\n\n- `test -f a.txt`\n- it looks right":                       {"test -f a.txt"},
		"Verify: correct totals for known inputs":                                    nil,
		"Verify: make sure that it works":                                            nil,
		"Run `go test ./...` some day":                                               nil,
	} {
		var task Task
		task.addVerification(text)
		require.Equal(t, want, checksAmong(task.commands), text)
	}
}

func TestJSONNaturalOrder(t *testing.T) {
	want := []string{"a", "a.1", "a.2", "a.10", "b02", "b3", "b10x", "b10y"}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, jsonNatural)
	require.Equal(t, want, got)
}
