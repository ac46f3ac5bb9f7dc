package plan

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// readingOf is a plan's format, and its tasks with + before those that are done.
func readingOf(p *Plan) string {
	var tasks []string
	for _, t := range p.Tasks {
		if t.Done {
			t.ID = "+" + t.ID
		}
		tasks = append(tasks, t.ID+" "+t.Title)
	}
	return p.Format + ": " + strings.Join(tasks, ", ")
}

const closingBoxes = "\n## Verification\n\n- [ ] Tests pass\n- [ ] Lint is clean\n"

func TestStepsAreFoundAmongWhatElseIsNumbered(t *testing.T) {
	const ab = "steps: T1 A, T2 B"
	for name, c := range map[string]struct{ text, want string }{
		"step headings": {"# Step 9: Cache\n## Context\n1. Slow\n### Step 1: A\n1. x\n#### Step 1: y\n### Step 2 — B\n" +
			"### Step 2 results\n" + closingBoxes, ab},
		"other languages": {"## Шаг 1. A ✅\n## 步骤2：B\n## Étape 3 : C\n", "steps: +T1 A, T2 B, T3 C"},
		"a test script":   {"## Changes\n### 1. A\n### 2. B\n## Manual testing\n### Step 1: Open it\n", ab},
		"findings":        {"# X\n## Findings\n### 1. F\n## Proposed changes\n### 1) A\n### 2: B\n", ab},
		"decisions in the work": {"## Implementation\n### Key design decisions\n1. D\n### Steps\n1. A\n2. B\n" +
			"## Test plan\n1. T\n", ab},
		"steps in one change": {"## Changes\n### 1. A\n### 2. B\n#### Step 1: x\n#### Step 2: y\n", ab},
		"a summary first":     {"## Approach\n1. x\n2. y\n3. z\n## Implementation steps\n1. A\n2. B\n", ab},
		"an order last":       {"## Changes\n1. A\n2. B\n## Implementation order\n1. x\n", ab},
		"counted on":          {"## Backend changes\n### 1. A\n## Frontend steps\n### 2. B\n", ab},
		"counted again": {"## Backend changes\n### 1. A\n## Frontend changes\n### 1. B\n",
			"steps: P1-T1 A, P2-T1 B"},
		"what is there now":    {"## Current implementation\n1. x\n## Steps to reproduce\n1. y\n## Plan\n1. A\n2. B\n", ab},
		"reasons, then work":   {"## Plan\nThere are two problems:\n1. x\n2. y\n\nSo we will:\n1. A\n2. B\n", ab},
		"bold headings":        {"**Summary**\n1. x\n\n**Plan**\n1) A\n- x\n\n2) B\n- y\n\n**Tests**\n1) z\n", ab},
		"every item is 1":      {"## Steps\n1. A\n1. B\n", ab},
		"a list under a title": {"# Plan\n\n1. **A**\n   x\n2. B:\n   - y\n", ab},
		"headings under one":   {"# Plan: Cache\n## 1. A\n### Steps\n1. x\n## 2. B\n" + closingBoxes, ab},
		"numbered chapters": {"# Plan\n## 1. Context\n## 2. Implementation\n### 2.1 A\n### 2.2 B\n## 3. Risks\n",
			"steps: T2.1 A, T2.2 B"},
		"phases after a summary":     {"## Approach\n1. x\n2. y\n## Phase 1: P\nMore.\n## Phase 2: Q\nMore.\n", "thoughts: P1 P, P2 Q"},
		"tasks after a summary":      {"## Approach\n1. x\n## Task 1: A\n## Task 2: B\n" + closingBoxes + "- [ ] z\n", "headings: T1 A, T2 B"},
		"a numbered ending":          {"# Plan\n## 1. A\n## 2. B\n## 3. Verification\n- [ ] x\n", ab},
		"numbered risks":             {"## Plan\n### 1. A\n### 2. B\n### 3. Risks\n", ab},
		"file by file":               {"## Files to Modify\n### 1. A\n**Changes:**\n1. x\n### 2. B\n", ab},
		"two options":                {"## Option A: P\n### Step 1: x\n## Option B: Q (recommended)\n### Step 1: A\n### Step 2: B\n", ab},
		"a later phase":              {"## Steps\n1. A\n2. B\n## Phase 2: Later\nMore.\n", ab},
		"open questions":             {"## Prerequisites\n- [ ] x\n## Steps\n1. A\n2. B\n## Open questions\n- [ ] y\n", ab},
		"criteria in each":           {"## Step 1: A\n**Done when:**\n- [ ] x\n## Step 2: B\n### Acceptance\n- [ ] y\n", ab},
		"boxes in a few":             {"## Step 1: A\n- [x] x\n## Step 2: B\n## Step 3: C\n", "steps: +T1 A, T2 B, T3 C"},
		"boxes in most":              {"## Step 1: A\n- [ ] x\n## Step 2: B\n- [ ] y\n## Step 3: C\n", "checklist: T1 x, T2 y"},
		"a step of testing":          {"## Tasks\n### 1. A\n- [ ] x\n### 2. Testing\n- [ ] y\n", "checklist: T1 x, T2 y"},
		"phases of steps":            {"## Phase 1: P\n### Step 1.1: A\n## Phase 2: Q\n### Step 2.1: B\n" + closingBoxes, "steps: T1.1 A, T2.1 B"},
		"phases of changes":          {"## Phase 1: P\n### Changes\n#### 1. x\n#### 2. y\n" + closingBoxes, "thoughts: P1 P"},
		"boxes before merging":       {"## Step 1: A\n## Step 2: B\n## Before merging\n- [ ] x\n- [ ] y\n- [ ] z\n", ab},
		"final checks":               {"## Changes\n1. A\n2. B\n## Final checks\n- [ ] x\n- [ ] y\n", ab},
		"tests that count on":        {"## Implementation\n1. A\n### Tests\n2. B\n## Verification\n3. x\n", ab},
		"an item after headings":     {"## Changes\n### 1. A\n## Manual\n2. B\n", ab},
		"a gap in the count":         {"## Store changes\n1. A\n## Mailer\n2. B\n## Page changes\n3. C\n", ab + ", T3 C"},
		"another list's third":       {"## Steps\n1. A\n2. B\n## Mailer\n1. x\n2. y\n3. z\n", ab},
		"how to roll it out":         {"## Changes\n1. A\n2. B\n## Rollout steps\n1. x\n## Release steps\n1. y\n## Deployment steps\n1. z\n", ab},
		"changes, then steps":        {"## Changes\n1. x\n## Detailed steps\n1. A\n2. B\n", ab},
		"choices, then work":         {"## Plan\n**Candidates:**\n1. x\n2. y\n\nSo we will:\n1. A\n2. B\n", ab},
		"a step named Scope":         {"## Changes\n### 1. A\n### 2. Scope\n### 3. Summary\n", "steps: T1 A, T2 Scope"},
		"a plain checklist":          {"# Cache\nMake it fast.\n\nGoals:\n1. Fast\n2. Small\n## Checklist\n- [ ] x\n", "checklist: T1 x"},
		"an approach, then lists":    {"## Approach\n1. a\n2. b\n## Store\n- [ ] x\n## Page\n- [ ] y\n", "checklist: T1 x, T2 y"},
		"a checklist of work":        {"# CSV\nWe need `export.go`.\n## Checklist\n- [ ] Add it\n- [ ] Update the docs\n- [ ] Tests pass\n", "checklist: T1 Add it, T2 Update the docs, T3 Tests pass"},
		"a checklist of chores":      {"For the release.\n## Checklist\n- [ ] Update the docs\n- [ ] Run the tests\n", "checklist: T1 Update the docs, T2 Run the tests"},
		"orders that end as results": {"CI is red.\n## Checklist\n- [ ] Make the tests pass\n", "checklist: T1 Make the tests pass"},
		"one order among results":    {"Soon.\n## Checklist\n- [ ] Add it\n- [ ] CI green\n- [ ] Lint clean\n- [ ] Tests pass\n", "checklist: T1 Add it, T2 CI green, T3 Lint clean, T4 Tests pass"},
		"results called tasks":       {"CI is red.\n## Tasks\n- [ ] Tests pass\n", "checklist: T1 Tests pass"},
		"how it works today":         {"## How it works today\n### Step 1: x\n### Step 2: y\n## Changes\n### 1. A\n### 2. B\n", ab},
		"steps in the background":    {"## Background\n### Step 1: x\n## The fix\n1. A\n2. B\n", ab},
		"a flow, then steps":         {"## User flow\n### Step 1: x\n## Implementation\n### Step 1: A\n### Step 2: B\n", ab},
		"steps below the context":    {"## Context\nSlow.\n### Step 1: A\n### Step 2: B\n## Migration plan\nNone.\n", ab},
		"orders under any title":     {"# Login\n## Context\nx\n## 1. Add A\n## 2. Wire B\n## 3. Tests\n" + closingBoxes, "steps: T1 Add A, T2 Wire B, T3 Tests"},
		"orders with boxes":          {"# Login\n## 1. Add A\n- [ ] x\n## 2. Wire B\n- [ ] y\n", "checklist: T1 x, T2 y"},
		"a solution":                 {"# Crash\n## Problem\n1. x\n## Solution\n1. A\n2. B\n## Next steps\n1. y\n", ab},
		"a solution, then steps":     {"## Solution\n### 1. x\n### 2. y\n## Steps\n1. A\n2. B\n", ab},
		"a solution, then boxes":     {"## Solution\n1. a\n2. b\n## Tasks\n- [ ] x\n", "checklist: T1 x"},
		"bold steps":                 {"## Implementation\n**Step 1: A**\n1. x\n\n**Changes:**\n1. y\n\n**Step 2:** B\n1. z\n" + closingBoxes, ab},
		"bold bullets":               {"# Cache\n- **Step 1: A**\n- **Step 2: B**\n", ab},
		"bold steps after a summary": {"## Approach\n1. x\n## Implementation\n**Step 1: A**\n\n**Step 2: B**\n", ab},
		"bold steps to undo":         {"**Step 1: A**\n\n**Step 2: B**\n\n**Rollback**\n\n**Step 1: x**\n\n**Step 2: y**\n", ab},
		"bold steps in phases":       {"## Phase 1: P\n**Step 1: Add x**\n\n**Step 2: Add y**\n## Phase 2: Q\nMore.\n", "thoughts: P1 P, P2 Q"},
		"only tests to do":           {"# Todo\n## Tests\n- [ ] x\n", "checklist: T1 x"},
		"work and checks":            {"Prose.\n## Validation layer\n- [ ] x\n## Verification\n- [ ] y\n", "checklist: T1 x, T2 y"},
	} {
		t.Run(name, func(t *testing.T) {
			for form, save := range savedForms {
				p, err := readBytes("", save(c.text))
				require.NoError(t, err, form)
				assert.Equal(t, c.want, readingOf(p), form)
			}
		})
	}
}

func TestWorkThatNoFormatReadsIsRefused(t *testing.T) {
	const prose = "## Store\nKeep the name of each visitor.\n## Server\nGreet each visitor by name.\n"
	for name, c := range map[string]struct{ text, cause string }{
		"an idea":       {"# Idea\nGreet people.\n", "no tasks found"},
		"closing boxes": {"# Greeting\n" + prose + closingBoxes, `line 9 under "Verification"`},
		"under a label": {"Greet people.\n\n**Acceptance criteria:**\n- [ ] x\n", `under "Acceptance criteria"`},
		"bullets": {"# Cache\n## Summary\nx\n## Key Changes\n- a\n- b\n## Test Plan\n1. c\n## Assumptions\n1. d\n",
			"no tasks found"},
		"chapters":                      {"# Plan\n## 1. Goal\nx\n## 2. Store\ny\n## 3. Testing checklist\n- [ ] z\n", "only boxes"},
		"plain step lines":              {"## Implementation\nStep 1: A\n\nStep 2: B\n", `line 2: if the numbered lines from "Step 1: A" on`},
		"a list with no name":           {"# Greeting\n## Store\n1. A\n2. B\n", `right under the heading "## Steps"`},
		"numbered findings":             {"# Cache\n## 1. Slow reads\n## 2. Lost writes\n" + closingBoxes, `such as "## Step 1: Title"`},
		"a guide":                       {"# Setup guide\n## 1. Install Go\n## 2. Create a key\n", "no tasks found"},
		"the fix of one bug":            {"## Crash\n### Fix\n1. A\n## Leak\nClose it.\n", "no tasks found"},
		"bold steps that explain":       {"## Background\n**Step 1: x**\n\n**Step 2: y**\n## Changes\n- Add it\n", "no tasks found"},
		"only the background has steps": {"## Background\n### Step 1: x\nA long account.\n## Changes\n- A\n", "outside what is numbered"},
		"steps that may explain":        {"## Cache\n### Step 1: x\n## Changes\n### 1. A\n", `line 4, or the steps under "Cache"`},
		"a closing checklist":           {"# CSV\nAdd an exporter.\n## Checklist\n- [ ] Tests pass\n- [ ] Lint is clean\n- [ ] Changelog updated\n", "boxes from line 4 say how the work should end"},
		"closing boxes with no heading": {"Add an exporter.\n\n- [ ] All tests pass\n- [ ] No new warnings\n- [ ] Update the docs\n", "should end"},
		"closing chores":                {"Add `export.go`.\n## Checklist\n- [ ] Run the tests\n- [ ] Update the changelog\n", "should end"},
		"results":                       {prose + "## Checklist\n- [ ] Mailer updated\n- [ ] Greeting works\n", "should end"},
		"a future phase":                {prose + "## Future work\n### Phase 2: More\nLater.\n", "line 1: most of the plan"},
		"a side list":                   {prose + "## Mailer\nSign each mail.\n## People\n- [ ] Ask Ann\n", "such as Store; Server; Mailer"},
		"no option chosen":              {"## Option 1\n### Step 1: x\n## Option 2\n### Step 1: y\n", "no tasks found"},
		"a flow":                        {"## Approach\nThe flow will be:\n1. Click\n2. Download\n", "no tasks found"},
		"only the API is numbered":      {"## API changes\n1. None\n## Implementation\n- Add it\n- Wire it\n", "outside what is numbered"},
		"one section's changes":         {"## Store\n**Changes:**\n1. Keep the name\n## Server\nGreet.\n", "no tasks found"},
		"next steps":                    {prose + "## Next steps\n1. Review\n2. Build\n", "outside what is numbered"},
		"goals":                         {"# Plan\n1. Fast\n2. Small\n" + prose, "outside what is numbered"},
		"a list under the title":        {"# Greeting\n1. Store it\n2. Print it\n## Checklist\n- [ ] x\n", "steps from line 2"},
		"a label for the boxes":         {"# Greeting\n1. Store it\n2. Print it\n\nChecklist:\n- [ ] x\n", "steps from line 2"},
		"step labels":                   {"# Greeting\n**Step 1: A**\n\n**Step 2: B**\n## Checklist\n- [ ] x\n", "steps from line 2"},
		"checks after a list":           {"# Greeting\n1. Store it\n2. Print it\n## Checks\n- [ ] x\n", `under "Checks"`},
		"more boxes than steps":         {"## Steps\n1. A\n## Checklist\n- [ ] x\n- [ ] y\n", "--format steps or --format checklist"},
		"steps of another kind":         {"## Implementation\n1. A\n## Migration steps\n1. x\n", `line 2, or the steps under "Migration steps"`},
		"alternatives":                  {"## Approach\nI see two ways:\n1. Poll\n2. Push\n", "no tasks found"},
		"steps of one part":             {prose + "## Mailer\nSign each mail.\n### Steps\n1. A\n", "such as Store; Server; Mailer"},
		"a stray box": {"## Before we start\n- [ ] Ask Ann\n## Step 1: A\n## Step 2: B\n",
			"--format steps or --format checklist"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(repoWith(t, "my plan.md", c.text), "my plan.md")
			_, err := Load([]string{path}, Options{})
			require.ErrorContains(t, err, c.cause)
			require.ErrorContains(t, err, "pawl draft '"+path+"'")
			if boxes := strings.Count(c.text, "[ ]"); boxes > 0 {
				p, err := Load([]string{path}, Options{Format: "checklist"})
				require.NoError(t, err)
				assert.Len(t, p.Tasks, boxes)
			}
		})
	}
}

func TestWorkOutsideTheTasksIsPointedOut(t *testing.T) {
	for text, want := range map[string]string{
		"## Store\nKeep the name of each visitor.\n## Mailer\n- [ ] Ask\n":               "line 1: most of the plan lies in sections with no task, such as Store",
		"## Approach\n1. x\n## Steps\n1. A\n":                                            "line 2: this numbered part is only context",
		"## Step 1: A\n- [ ] x\n## Step 2: B\n- [ ] y\n## Step 3: C\n":                   "line 5: this step has no box",
		"## Steps\n1. A\n## Todo\n- [ ] x\n":                                             "line 2: these numbered steps are only context",
		"## Changes\n### 1. A\n### Docs\n":                                               "line 3: this section lies among the steps",
		"## Store changes\n1. Keep it\n## Page\n1. x\n":                                  "line 4: this numbered part is only context",
		"## Phase 1\n- [ ] Keep it\n## Phase 2: Page\n- x\n":                             "line 3: this phase has no task, so it will not run: Phase 2: Page",
		"## Phase 1\n### Step 1: A\nKeep it.\n## Phase 2\nx\n" + closingBoxes:            "line 4: this phase has no task",
		"## Summary\n### Phase 1\nx\n## Phase 1\n- [ ] A\n## Future work\n### Phase 2\n": "",
		"## Store\nKeep it\n## Mailer\n- [ ] Send\n":                                     "line 1: most of the plan",
		"# Greeting\n1. Store it\n2. Print it\n## Mailer\n- [ ] Send\n":                  "line 1: most of the plan",
		"## Steps\n1. A\n## Verification\n- [ ] x\n":                                     "line 4: this criterion of the whole plan is left for a person to check: x",
		"## Steps\n1. A\n## Open questions\n- [ ] x\n":                                   "line 4: this open box is not a task",
		"## Step 1: A (done)\n":                                                          "if it is done, end this line with ✅",
		"## Context\nA long account of why this matters.\n## Steps\n1. A\n2. B\n":        "",
	} {
		warnings := strings.Join(planOf(t, text).Warnings, "\n")
		assert.Contains(t, warnings, want)
		assert.Equal(t, want == "", warnings == "", warnings)
	}
}

func TestAFinishedStepIsTickedOrMarked(t *testing.T) {
	for open, done := range map[string]string{
		"## Step 1: A ##\n" + closingBoxes:                      "## Step 1: A ✅ ##\n" + closingBoxes,
		"Step 1 <!-- c -->\n------\n":                           "Step 1 ✅ <!-- c -->\n------\n",
		"## Steps\n1. Keep the  \n   name\n":                    "## Steps\n1. Keep the ✅  \n   name\n",
		"**Step 1: A**\nx\n\n**Step 2: B**\n":                   "**Step 1: A** ✅\nx\n\n**Step 2: B**\n",
		"## Steps\n1. A\n   - [ ] x\n2. B\n":                    "## Steps\n1. A\n   - [x] x\n2. B\n",
		"## Steps\n1. A\n- [ ] x\n- [ ] Test by hand\n2. B\n":   "## Steps\n1. A ✅\n- [x] x\n- [ ] Test by hand\n2. B\n",
		"## Steps\n1. **A**\n´´´\nx\n´´´\n\n2. B\n\nThe end.\n": "## Steps\n1. **A** ✅\n´´´\nx\n´´´\n\n2. B\n\nThe end.\n",
	} {
		assert.Equal(t, done, afterMarks(t, open, Mark{ID: "T1", State: Done}))
		assert.Equal(t, open, afterMarks(t, done, Mark{ID: "T1", State: Pending}))
		assert.Equal(t, planOf(t, open).Tasks[0].Title, planOf(t, done).Tasks[0].Title)
	}
	assert.Equal(t, "## Steps\n1. **A**\n", afterMarks(t, "## Steps\n1. **A ✅**\n", Mark{ID: "T1", State: Pending}))
}

func TestOnlyTheListThatCountsIsReadAndTicked(t *testing.T) {
	const manual = "Task: Conductor - User Manual Verification 'One'"
	for name, c := range map[string]struct{ text, want string }{
		"story": {"## Acceptance Criteria\n- [ ] c\n## Tasks / Subtasks\n- [?] A\n  - [?] 1.1 x\n  - [?] 1.2 y\n" +
			"### Review Follow-ups (AI)\n- [?] B\n## QA Results\n- [ ] q\n", "checklist: T1 A, T2 B"},
		"execplan": {"## Progress\n- [?] (2026-01-05 10:00Z) A\n- [?] @B\n## Plan of Work\n### Task 1: x\n- [ ] y\n",
			"checklist: T1 A, T2 B"},
		"track": {"## Phase 1: One\n- [x] Task: A [a1b2c3d]\n- [?] Task: B\n  - [?] 1.1 x\n- [ ] " + manual +
			"\n## Notes\n- [ ] n\n", "checklist: +T1 Task: A [a1b2c3d], T2 Task: B"},
		"no track": {"- [?] Task: A\n- [?] B\n", "checklist: T1 Task: A, T2 B"},
	} {
		t.Run(name, func(t *testing.T) {
			open := strings.NewReplacer("[?]", "[ ]", "@", "").Replace(c.text)
			done := strings.NewReplacer("[?]", "[x]", "@", "(2026-03-04 12:05Z) ").Replace(c.text)
			marks := []Mark{{ID: "T1", State: Done, At: noon}, {ID: "T2", State: Done, At: noon}}
			assert.Equal(t, c.want, readingOf(planOf(t, open)))
			assert.Equal(t, done, afterMarks(t, open, marks...))
			assert.Equal(t, done, afterMarks(t, done, marks...))
			assert.Equal(t, planOf(t, open).Tasks[1].Title, planOf(t, done).Tasks[1].Title)
		})
	}
	track := "## Phase 1\n- [ ] Task: A\n- [ ] " + manual + "\n- [ ] Task: B\n## Phase 2\n- [ ] Task: C\n"
	assert.Equal(t, []string{strings.TrimPrefix(manual, "Task: ")}, planOf(t, track).Tasks[1].Manual())
	assert.Contains(t, afterMarks(t, track, Mark{ID: "T2", State: Done, Confirmed: true}), "[x] "+manual)
}

func TestStepsAndExecPlansHaveWhatTheirAuthorMarked(t *testing.T) {
	for _, text := range []string{
		"## Step 1: A [P]\n## [P] Step 2: B\n## Step 3: C\n**Depends on:** Step 1\n\nVerify: ´make test´\n",
		"## Changes\n### 1. [P] A\n### 2. B [P]\n### 3. C\n- Depends on: T1\n- Verify: ´make test´\n",
		"## Plan\n**Step 1: A** [P]\n\n**Step 2: [P] B**\n\n**Step 3: C**\nDepends on: Step 1\n\nVerify: ´make test´\n",
		"## Steps\n1. [P] A\n2. [P] B\n3. C\n   Depends on: 1\n   Verify: ´make test´\n",
		"## Progress\n- [ ] [P] A\n- [ ] (2026-01-05 10:00Z) [P] B\n- [ ] C\n  Depends on: 1\n  Verify: ´make test´\n" +
			"## Decision Log\n",
	} {
		for _, ending := range []string{"## Verification\n1. ´make check´\n", "## Validation\u00a0and Acceptance\nRun ´make check´.\n"} {
			p := planOf(t, text+ending)
			assert.Contains(t, readingOf(p), ": T1 A, T2 B, T3 C", text)
			assert.Equal(t, p.Tasks[0].Stage, p.Tasks[1].Stage, text)
			assert.Equal(t, []string{"T1"}, p.Tasks[2].DependsOn, text)
			assert.Equal(t, []string{"make test"}, p.Tasks[2].Checks, text)
			assert.Equal(t, []string{"make check"}, p.FinalChecks, text)
		}
	}
}

func BenchmarkStepShapes(b *testing.B) {
	for name, part := range map[string]string{
		"items": "%d. a\n- b\n", "labels": "**Steps**\n%d. a\n", "headings": "### %d. a\n### b\n",
		"bold": "**Step %d: a**\n\n**Tests**\n- b\n", "groups": "### Store\n#### %[1]d.1 a\n### Validation\n#### %[1]d.2 a\n### b\nAdd c\n",
		"left out": "## Out of scope\n- [ ] b%d\n",
		"track":    "## Phase %d\n- [ ] Task: a\n- [ ] Task: Conductor - User Manual Verification\n",
	} {
		for _, n := range []int{200, 2000} {
			data := []byte("## Steps\n" + numbered(part, n))
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				for b.Loop() {
					_, err := readBytes("", data)
					require.NoError(b, err)
				}
			})
		}
	}
}

func TestTheLastBoldStepEndsAtAClosingLabel(t *testing.T) {
	const verify = "\n**Verification:**\n- ´make test´\n"
	p := planOf(t, "**Step 1: A**\n\n**Step 2: B**\n"+verify)
	assert.Equal(t, []string{"make test"}, p.FinalChecks)

	text := "**Step 1: A**\n" + verify + "**Step 2: B**\n" + verify
	p = planOf(t, text)
	assert.Empty(t, p.FinalChecks)
	assert.Equal(t, []string{"make test"}, p.Tasks[1].Checks)
	after := planOf(t, afterMarks(t, text, Mark{ID: "T2", State: Done}))
	assert.Equal(t, "steps: T1 A, +T2 B", readingOf(after))
	assert.Equal(t, p.Tasks[0].Criteria, after.Tasks[0].Criteria)
}
