package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
)

// This file undoes what an agent's own use of git would do to the work of others.

// comeBack puts HEAD and the index back at Base, and leaves the agent's own changes in the files.
func (t *Tree) comeBack(ctx context.Context, status git.Status) error {
	merging, err := t.Git.Resolve(ctx, "MERGE_HEAD")
	if err != nil {
		return err
	}
	if err := t.noteStaged(ctx, status); err != nil {
		return err
	}
	switch {
	case status.Head == "" || status.Head == t.Base && merging == "":
	case status.Branch == t.folder.Branch():
		err = t.freeBranch(ctx, status.Head)
	default:
		err = t.keepOwnChanges(ctx, status, merging)
	}
	if err != nil {
		return err
	}
	if err := t.Git.Do(ctx, "update-ref", "--no-deref", "HEAD", t.Base); err != nil {
		return err
	}
	return t.Git.Do(ctx, "reset", "--quiet")
}

// noteStaged keeps what only the index knows: modes, and ignored files that were added on purpose.
func (t *Tree) noteStaged(ctx context.Context, status git.Status) error {
	records, err := t.Git.Paths(ctx, "diff-index", "-z", "--cached", "--no-renames", t.Base)
	known, added, touched := len(t.Modes)+len(t.Forced), map[string]bool{}, Paths(status.Changes)
	for pair := range slices.Chunk(records, 2) {
		if modes := strings.Fields(pair[0][1:]); len(pair) == 2 && len(modes) > 1 {
			t.noteMode(pair[1], modes[1], modes[0])
			added[pair[1]], touched = strings.HasSuffix(pair[0], "A"), append(touched, pair[1])
		}
	}
	// A file that is ignored only since it was added is meant to be left out.
	if len(added) > 0 && !slices.ContainsFunc(touched, func(path string) bool { return filepath.Base(path) == ".gitignore" }) {
		ignored, _ := t.Git.Paths(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
		ignored = slices.DeleteFunc(ignored, func(path string) bool { return !added[path] })
		t.Forced = slices.Compact(slices.Sorted(slices.Values(append(ignored, t.Forced...))))
	}
	if err != nil || len(t.Modes)+len(t.Forced) == known {
		return err
	}
	return t.Save()
}

// keepOwnChanges is for a HEAD that has gained others' commits, by a rebase or a merge, or has lost earlier tasks'.
func (t *Tree) keepOwnChanges(ctx context.Context, status git.Status, merging string) error {
	foreign, err := t.foreign(ctx, status.Head, merging)
	if err != nil {
		return err
	}
	fork, _ := t.Git.Run(ctx, "merge-base", status.Head, t.Base)
	behind := fork != "" && fork != t.Base
	if !behind && len(foreign) == 0 {
		return nil
	}
	if err := t.Stage(ctx, t.Git, t.fit(slices.DeleteFunc(status.Changes, t.noWork))); err != nil {
		return err
	}
	tree, err := t.Git.Run(ctx, "write-tree")
	if err != nil {
		return err
	}
	// Each step takes the files from one commit's to another's.
	var steps [][2]string
	for _, tip := range foreign {
		if shared, _ := t.Git.Run(ctx, "merge-base", tip, t.Base); shared != "" {
			steps = append(steps, [2]string{tip, shared})
		}
	}
	if behind { // as edits on Base, the files of an older commit would revert earlier tasks
		steps = append(steps, [2]string{fork, t.Base})
	}
	for _, step := range steps {
		if tree, err = t.carry(ctx, tree, step[0], step[1]); err != nil {
			return err
		}
	}
	return t.Save()
}

// carry makes the changes between two commits in the worktree, whose files are tree, and returns what they are then.
func (t *Tree) carry(ctx context.Context, tree, from, to string) (string, error) {
	edits, err := t.Git.CommitTree(ctx, tree, t.Base, "Edits")
	if err != nil {
		return "", err
	}
	change, err := t.Git.CommitTree(ctx, to+"^{tree}", from, "The way back")
	if err != nil {
		return "", err
	}
	// With HEAD on Base, a kill from here on finds nothing foreign to take out twice.
	if err := errors.Join(t.Git.Do(ctx, "update-ref", "--no-deref", "HEAD", edits), t.Git.Do(ctx, "reset", "--quiet")); err != nil {
		return "", err
	}
	conflicts, err := t.Conflicted(ctx, t.Git.Do(ctx, "cherry-pick", "--no-commit", change))
	if err != nil {
		return "", err
	}
	t.Conflicts = append(t.Conflicts, conflicts...)
	if err := t.Stage(ctx, t.Git, conflicts); err != nil {
		return "", err
	}
	return t.Git.Run(ctx, "write-tree")
}

// foreign returns the latest commits since Base that are not the agent's: those of the shared branches, and those
// from before the task.
func (t *Tree) foreign(ctx context.Context, head, merging string) ([]string, error) {
	if len(t.Shares) == 0 || t.Since.IsZero() {
		return nil, nil
	}
	since := slices.DeleteFunc([]string{head, merging, "^" + t.Base}, func(rev string) bool { return rev == "" })
	all, err := t.Git.Run(ctx, slices.Concat([]string{"rev-list", "--timestamp"}, since, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	unshared, err := t.Git.Run(ctx, slices.Concat([]string{"rev-list", "--ignore-missing"}, since, []string{"--not", "--remotes"}, t.Shares, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	own := t.OwnCommits(ctx)
	var others []string
	for line := range strings.Lines(all) {
		stamp, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		made, _ := strconv.ParseInt(stamp, 10, 64)
		if !own[commit] && (!strings.Contains(unshared, commit) || made < t.Since.Unix() && len(own) > 0) {
			others = append(others, commit)
		}
	}
	if len(others) == 0 {
		return nil, nil
	}
	tips, err := t.Git.Run(ctx, append([]string{"merge-base", "--independent"}, others[:min(len(others), 200)]...)...)
	return strings.Fields(tips), err
}

// makesCommit matches the lines of a reflog for commands that make a commit, and do not just move to one.
var makesCommit = regexp.MustCompile(`(?m)^(\w+) (?:commit|cherry-pick|revert|am|[^\n]*\((?:pick|reword|squash|fixup|continue|merge)\):|` +
	`(?:merge|pull)[^\n]*: Merge made)`)

// OwnCommits returns those that were made in this worktree.
func (t *Tree) OwnCommits(ctx context.Context) map[string]bool {
	log, _ := t.Git.Run(ctx, "log", "--walk-reflogs", "--max-count=1000", "--format=%H %gs", "HEAD", "--") // there may be none
	own := map[string]bool{}
	for _, found := range makesCommit.FindAllStringSubmatch(log, -1) {
		own[found[1]] = true
	}
	return own
}

// freeBranch takes the unchecked commits that were made in this worktree off the feature's branch.
func (t *Tree) freeBranch(ctx context.Context, head string) error {
	commits, err := t.Git.Log(ctx, t.Base+".."+head)
	if err != nil {
		return err
	}
	for _, commit := range commits {
		if commit.Trailer(store.TrailerFeature) == t.folder.Name {
			t.Base = commit.SHA // what landed meanwhile is in the files too
		}
	}
	return errors.Join(t.Save(), t.Git.Do(ctx, "update-ref", t.folder.BranchRef(), t.Base, head))
}

// Unstash brings back what the agent has stashed since the stash's top was this commit. All worktrees share one stash, so
// an entry counts as this one's only if it was made here for certain.
func (t *Tree) Unstash(ctx context.Context, before string) error {
	list, err := t.Git.Run(ctx, "log", "--walk-reflogs", "--format=%H %P%x00%gs", "refs/stash", "--")
	if err != nil {
		return nil //nolint:nilerr // there is no stash
	}
	branch, _ := t.Git.Branch(ctx)
	own, dropped := t.OwnCommits(ctx), 0
	for i, line := range strings.Split(list, "\n") {
		ids, subject, _ := strings.Cut(line, "\x00")
		commits := strings.Fields(ids)
		if len(commits) < 2 || commits[0] == before {
			break
		}
		detached := strings.Contains(subject, "n (no branch):")
		here := own[commits[1]] || branch != "" && strings.Contains(subject, "n "+branch+":") ||
			detached && commits[1] == t.Base && !t.othersMayHaveStashed(ctx)
		if !here {
			if detached && commits[1] == t.Base {
				t.Notices = append(t.Notices, fmt.Sprintf("An agent left work in the stash, and pawl cannot tell which: `git stash show -p %.10s`", commits[0]))
			}
			continue
		}
		if err := t.Git.Do(ctx, "update-ref", t.folder.SavedRef(commits[0]), commits[0]); err != nil {
			return err
		}
		conflicts, err := t.Conflicted(ctx, t.Git.Do(ctx, "stash", "apply", "--quiet", commits[0]))
		t.Conflicts = append(t.Conflicts, conflicts...)
		if err != nil {
			t.Notices = append(t.Notices, "What the agent stashed does not fit its later edits. It is saved as "+t.folder.SavedRef(commits[0]))
		}
		entry := fmt.Sprintf("stash@{%d}", i-dropped)
		if now, _ := t.Git.Resolve(ctx, entry); now == commits[0] && t.Git.Do(ctx, "stash", "drop", "--quiet", entry) == nil {
			dropped++
		}
	}
	return t.Save()
}

// othersMayHaveStashed reports whether another worktree is at the same commit, and has been reset since this one's
// task began, as a stash does.
func (t *Tree) othersMayHaveStashed(ctx context.Context) bool {
	entries, _ := os.ReadDir(filepath.Dir(t.GitDir))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		dir := filepath.Join(filepath.Dir(t.GitDir), entry.Name())
		reset, _ := os.Stat(filepath.Join(dir, "ORIG_HEAD"))
		if dir == t.GitDir || (reset == nil || reset.ModTime().Before(t.Since)) && !Present(filepath.Join(dir, "reftable")) {
			return false
		}
		head, _ := t.Shared.Point(ctx, "worktrees/"+entry.Name()+"/HEAD")
		return head == t.Base
	})
}
