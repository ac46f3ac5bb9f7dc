package branch

import (
	"context"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/ancestry"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// askTimeout is short, since a person waits and no answer is a safe one.
const askTimeout = 30 * time.Second

// remotes tells whether the branch was pushed. Where it has to ask, it does so in jobs under this key.
func remotes(f *workspace.Feature, key ...string) ancestry.Remotes {
	s := shipper{f: f, dir: f.Folder.Jobs(key...), timeout: askTimeout}
	return ancestry.Remotes{Repo: f.Repo, Folder: f.Folder, Spec: f.Spec, Ask: s.tipOn}
}

// tipOn returns the commit of the feature's branch on a remote, or "".
func (s shipper) tipOn(ctx context.Context, remote string) (string, error) {
	out, err := s.run(ctx, "look-"+textutil.Digest(remote), "git", "ls-remote", "--", remote, s.f.BranchRef())
	tip, _, _ := strings.Cut(out, "\t")
	return tip, err
}
