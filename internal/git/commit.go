package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// Commit is a commit's identity, with its trailers.
type Commit struct {
	SHA     string
	Subject string
	// Merge says that it has several parents.
	Merge    bool
	Parents  []string
	trailers string
}

// Trailer returns the value of the commit's last trailer with this key, or "".
func (c Commit) Trailer(key string) string {
	value := ""
	for line := range strings.Lines(c.trailers) {
		if rest, ok := strings.CutPrefix(line, key+": "); ok {
			value = strings.TrimSpace(rest)
		}
	}
	return value
}

// Log returns the commits that the arguments select, oldest first.
func (r Repo) Log(ctx context.Context, selection ...string) ([]Commit, error) {
	args := append([]string{"log", "-z", "--reverse", "--topo-order", "--format=%H %P%n%s%n%(trailers:only,unfold)"},
		selection...)
	records, err := r.Paths(ctx, append(args, "--")...)
	commits := make([]Commit, 0, len(records))
	for _, record := range records {
		if fields := strings.SplitN(record, "\n", 3); len(fields) == 3 {
			ids := strings.Fields(fields[0])
			commits = append(commits, Commit{SHA: ids[0], Merge: len(ids) > 2, Parents: ids[1:], Subject: fields[1],
				trailers: fields[2]})
		}
	}
	return commits, err
}

// Tree builds a tree from a commit's and the edits that edit makes to an index of its own, so that no worktree's
// index changes. An empty base is the empty tree.
func (r Repo) Tree(ctx context.Context, base string, edit func(scratch Repo) error) (string, error) {
	dir, err := os.MkdirTemp("", "pawl-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	scratch := r.With("GIT_INDEX_FILE=" + filepath.Join(dir, "index"))
	if base == "" {
		base = "--empty"
	}
	if err := scratch.Do(ctx, "read-tree", base); err != nil {
		return "", err
	}
	if err := edit(scratch); err != nil {
		return "", err
	}
	return scratch.Run(ctx, "write-tree")
}

// CommitTree makes a commit that no ref points at yet. An empty parent makes a root.
func (r Repo) CommitTree(ctx context.Context, tree, parent, message string, options ...string) (string, error) {
	args := append([]string{"commit-tree", tree}, options...)
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return r.Feed(ctx, message, args...)
}

// BranchCommit is CommitTree for a commit that is bound for a branch: it signs where `git commit` would.
func (r Repo) BranchCommit(ctx context.Context, tree, parent, message string) (string, error) {
	if r.Settings(ctx).Signs {
		return r.CommitTree(ctx, tree, parent, message, "-S")
	}
	return r.CommitTree(ctx, tree, parent, message)
}

// Blob stores content as git would store it at path, line-end and other filters applied, and returns its id.
func (r Repo) Blob(ctx context.Context, path string, content []byte) (string, error) {
	return r.Feed(ctx, string(content), "hash-object", "-w", "--stdin", "--path", path)
}

// BlobAt returns the id of what a commit has at path, or "".
func (r Repo) BlobAt(ctx context.Context, commit, path string) (string, error) {
	out, err := r.Run(ctx, "rev-parse", "--quiet", "--verify", commit+":"+path)
	if no(err) {
		return "", nil
	}
	return out, err
}
