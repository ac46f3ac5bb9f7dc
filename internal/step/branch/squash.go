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
	"github.com/pawl/pawl/internal/conventional"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// featureTitle names the feature's work as a whole, as a pull request does. A conventional title has the type of the
// commit that matters most to a release.
func featureTitle(f *workspace.Feature, commits []git.Commit) string {
	title := textutil.Line(f.Mask(cmp.Or(f.Spec.Plan.Title, f.Name)), 200)
	var subjects []string
	for _, commit := range commits {
		if commit.Trailer(store.TrailerFeature) == f.Name && commit.Trailer(store.TrailerTask) != "" {
			subjects = append(subjects, commit.Subject)
		}
	}
	return f.Spec.Settings.OwnSubject(cmp.Or(conventional.TypeOf(title), conventional.MainType(subjects)), title)
}

// pullRequestTitle is the featureTitle of the work up to a commit.
func pullRequestTitle(ctx context.Context, f *workspace.Feature, commit string) string {
	commits, _ := f.Repo.Log(ctx, f.Spec.Base+".."+commit) // without them, the type is the default
	return featureTitle(f, commits)
}

// squashMessage is the message that a person has given, or else a list of the commits.
func squashMessage(f *workspace.Feature, commits []git.Commit, given string) string {
	if given != "" {
		return workspace.WithTrailers(f.Mask(given), featureTrailer(f))
	}
	commits = slices.DeleteFunc(slices.Clone(commits), func(c git.Commit) bool { return c.Merge || store.IsProgress(c) })
	subject := featureTitle(f, commits)
	if settings := f.Spec.Settings; settings.Subject != config.DefaultSubject && !settings.Conventional() { // the default is about a task
		own, _ := settings.SubjectOf(config.SubjectData{ID: f.Name, Title: subject, Feature: f.Name, Ticket: f.Spec.Plan.Ticket}, "", "")
		subject = cmp.Or(own, subject)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n%d commits, squashed:\n", textutil.Line(subject, 200), len(commits))
	for _, commit := range commits {
		text.WriteString("- " + commit.Subject + "\n")
	}
	return f.Message(text.String() + "\n" + featureTrailer(f))
}

func featureTrailer(f *workspace.Feature) string { return store.TrailerFeature + ": " + f.Name + "\n" }

// passMessageHook has the commit-msg hook see a squashed commit's message, in a worktree at that commit.
func passMessageHook(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, m Merged, in Merging) (Merged, error) {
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
	case refusal != nil && in.Message != "":
		return Merged{Refusal: "the commit-msg hook refuses your message.\n" + refusal.Output}, nil
	case refusal != nil:
		return Merged{Refusal: "the commit-msg hook refuses the squashed commit's message. " + f.Spec.Settings.SubjectAdvice() +
			", and run the plan again to take that in. Or give your own message with -m.\n" + refusal.Output}, nil
	}
	if hooked := workspace.HookedMessage(tree, featureTrailer(f)); hooked != "" && hooked != message {
		m.Commit, err = f.Repo.BranchCommit(ctx, m.Commit+"^{tree}", m.Commit+"^", hooked)
	}
	return m, err
}
