package ancestry

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/forge"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
)

// Live returns the branch that a pull request into this one should go to: itself, unless it is that of a feature which has
// been merged. It is Onto, but also asks the forge, since git learns of a merge there only at the user's next fetch.
func Live(ctx context.Context, repo git.Repo, folder store.Folder, host forge.Forge, branch string) (string, error) {
	for seen := []string{""}; !slices.Contains(seen, branch); {
		seen = append(seen, branch)
		f := feature{repo, folder, &store.Spec{BaseBranch: branch}}
		onto, err := Onto(ctx, repo, folder, f.spec)
		if err != nil && !errors.Is(err, ErrGone) { // the remote may still have it
			return branch, err
		}
		branch = cmp.Or(onto, branch)
		lower, found, err := f.owner(branch)
		if err != nil || !found {
			return branch, err
		}
		into, err := lower.mergedOn(ctx, host)
		if err != nil || into == "" {
			return branch, err
		}
		branch = into
	}
	return branch, nil
}

// mergedOn returns the branch into which the forge has merged a pull request with all of the feature's work, or "".
func (f feature) mergedOn(ctx context.Context, host forge.Forge) (string, error) {
	journal, err := f.folder.Journal()
	if err != nil {
		return "", err
	}
	tip, _, err := Tip(ctx, f.repo, f.folder)
	last := store.Last(journal.Feature().Deliveries)
	if err != nil || last == nil || last.PullRequest == "" || last.Commit != tip {
		return "", err
	}
	pr, err := host.Look(ctx, last.PullRequest)
	if err != nil || pr.State != forge.Merged {
		return "", err
	}
	return pr.Base, nil
}
