package request

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
)

// base finds the commit that the feature builds on.
func (r *resolver) base(ctx context.Context) (err error) {
	spec := r.Spec
	rev := cmp.Or(spec.Settings.Base, "HEAD")
	spec.BaseBranch, err = r.branchOf(ctx, rev)
	if err != nil {
		return err
	}
	if err := r.catchUp(ctx, rev); err != nil {
		return err
	}
	if r.Head != "" {
		spec.BaseBranch = cmp.Or(r.earlier.BaseBranch, spec.BaseBranch)
		if given := r.request.Flags.Base; given != "" && given != r.earlier.Flags.Base {
			r.notice("%s already exists and keeps its base; --fresh starts it over from %s.", r.Folder.Branch(), given)
		}
		return nil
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
	return r.unmerged(ctx)
}

// catchUp has a feature that was merged, and whose plan has grown since, start again from its base branch's tip.
// Of one that was not merged, it says what agents will not see.
func (r *resolver) catchUp(ctx context.Context, rev string) error {
	onto := r.Spec.BaseBranch
	if r.Head == "" || onto == "" || onto != cmp.Or(r.earlier.BaseBranch, onto) {
		return nil
	}
	landed := map[string]bool{}
	for _, task := range r.Finished {
		landed[task.ID] = true
	}
	if !slices.ContainsFunc(r.Spec.Plan.Tasks, func(t plan.Task) bool { return !t.Done && !t.Skipped && !landed[t.ID] }) {
		return nil
	}
	ahead, _ := r.repo.Run(ctx, "rev-list", "--count", r.Head+".."+rev, "--")
	if ahead == "" || ahead == "0" {
		return nil
	}
	journal, err := r.Folder.Journal()
	if err != nil {
		return err
	}
	if has, _ := r.repo.Contains(ctx, rev, mergedAs(journal, r.Head)); has && (r.Claim == nil || r.Claim.Ended != "") {
		r.notice("All of %s is in %s, so its new tasks build on the tip of that.", r.Folder.Branch(), onto)
		r.Head, r.Finished = "", nil
	} else {
		r.notice("%s has %s commits that %s lacks, so agents will not see them; `pawl merge` checks the two together.",
			onto, ahead, r.Folder.Branch())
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
		journal, err := store.At(r.home, claim.Ref).Journal()
		if err != nil {
			return err
		}
		tip, _ := r.repo.Resolve(ctx, claim.BranchRef())
		if merged := store.Last(journal.Feature().Merges); tip == "" || merged != nil && merged.Commit == tip {
			continue
		}
		if included, _ := r.repo.Contains(ctx, r.Spec.Base, tip); !included {
			r.notice("The finished feature %s is not merged, so agents will not see it. To build on it: --base %s. "+
				"If it was merged elsewhere, delete that branch.", claim.Name, claim.Branch())
		}
	}
	return err
}
