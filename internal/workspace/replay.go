package workspace

import (
	"context"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/textmerge"
	"github.com/pawl/pawl/internal/worktree"
)

// WritePlan writes the plan's files into a worktree, and returns their paths.
func WritePlan(tree *worktree.Tree, files Versions) ([]string, error) {
	for path, file := range files {
		var err error
		if file.Missing {
			err = tree.Delete(path)
		} else {
			err = tree.Write(path, []byte(file.Text))
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(files)), nil
}

// Replay commits a commit's changes on top of the worktree's HEAD, with the plan's marks written afresh. On a conflict
// in more than those it returns the files, and leaves HEAD where it was.
func (f *Feature) Replay(ctx context.Context, tree *worktree.Tree, commit string, states States) (string, []string, error) {
	conflicts, err := tree.Apply(ctx, commit)
	if err != nil {
		return "", nil, err
	}
	conflicts, err = f.SettlePlan(ctx, tree, Merging{From: commit + "^", To: commit, Conflicts: conflicts}, states)
	if err != nil || len(conflicts) > 0 {
		return "", conflicts, err
	}
	if err := tree.Git.Do(ctx, "commit", "--quiet", "--allow-empty", "--cleanup=verbatim", "--reuse-message",
		commit); err != nil {
		return "", nil, err
	}
	head, err := tree.Git.Resolve(ctx, "HEAD")
	return head, nil, err
}

// Merging is the changes between two commits, which git has made in a worktree but for the files that conflict.
type Merging struct {
	From, To  string
	Conflicts []string
}

// SettlePlan stages the plan's files afresh after a merge; with no states, only if they conflict. If more than marks
// conflict, it returns those files and takes the merge back.
func (f *Feature) SettlePlan(ctx context.Context, tree *worktree.Tree, m Merging, states States) ([]string, error) {
	if states == nil && len(m.Conflicts) == 0 {
		return nil, nil
	}
	b, err := f.branchPlan(ctx, states)
	if err != nil {
		return nil, err
	}
	head, err := tree.Git.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	edited, clashes, err := b.brought(ctx, head, m)
	if err != nil {
		return nil, err
	}
	conflicts := slices.DeleteFunc(m.Conflicts, func(path string) bool {
		_, isPlan := b.plain[path]
		return isPlan && !slices.Contains(clashes, path)
	})
	if len(conflicts) > 0 {
		return conflicts, tree.Git.Do(ctx, "reset", "--quiet", "--hard")
	}
	files, err := b.files(ctx, head, edited)
	if err != nil {
		return nil, err
	}
	written, err := WritePlan(tree, files)
	if err != nil {
		return nil, err
	}
	return nil, tree.Git.Stage(ctx, written)
}

// brought returns head's files with the edits that a merge brings to them, and those in which edits clash.
func (b *branchPlan) brought(ctx context.Context, head string, m Merging) (Versions, []string, error) {
	blobs, err := b.Repo.BlobsAt(ctx, b.paths, b.Spec.Base, m.From, head, m.To)
	if err != nil {
		return nil, nil, err
	}
	sides := []Versions{{}, {}, {}}
	for _, path := range b.paths {
		base, from, to := blobs[0][path], blobs[1][path], blobs[3][path]
		if from == to || b.unedited(base, from) && b.unedited(base, to) {
			continue
		}
		for i, side := range sides {
			side[path], err = b.version(ctx, path, blobs[i+1][path])
			if err != nil {
				return nil, nil, err
			}
		}
	}
	if len(sides[0]) == 0 {
		return nil, nil, nil
	}
	for i, side := range sides {
		sides[i], _ = b.marked(side)
	}
	merged, clashes := mergeVersions(sides[0], sides[1], sides[2], textmerge.Ours)
	return merged, clashes, nil
}
