package workspace

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// Scanner finds the secrets that a task has put in a worktree's files.
type Scanner struct {
	tree   *worktree.Tree
	values []string
	// inRepo remembers which values the repository has already, such as a development password.
	inRepo map[string]bool
}

// NewScanner looks for the user's secrets, and for more values.
func (f *Feature) NewScanner(tree *worktree.Tree, more ...string) *Scanner {
	return &Scanner{tree: tree, values: slices.Concat(f.Secrets, more), inRepo: map[string]bool{}}
}

// Added returns the secrets in a changed file, its name or a submodule's commits, that were not there before.
func (s *Scanner) Added(ctx context.Context, change git.Change) []string {
	if len(s.values) == 0 {
		return nil
	}
	finder, path := secret.NewFinder(s.values), change.Path
	if change.NewCommit { // a submodule that cannot be read has nothing to fetch either
		_ = s.tree.Git.In(filepath.Join(s.tree.Dir(), path)).Stream(ctx, finder, "log", "--patch", "--text", "HEAD", "--not",
			"--remotes")
	}
	if !s.tree.Holds(path) {
		return nil
	}
	target, _ := os.Readlink(filepath.Join(s.tree.Dir(), path))
	_, _ = io.WriteString(finder, path+"|"+target+"|") // a Finder cannot fail
	if file := s.tree.OpenOwn(path); file != nil {
		_, _ = io.Copy(finder, file) // what cannot be read cannot be staged either
		_ = file.Close()
	}
	found := slices.DeleteFunc(finder.Found, func(value string) bool { return s.repoHas(ctx, value) })
	if len(found) == 0 {
		return nil
	}
	before := secret.NewFinder(found)
	_ = s.tree.Git.Stream(ctx, before, "cat-file", "--filters", s.tree.Base+":"+path) // the file may be new
	return slices.DeleteFunc(found, func(value string) bool { return slices.Contains(before.Found, value) })
}

func (s *Scanner) repoHas(ctx context.Context, value string) bool {
	if _, known := s.inRepo[value]; !known {
		_, err := s.tree.Git.Feed(ctx, strings.Join(secret.Spellings(value), "\n"), "grep", "--quiet", "--fixed-strings",
			"-f", "-", s.tree.Base)
		s.inRepo[value] = err == nil
	}
	return s.inRepo[value]
}

// withoutSecrets takes the secrets out of work that is to be saved. It returns the changes that git may now have, and
// those that it may not.
func (f *Feature) withoutSecrets(ctx context.Context, tree *worktree.Tree, changes []git.Change) (safe, unsafe []git.Change, err error) {
	scan := f.NewScanner(tree)
	for _, change := range changes {
		found := scan.Added(ctx, change)
		if len(found) > 0 {
			if err := secret.Remove(filepath.Join(tree.Dir(), change.Path), found); err != nil {
				return nil, nil, err
			}
			f.Tell(f.Key(tree.Owner, "secret", textutil.Digest(change.Path)), "warning", tree.Owner,
				change.Path+" held the value of a secret environment variable, which is left out of the saved work")
			found = scan.Added(ctx, change)
		}
		if len(found) == 0 {
			safe = append(safe, change)
		} else {
			unsafe = append(unsafe, change)
		}
	}
	return safe, unsafe, nil
}

// SafeSnapshot returns a tree of the changes, less the files with secrets, which must not get into git's objects.
func (f *Feature) SafeSnapshot(ctx context.Context, tree *worktree.Tree, changes []git.Change) (string, error) {
	scan := f.NewScanner(tree)
	return tree.Snapshot(ctx, slices.DeleteFunc(slices.Clone(changes), func(change git.Change) bool {
		return change.Untracked && worktree.Sensitive(change.Path) || tree.Huge(change.Path) || len(scan.Added(ctx, change)) > 0
	}))
}
