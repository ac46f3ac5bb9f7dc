package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/worktree"
)

// EnvOf returns the environment of the feature's latest run or resume, or else the service's own.
func (m *Manager) EnvOf(folder store.Folder) ([]string, error) {
	env, found, err := m.OwnEnv(folder)
	if err != nil || found {
		return env, err
	}
	return m.Env, nil
}

// OwnEnv is EnvOf without the service's. That of an ended feature is known until the service stops.
func (m *Manager) OwnEnv(folder store.Folder) (env []string, found bool, err error) {
	env, found, err = folder.Env()
	if err != nil || found {
		return env, found, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	env, found = m.envs[folder.Dir]
	return env, found, nil
}

// DropSecrets takes an ended feature's environment, and its copies of the user's credentials, off the disk. The
// environment stays in memory, for a job that starts just then.
func (m *Manager) DropSecrets(ctx context.Context, folder store.Folder) error {
	env, found, err := folder.Env()
	if err != nil || !found {
		return err
	}
	spec, _, err := folder.Spec()
	if err != nil {
		return err
	}
	if spec != nil {
		if err := removeSecrets(ctx, folder, spec, env); err != nil {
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
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.envs == nil {
		m.envs = map[string][]string{}
	}
	m.envs[folder.Dir] = env
	return os.Remove(folder.EnvFile())
}

// removeSecrets deletes the copies of the user's credentials, and takes their values out of the work that is kept
// outside git. A worktree that a person is at work in stays as it is.
func removeSecrets(ctx context.Context, folder store.Folder, spec *store.Spec, env []string) error {
	places := []string{folder.Aside("")}
	for _, name := range folder.WorktreeNames() {
		tree, err := worktree.Acquire(ctx, git.Repo{Dir: spec.Repo}, folder, name)
		if err != nil {
			return err
		}
		if tree.Owner == "" {
			err = tree.DropCopies()
			for _, path := range slices.Concat(tree.Withheld, tree.Credentials()) {
				if tree.Holds(path) {
					places = append(places, filepath.Join(tree.Dir(), path))
				}
			}
		}
		tree.Release()
		if err != nil {
			return err
		}
	}
	values := append(secret.Values(env), copiedSecrets(spec)...)
	for _, place := range places {
		err := filepath.WalkDir(place, func(path string, _ fs.DirEntry, _ error) error { return secret.Remove(path, values) })
		if err != nil {
			return err
		}
	}
	return nil
}
