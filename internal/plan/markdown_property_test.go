package plan

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pawl/pawl/internal/textutil"
)

// markdownTasks writes task n in each Markdown format.
var markdownTasks = map[string]func(n int, bullet, box, title string) string{
	"checklist": func(n int, bullet, box, title string) string {
		return fmt.Sprintf("## Part %d\n%s [%s] %s\n    - [%[3]s] step\n", n, bullet, box, title)
	},
	"speckit": func(n int, bullet, box, title string) string {
		return fmt.Sprintf("%s [%s] T%03d [P] [US1] %s\n", bullet, box, n, title)
	},
	"phx": func(n int, bullet, box, title string) string {
		return fmt.Sprintf("## Phase %d: Work [PENDING]\n%s [%s] [P%[1]d-T1][ecto] %[4]s\n", n, bullet, box, title)
	},
	"headings": func(n int, bullet, box, title string) string {
		if n%3 == 0 {
			return fmt.Sprintf("### Task %d: %s\n\nNo boxes.\n", n, title)
		}
		return fmt.Sprintf("### Task %d: %s\n\n%s [%s] one\n%[3]s [%[4]s] Verify in browser\n", n, title, bullet, box)
	},
	"steps": func(n int, bullet, box, title string) string {
		switch n % 4 {
		case 2:
			return fmt.Sprintf("### Step %d: %s\n\n%s [%s] one\n", n, title, bullet, box)
		case 0:
			return fmt.Sprintf("### Step %d: %s\n\n%s [%s] Verify in browser\n", n, title, bullet, box)
		}
		return fmt.Sprintf("### Step %d: %s\n\n1. No boxes.\n", n, title)
	},
	"thoughts": func(n int, bullet, box, title string) string {
		return fmt.Sprintf("## Phase %d: %s\n#### Automated Verification:\n%s [%s] Passes: `make test`\n"+
			"#### Manual Verification:\n- [ ] look\n", n, title, bullet, box)
	},
}

// progressBytes matches all that progress may change.
var progressBytes = regexp.MustCompile(`(\r\n|\r|\n){2}- \[.\] Done[^\r\n]*| — note[^\r\n]*[^\s]| \[BLOCKED\]|` +
	` ✅| \[(PENDING|IN_PROGRESS|COMPLETED)\]|\[[ xX~]\]`)

func drawMarkdown(t *rapid.T, format string) []byte {
	var b strings.Builder
	for n := range rapid.IntRange(1, 7).Draw(t, "tasks") {
		b.WriteString(markdownTasks[format](n+1,
			rapid.SampledFrom([]string{"-", "*", "+", "1."}).Draw(t, "bullet"),
			rapid.SampledFrom([]string{" ", " ", "x", "X", "~"}).Draw(t, "box"),
			rapid.SampledFrom([]string{"Same", "Édit src/a.go", "日本語 😀", "a — b", "Wraps\n   here",
				"`[ ]` **b**"}).Draw(t, "title")))
		b.WriteString(rapid.SampledFrom([]string{
			"", "\n", "\nProse.\n\n", "\n<!--\n- [ ] T900 no\n-->\n", "\n```markdown\n## Task 9: no\n```json\n" +
				"{}\n```\n- [ ] [P9-T9] no\n```\n\n",
		}).Draw(t, "filler"))
	}
	return savedForms[rapid.SampledFrom(slices.Sorted(maps.Keys(savedForms))).Draw(t, "form")](b.String())
}

// markAndRead marks one task, and reads the result.
func markAndRead(t require.TestingT, p *Plan, m Mark) *Plan {
	files, err := Render(p, Progress{Tasks: []Mark{m}})
	require.NoError(t, err)
	after, err := readBytes(p.Format, files[0].Data)
	require.NoError(t, err)
	require.Equal(t, idsOfTasks(p), idsOfTasks(after))
	return after
}

func TestMarkdownMarkingProperties(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		require.NoError(t, seed.Value.Set("20260304"))
	}
	for format := range markdownTasks {
		t.Run(format, rapid.MakeCheck(func(t *rapid.T) {
			p, err := readBytes("", drawMarkdown(t, format))
			require.NoError(t, err)
			require.Equal(t, format, p.Format)
			at := rapid.IntRange(0, len(p.Tasks)-1).Draw(t, "task")
			m := Mark{
				ID: p.Tasks[at].ID, State: rapid.SampledFrom([]State{Done, Done, Blocked, Running, Pending}).Draw(t,
					"state"),
				Note: "note " + rapid.StringMatching(`([a-z —\n]|<!--|- \[ \] |\[BLOCKED\]){0,9}`).Draw(t, "note") +
					"end",
			}
			once := markAndRead(t, p, m)
			for i, task := range once.Tasks {
				task.Line = p.Tasks[i].Line
				if i != at {
					require.Equal(t, p.Tasks[i], task, "another task changed")
				}
			}
			require.Equal(t, m.State == Done, once.Tasks[at].Done)
			require.Equal(t, format == "phx" && m.State == Blocked, once.Tasks[at].Blocked)
			if !p.Tasks[at].Done {
				require.Equal(t, p.Tasks[at].Title, once.Tasks[at].Title)
				require.Equal(t, p.Tasks[at].Manual(), once.Tasks[at].Manual())
			}
			before := textutil.Decode(p.Sources[0].Data)
			after, encode := decode(once.Sources[0].Data)
			require.Equal(t, p.Sources[0].Data, encode(before), "the encoding changed")
			bare := func(s string) string {
				s = progressBytes.ReplaceAllString(s, "")
				if strings.Contains(after, "] Done") {
					// The added box is set off by a blank line.
					return strings.NewReplacer("\r", "", "\n", "").Replace(s)
				}
				return s
			}
			require.Equal(t, bare(before), bare(after), "more than progress changed")
			require.Equal(t, once.Sources, markAndRead(t, once, m).Sources, "twice is not once")

			m.State = Pending
			undone := markAndRead(t, once, m).Tasks[at]
			require.False(t, undone.Done || undone.Blocked)
			if !p.Tasks[at].Done {
				require.Equal(t, p.Tasks[at].Title, undone.Title)
			}
		}))
	}
}

func generatedPlan(format string, tasks int) string {
	var b strings.Builder
	for n := 1; n <= tasks; n++ {
		b.WriteString(markdownTasks[format](n, "-", " ",
			fmt.Sprintf("Add handler number %d to `src/api/h%[1]d.go`", n)))
	}
	return b.String()
}

func fuzzMarkdown(f *testing.F, format string) {
	f.Add([]byte(generatedPlan(format, 3)))
	f.Add(savedForms["utf16le"](generatedPlan(format, 1)))
	f.Add([]byte("# Plan\n## Steps\n1. **a ✅**\n- b\n2) c\n## Progress\n- [ ] d\n## Decision Log\n"))
	f.Add([]byte("## Plan\n**Step 1: a**\n- b\n**Step 2** c\n**Tests**\n### Validation\n3. d\n## Out of scope\n- [ ] e\n"))
	f.Add([]byte("## Changes\n### 1. a\n- [ ] Task: b\n- [ ] Task: Conductor - User Manual Verification\n"))
	f.Add([]byte("---\na: b\n---\n## Validation Commands\n- `make`\n```sh\ncd a\nmake\n```\n<!-- c -->\n" +
		generatedPlan(format, 1) +
		"- [ ] 1. a\n  - [ ]* 1.1 ~~b~~ (depends on T001)\n### Parallel: x\n```json\n{\"waves\": [[\"1.1\"]]}\n```\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = readBytes("", data) // detection must not panic either
		p, err := readBytes(format, data)
		if err != nil {
			return
		}
		for _, task := range p.Tasks {
			require.Equal(t, Slug(task.ID), task.ID)
		}
		require.NotEmpty(t, Mermaid(p))
		last := len(p.Tasks) - 1
		require.True(t, markAndRead(t, p, Mark{ID: p.Tasks[last].ID, State: Done}).Tasks[last].Done)
	})
}

func FuzzChecklist(f *testing.F) { fuzzMarkdown(f, "checklist") }
func FuzzHeadings(f *testing.F)  { fuzzMarkdown(f, "headings") }
func FuzzSteps(f *testing.F)     { fuzzMarkdown(f, "steps") }
func FuzzPhx(f *testing.F)       { fuzzMarkdown(f, "phx") }
func FuzzThoughts(f *testing.F)  { fuzzMarkdown(f, "thoughts") }
func FuzzSpeckit(f *testing.F)   { fuzzMarkdown(f, "speckit") }

func BenchmarkMarkdown(b *testing.B) {
	for _, format := range slices.Sorted(maps.Keys(markdownTasks)) {
		for _, tasks := range []int{500, 5000} {
			paths := []string{filepath.Join(b.TempDir(), "demo.md")}
			require.NoError(b, os.WriteFile(paths[0], []byte(generatedPlan(format, tasks)), 0o644))
			p, err := Load(paths, Options{})
			require.NoError(b, err)
			require.Len(b, p.Tasks, tasks)
			var progress Progress
			for _, t := range p.Tasks {
				progress.Tasks = append(progress.Tasks, Mark{ID: t.ID, State: Done, Note: "added"})
			}
			measure := func(step string, run func() error) {
				b.Run(fmt.Sprintf("%s/%s/%d", step, format, tasks), func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						require.NoError(b, run())
					}
				})
			}
			measure("load", func() error { _, err := Load(paths, Options{}); return err })
			measure("render", func() error { _, err := Render(p, progress); return err })
		}
	}
}
