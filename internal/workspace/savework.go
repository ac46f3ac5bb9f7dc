package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// asksToMerge matches a task whose work is others' commits.
var asksToMerge = regexp.MustCompile(`(?i)\bgit (merge|rebase|pull)\b|\b(merge|rebase|pull)( in)?( the| from| onto| on)? \W?(branch|main|master|upstream|origin)\b`)

// Edits returns the owner's work in a worktree as plain edits on its base, less any to the plan's marks and tasks.
func (f *Feature) Edits(ctx context.Context, tree *worktree.Tree) ([]git.Change, error) {
	if task := f.Task(tree.Owner); !tree.Taken() && !asksToMerge.MatchString(task.Title+"\n"+task.Body) {
		tree.Shares = []string{f.BranchRef(), "refs/heads/" + cmp.Or(f.Spec.BaseBranch, f.Branch())}
	}
	changes, err := tree.Fold(ctx)
	if err != nil {
		return nil, err
	}
	inPlan, work := f.SplitPlan(changes)
	inPlan, err = f.planWork(ctx, tree, inPlan)
	return append(work, inPlan...), err
}

// PutAway saves the owner's work to its ref, puts aside what a ref cannot hold, and frees the worktree.
// Where git cannot deal with what is there, the whole worktree is moved aside, and the next task gets a new one.
func (f *Feature) PutAway(ctx context.Context, tree *worktree.Tree) error {
	if tree.Owner == "" || !tree.Exists() {
		return nil
	}
	owner, cause := tree.Owner, f.putAway(ctx, tree)
	if !worktree.Broken(cause) {
		return cause
	}
	if err := errors.Join(tree.DropCopies(), tree.MoveAside()); tree.MovedTo == "" {
		return errors.Join(cause, err)
	}
	f.Tell(f.Key("moved", filepath.Base(tree.MovedTo)), "warning", owner, "git could not save the task's work ("+
		textutil.Line(cause.Error(), 300)+"), so its worktree is now "+tree.MovedTo+". The task goes on in a new one.")
	tree.MovedTo = ""
	return tree.Discard()
}

func (f *Feature) putAway(ctx context.Context, tree *worktree.Tree) error {
	// What a check that was stopped has left on top of the commit is no part of the work.
	made := f.Journal.Of(tree.Owner).NewCommit
	if head, _ := tree.Git.Resolve(ctx, "HEAD"); made != "" && made == head && !tree.Taken() {
		if _, err := tree.Tidy(ctx, head); err != nil {
			return err
		}
	}
	commit, err := f.saveWork(ctx, tree, tree.Owner)
	if err != nil {
		return err
	}
	if commit != tree.Base {
		if err := tree.Git.Do(ctx, "update-ref", f.WorkRef(tree.Owner), commit); err != nil {
			return err
		}
	}
	fault.Point("work-saved")
	return free(ctx, tree, commit)
}

// saveWork returns a commit of the owner's work, or the base if there is none. What no commit can hold goes to the
// aside folder of this name.
func (f *Feature) saveWork(ctx context.Context, tree *worktree.Tree, aside string) (string, error) {
	changes, err := f.Edits(ctx, tree)
	if err != nil {
		return "", err
	}
	changes, unsafe, err := f.withoutSecrets(ctx, tree, f.WithoutCredentials(tree, changes))
	if err != nil {
		return "", err
	}
	changes = slices.DeleteFunc(changes, func(change git.Change) bool {
		if tree.Huge(change.Path) || tree.Odd(change.Path) != "" {
			unsafe = append(unsafe, change)
			return true
		}
		return false
	})
	if err := f.KeepOutside(ctx, tree, aside, changes, unsafe); err != nil {
		return "", err
	}
	if len(changes) == 0 {
		return tree.Base, nil
	}
	snapshot, err := tree.Snapshot(ctx, changes)
	if err != nil {
		return "", err
	}
	return tree.Git.CommitTree(ctx, snapshot, tree.Base, "Unfinished work on "+tree.Owner)
}

// free gives up a worktree whose work is in commit. A person's is left at that commit, so that any later edit shows.
func free(ctx context.Context, tree *worktree.Tree, commit string) error {
	tree.Owner = ""
	if tree.Taken() {
		if err := tree.Git.Do(ctx, "reset", "--quiet", commit); err != nil {
			return err
		}
		tree.Clean = commit
	}
	return tree.Save()
}

// SaveLateEdits saves what a person has edited in their worktree since it was freed. That becomes the task's work,
// unless the task has other work by now.
func (f *Feature) SaveLateEdits(ctx context.Context, tree *worktree.Tree, task string) error {
	if !tree.Taken() || tree.Owner != "" || !tree.Exists() {
		return nil
	}
	tree.Owner, tree.Base, tree.Unmarked = task, cmp.Or(tree.Clean, tree.Base), f.stagingID(task)
	commit, err := f.saveWork(ctx, tree, fmt.Sprintf("%s-%d", tree.Name, time.Now().Unix()))
	if err != nil {
		return err
	}
	saved, err := f.Repo.Resolve(ctx, f.WorkRef(task))
	if err != nil {
		return err
	}
	if commit != tree.Base {
		ref := f.WorkRef(task)
		if saved != "" {
			ref = f.SavedRef(commit)
			f.Tell(f.Key("late", commit), "warning", task, "The task has gone on since you took it, so what you edited "+
				"afterwards is saved apart. `git cherry-pick -n "+ref+"` brings it in.")
		}
		if err := tree.Git.Do(ctx, "update-ref", ref, commit); err != nil {
			return err
		}
	}
	return free(ctx, tree, commit)
}

// SaveWorktrees puts away the work in the worktrees that chosen picks. No job may be alive in them.
func (f *Feature) SaveWorktrees(ctx context.Context, chosen func(name, owner string) bool) error {
	for _, name := range f.WorktreeNames() {
		state, err := worktree.Peek(f.Folder, name)
		if err != nil {
			return err
		}
		if state.GitDir == "" {
			_, state = worktree.Registered(f.Common(ctx), f.Worktree(name))
		}
		if state.Owner == "" || !chosen(name, state.Owner) {
			continue
		}
		tree, err := f.Tree(ctx, name)
		if err != nil {
			return err
		}
		if tree.Owner != "" && chosen(name, tree.Owner) {
			err = f.PutAway(ctx, tree)
		}
		tree.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

// SetAside moves a task's saved work out of its way, to where it can still be found.
func (f *Feature) SetAside(ctx context.Context, task string) error {
	if err := f.SaveWorktrees(ctx, func(_, owner string) bool { return owner == task }); err != nil {
		return err
	}
	earlier := f.Aside(fmt.Sprintf("%s-%d", task, time.Now().UnixNano()))
	err := os.Rename(f.Aside(task), earlier)
	if err == nil {
		f.Tell(f.Key("aside", filepath.Base(earlier)), "warning", task, "The files that were put aside are now in "+earlier)
	} else if !errors.Is(err, os.ErrNotExist) {
		return err
	}
	saved, err := f.Repo.Resolve(ctx, f.WorkRef(task))
	if err != nil || saved == "" {
		return err
	}
	_, err = f.Repo.Feed(ctx, "update "+f.SavedRef(saved)+" "+saved+"\ndelete "+f.WorkRef(task)+"\n", "update-ref",
		"--stdin")
	return err
}

// RestoreWork puts the task's saved work, if it has any, and the files that were put aside for it into the worktree.
func (f *Feature) RestoreWork(ctx context.Context, tree *worktree.Tree, task, saved string) error {
	tree.Conflicts, tree.Unmarked = nil, f.stagingID(task)
	if saved == "" {
		return tree.PutBack(task)
	}
	conflicts, err := tree.Apply(ctx, saved)
	if err != nil {
		return err
	}
	tree.Conflicts = slices.DeleteFunc(conflicts, f.Plan().Files.Has)
	_ = tree.Submodules(ctx) // a submodule that cannot follow the saved work stays where the branch has it
	changes, err := tree.Fold(ctx)
	if err != nil {
		return err
	}
	own, err := f.savedEdits(ctx, task, saved)
	if err != nil {
		return err
	}
	inPlan, _ := f.SplitPlan(changes)
	if _, err := showOnly(ctx, tree, inPlan, own); err != nil {
		return err
	}
	return tree.PutBack(task)
}
