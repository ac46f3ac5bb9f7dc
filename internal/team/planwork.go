package team

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/desk"
	"github.com/pawl/pawl/internal/feature"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/textmerge"
	"github.com/pawl/pawl/internal/worktree"
)

// A file of the plan may hold more than the plan, as a README with a to-do list does. A task may edit it, but the
// tasks in it are its author's and the marks are pawl's.

// split returns the changes to the plan's files, and the others.
func split(d *desk.Desk, changes []git.Change) (inPlan, others []git.Change) {
	own := d.Plan().Files
	for _, change := range changes {
		if own.Has(change.Path) {
			inPlan = append(inPlan, change)
		} else {
			others = append(others, change)
		}
	}
	return inPlan, others
}

// staging returns the entry that was recorded just before pawl last wrote its marks for the task, or nil.
func staging(d *desk.Desk, task string) *feature.Entry {
	for _, entry := range slices.Backward(d.Journal.Of(task)) {
		if entry.Kind == feature.Committed && entry.Commit == "" {
			return entry
		}
	}
	return nil
}

func stagingID(d *desk.Desk, task string) string {
	if entry := staging(d, task); entry != nil {
		return entry.ID
	}
	return ""
}

// planWork leaves in the plan's files only what is the owner's work, and returns those changes.
func planWork(ctx context.Context, d *desk.Desk, tree *worktree.Tree, changes []git.Change) ([]git.Change, error) {
	if !d.Spec.Tracked {
		return nil, tree.Revert(ctx, changes)
	}
	if staged := staging(d, tree.Owner); staged != nil && staged.ID != tree.Unmarked {
		return unmark(ctx, d, tree, changes, staged)
	}
	if tree.ByHand() {
		return changes, nil
	}
	var kept []git.Change
	for _, change := range changes {
		edited, err := keepProse(ctx, d, tree, change)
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
func unmark(
	ctx context.Context, d *desk.Desk, tree *worktree.Tree, changes []git.Change, staged *feature.Entry,
) ([]git.Change, error) {
	own := slices.Clone(staged.Edits)
	if made := d.Journal.Of(tree.Owner).Last(feature.Committed); tree.ByHand() && made.Commit != "" {
		since, err := asEdits(ctx, tree, made.Commit, changes) // a person may go on editing while the checks run
		if err != nil {
			return nil, err
		}
		own = append(own, since...)
	}
	kept, err := showOnly(ctx, d, tree, changes, own)
	if err != nil {
		return nil, err
	}
	tree.Unmarked = staged.ID
	return kept, tree.Save()
}

// asEdits stores the changed files, and returns how they differ from a commit's.
func asEdits(ctx context.Context, tree *worktree.Tree, commit string, changes []git.Change) ([]git.Edit, error) {
	var edits []git.Edit
	for _, change := range changes {
		before, err := tree.Git.BlobAt(ctx, commit, change.Path)
		if err != nil {
			return nil, err
		}
		edit := git.Edit{Path: change.Path, Before: before}
		if content, unread := os.ReadFile(filepath.Join(tree.Dir(), change.Path)); unread == nil {
			if edit.After, err = tree.Git.Blob(ctx, change.Path, content); err != nil {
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
func showOnly(
	ctx context.Context, d *desk.Desk, tree *worktree.Tree, changes []git.Change, edits []git.Edit,
) ([]git.Change, error) {
	if err := tree.Revert(ctx, changes); err != nil {
		return nil, err
	}
	var kept []git.Change
	for _, edit := range edits {
		text, missing := os.ReadFile(filepath.Join(tree.Dir(), edit.Path))
		merged, conflict, err := d.MergeEdit(ctx, string(text), edit, textmerge.Markers)
		switch {
		case err != nil:
		case edit.After == "":
			err = tree.Delete(edit.Path)
		default:
			err = tree.Write(edit.Path, []byte(merged))
		}
		if err != nil {
			return nil, err
		}
		if conflict {
			tree.Conflicts = append(tree.Conflicts, edit.Path)
		}
		if !slices.ContainsFunc(kept, func(change git.Change) bool { return change.Path == edit.Path }) {
			kept = append(kept, git.Change{Path: edit.Path, Untracked: missing != nil})
		}
	}
	return kept, nil
}

// keepProse takes back those of an agent's edits to a file of the plan that change its tasks, and reports whether any
// are left.
func keepProse(ctx context.Context, d *desk.Desk, tree *worktree.Tree, change git.Change) (bool, error) {
	path := filepath.Join(tree.Dir(), change.Path)
	var edited []byte
	if file := openRegular(path); file != nil {
		edited, _ = io.ReadAll(file) // what cannot be read is put back
		_ = file.Close()
	}
	if change.Untracked || len(edited) == 0 || strings.HasPrefix(filepath.Ext(path), ".json") ||
		!d.Spec.IsSource(d.Plan().Plan, change.Path) {
		return false, tree.Revert(ctx, []git.Change{change})
	}
	base, err := tree.TextAt(ctx, tree.Base, change.Path)
	if err != nil {
		return false, err
	}
	text, whole := plan.KeepProse(base, string(edited), func(text string) (*plan.Plan, error) {
		return readInstead(d, tree, change.Path, text)
	})
	if !whole {
		d.Tell(d.Key(tree.Owner, "plan-edit", feature.Digest(string(edited))), "warning", tree.Owner,
			"The agent changed tasks in "+change.Path+", and those edits were taken back")
	}
	if text == base {
		return false, tree.Revert(ctx, []git.Change{change})
	}
	return true, tree.Write(change.Path, []byte(text))
}

// readInstead reads the plan that a file of the worktree is part of, as it would be with this text.
func readInstead(d *desk.Desk, tree *worktree.Tree, file, text string) (*plan.Plan, error) {
	root := file
	for _, path := range d.Plan().Paths {
		if relative, inside := d.Spec.InRepo(path); inside && worktree.Within([]string{relative}, file) {
			root = relative
		}
	}
	if err := tree.Write(file, []byte(text)); err != nil {
		return nil, err
	}
	return feature.LoadPlan([]string{filepath.Join(tree.Dir(), root)}, tree.Dir(), d.Spec.Settings, nil)
}

// asksFor reports whether an edit to this file of the plan can be all that the task is about.
func asksFor(task plan.Task, file string) bool {
	return guard{task: task}.mentioned(file) || strings.HasPrefix(strings.ToLower(filepath.Base(file)), "readme")
}
