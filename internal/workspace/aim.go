package workspace

import (
	"context"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/ancestry"
	"github.com/pawl/pawl/internal/forge"
	"github.com/pawl/pawl/internal/store"
)

// Aim keeps an open pull request off a dead branch, and sets its Base to what that is now. Of one that was merged into such a
// branch, it takes note; see Astray.
func (f *Feature) Aim(ctx context.Context, host forge.Forge, url string, pr *forge.PullRequest) error {
	if pr.State == forge.Closed {
		return nil
	}
	// The feature's own base counts once, and only against pawl's earlier choice, so that a person's choice stands.
	wanted, followed := pr.Base, store.Marker("followed/"+url+"/"+f.Spec.BaseBranch)
	changed := pr.State == forge.Open && f.Spec.BaseBranch != "" && !f.Journal.Marked(followed) &&
		slices.ContainsFunc(f.Journal.Feature().Deliveries, func(d *store.Delivered) bool {
			return d.PullRequest == url && d.BaseBranch == pr.Base && d.BaseBranch != f.Spec.BaseBranch
		})
	if changed {
		wanted = f.Spec.BaseBranch
	}
	live, err := ancestry.Live(ctx, f.Repo, f.Folder, host, wanted)
	if err != nil || live == pr.Base {
		return err
	}
	if pr.State == forge.Merged {
		return f.noteAstray(ctx, url, *pr, live)
	}
	if err := host.Retarget(ctx, url, live); err != nil {
		return err
	}
	f.Tell("retargeted/"+url+"/"+live, "pr.retargeted", "", fmt.Sprintf("%s now goes into %s, in place of %s", url, live, pr.Base))
	pr.Base, pr.Conflicts = live, false // that was of the old base
	if changed {
		return f.Record(followed.Record())
	}
	return nil
}

// noteAstray tells a merge into a dead branch from one that came in time to be taken along.
func (f *Feature) noteAstray(ctx context.Context, url string, pr forge.PullRequest, live string) error {
	tip, err := f.Fetch(ctx, pr.BaseRemote, live, "base")
	if err != nil {
		return err
	}
	for _, delivered := range slices.Backward(f.Journal.Feature().Deliveries) {
		if delivered.PullRequest != url {
			continue
		}
		if in, err := ancestry.In(ctx, f.Repo, f.Folder, f.Spec, delivered.Commit, tip); in || err != nil {
			return err
		}
		return f.Record(astray(url).Record())
	}
	return nil
}

// Astray reports whether a pull request was merged into a branch that had itself been merged, so that its work got nowhere.
func (f *Feature) Astray(url string) bool { return f.Journal.Marked(astray(url)) }

func astray(url string) store.Marker { return store.Marker("astray/" + url) }
