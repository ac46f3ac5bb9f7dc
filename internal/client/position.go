package client

import (
	"context"
	"slices"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/ancestry"
	"github.com/pawl/pawl/internal/forge"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

// WithGit adds to a status what only git knows: whether the feature is merged, how far its base has moved, and its
// commits after a rebase by hand. Where git cannot say, as when the repository is gone, the status stays as it is.
func (f *Feature) WithGit(ctx context.Context, status workflows.Status) workflows.Status {
	spec, _, _ := f.Folder.Spec()
	return f.withGit(ctx, status, spec)
}

func (f *Feature) withGit(ctx context.Context, status workflows.Status, spec *store.Spec) workflows.Status {
	if spec == nil {
		return status
	}
	repo := f.ownRepo()
	p, err := ancestry.Locate(ctx, repo, f.Folder, spec)
	if err != nil {
		return status
	}
	status.Merged = p.Merged && (Ended(status) || !slices.ContainsFunc(status.Tasks, func(t workflows.TaskStatus) bool {
		return !Finished(t) && t.State != workflows.TaskSkipped
	}))
	// git learns of a merge on the forge only at the user's next fetch.
	if pr := status.PR; pr != nil && pr.State == forge.Merged && status.State == workflows.FeatureDone &&
		(pr.Base == p.Onto || pr.Base == "" || p.Onto == "") {
		status.Merged = true
	}
	if p.Onto != "" {
		status.Base = &workflows.BaseStatus{Branch: p.Onto, Moved: p.Behind, Deleted: p.Gone, Unpulled: p.Unpulled}
	}
	if p.Deleted || p.Tip == status.Commit {
		return status
	}
	finished, err := f.Folder.Finished(ctx, repo, p.Base, p.Tip)
	if err != nil {
		return status
	}
	commits := map[string]string{}
	for _, task := range finished {
		commits[task.ID] = task.Commit
	}
	status.Commit, status.Tasks = p.Tip, slices.Clone(status.Tasks)
	for i, task := range status.Tasks {
		if commit := commits[task.ID]; commit != "" && task.Commit != "" {
			status.Tasks[i].Commit = commit
		}
	}
	return status
}

// ownRepo is the checkout that the feature was run in, which need not be the caller's.
func (f *Feature) ownRepo() git.Repo {
	env := f.env
	if env == nil {
		env = f.client.env
	}
	return git.Repo{Dir: f.Claim.Repo, Env: agent.CleanEnv(env)}
}
