package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/ancestry"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/worktree"
)

// Comparison names the two sides of a diff.
type Comparison struct {
	From, To string
	// Stat asks only for how much of each file changed.
	Stat bool
	// SavedWork is the ref of To, where that is a task's work that is not on the branch. Its secrets are masked.
	SavedWork string
	// Worktree, in place of To, holds the edits of a task that is being worked on. Its secrets are masked too.
	Worktree *worktree.Tree
}

// CompareBranch compares the feature's base with its branch's tip.
func (f *Feature) CompareBranch(ctx context.Context) (Comparison, error) {
	spec, found, err := f.Folder.Spec()
	if err == nil && !found {
		err = f.stillOpening()
	}
	if err != nil {
		return Comparison{}, err
	}
	p, err := ancestry.Locate(ctx, f.Repo, f.Folder, spec)
	if err == nil && p.Deleted && !p.Merged {
		err = fmt.Errorf("the branch %s does not exist; `pawl run` makes it", f.Claim.Branch())
	}
	return Comparison{From: p.Base, To: p.Tip}, err
}

func (f *Feature) stillOpening() error {
	return fmt.Errorf("the feature %s is still opening; `pawl status` shows how far it is", f.Claim.Name)
}

// ErrNoWork marks a task that has nothing to compare.
var ErrNoWork = errors.New("no saved work")

// CompareTask compares the two sides of a task's commit within the branch, or else of its edits so far or its saved work.
func (f *Feature) CompareTask(ctx context.Context, id string, branch Comparison) (c Comparison, err error) {
	finished, err := f.Claim.Finished(ctx, f.Repo, branch.From, branch.To)
	if err != nil {
		return c, err
	}
	for _, task := range finished {
		if task.ID == id {
			parent, err := f.Repo.Resolve(ctx, task.Commit+"^")
			return Comparison{From: parent, To: task.Commit}, err
		}
	}
	for _, name := range f.Folder.WorktreeNames() {
		if tree, err := worktree.Look(f.Repo, f.Folder, name); err == nil && tree.Owner == id && tree.Exists() {
			return Comparison{From: tree.Base, Worktree: tree}, nil
		}
	}
	c.SavedWork = f.Claim.WorkRef(id)
	c.To, err = f.Repo.Resolve(ctx, c.SavedWork)
	if err != nil {
		return c, err
	}
	if c.To == "" {
		return c, fmt.Errorf("%s has no commit on %s and %w; `pawl logs %s` shows what it is doing",
			id, f.Claim.Branch(), ErrNoWork, id)
	}
	c.From, err = f.Repo.Run(ctx, "merge-base", branch.To, c.To)
	if err != nil {
		return c, err
	}
	// If the branch was rebased since, the work still lies on the old commits of the tasks before it.
	under, err := f.Claim.Finished(ctx, f.Repo, c.From, c.To)
	for _, old := range under {
		if slices.ContainsFunc(finished, func(task store.Finished) bool { return task.ID == old.ID }) {
			c.From = old.Commit
		}
	}
	return c, err
}

// WriteDiff writes a diff as git prints it.
func (f *Feature) WriteDiff(ctx context.Context, w io.Writer, c Comparison) error {
	form := "--patch"
	if c.Stat {
		form = "--stat"
	}
	var secrets []string
	if c.SavedWork != "" || c.Worktree != nil {
		secrets = f.secrets()
	}
	masked := secret.NewWriter(w, secrets)
	return errors.Join(f.diff(ctx, masked, c, "--src-prefix=a/", "--dst-prefix=b/", form), masked.Close())
}

// Changed lists the files that differ.
func (f *Feature) Changed(ctx context.Context, c Comparison) ([]string, error) {
	var names strings.Builder
	err := f.diff(ctx, &names, c, "-z", "--name-only", "--no-renames")
	return strings.FieldsFunc(names.String(), func(c rune) bool { return c == 0 }), err
}

func (f *Feature) diff(ctx context.Context, w io.Writer, c Comparison, options ...string) error {
	args := slices.Concat([]string{"diff", "--no-color", "--no-ext-diff"}, options)
	if c.Worktree == nil {
		return f.Repo.Stream(ctx, w, append(args, c.From, c.To, "--")...)
	}
	// git would run inside a submodule, with settings that the agent may have written.
	return c.Worktree.WithEdits(ctx, func(repo git.Repo) error {
		return repo.Stream(ctx, w, append(args, "--ignore-submodules=all", c.From, "--")...)
	})
}

// OpenDiff is WriteDiff for a caller that reads.
func (f *Feature) OpenDiff(ctx context.Context, c Comparison) io.ReadCloser {
	diff, writer := io.Pipe()
	go func() { _ = writer.CloseWithError(f.WriteDiff(ctx, writer, c)) }()
	return diff
}
