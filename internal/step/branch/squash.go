package branch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

func squashMessage(f *workspace.Feature, commits []git.Commit) string {
	commits = slices.DeleteFunc(slices.Clone(commits), func(c git.Commit) bool { return c.Merge || store.IsProgress(c) })
	subject := cmp.Or(f.Spec.Plan.Title, f.Name)
	if settings := f.Spec.Settings; settings.Subject != config.DefaultSubject { // that one is about a task
		own, _ := settings.SubjectOf(config.SubjectData{ID: f.Name, Title: subject, Feature: f.Name, Ticket: f.Spec.Plan.Ticket}, "", "")
		subject = cmp.Or(own, subject)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n%d commits, squashed:\n", textutil.Line(subject, 200), len(commits))
	for _, commit := range commits {
		text.WriteString("- " + commit.Subject + "\n")
	}
	return f.Mask(text.String() + "\n" + squashTrailer(f))
}

func squashTrailer(f *workspace.Feature) string { return store.TrailerFeature + ": " + f.Name + "\n" }

// passMessageHook has the commit-msg hook see a squashed commit's message, in a worktree at that commit.
func passMessageHook(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, m Merged) (Merged, error) {
	hook := workspace.Hook{Actor: actorFor(f, ""), Name: "commit-msg", Dir: f.Folder.Jobs(".squash", "commit-msg")}
	if !f.HasHook(ctx, hook.Name) {
		return m, nil
	}
	message, err := f.Repo.Run(ctx, "log", "-1", "--format=%B", m.Commit, "--")
	if err == nil && !disk.Exists(hook.Dir) {
		err = cmp.Or(f.ReadyForHooks(ctx, tree, hook.Actor, m.Commit, f.Folder.Jobs(".squash", "setup")),
			os.WriteFile(workspace.MessageFile(tree), []byte(message), 0o644))
	}
	var refusal *workspace.HookResult
	if err == nil {
		hook.Args = []string{workspace.MessageFile(tree)}
		refusal, err = f.RunHook(ctx, tree, hook)
	}
	switch halt := (*workspace.Halt)(nil); {
	case errors.As(err, &halt):
		return Merged{Refusal: halt.Text}, nil
	case err != nil:
		return m, err
	case refusal != nil:
		return Merged{Refusal: "the commit-msg hook refuses the squashed commit's message. Set `subject` in pawl.yaml, and run " +
			"the plan again to take that in.\n" + refusal.Output}, nil
	}
	if hooked := workspace.HookedMessage(tree, squashTrailer(f)); hooked != "" && hooked != message {
		m.Commit, err = f.Repo.BranchCommit(ctx, m.Commit+"^{tree}", m.Commit+"^", hooked)
	}
	return m, err
}
