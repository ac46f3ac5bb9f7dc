package workspace

import (
	"cmp"
	"context"
	"os"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/textutil"
)

// A merge needs the user's copy as the branch last took it in. Where that copy is not the base's, it is kept in the
// feature's folder, under the id of each blob that was made from it.

func (b *branchPlan) copies(path string, more ...string) string {
	return b.Path(append([]string{"plan", textutil.Digest(path)}, more...)...)
}

// unedited reports whether a file's blob is known to hold nothing but the user's copy and pawl's marks.
func (b *branchPlan) unedited(base, blob string) bool {
	_, plain := b.cache.plainBlobs.Load(blob)
	return plain || blob == base
}

// remember notes what these files were made from. Base has their blobs where the feature began.
func (b *branchPlan) remember(ctx context.Context, base map[string]string, files Versions) error {
	// A copy that is checked out from the branch has the branch's own edits, and loses them at the next switch.
	fromBranch := sync.OnceValue(func() bool { return !b.live.OnDisk || b.onBranch(ctx) })
	for path, file := range files {
		own, made := b.own[path], git.BlobIDs(file.Text, len(b.Spec.Base))
		asBase := b.isOwn(path, base[path])
		if file.Missing || !asBase && fromBranch() {
			continue
		}
		if _, err := os.Stat(b.copies(path)); !asBase || err == nil {
			if err := b.keepCopy(path, own.Text, made); err != nil {
				return err
			}
		}
		if file == b.plain[path] {
			for _, blob := range made {
				b.cache.plainBlobs.Store(blob, true)
			}
		}
	}
	return nil
}

// onBranch reports whether the user's checkout has commits of the feature that its base branch lacks.
func (b *branchPlan) onBranch(ctx context.Context) bool {
	if current := b.checkedOut(); current == b.Branch() || current == b.Spec.BaseBranch {
		return current == b.Branch()
	}
	fork, _ := b.Repo.Run(ctx, "merge-base", "HEAD", b.BranchRef())
	before, _ := b.Repo.Contains(ctx, b.Spec.Base, fork)
	return fork != "" && !before
}

func (b *branchPlan) keepCopy(path, text string, blobs []string) error {
	name := "text-" + textutil.Digest(text)
	if _, err := os.Stat(b.copies(path, name)); err != nil {
		if err := os.MkdirAll(b.copies(path), 0o700); err != nil {
			return err
		}
		if err := renameio.WriteFile(b.copies(path, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	for _, blob := range blobs {
		if target, _ := os.Readlink(b.copies(path, blob)); target != name {
			if err := renameio.Symlink(name, b.copies(path, blob)); err != nil {
				return err
			}
		}
	}
	return nil
}

// takenIn returns the user's copy of these files as the branch, up to tip, last took it in.
func (b *branchPlan) takenIn(ctx context.Context, tip string, paths []string) (Versions, error) {
	edits, err := b.Repo.Edits(ctx, "--first-parent", "--ignore-missing", tip, "^"+b.Spec.Base, "^HEAD")
	if err != nil {
		return nil, err
	}
	fork, _ := b.Repo.Run(ctx, "merge-base", "HEAD", tip) // an unborn branch has none
	if b.checkedOut() == b.Branch() {                     // only what is uncommitted is the user's, even if tip rewrites the branch
		fork, edits = "HEAD", nil
	}
	atFork, err := b.Repo.BlobsAt(ctx, paths, cmp.Or(fork, b.Spec.Base))
	if err != nil {
		return nil, err
	}
	blobs := map[string][]string{}
	for _, edit := range edits {
		if edit.After != "" {
			blobs[edit.Path] = append(blobs[edit.Path], edit.After)
		}
	}
	taken := Versions{}
	for _, path := range paths {
		found := false
		for _, blob := range blobs[path] {
			taken[path] = ReadVersion(b.copies(path), blob)
			if b.isOwn(path, blob) {
				taken[path] = b.own[path] // it came from the branch, as by a squash
			}
			found = !taken[path].Missing
			if found {
				break
			}
		}
		if !found {
			taken[path], err = b.version(ctx, path, atFork[0][path])
			if err != nil {
				return nil, err
			}
		}
	}
	return taken, nil
}
