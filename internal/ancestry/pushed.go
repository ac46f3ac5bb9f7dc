package ancestry

import (
	"context"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
)

// Remotes says what others may have of a feature's branch, whether pawl or a person pushed it. In doubt they have it,
// since a merge commit too many does less harm than a rewrite.
type Remotes struct {
	Repo   git.Repo
	Folder store.Folder
	Spec   *store.Spec
	// Ask returns the commit of the branch on a remote, or "". If it is nil, no remote can be asked.
	Ask func(ctx context.Context, remote string) (string, error)
}

// Had reports whether some of the commits between from and tip were ever pushed.
func (r Remotes) Had(ctx context.Context, from, tip string) bool {
	journal, err := r.Folder.Journal()
	if err != nil {
		return true
	}
	known := []string{"--remotes"}
	for _, delivered := range journal.Feature().Deliveries {
		known = append(known, delivered.Commit)
	}
	return r.share(ctx, from, tip, known) ||
		r.have(ctx, from, tip, slices.DeleteFunc(r.names(ctx), func(remote string) bool { return r.tracks(ctx, remote) }))
}

// Have reports whether the branch of some remote has such commits now. After a merge it is often deleted there.
func (r Remotes) Have(ctx context.Context, from, tip string) bool {
	return r.have(ctx, from, tip, r.names(ctx))
}

func (r Remotes) have(ctx context.Context, from, tip string, remotes []string) bool {
	return from != tip && slices.ContainsFunc(remotes, func(remote string) bool {
		if r.Ask == nil {
			return true
		}
		theirs, err := r.Ask(ctx, remote)
		if err != nil || theirs == "" {
			return err != nil
		}
		here, _ := r.Repo.Resolve(ctx, theirs) // others may have built on it
		return here == "" || r.share(ctx, from, tip, []string{here})
	})
}

// share reports whether others, which are commits, have some of those between from and tip.
func (r Remotes) share(ctx context.Context, from, tip string, others []string) bool {
	all, err := r.Repo.Run(ctx, "rev-list", "--count", tip, "^"+from, "--")
	local, unknown := r.Repo.Run(ctx, slices.Concat([]string{"rev-list", "--count", "--ignore-missing", tip, "--not", from}, others, []string{"--"})...)
	return err != nil || unknown != nil || local != all
}

// names returns the repository's remotes, and the addresses that stand in for one.
func (r Remotes) names(ctx context.Context) []string {
	listed, _ := r.Repo.Run(ctx, "remote")
	upstream, _ := r.Repo.Run(ctx, "config", "--get", "branch."+r.Folder.Branch()+".remote") // it fails if that is not set
	names := strings.Fields(listed)
	for _, address := range []string{upstream, r.Spec.Settings.Remote} {
		if strings.ContainsAny(address, ":/") && !slices.Contains(names, address) {
			names = append(names, address)
		}
	}
	return names
}

// tracks reports whether a push of the branch to a remote leaves a ref here. In a clone of a single branch it does not.
func (r Remotes) tracks(ctx context.Context, remote string) (tracked bool) {
	refspecs, _ := r.Repo.Run(ctx, "config", "--get-all", "remote."+remote+".fetch")
	ref := r.Folder.BranchRef()
	for refspec := range strings.FieldsSeq(refspecs) {
		source, destination, _ := strings.Cut(strings.TrimLeft(refspec, "+^"), ":")
		before, after, wild := strings.Cut(source, "*")
		if source != ref && (!wild || !strings.HasPrefix(ref, before) || !strings.HasSuffix(ref, after)) {
			continue
		}
		if strings.HasPrefix(refspec, "^") {
			return false
		}
		tracked = tracked || strings.HasPrefix(destination, "refs/remotes/")
	}
	return tracked
}
