package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const twoSteps = "# Plan: Uploads\n## Implementation steps\n1. A\n2. B\n"

func warningsOf(p *Plan) string { return strings.Join(p.Warnings, "\n") }

func skippedOf(p *Plan) (titles string) {
	for _, t := range p.Tasks {
		if t.Skipped {
			titles += t.Title
		}
	}
	return titles
}

func TestStepsThatAreNotTheWorkAreNoTasks(t *testing.T) {
	for _, name := range []string{
		"Steps to roll back", "Steps to revert the change", "Steps for rollback", "Database rollback steps", "Revert steps",
		"Steps if something goes wrong", "Steps to reproduce", "Bug reproduction steps", "Steps to deploy",
		"Steps to verify", "Steps to test", "Steps to verify the upload works", "Local testing steps", "To verify",
		"Changes we are NOT making", "Changes we’re **not** making", "Changes not included", "Steps we won't take",
		"Out-of-scope changes", "Deferred tasks", "Changes (out of scope)",
		"Changes already made", "Steps taken so far", "Completed steps", "Previous changes",
	} {
		assert.Equal(t, "steps: T1 A, T2 B", readingOf(planOf(t, twoSteps+"## "+name+"\n1. x\n2. y\n")), name)
		assert.Equal(t, "steps: T1 A, T2 B", readingOf(planOf(t, twoSteps+"\n"+name+":\n1. x\n2. y\n")), name)
	}
	assert.Equal(t, []string{"make test"}, planOf(t, twoSteps+"## Steps to verify\n1. ´make test´\n").FinalChecks)
}

func TestStepsThatOnlySoundLikeAsidesAreTasks(t *testing.T) {
	for _, name := range []string{
		"Steps to implement", "Steps to add rollback", "Implementation and testing steps", "Tasks not started",
		"Steps for the user profile page", "Deferred loading steps", "Remaining steps",
	} {
		assert.Equal(t, "steps: T1 A, T2 B", readingOf(planOf(t, "## "+name+"\n1. A\n2. B\n")), name)
	}
}

func TestAPersonsStepsAreLeftToThemWithAWarning(t *testing.T) {
	for _, part := range []string{
		"## Manual steps (for the user, after merge)\n1. x\n", "## Manual steps\n3. x\n", "## Steps for you\n### Step 3: x\n",
		"## Post-merge tasks\n1. x\n", "## Setup steps (manual)\n1. x\n", "**Manual steps:**\n1. x\n",
		"## Steps you need to take\n1. x\n", "\nOnce it is live, you will have to do these by hand:\n1. x\n",
	} {
		p := planOf(t, twoSteps+part)
		assert.Equal(t, "steps: T1 A, T2 B", readingOf(p), part)
		assert.Contains(t, warningsOf(p), "is left to a person", part)
	}
}

func TestTasksThatAreLeftOutCountButAreSkipped(t *testing.T) {
	for _, lead := range []string{
		"## Out of scope", "## What we're NOT doing", "## Non-goals", "## Won't do", "## Future work", "## Deferred",
		"## Out of scope for v1\n### Storage", "## Phase 2: Sync (deferred)", "## Manual steps", "## Rollback plan",
		"\n**Out of scope:**",
	} {
		text := "## Tasks\n- [ ] A\n" + lead + "\n- [ ] B\n- [x] C\n## Docs\n- [ ] D\n"
		p := planOf(t, text)
		assert.Equal(t, "checklist: T1 A, T2 B, +T3 C, T4 D", readingOf(p), lead)
		assert.Equal(t, "B", skippedOf(p), lead)
		assert.Contains(t, warningsOf(p), `"B" lies under`, lead)
		assert.Equal(t, strings.Replace(text, "[ ] D", "[x] D", 1), afterMarks(t, text, Mark{ID: "T4", State: Done}))
	}
	for text, want := range map[string]string{
		"- [ ] A\n- Not doing:\n  - [ ] B\n- [ ] C\n":                          "B",
		"## Task 1: A\n## Out of scope\n### Task 2: B\n":                       "B",
		"- [ ] T001 A\n## Out of scope\n- [ ] T002 B\n":                        "B",
		"# Plan\n## 1. A\n## 2. B (deferred)\n":                                "B (deferred)",
		"## Step 1: A\n## Step 2: Manual steps\n":                              "Manual steps",
		"## Steps\n1. A\n2. Manual step: B\n":                                  "Manual step: B",
		"## Changes\n### 1. Rollback support\n### 2. Rollback plan\n":          "Rollback plan",
		"## Out of scope\n- [ ] A\n":                                           "A",
		"## Out of scope\n- x\n### Task 1: A\n### Task 2: B\n":                 "",
		"# Future work\n- [ ] A\n":                                             "",
		"**Out of scope:** x\n- [ ] A\n":                                       "",
		"Out of scope:\n- x\n\n- [ ] A\n":                                      "",
		"- [ ] A\n  - Out of scope:\n- [ ] B\n":                                "",
		"## Deferred loading\n- [ ] A\n## Rollback\n- [ ] B\n":                 "",
		"## What's not working\n- [ ] A\n## Completed tasks\n- [ ] B\n":        "",
		"## User actions\n- [ ] A\n## Manual verification\n- [ ] B\n":          "",
		"## Future-proofing\n- [ ] A\n## Rejected payments\n- [ ] B\n":         "",
		"## Manual testing steps\n- [ ] A\n## Manual entry changes\n- [ ] B\n": "",
	} {
		assert.Equal(t, want, skippedOf(planOf(t, text)), text)
	}
}
