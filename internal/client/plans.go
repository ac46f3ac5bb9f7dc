package client

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
)

// Choice is what a run that names no plan is about: a feature to resume, or else a plan to start.
type Choice struct {
	Feature *store.Claim
	Plans   []string
}

// Choose picks the named feature, else the open one, else the most recent plan with open tasks. With resumeOnly, it
// passes over plans that have not begun.
func (r Repository) Choose(ctx context.Context, name string, resumeOnly bool) (Choice, error) {
	if name != "" {
		if claim, err := r.named(name); err == nil {
			return Choice{Feature: &claim}, nil
		}
	} else if i := slices.IndexFunc(r.Claims, isOpen); i >= 0 {
		return Choice{Feature: &r.Claims[i]}, nil
	}
	for _, found := range plan.Find(r.Git.Dir) {
		switch claim := r.claimOf(found); {
		case found.Broken: // reading it says why
			return Choice{Plans: found.Paths}, nil
		case found.Done == found.Tasks:
		case claim != nil && name == "":
			return Choice{Feature: claim}, nil
		case !resumeOnly || found.Done > 0 || r.hasBranch(ctx, cmp.Or(name, found.Name)):
			return Choice{Plans: found.Paths}, nil
		}
	}
	switch {
	case len(r.Claims) > 0 && name == "":
		return Choice{Feature: &r.Claims[0]}, nil
	case resumeOnly:
		return Choice{}, Invalidf("--continue found nothing that has begun in %s; `pawl run PLAN` starts a plan", r.Git.Dir)
	}
	return Choice{}, Invalidf("no plan with open tasks was found in %s; name one, as in `pawl run docs/plan.md`. "+
		"A plan can be as little as\n\n  - [ ] Add a --verbose flag\n  - [ ] Document it\n\n"+
		"`pawl draft 'YOUR IDEA'` writes one, and `pawl run --task 'ONE CHANGE'` needs none.", r.Git.Dir)
}

func (r Repository) hasBranch(ctx context.Context, name string) bool {
	tip, _ := r.Git.Resolve(ctx, store.Ref{Name: name}.BranchRef()) // a failure shows later
	return tip != ""
}

// claimOf returns the most recent feature with a file or folder that is this plan, or holds it, or lies in it.
func (r Repository) claimOf(found plan.Found) *store.Claim {
	other := disk.Real(found.Path) + "/"
	for i, claim := range r.Claims {
		for _, path := range claim.Plans {
			path = disk.Real(path) + "/"
			if strings.HasPrefix(other, path) || strings.HasPrefix(path, other) {
				return &r.Claims[i]
			}
		}
	}
	return nil
}

// PendingPlans returns the plans with open tasks that no feature has run.
func (r Repository) PendingPlans() []plan.Found {
	var known []string
	for _, claim := range r.Claims {
		known = append(known, claim.Plans...)
	}
	return slices.DeleteFunc(plan.Find(r.Git.Dir, known...), func(found plan.Found) bool {
		return found.Done == found.Tasks || r.claimOf(found) != nil
	})
}

// LoadPlan reads a plan, given by paths or a ticket id, as a run would.
func (r Repository) LoadPlan(names []string, settings config.Settings) (*plan.Plan, error) {
	paths := make([]string, len(names))
	for i, name := range names {
		path, err := plan.Locate(r.Git.Dir, name)
		if err != nil {
			return nil, err
		}
		paths[i] = path
	}
	options := store.PlanOptions(r.Git.Dir, settings, r.Git.Env)
	// Once a plan has run, it is read as its feature reads it, and its tasks keep their ids wherever their rows move.
	p, err := plan.Load(paths, options)
	if err == nil {
		paths = p.Paths
	}
	i := slices.IndexFunc(r.Claims, func(claim store.Claim) bool { return slices.Equal(claim.Plans, paths) })
	if i < 0 {
		return p, err
	}
	spec, found, specErr := r.feature(r.Claims[i]).Folder.Spec()
	if specErr != nil || !found {
		return p, cmp.Or(err, specErr)
	}
	options.Allow = slices.Concat(options.Allow, spec.Flags.AllowCheck) // they stay with the feature
	if begun, err := spec.Reread(paths, options); err != nil || plan.Identify(begun, spec.Known) > 0 || isOpen(r.Claims[i]) {
		return begun, err
	}
	return plan.Load(paths, options) // a new plan in the old one's place
}
