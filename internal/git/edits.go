package git

import (
	"context"
	"strings"
)

// Edit is a change to one file, as the ids of its blobs. A side on which the file is missing is "".
type Edit struct {
	Path   string `json:"path"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// Edits returns what each of these commits changed from its first parent, by the commit's id.
func (r Repo) Edits(ctx context.Context, commits []string) (map[string][]Edit, error) {
	edits := map[string][]Edit{}
	if len(commits) == 0 {
		return edits, nil
	}
	out, err := r.Feed(ctx, strings.Join(commits, "\n")+"\n", "log", "--no-walk=unsorted", "--ignore-missing", "--stdin",
		"-z", "--raw", "--no-abbrev", "--no-renames", "--no-relative", "--diff-merges=first-parent", "--format=%H")
	blob := func(id string) string {
		if strings.Trim(id, "0") == "" {
			return ""
		}
		return id
	}
	commit, records := "", strings.Split(out, "\x00")
	for i := 0; i+1 < len(records); i++ {
		if fields := strings.Fields(records[i]); len(fields) == 5 {
			i++
			edits[commit] = append(edits[commit], Edit{Path: records[i], Before: blob(fields[2]), After: blob(fields[3])})
		} else if len(fields) == 1 {
			commit = fields[0]
		}
	}
	return edits, err
}

// Text returns a blob as a checkout would have it at path. No blob is no text.
func (r Repo) Text(ctx context.Context, path, blob string) (string, error) {
	if blob == "" {
		return "", nil
	}
	var text strings.Builder
	err := r.Stream(ctx, &text, "cat-file", "--filters", "--path="+path, blob)
	return text.String(), err
}
