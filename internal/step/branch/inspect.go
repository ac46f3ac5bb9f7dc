package branch

import (
	"context"
	"slices"
	"strconv"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// PhaseEnd asks for the checks of a phase's end, of the feature's, or of both.
type PhaseEnd struct {
	Feature store.Ref `json:"feature"`
	Round   int       `json:"round"`
	flow.Closing
}

// InspectJobs is the folder, among an instance's jobs, of those checks.
const InspectJobs = ".milestone"

// Inspect brings the plan up to date and runs the checks of a phase's end on the branch's tip.
func Inspect(ctx context.Context, f *workspace.Feature, in PhaseEnd) (flow.Inspection, error) {
	tree, err := f.Tree(ctx, store.LandTree)
	if err != nil {
		return flow.Inspection{}, err
	}
	defer tree.Release()
	key := []string{InspectJobs, strconv.Itoa(in.Round)}
	stock := ".stock/" + strconv.Itoa(in.Round)
	synced, err := disk.Once(f.Folder.Jobs(key...)+".json", func() (Synced, error) {
		head, err := f.Head(ctx)
		if err == nil {
			err = f.Reconcile(ctx, stock, head) // someone may have rewound or rebased the branch
		}
		if err != nil {
			return Synced{}, err
		}
		return writeProgress(ctx, f, tree.Shared)
	})
	inspection := flow.Inspection{Commit: synced.Head, Rewritten: f.Reconciled(stock)}
	if err != nil || slices.ContainsFunc(inspection.Rewritten, func(work flow.Work) bool { return work.Commit == "" }) {
		return inspection, err
	}
	trial := workspace.Trial{Key: key, Actor: actorFor(f, ""), Commit: synced.Head, Occasion: store.OnPhase, Phase: in.Phase}
	if last := store.Last(f.Journal.Feature().Landings); last != nil {
		trial.Actor = actorFor(f, last.Task)
	}
	set := f.Checks()
	trial.Checks = set.Phase
	if in.Final {
		trial.Occasion, trial.Checks = store.OnFinal, slices.Concat(set.Phase, set.Final)
	}
	proving, owed := trial.Checks, set.Task
	var leftovers bool
	if in.Final {
		owed = slices.Concat(owed, f.PlanChecks())
		leftovers, err = workspace.HasLeftovers(ctx, tree, f.Folder.Jobs(key...))
	}
	if err == nil && !leftovers { // else what has passed may have needed them, or have made what other checks need
		owed, err = unseen(ctx, f, owed, trial)
	}
	if err != nil {
		return flow.Inspection{}, err
	}
	trial.Checks = slices.Concat(owed, trial.Checks)
	if len(trial.Checks) > 0 {
		trial.Changed, err = changedIn(ctx, f, in, synced.Head)
		if err != nil {
			return flow.Inspection{}, err
		}
		trial.Checks = check.Select(trial.Checks, trial.Changed)
	}
	results, err := f.Try(ctx, tree, trial)
	if red := workspace.FirstRed(results); red != nil {
		inspection.Failure = f.Brief(workspace.Failure(red))
	} else if err == nil {
		// Each task's commit has been proven with the task checks, and the detected final ones only repeat those.
		trial.Checks = slices.DeleteFunc(check.Select(proving, trial.Changed), func(c check.Check) bool {
			same := func(other check.Check) bool { return other.String() == c.String() }
			return slices.ContainsFunc(set.Task, same) || c.Detected && !slices.ContainsFunc(set.Phase, same)
		})
		err = provePhase(ctx, f, tree, trial, &inspection)
	}
	return inspection, err
}

// unseen returns the task checks that have not passed on the branch's code as it is now: someone has committed or
// amended since, or the checks are new. At the end, what passed in an agent's worktree does not count.
func unseen(ctx context.Context, f *workspace.Feature, checks []check.Check, trial workspace.Trial) ([]check.Check, error) {
	final := trial.Occasion == store.OnFinal
	commits, err := f.Repo.Log(ctx, "--max-count=50", f.Spec.Base+".."+trial.Commit)
	same := map[string]bool{} // the commits that differ from head only in the plan's marks
	for _, commit := range slices.Backward(commits) {
		same[commit.SHA] = true
		if !store.IsProgress(commit) {
			break
		}
	}
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	passed, ever := map[string]bool{}, map[string]bool{}
	for _, record := range f.Journal.Feature().Checks {
		if record.ID == f.Key(trial.Key...) { // a repeat must ask for the same checks
			continue
		}
		for _, result := range record.Results {
			if name := result.Check.String(); !result.Red() && record.Occasion != store.OnBase && (!final || record.Occasion != "") {
				ever[name] = true
				if same[record.Commit] {
					passed[name] = true
				}
			}
		}
	}
	// A scoped check that the last task's files did not call for has passed with the task whose files did.
	return slices.DeleteFunc(slices.Clone(checks), func(c check.Check) bool {
		name := f.Mask(c.String())
		return passed[name] || !final && len(c.Paths) > 0 && len(passed) > 0 && ever[name]
	}), nil
}

func changedIn(ctx context.Context, f *workspace.Feature, in PhaseEnd, head string) ([]string, error) {
	changed, err := f.Repo.Changed(ctx, f.Spec.Base, head)
	if err != nil || in.Final {
		return changed, err
	}
	inPhase := map[string]bool{}
	for _, record := range f.Journal.Feature().Commits {
		if f.PhaseName(f.Task(record.Task)) == in.Phase {
			for _, file := range record.Files {
				inPhase[file] = true
			}
		}
	}
	if len(inPhase) == 0 { // the journal is younger than the phase's commits
		return changed, nil
	}
	return slices.DeleteFunc(changed, func(file string) bool { return !inPhase[file] }), nil
}
