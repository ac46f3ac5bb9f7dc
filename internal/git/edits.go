package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// Edit is a change to one file, as the ids of its blobs. A side on which the file is missing is "".
type Edit struct {
	Path   string `json:"path"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// Edits returns what the selected commits changed from their first parents, the latest commit first.
func (r Repo) Edits(ctx context.Context, selection ...string) ([]Edit, error) {
	records, err := r.Paths(ctx, slices.Concat([]string{"log", "-z", "--raw", "--no-abbrev", "--no-renames", "--no-relative",
		"--diff-merges=first-parent", "--format="}, selection, []string{"--"})...)
	blob := func(id string) string {
		if strings.Trim(id, "0") == "" {
			return ""
		}
		return id
	}
	var edits []Edit
	for i := 0; i+1 < len(records); i++ {
		if fields := strings.Fields(records[i]); len(fields) == 5 {
			i++
			edits = append(edits, Edit{Path: records[i], Before: blob(fields[2]), After: blob(fields[3])})
		}
	}
	return edits, err
}

// BlobsAt returns, for each of the commits, the blobs that it has at these paths.
func (r Repo) BlobsAt(ctx context.Context, paths []string, commits ...string) ([]map[string]string, error) {
	blobs := make([]map[string]string, len(commits))
	if len(paths) == 0 {
		return blobs, nil
	}
	var names []string
	for _, commit := range commits {
		for _, path := range paths {
			names = append(names, commit+":"+path)
		}
	}
	found, err := r.Points(ctx, names...)
	for i := range commits {
		blobs[i] = map[string]string{}
		for j, path := range paths {
			blobs[i][path] = found[i*len(paths)+j]
		}
	}
	return blobs, err
}

// BlobIDs returns the ids that a text may have as a blob: as it is, and with its line ends converted. They are as long
// as the repository's other ids. It spares a process for each file, and knows no other filter.
func BlobIDs(text string, length int) []string {
	var ids []string
	for _, text := range slices.Compact([]string{text, strings.ReplaceAll(text, "\r\n", "\n")}) {
		sum := sha256.New()
		if length == 2*sha1.Size {
			sum = sha1.New()
		}
		fmt.Fprintf(sum, "blob %d\x00%s", len(text), text)
		ids = append(ids, hex.EncodeToString(sum.Sum(nil)))
	}
	return ids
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
