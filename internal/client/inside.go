package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	sdk "go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/service"
	"github.com/pawl/pawl/internal/store"
)

// ErrNoFeature is what Find returns for a name that has no claim.
var ErrNoFeature = errors.New("there is no such feature")

// Resident is a Client in the service's own process. It has no shell and no current repository, so each feature acts in
// its own checkout, and with its own environment.
type Resident struct {
	client *Client
	envOf  func(store.Claim) []string
}

// Inside returns the Resident of a service.
func Inside(s service.Inside) *Resident {
	c := New(s.Home, os.Environ(), Service{
		Connect: func(context.Context, home.Home) (sdk.Client, service.Info, error) { return s.Temporal, s.Info, nil },
		Status:  func(home.Home) service.Info { return s.Info },
	})
	c.statuses = &statusCache{known: map[string]knownStatus{}}
	return &Resident{client: c, envOf: s.EnvOf}
}

// All returns the features of all repositories, the most recent first.
func (r *Resident) All() ([]*Feature, error) {
	claims, err := store.Claims(r.client.home, "*")
	features := make([]*Feature, len(claims))
	for i, claim := range claims {
		features[i] = r.feature(claim)
	}
	return features, err
}

// Find returns a feature by its repository's key and its name, which may be any text.
func (r *Resident) Find(key, name string) (*Feature, error) {
	path := key + "/" + name
	folder := store.At(r.client.home, store.Ref{Key: key, Name: name})
	if !filepath.IsLocal(path) || strings.Count(path, "/") != 1 || !disk.Exists(folder.Dir) {
		return nil, ErrNoFeature
	}
	claim, found, err := folder.Claim()
	if err != nil {
		return nil, fmt.Errorf("cannot read the feature: %w", err)
	}
	if !found {
		return nil, ErrNoFeature
	}
	return r.feature(claim), nil
}

func (r *Resident) feature(claim store.Claim) *Feature {
	f := &Feature{client: r.client, env: r.envOf(claim), Claim: claim, Folder: store.At(r.client.home, claim.Ref)}
	f.Repo = f.ownRepo()
	return f
}
