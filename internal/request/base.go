package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/ancestry"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
)

// base finds the commit that the feature builds on.
func (r *resolver) base(ctx context.Context) (err error) {
	spec := r.Spec
	rev, given := cmp.Or(spec.Settings.Base, "HEAD"), r.request.Flags.Base
	if _, stacked := store.FeatureOf(rev); given == "" && rev == r.earlier.Flags.Base && stacked {
		// The feature that it was stacked on may have been merged since.
		if onto, err := ancestry.Onto(ctx, r.repo, r.Folder, &store.Spec{BaseBranch: rev}); err == nil && onto != "" {
			rev = onto
		}
	}
	spec.BaseBranch, err = r.branchOf(ctx, rev)
	if err != nil {
		return err
	}
	if r.Head != "" {
		r.keepBaseBranch(ctx)
		if err := r.catchUp(ctx); err != nil {
			return err
		}
		if r.Head != "" {
			return r.noteMerged(ctx)
		}
		rev = "refs/heads/" + spec.BaseBranch
	}
	spec.Base, err = r.repo.Resolve(ctx, rev)
	if err != nil {
		return err
	}
	if spec.Base == "" && rev != "HEAD" {
		return fmt.Errorf("--base %s names no commit in %s", rev, spec.Repo)
	}
	branches, err := r.repo.Refs(ctx, "refs/heads/pawl")
	if err != nil {
		return err
	}
	for rest := range branches {
		if rest == "" || strings.HasPrefix(rest, "/"+r.Folder.Name+"/") {
			return fmt.Errorf("the branch pawl%s keeps git from making %s; rename it, as with `git branch -m pawl%[1]s old-%[3]s`",
				rest, r.Folder.Branch(), path.Base("pawl"+rest))
		}
	}
	if here, err := r.repo.CheckedOut(ctx, r.common, r.Folder.Branch()); err != nil || here != "" {
		return cmp.Or(err,
			fmt.Errorf("%s is checked out in %s; switch to another branch there first", r.Folder.Branch(), here))
	}
	if err := r.noteMerged(ctx); err != nil {
		return err
	}
	return r.unmerged(ctx)
}

// keepBaseBranch keeps that of a feature that has begun, unless it is gone and --base names another.
func (r *resolver) keepBaseBranch(ctx context.Context) {
	given := r.request.Flags.Base
	if given != "" && r.Spec.BaseBranch != "" {
		if _, err := ancestry.Onto(ctx, r.repo, r.Folder, r.earlier); errors.Is(err, ancestry.ErrGone) {
			r.notice("%s no longer exists, so the base branch is now %s.", r.earlier.BaseBranch, r.Spec.BaseBranch)
			return
		}
	}
	r.Spec.BaseBranch = cmp.Or(r.earlier.BaseBranch, r.Spec.BaseBranch)
	if given != "" && given != r.earlier.Flags.Base {
		r.notice("%s already exists and keeps its base; --fresh starts it over from %s.", r.Folder.Branch(), given)
	}
}

// catchUp has a feature that was merged, and has new tasks since, go on from its base branch's tip.
// Of one that was not merged, it says what agents will not see.
func (r *resolver) catchUp(ctx context.Context) error {
	journal, err := r.Folder.Journal()
	if err != nil || r.Spec.BaseBranch == "" {
		return err
	}
	landed := map[string]bool{}
	for _, task := range r.Finished {
		landed[task.ID] = true
	}
	if !slices.ContainsFunc(r.Spec.Plan.Tasks, func(t plan.Task) bool { return !t.Done && !t.Skipped && !landed[t.ID] }) &&
		!slices.ContainsFunc(journal.Feature().Extras, func(t *store.ExtraTask) bool { return !journal.Of(t.Task).Done() }) {
		return nil
	}
	onto, _ := ancestry.Onto(ctx, r.repo, r.Folder, r.Spec) // one that is gone has no commits to count
	ahead, _ := r.repo.Run(ctx, "rev-list", "--count", r.Head+"..refs/heads/"+onto, "--")
	if ahead == "" || ahead == "0" {
		return nil
	}
	has, _ := r.repo.Contains(ctx, "refs/heads/"+onto, r.Head)
	merged, ended := has || r.in(ctx, r.Head, "refs/heads/"+onto), r.Claim == nil || r.Claim.Ended != ""
	if !merged || !ended && len(r.Finished) == 0 {
		r.notice("%s has %s commits that %s lacks, so agents will not see them; `pawl sync` brings them in.",
			onto, ahead, r.Folder.Branch())
		return nil
	}
	r.notice("All of %s is in %s, so its new tasks build on the tip of that.", r.Folder.Branch(), onto)
	// An open feature owns its branch, and one that was pushed may have to keep its commits. A sync sees to both.
	remotes := ancestry.Remotes{Repo: r.repo, Folder: r.Folder, Spec: r.Spec}
	if r.Sync = !ended || !has && remotes.Had(ctx, r.Spec.Base, r.Head); !r.Sync {
		r.merged, r.Head, r.Finished, r.Spec.BaseBranch = landed, "", nil, onto
	}
	return nil
}

// noteMerged records which of the tasks that the branch no longer has are in its new base, so that they stay done.
func (r *resolver) noteMerged(ctx context.Context) error {
	if r.recorded.Base == "" || r.recorded.Base == r.Spec.Base {
		return nil
	}
	journal, err := r.Folder.Journal()
	if err != nil {
		return err
	}
	kept := map[string]bool{}
	for _, task := range r.Finished {
		kept[task.ID] = true
	}
	for _, landed := range slices.Backward(journal.StillLanded()) {
		if !kept[landed.Task] && (r.merged[landed.Task] || r.in(ctx, landed.Commit, r.Spec.Base)) {
			r.Owed = append(r.Owed, landed.MergedInto(r.Spec.Base))
			break // it stands for those before it too
		}
	}
	return nil
}

func (r *resolver) branchOf(ctx context.Context, rev string) (string, error) {
	name := strings.TrimPrefix(rev, "refs/heads/")
	if rev == "HEAD" {
		current, err := r.repo.Branch(ctx)
		if current == r.Folder.Branch() {
			current = ""
		}
		return current, err
	}
	if tip, err := r.repo.Resolve(ctx, "refs/heads/"+name); err != nil || tip == "" {
		return "", err
	}
	return name, nil
}

// unmerged tells of finished features whose work the base lacks.
func (r *resolver) unmerged(ctx context.Context) error {
	claims, err := store.Claims(r.home, r.key)
	for _, claim := range claims {
		if claim.Ended != "done" || claim.Name == r.Folder.Name {
			continue
		}
		folder := store.At(r.home, claim.Ref)
		tip, _ := r.repo.Resolve(ctx, claim.BranchRef())
		if tip == "" {
			continue
		}
		if included, _ := r.repo.Contains(ctx, r.Spec.Base, tip); included {
			continue
		}
		spec, found, _ := folder.Spec() // another feature's trouble must not stop this one
		if !found {
			continue
		}
		switch p, _ := ancestry.Locate(ctx, r.repo, folder, spec); {
		case p.Merged && p.Unpulled != "":
			r.notice("The finished feature %s is merged upstream, but agents will not see it until you pull %s.", claim.Name, p.Onto)
		case !p.Merged:
			r.notice("The finished feature %s is not merged, so agents will not see it. To build on it: --base %s. "+
				"If it was merged elsewhere, delete that branch.", claim.Name, claim.Branch())
		}
	}
	return err
}
