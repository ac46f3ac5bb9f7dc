package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
)

// locateOrInit is locate, but offers a person who is outside a repository to make one.
func (a *app) locateOrInit(ctx context.Context) (place, error) {
	here, err := a.locate(ctx)
	if !errors.Is(err, git.ErrNoRepository) || !a.interactive() {
		return here, err
	}
	fmt.Fprintf(a.err, "pawl's result is a git branch, and %s is in no repository. Run `git init` here? [y/N] ", a.cwd)
	typed := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.in).ReadString('\n') // no answer is a no
		typed <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		return here, ctx.Err()
	case answer := <-typed:
		if answer != "y" && answer != "yes" {
			return here, err
		}
	}
	if err := a.repo(a.cwd).Do(ctx, "init", "--quiet"); err != nil {
		return here, err
	}
	return a.locate(ctx)
}

// choose fills in what a bare `pawl run` means, and says so.
func (a *app) choose(here place, o *runOptions) error {
	resume := func(claim store.Claim) error {
		o.Name, o.Plans = claim.Name, claim.Plans
		if exists(claim.Repo) {
			o.Repo = claim.Repo
		}
		a.tell("Taking up the feature %s.", claim.Name)
		return nil
	}
	if o.Name != "" {
		claim, err := here.named(o.Name)
		if err == nil {
			return resume(claim)
		}
		if a.feature != "" {
			return err
		}
	} else if i := slices.IndexFunc(here.claims, func(claim store.Claim) bool { return claim.Ended == "" }); i >= 0 {
		return resume(here.claims[i])
	}
	for _, found := range plan.Find(here.repo.Dir) {
		i := slices.IndexFunc(here.claims, func(claim store.Claim) bool { return covers(claim.Plans, found) })
		switch {
		case found.Done == found.Tasks:
		case i >= 0 && o.Name == "":
			return resume(here.claims[i])
		case !o.resumeOnly || found.Done > 0 || a.hasBranch(here, cmp.Or(o.Name, found.Name)):
			o.Plans = []string{found.Path}
			a.tell("Taking the most recent plan with open tasks: %s", a.short(found.Path))
			return nil
		}
	}
	switch {
	case len(here.claims) > 0 && o.Name == "":
		return resume(here.claims[0])
	case o.resumeOnly:
		return usagef("--continue found nothing that has begun in %s; `pawl run PLAN` starts a plan", here.repo.Dir)
	}
	return usagef("no plan with open tasks was found in %s; name one, as in `pawl run docs/plan.md`. "+
		"A plan can be as little as\n\n  - [ ] Add a --verbose flag\n  - [ ] Document it", here.repo.Dir)
}

func (a *app) hasBranch(here place, name string) bool {
	tip, _ := here.repo.Resolve(context.Background(), store.Ref{Name: name}.BranchRef()) // a failure shows later
	return tip != ""
}

// begun reports whether a feature has run before, or its plan has ticks to resume from.
func begun(r *request.Resolved) bool {
	return r.Claim != nil || r.Head != "" ||
		slices.ContainsFunc(r.Spec.Plan.Tasks, func(task plan.Task) bool { return task.Done || task.Blocked })
}

// covers reports whether a plan that was found is one of these files or folders, or lies in one, or holds one.
func covers(paths []string, found plan.Found) bool {
	other := store.Real(found.Path) + "/"
	return slices.ContainsFunc(paths, func(path string) bool {
		path = store.Real(path) + "/"
		return strings.HasPrefix(other, path) || strings.HasPrefix(path, other)
	})
}

// pending returns the plans with open tasks that no feature has run.
func (p place) pending() []plan.Found {
	var known []string
	for _, claim := range p.claims {
		known = append(known, claim.Plans...)
	}
	return slices.DeleteFunc(plan.Find(p.repo.Dir, known...), func(found plan.Found) bool {
		return found.Done == found.Tasks ||
			slices.ContainsFunc(p.claims, func(claim store.Claim) bool { return covers(claim.Plans, found) })
	})
}

// short spells a path from the current directory, if it is not far from there.
func (a *app) short(path string) string {
	relative, err := filepath.Rel(store.Real(a.cwd), store.Real(path))
	if err != nil || len(relative) >= len(path) || strings.HasPrefix(relative, "../../../") {
		return path
	}
	return relative
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
