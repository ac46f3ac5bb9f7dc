package plan

import (
	"fmt"
	"strings"
)

// format is one way of writing a plan down.
type format struct {
	name string
	// sniff says how sure the format is that the input is its own: 0 is not at all, and the highest wins.
	sniff func(in input) int
	// read may leave ids, Format, Paths and Name empty and the tasks unsorted: Load finishes the plan.
	read   func(in input) (*Plan, error)
	render func(p *Plan, progress Progress) ([]File, error)
}

// How sure the Markdown formats are. Readings within closeCall of the best are worth a warning.
const (
	lastResort     = 1
	unlikely       = 5
	anyBoxes       = 10
	likely         = 15
	numberedSteps  = 21
	taskSections   = 30
	verifiedPhases = 35
	rowIDs         = 40
	soleListBoxes  = 41
	phaseRowIDs    = 48
	closeCall      = 5
)

// input is a file or folder that may be a plan.
type input struct {
	path string
	dir  bool
	// data is the file as it is on disk; nil for a folder.
	data []byte
	// text is data as UTF-8, without a byte-order mark.
	text    string
	options Options
	outline *document
}

// markdown is the input's outline, which Load parses once for all formats.
func (in input) markdown() *document {
	if in.outline != nil {
		return in.outline
	}
	return parseMarkdown(in.text)
}

func formats() []format {
	return []format{
		checklistFormat(),
		headingsFormat(),
		stepsFormat(),
		phxFormat(),
		thoughtsFormat(),
		speckitFormat(),
		prdFormat(),
		storiesFormat(),
		beadsFormat(),
		taskmasterFormat(),
		gatedFormat(),
		cursorFormat(),
		gsdFormat(),
		backlogFormat(),
	}
}

// Formats lists the names that Options.Format takes.
func Formats() []string {
	var names []string
	for _, f := range formats() {
		names = append(names, f.name)
	}
	return names
}

func formatNamed(name string) (format, error) {
	for _, f := range formats() {
		if f.name == name {
			return f, nil
		}
	}
	return format{}, fmt.Errorf("unknown plan format %q; the formats are %s", name, strings.Join(Formats(), ", "))
}

// formatExamples show, in errors, the least that each format needs.
var formatExamples = map[string]string{
	"checklist": "- [ ] Add the login form\n- [ ] Test the login form",
	"headings":  "### Task 1: Add the login form\n- [ ] Write the form\n\n### Task 2: Test it",
	"steps":     "### Step 1: Add the login form\n\n### Step 2: Test it",
	"phx":       "## Phase 1: Login [PENDING]\n- [ ] [P1-T1][direct] Add the form\n- [ ] [P1-T2][test] Test it",
	"thoughts":  "## Phase 1: Login\n#### Automated Verification:\n- [ ] Tests pass: `make test`\n\n## Phase 2: Logout",
	"speckit":   "- [ ] T001 Add the form in src/login.ts\n- [ ] T002 Test it (depends on T001)",
	"prd": `{"userStories": [{"id": "US-1", "title": "Add the form", "passes": false},` + "\n" +
		`                 {"id": "US-2", "title": "Test it", "dependsOn": ["US-1"]}]}`,
	"taskmaster": taskmasterExample,
	"stories": "phases/phase_1/stories/US-P1-002/status.json:\n" +
		`{"story_id": "US-P1-002", "title": "Test it", "status": "pending", "dependencies": ["US-P1-001"]}`,
	"beads": `{"id": "bd-1", "title": "Add the form", "status": "open"}` + "\n" +
		`{"id": "bd-2", "title": "Test it", "status": "open", "dependencies": [{"depends_on_id": "bd-1", ` +
		`"type": "blocks"}]}`,
	"cursor":  cursorExample,
	"gsd":     gsdExample,
	"backlog": backlogExample,
	"gated":   "phases/login/tasks/test.md, beside form.md:\n---\ndepends_on: [form]\n---\n# Test the form",
}

func exampleOf(format string) string {
	return "For example:\n\n    " + strings.ReplaceAll(formatExamples[format], "\n", "\n    ")
}
