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

func begin(ctx context.Context, d *workspace.Feature, r *request.Resolved) (b beginning, err error) {
	if b.Base = d.Spec.Base; b.Base == "" {
		tree, err := d.Repo.Tree(ctx, "", func(git.Repo) error { return nil })
		if err != nil {
			return b, err
		}
		if b.Base, err = d.Repo.BranchCommit(ctx, tree, "", "Start the project\n"); err != nil {
			return b, err
		}
	}
	if b.Commit = r.Start; b.Commit == "" {
		b.Commit = b.Base
	}
	if len(r.Included) == 0 {
		return b, nil
	}
	tree, err := d.Repo.Tree(ctx, b.Base, func(scratch git.Repo) error { return scratch.Stage(ctx, r.Included) })
	if err != nil {
		return b, err
	}
	b.Commit, err = d.Repo.BranchCommit(ctx, tree, b.Base,
		request.DirtySubject+"\n\n"+store.TrailerFeature+": "+d.Name+"\n")
	return b, err
}

// makeBranch points the branch at its beginning, and saves whatever it pointed at before.
func makeBranch(ctx context.Context, d *workspace.Feature, b beginning, fresh bool) error {
	old, err := d.Repo.Resolve(ctx, d.BranchRef())
	if err != nil {
		return err
	}
	script := fmt.Sprintf("update %s %s %s\nupdate %s %s\n", d.BranchRef(), b.Commit, old, d.BaseRef(), b.Base)
	if old != "" && old != b.Commit {
		script += fmt.Sprintf("update %s %s\n", d.SavedRef(old), old)
		d.Tell(d.Key("fresh"), "warning", "", "The branch starts again. The old one is saved as "+d.SavedRef(old))
	}
	if fresh {
		if err := startOver(ctx, d); err != nil {
			return err
		}
	}
	_, err = d.Repo.Feed(ctx, script, "update-ref", "-m", "pawl: start", "--stdin")
	return err
}

// startOver sets the tasks' saved work aside and takes pawl's marks out of a plan that lies in place.
func startOver(ctx context.Context, d *workspace.Feature) error {
	saved, err := d.Repo.Refs(ctx, d.WorkRef(""))
	if err != nil {
		return err
	}
	history := d.Journal.Feature()
	for _, launch := range history.Launches { // it may have files aside, and no ref
		saved[launch.Task] = ""
	}
	for id := range saved {
		if err := d.SetAside(ctx, id); err != nil {
			return err
		}
	}
	// The journal's ids are those of the plan as it was, so its tasks are found by the identities of that time.
	if earlier, found, err := d.Folder.Spec(); err != nil {
		return err
	} else if found && slices.Equal(earlier.Plan.Paths, d.Spec.Plan.Paths) {
		spec, states := d.Spec, workspace.States{}
		for _, launch := range history.Launches {
			states[launch.Task] = plan.Pending
		}
		for _, landed := range history.Landings {
			states[landed.Task] = plan.Pending
		}
		d.Spec = earlier
		d.WriteInPlace(ctx, states)
		d.Spec = spec
		if spec.Plan, err = store.LoadPlan(spec.Plan.Paths, spec.Repo, spec.Settings, d.Env); err != nil {
			return err
		}
		spec.Known = store.Meet(nil, spec.Plan)
	}
	return d.Record(&store.Restarted{Header: d.Header("", "fresh")})
}

// inherit takes over from the feature's earlier workflows, which may have been terminated in mid-step.
func inherit(ctx context.Context, d *workspace.Feature, fresh bool) error {
	if err := d.Collect(ctx, func(l *store.Launched) bool { return l.Role != store.Operator }); err != nil {
		return err
	}
	for _, dir := range d.Jobs.Live() {
		owner, jobs, _ := store.OwnerOf(d.AllJobs(), dir)
		ours := strings.HasPrefix(dir, d.AllJobs()+"/") && owner.Instance != d.Instance
		if ours && !strings.HasPrefix(owner.WorkflowID, d.WorkflowID()+"/") { // not the operator's, nor a merge's
			if err := d.Jobs.StopUnder(ctx, jobs); err != nil {
				return err
			}
		}
	}
	return d.SaveWorktrees(ctx, func(name, owner string) bool { return fresh || name != store.HandTree(owner) })
}
