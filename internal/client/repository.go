package client

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
)

// Repository is a user's checkout, with its features, the most recent first.
type Repository struct {
	client *Client
	Git    git.Repo
	Claims []store.Claim
	key    string
}

// Repository finds the checkout that holds a directory.
func (c *Client) Repository(ctx context.Context, dir git.Repo) (Repository, error) {
	location, err := dir.Locate(ctx)
	if err != nil {
		return Repository{}, Invalid(err)
	}
	key, err := store.RepoKey(c.home, location.Common)
	if err != nil {
		return Repository{}, err
	}
	claims, err := store.Claims(c.home, key)
	for i, claim := range claims {
		claims[i] = claim.MovedTo(location.Root)
	}
	return Repository{client: c, Git: dir.In(location.Root), Claims: claims, key: key}, err
}

// Key stands for the repository in the folders and addresses of its features.
func (r Repository) Key() string { return r.key }

// Everywhere returns r, which may be the zero Repository, with the features of all repositories.
func (c *Client) Everywhere(r Repository) (Repository, error) {
	claims, err := store.Claims(c.home, "*")
	return Repository{client: c, Git: r.Git, Claims: claims}, err
}

// Feature finds a feature by its name or its branch. With no name, it is the most recent.
func (r Repository) Feature(name string) (*Feature, error) {
	if name != "" {
		claim, err := r.named(name)
		return r.feature(claim), err
	}
	if len(r.Claims) == 0 {
		return nil, fmt.Errorf("no feature has run in %s; `pawl run PLAN` starts one", r.Git.Dir)
	}
	return r.feature(r.Claims[0]), nil
}

func (r Repository) feature(claim store.Claim) *Feature {
	return &Feature{client: r.client, env: r.client.env, Repo: r.Git, Claim: claim, Folder: store.At(r.client.home, claim.Ref)}
}

func (r Repository) named(name string) (store.Claim, error) {
	var names []string
	for _, claim := range r.Claims {
		if claim.Name == name || claim.Branch() == name {
			return claim, nil
		}
		names = append(names, claim.Name)
	}
	if i := slices.Index(names, plan.Slug(name)); i >= 0 {
		return r.Claims[i], nil
	}
	if len(names) == 0 {
		return store.Claim{}, Invalidf("there is no feature %q, nor any other in %s; `pawl run PLAN` starts one",
			name, r.Git.Dir)
	}
	return store.Claim{}, Invalidf("there is no feature %q; this repository has %s", name, strings.Join(names, ", "))
}

func isOpen(claim store.Claim) bool { return claim.Ended == "" }
