package task

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// commitTries bounds how often a `git commit` that was killed is started again.
const commitTries = 8

// committer makes one commit as `git commit` would. It runs the hooks itself, since git needs the user's refs and
// keys, and they must have neither.
type committer struct {
	f    *workspace.Feature
	tree *worktree.Tree
	in   Proposal
	// dir has the message and the jobs of one try.
	dir string
	// reformatted says that a hook has had its one chance to rewrite the files and refuse.
	reformatted bool
}

var errReformatted = errors.New("a hook has rewritten the files")

func (c committer) message() string { return filepath.Join(c.dir, "message") }

// begun reports whether a job has seen what was staged, so that it must stay as it is.
func (c committer) begun() bool { return job.Started(c.dir) || disk.Exists(c.hookDir("")) }

func (c committer) hookDir(name string) string { return filepath.Join(c.dir, "hooks", name) }

func (c committer) hook(ctx context.Context, name string, args ...string) (*workspace.HookResult, error) {
	return c.f.RunHook(ctx, c.tree, workspace.Hook{Actor: c.in.actor(), Name: name, Args: args, Dir: c.hookDir(name),
		Advisory: name == "post-commit"})
}

// commit stages the work and commits it, unless it returns why not.
func commit(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in Proposal) (*flow.Failure, error) {
	reformatted := false
	for try := range commitTries {
		c := committer{f, tree, in, filepath.Join(f.Folder.Jobs(in.key("commit")...), strconv.Itoa(try)), reformatted}
		if !c.begun() {
			if err := f.BringHooks(ctx, tree); err != nil {
				return nil, err
			}
			if try == 0 && in.Team > 0 { // a person may still be editing theirs
				if err := f.Format(ctx, tree, in.actor(), f.Folder.Jobs(in.key("format")...)); err != nil {
					return nil, err
				}
			}
			failure, err := stage(ctx, f, tree, in, c.dir)
			if worktree.Broken(err) {
				text := "git cannot take the work as it is: " + textutil.Line(err.Error(), 1000)
				return fail(f, in.Step, store.Failed{Reason: text}, text)
			}
			if failure != nil || err != nil {
				return failure, err
			}
			fault.Point("staged")
		}
		failure, err := c.passHooks(ctx)
		if errors.Is(err, errReformatted) {
			reformatted = true
			continue
		}
		if failure != nil || err != nil {
			return failure, err
		}
		made, err := c.write(ctx)
		if err != nil {
			return nil, err
		}
		if made {
			fault.Point("committed")
			return nil, c.afterCommit(ctx)
		}
	}
	return nil, errors.New("git commit was killed each time that it was started")
}

// passHooks runs the hooks that come before a commit, and takes over what they made of the files and the message.
func (c committer) passHooks(ctx context.Context) (*flow.Failure, error) {
	final, edited := filepath.Join(c.dir, "hooks.json"), workspace.MessageFile(c.tree)
	if job.Started(c.dir) || disk.Exists(final) || !c.begun() && !c.tree.HasHook("pre-commit", "prepare-commit-msg", "commit-msg") {
		return nil, nil
	}
	if !c.begun() {
		text, err := os.ReadFile(c.message())
		if err := errors.Join(err, c.tree.MakeScratch(ctx), os.WriteFile(edited, text, 0o644)); err != nil {
			return nil, err
		}
	}
	for _, call := range [][]string{{"pre-commit"}, {"prepare-commit-msg", edited, "message"}, {"commit-msg", edited}} {
		refusal, err := c.hook(ctx, call[0], call[1:]...)
		if err != nil {
			return nil, err
		}
		if refusal != nil {
			return c.refused(ctx, call[0], refusal)
		}
	}
	if failure, err := c.takeFiles(ctx); failure != nil || err != nil {
		return failure, err
	}
	if err := c.takeMessage(); err != nil {
		return nil, err
	}
	return nil, disk.Save(final, true)
}

// takeFiles stages what the hooks have staged. They may run an agent's code, so the same rules hold as for the agent.
func (c committer) takeFiles(ctx context.Context) (*flow.Failure, error) {
	if err := c.tree.Reclaim(); err != nil {
		return nil, err
	}
	changed, dropped, err := c.tree.StagedInScratch(ctx)
	if err != nil {
		return nil, err
	}
	changed = c.f.WithoutCredentials(c.tree, changed)
	judged := slices.Clone(changed)
	for _, path := range dropped {
		judged = append(judged, git.Change{Path: path})
	}
	if reasons, _ := refusals(ctx, c.f, c.tree, c.in, judged); len(reasons) > 0 {
		text := "after a git hook ran: " + strings.Join(reasons[:min(len(reasons), 20)], "; ")
		return fail(c.f, c.in.Step, store.Failed{Reason: text}, text)
	}
	return nil, errors.Join(c.tree.Git.Unstage(ctx, dropped), c.tree.Stage(ctx, c.tree.Git, worktree.Paths(changed)))
}

func (c committer) refused(ctx context.Context, hook string, refusal *workspace.HookResult) (*flow.Failure, error) {
	if hook == "pre-commit" && refusal.Ending == job.Exited && !c.reformatted {
		again, err := disk.Once(filepath.Join(c.dir, "again.json"), func() (bool, error) { return c.tree.EditedSinceStaging(ctx) })
		if err != nil {
			return nil, err
		}
		if again {
			return nil, errReformatted
		}
	}
	if err := c.tree.Relink(); err != nil {
		return nil, err
	}
	text := "a git hook refused the commit"
	switch {
	case refusal.Ending == job.Deadline:
		text = "the commit timed out in a git hook"
	case refusal.Ending == job.TooMuchOutput:
		text = "a git hook was " + refusal.Error
	case hook == "commit-msg": // the message is pawl's, and no agent's to fix
		return nil, &workspace.Halt{Cause: workspace.HaltHook, Text: "the repository's commit-msg hook refuses the message of " +
			c.in.Task + "; its work is saved. " + c.f.Spec.Settings.SubjectAdvice() + ", and run again.\n" +
			job.Tail(refusal.Log, 2000)}
	}
	return fail(c.f, c.in.Step, store.Failed{Reason: text, Excerpt: refusal.Output, Log: refusal.Log},
		check.Signature(check.Result{Excerpt: refusal.Output}))
}

func (c committer) takeMessage() error {
	text := workspace.HookedMessage(c.tree, c.f.Message(trailers(c.f, c.in)))
	if text == "" {
		return nil
	}
	return renameio.WriteFile(c.message(), []byte(text), 0o600)
}

// write makes the commit, and reports false if git was killed. Signing can wait for a person, so then it is a job.
func (c committer) write(ctx context.Context) (bool, error) {
	args := []string{"commit", "--quiet", "--no-verify", "--allow-empty", "--cleanup=whitespace", "--file", c.message()}
	if !job.Started(c.dir) && c.begun() {
		if err := c.tree.Reclaim(); err != nil {
			return false, err
		}
	}
	if !c.tree.Signs && !job.Started(c.dir) {
		if head, err := c.tree.Head(ctx); err != nil || head != c.tree.Base {
			return true, err
		}
		return true, c.tree.Git.Do(ctx, args...)
	}
	exit, err := c.f.RunJob(ctx, job.Spec{Dir: c.dir, Argv: append([]string{"git"}, c.tree.Git.Args(args...)...),
		Cwd: c.tree.Dir(), Env: c.f.Repo.Env})
	if err != nil || exit.OK() || workspace.Killed(exit) {
		return exit.OK(), err
	}
	return false, errors.New("git failed to sign the commit (" + exit.String() + "): " + job.Tail(job.Stdout(c.dir), 2000))
}

// afterCommit runs the hook whose result git ignores.
func (c committer) afterCommit(ctx context.Context) error {
	const name = "post-commit"
	if !c.tree.HasHook(name) {
		return nil
	}
	if !disk.Exists(c.hookDir(name)) {
		if err := c.tree.MakeScratch(ctx); err != nil {
			return err
		}
	}
	if _, err := c.hook(ctx, name); err != nil {
		return err
	}
	return c.tree.Relink()
}
