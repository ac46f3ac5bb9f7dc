package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/google/renameio/v2"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/glob"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// SetUp makes a worktree usable: `copy` and `setup`, whenever what they depend on has changed. Its jobs go in dir.
// A command that fails is a Halt.
func (f *Feature) SetUp(ctx context.Context, tree *worktree.Tree, actor Actor, dir string) error {
	for _, path := range tree.Unfilled {
		f.Tell(f.Key("unfilled", textutil.Digest(path)), "warning", "", "The submodule "+path+" is not in your checkout and cannot be "+
			"fetched, so the work goes on without it.")
	}
	if err := f.link(tree); err != nil {
		return err
	}
	if err := f.runSetUp(ctx, tree, actor, dir); err != nil {
		return err
	}
	if err := f.BringHooks(ctx, tree); err != nil {
		return err
	}
	return f.afterCheckout(ctx, tree, actor, filepath.Join(dir, "post-checkout"))
}

// link has the checkout's links and dependencies lead to the same files from a worktree.
func (f *Feature) link(tree *worktree.Tree) error {
	for _, name := range f.Spec.Beside {
		target, link := filepath.Join(filepath.Dir(f.Spec.Repo), name), filepath.Join(f.Worktrees(), name)
		if now, _ := os.Readlink(link); now != target {
			if err := renameio.Symlink(target, link); err != nil {
				return err
			}
		}
	}
	missing := slices.DeleteFunc(slices.Clone(f.Spec.Linked), func(path string) bool {
		return tree.Holds(path) || slices.Contains(f.Spec.Brought, path) || glob.MatchAny(f.Spec.Settings.Copy, path)
	})
	if len(missing) == 0 {
		return nil
	}
	tree.Keep(missing...)
	failures := []error{tree.Save()}
	for _, path := range missing {
		failures = append(failures, tree.Link(filepath.Join(f.Spec.Repo, path), path))
	}
	return errors.Join(failures...)
}

func (f *Feature) runSetUp(ctx context.Context, tree *worktree.Tree, actor Actor, dir string) error {
	steps, err := f.steps(ctx, tree)
	if err != nil {
		return err
	}
	copies, stamp, err := f.copies()
	if err != nil || len(steps)+len(copies) == 0 {
		return err
	}
	stamp = textutil.Digest(stamp, check.Stamp(tree.Dir(), steps))
	if stamp == tree.Stamp {
		return nil
	}
	if err := f.copyInto(ctx, tree, copies); err != nil {
		return err
	}
	commands := make([]check.Check, len(steps))
	for i, step := range steps {
		commands[i] = check.Check{Run: step.Run, Dir: step.Dir}
		f.Show(tree.Name, actor.Task, "setting up: "+f.Brief(step.Run))
	}
	results, refusal, err := f.runChecks(ctx, tree, actor, check.Request{Dir: dir, Checks: commands}, slices.Clip)
	if err != nil {
		return err
	}
	if refusal != nil {
		return &Halt{Cause: HaltSandbox, Text: f.Mask(fmt.Sprintf("the set-up command `%s` failed: %s", FirstRed(results).Check, refusal))}
	}
	if red := FirstRed(results); red != nil {
		return &Halt{Cause: HaltSetup, Text: f.Mask(fmt.Sprintf("the set-up command `%s` failed (%s); fix it, or set "+
			"`setup` in pawl.yaml\n%s", red.Check, red.Detail, red.Excerpt))}
	}
	if err := keepWhatWasMade(ctx, tree); err != nil {
		return err
	}
	tree.Stamp = stamp
	return tree.Save()
}

// keepWhatWasMade has the files that set-up made left alone. What it did to tracked ones, such as a lock file, is not
// the task's work either.
func keepWhatWasMade(ctx context.Context, tree *worktree.Tree) error {
	made, err := tree.Untracked(ctx)
	if err != nil {
		return err
	}
	tree.Keep(made...)
	tree.KeepLocks(check.LockFiles(made))
	return tree.Git.Do(ctx, "reset", "--quiet", "--hard")
}

func (f *Feature) steps(ctx context.Context, tree *worktree.Tree) ([]check.Step, error) {
	settings := f.Spec.Settings
	if !f.Journal.Marked(store.LocksChanged) && !settings.AutoCheck || settings.SetupGiven && settings.Setup == "" {
		return f.Spec.Setup, nil
	}
	files, err := tree.Git.Paths(ctx, "ls-files", "-z")
	if settings.SetupGiven {
		return []check.Step{{Run: settings.Setup, Locks: check.LockFiles(files)}}, err
	}
	return check.DetectSetup(tree.Dir(), files), err
}

// expand lists what a pattern names, as internal/glob reads it, but that one such as *.env is looked for in the root
// alone: at any depth, each step would walk the whole checkout with its dependencies.
func expand(root fs.FS, pattern string, options ...doublestar.GlobOption) ([]string, error) {
	pattern = strings.TrimPrefix(filepath.Clean(pattern), "/")
	if _, err := fs.Stat(root, pattern); err == nil { // a real name may look like a pattern
		return []string{pattern}, nil
	}
	return doublestar.Glob(root, pattern, options...)
}

// copies returns the checkout's files that `copy` names, and a stamp that changes when they do.
func (f *Feature) copies() (files []string, stamp string, err error) {
	checkout := os.DirFS(f.Spec.Repo)
	var parts []string
	add := func(path string) {
		if info, _ := fs.Stat(checkout, path); info != nil {
			files, parts = append(files, path), append(parts, path, strconv.FormatInt(info.ModTime().UnixNano(), 10))
		}
	}
	for _, path := range f.Spec.Brought {
		add(path)
	}
	for _, pattern := range f.Spec.Settings.Copy {
		matches, err := expand(checkout, pattern)
		if err != nil {
			return nil, "", fmt.Errorf("copy: %q: %w", pattern, err)
		}
		for _, match := range matches {
			err := fs.WalkDir(checkout, match, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					add(path)
				}
				return err
			})
			if err != nil {
				return nil, "", err
			}
		}
	}
	return files, textutil.Digest(parts...), nil
}

func (f *Feature) copyInto(ctx context.Context, tree *worktree.Tree, files []string) error {
	if len(files) == 0 {
		return nil
	}
	tracked, err := tree.Git.Paths(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	for _, file := range files {
		if _, isTracked := slices.BinarySearch(tracked, file); isTracked {
			continue
		}
		// A link stays one if it leads to something that the worktree has too, or to a folder.
		source := filepath.Join(f.Spec.Repo, file)
		if target, _ := f.Spec.InRepo(disk.Real(source)); target != file && !slices.Contains(tracked, target) && !slices.Contains(files, target) {
			if info, err := os.Stat(source); err == nil && !info.IsDir() {
				source = disk.Real(source)
			}
		}
		if err := tree.CopyIn(source, file); err != nil {
			return err
		}
		tree.Copied(file) // ignored or not, since an agent may rewrite .gitignore
	}
	return nil
}

// copiedSecrets returns the secrets in the files of credentials that `copy` puts within an agent's reach.
func copiedSecrets(spec *store.Spec) []string {
	var variables []string
	checkout := os.DirFS(spec.Repo)
	for _, pattern := range slices.Concat(spec.Settings.Copy, slices.DeleteFunc(slices.Clone(spec.Brought), func(path string) bool { return !worktree.Sensitive(path) })) {
		matches, _ := expand(checkout, pattern)
		for _, match := range slices.DeleteFunc(matches, func(path string) bool { return !worktree.Sensitive(path) }) {
			text, _ := fs.ReadFile(checkout, match)
			for line := range strings.Lines(string(text)) {
				name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
				variables = append(variables, strings.TrimSpace(name)+"="+strings.Trim(value, ` "'`))
			}
		}
	}
	return secret.Values(variables)
}
