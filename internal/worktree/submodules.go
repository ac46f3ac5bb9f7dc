package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
)

// Submodules fills the submodules, from the user's own copies where they have them: those need no network, and
// have commits that were never pushed.
func (t *Tree) Submodules(ctx context.Context) error {
	if !disk.Exists(filepath.Join(t.Dir(), ".gitmodules")) {
		return nil
	}
	records, _ := t.Git.Paths(ctx, "config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	for _, record := range records {
		key, path, _ := strings.Cut(record, "\n")
		if own := filepath.Join(t.Shared.Dir, path); filepath.IsLocal(path) && disk.Exists(filepath.Join(own, ".git")) {
			_ = t.Git.Do(ctx, "-c", strings.TrimSuffix(key, "path")+"url="+own, "-c", "protocol.file.allow=always",
				"submodule", "update", "--quiet", "--force", "--init", "--", path)
		}
	}
	return t.Git.Do(ctx, "submodule", "update", "--quiet", "--force", "--init", "--recursive")
}

// InSubmodules returns the edited and the new files inside the submodules, at any depth.
func (t *Tree) InSubmodules(ctx context.Context) ([]string, error) {
	if !disk.Exists(filepath.Join(t.Dir(), ".gitmodules")) {
		return nil, nil
	}
	dirs, err := t.Git.Paths(ctx, "submodule", "foreach", "--quiet", "--recursive", `printf '%s\0' "$displaypath"`)
	if err != nil && !git.Refused(err) { // .gitmodules may be half edited; those listed so far still count
		return nil, err
	}
	var paths []string
	for _, dir := range dirs {
		status, err := t.Git.In(filepath.Join(t.Dir(), dir)).Status(ctx)
		if err != nil {
			return nil, err
		}
		for _, change := range status.Changes {
			change.Path = dir + "/" + change.Path
			if !slices.Contains(dirs, change.Path) && !t.noWork(change) {
				paths = append(paths, change.Path)
			}
		}
	}
	return paths, nil
}

// KeepCommit saves a commit that was made inside a submodule, whose objects would go with the worktree. It returns
// where, or "" if a remote has the commit. A private one goes in no ref.
func (t *Tree) KeepCommit(ctx context.Context, submodule string, private bool) (string, error) {
	inside := t.Git.In(filepath.Join(t.Dir(), submodule))
	commit, err := inside.Resolve(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	if pushed, err := inside.Run(ctx, "for-each-ref", "--contains", commit, "refs/remotes/"); err != nil || pushed != "" {
		return "", err
	}
	if own := filepath.Join(t.Shared.Dir, submodule); !private && disk.Exists(filepath.Join(own, ".git")) {
		ref := t.folder.SavedRef(commit)
		return ref + " in " + own, t.Shared.In(own).Do(ctx, "-c", "protocol.file.allow=always", "fetch", "--quiet",
			"--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", inside.Dir, "+HEAD:"+ref)
	}
	bundle := t.folder.Aside(commit[:12] + ".bundle")
	if err := os.MkdirAll(filepath.Dir(bundle), 0o700); err != nil {
		return "", err
	}
	return bundle, inside.Do(ctx, "bundle", "create", "--quiet", bundle, "HEAD")
}
