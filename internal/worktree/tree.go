// Package worktree keeps pawl's own git worktrees: one holder at a time, reused, and never reset over unsaved work.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/feature"
	"github.com/pawl/pawl/internal/git"
)

// State is what is known of a worktree between its holders. It is kept beside the worktree, out of an agent's way.
type State struct {
	GitDir string `json:"git_dir,omitempty"`
	Hooks  string `json:"hooks,omitempty"`
	// Owner is the task whose unsaved work may be here, on top of Base.
	Owner string `json:"owner,omitempty"`
	Base  string `json:"base,omitempty"`
	// Conflicts are the files in which the owner's restored work has conflict markers.
	Conflicts []string `json:"conflicts,omitempty"`
	// Clean is the commit that the worktree is known to equal, which spares a large repository a scan.
	Clean string `json:"clean,omitempty"`
	// Stamp is of the last set-up that succeeded.
	Stamp string `json:"stamp,omitempty"`
	// Kept are untracked files and folders that are never committed nor cleaned away.
	Kept []string `json:"kept,omitempty"`
	// Locks has the digest of each lock file among them that set-up wrote. One that a task changes is its work.
	Locks map[string]string `json:"locks,omitempty"`
}

// Tree is a worktree whose lock is held. It need not exist until Reset.
type Tree struct {
	State
	// Git runs in the worktree, and Shared in the user's checkout. Both hold the lock for as long as they run.
	Git, Shared git.Repo
	Name        string
	// Ignored is what the last Fold found of files that git ignores, set-up's apart.
	Ignored []string
	folder  feature.Folder
}

// Peek reads a worktree's state without its lock.
func Peek(folder feature.Folder, name string) (State, error) {
	state, _, err := disk.Load[State](folder.Worktree(name) + ".json")
	return state, err
}

// Acquire waits for the worktree's lock, which a git that outlived the last service may still hold.
func Acquire(ctx context.Context, repo git.Repo, folder feature.Folder, name string) (*Tree, error) {
	dir := folder.Worktree(name)
	lock, err := disk.Lock(ctx, dir+".lock")
	if err != nil {
		return nil, err
	}
	repo.Lock = lock
	t := &Tree{Git: repo.In(dir), Shared: repo, Name: name, folder: folder}
	if t.State, err = Peek(folder, name); err != nil {
		t.Release()
		return nil, err
	}
	return t, nil
}

// Release gives up the lock.
func (t *Tree) Release() { disk.Unlock(t.Git.Lock) }

// Dir is the worktree's path.
func (t *Tree) Dir() string { return t.Git.Dir }

// Save stores the state.
func (t *Tree) Save() error { return disk.Save(t.Dir()+".json", t.State) }

// Exists reports whether the worktree is there and git knows it. It mends the link to git, should an agent have
// deleted that or run `git init` over it.
func (t *Tree) Exists() bool {
	if t.GitDir == "" || !exists(t.GitDir) || !exists(t.Dir()) {
		return false
	}
	link := filepath.Join(t.Dir(), ".git")
	if info, err := os.Lstat(link); err == nil && info.Mode().IsRegular() {
		return true
	}
	return os.RemoveAll(link) == nil && os.WriteFile(link, []byte("gitdir: "+t.GitDir+"\n"), 0o644) == nil
}

// Reset makes the worktree equal to a commit. The caller has saved any work that was here.
func (t *Tree) Reset(ctx context.Context, commit string) error {
	if !t.Exists() {
		if err := t.create(ctx, commit); err != nil {
			return err
		}
	}
	if t.Clean == commit {
		return nil
	}
	if err := t.Soil(); err != nil {
		return err
	}
	t.ClearLocks()
	if err := t.Git.Do(ctx, "-c", "checkout.workers=0", "checkout", "--quiet", "--force", "--detach", commit); err != nil {
		return err
	}
	if err := t.sweep(ctx); err != nil {
		return err
	}
	return t.submodules(ctx)
}

// Soil notes that the worktree is about to change.
func (t *Tree) Soil() error {
	if t.Clean == "" {
		return nil
	}
	t.Clean = ""
	return t.Save()
}

// Tidy takes back what checks or hooks left on top of a commit, which would else end up in the next one. It returns
// the tracked files among that.
func (t *Tree) Tidy(ctx context.Context, commit string) ([]string, error) {
	status, err := t.Git.Status(ctx)
	if err != nil {
		return nil, err
	}
	dirty := slices.ContainsFunc(status.Changes, func(c git.Change) bool { return !t.keeps(c) })
	if dirty || status.Head != commit {
		t.Clean = ""
		err = t.Reset(ctx, commit)
	}
	return Paths(slices.DeleteFunc(status.Changes, func(c git.Change) bool { return c.Untracked })), err
}

func (t *Tree) create(ctx context.Context, commit string) error {
	if t.Owner != "" && exists(t.Dir()) { // git has forgotten a worktree that holds work
		if err := os.Rename(t.Dir(),
			fmt.Sprintf("%s-%s-%d", t.folder.Path("lost"), t.Name, time.Now().Unix())); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(t.Dir()); err != nil {
		return err
	}
	lock, err := disk.Lock(ctx, t.folder.RepoLock())
	if err != nil {
		return err
	}
	// Forced twice, it takes over the entry of a worktree that is gone or that a kill left half made. Checks need
	// all the files, however sparse the user's own checkout is.
	err = t.Shared.Do(ctx, "-c", "core.sparseCheckout=false", "worktree", "add", "--quiet", "--force", "--force",
		"--no-checkout", "--detach", t.Dir(), commit)
	disk.Unlock(lock)
	if err != nil {
		return err
	}
	t.State = State{}
	if t.GitDir, err = t.Git.Run(ctx, "rev-parse", "--absolute-git-dir"); err != nil {
		return err
	}
	if t.Hooks, err = t.Git.HooksDir(ctx); err != nil {
		return err
	}
	return t.Save()
}

// ClearLocks removes what a killed git left. No job may be alive in the worktree.
func (t *Tree) ClearLocks() {
	for _, name := range []string{"index.lock", "HEAD.lock", "ORIG_HEAD.lock", "rebase-merge", "rebase-apply", "sequencer"} {
		_ = os.RemoveAll(filepath.Join(t.GitDir, name))
	}
}

// OwnHooks returns the folder of the hooks if it is one of the worktree's own, relative to that, and else "".
func (t *Tree) OwnHooks() string {
	if relative, ok := strings.CutPrefix(t.Hooks, t.Dir()+"/"); ok {
		return relative
	}
	return ""
}

// HasHook reports whether a commit here runs any of these hooks.
func (t *Tree) HasHook(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return exists(filepath.Join(t.Hooks, name)) })
}

func (t *Tree) sweep(ctx context.Context) error {
	args := []string{"clean", "-ffdq"}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)
	for _, path := range t.Kept {
		args = append(args, "--exclude", "/"+literal.Replace(path))
	}
	for _, name := range dependencyFolders {
		args = append(args, "--exclude", name)
	}
	return t.Git.Do(ctx, args...)
}

// submodules fills the submodules, from the user's own copies where they have them: those need no network, and
// have commits that were never pushed.
func (t *Tree) submodules(ctx context.Context) error {
	if !exists(filepath.Join(t.Dir(), ".gitmodules")) {
		return nil
	}
	records, _ := t.Git.Paths(ctx, "config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	for _, record := range records {
		key, path, _ := strings.Cut(record, "\n")
		if own := filepath.Join(t.Shared.Dir, path); filepath.IsLocal(path) && exists(filepath.Join(own, ".git")) {
			_ = t.Git.Do(ctx, "-c", strings.TrimSuffix(key, "path")+"url="+own, "-c", "protocol.file.allow=always",
				"submodule", "update", "--quiet", "--force", "--init", "--", path)
		}
	}
	return t.Git.Do(ctx, "submodule", "update", "--quiet", "--force", "--init", "--recursive")
}

// ErrUnsaved says that a worktree was kept because it holds work that is nowhere else.
var ErrUnsaved = errors.New("it holds unsaved work")

// Unsaved reports whether the worktree at dir has a task's edits or commits that no ref holds.
func Unsaved(ctx context.Context, repo git.Repo, dir string) (bool, error) {
	state, _, err := disk.Load[State](dir + ".json")
	t := Tree{State: state, Git: repo.In(dir)}
	if err != nil || !exists(dir) {
		return false, err
	}
	unknown := t.GitDir == "" // with no state, any edit may be somebody's
	if !t.Exists() && (!unknown || !exists(filepath.Join(dir, ".git"))) {
		return t.Owner != "" || unknown, nil
	}
	status, err := t.Git.Status(ctx)
	if err != nil {
		return false, err
	}
	edited := slices.ContainsFunc(status.Changes, func(c git.Change) bool { return !t.keeps(c) })
	// With no owner, only a person can have made the edits in a worktree that was left clean.
	return unknown && edited || t.Owner != "" && (edited || status.Head != t.Base) ||
		t.Clean != "" && (edited || status.Head != t.Clean), nil
}

// Remove deletes a worktree, unless it holds unsaved work.
func Remove(ctx context.Context, repo git.Repo, folder feature.Folder, name string) error {
	t, err := Acquire(ctx, repo, folder, name)
	if err != nil {
		return err
	}
	defer t.Release()
	unsaved, err := Unsaved(ctx, repo, t.Dir())
	if err != nil {
		return err
	}
	if unsaved {
		return fmt.Errorf("%s: %w", t.Dir(), ErrUnsaved)
	}
	return t.Discard()
}

// Discard deletes the worktree and git's entry for it, whatever it holds.
func (t *Tree) Discard() error {
	paths := []string{t.Dir(), t.Dir() + ".json", t.Dir() + ".glimpse"}
	// git gives a pruned entry's name to the next worktree, which may be another feature's.
	if link, err := os.ReadFile(filepath.Join(t.GitDir, "gitdir")); err == nil &&
		filepath.Dir(strings.TrimSpace(string(link))) == feature.Real(t.Dir()) {
		paths = append(paths, t.GitDir)
	}
	for _, path := range paths {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	t.State = State{}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
