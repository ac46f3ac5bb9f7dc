package ancestry

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
)

// merged reports whether one of the targets has had all of the feature's work.
func (f feature) merged(ctx context.Context, p Position, targets []string) (bool, error) {
	if len(targets) == 0 {
		return false, nil
	}
	w, err := f.work(ctx, p.Base, p.Tip)
	if err != nil {
		return false, err
	}
	if !w.empty() {
		return w.in(ctx, targets)
	}
	// A branch is also empty once it was rebased, or begun again, on what has its work.
	journal, err := f.folder.Journal()
	if err != nil || len(journal.StillLanded()) == 0 {
		return false, err
	}
	last, err := f.repo.Resolve(ctx, store.Last(journal.StillLanded()).Commit)
	if err != nil || last == "" {
		return false, err
	}
	w, err = f.work(ctx, f.spec.Base, last)
	if err != nil {
		return false, err
	}
	w.emptied = true
	return w.in(ctx, targets)
}

func (f feature) work(ctx context.Context, base, tip string) (work, error) {
	log, err := f.repo.Log(ctx, tip, "^"+base, "^"+f.spec.Base)
	return work{feature: f, from: base, tip: tip, log: log}, err
}

func (w work) empty() bool { return !slices.ContainsFunc(w.log, w.isWork) }

// in tries the cheapest signs first.
func (w work) in(ctx context.Context, targets []string) (bool, error) {
	if !w.emptied { // a branch that has not moved has nothing of it
		targets = slices.DeleteFunc(slices.Clone(targets), func(target string) bool { return target == w.from })
	}
	for _, found := range []func(context.Context, string) (bool, error){w.reached, w.copied, w.applied} {
		for _, target := range targets {
			if in, err := found(ctx, target); in || err != nil {
				return in, err
			}
		}
	}
	return false, nil
}

// isWork tells a task's commit, or a person's, from those in which pawl only keeps its books.
func (f feature) isWork(c git.Commit) bool {
	return !c.Merge && (!f.marked(c) || c.Trailer(store.TrailerTask) != "" || c.Trailer(store.TrailerUndo) != "")
}

// work is a feature's own commits.
type work struct {
	feature
	from, tip string
	log       []git.Commit
	// emptied says that the branch no longer has them, so that from may come after their merge.
	emptied bool
}

// reached reports whether target has the tip itself, or the commit that pawl merged it as.
func (w work) reached(ctx context.Context, target string) (bool, error) {
	if has, err := w.repo.Contains(ctx, target, w.tip); has || err != nil {
		return has, err
	}
	journal, err := w.folder.Journal()
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(journal.Feature().Merges, func(merged *store.Merged) bool {
		had, _ := w.repo.Contains(ctx, merged.Commit, w.tip) // git may have dropped either since
		has, _ := w.repo.Contains(ctx, target, merged.BaseTip)
		return had && has
	}), nil
}

// copied reports whether target has a copy of each commit, or a squash that names the tip. Unlike the files, that
// still shows when a person has resolved conflicts on the way.
func (w work) copied(ctx context.Context, target string) (bool, error) {
	theirs, err := w.stamps(ctx, target, "^"+w.from)
	if err != nil {
		return false, err
	}
	ours, err := w.stamps(ctx, w.tip, "^"+w.from)
	if err != nil {
		return false, err
	}
	copies := map[string][]stamp{}
	for _, s := range theirs {
		copies[s.origin] = append(copies[s.origin], s)
	}
	missing := slices.ContainsFunc(w.log, func(c git.Commit) bool {
		if !w.isWork(c) {
			return c.Merge && !w.marked(c) // a person may have changed more in it
		}
		own := ours[c.SHA]
		// A copy that is older than the commit is of what that was before it was amended.
		i := slices.IndexFunc(copies[own.origin], func(s stamp) bool { return s.committed >= own.committed })
		if i >= 0 {
			copies[own.origin] = slices.Delete(copies[own.origin], i, i+1)
		}
		return i < 0
	})
	if !missing && !w.empty() {
		return true, nil
	}
	squash, err := w.repo.Run(ctx, "rev-list", "--max-count=1", "--all-match", "--grep=^Squashed commit of the following:$",
		"--grep=^commit "+w.tip+"$", target, "^"+w.from, "--")
	return squash != "", err
}

// stamp has what a rebase or a cherry-pick keeps of a commit, and when the commit was made.
type stamp struct {
	origin    string
	committed int
}

func (w work) stamps(ctx context.Context, selection ...string) (map[string]stamp, error) {
	format := "--format=%H %ct %at %ae %s %(trailers:key=" + store.TrailerFeature + ",key=" + store.TrailerTask + ")"
	records, err := w.repo.Paths(ctx, slices.Concat([]string{"log", "-z", "--no-merges", format}, selection, []string{"--"})...)
	stamps := make(map[string]stamp, len(records))
	for _, record := range records {
		if fields := strings.SplitN(record, " ", 3); len(fields) == 3 {
			committed, _ := strconv.Atoi(fields[1])
			stamps[fields[0]] = stamp{fields[2], committed}
		}
	}
	return stamps, err
}
