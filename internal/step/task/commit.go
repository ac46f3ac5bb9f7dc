package task

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// Proposal asks for the work in a worktree to be committed.
type Proposal struct {
	Step
	flow.Proposal
	// Reserved is what other tasks hold right now. It is looked up when the step runs, and is not in history.
	Reserved []Reservation `json:"-"`
}

// Committed is a commit to check, or why there is none.
type Committed struct {
	Work    flow.Work     `json:"work,omitzero"`
	Failure *flow.Failure `json:"failure,omitempty"`
}

// Commit makes the task's one commit, with the repository's hooks.
func Commit(ctx context.Context, f *workspace.Feature, in Proposal) (Committed, error) {
	tree, err := f.Tree(ctx, in.tree())
	if err != nil {
		return Committed{}, err
	}
	defer tree.Release()
	if made := store.Find[*store.Committed](f.Journal, f.Key(in.key("committed")...)); made != nil {
		again := committed(f, tree, in, made) // its checks may have freed the worktree since
		if in.past(f, tree) {
			again.Work.Parent, err = f.Repo.Resolve(ctx, made.Commit+"^")
		}
		return again, err
	}
	failed := store.Find[*store.Failed](f.Journal, f.Key(in.key("failed")...))
	if failed != nil && in.past(f, tree) {
		return refusedBefore(f, failed), nil
	}
	ready := prepare
	if in.Team == 0 && !(committer{dir: filepath.Join(f.Folder.Jobs(in.key("commit")...), "0")}).begun() {
		ready = catchUp
	}
	if err := ready(ctx, f, tree, in.Step); err != nil {
		return Committed{}, err
	}
	// The verdict of an earlier try stands, since that try may have taken back the edits that it refused.
	if failed != nil {
		changes, err := f.Edits(ctx, tree)
		if err != nil && !worktree.Broken(err) {
			return Committed{}, err
		}
		_, refused := refusals(ctx, f, tree, in, changes)
		return refusedBefore(f, failed), tree.Revert(ctx, refused)
	}
	failure, err := commit(ctx, f, tree, in)
	if failure != nil || err != nil {
		return Committed{Failure: failure}, err
	}
	made, err := describe(ctx, f, tree, in)
	if err != nil {
		return Committed{}, err
	}
	return committed(f, tree, in, made), nil
}

func refusedBefore(f *workspace.Feature, failed *store.Failed) Committed {
	signature := failed.Reason
	if failed.Log != "" { // a hook's refusals all have one reason, and differ by their output
		signature = check.Signature(check.Result{Excerpt: failed.Excerpt})
	}
	return Committed{Failure: &flow.Failure{Reason: f.Brief(failed.Reason), Signature: textutil.Digest(signature)}}
}

func committed(f *workspace.Feature, tree *worktree.Tree, in Proposal, made *store.Committed) Committed {
	work := flow.Work{Task: in.Task, Commit: made.Commit, Parent: tree.Base, Noop: len(made.Files) == 0}
	if launched := f.Journal.Of(in.Task).Launch; launched != nil && in.Team > 0 {
		work.Saw = launched.TaskDigest
	}
	return Committed{Work: work}
}

// stage puts the task's files and the plan's marks in the index, and the message in dir.
func stage(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in Proposal, dir string) (*flow.Failure, error) {
	changes, err := f.Edits(ctx, tree)
	if err != nil {
		return nil, err
	}
	changes = f.WithoutCredentials(tree, changes)
	reasons, refused := refusals(ctx, f, tree, in, changes)
	undone, err := unfinished(ctx, f, tree, in, changes)
	if err != nil {
		return nil, err
	}
	reasons = slices.Concat(reasons, undone, buildTrees(f.Task(in.Task), tree, in, changes))
	if len(reasons) > 0 {
		text := strings.Join(reasons[:min(len(reasons), 20)], "; ")
		failure, err := fail(f, in.Step, store.Failed{Reason: text}, text)
		if err != nil {
			return nil, err
		}
		fault.Point("refused") // on record first, so that no edit is taken back unsaid
		return failure, tree.Revert(ctx, refused)
	}
	if err := f.KeepOutside(ctx, tree, in.Task, changes, nil); err != nil {
		return nil, err
	}
	files := worktree.Paths(changes)
	inPlan, _ := f.SplitPlan(changes)
	own, err := workspace.AsEdits(ctx, tree, tree.Base, inPlan)
	if err != nil {
		return nil, err
	}
	// The marks list the task's files, so those go on record before the commit that will hold both.
	staged := &store.Committed{Header: f.Header(in.Task, in.key("staged")...), Iteration: in.Iteration, Files: files,
		PlanEdits: own}
	records := []store.Record{staged}
	if len(check.LockFiles(files)) > 0 {
		records = append(records, store.LocksChanged.Record())
	}
	if err := f.Record(records...); err != nil {
		return nil, err
	}
	if tree.Unmarked == staged.ID { // an earlier try of this step was cut off
		tree.Unmarked = ""
		if err := tree.Save(); err != nil {
			return nil, err
		}
	}
	states := workspace.States{in.Task: plan.Done}
	for _, work := range in.BuildsOn {
		states[work.Task] = plan.Done
	}
	edited := workspace.Versions{}
	for _, change := range inPlan {
		edited[change.Path] = workspace.VersionIn(tree, change.Path)
	}
	marked, err := f.BranchFiles(ctx, tree.Base, states, edited)
	if err != nil {
		return nil, err
	}
	marks, err := workspace.WritePlan(tree, marked)
	if err != nil {
		return nil, err
	}
	if err := tree.Stage(ctx, tree.Git, slices.Concat(files, marks)); err != nil {
		return nil, err
	}
	text, err := message(f, in, files)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return nil, os.WriteFile(filepath.Join(dir, "message"), []byte(text), 0o600)
}

// stagedFor returns the record of what was staged for the proposal's commit.
func stagedFor(f *workspace.Feature, in Proposal) *store.Committed {
	return cmp.Or(store.Find[*store.Committed](f.Journal, f.Key(in.key("staged")...)), &store.Committed{})
}

// describe records the commit that has just been made.
func describe(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in Proposal) (*store.Committed, error) {
	commit, err := tree.Head(ctx)
	if err != nil {
		return nil, err
	}
	staged := stagedFor(f, in).Files
	made := &store.Committed{Header: f.Header(in.Task, in.key("committed")...), Iteration: in.Iteration, Commit: commit,
		Files: staged}
	// The checks must see the commit, and not what a hook made of the files after it.
	if tree.HasHook("pre-commit", "post-commit") {
		if in.Team > 0 {
			if _, err := tree.Tidy(ctx, commit); err != nil {
				return nil, err
			}
		}
		made.Files, err = tree.Git.Changed(ctx, tree.Base, commit)
		if err != nil {
			return nil, err
		}
		made.Files = slices.DeleteFunc(made.Files, func(file string) bool {
			return f.Plan().Files.Has(file) && !slices.Contains(staged, file)
		})
	}
	g := guardFor(f, f.Task(in.Task))
	for _, file := range made.Files {
		if slices.Contains(g.scripts, file) || check.Guarded(file) && g.weakened(ctx, tree, file, false) != "" {
			made.Flags = append(made.Flags, "changed "+file+", which a check runs")
		}
	}
	warnings := slices.Clone(made.Flags)
	if outside := strayed(f, in, made.Files); len(outside) > 0 {
		warnings = append(warnings, "changed outside its reservation: "+strings.Join(outside, ", "))
	}
	if len(warnings) > 0 {
		f.Tell(made.ID, "warning", in.Task, textutil.Line(strings.Join(warnings, "; "), 1000))
	}
	return made, f.Record(made)
}
