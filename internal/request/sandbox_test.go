package request

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/store"
)

func TestOnlyAFeatureThatBeganWithoutASandboxStaysSo(t *testing.T) {
	for name, c := range map[string]struct {
		head        string
		before, now sandbox.Settings
		want        string
	}{
		"stored by 0.1.0":       {head: "tip", want: sandbox.Off},
		"and run again":         {head: "tip", before: sandbox.Settings{Level: sandbox.Off}, want: sandbox.Off},
		"and told otherwise":    {head: "tip", now: sandbox.Settings{LevelGiven: true}, want: sandbox.Files},
		"and started afresh":    {want: sandbox.Files},
		"its setting is gone":   {head: "tip", before: sandbox.Settings{Level: sandbox.Off, LevelGiven: true}, want: sandbox.Files},
		"it began in a sandbox": {head: "tip", before: sandbox.Settings{Level: sandbox.Files}, want: sandbox.Files},
	} {
		r := resolver{Resolved: Resolved{Head: c.head, Spec: &store.Spec{}}, earlier: &store.Spec{Plan: &plan.Plan{}}}
		c.now.Level = sandbox.Files
		r.earlier.Settings.Sandbox, r.Spec.Settings.Sandbox = c.before, c.now

		_ = r.sandbox(t.Context()) // this machine may have no back end

		require.Equal(t, c.want, r.Spec.Settings.Sandbox.Level, name)
	}
}
