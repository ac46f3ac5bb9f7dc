package team

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/plan"
)

func TestWantedGone(t *testing.T) {
	for title, want := range map[string]bool{
		"Delete `old.go`":                          true,
		"Remove the shim old.go and its callers":   true,
		"Rename old.go to new.go":                  true,
		"Make sure `old.go` no longer exists":      true,
		"Add `old.go` to .gitignore":               true,
		"Create `old.go`":                          false,
		"Move the parser into `old.go`":            false,
		"Remove the shim and add a new `old.go`":   false,
		"Add `old.go`, which removes stale tokens": false,
	} {
		assert.Equal(t, want, wantedGone(plan.Task{Title: title}, "old.go"), title)
	}
}

func TestUnmet(t *testing.T) {
	task := plan.Task{Criteria: []plan.Criterion{{Text: "The page loads"}, {Text: "Tests pass", Command: "make test"},
		{Text: "Manual: the page loads in Safari", Manual: true}}}
	for text, want := range map[string]int{
		"The page loads": 1, "the page loads.": 1, "Something else": 1, "": 1, "Tests pass": 1,
		"Manual: the page loads in Safari": 0, "The page loads in Safari": 0,
	} {
		report := agent.Report{Criteria: []agent.CriterionNote{{Text: text}, {Text: "Tests pass", Done: true}}}
		assert.Len(t, unmet(task, task.Manual(), report), want, text)
	}
	red := agent.Report{ExpectRed: true, Criteria: []agent.CriterionNote{{Text: "Tests pass"}, {Text: "The page loads"}}}
	assert.Equal(t, []string{`the agent reported "The page loads" as not met`}, unmet(task, task.Manual(), red))
}
