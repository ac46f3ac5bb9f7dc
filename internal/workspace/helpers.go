package workspace

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/worktree"
)

// This file gives hooks the helpers that they have in the user's checkout, and notices when one is missing.

// missing matches a complaint of a missing program or module, with its name.
var missing = regexp.MustCompile(`(?m)(?:^\S+: (?:line )?\d+: ([^:\n]+): (?:command )?not found$|([^\s:]+): command not found$|` +
	"Executable `([^`]+)` not found|^`(pre-commit)` not found|" + `^env: \W?([\w.-]+)\W?: No such file|(/dev/tty): |` +
	`No module named '?([\w.]+)|Cannot find module '([^'\n]+)')`)

// lacksMeans reports whether a hook could not do its work, for a reason that the task's changes have no part in.
func lacksMeans(ctx context.Context, tree *worktree.Tree, result *HookResult) bool {
	found := missing.FindStringSubmatch(result.Output)
	if found == nil {
		return result.Code == 127
	}
	name := filepath.Base(strings.Join(found[1:], ""))
	diff := []string{"diff", "--cached", "--name-only", "--no-renames", "--no-textconv"}
	changed, _ := tree.Git.Run(ctx, diff...)
	naming, _ := tree.Git.Run(ctx, append(diff, "-S"+name)...)
	return found[6] != "" || naming == "" && !strings.Contains(changed, name) && !strings.Contains(changed, strings.ReplaceAll(name, ".", "/"))
}

// BringHooks copies the hooks and helpers that lie among the checkout's files but not in git, as husky's do. It also
// takes back an agent's edits to them, which no diff would show.
func (f *Feature) BringHooks(ctx context.Context, tree *worktree.Tree) error {
	places := []string{strings.TrimSuffix(tree.OwnHooks(), "/_")}
	if places[0] == "" {
		places = f.namedScripts(tree.Hooks)
	} else { // as the user has them: an agent could name any file in its own
		places = append(places, f.namedScripts(filepath.Join(f.Spec.Repo, places[0]))...)
	}
	if len(places) == 0 {
		return nil
	}
	files, err := f.Repo.Paths(ctx, append([]string{"ls-files", "-z", "--others", "--"}, places...)...)
	if err != nil || len(files) == 0 {
		return err
	}
	tracked, err := tree.Git.Paths(ctx, append([]string{"ls-tree", "-r", "-z", "--name-only", "HEAD", "--"}, places...)...)
	failures := []error{err}
	for _, file := range files {
		source := filepath.Join(f.Spec.Repo, file)
		theirs, _ := os.ReadFile(source)
		ours, found := tree.Read(file)
		if slices.Contains(places, file) && tree.Holds(file) && !slices.Contains(tree.Kept, file) { // set-up has made its own
			continue
		}
		if !slices.Contains(tracked, file) && (!found || !bytes.Equal(ours, theirs)) {
			tree.Keep(file)
			failures = append(failures, tree.Save(), tree.CopyIn(disk.Real(source), file))
		}
	}
	return errors.Join(failures...)
}

var (
	pathWord = regexp.MustCompile(`[\w./-]*[./][\w./-]+`)
	script   = regexp.MustCompile(`\.(sh|bash|py|[cm]?js|rb|pl)$`)
	// installed matches what only works with all that is around it.
	installed = regexp.MustCompile(`(^|/)(\.git|node_modules|\.?venv)/`)
)

// namedScripts lists the checkout's scripts and programs that the hooks in a folder name.
func (f *Feature) namedScripts(folder string) (files []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != "" {
			continue
		}
		text, _ := disk.ReadText(filepath.Join(folder, entry.Name()), 1)
		for _, word := range pathWord.FindAllString(text, 1000) {
			file := filepath.Clean(strings.TrimPrefix(word, "/")) // as after $(git rev-parse --show-toplevel)
			info, err := os.Lstat(filepath.Join(f.Spec.Repo, file))
			if err == nil && filepath.IsLocal(file) && info.Mode().IsRegular() && !worktree.Sensitive(file) && !installed.MatchString(file) &&
				(info.Mode()&0o100 != 0 || script.MatchString(file)) {
				files = append(files, file)
			}
		}
	}
	return files
}
