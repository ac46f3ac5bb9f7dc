package request

import (
	"context"
	"errors"
	"fmt"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/forge"
	"github.com/pawl/pawl/internal/secret"
)

// CanDeliver says what would keep the work from becoming the pull request that is asked for. It uses the network, and
// so is no part of Resolve. A feature that is open may go on while GitHub is out of reach.
func (r *Resolved) CanDeliver(ctx context.Context, env []string, isOpen bool) error {
	if r.Spec.Settings.Deliver != "pr" {
		return nil
	}
	err := forge.GitHub{Dir: r.Spec.Repo, Env: agent.CleanEnv(env)}.Ready(ctx, r.Spec.Settings.Remote)
	if err == nil || isOpen && (errors.As(err, &forge.Unreachable{}) || errors.As(err, &forge.Limited{})) {
		return nil
	}
	return fmt.Errorf("--deliver pr: %s", secret.Mask(err.Error(), secret.Values(env)))
}
