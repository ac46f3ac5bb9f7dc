package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// beginning is the commit that a feature builds on, and the one that its first task does: they differ by the
// commit of --include-dirty.
type beginning struct {
	Base   string `json:"base"`
	Commit string `json:"commit"`
}

func begin(ctx context.Context, f *workspace.Feature, r *request.Resolved) (b beginning, err error) {
	b.Base = f.Spec.Base
	if b.Base == "" {
		tree, err := f.Repo.Tree(ctx, "", func(git.Repo) error { return nil })
		if err != nil {
			return b, err
		}
		b.Base, err = f.Repo.BranchCommit(ctx, tree, "", f.Spec.Settings.OwnSubject("chore", "Start the project")+"\n")
		if err != nil {
			return b, err
		}
	}
	b.Commit = r.Start
	if b.Commit == "" {
		b.Commit = b.Base
	}
	if len(r.Included) == 0 {
		return b, nil
	}
	tree, err := f.Repo.Tree(ctx, b.Base, func(scratch git.Repo) error { return scratch.Stage(ctx, r.Included) })
	if err != nil {
		return b, err
	}
	b.Commit, err = f.Repo.BranchCommit(ctx, tree, b.Base,
		f.Spec.Settings.OwnSubject("chore", request.DirtySubject)+"\n\n"+store.TrailerFeature+": "+f.Name+"\n")
	return b, err
}

// makeBranch points the branch at its beginning, and saves whatever it pointed at before.
func makeBranch(ctx context.Context, f *workspace.Feature, b beginning, fresh bool) error {
	old, err := f.Repo.Resolve(ctx, f.BranchRef())
	if err != nil {
		return err
	}
	script := fmt.Sprintf("update %s %s %s\nupdate %s %s\n", f.BranchRef(), b.Commit, old, f.BaseRef(), b.Base)
	script += fmt.Sprintf("update %s %s\n", f.TipRef(), b.Commit)
	if old == "" { // a branch that was deleted is saved too
		old, _ = f.Repo.Resolve(ctx, f.TipRef())
	}
	if old != "" && old != b.Commit {
		script += fmt.Sprintf("update %s %s\n", f.SavedRef(old), old)
		f.Tell(f.Key("fresh"), "warning", "", "The branch starts again. The old one is saved as "+f.SavedRef(old))
	}
	if fresh {
		if err := startOver(ctx, f); err != nil {
			return err
		}
	}
	_, err = f.Repo.Feed(ctx, script, "update-ref", "-m", "pawl: start", "--stdin")
	return err
}

// moveBase keeps the base's ref in step with a rebase by hand.
func moveBase(ctx context.Context, f *workspace.Feature) error {
	old, err := f.Repo.Point(ctx, f.BaseRef())
	if err != nil || old == f.Spec.Base {
		return err
	}
	return f.Repo.Do(ctx, "update-ref", f.BaseRef(), f.Spec.Base)
}

// startOver sets the tasks' saved work aside and takes pawl's marks out of a plan that lies in place.
func startOver(ctx context.Context, f *workspace.Feature) error {
	saved, err := f.Repo.Refs(ctx, f.WorkRef(""))
	if err != nil {
		return err
	}
	history := f.Journal.Feature()
	for _, launch := range history.Launches { // it may have files aside, and no ref
		saved[launch.Task] = ""
	}
	for id := range saved {
		if err := f.SetAside(ctx, id); err != nil {
			return err
		}
	}
	// The journal's ids are those of the plan as it was, so its tasks are found by the identities of that time.
	if earlier, found, err := f.Folder.Spec(); err != nil {
		return err
	} else if found && slices.Equal(earlier.Plan.Paths, f.Spec.Plan.Paths) {
		spec, states := f.Spec, workspace.States{}
		for _, launch := range history.Launches {
			states[launch.Task] = plan.Pending
		}
		for _, landed := range history.Landings {
			states[landed.Task] = plan.Pending
		}
		f.Spec = earlier
		f.WriteInPlace(ctx, states)
		f.Spec = spec
		spec.Plan, err = spec.LoadPlan(spec.Plan.Paths, spec.Repo, f.Env)
		if err != nil {
			return err
		}
		spec.Known = store.Meet(nil, spec.Plan)
	}
	return f.Record(&store.Restarted{Header: f.Header("", "fresh")})
}

// inherit takes over from the feature's earlier workflows, which may have been terminated in mid-step.
func inherit(ctx context.Context, f *workspace.Feature, fresh bool) error {
	if err := f.Collect(ctx, func(l *store.Launched) bool { return l.Role != store.Operator }); err != nil {
		return err
	}
	for _, dir := range f.Jobs.Live() {
		owner, jobs, _ := store.OwnerOf(f.AllJobs(), dir)
		ours := strings.HasPrefix(dir, f.AllJobs()+"/") && owner.Instance != f.Instance
		if ours && !strings.HasPrefix(owner.WorkflowID, f.WorkflowID()+"/") { // not the operator's, nor a merge's
			if err := f.Jobs.StopUnder(ctx, jobs); err != nil {
				return err
			}
		}
	}
	return f.SaveWorktrees(ctx, func(name, owner string) bool { return fresh || name != store.TakeTree(owner) })
}
