// Package steptest runs steps in tests with real git and real jobs, and with neither Temporal nor the pawl binary.
// A package that uses it must call jobtest.Main from its TestMain.
package steptest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/job/jobtest"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/step/lifecycle"
	"github.com/pawl/pawl/internal/step/task"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/internal/workspace"
)

// Secret is the value of a secret variable in the fixture's environment, API_TOKEN.
const Secret = "tok-5f2b9c71d04e8a36"

// Check is the feature's check. It is red on any commit that has a file named red.
const Check = "test ! -e red"

// Fixture is one test's repository, home and scripted agent. Those of testutil's methods that run pawl do not work.
type Fixture struct {
	*testutil.Fixture
	Manager *workspace.Manager
	// Request is what Open sends. A test may change it first.
	Request lifecycle.Request
	// Ref is the feature as it was last opened.
	Ref store.Ref
}

// New returns a repository with a committed plan.md of three tasks, and an agent that writes <task>.txt.
func New(t testing.TB) *Fixture {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	x := &Fixture{Fixture: &testutil.Fixture{T: t, Root: root, Repo: filepath.Join(root, "repo"),
		Home: filepath.Join(root, "state"), Out: filepath.Join(root, "out")}}
	require.NoError(t, os.Mkdir(x.Repo, 0o755))
	require.NoError(t, os.Mkdir(x.Out, 0o755))
	x.Env = []string{"PATH=" + testutil.Path(t), "HOME=" + root, "PAWL_HOME=" + x.Home, "OUT=" + x.Out, "API_TOKEN=" + Secret,
		"GIT_CONFIG_NOSYSTEM=1", "LANG=C.UTF-8", testutil.Unconfined}
	require.NoError(t, os.WriteFile(filepath.Join(root, ".gitconfig"), []byte("[user]\nname = Test\nemail = test@example.com\n"), 0o644))
	x.Git("init", "--quiet", "--initial-branch=main", "--template=")
	x.Commit("plan.md", testutil.Checklist(3))
	x.Agent("edit")
	x.Request = lifecycle.Request{WorkflowID: "workflow", Instance: "first", Request: request.Request{Repo: x.Repo, Name: "demo",
		Plans: []string{"plan.md"}, Flags: config.Flags{AgentCmd: testutil.AgentCmd, Check: []string{Check}}}}
	x.StartService()
	return x
}

// Opened is New with the feature open.
func Opened(t testing.TB) *Fixture {
	t.Helper()
	x := New(t)
	x.Open()
	return x
}

// StartService gives the fixture a manager that knows only what is on disk.
func (x *Fixture) StartService() {
	h, err := home.Open(x.Env)
	require.NoError(x.T, err)
	x.Manager = &workspace.Manager{Home: h, Jobs: jobtest.Runner(x.T), Env: x.Env}
}

// TryOpen sends Request, and has every other workflow count as running.
func (x *Fixture) TryOpen() lifecycle.Opened {
	x.T.Helper()
	opened, err := lifecycle.Open(x.T.Context(), x.Manager, x.Request,
		func(context.Context, store.Claim) (bool, error) { return true, nil })
	require.NoError(x.T, err)
	return opened
}

// Open opens the feature, which must not be refused.
func (x *Fixture) Open() flow.Stock {
	x.T.Helper()
	opened := x.TryOpen()
	require.Empty(x.T, opened.Refusal)
	x.Ref = opened.Feature
	return opened.Stock.Value
}

// Feature reads the feature anew, as each activity does.
func (x *Fixture) Feature() *workspace.Feature {
	x.T.Helper()
	f, err := x.Manager.Open(x.Ref)
	require.NoError(x.T, err)
	return f
}

// Step is the shape that most steps have.
type Step[In, Out any] func(context.Context, *workspace.Feature, In) (Out, error)

// Do runs a step, which must not return an error.
func Do[In, Out any](x *Fixture, step Step[In, Out], in In) Out {
	x.T.Helper()
	out, err := step(x.T.Context(), x.Feature(), in)
	require.NoError(x.T, err)
	return out
}

// Twice runs a step and repeats it. The repeat must give the same result, start no agent and move no ref.
func Twice[In, Out any](x *Fixture, step Step[In, Out], in In) Out {
	x.T.Helper()
	first := Do(x, step, in)
	launches, refs := x.Read("launches"), x.Git("for-each-ref")
	require.Equal(x.T, first, Do(x, step, in), "the repeat gave another result")
	require.Equal(x.T, launches, x.Read("launches"), "the repeat started an agent")
	require.Equal(x.T, refs, x.Git("for-each-ref"), "the repeat moved a ref")
	return first
}

// Launch asks for an iteration of a task on a team.
func Launch(id string, iteration, team int) task.Launch {
	return task.Launch{Step: task.Step{Task: id, Iteration: iteration, Team: team}, Attempt: 1, Attempts: 3,
		Permit: flow.Permit{ID: fmt.Sprintf("permit-%s-%d", id, iteration), Agent: "command", ShareUSD: 5},
		Read:   func(flow.Receipt) error { return nil }}
}

// Work has an agent do a task with this script on the branch's tip, and returns its checked commit.
func (x *Fixture) Work(id, script string) flow.Work {
	x.T.Helper()
	x.Agent(script)
	launch := Launch(id, x.Feature().Journal.Of(id).Iteration()+1, 1)
	run := Do(x, task.RunAgent, launch)
	require.NotNil(x.T, run.Proposal, run.Reason)
	made := Do(x, task.Commit, task.Proposal{Step: launch.Step, Proposal: *run.Proposal})
	require.Nil(x.T, made.Failure)
	require.Nil(x.T, Do(x, task.Verify, task.CheckRequest{Step: launch.Step, Work: made.Work}).Failure)
	return made.Work
}

// Busy starts an iteration whose agent runs this script and then hangs. It returns with the agent still running and
// nobody watching it, as after a cancelled activity.
func (x *Fixture) Busy(launch task.Launch, script string) {
	x.T.Helper()
	x.Agent(script + "\n" + `echo yes > "$OUT/busy"; await never`)
	ctx, cancel := context.WithCancel(x.T.Context())
	defer cancel()
	f, ended := x.Feature(), make(chan error, 1)
	go func() {
		_, err := task.RunAgent(ctx, f, launch)
		ended <- err
	}()
	x.Until("the agent is at work", func() bool { return x.Read("busy") != "" || len(ended) > 0 })
	cancel()
	require.ErrorIs(x.T, <-ended, context.Canceled)
}

// Tip returns the commit of the feature's branch.
func (x *Fixture) Tip() string { return x.Git("rev-parse", "pawl/demo") }

// Files returns the paths in a commit.
func (x *Fixture) Files(commit string) []string {
	return strings.Fields(x.Git("ls-tree", "-r", "--name-only", commit))
}

// Events returns the texts of the feature's events of one type.
func (x *Fixture) Events(kind string) []string {
	var texts []string
	_, err := x.Feature().ReadEvents(0, func(event store.Event) {
		if event.Type == kind {
			texts = append(texts, event.Text)
		}
	})
	require.NoError(x.T, err)
	return texts
}
