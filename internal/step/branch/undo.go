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

// Removal asks for a task's commit to be taken off the branch.
type Removal struct {
	Feature store.Ref `json:"feature"`
	Round   int       `json:"round"`
	Task    string    `json:"task"`
	// Approved is the commit that a person last approved.
	Approved string `json:"approved"`
}

// rewrite is the branch as it would be without a task. It is stored, like a candidate.
type rewrite struct {
	From, To string
	Refusal  string
	// Trials are the commits to check, each with the task that answers for it.
	Trials []flow.Work
	Later  []flow.Work
}

const takeOutAdvice = "`pawl add TEXT` asks an agent to take its work out"

// Undo drops a task's commit, or reverts it where it has been pushed or merged, or lies under a merge commit. It
// changes nothing unless every later task still applies and passes its checks.
func Undo(ctx context.Context, f *workspace.Feature, in Removal) (flow.Undone, error) {
	tree, err := f.Tree(ctx, store.LandTree)
	if err != nil {
		return flow.Undone{}, err
	}
	defer tree.Release()
	round := strconv.Itoa(in.Round)
	r, err := disk.Once(f.Folder.Jobs(".undo", round)+".json",
		func() (rewrite, error) { return without(ctx, f, tree, in) })
	if err != nil || r.Refusal != "" {
		return flow.Undone{Refusal: r.Refusal}, err
	}
	for i, work := range r.Trials {
		changed, err := f.Repo.Changed(ctx, work.Parent, work.Commit)
		if err != nil {
			return flow.Undone{}, err
		}
		checks := f.TaskChecks(work.Task)
		if i == len(r.Trials)-1 {
			checks = append(checks, f.Checks().Phase...)
		}
		results, err := f.Try(ctx, tree, workspace.Trial{Key: []string{".undo", round, strconv.Itoa(i)}, Actor: actorFor(f, work.Task),
			Commit: work.Commit, Checks: check.Select(checks, changed), Changed: changed, Occasion: store.OnUndo})
		if err != nil {
			return flow.Undone{}, err
		}
		if red := workspace.FirstRed(results); red != nil {
			return flow.Undone{Refusal: f.Mask(fmt.Sprintf("without %s, %s goes red: %s\n%s", in.Task, work.Task,
				workspace.Failure(red), textutil.Cut(red.Excerpt, 2000)))}, nil
		}
	}
	if err := tree.Shared.Do(ctx, "update-ref", f.SavedRef(r.From), r.From); err != nil {
		return flow.Undone{}, err
	}
	fault.Point("undo-saved")
	head, err := f.Head(ctx)
	if err == nil && head != r.To {
		err = advance(ctx, f, tree.Shared, move{branch: f.Branch(), from: r.From, to: r.To, rewrite: true})
	}
	if halt := (*workspace.Halt)(nil); errors.Is(err, errMoved) || errors.As(err, &halt) {
		return flow.Undone{Refusal: err.Error()}, nil
	} else if err != nil {
		return flow.Undone{}, err
	}
	fault.Point("undo-moved")
	if err := f.Record(&store.Reopened{Header: f.Header(in.Task, ".undo", round)}); err != nil {
		return flow.Undone{}, err
	}
	if err := f.Reconcile(ctx, ".undo/"+round, r.To); err != nil {
		return flow.Undone{}, err
	}
	f.WriteInPlace(ctx, nil)
	approved, err := f.Repo.Run(ctx, "merge-base", in.Approved, r.To)
	return flow.Undone{Head: r.To, Approved: approved, Saved: f.SavedRef(r.From), Later: r.Later}, err
}

func without(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in Removal) (r rewrite, err error) {
	task := in.Task
	r.From, err = f.Head(ctx)
	if err != nil {
		return r, err
	}
	finished, err := f.Finished(ctx, f.Repo, f.Spec.Base, r.From)
	if err != nil {
		return r, err
	}
	at := slices.IndexFunc(finished, func(done store.Finished) bool { return done.ID == task })
	if at < 0 {
		return rewrite{Refusal: task + " has no commit on " + f.Branch() + "; to run it again, untick it in the plan"}, nil
	}
	if other := finished[at].Conflict; other != "" {
		return rewrite{Refusal: fmt.Sprintf("%s conflicted with %s in a sync, so some of its lines are now in the commit that "+
			"resolved that, and would stay; %s", task, other, takeOutAdvice)}, nil
	}
	states := workspace.States{task: plan.Pending}
	has := func(commit string) bool {
		contains, _ := f.Repo.Contains(ctx, commit, finished[at].Commit)
		return contains
	}
	merged := slices.ContainsFunc(f.Journal.Feature().Merges, func(m *store.Merged) bool { return has(m.Commit) }) ||
		f.Spec.BaseBranch != "" && has("refs/heads/"+f.Spec.BaseBranch)
	// A merge commit cannot be replayed without losing what a person changed in it.
	merges, err := f.Repo.Log(ctx, "--merges", finished[at].Commit+".."+r.From)
	if err != nil {
		return r, err
	}
	// Dropping the commit would not reach those who have it, or would lose the merge.
	if merged || len(merges) > 0 || remotes(f, ".undo", strconv.Itoa(in.Round)).Had(ctx, finished[at].Commit+"^", r.From) {
		r, err = revert(ctx, f, tree, r.From, finished[at:], states)
		if r.To != "" && at > 0 &&
			wasExpectedRed(f, finished[at-1].ID) {
			r.Trials = append(r.Trials, flow.Work{Task: finished[at-1].ID, Commit: r.To, Parent: f.Spec.Base})
		}
		return r, err
	}
	r.To, err = f.Repo.Resolve(ctx, finished[at].Commit+"^")
	if err != nil {
		return r, err
	}
	later, err := f.Repo.Log(ctx, finished[at].Commit+".."+r.From)
	if err != nil {
		return r, err
	}
	for _, done := range finished[at+1:] {
		states[done.ID] = plan.Pending
	}
	if err := tree.Reset(ctx, r.To); err != nil {
		return r, err
	}
	for _, commit := range later {
		id := commit.Trailer(store.TrailerTask)
		var marks workspace.States
		if id != "" {
			states[id] = plan.Done
			marks = maps.Clone(states)
		} else if store.IsProgress(commit) {
			continue
		}
		replayed, conflicts, err := f.Replay(ctx, tree, commit.SHA, marks)
		if err != nil {
			return r, err
		}
		if len(conflicts) > 0 {
			return rewrite{Refusal: fmt.Sprintf("without %s, %q conflicts in %s; undo that first", task, commit.Subject,
				strings.Join(conflicts, ", "))}, tree.Save()
		}
		work := flow.Work{Task: id, Commit: replayed, Parent: r.To}
		r.To = replayed
		if id != "" {
			r.Later = append(r.Later, work)
		}
		if id != "" && !wasExpectedRed(f, id) {
			r.Trials = append(r.Trials, work)
		}
	}
	// The tip is checked even if its task only wrote failing tests, which are red now that the task that made them green is gone.
	if last := lastTask(r, finished[:at]); last != "" && wasExpectedRed(f, last) || len(later) > 0 && len(r.Trials) == 0 {
		r.Trials = append(r.Trials, flow.Work{Task: last, Commit: r.To, Parent: f.Spec.Base})
	}
	return r, tree.Save()
}

func lastTask(r rewrite, before []store.Finished) string {
	if len(r.Later) > 0 {
		return r.Later[len(r.Later)-1].Task
	}
	if len(before) > 0 {
		return before[len(before)-1].ID
	}
	return ""
}

// wasExpectedRed reports whether a task's own commit is red by design.
func wasExpectedRed(f *workspace.Feature, task string) bool {
	checked := f.Journal.Of(task).Checked
	return checked != nil && workspace.FirstRed(checked.Results) != nil
}

// revert takes back the first of tasks with a new commit, so that no push has to be forced.
func revert(
	ctx context.Context, f *workspace.Feature, tree *worktree.Tree, head string, tasks []store.Finished, states workspace.States,
) (rewrite, error) {
	task := tasks[0]
	if err := errors.Join(tree.Reset(ctx, head), tree.MarkDirty()); err != nil {
		return rewrite{}, err
	}
	conflicts, err := tree.Conflicted(ctx, tree.Git.Do(ctx, "revert", "--no-commit", task.Commit))
	if err == nil {
		conflicts, err = f.SettlePlan(ctx, tree,
			workspace.Merging{From: task.Commit, To: task.Commit + "^", Conflicts: conflicts}, states)
	}
	if err != nil {
		return rewrite{}, err
	}
	if len(conflicts) > 0 {
		later, err := f.Repo.Run(ctx, append([]string{"log", "--format=%s", task.Commit + ".." + head, "--"}, conflicts...)...)
		return rewrite{
			Refusal: fmt.Sprintf("reverting %s conflicts in %s with:\n%s\n%s", task.ID, strings.Join(conflicts, ", "), later, takeOutAdvice),
		}, err
	}
	subject := "[" + task.ID + "] " + textutil.Line(task.Title, 180)
	if !f.Spec.Settings.Conventional() { // there the type says it
		subject = "Revert " + subject
	}
	message := fmt.Sprintf("%s\n\nThis reverts commit %s.\n\n%s%s: %s\n", f.Spec.Settings.OwnSubject("revert", subject),
		task.Commit, featureTrailer(f), store.TrailerUndo, task.ID)
	if _, err := tree.Git.Feed(ctx, message, "commit", "--quiet", "--allow-empty", "--file", "-"); err != nil {
		return rewrite{}, err
	}
	r := rewrite{From: head}
	r.To, err = tree.Git.Resolve(ctx, "HEAD")
	if err != nil {
		return r, err
	}
	seen := map[string]bool{}
	for _, later := range tasks[1:] { // one tree, so each set of commands once
		if commands := workspace.Commands(f.TaskChecks(later.ID)); !seen[commands] {
			seen[commands] = true
			r.Trials = append(r.Trials, flow.Work{Task: later.ID, Commit: r.To, Parent: task.Commit + "^"})
		}
	}
	return r, tree.Save()
}
