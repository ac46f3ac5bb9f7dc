package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pawl/pawl/internal/ancestry"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
)

// identify finds the feature that the request means: the one of its name, unless that one has ended and was about
// another plan, in which case the next free number is added.
func (r *resolver) identify(ctx context.Context) error {
	settings, err := config.Load(r.repo.Dir, r.env, r.request.Flags, config.Implied{})
	if err != nil {
		return err
	}
	r.request.Fresh = r.request.Fresh || settings.Run.Fresh
	r.request.IncludeDirty = r.request.IncludeDirty || settings.Run.IncludeDirty
	name := cmp.Or(r.request.Name, settings.Run.Name)
	if name != "" && plan.Slug(name) == plan.Slug("") && !strings.ContainsFunc(name, unicode.IsLetter) {
		return fmt.Errorf("the name %q has nothing that a branch name can hold; use letters and digits", name)
	}
	if name == "" {
		name, err = r.ownName(settings)
		if err != nil {
			return err
		}
	}
	name = plan.Slug(name)
	for n := 1; ; n++ {
		candidate := name
		if n > 1 {
			candidate += "-" + strconv.Itoa(n)
		}
		if fits, err := r.try(ctx, candidate); fits || err != nil {
			if n > 1 && r.Claim == nil && r.Head == "" {
				r.notice("The feature %s was for another plan, so this one is %s.", name, candidate)
			}
			return err
		}
	}
}

// ownName returns the name of the open feature that runs these very files, else the plan's own.
func (r *resolver) ownName(settings config.Settings) (string, error) {
	paths, err := r.locate()
	if err != nil {
		return "", err
	}
	claims, err := store.Claims(r.home, r.key)
	if err != nil {
		return "", err
	}
	for _, claim := range claims {
		if claim.Ended == "" && slices.Equal(claim.MovedTo(r.repo.Dir).Plans, paths) && r.request.Flags.Epic == "" {
			return claim.Name, nil
		}
	}
	p, err := r.load(paths, settings)
	if err != nil {
		return "", err
	}
	return p.Name, nil
}

func (r *resolver) locate() ([]string, error) {
	var paths []string
	for _, arg := range r.request.Plans {
		path := arg
		if !filepath.IsAbs(arg) {
			path = filepath.Join(r.request.Repo, arg)
			if filepath.Base(arg) == arg && filepath.Ext(arg) == "" && !disk.Exists(path) {
				path = arg // perhaps a ticket id
			}
		}
		path, err := plan.Locate(r.repo.Dir, path)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func (r *resolver) load(paths []string, settings config.Settings) (*plan.Plan, error) {
	if len(paths) == 0 {
		return nil, errors.New(`no plan was given; name one, as in "pawl run plan.md" or {"plan": "docs/plan.md"}`)
	}
	return store.LoadPlan(paths, r.repo.Dir, settings, r.repo.Env)
}

// try reads the plan as the feature of this name, and reports whether it is that feature's.
func (r *resolver) try(ctx context.Context, name string) (bool, error) {
	r.Resolved = Resolved{Folder: store.At(r.home, store.Ref{Key: r.key, Name: name})}
	claim, claimed, err := r.Folder.Claim()
	if err != nil {
		return false, err
	}
	claim = claim.MovedTo(r.repo.Dir)
	earlier, found, err := r.Folder.Spec()
	if err != nil {
		return false, err
	}
	r.earlier, r.recorded = &store.Spec{}, store.Spec{}
	if found {
		r.earlier = earlier
	}
	if claimed {
		r.Claim = &claim
	}
	r.Spec = &store.Spec{Repo: r.repo.Dir, Flags: r.request.Flags.Over(r.earlier.Flags),
		Baseline: r.earlier.Baseline, BaselineOf: r.earlier.BaselineOf}
	// The user may have switched to a branch that lacks the plan of an open feature.
	r.planGone = found && claimed && claim.Ended == "" && !r.request.Fresh && !disk.Exists(claim.Plans[0]) &&
		(len(r.request.Plans) == 0 || slices.Equal(r.request.Plans, claim.Plans))
	var paths []string
	if !r.planGone {
		paths, err = r.locate()
		if err != nil {
			return false, err
		}
	}
	if len(paths) == 0 {
		paths = claim.Plans
	}
	// A format or an epic that was given for other files says nothing of these.
	if !slices.Equal(paths, claim.Plans) {
		r.Spec.Flags.Format, r.Spec.Flags.Epic = r.request.Flags.Format, r.request.Flags.Epic
	}
	settings, err := config.Load(r.repo.Dir, r.env, r.Spec.Flags, config.Implied{})
	if err != nil {
		return false, err
	}
	if r.planGone {
		r.Spec.Plan = earlier.Plan
		r.notice("%s is not in the checkout now, so the feature goes on with the plan as it last read it.", paths[0])
	} else if found && claimed && !r.request.Fresh && slices.Equal(paths, claim.Plans) {
		r.Spec.Plan, err = earlier.Reread(paths, store.PlanOptions(r.repo.Dir, settings, r.repo.Env))
	} else {
		r.Spec.Plan, err = r.load(paths, settings)
	}
	if err != nil {
		return false, err
	}
	if r.request.Fresh {
		r.Spec.Known, r.Spec.BaselineOf = store.Meet(nil, r.Spec.Plan), ""
		return true, nil
	}
	if err := r.readBranch(ctx); err != nil {
		return false, err
	}
	known := slices.Clone(r.earlier.Known)
	met := map[string]bool{}
	for _, task := range known {
		met[task.ID] = true
	}
	for _, task := range r.Finished {
		if !met[task.ID] {
			known = append(known, task.Known)
		}
	}
	shared := plan.Identify(r.Spec.Plan, known)
	r.Spec.Known = store.Meet(known, r.Spec.Plan)
	switch open := claimed && claim.Ended == ""; {
	case !open && shared < len(r.Spec.Plan.Tasks) && r.replaced(ctx):
	case shared > 0 || len(known) == 0 || open && slices.Equal(paths, claim.Plans):
		return true, nil
	case open:
		return false, fmt.Errorf("the feature %s is still open, for the plan %s; give this plan another --name, or "+
			"end that one with `pawl cancel --feature %s`", name, claim.Plans[0], name)
	}
	return false, nil
}

// replaced reports whether the checkout has had the feature's ticks, by a merge, and has lost one. Then the plan was
// written anew, and a row that it has in common with the old one, such as "Update the docs", is new work.
func (r *resolver) replaced(ctx context.Context) bool {
	if !r.earlier.Tracked || !r.in(ctx, r.Head, "HEAD") {
		return false
	}
	return slices.ContainsFunc(r.Finished, func(finished store.Finished) bool {
		task, listed := r.Spec.Plan.Task(finished.ID)
		return listed && !task.Done
	})
}

// in reports whether rev has the feature's work up to tip, by whatever means.
func (r *resolver) in(ctx context.Context, tip, rev string) bool {
	target, _ := r.repo.Resolve(ctx, rev)
	in, _ := ancestry.In(ctx, r.repo, r.Folder, &r.recorded, tip, target) // git may have dropped an old commit
	return in
}

// readBranch learns what is done from the repository alone.
func (r *resolver) readBranch(ctx context.Context) (err error) {
	r.Head, r.Restore, err = ancestry.Tip(ctx, r.repo, r.Folder)
	if err != nil || r.Head == "" {
		return err
	}
	r.recorded = store.Spec{Repo: r.Spec.Repo, Plan: r.Spec.Plan, BaseBranch: r.earlier.BaseBranch}
	r.recorded.Base, err = r.repo.Resolve(ctx, r.Folder.BaseRef())
	if err == nil && r.recorded.Base == "" { // the branch came from another clone
		r.recorded.Base, err = r.firstParent(ctx)
	}
	if err != nil {
		return err
	}
	// A deleted branch is put back unless its work is in the checkout. To start again would pay for it twice.
	if r.Restore && r.inCheckout(ctx) {
		r.Head, r.Restore = "", false
		return nil
	}
	r.Spec.Base, err = ancestry.Base(ctx, r.repo, r.Folder, &r.recorded, r.Head)
	if err != nil {
		return err
	}
	r.Finished, err = r.Folder.Finished(ctx, r.repo, r.Spec.Base, r.Head)
	return err
}

// inCheckout reports whether the checkout lacks nothing of the branch.
func (r *resolver) inCheckout(ctx context.Context) bool {
	if has, _ := r.repo.Contains(ctx, "HEAD", r.Head); has || r.in(ctx, r.Head, "HEAD") {
		return true
	}
	// After a squash in which a person changed the work, only the branch's ticks are left to go by.
	return r.Claim != nil && r.Claim.Ended == "done" && r.earlier.Tracked &&
		slices.ContainsFunc(r.Spec.Plan.Sources, func(source plan.File) bool {
			path, inside := r.Spec.InRepo(source.Path)
			if !inside {
				return false
			}
			blob, _ := r.repo.BlobAt(ctx, r.Head, path)
			had, _ := r.repo.Run(ctx, "log", "-1", "--format=%H", "--find-object="+blob, "HEAD", "--", path)
			return had != ""
		})
}

// firstParent returns the commit before the feature's first, or where the branch left the checkout's.
func (r *resolver) firstParent(ctx context.Context) (string, error) {
	fork, err := r.repo.Run(ctx, "merge-base", "HEAD", r.Head)
	if err != nil {
		return r.Head, nil //nolint:nilerr // no common history, so all of the branch is its base
	}
	if current, err := r.repo.Branch(ctx); err != nil || current != r.Folder.Branch() {
		return fork, err
	}
	own, err := r.repo.Log(ctx, "--fixed-strings", "--grep", store.TrailerFeature+": "+r.Folder.Name, r.Head)
	if err != nil || len(own) == 0 {
		return fork, err
	}
	parent, err := r.repo.Resolve(ctx, own[0].SHA+"^")
	return cmp.Or(parent, own[0].SHA), err
}
