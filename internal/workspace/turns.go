package workspace

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/proof"
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/worktree"
)

// allTurns is more checks than a machine runs at once.
const allTurns = 1 << 20

// turn says how checks are run.
type turn struct {
	// alone says that no other check of the repository may run meanwhile.
	alone bool
	// experiment says that the files are a mixture of two commits. more has what to add to variables.
	experiment bool
	more       map[string]string
}

// runInTurn is runChecks for checks, as opposed to set-up.
func (f *Feature) runInTurn(
	ctx context.Context, tree *worktree.Tree, actor Actor, t turn, r check.Request,
) ([]check.Result, *sandbox.Refusal, error) {
	share := int64(1)
	if t.alone {
		share = allTurns
	}
	if err := f.turns.Acquire(ctx, share); err != nil {
		return nil, nil, err
	}
	defer f.turns.Release(share)
	for t.alone && !job.Started(filepath.Join(r.Dir, "1")) && f.othersCheck() {
		select {
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
	return f.runChecks(ctx, tree, actor, r, func(env []string) []string {
		if f.Spec.Settings.Proves() {
			env = proof.Talkative(env)
		}
		if t.experiment {
			env = append(env, "PYTHONDONTWRITEBYTECODE=1")
		}
		for name, more := range t.more {
			env = append(env, name+"="+environ.Get(env, name)+" "+more)
		}
		return env
	})
}

// othersCheck reports whether a check of the repository runs that no step is watching just now.
func (f *Feature) othersCheck() bool {
	return slices.ContainsFunc(f.Jobs.LiveUnder(filepath.Dir(f.Dir)), check.IsJob)
}

// runTrial runs a trial's checks. One that is red runs once more, alone, before the work is blamed.
func (f *Feature) runTrial(ctx context.Context, tree *worktree.Tree, trial Trial, r check.Request) (all []check.Result, err error) {
	dir := r.Dir
	for len(r.Checks) > 0 {
		results, refusal, err := f.runInTurn(ctx, tree, trial.Actor, turn{}, r)
		if err != nil {
			return nil, err
		}
		f.keepRuns(tree, trial.Commit, results)
		red := FirstRed(results)
		if err := f.explain(red, refusal, trial); err != nil {
			return nil, err
		}
		if red == nil || r.All || refusal != nil || f.Spec.Settings.Proof == config.ProofStrict {
			return append(all, results...), nil
		}
		place, again := strconv.Itoa(len(all)+len(results)), r
		again.Dir, again.Checks = filepath.Join(dir, "again-"+place), []check.Check{red.Check}
		anew, err := f.tidyForRetry(ctx, tree, trial, again.Dir)
		if err != nil {
			return nil, err
		}
		if anew { // the checks before it may build what it needs
			again.Checks = trial.Checks[:len(all)+len(results)]
		}
		second, _, err := f.runInTurn(ctx, tree, trial.Actor, turn{alone: true}, again)
		if err != nil || FirstRed(second) != nil {
			return append(all, results...), err
		}
		second = second[len(second)-1:]
		f.keepRuns(tree, trial.Commit, second)
		second[0].Flaky = Failure(red) + ", and then passed on the same commit with no other check running: it is flaky, or " +
			"shares a port or a file with another"
		f.Tell(f.Key(append(slices.Clip(trial.Key), "flaky", place)...), "warning", trial.Actor.Task, second[0].Flaky)
		*red = second[0]
		all, r.Dir, r.Checks = append(all, results...), filepath.Join(dir, "after-"+place), r.Checks[len(results):]
	}
	return all, nil
}

// tidyForRetry takes back what a red check has left, with which it might pass the second time. In the last run that goes
// for ignored files too, and it reports whether there were any.
func (f *Feature) tidyForRetry(ctx context.Context, tree *worktree.Tree, trial Trial, dir string) (anew bool, err error) {
	if trial.Occasion == store.OnFinal {
		anew, err = HasLeftovers(ctx, tree, dir)
	}
	setUp := dir + "-setup"
	if err != nil || disk.Exists(dir) {
		return anew, err
	}
	if !disk.Exists(setUp) {
		_, err = tree.Tidy(ctx, trial.Commit)
		if err == nil && anew {
			err = tree.DropLeftovers(ctx)
		}
	}
	if err != nil || !anew {
		return anew, err
	}
	tree.Stamp = "" // a repeat of this step has taken the first set-up for this one
	return true, f.SetUp(ctx, tree, trial.Actor, setUp)
}

// HasLeftovers reports whether earlier checks had left ignored files in a worktree before the jobs in dir began.
func HasLeftovers(ctx context.Context, tree *worktree.Tree, dir string) (bool, error) {
	return disk.Once(dir+"-leftovers.json", func() (bool, error) {
		leftovers, err := tree.Leftovers(ctx)
		return len(leftovers) > 0, err
	})
}

func (f *Feature) keepRuns(tree *worktree.Tree, commit string, results []check.Result) {
	if !f.Spec.Settings.Proves() {
		return
	}
	for i := range results {
		f.keepRun(results[i].Check, commit, f.count(tree, &results[i]))
	}
}
