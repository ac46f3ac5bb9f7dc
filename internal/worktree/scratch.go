package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/otiai10/copy"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
)

// A scratch repository stands in for the user's while a hook runs. It reads as the user's does, with the feature's
// branch checked out, and whatever is written to it is thrown away. So a hook can stage, stash and set options, and
// needs no right to the user's refs or settings.

// Scratch is its folder. That lies in the git folder, so that the user's `includeIf "gitdir:..."` applies.
func (t *Tree) Scratch() string { return filepath.Join(t.GitDir, "pawl-scratch") }

// Common is the git folder that the worktree shares with the user's checkout.
func (t *Tree) Common() string { return filepath.Dir(filepath.Dir(t.GitDir)) }

// notShared matches the entries of a git folder that hold one checkout's state, or that the scratch has its own of.
var notShared = regexp.MustCompile(`^([A-Z_]+|index|config(\.worktree)?|objects|refs|packed-refs|reftable|logs|worktrees|modules|` +
	`hooks|info|pawl|branches|description|rebase-.*|sequencer|rr-cache|sharedindex\..*|.*\.(lock|pid|log))$`)

// refsLife is how long the list of the user's refs is used again.
const refsLife = time.Minute

// MakeScratch makes the scratch repository anew, with the worktree's commit and index.
func (t *Tree) MakeScratch(ctx context.Context) error {
	head, err := t.Head(ctx)
	if err != nil {
		return err
	}
	files, err := t.scratchRefs(ctx)
	if err != nil {
		return err
	}
	format := "\trepositoryformatversion = 0\n"
	if len(head) > 40 {
		format = "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
	}
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(filepath.Join(t.Common(), "config"))
	files["config"] = "[include]\n\tpath = \"" + quoted + "\"\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n" +
		"[core]\n\tbare = false\n\tfsmonitor = false\n\tsparseCheckout = false\n" + format
	files["HEAD"], files[t.folder.BranchRef()] = "ref: "+t.folder.BranchRef()+"\n", head+"\n"
	files["objects/info/alternates"] = "../../../../objects\n"
	failures := []error{disk.RemoveAll(t.Scratch())}
	for name, text := range files {
		path := filepath.Join(t.Scratch(), name)
		failures = append(failures, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
	}
	// The index keeps its date, by which git tells the files that it must read again.
	failures = append(failures, copy.Copy(filepath.Join(t.GitDir, "index"), filepath.Join(t.Scratch(), "index"),
		copy.Options{PreserveTimes: true}))
	for _, name := range []string{"hooks", "info"} { // set-up commands write these
		_ = copy.Copy(disk.Real(filepath.Join(t.Common(), name)), filepath.Join(t.Scratch(), name), copy.Options{
			OnSymlink: func(string) copy.SymlinkAction { return copy.Deep }, OnError: func(_, _ string, _ error) error { return nil },
			Skip: func(_ os.FileInfo, from, _ string) (bool, error) { return strings.HasSuffix(from, ".sample"), nil }})
	}
	for _, dir := range []string{t.Common(), t.GitDir} {
		entries, err := os.ReadDir(dir)
		failures = append(failures, err)
		for _, entry := range entries {
			name := entry.Name()
			if dir == t.Common() && !notShared.MatchString(name) || dir == t.GitDir && strings.HasPrefix(name, "sharedindex.") {
				failures = append(failures, os.Symlink(filepath.Join(dir, name), filepath.Join(t.Scratch(), name)))
			}
		}
	}
	return errors.Join(failures...)
}

// scratchRefs returns the files that hold the user's branches and tags.
func (t *Tree) scratchRefs(ctx context.Context) (map[string]string, error) {
	path := filepath.Join(t.GitDir, "pawl-refs")
	list, _ := os.ReadFile(path)
	if info, err := os.Stat(path); err != nil || time.Since(info.ModTime()).Abs() > refsLife || !strings.HasSuffix(string(list), "\n") {
		out, err := t.Shared.Run(ctx, "for-each-ref", "--format=%(objectname) %(refname) %(symref)", "refs/heads", "refs/tags", "refs/remotes")
		if err != nil {
			return nil, err
		}
		list = []byte(out + "\n")
		_ = os.WriteFile(path, list, 0o644) // it only saves time
	}
	files := map[string]string{}
	var packed strings.Builder
	for line := range strings.Lines(string(list)) {
		switch fields := strings.Fields(line); len(fields) {
		case 2:
			fmt.Fprintln(&packed, fields[0], fields[1])
		case 3:
			files[fields[1]] = "ref: " + fields[2] + "\n"
		}
	}
	files["packed-refs"] = packed.String()
	return files, nil
}

// UseScratch has git in the worktree use the scratch repository, until Relink. With a link, and not a file, a
// script finds `.git/hooks` too.
func (t *Tree) UseScratch() error {
	link := filepath.Join(t.Dir(), ".git")
	return errors.Join(disk.RemoveAll(link), os.Symlink(t.Scratch(), link))
}

// Relink has git in the worktree use the user's repository, whatever has become of its .git.
func (t *Tree) Relink() error {
	failures := []error{t.restoreLink(".git", "gitdir: "+t.GitDir+"\n")}
	for path, text := range t.Links {
		if !t.Taken() { // a person may fill a submodule
			failures = append(failures, t.restoreLink(filepath.Join(path, ".git"), text))
		}
	}
	return errors.Join(failures...)
}

// StagedInScratch returns the files that were staged in the scratch repository, and those that were taken out there.
// It leaves out what is no task's work.
func (t *Tree) StagedInScratch(ctx context.Context) (changed []git.Change, dropped []string, err error) {
	index := filepath.Join(t.Scratch(), "index")
	if info, err := os.Lstat(index); err != nil || !info.Mode().IsRegular() {
		return nil, nil, nil //nolint:nilerr // nothing is staged there
	}
	ours, err := t.Git.Entries(ctx)
	if err != nil {
		return nil, nil, err
	}
	theirs, err := t.Git.With("GIT_INDEX_FILE=" + index).Entries(ctx)
	if err != nil {
		return nil, nil, nil //nolint:nilerr // the same
	}
	for path, entry := range theirs {
		change := git.Change{Path: path, Untracked: ours[path] == ""}
		// A folder would become a submodule, whose settings git obeys.
		if ours[path] != entry && t.Holds(path) && !t.isFolder(path) && !t.noWork(change) {
			changed = append(changed, change)
			t.noteMode(path, entry, ours[path])
		}
	}
	for path := range ours {
		if theirs[path] == "" {
			dropped = append(dropped, path)
		}
	}
	return changed, dropped, nil
}

// ClearScratchLocks removes what a killed hook's git has left.
func (t *Tree) ClearScratchLocks() {
	_ = filepath.WalkDir(t.Scratch(), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".lock") {
			_ = os.Remove(path)
		}
		return nil
	})
}

// EditedSinceStaging reports whether a tracked or staged file differs from the index.
func (t *Tree) EditedSinceStaging(ctx context.Context) (bool, error) {
	if err := t.Reclaim(); err != nil {
		return false, err
	}
	edited, err := t.Git.Run(ctx, "diff", "--name-only", "--no-ext-diff", "--ignore-submodules")
	return edited != "", err
}
