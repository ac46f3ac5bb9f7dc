package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMarkdownPlansAreDetectedAndRead(t *testing.T) {
	for _, c := range []struct {
		name, format, text string
		want               []string
	}{
		{"bullets and boxes", "checklist",
			"* [X] a\n+ [~] b\n1. [-] c\n2) [x] d\n-\t[ ]\te\n- [] f\n-[ ] g\n- [x](url)\n- [P] no\n",
			[]string{"T1 0.0 x a", "T2 0.1 _ b", "T3 0.2 _ c", "T4 0.3 x d", "T5 0.4 _ e", "T6 0.5 _ f", "T7 0.6 _ g"}},
		{"wrapped titles and steps", "checklist",
			"- [ ] **one**\n  two\nthree\n  - [x] step\n- [ ] b\n  **Why**: detail\n",
			[]string{"T1 0.0 _ one two three", "T2 0.1 _ b"}},
		{"comments", "checklist",
			"<!--\n- [ ] no\n-->\n- [ ] a <!-- n -->\n- [ ] quote ´<!--´\n- [ ] c <!-- old:\n- [ ] no\n-->\n",
			[]string{"T1 0.0 _ a", "T2 0.1 _ quote ´<!--´", "T3 0.2 _ c"}},
		{"fences", "checklist", "~~~\n- [ ] no\n~~~\n´´´´\n´´´\n- [ ] no\n´´´´\n- [ ] a\n  ´´´\n- [ ] no\n  ´´´\n",
			[]string{"T1 0.0 _ a"}},
		{"nested fences", "checklist",
			"´´´markdown\n´´´json\n- [ ] no\n´´´\n- [ ] no\n\n´´´\nx\n- [ ] no\n´´´\n´´´\n\n- [ ] a\n",
			[]string{"T1 0.0 _ a"}},
		{"nested fence closed once", "checklist", "´´´markdown\n´´´json\n- [ ] no\n´´´\n\n- [ ] a\n",
			[]string{"T1 0.0 _ a"}},
		{"front matter and underlines", "checklist", "---\nx:\n- [ ] no\n---\nOne\n===\n- [ ] a\n\nTwo\n---\n- [ ] b\n",
			[]string{"T1 0.0 _ a", "T2 1.0 _ b"}},
		{"boxes under plain items", "checklist", "1. Group\n   - [ ] a\n   - [ ] b\n",
			[]string{"T1 0.0 _ a", "T2 0.1 _ b"}},
		{"numbered leaves", "checklist",
			"- [x] 1. P\n  - [x] 1.1 a\n  - [ ]* 1.2 b\n    - [ ] 1.2.1 c\n- [ ] 2. Q\n- [ ] 2.1 d\n- [ ] 3. e\n",
			[]string{"1.1 0.0 x a", "1.2.1 0.1 _ c", "2.1 0.2 _ d", "3 0.3 _ e"}},
		{"numbers that are not ids", "checklist", "- [ ] 10 fixtures\n- [ ] 1.5 GB cap\n- [ ] c\n",
			[]string{"T1 0.0 _ 10 fixtures", "T2 0.1 _ 1.5 GB cap", "T3 0.2 _ c"}},
		{"sections that count again", "checklist", "## A\n- [ ] 1. a\n## B\n- [ ] 1. b\n",
			[]string{"T1 0.0 _ 1. a", "T2 1.0 _ 1. b"}},
		{"phases of plain boxes", "checklist", "## Phase 1: A\n- [ ] a\n### Automated tests\n- [ ] b\n",
			[]string{"T1 0.0 _ a", "T2 1.0 _ b"}},
		{"a title that names a task", "checklist", "# Task 12: Login\n- [ ] a\n- [ ] b\n",
			[]string{"T1 0.0 _ a", "T2 0.1 _ b"}},
		{"waves", "checklist",
			"## A\n- [ ] 1.1 a\n- [ ] 1.10 b\n- [ ] 2. check\n## B\n- [ ] 3.1 c\n- [ ] 3.2 d\n´´´json\n" +
				`{"waves": [{"id": 0, "tasks": ["1.1", "3.1"]}, [1.10], {"tasks": ["3.2"]}]}` + "\n´´´\n",
			[]string{"1.1 0.0 _ a", "3.1 0.0 _ c", "1.10 0.1 _ b", "2 0.2 _ check", "3.2 0.3 _ d"}},
		{"task sections", "headings",
			"## Task Overview\n### Task 1: a ✅\n- [x] s\n#### Task 1.1: part\n### Iteration 2.5 - b\n" +
				"- [x] s\n- [ ] t\n### **Task 2a: c**\n",
			[]string{"T1 0.0 x a", "T2.5 0.1 _ b", "T2a 0.2 _ c"}},
		{"translated", "headings", "### Задача 1: a\n- [x] s\n### タスク2：b\n", []string{"T1 0.0 x a", "T2 0.1 _ b"}},
		{"numbers start again", "headings", "## Phase 1\n### Task 1: a\n## Phase 2\n### Task 1: b\n",
			[]string{"P1-T1 0.0 _ a", "P2-T1 1.0 _ b"}},
		{"a section about a task", "headings", "## Task 1: a\n- [ ] s\n## Task 1 results\n", []string{"T1 0.0 _ a"}},
		{"phx", "phx",
			"## Phase 1: A [PENDING]\n- [x] [P1-T1][ecto] a — did it\n### Parallel: x\n- [ ] **P1-T2** b — why\n" +
				"- [ ] [P1-T3b][otp][test] c [BLOCKED]\n### Parallel: y\n- [ ] [P1-T4] d\n### Sequential\n- [ " +
				"] [P1-T5] e\n" +
				"- [ ] [P1-T6] f\n## Later\n- [ ] [B-F3] g\n- [ ] covers P1-T1\n- [ ] P1-T1 passes\n",
			[]string{"P1-T1 0.0 x a", "P1-T2 0.1 _ b — why", "P1-T3b 0.1 _ c", "P1-T4 0.2 _ d", "P1-T5 0.3 _ e",
				"P1-T6 0.4 _ f",
				"B-F3 1.0 _ g"}},
		{"speckit", "speckit",
			"## Phase 1: A\n- [X] T001: a\n- [ ] **T002** [P] [US1] b\n- [ ] **T3 (P).** c\n### Code\n" +
				"- [ ] T019a [P] d\n- [ ] [T020] e\n## Phase 2: B\n- [ ] T021 [P] f\n",
			[]string{"T001 0.0 x a", "T002 0.1 _ b", "T3 0.1 _ c", "T019a 0.2 _ d", "T020 0.3 _ e", "T021 1.0 _ f"}},
		{"forward dependency", "speckit", "## A\n- [ ] T001 a (depends on T002)\n## B\n- [ ] T002 b\n- [ ] T003 c\n",
			[]string{"T002 0.0 _ b", "T001 0.1 _ a (depends on T002)", "T003 0.2 _ c"}},
		{"thoughts", "thoughts",
			"# Phase 9: Title\n## Phase 1: a\n- [ ] step\n#### Automated Verification:\n- [x] ok\n" +
				"#### Manual Verification:\n- [ ] look\n## Phase 2: b\n**Success Criteria**:\n- [ ] Automated: ok\n" +
				"- [x] Manual: look\n" +
				"## Testing\n### Phase 1: unit tests\n",
			[]string{"P1 0.0 x a", "P2 1.0 _ b"}},
		{"test-first phases", "thoughts", "## Phase 1: a\n### Red\n- [ ] test\n### Green\n- [ ] code\n",
			[]string{"P1 0.0 _ a"}},
		{"thoughts without boxes", "thoughts", "## Phase 1: a\ntext\n## Success Criteria\n- [ ] works\n",
			[]string{"P1 0.0 _ a"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			for name, save := range savedForms {
				p, err := readBytes("", save(ticks(c.text)))
				require.NoError(t, err, name)
				require.Equal(t, c.format, p.Format, name)
				require.Equal(t, c.want, outlineOf(p), name)
			}
		})
	}
}

// savedForms are the ways in which editors save one text.
var savedForms = map[string]func(string) []byte{
	"plain":   func(s string) []byte { return []byte(s) },
	"windows": func(s string) []byte { return []byte("\ufeff" + strings.ReplaceAll(s, "\n", "\r\n")) },
	"cr":      func(s string) []byte { return []byte(strings.ReplaceAll(s, "\n", "\r")) },
	"padded":  func(s string) []byte { return []byte(strings.TrimRight(strings.ReplaceAll(s, "\n", "  \n"), "\n")) },
	"utf16le": func(s string) []byte { _, encode := decode([]byte("\xff\xfe")); return encode(s) },
	"utf16be": func(s string) []byte { _, encode := decode([]byte("\xfe\xff")); return encode(s) },
}

func TestMarkdownWriteBack(t *testing.T) {
	done := func(id string) Mark { return Mark{ID: id, State: Done, Note: "ok"} }
	for _, c := range []struct {
		name, before string
		marks        []Mark
		after        string
	}{
		{"steps, but not manual ones", "- [~] a\n  - [ ] s\n  - [ ] Manual: look\n- [ ] b\n",
			[]Mark{done("T1"), done("R1")},
			"- [x] a\n  - [x] s\n  - [ ] Manual: look\n- [ ] b\n"},
		{"a checklist shows only ticks", "- [~] a\n  - [x] s\n- [ ] b\n",
			[]Mark{{ID: "T1", State: Running}, {ID: "T2", State: Blocked}},
			"- [~] a\n  - [x] s\n- [ ] b\n"},
		{"bytes that are not UTF-8", "- [ ] caf\xe9\n", []Mark{done("T1")}, "- [x] caf\xe9\n"},
		{"the last child ticks its parent", "- [ ] 1. P\n  - [x] 1.1 a\n  - [ ]* 1.2 b\n", []Mark{done("1.2")},
			"- [x] 1. P\n  - [x] 1.1 a\n  - [x]* 1.2 b\n"},
		{"a reopened child reopens it", "- [x] 1. P\n  - [x] 1.1 a\n", []Mark{{ID: "1.1", State: Pending}},
			"- [ ] 1. P\n  - [ ] 1.1 a\n"},
		{"a moved task", "- [ ] T001 a (depends on T002)\n- [ ] T002 b\n", []Mark{done("T002")},
			"- [ ] T001 a (depends on T002)\n- [x] T002 b\n"},
		{"a section gets a box", "## Task 1: a\r\ntext\r\n## Task 2: b", []Mark{done("T1"), done("T2")},
			"## Task 1: a\r\n\r\n- [x] Done\r\n\r\ntext\r\n## Task 2: b\r\n\r\n- [x] Done"},
		{"a section with a manual box", "## Task 1: a\n\n- [ ] s\n- [ ] Verify in the browser\n", []Mark{done("T1")},
			"## Task 1: a\n\n- [x] Done, apart from the boxes left open\n\n- [x] s\n- [ ] Verify in the browser\n"},
		{"confirmed", "## Phase 1: a\n### Automated Verification\n- [ ] x\n### Manual Verification\n- [ ] y\n",
			[]Mark{{ID: "P1", State: Done, Confirmed: true}},
			"## Phase 1: a\n### Automated Verification\n- [x] x\n### Manual Verification\n- [x] y\n"},
		{"unmet", "## Phase 1: a\n\n### Automated Verification\n- [ ] x\n- [ ] y\n",
			[]Mark{{ID: "P1", State: Done, Unmet: []string{"y"}}},
			"## Phase 1: a\n\n- [x] Done, apart from the boxes left open\n\n### Automated Verification\n- [x] " +
				"x\n- [ ] y\n"},
		{"phx done", "## Phase 1: A [BLOCKED]\n- [ ] [P1-T1] a [BLOCKED]\n  wraps  \n  **How**: so\n## Phase 2: " +
			"B [PENDING]\n- [x] [P2-T1] b\n",
			[]Mark{{ID: "P1-T1", State: Done, Note: "x — y\n- [ ] [BLOCKED] <!--"}},
			"## Phase 1: A [COMPLETED]\n- [x] [P1-T1] a\n  wraps — x - y - [ ] [blocked] <! --  \n  **How**: so\n" +
				"## Phase 2: B [PENDING]\n- [x] [P2-T1] b\n"},
		{"phx blocked and running", "## Phase 1 [PENDING]\n- [ ] [P1-T1] a\n## Phase 2 [PENDING]\n- [ ] [P2-T1] b\n",
			[]Mark{{ID: "P1-T1", State: Blocked}, {ID: "P2-T1", State: Running}},
			"## Phase 1 [BLOCKED]\n- [ ] [P1-T1] a [BLOCKED]\n## Phase 2 [IN_PROGRESS]\n- [ ] [P2-T1] b\n"},
		{"phx keeps the author's dash", "- [x] [P1-T1] a — mine\n", []Mark{{ID: "P1-T1", State: Pending}},
			"- [ ] [P1-T1] a — mine\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			require.Equal(t, c.after, afterMarks(t, c.before, c.marks...))
			require.Equal(t, c.after, afterMarks(t, c.after, c.marks...), "marked again")
		})
	}
}

func TestSetAsideTasks(t *testing.T) {
	for text, want := range map[string]bool{
		"~~Add it~~": true, "~~Add it~~ (covered by the other task already)": true, "Add it (SKIPPED - no need)": true,
		"DEFERRED: add it": true, "Add it — DEFERRED to v2": true, "[skipped] Add it": true, "Add it **SKIPPED**": true,
		"Add it SKIPPED": true, "Add the SKIPPED status": false, "Report skipped tests": false, "Set it to " +
			"SKIPPED": false,
		"Handle ´[SKIPPED]´ rows": false, "Use ~~v1~~ v2 of the client": false,
	} {
		p := planOf(t, "- [ ] "+text+"\n")
		require.Equal(t, want, p.Tasks[0].Skipped, text)
		require.Equal(t, want, len(p.Warnings) == 1, text)
	}
}

func TestRowsCarryTheirDetails(t *testing.T) {
	root := repoWith(t, "specs/001-login/spec.md", "", "specs/001-login/plan.md", "", "specs/001-login/tasks.md",
		`# Tasks: Login

Keep the old API.

- [ ] T001 Add src/a.go
  - [ ] Cover ´src/a_test.go´
  - [ ] Check it manually
- [ ] T002 Two
- [ ] T003 Three
- [ ] T004 [US2] Four (depends on T1-T003)

## Gate
- [ ] Everyone agrees
`)
	p := planAt(t, root, "specs/001-login/tasks.md")
	require.Equal(t, "001-login", p.Name)
	require.Equal(t, []string{root + "/specs/001-login/spec.md", root + "/specs/001-login/plan.md"}, p.Context)
	require.Contains(t, p.Overview, "Keep the old API.")
	require.NotContains(t, p.Overview, "Three")
	require.Equal(t, []string{"src/a.go", "src/a_test.go"}, p.Tasks[0].Files)
	require.Contains(t, p.Tasks[0].Body, "Cover")
	require.Equal(t, []string{"Check it manually"}, p.Tasks[0].Manual())
	require.Equal(t, []string{"T001", "T002", "T003"}, p.Tasks[3].DependsOn)
	require.Contains(t, p.Tasks[3].Guidance, "US2")
	require.Equal(t, []string{"line 13: this open box is not a task, and will not run: Everyone agrees"}, p.Warnings)
	require.Equal(t, outlineOf(p), outlineOf(planAt(t, root, "specs/001-login")), "the folder stands for its tasks.md")
}

func TestValidationCommands(t *testing.T) {
	p := planOf(t, `# Plan
## Validation Commands
- ´go test ./...´ covers ´Parse´
- mytool check --all
- Lint: ´lintit´
- all tests should pass

´´´sh
# comment
make all \
  test
cd web
npm test # quick
npm run dev
´´´
### Task 1: a
Run: ´go test ./x´
**Validation commands:**
- ´sh ./one.sh´
`)
	require.Equal(t, []string{"go test ./...", "mytool check --all", "lintit", "make all \\\n  test",
		"cd web && npm test"},
		p.Checks)
	require.Equal(t, []string{"sh ./one.sh"}, p.Tasks[0].Checks)
	require.Empty(t, p.Tasks[0].Files)
	require.Equal(t, []Phase{{Name: "Tasks"}}, p.Phases)
}
