package task

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// CheckRequest asks for a task's commit to be checked.
type CheckRequest struct {
	Step
	Work flow.Work `json:"work"`
	// ExpectRed is the agent's word that it wrote only tests that are meant to fail.
	ExpectRed bool `json:"expect_red,omitempty"`
}

// Verdict is what the checks made of a commit. With no Failure, the commit is saved and the team is free.
type Verdict struct {
	Failure *flow.Failure `json:"failure,omitempty"`
	// AwaitingGreen says that the checks are red, as expected.
	AwaitingGreen bool `json:"awaiting_green,omitempty"`
	// Unchecked says that no check applies to the commit, at any level.
	Unchecked bool `json:"unchecked,omitempty"`
	// SentBack says that proof has a doubt, which the agent hears once, and which is no attempt.
	SentBack bool       `json:"sent_back,omitempty"`
	Proof    flow.Proof `json:"proof,omitzero"`
	// Commit is set if the commit was made again, with its proof in its message.
	Commit string `json:"commit,omitempty"`
	// Judge says that a judge has yet to see it.
	Judge bool `json:"judge,omitempty"`
}

// Verify runs the task's checks on its commit.
func Verify(ctx context.Context, f *workspace.Feature, in CheckRequest) (Verdict, error) {
	name := in.tree()
	if in.Team == 0 { // a person may go on editing in theirs, so their commit is checked in another
		name = "check-" + in.Task
	}
	tree, err := f.Tree(ctx, name)
	if err != nil {
		return Verdict{}, err
	}
	defer tree.Release()
	if _, err := os.Stat(f.Folder.Jobs(in.key("check")...)); err != nil && in.Team == 0 {
		if err := tree.Reset(ctx, in.Work.Commit); err != nil {
			return Verdict{}, err
		}
	}
	files := f.Journal.Of(in.Task).Files()
	for _, work := range in.BuildsOn {
		files = slices.Concat(files, f.Journal.Of(work.Task).Files())
	}
	files = scope(f, in.Task, files)
	checks, later := f.TaskChecks(in.Task), f.Checks()
	for _, work := range in.BuildsOn {
		checks = append(checks, f.Lasting(work.Task, f.TaskChecks(work.Task))...)
	}
	found, err := detect(ctx, f, tree)
	if err != nil {
		return Verdict{}, err
	}
	checks, later = append(checks, f.Spec.Undropped(found.Task)...), workspace.Union(later, found)
	// Where tests run only per phase, they alone can show that failing tests fail, and later that they pass.
	if in.ExpectRed || len(in.BuildsOn) > 0 {
		checks = append(checks, later.Phase...)
	}
	checks = selected(checks, files, in.Work.Noop)
	trial := workspace.Trial{Key: in.key("check"), Actor: in.actor(), Commit: in.Work.Commit, Checks: checks, Changed: files}
	if err := reuseChecks(ctx, f, in, trial); err != nil {
		return Verdict{}, err
	}
	results, err := f.Verify(ctx, tree, trial)
	if err != nil {
		return Verdict{}, err
	}
	fault.Point("checked")
	red := workspace.FirstRed(results)
	failed := red != nil && (!in.ExpectRed || in.Work.Noop)
	past := in.past(f, tree)
	var rewritten []string
	if len(results) > 0 && !past && !f.Jobs.Busy(proofJobs(f, in)) {
		rewritten, err = tree.Tidy(ctx, in.Work.Commit)
		if err != nil {
			return Verdict{}, err
		}
	}
	if len(rewritten) > 0 {
		f.Tell(f.Key(in.key("rewritten")...), "warning", in.Task, "the checks changed "+
			textutil.Line(strings.Join(rewritten, ", "), 300)+"; those changes are not in the commit")
	}
	if failed {
		failure, err := fail(f, in.Step, store.Failed{Reason: workspace.Failure(red), Excerpt: red.Excerpt, Log: red.Log},
			check.Signature(*red))
		return Verdict{Failure: failure}, err
	}
	verdict := Verdict{AwaitingGreen: red != nil}
	if red == nil {
		verdict, err = prove(ctx, f, tree, in, trial, results)
		if err != nil || verdict.Failure != nil {
			return verdict, err
		}
	}
	if !past {
		if err := tree.Shared.Do(ctx, "update-ref", f.WorkRef(in.Task), cmp.Or(verdict.Commit, in.Work.Commit)); err != nil {
			return Verdict{}, err
		}
	}
	fault.Point("commit-saved")
	if !found.Empty() {
		if err := f.Record(&store.Detected{Header: f.Header("", in.key("detected")...), Checks: found}); err != nil {
			return Verdict{}, err
		}
	}
	if !past {
		tree.Owner, tree.Clean = "", in.Work.Commit
	}
	verdict.Unchecked = len(results) == 0 && !checkedLater(later, files)
	return verdict, tree.Save()
}

// checkedLater reports whether a check of a phase's end, or of the feature's, applies to these files.
func checkedLater(set check.Set, files []string) bool {
	return len(check.Select(slices.Concat(set.Phase, set.Final), files)) > 0
}

// selected narrows checks to the changed files. A claim that nothing needs changing has no files, and faces all
// the checks that can run without any.
func selected(checks []check.Check, files []string, noop bool) []check.Check {
	if !noop || len(files) > 0 {
		return check.Select(checks, files)
	}
	return slices.DeleteFunc(check.Set{Task: checks}.All(), needsFiles)
}

// scope returns the files that decide which checks apply. An extra task answers for all that the feature has changed.
func scope(f *workspace.Feature, task string, files []string) []string {
	if f.Journal.Of(task).Extra == nil {
		return files
	}
	files = slices.Clone(files)
	for _, commit := range f.Journal.Feature().Commits {
		files = append(files, commit.Files...)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// detect returns, under --check auto, the checks of the worktree's commit with all that were found before it.
func detect(ctx context.Context, f *workspace.Feature, tree *worktree.Tree) (check.Set, error) {
	if !f.Spec.Settings.AutoCheck {
		return check.Set{}, nil
	}
	files, err := tree.Git.Paths(ctx, "ls-files", "-z")
	found := check.Detect(tree.Dir(), files, false) // a new project's suite is quick
	if earlier := f.Journal.Feature().Detected; !earlier.Empty() {
		found = workspace.Union(earlier, found)
	}
	return found, err
}

func needsFiles(c check.Check) bool { return strings.Contains(c.Run, "{files}") }
