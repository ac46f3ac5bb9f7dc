package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/textutil"
)

var noon = time.Date(2026, 3, 4, 12, 5, 0, 0, time.UTC)

// repoWith makes a folder that holds the given files, as name and text in turn.
func repoWith(t *testing.T, files ...string) string {
	t.Helper()
	root := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(root, files[i])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(ticks(files[i+1])), 0o644))
	}
	return root
}

// ticks lets a raw string hold backticks, written as ´.
func ticks(s string) string { return strings.ReplaceAll(s, "´", "`") }

func planAt(t *testing.T, root string, names ...string) *Plan {
	t.Helper()
	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(root, name))
	}
	p, err := Load(paths, Options{Root: root})
	require.NoError(t, err)
	return p
}

func planOf(t *testing.T, text string) *Plan {
	t.Helper()
	return planAt(t, repoWith(t, "demo.md", text), "demo.md")
}

// readBytes reads a plan without a file.
func readBytes(format string, data []byte) (*Plan, error) {
	text := textutil.Decode(data)
	in := input{path: "/no/such/demo.md", data: data, text: text, outline: parseMarkdown(text)}
	in.options = Options{Root: "/no/such", Format: format}
	f, _, err := detect(in)
	if err != nil {
		return nil, err
	}
	if f == nil {
		return nil, errNoTasks
	}
	return readAs(*f, in)
}

// outlineOf has a line per task: id, phase.stage, x if done, and title.
func outlineOf(p *Plan) []string {
	var lines []string
	for _, t := range p.Tasks {
		state := "_"
		if t.Done {
			state = "x"
		}
		lines = append(lines,
			fmt.Sprintf("%s %d.%d %s %s", t.ID, t.Phase, t.Stage, state, strings.ReplaceAll(t.Title, "`", "´")))
	}
	return lines
}

func idsOfTasks(p *Plan) []string {
	var ids []string
	for _, t := range p.Tasks {
		ids = append(ids, t.ID)
	}
	return ids
}

// saveProgress renders progress, writes every file, and returns their text by base name.
func saveProgress(t *testing.T, p *Plan, progress Progress) map[string]string {
	t.Helper()
	files, err := Render(p, progress)
	require.NoError(t, err)
	texts := map[string]string{}
	for _, f := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(f.Path), 0o755))
		require.NoError(t, os.WriteFile(f.Path, f.Data, 0o644))
		texts[filepath.Base(f.Path)] = strings.ReplaceAll(string(f.Data), "`", "´")
	}
	return texts
}

func afterMarks(t *testing.T, text string, marks ...Mark) string {
	t.Helper()
	return saveProgress(t, planOf(t, text), Progress{Tasks: marks})["demo.md"]
}
