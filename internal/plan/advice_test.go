package plan

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAdvise(t *testing.T) {
	checks := []string{"make test"}
	p := &Plan{Tasks: []Task{
		{ID: "T1", Stage: 1, Files: []string{"old.go"}, Done: true},
		{ID: "T2", Stage: 2, Files: []string{"a.go"}, Checks: checks},
		{ID: "T3", Stage: 3, Files: []string{"b/b.go"}},
		{ID: "T4", Stage: 4, Files: []string{"b/**"}, Checks: checks},
		{ID: "T5", Stage: 5, Files: []string{"c.go"}, Checks: checks, DependsOn: []string{"T4"}},
		{ID: "T6", Stage: 5, Files: []string{"d.go"}, Checks: checks},
		{ID: "T7", Stage: 6, Checks: checks},
	}}
	advice := Advise(p, true)
	require.Len(t, advice, 2)
	require.Contains(t, advice[0], "No check of its own: T3.")
	require.Regexp(t, "^T2, T3 run one after another", advice[1])
	require.Contains(t, Advise(p, false)[0], "No check at all: T3.")
}
