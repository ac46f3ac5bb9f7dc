package request

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/glob"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// checkout finds what is uncommitted, and whether git tracks the plan.
func (r *resolver) checkout(ctx context.Context) error {
	spec := r.Spec
	var known bool
	if spec.Author, known = r.repo.Identity(ctx); !known {
		spec.Identity = spec.Author
	}
	tracked, err := r.repo.Entries(ctx)
	if err != nil {
		return err
	}
	spec.Tracked = r.planGone && r.earlier.Tracked || slices.ContainsFunc(spec.Plan.Sources, func(source plan.File) bool {
		path, inside := spec.InRepo(source.Path)
		return inside && tracked[path] != ""
	})
	if err := errors.Join(r.ignoredFiles(ctx), r.outsidePaths(tracked)); err != nil {
		return err
	}
	r.Dirty, spec.Checkout, err = Uncommitted(ctx, r.repo, spec)
	if r.request.IncludeDirty && r.Head == "" {
		r.Included = slices.DeleteFunc(slices.Clone(r.Dirty), func(path string) bool {
			return strings.HasSuffix(path, "/") || worktree.Sensitive(path) ||
				glob.MatchAny(spec.Settings.Copy, path)
		})
	} else if r.request.IncludeDirty {
		r.notice("--include-dirty makes a first commit, and %s has begun; add --fresh to start it over.", r.Folder.Branch())
	}
	return err
}

// Uncommitted returns the checkout's uncommitted files, less those that pawl reads from there anyway, and a digest
// of the checkout's state.
func Uncommitted(ctx context.Context, repo git.Repo, spec *store.Spec) (paths []string, digest string, err error) {
	status, err := repo.Status(ctx)
	own, parts := spec.PlanFiles(spec.Plan), []string{status.Head}
	for _, change := range status.Changes {
		if !own.Has(change.Path) && change.Path != "pawl.yaml" && change.Path != plan.KhuymHandoff &&
			!strings.HasPrefix(change.Path, ".pawl/") {
			paths, parts = append(paths, change.Path), append(parts, change.Path)
			if info, err := os.Lstat(filepath.Join(repo.Dir, change.Path)); err == nil {
				parts = append(parts, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
			}
		}
	}
	return paths, textutil.Digest(parts...), err
}
