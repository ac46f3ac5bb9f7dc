package branch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// joiner builds the commits of a Join in a worktree. It moves no branch.
type joiner struct {
	f    *workspace.Feature
	tree *worktree.Tree
	*store.Join
	// fork is the commit after which the branch has what the target lacks.
	fork string
}

// build fills in Start, Marked and Approved, and returns the files that conflict. A branch that must keep its commits gets a
// merge commit, and any other is replayed.
func (j joiner) build(ctx context.Context, keep bool) (conflicts []string, err error) {
	repo, approved := j.f.Repo, j.Approved
	commits, err := repo.Log(ctx, j.fork+".."+j.From)
	if err != nil {
		return nil, err
	}
	defer func() {
		if approved == j.From {
			j.Approved = j.Start
		}
	}()
	j.Start, j.Approved = j.Target, j.Base
	if has, _ := repo.Contains(ctx, j.Target, j.From); has || len(commits) == 0 && !keep {
		return nil, nil
	}
	whole, err := repo.CommitTree(ctx, j.From+"^{tree}", j.fork, j.f.Branch())
	if err != nil {
		return nil, err
	}
	both, conflicts, err := j.combine(ctx, whole)
	if err != nil {
		return nil, err
	}
	if err := j.tree.Reset(ctx, j.Target); err != nil {
		return nil, err
	}
	if keep {
		err = j.merge(ctx, whole)
	} else {
		err = j.replay(ctx, commits, approved)
	}
	if err != nil {
		return nil, err
	}
	return conflicts, j.settle(ctx, both, len(conflicts) > 0)
}

// combine returns the tree in which git has merged the two sides, and the files in which it has left a conflict.
func (j joiner) combine(ctx context.Context, whole string) (tree string, conflicts []string, err error) {
	if err := j.tree.Reset(ctx, j.Target); err != nil {
		return "", nil, err
	}
	conflicts, err = j.pick(ctx, whole)
	if err == nil {
		err = j.tree.Git.Stage(ctx, conflicts)
	}
	if err != nil {
		return "", nil, err
	}
	tree, err = j.tree.Git.Run(ctx, "write-tree")
	return tree, slices.DeleteFunc(conflicts, j.f.Plan().Files.Has), err
}

func (j joiner) pick(ctx context.Context, commit string, options ...string) ([]string, error) {
	if err := j.tree.MarkDirty(); err != nil {
		return nil, err
	}
	args := slices.Concat([]string{"-c", "merge.conflictStyle=diff3", "cherry-pick", "--no-commit"}, options, []string{commit})
	return j.tree.Conflicted(ctx, j.tree.Git.Do(ctx, args...))
}

// yield stages a commit's changes, less those that conflict. So no commit on the branch has a marker, or takes back others' work.
// It reports whether it left out any but the plan's.
func (j joiner) yield(ctx context.Context, commit string) (partly bool, err error) {
	conflicts, err := j.pick(ctx, commit)
	if err != nil || len(conflicts) == 0 {
		return false, err
	}
	if err := errors.Join(j.tree.Git.Do(ctx, "reset", "--quiet", "--hard"), j.pickWhatFits(ctx, commit)); err != nil {
		return false, err
	}
	inPlan := slices.DeleteFunc(slices.Clone(conflicts), func(path string) bool { return !j.f.Plan().Files.Has(path) })
	partly = len(inPlan) < len(conflicts)
	clashes, err := j.f.SettlePlan(ctx, j.tree, workspace.Merging{From: commit + "^", To: commit, Conflicts: inPlan}, nil)
	if err != nil || len(clashes) == 0 {
		return partly, err
	}
	j.f.Tell(j.f.Key("plan-clash", commit), "warning", "", fmt.Sprintf("The same words of %s were changed on %s, which wins. "+
		"`git show %.12s` has the feature's change.", strings.Join(clashes, ", "), j.Name, commit))
	return partly, j.pickWhatFits(ctx, commit)
}

func (j joiner) pickWhatFits(ctx context.Context, commit string) error {
	left, err := j.pick(ctx, commit, "--strategy-option=ours") // it leaves files that one side has deleted
	if err != nil {
		return err
	}
	failures := []error{j.tree.Git.Unstage(ctx, left)}
	for _, path := range left {
		blob, err := j.tree.Git.BlobAt(ctx, "HEAD", path)
		if err == nil && blob == "" {
			err = j.tree.Delete(path)
		} else if err == nil {
			err = j.tree.Git.Restore(ctx, "HEAD", []string{path})
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (j joiner) merge(ctx context.Context, whole string) error {
	if _, err := j.yield(ctx, whole); err != nil {
		return err
	}
	tree, err := j.tree.Git.Run(ctx, "write-tree")
	if err == nil {
		j.Start, err = j.commit(ctx, tree, "Merge "+j.Name+" into "+j.f.Branch(), j.From, j.Target)
	}
	return err
}

func (j joiner) replay(ctx context.Context, commits []git.Commit, approved string) error {
	for _, commit := range commits {
		partly, err := j.yield(ctx, commit.SHA)
		if err != nil {
			return err
		}
		err = j.tree.Git.Do(ctx, "commit", "--quiet", "--allow-empty", "--cleanup=verbatim", "--reuse-message", commit.SHA)
		if err == nil && partly && commit.Trailer(store.TrailerTask) != "" && commit.Trailer(store.TrailerConflict) == "" {
			err = j.markPartial(ctx)
		}
		if err == nil {
			j.Start, err = j.tree.Git.Resolve(ctx, "HEAD")
		}
		if err != nil {
			return err
		}
		if commit.SHA == approved {
			j.Approved = j.Start
		}
	}
	return nil
}

// markPartial lets undo know that the latest commit is not all of its task. git's --trailer would go by the user's settings.
func (j joiner) markPartial(ctx context.Context) error {
	message, err := j.tree.Git.Run(ctx, "log", "-1", "--format=%B")
	if err == nil {
		_, err = j.tree.Git.Feed(ctx, fmt.Sprintf("%s\n%s: %s\n", strings.TrimRight(message, "\n"), store.TrailerConflict, j.Name),
			"commit", "--quiet", "--amend", "--allow-empty", "--cleanup=verbatim", "--file", "-")
	}
	return err
}

// settle makes the files those of both sides, as git has merged them at once. One commit at a time may have given others.
func (j joiner) settle(ctx context.Context, both string, conflicts bool) error {
	changed, err := j.f.Repo.Changed(ctx, j.Start, both)
	if changed = slices.DeleteFunc(changed, j.f.Plan().Files.Has); err != nil || len(changed) == 0 && !conflicts {
		return err
	}
	tree, err := j.f.Repo.Tree(ctx, j.Start, func(scratch git.Repo) (err error) {
		if len(changed) > 0 {
			_, err = scratch.Feed(ctx, strings.Join(changed, "\x00"), "restore", "--staged", "--source", both, "--pathspec-from-file=-", "--pathspec-file-nul")
		}
		return err
	})
	if err == nil && conflicts {
		j.Marked, err = j.f.Repo.CommitTree(ctx, tree, j.Start, "Conflicts with "+j.Name)
	} else if err == nil {
		j.Start, err = j.commit(ctx, tree, "Fit the work to "+j.Name, j.Start)
	}
	return err
}

func (j joiner) commit(ctx context.Context, tree, subject string, parents ...string) (string, error) {
	var options []string
	for _, parent := range parents {
		options = append(options, "-p", parent)
	}
	if j.f.Repo.Settings(ctx).Signs {
		options = append(options, "-S")
	}
	message := fmt.Sprintf("%s\n\n%s: %s\n", j.f.Spec.Settings.OwnSubject("chore", subject), store.TrailerFeature, j.f.Name)
	return j.f.Repo.CommitTree(ctx, tree, "", message, options...)
}

// forkOf returns the commit after which the branch has what the target lacks.
func forkOf(ctx context.Context, f *workspace.Feature, base string, j store.Join) string {
	fork, _ := f.Repo.Run(ctx, "merge-base", j.From, j.Target) // there may be none
	if since, _ := f.Repo.Contains(ctx, fork, base); !since {
		fork = "" // the base was rewound, or was a feature that has been squashed
	}
	fork = cmp.Or(fork, base)
	if later, _ := f.Repo.Contains(ctx, cmp.Or(j.Held, fork), fork); later { // else an earlier sync has got past it
		return cmp.Or(j.Held, fork)
	}
	return fork
}
