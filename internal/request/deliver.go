package request

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/ancestry"
	"github.com/pawl/pawl/internal/forge"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/store"
)

// CanDeliver says what would keep the work from becoming the pull request that is asked for. It uses the network, and
// so is no part of Resolve. A feature that is open may go on while GitHub is out of reach.
func (r *Resolved) CanDeliver(ctx context.Context, env []string, isOpen bool) error {
	if r.Spec.Settings.Deliver != "pr" {
		return nil
	}
	host, base := forge.GitHub{Dir: r.Spec.Repo, Env: agent.CleanEnv(env)}, ""
	if !r.proposed() {
		base, _ = ancestry.Live(ctx, git.Repo{Dir: host.Dir, Env: host.Env}, r.Folder, host, r.Spec.BaseBranch) // Ready says what is wrong with gh
	}
	err := host.Ready(ctx, r.Spec.Settings.Remote, base)
	if lacks, is := errors.AsType[forge.NoBase](err); is && r.willBePushed(lacks) {
		return nil
	}
	if err == nil || isOpen && (errors.As(err, &forge.Unreachable{}) || errors.As(err, &forge.Limited{})) {
		return nil
	}
	return fmt.Errorf("--deliver pr: %s", secret.Mask(err.Error(), secret.Values(env)))
}

// proposed reports whether the branch has a pull request. The forge may have moved that to another base since.
func (r *Resolved) proposed() bool {
	journal, err := r.Folder.Journal()
	return err == nil && r.Head != "" && !r.Sync &&
		slices.ContainsFunc(journal.Feature().Deliveries, func(d *store.Delivered) bool { return d.PullRequest != "" })
}

// willBePushed reports whether the branch is that of an open feature which delivers it there.
func (r *Resolved) willBePushed(lacks forge.NoBase) bool {
	name, ours := store.FeatureOf(lacks.Branch)
	if !ours {
		return false
	}
	lower := r.Folder.Beside(name)
	claim, claimed, _ := lower.Claim() // one that cannot be read pushes nothing
	spec, found, _ := lower.Spec()
	return claimed && claim.Ended == "" && found && spec.Settings.Deliver != "branch" && spec.Settings.Remote == lacks.Remote
}
