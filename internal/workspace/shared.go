package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// With no sandbox, a job shares the user's refs, git settings and hooks. This file compares them around each job.

// shared is that part of a repository.
type shared struct {
	Config []byte            `json:"config"`
	Hooks  map[string][]byte `json:"hooks"`
	// Refs has the user's branches and the stash, and Head is the checkout's.
	Refs map[string]string `json:"refs"`
	Head string            `json:"head"`
}

const sharedFile = "repository.json"

// watchRepository notes how the repository stands before the jobs in dir, and returns what compares it after them.
func (f *Feature) watchRepository(ctx context.Context, tree *worktree.Tree, actor Actor, dir string) (compare func() error) {
	if tree.Confined {
		return func() error { return nil }
	}
	path := filepath.Join(dir, sharedFile)
	if !disk.Exists(path) && os.MkdirAll(dir, 0o700) == nil {
		disk.Cache(path, f.readShared(ctx, tree.Common()))
	}
	return func() error { return f.compareShared(ctx, tree, actor.Task, path) }
}

// compareAfterStop compares for an agent that was stopped, whose own step has let go of it.
func (f *Feature) compareAfterStop(ctx context.Context, launched *store.Launched) {
	path := filepath.Join(launched.Job, sharedFile)
	if launched.Team == 0 || f.Spec == nil || !disk.Exists(path) {
		return
	}
	if tree, err := f.Tree(ctx, store.TeamTree(launched.Team)); err == nil {
		defer tree.Release()
		if tree.Owner == launched.Task && tree.Exists() {
			_ = f.compareShared(ctx, tree, launched.Task, path) // its work must be saved whatever became of this
		}
	}
}

func (f *Feature) readShared(ctx context.Context, common string) shared {
	s := shared{Hooks: map[string][]byte{}, Refs: f.userRefs(ctx, common)}
	s.Config, _ = os.ReadFile(filepath.Join(common, "config"))
	head, _ := os.ReadFile(filepath.Join(common, "HEAD"))
	s.Head = strings.TrimSpace(string(head))
	entries, _ := os.ReadDir(filepath.Join(common, "hooks"))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() < 1<<18 && filepath.Ext(entry.Name()) != ".sample" {
			s.Hooks[entry.Name()], _ = os.ReadFile(filepath.Join(common, "hooks", entry.Name()))
		}
	}
	return s
}

// userRefs asks git only when one of the files that hold them has changed.
func (f *Feature) userRefs(ctx context.Context, common string) map[string]string {
	var stamp strings.Builder
	for _, name := range []string{"packed-refs", "reftable/tables.list", "refs/stash", "refs/heads"} {
		_ = filepath.WalkDir(filepath.Join(common, name), func(path string, entry fs.DirEntry, err error) error {
			if path == filepath.Join(common, "refs/heads/pawl") {
				return fs.SkipDir
			}
			if err == nil && !entry.IsDir() {
				text, _ := os.ReadFile(path)
				stamp.WriteString(textutil.Digest(path, string(text)))
			}
			return nil
		})
	}
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	if f.cache.refsStamp != stamp.String() {
		list, err := f.Repo.Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/stash")
		if err != nil {
			return f.cache.refs
		}
		f.cache.refs, f.cache.refsStamp = map[string]string{}, stamp.String()
		for line := range strings.Lines(list) {
			if commit, name, _ := strings.Cut(strings.TrimSpace(line), " "); !strings.HasPrefix(name, "refs/heads/pawl/") {
				f.cache.refs[name] = commit
			}
		}
	}
	return f.cache.refs
}

func (f *Feature) compareShared(ctx context.Context, tree *worktree.Tree, task, path string) error {
	before, found, err := disk.Load[shared](path)
	if err != nil || !found || !tree.Exists() {
		return err
	}
	// Settings come first: git may not run in the checkout until they are put right.
	notices := f.compareConfig(ctx, tree, before, path)
	now := f.readShared(ctx, tree.Common())
	notices = slices.Concat(notices, f.compareHooks(tree, before, now), f.compareBranches(ctx, tree, before, now))
	if before.Refs["refs/stash"] != now.Refs["refs/stash"] && tree.Owner == task && task != "" {
		err = tree.Unstash(ctx, before.Refs["refs/stash"])
	}
	if top := before.Refs["refs/stash"]; top != "" && top != now.Refs["refs/stash"] {
		if left, _ := f.Repo.Run(ctx, "log", "--walk-reflogs", "--format=%H", "refs/stash", "--"); !strings.Contains(left, top) {
			notices = append(notices, fmt.Sprintf("Your latest stash was popped or dropped while a job ran. If that was not you, its edits may be in "+
				"the task's work, and `git stash store %.10s` puts it back.", top))
		}
	}
	for _, notice := range slices.Concat(notices, tree.Notices) {
		f.Tell(f.Key("shared", textutil.Digest(notice)), "warning", task, notice)
	}
	tree.Notices = nil
	if err != nil {
		return err
	}
	return os.Remove(path) // a later look would take back what the user has done since
}

var (
	// breaking are the settings that stop the checkout from working.
	breaking = regexp.MustCompile(`^core\.(bare|worktree)$`)
	// routine are those that change as people and tools work.
	routine = regexp.MustCompile(`^(branch|submodule|lfs)\.|^remote\..*\.(gh-resolved|promisor)$|^extensions\.worktreeconfig$|^core\.repositoryformat`)
)

func (f *Feature) compareConfig(ctx context.Context, tree *worktree.Tree, before shared, path string) (notices []string) {
	file := filepath.Join(tree.Common(), "config")
	if now, err := os.ReadFile(file); err != nil || string(now) == string(before.Config) {
		return nil
	}
	outside := f.Repo.In("/")
	read := func(text []byte) (map[string][]string, error) {
		list, err := outside.Feed(ctx, string(text), "config", "-z", "--file", "-", "--list")
		settings := map[string][]string{}
		for record := range strings.SplitSeq(strings.TrimSuffix(list, "\x00"), "\x00") {
			key, value, _ := strings.Cut(record, "\n")
			settings[key] = append(settings[key], value)
		}
		return settings, err
	}
	text, _ := os.ReadFile(file)
	old, _ := read(before.Config)
	now, err := read(text)
	if err != nil {
		_ = os.WriteFile(path+".config", text, 0o600)
		if renameio.WriteFile(file, before.Config, 0o644) == nil {
			return []string{file + " could not be read after a job, and was put back. What it had is in " + path + ".config"}
		}
	}
	for _, key := range keysOf(old, now) {
		switch value := strings.Join(now[key], " "); {
		case slices.Equal(old[key], now[key]):
		case breaking.MatchString(key) || strings.Contains(value, f.Worktrees()) || strings.Contains(value, disk.Real(f.Worktrees())):
			_ = outside.Do(ctx, "config", "--file", file, "--unset-all", key)
			for _, value := range old[key] {
				_ = outside.Do(ctx, "config", "--file", file, "--add", key, value)
			}
			notices = append(notices, "A job changed the git setting "+key+" of your repository in a way that would break it. It is put back.")
		case !routine.MatchString(key):
			notices = append(notices, "The git setting "+key+" of your repository changed while a job ran. If that was not you, see `git config --local "+key+"`.")
		}
	}
	return notices
}

func (f *Feature) compareHooks(tree *worktree.Tree, before, now shared) (notices []string) {
	for _, name := range keysOf(before.Hooks, now.Hooks) {
		path := filepath.Join(tree.Common(), "hooks", name)
		switch text := string(now.Hooks[name]); {
		case text == string(before.Hooks[name]):
		case !strings.Contains(text, f.Worktrees()) && !strings.Contains(text, disk.Real(f.Worktrees())):
			notices = append(notices, "Your git hook "+path+" was added, changed or removed while a job ran.")
		case before.Hooks[name] == nil && os.Remove(path) == nil || before.Hooks[name] != nil && renameio.WriteFile(path, before.Hooks[name], 0o755) == nil:
			notices = append(notices, "A job made your git hook "+path+" point into one of pawl's worktrees. It is as it was before.")
		}
	}
	return notices
}

// compareBranches takes the commits that were made in the worktree off the user's branches, and names any other move.
func (f *Feature) compareBranches(ctx context.Context, tree *worktree.Tree, before, now shared) (notices []string) {
	if before.Head != now.Head {
		notices = append(notices, "Your checkout's HEAD changed to "+strings.TrimPrefix(now.Head, "ref: refs/heads/")+" while a job ran.")
	}
	for _, ref := range keysOf(before.Refs, now.Refs) {
		name, isBranch := strings.CutPrefix(ref, "refs/heads/")
		was, is := before.Refs[ref], now.Refs[ref]
		if !isBranch || was == is {
			continue
		}
		if was == "" {
			if where, _ := f.Repo.CheckedOut(ctx, tree.Common(), name); strings.HasPrefix(disk.Real(where)+"/", disk.Real(tree.Dir())+"/") {
				notices = append(notices, "A job has left the branch "+name+" in your repository.")
			}
		} else if is != "" && f.takeOff(ctx, tree, name, was, is) {
			notices = append(notices, fmt.Sprintf("The agent committed on your branch %s. That is back at %.10s, and the work stays the task's.", name, was))
		} else {
			notices = append(notices, fmt.Sprintf("Your branch %s was moved or deleted while a job ran. If that was not you, it was at %.10s.", name, was))
		}
	}
	return notices
}

// takeOff puts a branch back if it is at a commit of this worktree's, and has gained nothing else but what the task began on.
func (f *Feature) takeOff(ctx context.Context, tree *worktree.Tree, name, was, is string) bool {
	own := tree.OwnCommits(ctx)
	gained, err := f.Repo.Run(ctx, "rev-list", is, "^"+was, "^"+tree.Base, "--")
	if err != nil || !own[is] || slices.ContainsFunc(strings.Fields(gained), func(commit string) bool { return !own[commit] }) {
		return false
	}
	switch where, err := f.Repo.CheckedOut(ctx, tree.Common(), name); {
	case err != nil || where != "" && disk.Real(where) != disk.Real(tree.Dir()):
		return false
	case where != "" && tree.Git.Do(ctx, "update-ref", "--no-deref", "HEAD", is) != nil:
		return false
	}
	return f.Repo.Do(ctx, "update-ref", f.SavedRef(is), is) == nil && f.Repo.Do(ctx, "update-ref", "-m", "pawl: put back", "refs/heads/"+name, was, is) == nil
}

func keysOf[T any](a, b map[string]T) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}
