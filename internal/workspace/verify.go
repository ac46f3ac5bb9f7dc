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
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// Trial is a set of checks to run on one commit.
type Trial struct {
	// Key is the trial's place among the instance's jobs.
	Key     []string
	Actor   Actor
	Commit  string
	Checks  []check.Check
	Changed []string
	// Occasion is set for a trial of the branch as a whole, and Phase where it ends one.
	Occasion, Phase string
}

// Try checks out the trial's commit, unless the trial is already under way there, and verifies it.
func (f *Feature) Try(ctx context.Context, tree *worktree.Tree, trial Trial) ([]check.Result, error) {
	if len(trial.Checks) == 0 {
		return nil, nil
	}
	if _, err := os.Stat(f.Folder.Jobs(trial.Key...)); errors.Is(err, os.ErrNotExist) {
		err := tree.Reset(ctx, trial.Commit)
		if err == nil && trial.Occasion == store.OnFinal {
			err = tree.DropLeftovers(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return f.Verify(ctx, tree, trial)
}

// Verify runs a trial in a worktree that has its commit, and records the results. A set-up that fails there is a
// red check: the commit broke it.
func (f *Feature) Verify(ctx context.Context, tree *worktree.Tree, trial Trial) ([]check.Result, error) {
	id, dir := f.Key(trial.Key...), f.Folder.Jobs(trial.Key...)
	if len(trial.Checks) == 0 {
		return nil, nil
	}
	if earlier := store.Find[*store.Checked](f.Journal, id); earlier != nil && earlier.Commit == trial.Commit && FirstRed(earlier.Results) == nil &&
		len(earlier.Results) == len(trial.Checks) { // proof may be at work in the worktree by now
		results := slices.Clone(earlier.Results)
		for i := range results {
			results[i].Check = trial.Checks[i] // the record's is masked
		}
		return results, nil
	}
	if err := tree.MarkDirty(); err != nil {
		return nil, err
	}
	var results []check.Result
	var halt *Halt
	switch err := f.SetUp(ctx, tree, trial.Actor, filepath.Join(dir, "setup")); {
	case errors.As(err, &halt) && halt.Cause == HaltSetup && trial.Occasion != store.OnBase:
		results = []check.Result{{Check: check.Check{Run: "set-up"}, Detail: "failed", Excerpt: halt.Text}}
	case err != nil:
		return nil, err
	default:
		f.Show(tree.Name, trial.Actor.Task, "checking: "+f.Brief(Commands(trial.Checks)))
		request := check.Request{Dir: dir, Checks: trial.Checks, Changed: trial.Changed, Checkout: f.Spec.Repo,
			All: trial.Occasion == store.OnBase}
		if f.Spec.Settings.AllowRed && trial.Occasion != store.OnBase {
			request.Baseline = f.Spec.Baseline
		}
		results, err = f.runTrial(ctx, tree, trial, request)
		if err != nil {
			return nil, err
		}
	}
	record := &store.Checked{Header: store.Header{ID: id}, Commit: trial.Commit, Results: results,
		Occasion: trial.Occasion, Phase: trial.Phase}
	if trial.Occasion == "" {
		record.Task, record.Iteration, record.Team = trial.Actor.Task, trial.Actor.Iteration, trial.Actor.Team
	} else if red := FirstRed(results); red != nil {
		f.Tell(id, "check.failed", "", fmt.Sprintf("%s check: %s", trial.Occasion, Failure(red)))
	} else {
		f.Tell(id, "check.passed", "", fmt.Sprintf("%s checks passed: %s", trial.Occasion, f.Brief(Commands(trial.Checks))))
	}
	return results, f.Record(record)
}

// explain has the feature wait where the sandbox made a check red, or else adds that to the result. On the base and
// at a merge, a person is there to read it.
func (f *Feature) explain(red *check.Result, refusal *sandbox.Refusal, trial Trial) error {
	if refusal == nil {
		return nil
	}
	if trial.Occasion != store.OnBase && trial.Occasion != store.OnMerge {
		what := "the check `" + textutil.Line(red.Check.String(), 160) + "`"
		if err := f.waitFor(refusal, what, trial.Actor.Task, filepath.Dir(red.Log)); err != nil {
			return err
		}
	}
	red.Excerpt += "\npawl: " + refusal.String() + "\n"
	return nil
}

// Checks returns the feature's checks at every level, with those that --check auto has found.
func (f *Feature) Checks() check.Set {
	set := f.Spec.Checks
	if found := f.Journal.Feature().Detected; !found.Empty() && f.Spec.Settings.AutoCheck {
		set = Union(set, found)
	}
	return check.Set{
		Task:  f.Spec.Undropped(set.Task),
		Phase: f.Spec.Undropped(set.Phase),
		Final: f.Spec.Undropped(set.Final),
	}
}

// TaskChecks returns the checks of a task's commit. An extra task must also pass the plan's checks so far, and
// those that called for it.
func (f *Feature) TaskChecks(id string) []check.Check {
	set := f.Checks()
	checks := slices.Concat(f.Spec.TaskChecks(f.Task(id)), set.Task)
	if extra := f.Journal.Of(id).Extra; extra != nil {
		checks = append(checks, f.PlanChecks()...)
		if extra.Cause == store.OnPhase || extra.Cause == store.OnFinal {
			checks = append(checks, set.Phase...)
		}
		if extra.Cause == store.OnFinal {
			checks = append(checks, set.Final...)
		}
		if extra.Join != nil {
			checks = append(checks, f.SyncChecks(extra.Join.Complete)...)
		}
	}
	return checks
}

// SyncChecks returns those that the branch must pass on a new base. Those of a phase's end may be red until all is complete.
func (f *Feature) SyncChecks(complete bool) []check.Check {
	set := f.Checks()
	if !complete {
		set.Phase, set.Final = nil, nil
	}
	set.Task = append(set.Task, f.PlanChecks()...)
	return set.All()
}

// PlanChecks returns those of the tasks that have landed.
func (f *Feature) PlanChecks() []check.Check {
	var checks []check.Check
	for _, task := range f.Spec.Plan.Tasks {
		if len(task.Checks) == 0 && task.Concern == "" {
			continue
		}
		if f.Journal.Of(task.ID).Status == store.StatusLanded {
			checks = append(checks, f.Lasting(task.ID, f.Spec.TaskChecks(task))...)
		}
	}
	return check.Set{Task: checks}.All()
}

// Lasting returns those of a task's checks that later work must pass. One that shows that its tests fail is none.
func (f *Feature) Lasting(task string, checks []check.Check) []check.Check {
	if last := f.Journal.Of(task).Return; last == nil || !last.Outcome.Report.ExpectRed {
		return checks
	}
	return slices.DeleteFunc(slices.Clone(checks), func(c check.Check) bool { return strings.HasPrefix(c.Run, "!") })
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
