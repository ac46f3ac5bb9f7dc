package task

import (
	"context"

	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// Take readies a worktree with the task's work for a person, and returns its path.
func Take(ctx context.Context, f *workspace.Feature, s Step) (string, error) {
	tree, err := f.Tree(ctx, s.tree())
	if err != nil {
		return "", err
	}
	defer tree.Release()
	return tree.Dir(), catchUp(ctx, f, tree, s)
}

// catchUp is prepare for a person's worktree, which may have been theirs since before the branch last moved.
func catchUp(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, s Step) error {
	if tree.Owner == s.Task && tree.Exists() && f.Journal.Of(s.Task).Join() == nil {
		if current, err := f.Repo.Contains(ctx, tree.Base, f.BranchRef()); err == nil && !current {
			if err := f.PutAway(ctx, tree); err != nil {
				return err
			}
		}
	}
	return prepare(ctx, f, tree, s)
}
