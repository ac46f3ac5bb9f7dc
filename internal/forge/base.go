package forge

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
)

// NoBase is the error of a branch that the repository which gets the pull requests lacks. Remote leads to that repository.
type NoBase struct{ Repository, Remote, Branch string }

func (n NoBase) Error() string {
	return fmt.Sprintf("%s has no branch %s for the pull request to go into; run `git push %s %[2]s`, or start from another with --base",
		n.Repository, n.Branch, withoutLogin(n.Remote))
}

// noMatchExit is the exit code of `git ls-remote --exit-code` for a ref that is not there.
const noMatchExit = 2

// hasBase refuses only on a clear no: git may have no login for a repository that it never pushes to.
func (g GitHub) hasBase(ctx context.Context, repo repository, remote, branch string) error {
	if fetched, _ := g.locate(ctx, remote, false); !fetched.is(repo) {
		remote = g.remoteFor(ctx, repo)
	}
	_, err := g.reach(ctx, "ls-remote", "--exit-code", "--", remote, "refs/heads/"+branch)
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.ExitCode() == noMatchExit {
		return NoBase{repo.name, remote, branch}
	}
	return nil
}

// Retarget implements Forge.
func (g GitHub) Retarget(ctx context.Context, url, base string) error {
	repo, number, err := parsePull(url)
	if err != nil {
		return err
	}
	_, err = post[struct{}](ctx, g, repo.host, fmt.Sprintf("repos/%s/pulls/%d", repo.name, number), struct {
		Base string `json:"base"`
	}{base}, "--method", "PATCH")
	if err != nil {
		return fmt.Errorf("change the base of %s to %s: %w", url, base, err)
	}
	return nil
}
