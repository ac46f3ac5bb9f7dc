package ancestry

import (
	"context"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
)

// Held returns the latest commit of a branch at tip up to which target has had the feature's work in other commits, as
// after a squash, or "". git cannot tell that, and would bring the work again, even what target has since taken back.
func Held(ctx context.Context, repo git.Repo, folder store.Folder, spec *store.Spec, tip, target string) (string, error) {
	selection := []string{tip, "^" + target, "^" + spec.Base}
	own, err := repo.Log(ctx, selection...)
	if err != nil || len(own) == 0 {
		return "", err
	}
	journal, err := folder.Journal()
	if err != nil {
		return "", err
	}
	merged := map[string]bool{}
	for _, earlier := range journal.Feature().Merges {
		if has, _ := repo.Contains(ctx, target, earlier.BaseTip); has { // git may have dropped either since
			shared, _ := repo.Run(ctx, "merge-base", tip, earlier.Commit)
			merged[shared] = true
		}
	}
	// To ask of every commit would be slow, so it is those where a phase ended, or whose files target has changed too.
	likely, err := work{feature: feature{repo, folder, spec}}.overlapping(ctx, selection, []string{target, "^" + tip})
	if err != nil {
		return "", err
	}
	likely[tip] = true
	for _, closed := range journal.Feature().Closings {
		likely[closed.Commit] = true
	}
	for _, c := range slices.Backward(own) {
		in := merged[c.SHA]
		if !in && likely[c.SHA] {
			in, err = In(ctx, repo, folder, spec, c.SHA, target)
		}
		if err != nil {
			return "", err
		}
		if in {
			return c.SHA, nil
		}
	}
	return "", nil
}

// overlapping returns those of our commits that change a file, other than the plan's, which one of theirs changes.
func (w work) overlapping(ctx context.Context, ours, theirs []string) (map[string]bool, error) {
	log := []string{"log", "--first-parent", "--diff-merges=first-parent", "--format=%H"}
	found := map[string]bool{}
	others, _, err := w.changes(ctx, "", slices.Concat(log, theirs)...)
	if err != nil || len(others) == 0 {
		return found, err
	}
	changes, _, err := w.changes(ctx, "", slices.Concat(log, ours)...)
	if err != nil {
		return nil, err
	}
	listed, err := w.repo.Run(ctx, slices.Concat([]string{"rev-list", "--first-parent"}, ours, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	ids := strings.Fields(listed)
	w.dropPlan(others)
	for path := range others {
		for _, c := range changes[path] {
			found[ids[c.commit-1]] = true
		}
	}
	return found, nil
}
