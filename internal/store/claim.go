package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/home"
)

// Claim ties a repository and a name to the workflow that runs them, whatever id its client picked.
type Claim struct {
	Ref
	WorkflowID string    `json:"workflow_id"`
	Repo       string    `json:"repo"`
	Plans      []string  `json:"plans"`
	Updated    time.Time `json:"updated"`
	// Format is that of the workflow's history and state. Format 1 did not say.
	Format int `json:"format,omitempty"`
	// Ended is "done" or "cancelled" once the workflow has closed.
	Ended string `json:"ended,omitempty"`
}

// Claim reads the feature's claim.
func (f Folder) Claim() (Claim, bool, error) { return disk.Load[Claim](f.Path("claim.json")) }

// SaveClaim replaces the feature's claim.
func (f Folder) SaveClaim(claim Claim) error {
	if err := disk.Save(f.Path("claim.json"), claim); err != nil {
		return err
	}
	return f.SetStopped(false)
}

// stopBit, in the mode of the claim's file, says that a person has stopped the feature's jobs and could not tell its
// workflow. A mode can be changed on a full disk. The next run's claim is without it.
const stopBit = 0o100

// SetStopped sets or clears that.
func (f Folder) SetStopped(stopped bool) error {
	if stopped {
		return os.Chmod(f.Path("claim.json"), 0o600|stopBit)
	}
	return os.Chmod(f.Path("claim.json"), 0o600)
}

// Stopped reports whether it is set.
func (f Folder) Stopped() bool {
	info, err := os.Stat(f.Path("claim.json"))
	return err == nil && info.Mode().Perm() == 0o600|stopBit
}

// DropClaim frees the name of a feature that never started.
func (f Folder) DropClaim() error {
	if err := os.Remove(f.Path("claim.json")); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// Claims returns a repository's features, the one that was last run first. The key "*" means every repository.
func Claims(h home.Home, key string) ([]Claim, error) {
	keys := []string{key}
	if key == "*" {
		keys = names(h.Repos())
	}
	var claims []Claim
	for _, key := range keys {
		for _, name := range names(filepath.Join(h.Repos(), key)) {
			claim, found, err := At(h, Ref{Key: key, Name: name}).Claim()
			if err != nil {
				return nil, err
			}
			if found {
				claims = append(claims, claim)
			}
		}
	}
	slices.SortFunc(claims, func(a, b Claim) int { return b.Updated.Compare(a.Updated) })
	return claims, nil
}

// EndedWithEnv returns the features that have ended and whose environment is still stored.
func EndedWithEnv(h home.Home) []Claim {
	var claims []Claim
	files, _ := fs.Glob(os.DirFS(h.Repos()), Folder{Dir: "*/*"}.EnvFile())
	for _, file := range files {
		if claim, _, _ := (Folder{Dir: filepath.Join(h.Repos(), filepath.Dir(file))}).Claim(); claim.Ended != "" {
			claims = append(claims, claim)
		}
	}
	return claims
}

// WorktreeNames lists the worktrees that the feature has.
func (f Folder) WorktreeNames() []string { return names(f.Worktrees()) }

func names(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var found []string
	for _, entry := range entries {
		if entry.IsDir() {
			found = append(found, entry.Name())
		}
	}
	return found
}

// Owner is the workflow whose jobs an instance's folder holds.
type Owner struct {
	WorkflowID string `json:"workflow_id"`
	Instance   string `json:"instance"`
}

const ownerFile = ".owner.json"

// SaveOwner says which workflow this instance's jobs belong to, so that they can be stopped if it is terminated.
func (f Folder) SaveOwner(workflowID string) error {
	_, err := disk.Once(f.Jobs(ownerFile), func() (Owner, error) { return Owner{workflowID, f.Instance}, nil })
	return err
}

// OwnerOf returns the owner of a job under root, and the folder of all that owner's jobs.
func OwnerOf(root, job string) (owner Owner, dir string, found bool) {
	for dir = job; len(dir) > len(root); dir = filepath.Dir(dir) {
		owner, found, _ = disk.Load[Owner](filepath.Join(dir, ownerFile))
		if found {
			break
		}
	}
	return owner, dir, found
}
