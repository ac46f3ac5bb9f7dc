package branch

import (
	"context"
	"slices"

	"github.com/pawl/pawl/internal/ancestry"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/forge"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
)

// proposed returns the pull request that has all the code of a commit already, or "".
func (s shipper) proposed(ctx context.Context, commit string) string {
	for _, earlier := range slices.Backward(s.f.Journal.Feature().Deliveries) {
		if earlier.PullRequest == "" {
			continue
		}
		since, err := s.f.Repo.Log(ctx, earlier.Commit+"..."+commit)
		if err != nil || s.f.Astray(earlier.PullRequest) || slices.ContainsFunc(since, func(c git.Commit) bool { return !store.IsProgress(c) }) {
			break
		}
		return earlier.PullRequest
	}
	return ""
}

// settled is proposed where the remote has deleted the branch since, as after a merge. That is not pushed again.
func (s shipper) settled(ctx context.Context, in flow.Shipment) (string, error) {
	if url := s.proposed(ctx, in.Commit); url != "" && in.Final && s.f.Spec.Settings.Deliver == "pr" {
		if err := s.aim(ctx, url); err != nil {
			return "", err
		}
	}
	url := s.proposed(ctx, in.Commit) // it may have turned out to be astray
	if url == "" {
		return "", nil
	}
	still, err := s.tipOn(ctx, s.f.Spec.Settings.Remote)
	if err != nil || still != "" {
		return "", err
	}
	return url, nil
}

func (s shipper) pullRequest(ctx context.Context, commit string) (string, error) {
	f := s.f
	if url := s.proposed(ctx, commit); url != "" {
		return url, nil
	}
	found, err := evidence.Gather(ctx, f.Repo, f.Folder, f.Spec.Base, commit)
	if err != nil {
		return "", err
	}
	base, err := ancestry.Live(ctx, f.Repo, f.Folder, s.host(), f.Spec.BaseBranch) // with none, it is the forge's default
	if err != nil {
		return "", forgeFailure(ctx, err)
	}
	url, err := s.host().Propose(ctx, forge.Proposal{Remote: f.Spec.Settings.Remote, Branch: f.Branch(),
		Base: base, Title: pullRequestTitle(ctx, f, commit), Body: f.Mask(found.Markdown())})
	if err != nil {
		return "", forgeFailure(ctx, err)
	}
	return url, s.aim(ctx, url) // it may have been open before
}

func (s shipper) aim(ctx context.Context, url string) error {
	pr, err := s.host().Look(ctx, url)
	if err == nil {
		err = s.f.Aim(ctx, s.host(), url, &pr)
	}
	return forgeFailure(ctx, err)
}

func (s shipper) host() forge.Forge { return forge.GitHub{Dir: s.f.Spec.Repo, Env: s.f.Env} }

// forgeFailure makes an error one that fails only this delivery, unless the step itself was stopped.
func forgeFailure(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return commandFailure(err.Error())
}
