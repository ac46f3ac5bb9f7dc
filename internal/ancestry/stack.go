package ancestry

import (
	"context"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/store"
)

// stack is what lies under a feature.
type stack struct {
	// onto is the branch that it merges into, and tip that branch's commit.
	onto, tip string
	gone      bool
	// upstream is the commit of that branch's upstream, if it is another. For unpulled, see Position.
	upstream, unpulled string
	// targets are the commits in which its work counts as merged.
	targets []string
	// below are the tips of all that it may have been brought up to: the targets, and the features under it with theirs.
	below []string
}

func (f feature) stack(ctx context.Context, above []string) (s stack, err error) {
	s.onto = f.spec.BaseBranch
	if s.onto == "" {
		s.onto, err = f.repo.Branch(ctx)
	}
	if err != nil || s.onto == "" || s.onto == f.folder.Branch() {
		return stack{}, err
	}
	s.tip, s.targets, err = f.tips(ctx, s.onto)
	if err != nil {
		return s, err
	}
	s.below = slices.Clone(s.targets)
	if len(s.targets) > 1 {
		s.upstream = s.targets[1]
	}
	lower, found, err := f.owner(s.onto)
	if err != nil {
		return s, err
	}
	if found && !slices.Contains(above, lower.folder.Name) {
		p, under, err := lower.locate(ctx, append(above, f.folder.Name))
		if p.Merged && under.onto != f.folder.Branch() {
			below := s.below
			s = under
			s.below, s.unpulled = below, p.Unpulled
		} else {
			s.gone, s.targets = p.Deleted, append(s.targets, under.targets...)
		}
		s.below = commits(slices.Concat(s.below, under.below, []string{p.Tip})...)
		return s, err
	}
	if s.tip != "" {
		return s, nil
	}
	current, err := f.repo.Branch(ctx)
	if err != nil || current == s.onto { // it has no commit yet
		return s, err
	}
	s.gone = true
	if current != "" && current != f.folder.Branch() { // the base branch may have been renamed, or merged into this one
		_, s.targets, err = f.tips(ctx, current)
		s.below = s.targets
	}
	return s, err
}

// tips returns a local branch's commit, and that together with its upstream's.
func (f feature) tips(ctx context.Context, branch string) (tip string, both []string, err error) {
	ref := "refs/heads/" + branch
	out, err := f.repo.Run(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(upstream)", ref)
	fields := strings.Fields(out)
	if err != nil || len(fields) < 2 || fields[0] != ref {
		return "", nil, err
	}
	upstream := ""
	if len(fields) > 2 && strings.HasPrefix(fields[2], "refs/remotes/") {
		upstream, err = f.repo.Point(ctx, fields[2])
	}
	return fields[1], commits(fields[1], upstream), err
}

// owner returns the feature whose branch this is.
func (f feature) owner(branch string) (feature, bool, error) {
	name, ours := store.FeatureOf(branch)
	if !ours {
		return feature{}, false, nil
	}
	folder := f.folder.Beside(name)
	spec, found, err := folder.Spec()
	return feature{f.repo, folder, spec}, found, err
}

// commits drops the ids that are empty or repeated.
func commits(ids ...string) (kept []string) {
	for _, id := range ids {
		if id != "" && !slices.Contains(kept, id) {
			kept = append(kept, id)
		}
	}
	return kept
}
