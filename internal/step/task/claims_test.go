package task

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/plan"
)

func TestUseOf(t *testing.T) {
	for title, want := range map[string]use{
		"Delete `a.go`":                          notNeeded,
		"Remove the shim a.go and its callers":   notNeeded,
		"Rename a.go to b.go":                    notNeeded,
		"Make sure `a.go` no longer exists":      notNeeded,
		"Add `a.go` to .gitignore":               notNeeded,
		"Check that nothing imports `a.go`":      notNeeded,
		"Update `a.go` if the project has one":   notNeeded,
		"Write a parser like `a.go`":             notNeeded,
		"Add a Book type to a.go":                needed,
		"Add the delete endpoint (`a.go`)":       needed,
		"Move the parser into its own `a.go`":    needed,
		"Erstelle `a.go`":                        needed,
		"A task whose list of files has it":      needed,
		"Create `a.go`":                          created,
		"Remove the shim and add a new `a.go`":   created,
		"Add `a.go`, which removes stale tokens": created,
	} {
		assert.Equal(t, want, useOf(plan.Task{Title: title}, "a.go"), title)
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

func TestIsTestOf(t *testing.T) {
	for file, want := range map[string]bool{
		"bytes_test.go": true, "tests/test_bytes.py": true, "src/bytes.spec.ts": true, "tests/bytes.rs": true,
		"test/CartTest.java": true, "other_test.go": false, "docs/bytes.md": false, "tests/other.rs": false,
	} {
		assert.Equal(t, want, isTestOf([]string{"bytes.go", "src/Cart.java"}, file), file)
	}
}
