package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/ancestry"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/worktree"
	"github.com/pawl/pawl/workflows"
)

// Cleaned is what `pawl clean --json` prints.
type Cleaned struct {
	Removed []string   `json:"removed"`
	Kept    []KeptPath `json:"kept"`
}

// KeptPath is something that Clean left in place.
type KeptPath struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Clean removes the worktrees and logs of the ended features, and the branches of those that are merged, but never
// unsaved work. It goes on past a failure.
func (r Repository) Clean(ctx context.Context) (Cleaned, error) {
	c := Cleaned{Removed: []string{}, Kept: []KeptPath{}}
	var failures []error
	for _, claim := range r.Claims {
		f := r.feature(claim)
		f.Repo = f.ownRepo()
		var err error
		if !disk.Exists(claim.Repo) && isOpen(claim) { // there is no folder left to run `pawl cancel` in
			err = f.Cancel(ctx)
		}
		err = cmp.Or(err, f.clean(ctx, &c))
		if err != nil {
			failures = append(failures, fmt.Errorf("cleaning %s: %w", claim.Name, err))
		}
	}
	// A request's stored environment is needed only until its feature has opened.
	age := time.Hour
	if all, err := store.Claims(r.client.home, "*"); err == nil && !slices.ContainsFunc(all, isOpen) {
		age = 0
	}
	request.Prune(r.client.home, age)
	return c, errors.Join(failures...)
}

func (f *Feature) clean(ctx context.Context, c *Cleaned) error {
	reason, err := f.inUse(ctx)
	if reason != "" || err != nil {
		c.Kept = append(c.Kept, KeptPath{f.Folder.Dir, cmp.Or(reason, "it could not be examined")})
		return err
	}
	for _, name := range f.Folder.WorktreeNames() {
		path := f.Folder.Worktree(name)
		err := worktree.Remove(ctx, f.Repo, f.Folder, name)
		switch {
		case errors.Is(err, worktree.ErrUnsaved):
			c.Kept = append(c.Kept, KeptPath{path, "it has work that is not saved anywhere else"})
		case err != nil:
			return err
		default:
			c.Removed = append(c.Removed, path)
		}
	}
	aside, _ := os.ReadDir(f.Folder.Aside(""))
	for _, entry := range aside {
		c.Kept = append(c.Kept, KeptPath{f.Folder.Aside(entry.Name()), "it is work that git does not hold"})
	}
	for _, path := range []string{f.Folder.AllJobs(), f.Folder.EnvFile()} {
		if disk.Exists(path) {
			err := disk.RemoveAll(path)
			if err != nil {
				return err
			}
			c.Removed = append(c.Removed, path)
		}
	}
	return cmp.Or(f.dropFetched(ctx), f.deleteMergedBranch(ctx, c))
}

// dropFetched deletes the feature's copies of the remote's branches, which the next look fetches again.
func (f *Feature) dropFetched(ctx context.Context) error {
	fetched, _ := f.Repo.Refs(ctx, f.Folder.FetchedRef("")) // a repository that is gone has none
	for name := range fetched {
		if err := f.Repo.Do(ctx, "update-ref", "-d", f.Folder.FetchedRef(name)); err != nil {
			return err
		}
	}
	return nil
}

// deleteMergedBranch leaves the commits under the feature's tip ref, where the views find them.
func (f *Feature) deleteMergedBranch(ctx context.Context, c *Cleaned) error {
	spec, found, err := f.Folder.Spec()
	if err != nil || !found {
		return err
	}
	p, err := ancestry.Locate(ctx, f.Repo, f.Folder, spec)
	if err != nil || !p.Merged || p.Deleted {
		return nil //nolint:nilerr // what cannot be shown to be merged stays, as in a repository that is gone
	}
	if p.Unpulled != "" {
		c.Kept = append(c.Kept, KeptPath{f.Folder.BranchRef(), "only the upstream of " + p.Onto + " has its work; pull that first"})
		return nil
	}
	err = f.Repo.Do(ctx, "update-ref", f.Folder.TipRef(), p.Tip)
	if err != nil {
		return err
	}
	err = f.Repo.Do(ctx, "branch", "--delete", "--force", f.Folder.Branch())
	if refusal, ok := errors.AsType[*git.Error](err); ok && git.Refused(err) { // it is checked out
		c.Kept = append(c.Kept, KeptPath{f.Folder.BranchRef(), strings.TrimPrefix(refusal.Stderr, "error: ")})
		return nil
	}
	if err == nil {
		c.Removed = append(c.Removed, f.Folder.BranchRef())
	}
	return err
}

// inUse says why a feature's files must stay, if they must. It never starts the service, which would set open
// features going.
func (f *Feature) inUse(ctx context.Context) (string, error) {
	running := f.client.service.Status(f.client.home).Running
	if f.Claim.Ended == "" && running {
		_, err := f.Status(ctx) // this ends the claim of a workflow that was terminated
		if err != nil {
			return "", err
		}
	}
	if claim, _, err := f.Folder.Claim(); err != nil || claim.Ended == "" {
		return "the feature is open; `pawl cancel` ends it", err
	}
	if running {
		if closed, err := f.client.closed(ctx, workflows.MergeID(f.Claim.Ref)); !closed {
			return "it is being merged", err
		}
	}
	if job.BusyIn(f.client.home.Jobs(), f.Folder.Dir) {
		return "one of its agents or checks is still running", nil
	}
	return "", nil
}
