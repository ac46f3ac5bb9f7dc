package task

import (
	"context"
	"strings"

	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// easyWaysOut names what no check shows of work that others have called for: a conflict that was settled by dropping one side,
// and CI that was made green by changing CI.
func easyWaysOut(ctx context.Context, f *workspace.Feature, h store.History, commit string) (flags []string, err error) {
	if h.Extra != nil && h.Extra.Cause == string(flow.FromCI) {
		for _, file := range h.Files() {
			if strings.HasPrefix(file, ".github/") {
				flags = append(flags, "it changed "+file+" to get CI to pass")
			}
		}
	}
	j := h.Join()
	if j == nil {
		return flags, nil
	}
	blobs, err := f.Repo.BlobsAt(ctx, h.Extra.Files, commit, j.Target, j.From)
	if err != nil {
		return nil, err
	}
	for _, path := range h.Extra.Files {
		switch blobs[0][path] {
		case blobs[1][path]:
			flags = append(flags, path+" is as "+j.Name+" has it, with nothing of the feature's change")
		case blobs[2][path]:
			flags = append(flags, path+" is as the feature had it, with nothing of the change on "+j.Name)
		}
	}
	return flags, nil
}
