package desk

import (
	"context"
	"os"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/feature"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/worktree"
)

// EnvOf returns the environment of the feature's latest run or resume, or else the service's own.
func (o *Office) EnvOf(folder feature.Folder) ([]string, error) {
	env, found, err := folder.Env()
	if err != nil || found {
		return env, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if env, found = o.envs[folder.Dir]; found {
		return env, nil
	}
	return o.Env, nil
}

// DropSecrets takes an ended feature's environment, and its copies of the user's credentials, off the disk. The
// environment stays in memory, for a job that starts just then.
func (o *Office) DropSecrets(ctx context.Context, folder feature.Folder, repo string) error {
	env, found, err := folder.Env()
	if err != nil || !found {
		return err
	}
	for _, name := range folder.WorktreeNames() {
		tree, err := worktree.Acquire(ctx, git.Repo{Dir: repo}, folder, name)
		if err != nil {
			return err
		}
		if !tree.ByHand() {
			err = tree.DropCopies()
		}
		if tree.Release(); err != nil {
			return err
		}
	}
	lock, err := disk.Lock(ctx, folder.RepoLock()) // a run that opens the feature again claims it under this lock
	if err != nil {
		return err
	}
	defer disk.Unlock(lock)
	if claim, _, err := folder.Claim(); err != nil || claim.Ended == "" {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.envs == nil {
		o.envs = map[string][]string{}
	}
	o.envs[folder.Dir] = env
	return os.Remove(folder.EnvFile())
}
