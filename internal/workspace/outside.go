package workspace

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/glob"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// WithoutCredentials leaves new files of credentials in the worktree and out of git, unless the task names them.
func (f *Feature) WithoutCredentials(tree *worktree.Tree, changes []git.Change) []git.Change {
	return slices.DeleteFunc(changes, func(change git.Change) bool {
		if !change.Untracked || !worktree.Sensitive(change.Path) || glob.MatchAny(f.Task(tree.Owner).Files, change.Path) {
			return false
		}
		tree.Keep(change.Path)
		tree.Withhold(change.Path)
		return true
	})
}

// KeepOutside copies the owner's work that no commit will hold to the aside folder of this name, and says so. Unsafe
// are the files that were left out, as for a secret in them.
func (f *Feature) KeepOutside(ctx context.Context, tree *worktree.Tree, name string, changes, unsafe []git.Change) error {
	inSubmodules, err := tree.InSubmodules(ctx)
	if err != nil {
		return err
	}
	why := map[string]string{}
	because := func(reason string, paths ...string) {
		for _, path := range paths {
			why[path] = reason
		}
	}
	ignored := namedButIgnored(tree, f.Task(tree.Owner).Files)
	tree.Withhold(ignored...)
	because("git ignores it", ignored...)
	because("it is in a worktree that the agent made", tree.Spare...)
	because("it is inside a submodule", inSubmodules...)
	for _, change := range unsafe {
		if tree.Huge(change.Path) || tree.Odd(change.Path) != "" {
			because("it is too large for git, or git refuses it", change.Path)
		} else if !change.NewCommit {
			because("it holds a secret", change.Path)
		}
	}
	for _, path := range tree.Withheld {
		switch {
		case !slices.Contains(tree.Kept, path):
		case f.Plan().Files.Has(path):
			because("your plan lies there, and git does not track it", path)
		default:
			because("it looks like credentials", path)
		}
	}
	for _, change := range slices.Concat(changes, unsafe) {
		if strings.HasSuffix(change.Path, "/") {
			because("it is a git repository of its own", change.Path)
		}
		if err := f.keepCommit(ctx, tree, change); err != nil {
			return err
		}
	}
	aside, err := tree.PutAside(name, slices.Collect(maps.Keys(why)))
	if err != nil || len(aside) == 0 {
		return err
	}
	for i, path := range aside {
		aside[i] = path + " (" + why[path] + ")"
	}
	list := textutil.Line(strings.Join(aside, ", "), 1000)
	f.Tell(f.Key("aside", name, textutil.Digest(list)), "warning", tree.Owner,
		fmt.Sprintf("Not in git: %s. A copy is in %s", list, f.Aside(name)))
	return tree.Save()
}

func (f *Feature) keepCommit(ctx context.Context, tree *worktree.Tree, change git.Change) error {
	if !change.NewCommit {
		return nil
	}
	where, err := tree.KeepCommit(ctx, change.Path, len(f.NewScanner(tree).Added(ctx, change)) > 0)
	if err == nil && where != "" {
		f.Tell(f.Key("submodule", textutil.Digest(where)), "warning", tree.Owner, fmt.Sprintf(
			"The submodule %s is at a commit that no remote has; push that before the branch. It is saved as %s",
			change.Path, where))
	}
	return err
}

// namedButIgnored returns the files that a task names, or whose folder it names, and that git ignores or set-up copied.
func namedButIgnored(tree *worktree.Tree, named []string) []string {
	var paths []string
	for _, path := range slices.Concat(tree.Ignored, tree.Credentials()) {
		if slices.ContainsFunc(named, func(name string) bool { return strings.HasSuffix("/"+path, "/"+name) }) ||
			glob.MatchAny(named, strings.TrimSuffix(path, "/")) {
			paths = append(paths, path)
		}
	}
	if len(tree.Ignored) == 0 {
		return paths
	}
	for _, pattern := range named { // git lists an ignored folder, and not what is in it
		matches, _ := expand(os.DirFS(tree.Dir()), pattern, doublestar.WithNoFollow())
		for _, path := range matches {
			if worktree.Within(tree.Ignored, path) && !worktree.Within(paths, path) && !slices.Contains(paths, path+"/") {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
