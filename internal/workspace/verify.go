package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// Trial is a set of checks to run on one commit.
type Trial struct {
	// Key is the trial's place among the instance's jobs.
	Key     []string
	Seat    Seat
	Commit  string
	Checks  []check.Check
	Changed []string
	// Occasion is set for a trial of the branch as a whole, and Phase where it ends one.
	Occasion, Phase string
}

// Try checks out the trial's commit, unless the trial is already under way there, and verifies it.
func (d *Feature) Try(ctx context.Context, tree *worktree.Tree, trial Trial) ([]check.Result, error) {
	if len(trial.Checks) == 0 {
		return nil, nil
	}
	if _, err := os.Stat(d.Folder.Jobs(trial.Key...)); errors.Is(err, os.ErrNotExist) {
		if err := tree.Reset(ctx, trial.Commit); err != nil {
			return nil, err
		}
	}
	return d.Verify(ctx, tree, trial)
}

// Verify runs a trial in a worktree that has its commit, and records the results. A set-up that fails there is a
// red check: the commit broke it.
func (d *Feature) Verify(ctx context.Context, tree *worktree.Tree, trial Trial) ([]check.Result, error) {
	id, dir := d.Key(trial.Key...), d.Folder.Jobs(trial.Key...)
	if len(trial.Checks) == 0 {
		return nil, nil
	}
	if err := tree.Soil(); err != nil {
		return nil, err
	}
	var results []check.Result
	var halt *Halt
	switch err := d.SetUp(ctx, tree, trial.Seat, filepath.Join(dir, "setup")); {
	case errors.As(err, &halt) && trial.Occasion != store.OnBase:
		results = []check.Result{{Check: check.Check{Run: "set-up"}, Detail: "failed", Excerpt: halt.Text}}
	case err != nil:
		return nil, err
	default:
		d.Show(tree.Name, trial.Seat.Task, "checking: "+d.Brief(Commands(trial.Checks)))
		request := check.Request{Dir: dir, Worktree: tree.Dir(), Checks: trial.Checks, Changed: trial.Changed,
			Env: d.JobEnv(trial.Seat, tree), Secrets: d.Secrets, Timeout: d.Spec.Settings.Timeouts.Check,
			Checkout: d.Spec.Repo, All: trial.Occasion == store.OnBase}
		if d.Spec.Settings.AllowRed && trial.Occasion != store.OnBase {
			request.Baseline = d.Spec.Baseline
		}
		if results, err = check.Run(ctx, d.Jobs, request); err != nil {
			return nil, err
		}
	}
	record := &store.Checked{Header: store.Header{ID: id}, Commit: trial.Commit, Results: results,
		Occasion: trial.Occasion, Phase: trial.Phase}
	if trial.Occasion == "" {
		record.Task, record.Iteration, record.Team = trial.Seat.Task, trial.Seat.Iteration, trial.Seat.Team
	} else if red := FirstRed(results); red != nil {
		d.Tell(id, "check.failed", "", fmt.Sprintf("%s check: %s", trial.Occasion, Failure(red)))
	} else {
		d.Tell(id, "check.passed", "", fmt.Sprintf("%s checks passed: %s", trial.Occasion, d.Brief(Commands(trial.Checks))))
	}
	return results, d.Record(record)
}

// Checks returns the feature's checks at every level, with those that --check auto has found.
func (d *Feature) Checks() check.Set {
	set := d.Spec.Checks
	if found := d.Journal.Feature().Detected; !found.Empty() && d.Spec.Settings.AutoCheck {
		set = Union(set, found)
	}
	return check.Set{
		Task:  d.Spec.Undropped(set.Task),
		Phase: d.Spec.Undropped(set.Phase),
		Final: d.Spec.Undropped(set.Final),
	}
}

// TaskChecks returns the checks of a task's commit. An extra task must also pass the checks that called for it.
func (d *Feature) TaskChecks(id string) []check.Check {
	set := d.Checks()
	checks := slices.Concat(d.Spec.TaskChecks(d.Task(id)), set.Task)
	if extra := d.Journal.Of(id).Extra; extra != nil {
		if extra.Cause == store.OnPhase || extra.Cause == store.OnFinal {
			checks = append(checks, set.Phase...)
		}
		if extra.Cause == store.OnFinal {
			checks = append(checks, set.Final...)
		}
	}
	return checks
}

// Union returns the checks of both sets, each once.
func Union(a, b check.Set) check.Set {
	join := func(x, y []check.Check) []check.Check { return check.Set{Task: slices.Concat(x, y)}.All() }
	return check.Set{Task: join(a.Task, b.Task), Phase: join(a.Phase, b.Phase), Final: join(a.Final, b.Final)}
}

// FirstRed returns the first result that counts against the work, or nil.
func FirstRed(results []check.Result) *check.Result {
	if i := slices.IndexFunc(results, check.Result.Red); i >= 0 {
		return &results[i]
	}
	return nil
}

// Failure says in a line how a check failed.
func Failure(red *check.Result) string {
	text := fmt.Sprintf("`%s` failed (%s)", textutil.Line(red.Check.String(), 160), red.Detail)
	if len(red.Failing) > 0 {
		text += ": " + textutil.Line(strings.Join(red.Failing, ", "), 400)
	}
	return text
}

// Commands lists checks in a line.
func Commands(checks []check.Check) string {
	names := make([]string, len(checks))
	for i, c := range checks {
		names[i] = c.String()
	}
	return strings.Join(names, "; ")
}
