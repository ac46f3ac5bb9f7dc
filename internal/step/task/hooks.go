package task

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// hooked runs git with the repository's hooks. It is a job, since a hook can hang, or outlive the service.
func hooked(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, s Step, dir string, args ...string) (job.Exit, error) {
	running, err := f.Jobs.Start(ctx, job.Spec{Dir: dir, Argv: slices.Concat([]string{"git"}, git.Durable, args),
		Cwd: tree.Dir(), Env: f.JobEnv(s.actor(), tree), Secrets: f.Secrets, Combined: true,
		Total: f.Spec.Settings.Timeouts.Check})
	if err != nil {
		return job.Exit{}, err
	}
	return running.Wait(ctx)
}

// messageRefused returns a Halt if the commit in dir failed on its message, which is pawl's and no agent's to fix.
func messageRefused(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, s Step, dir string) error {
	if !tree.HasHook("commit-msg") {
		return nil
	}
	exit, err := hooked(ctx, f, tree, s, dir+"-message", "hook", "run", "--ignore-missing", "commit-msg", "--",
		filepath.Join(dir, "message"))
	if err != nil || exit.Ending != job.Exited || exit.Code == 0 || exit.Signal != 0 {
		return err
	}
	return &workspace.Halt{Cause: workspace.HaltHook, Text: "the repository's commit-msg hook refuses the message of " + s.Task +
		"; its work is saved. Set `subject` in pawl.yaml, as in `subject: \"feat: {{.Title}}\"`, and run again.\n" +
		job.Tail(job.Stdout(dir+"-message"), 2000)}
}

// keepTrailers puts the trailers back at the message's end if a hook has moved or dropped them: they are what says
// that the task is done.
func keepTrailers(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in Proposal) error {
	if !tree.HasHook("commit-msg", "prepare-commit-msg") {
		return nil
	}
	commits, err := tree.Git.Log(ctx, "--max-count=1", "HEAD")
	if err != nil || commits[0].Trailer(store.TrailerTask) == in.Task {
		return err
	}
	message, err := tree.Git.Run(ctx, "log", "--max-count=1", "--format=%B")
	if err != nil {
		return err
	}
	lines := slices.DeleteFunc(strings.Split(message, "\n"),
		func(line string) bool { return strings.HasPrefix(line, "Pawl-") })
	message = strings.Join(lines, "\n") + "\n\n" + f.Mask(trailers(f, in))
	_, err = tree.Git.Feed(ctx, message, "commit", "--quiet", "--amend", "--only", "--allow-empty", "--cleanup=whitespace",
		"--file", "-")
	return err
}
