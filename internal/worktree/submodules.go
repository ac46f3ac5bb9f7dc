package worktree

import (
	"context"
	"errors"
	"maps"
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
	if !Present(filepath.Join(t.Dir(), ".gitmodules")) {
		return nil
	}
	return errors.Join(t.fillSubmodules(ctx), t.noteLinks(ctx))
}

// noteLinks records where each submodule's repository is, so that Relink can undo a job's change to that. git would
// run the filters of whichever it is led to.
func (t *Tree) noteLinks(ctx context.Context) error {
	links := map[string]string{}
	for dirs := []string{"."}; len(dirs) > 0; dirs = dirs[1:] {
		repo := t.Git
		if dirs[0] != "." {
			repo = repo.In(filepath.Join(t.Dir(), dirs[0]))
		}
		entries, err := repo.Entries(ctx)
		if err != nil {
			return err
		}
		for path, entry := range entries {
			if !strings.HasPrefix(entry, "160000 ") {
				continue
			}
			path = filepath.Join(dirs[0], path)
			text, _ := t.Read(filepath.Join(path, ".git"))
			target := strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir: "))
			if !filepath.IsAbs(target) {
				target = filepath.Join(t.Dir(), path, target)
			}
			links[path] = ""
			if strings.HasPrefix(disk.Real(target), disk.Real(t.GitDir)+"/modules/") {
				links[path], dirs = string(text), append(dirs, path)
				if t.Confined { // `git submodule update` would write this setting again, which a job may not
					_ = t.Shared.Do(ctx, "config", "--file", filepath.Join(target, "config"), "--unset", "core.worktree")
				}
			}
		}
	}
	if maps.Equal(links, t.Links) {
		return nil
	}
	t.Links = links
	return t.Save()
}

// fillSubmodules goes on without one that cannot be had, as the user does. It notes that in Unfilled.
func (t *Tree) fillSubmodules(ctx context.Context) error {
	ours, users := gitmodules(ctx, t.Git), gitmodules(ctx, t.Shared)
	for key, path := range ours {
		section, isPath := strings.CutSuffix(key, ".path")
		if !isPath || !filepath.IsLocal(path) || !t.isFolder(path) || slices.Contains(t.Unfilled, path) {
			continue
		}
		update := []string{"submodule", "update", "--quiet", "--force", "--init"}
		own := filepath.Join(t.Shared.Dir, path)
		if disk.Exists(filepath.Join(own, ".git")) { // with these two set, git writes nothing to the user's settings
			_ = t.Git.Do(ctx, slices.Concat([]string{"-c", section + ".url=" + own, "-c", section + ".active=true",
				"-c", "protocol.file.allow=always"}, update, []string{"--", path})...)
		}
		if t.Confined && (users[key] != path || users[section+".url"] != ours[section+".url"]) {
			continue
		}
		err := t.Git.Do(ctx, append(update, "--recursive", "--", path)...)
		if git.Refused(err) && !disk.Exists(filepath.Join(own, ".git")) && !disk.Full(err) {
			t.Unfilled = append(t.Unfilled, path)
			err = t.Save()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func gitmodules(ctx context.Context, repo git.Repo) map[string]string {
	settings := map[string]string{}
	records, _ := repo.Paths(ctx, "config", "-z", "--file", ".gitmodules", "--list") // it may be missing, or half edited
	for _, record := range records {
		key, value, _ := strings.Cut(record, "\n")
		settings[key] = value
	}
	return settings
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
