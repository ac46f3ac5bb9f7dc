package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReopeningATaskKeepsItsAuthorsTicks(t *testing.T) {
	const boxes = "- [x] The place is chosen\n- [ ] It is deep\n"
	for _, c := range []struct{ format, name, text string }{
		{"checklist", "a.md", "- [ ] Dig\n  - [x] The place is chosen\n  - [ ] It is deep\n"},
		{"speckit", "a.md", "- [ ] T001 Dig\n  - [x] The place is chosen\n  - [ ] It is deep\n- [ ] T002 Fill\n"},
		{"headings", "a.md", "### Task 1: Dig\n" + boxes},
		{"steps", "a.md", "## Step 1: Dig\n" + boxes + "## Step 2: Fill\nWith water.\n## Step 3: Wait\nA week.\n"},
		{"thoughts", "a.md", "## Phase 1: Dig\n### Success Criteria\n#### Automated Verification\n" + boxes},
		{"taskmaster", "tasks.json", `{"tasks": [{"id": 1, "title": "Dig", "status": "pending", "details": "", "subtasks": [` +
			`{"id": 1, "title": "Choose", "status": "done"}, {"id": 2, "title": "Go deep", "status": "pending"}]}]}`},
	} {
		t.Run(c.format, func(t *testing.T) {
			root := repoWith(t, c.name, c.text)
			read := planAt(t, root, c.name)
			require.Equal(t, c.format, read.Format)
			m := Mark{ID: read.Tasks[0].ID, State: Done, Ticked: read.Tasks[0].Ticked()}
			saveProgress(t, read, Progress{Tasks: []Mark{m}})
			done := planAt(t, root, c.name)
			require.True(t, done.Tasks[0].Done)
			m.State = Pending
			assert.Equal(t, c.text, saveProgress(t, done, Progress{Tasks: []Mark{m}})[c.name])
		})
	}
}

func TestASectionReopensEvenIfOnlyPeopleTickedIt(t *testing.T) {
	const done = "### Task 1: Dig\n- [x] The place is chosen\n- [x] Manual: look at it\n"
	m := Mark{ID: "T1", State: Pending, Ticked: []string{"The place is chosen"}}
	assert.Equal(t, "### Task 1: Dig\n- [x] The place is chosen\n- [ ] Manual: look at it\n", afterMarks(t, done, m))
	m.Ticked = planOf(t, done).Tasks[0].Ticked()
	assert.False(t, planOf(t, afterMarks(t, done, m)).Tasks[0].Done)
}
