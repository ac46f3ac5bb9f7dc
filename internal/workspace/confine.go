package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// Actor says on whose behalf a job runs.
type Actor struct {
	Role, Task      string
	Iteration, Team int
}

// Confined is the environment and the sandbox of a job in a worktree.
type Confined struct {
	Env     []string
	Sandbox *sandbox.Policy
}

// noPerson keeps programs from waiting for one.
var noPerson = []string{"GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true", "EDITOR=true", "VISUAL=true", "GIT_TERMINAL_PROMPT=0"}

func (f *Feature) confine(actor Actor, tree *worktree.Tree, needs sandbox.Needs) Confined {
	env, ownBuild := check.OwnBuild(check.Isolate(slices.Concat(f.Env, f.Spec.Identity), tree.Dir(), f.Spec.Repo), f.Build(tree.Name))
	if ownBuild && os.MkdirAll(f.Build(tree.Name), 0o700) == nil {
		needs.Write = append(needs.Write, f.Build(tree.Name))
	}
	if beads := f.beadsFolder(); beads != "" { // the user's own variable comes later, and wins
		env = append([]string{"BEADS_DIR=" + beads}, env...)
	}
	env = append(env, noPerson...)
	env = append(env, "PWD="+tree.Dir(),
		"PAWL_FEATURE="+f.Name, "PAWL_TASK="+actor.Task, "PAWL_ROLE="+actor.Role,
		"PAWL_ITERATION="+strconv.Itoa(max(actor.Iteration, 1)), "PAWL_TEAM="+strconv.Itoa(max(actor.Team, 1)))
	setup := f.Spec.Confinement(f.home, env)
	if !setup.On() {
		return Confined{Env: env}
	}
	// The feature's jobs have the prompts, logs and lists that a job is pointed to.
	needs = needs.Plus(sandbox.Needs{Read: []string{tree.Dir(), f.AllJobs(), tree.Common()}})
	c := Confined{Env: setup.Environment(env, needs), Sandbox: setup.Policy(needs)}
	for _, name := range f.Spec.Beside {
		target := filepath.Join(filepath.Dir(f.Spec.Repo), name)
		c.Sandbox.Links, c.Sandbox.Needed = append(c.Sandbox.Links, [2]string{target, disk.Real(f.Worktrees()) + "/" + name}), append(c.Sandbox.Needed, target)
	}
	c.Sandbox.Git = disk.Real(tree.Common())
	c.Sandbox.Needed = slices.Concat(c.Sandbox.Needed, f.Spec.Plan.Paths, f.Spec.Plan.Pointers, f.Spec.Settings.Context)
	if c.Sandbox.HidesNpmSettings(env) {
		text, _ := sandbox.NpmSettings(env)
		path := filepath.Join(f.AllJobs(), "npmrc-"+textutil.Digest(string(text)))
		if !disk.Exists(path) {
			_ = renameio.WriteFile(path, text, 0o600) // npm goes on without it
		}
		c.Env = append(c.Env, "NPM_CONFIG_USERCONFIG="+path, "npm_config_userconfig="+path)
	}
	return c
}

// beadsFolder returns that of the tracker's database, which git ignores and its hooks write, or "".
func (f *Feature) beadsFolder() string {
	if found, _ := fs.Glob(os.DirFS(f.Spec.Repo), ".beads/*.db"); len(found) == 0 {
		return ""
	}
	return filepath.Join(f.Spec.Repo, ".beads")
}

// confineAgent leaves the agent the user's repository to read. One that may not edit does not write its worktree.
func (f *Feature) confineAgent(actor Actor, tree *worktree.Tree, launch agent.Launch) Confined {
	var needs sandbox.Needs
	if f.Spec.Settings.Sandbox.On() {
		needs = agent.Needs(launch.Choice, f.Env).Plus(agent.Folders(launch.Choice, f.Env, f.Spec.Sandbox.Name, f.home.Agents()))
		needs.Hide = agent.Logins(launch.Choice, f.Env)
	}
	if launch.Access != agent.ReadOnly || launch.Choice.Command != "" {
		needs.Write = append(needs.Write, tree.Dir())
	}
	return f.confine(actor, tree, needs)
}

// confineCommand is for a check, a set-up command or a hook, which may also write the scratch repository.
func (f *Feature) confineCommand(actor Actor, tree *worktree.Tree, more sandbox.Needs) Confined {
	return f.confine(actor, tree, more.Plus(sandbox.Needs{Write: []string{tree.Dir(), tree.Scratch()}, Hide: agent.Logins(agent.Choice{}, f.Env)}))
}

// runChecks runs checks or set-up commands in a worktree. In a sandbox, git there is the scratch repository, so that a
// command which stages a file or sets an option still works.
func (f *Feature) runChecks(
	ctx context.Context, tree *worktree.Tree, actor Actor, r check.Request, adjust func(env []string) []string,
) ([]check.Result, *sandbox.Refusal, error) {
	if f.Stopped() {
		return nil, nil, f.MayAct(ctx)
	}
	sandboxed := f.Spec.Settings.Sandbox.On() && len(r.Checks) > 0
	if sandboxed && !job.Started(filepath.Join(r.Dir, "1")) {
		if err := errors.Join(tree.MakeScratch(ctx), tree.UseScratch()); err != nil {
			return nil, nil, err
		}
	}
	c := f.confineCommand(actor, tree, sandbox.Needs{})
	r.Worktree, r.Env, r.Sandbox, r.Secrets, r.Timeout = tree.Dir(), adjust(c.Env), c.Sandbox, f.Secrets, f.Spec.Settings.Timeouts.Check
	compare := f.watchRepository(ctx, tree, actor, r.Dir)
	results, err := check.Run(ctx, f.Jobs, r)
	if err != nil {
		return nil, nil, err
	}
	if err := compare(); err != nil {
		return nil, nil, err
	}
	var refusal *sandbox.Refusal
	if red := FirstRed(results); red != nil && red.Log != "" {
		refusal = c.Sandbox.Explain(textutil.Clean(job.Tail(red.Log, explainedBytes)), filepath.Dir(red.Log), f.Env)
	}
	return results, refusal, tree.Relink()
}

// explainedBytes is how much of a job's last output is searched for a refusal.
const explainedBytes = 64 << 10

// refusalSeen says for which job the feature first waited because of a refusal.
type refusalSeen struct{ Task, Job string }

// waitFor returns a Halt for a refusal that a person has yet to decide on. If they have gone on without allowing it,
// it is the work that must change, and the result is nil. The job's folder is dir.
func (f *Feature) waitFor(refusal *sandbox.Refusal, what, task, dir string) error {
	if refusal == nil {
		return nil
	}
	path := f.Folder.Jobs(".refused", textutil.Digest(refusal.What)+".json")
	first, err := disk.Once(path, func() (refusalSeen, error) { return refusalSeen{task, dir}, nil })
	if err != nil {
		return err
	}
	seen, _ := os.Stat(path)
	resumed, _ := os.Stat(f.EnvFile())
	if first.Job != dir && (first.Task == task || seen != nil && resumed != nil && resumed.ModTime().After(seen.ModTime())) {
		return nil
	}
	return &Halt{Cause: HaltSandbox, Text: f.Mask(what + " failed: " + refusal.String() + ". Then `pawl run` goes on; " +
		"without that setting, it has the agent do without. The work is kept, and no attempt was used.")}
}

// WaitForRefusal is waitFor for an agent that crashed.
func (f *Feature) WaitForRefusal(tree *worktree.Tree, actor Actor, returned *store.Returned) error {
	choice, err := f.choice(Session{Actor: actor, Permit: flow.Permit{Agent: returned.Agent}})
	if err != nil || !f.Spec.Settings.Sandbox.On() {
		return nil //nolint:nilerr // the crash stands as it is
	}
	c := f.confineAgent(actor, tree, agent.Launch{Choice: choice, Access: agent.Full})
	lines := strings.Split(strings.TrimSpace(textutil.Clean(job.Tail(job.Stderr(returned.Job), 4000))), "\n")
	last := strings.Join(lines[max(0, len(lines)-lastWords):], "\n") + "\n" + returned.Outcome.Detail
	return f.waitFor(c.Sandbox.Explain(last, returned.Job, f.Env), "the agent", actor.Task, returned.Job)
}

// lastWords is how many lines tell why an agent crashed. It may have got past what the earlier ones say.
const lastWords = 20
