// Package worktree keeps pawl's own git worktrees: one holder at a time, reused, and never reset over unsaved work.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
)

// State is what is known of a worktree between its holders. It is kept beside the worktree, out of an agent's way.
type State struct {
	GitDir string `json:"git_dir,omitempty"`
	Hooks  string `json:"hooks,omitempty"`
	// Hooked is as in git.Settings, and Read is the stamp of the run for which those were read.
	Hooked []string `json:"hooked,omitempty"`
	ReadIn int64    `json:"read,omitempty"`
	// Greeted says that the post-checkout hook has run.
	Greeted bool `json:"greeted,omitempty"`
	// Signs says that commits here are signed, which may wait for a person.
	Signs bool `json:"signs,omitempty"`
	// Links has, by path, the text of each submodule's .git, or "" where it has none. git follows those by itself.
	Links map[string]string `json:"links,omitempty"`
	// Unfilled are the submodules that the user lacks, and that could not be fetched.
	Unfilled []string `json:"unfilled,omitempty"`
	// Owner is the task whose unsaved work may be here, on top of Base.
	Owner string `json:"owner,omitempty"`
	Base  string `json:"base,omitempty"`
	// Since is when the owner got the worktree.
	Since time.Time `json:"since,omitzero"`
	// Conflicts are the files in which the owner's restored work has conflict markers.
	Conflicts []string `json:"conflicts,omitempty"`
	// Modes are the files whose mode the owner has set in the index.
	Modes []string `json:"modes,omitempty"`
	// Forced are the ignored files that the owner has added all the same.
	Forced []string `json:"forced,omitempty"`
	// Clean is the commit that the worktree is known to equal, which spares a large repository a scan.
	Clean string `json:"clean,omitempty"`
	// Stamp is of the last set-up that succeeded.
	Stamp string `json:"stamp,omitempty"`
	// Kept are untracked files and folders that are never committed nor cleaned away.
	Kept []string `json:"kept,omitempty"`
	// Withheld are the files here that were some task's work, and that no commit has.
	Withheld []string `json:"withheld,omitempty"`
	// Copies are the digests of the files of credentials that set-up has copied here.
	Copies []string `json:"copies,omitempty"`
	// Unmarked is the id of the task's last staging whose marks are no longer in the plan's files here.
	Unmarked string `json:"unmarked,omitempty"`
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
	// Spare are the edited files that the last Fold found in worktrees which the agent made inside this one.
	Spare []string
	// Notices are what pawl has put right after an agent, for the user to hear.
	Notices []string
	// Shares are the branches whose commits are others' work. With none, the task may bring any commits in.
	Shares []string
	// Run is the stamp of the feature's latest run.
	Run int64
	// Confined says that jobs here run in a sandbox, so that nothing may be fetched on their word.
	Confined bool
	// MovedTo is where Reset has put a worktree that git had forgotten.
	MovedTo string
	folder  store.Folder
}

// Peek reads a worktree's state without its lock.
func Peek(folder store.Folder, name string) (State, error) {
	state, _, err := disk.Load[State](folder.Worktree(name) + ".json")
	return state, err
}

// Acquire waits for the worktree's lock, which a git that outlived the last service may still hold.
func Acquire(ctx context.Context, repo git.Repo, folder store.Folder, name string) (*Tree, error) {
	lock, err := disk.Lock(ctx, folder.Worktree(name)+".lock")
	if err != nil {
		return nil, err
	}
	repo.Lock = lock
	t, err := Look(repo, folder, name)
	if err != nil {
		t.Release()
		return nil, err
	}
	return t, nil
}

// Release gives up the lock.
func (t *Tree) Release() { disk.Unlock(t.Git.Lock) }

// Head returns the commit that the worktree is at.
func (t *Tree) Head(ctx context.Context) (string, error) {
	head, err := t.Shared.Point(ctx, "worktrees/"+filepath.Base(t.GitDir)+"/HEAD")
	if err == nil && head == "" {
		err = fmt.Errorf("git has lost the worktree %s", t.Dir())
	}
	return head, err
}

// Dir is the worktree's path.
func (t *Tree) Dir() string { return t.Git.Dir }

// Taken reports whether the worktree is one that a person was given.
func (t *Tree) Taken() bool { return strings.HasPrefix(t.Name, store.TakeTree("")) }

// Save stores the state. A worktree that holds work is locked, so that other tools do not remove it.
func (t *Tree) Save() error {
	if lock := filepath.Join(t.GitDir, "locked"); t.GitDir != "" && t.Owner != "" {
		_ = os.WriteFile(lock, fmt.Appendf(nil, lockReason, t.Owner, t.Base), 0o644) // it is only a guard
	} else if t.GitDir != "" {
		_ = os.Remove(lock)
	}
	return disk.Save(t.Dir()+".json", t.State)
}

// Exists reports whether the worktree is there and git knows it.
func (t *Tree) Exists() bool { return t.GitDir != "" && disk.Exists(t.GitDir) && Present(t.Dir()) }

// Reset makes the worktree equal to a commit. The caller has saved any work that was here, so one that git cannot put
// in order is made anew.
func (t *Tree) Reset(ctx context.Context, commit string) error {
	existed := t.Exists()
	err := t.reset(ctx, commit)
	if !existed || !Broken(err) || t.Taken() {
		return err
	}
	if err := t.Discard(); err != nil {
		return err
	}
	return t.reset(ctx, commit)
}

// Broken reports whether an error comes from what lies in a worktree.
func Broken(err error) bool {
	_, ofPath := errors.AsType[*fs.PathError](err)
	return git.AboutFiles(err) || ofPath && !disk.Full(err) && !errors.Is(err, syscall.EROFS)
}

func (t *Tree) reset(ctx context.Context, commit string) error {
	isNew := !t.Exists()
	if isNew {
		if err := t.create(ctx, commit); err != nil {
			return err
		}
	}
	if t.Clean == commit {
		return nil
	}
	if err := t.MarkDirty(); err != nil {
		return err
	}
	if err := t.Reclaim(); err != nil {
		t.Modes, t.Forced = nil, nil
	}
	t.Modes = nil
	defer t.breakPipes()()
	if err := t.showAll(ctx); err != nil {
		return err
	}
	if err := t.Git.Do(ctx, "-c", "checkout.workers=0", "checkout", "--quiet", "--force", "--detach", commit); err != nil {
		return err
	}
	if err := t.sweep(ctx); err != nil {
		return err
	}
	if isNew { // a repository may have a submodule's entry, and no .gitmodules
		if err := t.noteLinks(ctx); err != nil {
			return err
		}
	}
	return t.Submodules(ctx)
}

// MarkDirty notes that the worktree is about to change.
func (t *Tree) MarkDirty() error {
	if t.Clean == "" {
		return nil
	}
	t.Clean = ""
	return t.Save()
}

// Tidy takes back what checks or hooks left on top of a commit, which would else end up in the next one. It returns
// the tracked files among that.
func (t *Tree) Tidy(ctx context.Context, commit string) ([]string, error) {
	if err := t.Relink(); err != nil {
		return nil, err
	}
	status, err := t.status(ctx)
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
	if t.Owner != "" || t.Taken() { // git has forgotten a worktree that may hold work
		if err := t.MoveAside(); err != nil {
			return err
		}
	}
	if err := disk.RemoveAll(t.Dir()); err != nil {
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
	t.GitDir, err = t.Git.In(t.Dir()).Run(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	t.Git.GitDir = t.GitDir
	return t.ReadSettings(ctx)
}

// ReadSettings takes in the user's git settings. Only a new run does so again, since an agent may change them.
func (t *Tree) ReadSettings(ctx context.Context) error {
	s := t.Shared.Settings(ctx)
	t.Hooks, t.Hooked, t.Signs, t.ReadIn = s.HooksDir(t.Common(), t.Shared.Dir, t.Dir()), s.Hooked, s.Signs, t.Run
	// Filters such as git-crypt look for their keys in the worktree's own git folder.
	for _, name := range s.Filters {
		if name, _, _ = strings.Cut(name, "git-crypt-"); name == "" {
			name = "git-crypt"
		}
		if shared := filepath.Join(t.Common(), name); filepath.Base(name) == name && !notShared.MatchString(name) && disk.Exists(shared) {
			_ = os.Symlink(filepath.Join("..", "..", name), filepath.Join(t.GitDir, name)) // it may be there already
		}
	}
	return t.Save()
}

// Reclaim takes the worktree back from the jobs that ran there, of which none may be alive: it removes what a killed
// git left, and repairs the link to git.
func (t *Tree) Reclaim() error {
	for _, name := range []string{"index.lock", "HEAD.lock", "ORIG_HEAD.lock", "rebase-merge", "rebase-apply", "sequencer", "info/sparse-checkout"} {
		_ = os.RemoveAll(filepath.Join(t.GitDir, name))
	}
	return t.Relink()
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
	return slices.ContainsFunc(names, func(name string) bool {
		return slices.Contains(t.Hooked, name) || unix.Access(filepath.Join(t.Hooks, name), unix.X_OK) == nil
	})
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

// Present reports whether anything is at a path, even a link that leads nowhere.
func Present(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
