package feature

import (
	"errors"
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
	// Ended is "done" or "cancelled" once the workflow has closed.
	Ended string `json:"ended,omitempty"`
}

// Claim reads the feature's claim.
func (f Folder) Claim() (Claim, bool, error) { return disk.Load[Claim](f.Path("claim.json")) }

// SaveClaim replaces the feature's claim.
func (f Folder) SaveClaim(claim Claim) error { return disk.Save(f.Path("claim.json"), claim) }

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
