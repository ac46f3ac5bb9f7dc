package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// commandsIn takes only the spans that start with a known program.
func commandsIn(text string) []command {
	return spanCommands(text, func(codeSpan) bool { return false })
}

func checksAmong(commands []command) []string {
	sorter := commandSorter{allowance: allowanceOf(new(Plan)), plan: new(Plan)}
	checks, _ := sorter.split(commands, "", false)
	return checks
}

func TestOnlyClearCommandsAreChecks(t *testing.T) {
	for text, want := range map[string][]string{
		"´go test ./...´ and ´pytest´ pass":          {"go test ./...", "pytest"},
		"No tests fail: ´CI=1 npm test´":             {"CI=1 npm test"},
		"´$ ./check.sh´, ´cd web && tsc´":            {"./check.sh", "cd web && tsc"},
		"´grep -q done log´ succeeds":                {"grep -q done log"},
		"´User´, ´go´, ´make(x)´, ´./a.go´, ´a = b´": nil,
		"´pytest <file>´ or ´make 'x´":               nil,
		"´npm run dev´, ´git push origin´":           nil,
		"´go test´ should fail":                      nil,
		"New tests fail as expected: ´go test´":      nil,
		"No callers are left: ´rg oldName´":          nil,
	} {
		require.Equal(t, want, checksAmong(commandsIn(ticks(text))), text)
	}
}

func TestOnlyRealPathsAreFiles(t *testing.T) {
	for text, want := range map[string]string{
		"Edit src/a.go, **b.ts** and (docs/c.md).":                  "src/a.go b.ts docs/c.md",
		"´lib/a.ex:12-20´, ´t/x.py::test_a´, ./Makefile, src\\w.cs": "lib/a.ex t/x.py Makefile src/w.cs",
		"Add web/**, **/*.go, src/mcp/ and app/(auth)/[id]/page.tsx": "web/** **/*.go src/mcp/ " +
			"app/(auth)/[id]/page.tsx",
		"Put it in internal/auth, with test/lint and/or CI/CD":        "internal/auth",
		"Node.js, React/Next.js, e.g. v1.2, Foo.run/1, res.json()":    "",
		"https://x.org/a.md, github.com/a/b.go, /etc/a.conf, ../a.go": "",
		"~/.config/a.toml and .ts files":                              "",
		"Run ./check.sh, then ´sh ./other.sh´":                        "",
		"Fix api.go but do not edit Makefile. Then fix web.go":        "api.go web.go",
	} {
		require.Equal(t, want, strings.Join(filesIn(ticks(text)), " "), text)
	}
}

func TestCriteriaThatNeedAPerson(t *testing.T) {
	for text, want := range map[string]bool{
		"Manual: the page looks right": true, "Verify in browser": true, "Test the upload manually": true,
		"Logo is sharp (manual)": true, "Sign-off from design": true, "Update the user manual": false,
		"Users can manually refresh": false, "Add browser detection": false,
	} {
		require.Equal(t, want, needsPerson(text), text)
	}
}

func TestSlugIsSafe(t *testing.T) {
	for text, want := range map[string]string{
		"Add Login!": "Add-Login", "../a..b/c.lock": "a-b-c-lock", "-x@{y}.": "x-y", "план 計画": "план-計画",
		"bd-1.2": "bd-1.2", "***": "plan", strings.Repeat("é", 200): strings.Repeat("é", 50),
	} {
		require.Equal(t, want, Slug(text))
	}
}

func TestWhatActsOutsideOrServesIsNoCheck(t *testing.T) {
	for _, command := range []string{"npx supabase db push", "npx supabase db reset", "npx wrangler deploy", "npx vite",
		"python manage.py runserver", "uv run uvicorn app:app", "pnpm --filter web dev", "docker compose up --build"} {
		assert.Empty(t, checksAmong(commandsIn("Works: `"+command+"`")), command)
	}
	assert.Equal(t, []string{"npx vite build", "pytest tests/test_uvicorn.py"},
		checksAmong(commandsIn("`npx vite build` and `pytest tests/test_uvicorn.py`")))
	assert.Equal(t, []string{"make test"},
		checksAmong(scriptCommands("# Start the dev server\n./a.sh\ncurl localhost\n# Then\nmake test\n", "", "")))
	assert.Equal(t, []string{"cd api/v1 && pytest -q"}, checksAmong(commandsIn("Run `pytest -q` from `api/v1/`")))
}

func TestAPhaseWhoseBoxesAreInAProgressSectionKeepsItsTextFilesAndChecks(t *testing.T) {
	text := "# Shelf\n## Phase 1: Store\n**File**: ´src/store.ts´\nKeep books by title.\n#### Automated Verification:\n" +
		"- ´npm test´ passes\n## Progress\n### Phase 1: Store\n#### Automated\n- [ ] 1.1 Tests pass\n"
	p := planOf(t, text)
	require.Len(t, p.Tasks, 1)
	assert.Contains(t, p.Tasks[0].Body, "Keep books by title.")
	assert.Equal(t, []string{"src/store.ts"}, p.Tasks[0].Files)
	assert.Equal(t, []string{"npm test"}, p.Tasks[0].Checks)
	assert.Equal(t, strings.Replace(text, "[ ]", "[x]", 1), afterMarks(t, text, Mark{ID: "P1", State: Done}))
}
