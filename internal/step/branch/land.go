package branch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// Batch asks for checked commits to be put on the branch.
type Batch struct {
	Feature store.Ref   `json:"feature"`
	Round   int         `json:"round"`
	Units   []flow.Unit `json:"units"`
}

// LandJobs is the folder, among an instance's jobs, of the checks of landings.
const LandJobs = ".land"

// candidate is a batch rebuilt on the branch's tip. It is stored, so that a retry checks and lands the same commits.
type candidate struct {
	From    string        `json:"from"`
	Units   []flow.Unit   `json:"units"`
	Bounced []flow.Bounce `json:"bounced"`
	// Checked says that these very commits have passed their checks already.
	Checked bool `json:"checked"`
}

// Land puts as much of a batch on the branch as it can with at most one run of the checks.
func Land(ctx context.Context, f *workspace.Feature, in Batch) (flow.Landing, error) {
	if err := f.MayAct(ctx); err != nil {
		return flow.Landing{}, err
	}
	tree, err := f.Tree(ctx, store.LandTree)
	if err != nil {
		return flow.Landing{}, err
	}
	defer tree.Release()
	head, err := f.Head(ctx)
	if err != nil {
		return flow.Landing{}, err
	}
	if j := f.Journal.Of(in.Units[0].Last().Task).Join(); j != nil {
		return landJoin(ctx, f, tree.Shared, in, j, head)
	}
	// A workflow task that is run again after a kill may give the same round to another batch.
	key := []string{LandJobs, fmt.Sprintf("%d-%.8s", in.Round, textutil.Digest(fmt.Sprint(in.Units)))}
	c := candidate{From: head, Units: in.Units[:1], Checked: true}
	if !follows(in.Units[0], head) {
		landed, err := alreadyLanded(ctx, f, in.Units, head)
		if err != nil || len(landed) > 0 {
			return recordLanded(ctx, f, flow.Landing{Head: head, Landed: landed}, err)
		}
	}
	bounced, err := edited(f, in)
	if err != nil || len(bounced) > 0 {
		return flow.Landing{Head: head, Bounced: bounced}, err
	}
	if !follows(in.Units[0], head) {
		c, err = disk.Once(f.Folder.Jobs(key...)+".json", func() (candidate, error) { return rebuild(ctx, f, tree, in, head) })
		if err != nil {
			return flow.Landing{}, err
		}
	}
	landing, works := flow.Landing{Head: head, Bounced: c.Bounced}, slices.Concat(c.Units...)
	if len(works) == 0 {
		return landing, nil
	}
	tip := works[len(works)-1]
	if !c.Checked {
		red, err := tryTogether(ctx, f, tree, key, c, tip)
		if err != nil {
			return flow.Landing{}, err
		}
		if red != nil && len(c.Units) > 1 {
			landing.Red = len(c.Units)
			return landing, nil
		}
		if red != nil {
			back, err := bounce(f, in, tip.Task, store.Failed{Excerpt: red.Excerpt, Log: red.Log,
				Reason: "it was green alone, but with the work that has landed since, " + workspace.Failure(red)})
			back.Blameless = false
			landing.Bounced = append(landing.Bounced, back)
			return landing, err
		}
	}
	m := move{branch: f.Branch(), from: c.From, to: tip.Commit, states: workspace.States{}}
	for _, work := range works {
		m.drop, m.states[work.Task] = append(m.drop, f.WorkRef(work.Task)), plan.Done
	}
	fault.Point("before-landing")
	if err := advance(ctx, f, tree.Shared, m); errors.Is(err, errMoved) {
		return landing, nil
	} else if err != nil {
		return flow.Landing{}, err
	}
	fault.Point("branch-moved")
	landing.Head, landing.Landed = tip.Commit, works
	return recordLanded(ctx, f, landing, nil)
}

// edited sends back the tasks whose text has changed since their agents read it.
func edited(f *workspace.Feature, in Batch) ([]flow.Bounce, error) {
	var bounced []flow.Bounce
	for _, unit := range in.Units {
		i := slices.IndexFunc(unit, func(work flow.Work) bool {
			return work.Saw != "" && work.Saw != workspace.TaskDigest(f.Task(work.Task))
		})
		if i < 0 {
			continue
		}
		back, err := bounce(f, in, unit[i].Task, store.Failed{Reason: "the task was edited in the plan while its agent " +
			"worked, so the work goes back to be finished as the task now reads"})
		if err != nil {
			return nil, err
		}
		bounced = append(bounced, back)
	}
	return bounced, nil
}

func follows(unit flow.Unit, head string) bool {
	for _, work := range unit {
		if work.Parent != head {
			return false
		}
		head = work.Commit
	}
	return true
}

// alreadyLanded recognises an earlier try's success by the trailers of what the branch has gained.
func alreadyLanded(ctx context.Context, f *workspace.Feature, units []flow.Unit, head string) ([]flow.Work, error) {
	finished, err := f.Finished(ctx, f.Repo, units[0][0].Parent, head)
	var landed []flow.Work
	for _, work := range slices.Concat(units...) {
		i := slices.IndexFunc(finished, func(done store.Finished) bool { return done.ID == work.Task })
		if i >= 0 && err == nil {
			work.Commit = finished[i].Commit
			landed = append(landed, work)
			err = f.Repo.Do(ctx, "update-ref", "-d", f.WorkRef(work.Task))
		}
	}
	return landed, err
}

func rebuild(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in Batch, head string) (candidate, error) {
	c, states := candidate{From: head}, workspace.States{}
	if err := tree.Reset(ctx, head); err != nil {
		return c, err
	}
units:
	for _, unit := range in.Units {
		var rebuilt flow.Unit
		marks, tip := maps.Clone(states), head
		for _, work := range unit {
			marks[work.Task] = plan.Done
			commit, conflicts, err := f.Replay(ctx, tree, work.Commit, marks)
			if err != nil {
				return c, err
			}
			if len(conflicts) > 0 {
				back, err := bounce(f, in, work.Task, store.Failed{Conflicts: conflicts,
					Reason: "it conflicts with the work that has landed since, in " + strings.Join(conflicts, ", ")})
				c.Bounced = append(c.Bounced, back)
				if err != nil {
					return c, err
				}
				if err := tree.Reset(ctx, head); err != nil {
					return c, err
				}
				continue units
			}
			work.Commit, work.Parent, tip = commit, tip, commit
			rebuilt = append(rebuilt, work)
		}
		c.Units, states, head = append(c.Units, rebuilt), marks, tip
	}
	return c, tree.Save()
}

// tryTogether runs the checks of all the candidate's tasks on its tip, and returns the first that is red.
func tryTogether(
	ctx context.Context, f *workspace.Feature, tree *worktree.Tree, key []string, c candidate, tip flow.Work,
) (*check.Result, error) {
	var checks []check.Check
	for _, unit := range c.Units {
		for _, work := range unit {
			checks = append(checks, f.TaskChecks(work.Task)...)
		}
		if len(unit) > 1 {
			checks = append(checks, f.Checks().Phase...)
		}
	}
	changed, err := f.Repo.Changed(ctx, c.From, tip.Commit)
	if err != nil {
		return nil, err
	}
	results, err := f.Try(ctx, tree, workspace.Trial{Key: key, Actor: actorFor(f, tip.Task), Commit: tip.Commit,
		Checks: check.Select(checks, changed), Changed: changed, Occasion: store.OnLanding})
	return workspace.FirstRed(results), err
}

// actorFor returns the actor of checks that run on the branch once this task is on it.
func actorFor(f *workspace.Feature, task string) workspace.Actor {
	// A team of its own, so that ports derived from PAWL_TEAM clash with no other.
	return workspace.Actor{Role: store.Implement, Task: task, Iteration: f.Journal.Of(task).Iteration(),
		Team: f.Spec.Settings.Teams + 1}
}

func bounce(f *workspace.Feature, in Batch, task string, failed store.Failed) (flow.Bounce, error) {
	failed.Header, failed.Iteration = f.Header(task, LandJobs, strconv.Itoa(in.Round), task), f.Journal.Of(task).Iteration()
	f.Tell(failed.ID, "task.failed", task, failed.Reason)
	failure := flow.Failure{Reason: f.Brief(failed.Reason), Signature: textutil.Digest(failed.Reason)}
	return flow.Bounce{Task: task, Failure: failure, Blameless: true}, f.Record(&failed)
}

func recordLanded(ctx context.Context, f *workspace.Feature, landing flow.Landing, err error) (flow.Landing, error) {
	if err != nil {
		return flow.Landing{}, err
	}
	var records []store.Record
	for _, work := range landing.Landed {
		records = append(records, &store.Landed{Header: f.Header(work.Task, "landed", work.Commit),
			Commit: work.Commit, Noop: work.Noop})
	}
	if err := f.Record(records...); err != nil {
		return flow.Landing{}, err
	}
	fault.Point("landing-recorded")
	for _, work := range landing.Landed {
		if err := freeTakeTree(ctx, f, work.Task); err != nil {
			return flow.Landing{}, err
		}
	}
	f.WriteInPlace(ctx, nil)
	fault.Point("plan-written")
	landing.PlanChanged = f.Plan().Changed
	return landing, nil
}

// freeTakeTree frees the worktree in which a person finished a task, if there is one.
func freeTakeTree(ctx context.Context, f *workspace.Feature, task string) error {
	if state, err := worktree.Peek(f.Folder, store.TakeTree(task)); err != nil || state.Owner != task {
		return err
	}
	tree, err := f.Tree(ctx, store.TakeTree(task))
	if err != nil {
		return err
	}
	defer tree.Release()
	if committed := f.Journal.Of(task).Commit; committed != nil {
		tree.Owner, tree.Clean = "", committed.Commit
	}
	return tree.Save()
}
