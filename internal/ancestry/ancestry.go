// Package ancestry says where a feature's branch stands in the repository as it is now, whatever people have done
// to it with git: what it merges into, where its own commits begin, and whether they are merged.
// It changes nothing in the repository.
package ancestry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// ErrGone says that the branch which a feature would merge into has been deleted.
var ErrGone = errors.New("no longer exists")

// Position is where a feature stands.
type Position struct {
	// Onto is the branch that it merges into, if any. Gone says that this was deleted.
	Onto string
	Gone bool
	// Tip is that of its branch or, if Deleted, where pawl last put it. It is "" if git has lost it.
	Tip     string
	Deleted bool
	// Base is the commit after which its own changes begin.
	Base string
	// Merged says that Onto, or its upstream, has all its work.
	Merged bool
	// Unpulled names a branch, its own or one under it, that only the upstream of Onto has merged.
	Unpulled string
	// Behind counts the commits of Onto that a feature which is not merged lacks.
	Behind int
}

// Onto returns the local branch that the feature merges into: its base branch, or else the one checked out. If that is
// the branch of a feature which has been merged, it is that feature's, and so on. It is "" if there is none.
// A branch that was deleted comes with ErrGone.
func Onto(ctx context.Context, repo git.Repo, folder store.Folder, spec *store.Spec) (string, error) {
	s, err := feature{repo, folder, spec}.stack(ctx, nil)
	if err == nil && s.gone {
		err = fmt.Errorf("the base branch %s %w; make it again, or name another with `pawl run --base BRANCH`", s.onto, ErrGone)
	}
	return s.onto, err
}

// Base returns the commit after which the feature's own changes begin, on a branch that is at tip.
func Base(ctx context.Context, repo git.Repo, folder store.Folder, spec *store.Spec, tip string) (string, error) {
	f := feature{repo, folder, spec}
	if tip == "" || tip == spec.Base || spec.Base == "" {
		return spec.Base, nil
	}
	s, err := f.stack(ctx, nil)
	if err != nil {
		return "", err
	}
	return f.base(ctx, tip, s)
}

// Since returns from, if what lies between it and tip is the feature's own. After a rebase it is not, and it returns Base.
func Since(ctx context.Context, repo git.Repo, folder store.Folder, spec *store.Spec, from, tip string) (string, error) {
	base, err := Base(ctx, repo, folder, spec, tip)
	if err != nil || base == "" || base == from {
		return from, err
	}
	afterBase, err := repo.Contains(ctx, from, base)
	if err != nil || !afterBase {
		return base, err
	}
	if onBranch, err := repo.Contains(ctx, tip, from); err != nil || !onBranch {
		return base, err
	}
	return from, nil
}

// Merged reports whether the feature has work, and all of it has reached the branch that it merges into, or that
// branch's upstream, by whatever means.
func Merged(ctx context.Context, repo git.Repo, folder store.Folder, spec *store.Spec) (bool, error) {
	p, err := Locate(ctx, repo, folder, spec)
	return p.Merged, err
}

// In reports whether the feature has work up to tip, and the commit target has had all of it.
func In(ctx context.Context, repo git.Repo, folder store.Folder, spec *store.Spec, tip, target string) (bool, error) {
	base, err := Base(ctx, repo, folder, spec, tip)
	if err != nil || base == "" || tip == "" || target == "" {
		return false, err
	}
	w, err := feature{repo, folder, spec}.work(ctx, base, tip)
	if err != nil || w.empty() {
		return false, err
	}
	return w.in(ctx, []string{target})
}

// Tip returns where the feature's branch is or, if it was deleted, where pawl last put it.
func Tip(ctx context.Context, repo git.Repo, folder store.Folder) (tip string, deleted bool, err error) {
	tips, err := repo.Points(ctx, folder.BranchRef(), folder.TipRef())
	if tip = cmp.Or(tips...); err != nil || tip != "" {
		return tip, tips[0] == "", err
	}
	journal, err := folder.Journal()
	if err != nil {
		return "", true, err
	}
	if landed := store.Last(journal.StillLanded()); landed != nil {
		tip, err = repo.Resolve(ctx, landed.Commit) // git may have dropped it since
	}
	return tip, true, err
}

// Locate answers all that this package can say of a feature.
func Locate(ctx context.Context, repo git.Repo, folder store.Folder, spec *store.Spec) (Position, error) {
	p, _, err := feature{repo, folder, spec}.locate(ctx, nil)
	if err != nil || !p.Merged {
		return p, err
	}
	journal, err := folder.Journal()
	if err != nil {
		return p, err
	}
	// A task that a person has added is work that no branch has yet.
	p.Merged = !slices.ContainsFunc(journal.Feature().Extras, func(extra *store.ExtraTask) bool {
		return !journal.Of(extra.Task).Done() && !slices.Contains([]string{store.OnPhase, store.OnFinal, store.Review}, extra.Cause)
	})
	return p, nil
}

type feature struct {
	repo   git.Repo
	folder store.Folder
	spec   *store.Spec
}

// locate goes by commits alone. Above are the names of the features that are stacked on this one.
func (f feature) locate(ctx context.Context, above []string) (p Position, s stack, err error) {
	s, err = f.stack(ctx, above)
	if err != nil {
		return p, s, err
	}
	tip, deleted, err := Tip(ctx, f.repo, f.folder)
	p = Position{Onto: s.onto, Gone: s.gone, Tip: tip, Deleted: deleted, Base: f.spec.Base, Unpulled: s.unpulled}
	if err != nil || tip == "" || p.Base == "" {
		return p, s, err
	}
	// Every status asks, and the answer can take a walk through all of the base branch's news.
	type cached struct {
		Key      string
		Position Position
	}
	path := f.folder.Path("position.json")
	key := textutil.Digest(fmt.Sprint(p, s))
	var last cached
	data, _ := os.ReadFile(path) // not disk.Load: one that another status is just writing is not damaged
	if json.Unmarshal(data, &last) == nil && last.Key == key {
		return last.Position, s, nil
	}
	p.Base, err = f.base(ctx, tip, s)
	if err != nil {
		return p, s, err
	}
	local := slices.DeleteFunc(slices.Clone(s.targets), func(target string) bool { return target == s.upstream })
	p.Merged, err = f.merged(ctx, p, local)
	if err == nil && !p.Merged && s.upstream != "" {
		p.Merged, err = f.merged(ctx, p, []string{s.upstream})
		if p.Merged {
			p.Unpulled = f.folder.Branch()
		}
	}
	if err != nil {
		return p, s, err
	}
	if !p.Merged && s.tip != "" && s.tip != p.Base {
		count, err := f.repo.Run(ctx, "rev-list", "--count", tip+".."+s.tip, "--")
		if err != nil {
			return p, s, err
		}
		p.Behind, _ = strconv.Atoi(strings.TrimSpace(count))
	}
	if p.Base != tip { // the answer for an empty branch rests on the journal
		disk.Cache(path, cached{key, p})
	}
	return p, s, nil
}
