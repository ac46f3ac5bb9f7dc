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

// Payload is the part of a request that may hold secrets. It goes to the service by disk, and history has only its id.
type Payload struct {
	Flags config.Flags `json:"flags"`
	Env   []string     `json:"env"`
	// Into is the feature that has taken Env over.
	Into store.Ref `json:"into,omitzero"`
}

// PayloadLife is how long a payload waits. Retries read it again, so nobody can tell when it is last needed.
const PayloadLife = 24 * time.Hour

// Send stores a payload and returns its id.
func Send(h home.Home, payload Payload) (string, error) {
	Prune(h, PayloadLife)
	id := uuid.NewString()
	return id, disk.Save(filepath.Join(payloadDir(h), id), payload)
}

// Unpack moves a payload's environment, if it still has one, to the feature.
func Unpack(h home.Home, id string, folder store.Folder) error {
	if id == "" {
		return nil
	}
	payload, err := Receive(h, id)
	if err != nil || payload.Env == nil {
		return err
	}
	if err := folder.SaveEnv(payload.Env); err != nil {
		return err
	}
	return disk.Save(filepath.Join(payloadDir(h), id), Payload{Flags: payload.Flags, Into: folder.Ref})
}

// Withdraw removes a payload whose request has been answered.
func Withdraw(h home.Home, id string) { _ = os.Remove(filepath.Join(payloadDir(h), id)) }

// Prune removes the payloads that are older than age. One that was never unpacked holds a whole environment.
func Prune(h home.Home, age time.Duration) {
	dir := payloadDir(h)
	old, _ := os.ReadDir(dir)
	for _, entry := range old {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) >= age {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// Receive returns the payload with this id.
func Receive(h home.Home, id string) (Payload, error) {
	if uuid.Validate(id) != nil {
		return Payload{}, fmt.Errorf(`%q is not a valid "parcel"; only the pawl command sets this key`, id)
	}
	payload, found, err := disk.Load[Payload](filepath.Join(payloadDir(h), id))
	if err == nil && !found {
		err = fmt.Errorf("the flags and environment of this run are not in %s; run pawl again", h.Dir)
	}
	return payload, err
}

// payloadDir keeps the name that the first release gave it.
func payloadDir(h home.Home) string { return filepath.Join(h.Dir, "parcels") }
