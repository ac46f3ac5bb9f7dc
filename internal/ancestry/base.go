package ancestry

import (
	"context"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
)

// base finds the latest commit that the feature's own rest on. Its own are those with its trailer, all that follow
// one, and those that no other branch has.
func (f feature) base(ctx context.Context, tip string, s stack) (string, error) {
	recorded := f.spec.Base
	log, err := f.repo.Log(ctx, tip, "^"+recorded)
	if err != nil || len(log) == 0 {
		return recorded, err
	}
	own := map[string]bool{}
	for _, c := range log {
		if f.marked(c) || slices.ContainsFunc(c.Parents, func(parent string) bool { return own[parent] }) {
			own[c.SHA] = true
		}
	}
	if len(own) < len(log) {
		if err := f.addUnshared(ctx, own, tip, log, s); err != nil {
			return "", err
		}
	}
	if len(own) == 0 {
		return tip, nil
	}
	if fork, err := f.pastMerged(ctx, tip, log, own, s); fork != "" || err != nil {
		return fork, err
	}
	var under []string
	for _, c := range slices.Backward(log) {
		if own[c.SHA] {
			under = append(under, slices.DeleteFunc(slices.Clone(c.Parents), func(parent string) bool { return own[parent] })...)
		}
	}
	if under = commits(under...); len(under) > 1 {
		latest, err := f.repo.Run(ctx, append([]string{"merge-base", "--independent"}, under...)...)
		if err != nil {
			return "", err
		}
		under = slices.DeleteFunc(under, func(id string) bool { return !strings.Contains(latest, id) })
	}
	return append(under, recorded)[0], nil
}

func (f feature) marked(c git.Commit) bool { return c.Trailer(store.TrailerFeature) == f.folder.Name }

// addUnshared adds to own the commits that a person has put on this branch alone, or has merged into it from aside.
func (f feature) addUnshared(ctx context.Context, own map[string]bool, tip string, log []git.Commit, s stack) error {
	unshared := func(others []string) ([]string, error) {
		out, err := f.repo.Feed(ctx, tip+"\n^"+strings.Join(others, "\n^")+"\n", "rev-list", "--topo-order", "--reverse", "--stdin")
		return slices.DeleteFunc(strings.Fields(out), func(id string) bool { return own[id] }), err
	}
	others := append([]string{f.spec.Base}, s.below...)
	ids, err := unshared(others)
	if err != nil {
		return err
	}
	// Those under the first of its own may be of a branch that it was moved onto.
	if first := slices.IndexFunc(log, func(c git.Commit) bool { return own[c.SHA] }); first > 0 &&
		len(log[first].Parents) > 0 && slices.Contains(ids, log[first].Parents[0]) {
		holders, err := f.holders(ctx, ids[0])
		if err != nil {
			return err
		}
		ids, err = unshared(append(others, holders...))
		if err != nil {
			return err
		}
	}
	for _, id := range ids {
		own[id] = true
	}
	return nil
}

// holders returns the tips of the branches that have a commit, but for copies of the feature's branch.
func (f feature) holders(ctx context.Context, commit string) (tips []string, err error) {
	out, err := f.repo.Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "--contains", commit, "refs/heads", "refs/remotes")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(out) {
		if tip, ref, _ := strings.Cut(strings.TrimSpace(line), " "); !strings.HasSuffix(ref, "/"+f.folder.Branch()) {
			tips = append(tips, tip)
		}
	}
	var others []string
	for _, tip := range commits(tips...) {
		log, err := f.repo.Log(ctx, "--fixed-strings", "--grep", store.TrailerFeature+": "+f.folder.Name, tip, "^"+f.spec.Base)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(log, f.marked) {
			others = append(others, tip)
		}
	}
	return others, nil
}

// pastMerged returns the base branch's commit that a person has put the feature on after its first tasks were merged,
// if they have. The base branch's later commits follow the feature's, and are still not its own.
func (f feature) pastMerged(ctx context.Context, tip string, log []git.Commit, own map[string]bool, s stack) (string, error) {
	foreign := func(c git.Commit) bool { return own[c.SHA] && !f.marked(c) && c.SHA != tip }
	if len(s.targets) == 0 || !slices.ContainsFunc(log, foreign) {
		return "", nil
	}
	fork, err := f.repo.Run(ctx, append([]string{"merge-base", tip}, s.targets...)...)
	if !slices.ContainsFunc(log, func(c git.Commit) bool { return c.SHA == fork && foreign(c) }) {
		if git.Refused(err) { // they have no commit in common
			err = nil
		}
		return "", err
	}
	last, err := f.repo.Point(ctx, f.folder.TipRef())
	if err != nil || last == "" {
		return "", err
	}
	if had, err := f.repo.Contains(ctx, last, fork); had || err != nil {
		return "", err
	}
	return fork, nil
}
