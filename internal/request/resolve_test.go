package request_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/step/steptest"
)

func resolve(x *steptest.Fixture) (*request.Resolved, error) {
	return request.Resolve(x.T.Context(), x.Manager.Home, x.Request.Request, x.Env)
}

func TestFlagsWinOverEarlierFlagsAndThoseOverSettings(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	x.Write("pawl.yaml", "teams: 2\nattempts: 2\nmax_turns: 2\n")
	x.Request.Flags.Teams, x.Request.Flags.Attempts = new(3), new(3)
	x.Open()
	x.Request.Name, x.Request.Flags = "", config.Flags{Teams: new(4)}

	r, err := resolve(x)

	require.NoError(t, err)
	assert.Equal(t, "demo", r.Folder.Name, "the open feature of this plan")
	assert.Equal(t, []int{4, 3, 2}, []int{r.Spec.Settings.Teams, r.Spec.Settings.Attempts, r.Spec.Settings.MaxTurns})
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	type fixture = *steptest.Fixture
	for want, change := range map[string]func(fixture){
		`"repo" must be the absolute path`:          func(x fixture) { x.Request.Repo = "repo" },
		"no plan was given":                         func(x fixture) { x.Request.Plans = nil },
		"has nothing that a branch name can hold":   func(x fixture) { x.Request.Name = "!!" },
		"--base nowhere names no commit":            func(x fixture) { x.Request.Flags.Base = "nowhere" },
		"the branch pawl keeps git from making":     func(x fixture) { x.Git("branch", "pawl") },
		`the repository has no remote "origin"`:     func(x fixture) { x.Request.Flags.Deliver = "push" },
		"runs absent, which is not on PATH":         func(x fixture) { x.Request.Flags.AgentCmd = "absent --now" },
		"no checks were given or found":             func(x fixture) { x.Request.Flags.Check = nil },
		`--drop-check "lint" matches no check`:      func(x fixture) { x.Request.Flags.DropCheck = []string{"lint"} },
		"--epic narrows a beads plan":               func(x fixture) { x.Request.Flags.Epic = "e-1" },
		"--from and --only cannot be used together": func(x fixture) { x.Request.From, x.Request.Only = "T1", "T2" },
		"the feature demo is still open, for the plan": func(x fixture) {
			x.Open()
			x.Write("other.md", "- [ ] Paint the shed\n")
			x.Request.Plans = []string{"other.md"}
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			x := steptest.New(t)
			change(x)

			_, err := resolve(x)

			assert.ErrorContains(t, err, want)
		})
	}
}

func TestChecksAreDetectedOnTheBaseUnlessDirtyFilesAreIncluded(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	x.Write("Makefile", "test:\n\ttrue\n")
	x.Write(".env", "")
	x.Request.Flags.Check = nil

	_, err := resolve(x)
	require.ErrorContains(t, err, "--include-dirty")
	x.Request.IncludeDirty = true
	r, err := resolve(x)

	require.NoError(t, err)
	assert.Equal(t, []string{"Makefile"}, r.Included)
	require.Len(t, r.Spec.Checks.All(), 1)
	assert.Equal(t, "make test", r.Spec.Checks.All()[0].Run)
}

func TestAPlansClosingCommandsAreFinalChecks(t *testing.T) {
	t.Parallel()
	x := steptest.New(t)
	x.Write("plan.md", "- [ ] Paint\n\n## Verification\n- `make test`\n- `make lint`\n- `make ship`\n- `make deploy`\n")
	x.Request.Flags.DropCheck, x.Request.Flags.AllowCheck = []string{"make lint"}, []string{"make ship"}

	r, err := resolve(x)

	require.NoError(t, err)
	assert.Equal(t, []check.Check{{Run: "make test"}, {Run: "make ship"}}, r.Spec.Checks.Final)
	assert.NotContains(t, r.Spec.Checks.Task, check.Check{Run: "make test"})
}
