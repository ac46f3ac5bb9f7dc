// Package request turns what a person asked for into a feature's spec, or into the reason that it cannot start. It
// changes nothing, so the pawl command and the workflow both run it and agree.
package request

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/store"
)

// Request is one `pawl run`, or the input of a workflow that another client started.
type Request struct {
	// Repo is any directory of the user's checkout.
	Repo string `json:"repo"`
	// Plans are paths, absolute or relative to Repo, or a ticket id. None means the named feature's own.
	Plans []string     `json:"plans,omitempty"`
	Name  string       `json:"name,omitempty"`
	Flags config.Flags `json:"flags,omitzero"`

	From         string `json:"from,omitempty"`
	Only         string `json:"only,omitempty"`
	SkipBlockers bool   `json:"skip_blockers,omitempty"`
	Fresh        bool   `json:"fresh,omitempty"`
	IncludeDirty bool   `json:"include_dirty,omitempty"`
}

// Parcel is the part of a request that may hold secrets. It goes to the service by disk, and history has only its id.
type Parcel struct {
	Flags config.Flags `json:"flags"`
	Env   []string     `json:"env"`
	// Into is the feature that has taken Env over.
	Into store.Ref `json:"into,omitzero"`
}

// ParcelLife is how long a parcel waits. Retries read it again, so nobody can tell when it is last needed.
const ParcelLife = 24 * time.Hour

// Send stores a parcel and returns its id.
func Send(h home.Home, parcel Parcel) (string, error) {
	Prune(h, ParcelLife)
	id := uuid.NewString()
	return id, disk.Save(filepath.Join(h.Dir, "parcels", id), parcel)
}

// Unpack moves a parcel's environment, if it still has one, to the feature.
func Unpack(h home.Home, id string, folder store.Folder) error {
	if id == "" {
		return nil
	}
	parcel, err := Receive(h, id)
	if err != nil || parcel.Env == nil {
		return err
	}
	if err := folder.SaveEnv(parcel.Env); err != nil {
		return err
	}
	return disk.Save(filepath.Join(h.Dir, "parcels", id), Parcel{Flags: parcel.Flags, Into: folder.Ref})
}

// Withdraw removes a parcel whose request has been answered.
func Withdraw(h home.Home, id string) { _ = os.Remove(filepath.Join(h.Dir, "parcels", id)) }

// Prune removes the parcels that are older than age. One that was never unpacked holds a whole environment.
func Prune(h home.Home, age time.Duration) {
	dir := filepath.Join(h.Dir, "parcels")
	old, _ := os.ReadDir(dir)
	for _, entry := range old {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) >= age {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// Receive returns the parcel with this id.
func Receive(h home.Home, id string) (Parcel, error) {
	if uuid.Validate(id) != nil {
		return Parcel{}, fmt.Errorf("%q is no parcel id; only the pawl command sets this key", id)
	}
	parcel, found, err := disk.Load[Parcel](filepath.Join(h.Dir, "parcels", id))
	if err == nil && !found {
		err = fmt.Errorf("the flags and environment of this run are not in %s; run pawl again", h.Dir)
	}
	return parcel, err
}
