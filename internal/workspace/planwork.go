package workspace

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textmerge"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// A file of the plan may hold more than the plan, as a README with a to-do list does. A task may edit it, but the
// tasks in it are its author's and the marks are pawl's.

// SplitPlan returns the changes to the plan's files, and the others.
func (f *Feature) SplitPlan(changes []git.Change) (inPlan, others []git.Change) {
	own := f.Plan().Files
	for _, change := range changes {
		if own.Has(change.Path) {
			inPlan = append(inPlan, change)
		} else {
			others = append(others, change)
		}
	}
	return inPlan, others
}

// stagingID names the record that was written just before pawl last wrote its marks for the task.
func (f *Feature) stagingID(task string) string {
	if staged := f.Journal.Of(task).Staged; staged != nil {
		return staged.ID
	}
	return ""
}

// planWork leaves in the plan's files only what is the owner's work, and returns those changes.
func (f *Feature) planWork(ctx context.Context, tree *worktree.Tree, changes []git.Change) ([]git.Change, error) {
	if staged := f.Journal.Of(tree.Owner).Staged; f.Spec.Tracked && staged != nil && staged.ID != tree.Unmarked && f.stored(ctx, staged) {
		return f.unmark(ctx, tree, changes, staged)
	}
	if tree.Taken() && f.Spec.Tracked {
		return changes, nil
	}
	var kept []git.Change
	for _, change := range changes {
		edited, err := f.keepProse(ctx, tree, change)
		if err != nil {
			return nil, err
		}
		if edited {
			kept = append(kept, change)
		}
	}
	return kept, nil
}

// unmark takes the marks of a commit that did not land out of the plan's files.
func (f *Feature) unmark(ctx context.Context, tree *worktree.Tree, changes []git.Change, staged *store.Committed) ([]git.Change, error) {
	own := slices.Clone(staged.PlanEdits)
	if made := f.Journal.Of(tree.Owner).Commit; tree.Taken() && made.Commit != "" {
		since, err := AsEdits(ctx, tree, made.Commit, changes) // a person may go on editing while the checks run
		if err != nil {
			return nil, err
		}
		own = append(own, since...)
	}
	kept, err := showOnly(ctx, tree, changes, own)
	if err != nil {
		return nil, err
	}
	tree.Unmarked = staged.ID
	return kept, tree.Save()
}

// savedEdits returns a task's own edits to the plan's files in its saved work, which may be a commit with marks.
func (f *Feature) savedEdits(ctx context.Context, task, saved string) ([]git.Edit, error) {
	if h := f.Journal.Of(task); h.Commit != nil && h.Commit.Commit == saved && f.stored(ctx, h.Staged) {
		return h.Staged.PlanEdits, nil
	}
	edits, err := f.Repo.Edits(ctx, "--no-walk", saved)
	own := f.Plan().Files
	return slices.DeleteFunc(edits, func(edit git.Edit) bool { return !own.Has(edit.Path) }), err
}

// stored reports whether git still has the blobs of a staging's edits, which no ref holds.
func (f *Feature) stored(ctx context.Context, staged *store.Committed) bool {
	return staged != nil && !slices.ContainsFunc(staged.PlanEdits, func(edit git.Edit) bool {
		return edit.After != "" && f.Repo.Do(ctx, "cat-file", "-e", edit.After) != nil
	})
}

// AsEdits stores the changed files, and returns how they differ from a commit's.
func AsEdits(ctx context.Context, tree *worktree.Tree, commit string, changes []git.Change) ([]git.Edit, error) {
	var edits []git.Edit
	for _, change := range changes {
		before, err := tree.Git.BlobAt(ctx, commit, change.Path)
		if err != nil {
			return nil, err
		}
		edit := git.Edit{Path: change.Path, Before: before}
		if content, found := tree.Read(change.Path); found {
			edit.After, err = tree.Git.Blob(ctx, change.Path, content)
			if err != nil {
				return nil, err
			}
		}
		if edit.After != edit.Before {
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

// showOnly makes the plan's files those of the base with these edits, and returns the changes that this leaves.
func showOnly(ctx context.Context, tree *worktree.Tree, changes []git.Change, edits []git.Edit) ([]git.Change, error) {
	if err := tree.Revert(ctx, changes); err != nil {
		return nil, err
	}
	var kept []git.Change
	for _, edit := range edits {
		before, err := tree.Git.Text(ctx, edit.Path, edit.Before)
		if err != nil {
			return nil, err
		}
		after, err := tree.Git.Text(ctx, edit.Path, edit.After)
		if err != nil {
			return nil, err
		}
		here := VersionIn(tree, edit.Path)
		merged, conflict := textmerge.Merge(before, here.Text, after, textmerge.Markers)
		if _, err := WritePlan(tree, Versions{edit.Path: {Text: merged, Missing: edit.After == ""}}); err != nil {
			return nil, err
		}
		if conflict {
			tree.Conflicts = append(tree.Conflicts, edit.Path)
		}
		if !slices.ContainsFunc(kept, func(change git.Change) bool { return change.Path == edit.Path }) {
			kept = append(kept, git.Change{Path: edit.Path, Untracked: here.Missing})
		}
	}
	return kept, nil
}

// keepProse takes back those of an agent's edits to a file of the plan that change its tasks, and reports whether any
// are left.
func (f *Feature) keepProse(ctx context.Context, tree *worktree.Tree, change git.Change) (bool, error) {
	var edited []byte
	if file := tree.OpenOwn(change.Path); file != nil {
		edited, _ = io.ReadAll(file) // what cannot be read is put back
		_ = file.Close()
	}
	// Agents keep progress in a plan's JSON and side files out of habit, so there an edit counts only if it is asked for.
	asked := tree.Taken() || AsksFor(f.Task(tree.Owner), change.Path)
	switch source := f.Spec.IsSource(f.Plan().Plan, change.Path); {
	case asked && len(edited) > 0 && change.Untracked && (source || !f.Spec.Tracked): // it is not on the branch
		tree.Keep(change.Path)
		tree.Withhold(change.Path)
		return false, tree.Save()
	case asked && len(edited) > 0 && !source:
		return true, nil
	case change.Untracked || len(edited) == 0 || !source || !asked && strings.HasPrefix(filepath.Ext(change.Path), ".json"):
		return false, tree.Revert(ctx, []git.Change{change})
	}
	base, err := tree.TextAt(ctx, tree.Base, change.Path)
	if err != nil {
		return false, err
	}
	text, whole := plan.KeepProse(base, string(edited), func(text string) (*plan.Plan, error) {
		return f.readInstead(tree, change.Path, text)
	})
	if !whole {
		f.Tell(f.Key(tree.Owner, "plan-edit", textutil.Digest(string(edited))), "warning", tree.Owner,
			"The agent changed tasks in "+change.Path+", and those edits were taken back")
	}
	if text == base {
		return false, tree.Revert(ctx, []git.Change{change})
	}
	return true, tree.Write(change.Path, []byte(text))
}

// readInstead reads the plan that a file of the worktree is part of, as it would be with this text.
func (f *Feature) readInstead(tree *worktree.Tree, file, text string) (*plan.Plan, error) {
	root := file
	for _, path := range f.Plan().Paths {
		if relative, inside := f.Spec.InRepo(path); inside && worktree.Within([]string{relative}, file) {
			root = relative
		}
	}
	if err := tree.Write(file, []byte(text)); err != nil {
		return nil, err
	}
	return f.Spec.LoadPlan([]string{filepath.Join(tree.Dir(), root)}, tree.Dir(), nil)
}
