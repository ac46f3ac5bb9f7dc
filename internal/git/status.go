package git

import (
	"context"
	"strings"
)

// Change is a path that differs from HEAD.
type Change struct {
	Path      string
	Untracked bool
	// InSubmodule says that files inside this submodule were edited, which no commit here can hold.
	InSubmodule bool
	// NewCommit says that this submodule is at another commit.
	NewCommit bool
	// Blob is the file's in HEAD, if only its content may have changed.
	Blob string
}

// Status is a worktree's state.
type Status struct {
	Head string
	// Staged says that the index differs from HEAD.
	Staged  bool
	Changes []Change
	// Branch is the one that is checked out, and Ignored the paths that an ignore rule matches.
	Branch  string
	Ignored []string
}

// Status reads the worktree's state in one pass.
func (r Repo) Status(ctx context.Context) (Status, error) {
	records, err := r.Paths(ctx, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames",
		"--untracked-files=all", "--ignored=matching", "--ignore-submodules=untracked")
	var status Status
	for _, record := range records {
		switch record[0] {
		case '#':
			if head, ok := strings.CutPrefix(record, "# branch.oid "); ok && head != "(initial)" {
				status.Head = head
			}
			if name, ok := strings.CutPrefix(record, "# branch.head "); ok && name != "(detached)" {
				status.Branch = name
			}
		case '!':
			status.Ignored = append(status.Ignored, record[2:])
		case '?':
			status.Changes = append(status.Changes, Change{Path: record[2:], Untracked: true})
		case '1', 'u':
			count := 9
			if record[0] == 'u' {
				count = 11
			}
			fields := strings.SplitN(record, " ", count)
			status.Staged = status.Staged || fields[1][0] != '.'
			change := Change{Path: fields[count-1], NewCommit: fields[2][1] == 'C', InSubmodule: fields[2][2] == 'M'}
			if fields[1] == ".M" && fields[3] == fields[5] {
				change.Blob = fields[6]
			}
			status.Changes = append(status.Changes, change)
		}
	}
	return status, err
}

// Stage puts exactly these paths in the index as they are in the worktree, be they new, changed or gone.
func (r Repo) Stage(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := r.Feed(ctx, nulSeparated(paths), "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	return err
}

// Unstage takes these paths out of the index, whatever the worktree has.
func (r Repo) Unstage(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := r.Feed(ctx, nulSeparated(paths), "update-index", "--force-remove", "-z", "--stdin")
	return err
}

// Restore sets these paths to what a commit has, in the index and the worktree.
func (r Repo) Restore(ctx context.Context, commit string, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := r.Feed(ctx, nulSeparated(paths), "checkout", "--quiet", commit, "--pathspec-from-file=-",
		"--pathspec-file-nul")
	return err
}

// Changed returns the paths that differ between two commits or trees.
func (r Repo) Changed(ctx context.Context, from, to string) ([]string, error) {
	return r.Paths(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to)
}

func nulSeparated(paths []string) string { return strings.Join(paths, "\x00") + "\x00" }

// Entries returns the index: each path's mode and object, with a space between.
func (r Repo) Entries(ctx context.Context) (map[string]string, error) {
	records, err := r.Paths(ctx, "ls-files", "-z", "--stage")
	entries := make(map[string]string, len(records))
	for _, record := range records {
		about, path, _ := strings.Cut(record, "\t")
		entries[path] = about[:strings.LastIndexByte(about, ' ')]
	}
	return entries, err
}
