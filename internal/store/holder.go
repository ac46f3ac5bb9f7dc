package store

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/home"
)

// Holder says which PAWL_HOME runs a feature. It is kept in the repository's git folder, which all homes see, and which
// goes along when the repository is moved.
type Holder struct {
	Home string `json:"home"`
	Key  string `json:"key"`
	// Common is where that git folder was.
	Common string `json:"common"`
}

func holders(common string) string { return filepath.Join(common, "pawl") }

// HolderOf returns the feature's. A copy of a repository has none, though it has the file.
func HolderOf(common, name string) (Holder, bool) {
	holder, found, _ := disk.Load[Holder](filepath.Join(holders(common), name+".json"))
	return holder, found && (holder.Common == common || !disk.Exists(holder.Common))
}

// HoldersLock makes changes to a repository's holders serial.
func HoldersLock(common string) string { return filepath.Join(holders(common), "lock") }

// SaveHolder makes a home the feature's holder.
func (r Ref) SaveHolder(h home.Home, common string) error {
	holder := Holder{Home: disk.Real(h.Dir), Key: r.Key, Common: common}
	if before, _ := HolderOf(common, r.Name); before == holder {
		return nil
	}
	return disk.Save(filepath.Join(holders(common), r.Name+".json"), holder)
}

// keyBeforeMove returns the key under which a home knows the repository, wherever that was then.
func keyBeforeMove(h home.Home, common string) string {
	entries, _ := os.ReadDir(holders(common))
	for _, entry := range entries {
		name, isHolder := strings.CutSuffix(entry.Name(), ".json")
		if holder, found := HolderOf(common, name); isHolder && found && holder.Home == disk.Real(h.Dir) &&
			filepath.IsLocal(holder.Key) && disk.Exists(filepath.Join(h.Repos(), holder.Key)) {
			return holder.Key
		}
	}
	return ""
}

// MovedTo returns the claim as it reads in a checkout, if its own is gone.
func (c Claim) MovedTo(checkout string) Claim {
	if c.Repo == "" || disk.Exists(c.Repo) {
		return c
	}
	plans := make([]string, len(c.Plans))
	for i, path := range c.Plans {
		plans[i] = path
		if rest, ok := strings.CutPrefix(path, c.Repo+"/"); ok {
			plans[i] = filepath.Join(checkout, rest)
		}
	}
	c.Repo, c.Plans = checkout, plans
	return c
}
