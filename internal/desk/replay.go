package desk

import (
	"context"
	"slices"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/textmerge"
	"github.com/pawl/pawl/internal/worktree"
)

// WritePlan writes the plan's files for a commit on top of tip into a worktree, and returns their paths.
func (d *Desk) WritePlan(ctx context.Context, tree *worktree.Tree, tip string, states States, more []git.Edit) ([]string, error) {
	files, err := d.BranchFiles(ctx, tip, states, more)
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(files))
	for i, file := range files {
		if paths[i] = file.Path; file.Gone {
			err = tree.Delete(file.Path)
		} else {
			err = tree.Write(file.Path, file.Data)
		}
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// Replay commits a commit's changes on top of the worktree's HEAD, with the plan's marks written afresh, since
// neighbouring ticks would conflict. On a conflict in other files it returns them and leaves HEAD where it was.
func (d *Desk) Replay(ctx context.Context, tree *worktree.Tree, commit string, states States) (string, []string, error) {
	conflicts, err := tree.Apply(ctx, commit)
	if err != nil {
		return "", nil, err
	}
	edits, err := d.PlanEdits(ctx, "--no-walk", commit)
	if err != nil {
		return "", nil, err
	}
	if conflicts, err = d.SettlePlan(ctx, tree, conflicts, states, edits); err != nil || len(conflicts) > 0 {
		return "", conflicts, err
	}
	if err := tree.Git.Do(ctx, "commit", "--quiet", "--allow-empty", "--cleanup=verbatim", "--reuse-message",
		commit); err != nil {
		return "", nil, err
	}
	head, err := tree.Git.Resolve(ctx, "HEAD")
	return head, nil, err
}

// SettlePlan stages the plan's files afresh after a merge that brought these edits to them; with no states, only if
// they conflict. If more than marks conflict, it returns those files and takes the merge back.
func (d *Desk) SettlePlan(
	ctx context.Context, tree *worktree.Tree, conflicts []string, states States, edits []git.Edit,
) ([]string, error) {
	if states == nil && len(conflicts) == 0 {
		return nil, nil
	}
	clashing, err := d.clashing(ctx, tree, conflicts, edits)
	if err != nil {
		return nil, err
	}
	if p := d.Plan(); states == nil && !p.OnDisk && len(clashing) == 0 && !slices.ContainsFunc(conflicts, func(path string) bool {
		blob, _ := tree.Git.BlobAt(ctx, "HEAD", path)
		return blob != "" || !p.Files.Has(path)
	}) { // the user has deleted the plan, and it stays deleted
		return nil, tree.Git.Do(ctx, append([]string{"rm", "--quiet", "--force", "--"}, conflicts...)...)
	}
	head, err := tree.Git.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	written, err := d.WritePlan(ctx, tree, head, states, edits)
	if err != nil {
		return nil, err
	}
	conflicts = slices.DeleteFunc(conflicts, func(path string) bool {
		return slices.Contains(written, path) && !slices.Contains(clashing, path)
	})
	if len(conflicts) > 0 {
		return conflicts, tree.Git.Do(ctx, "reset", "--quiet", "--hard")
	}
	return nil, tree.Git.Stage(ctx, written)
}

// clashing returns those of git's conflicts in which an edit is to words that the worktree's HEAD has changed too.
func (d *Desk) clashing(ctx context.Context, tree *worktree.Tree, conflicts []string, edits []git.Edit) ([]string, error) {
	var paths []string
	texts := map[string]string{}
	for _, edit := range edits {
		if !slices.Contains(conflicts, edit.Path) {
			continue
		}
		text, read := texts[edit.Path]
		if !read {
			var err error
			if text, err = tree.TextAt(ctx, "HEAD", edit.Path); err != nil {
				return nil, err
			}
		}
		merged, conflict, err := d.MergeEdit(ctx, text, edit, textmerge.Ours)
		if err != nil {
			return nil, err
		}
		if texts[edit.Path] = merged; conflict {
			paths = append(paths, edit.Path)
		}
	}
	return paths, nil
}
