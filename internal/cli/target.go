package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// place is the repository of the current directory, with its features, the most recent first.
type place struct {
	repo   git.Repo
	claims []store.Claim
}

func (a *app) locate(ctx context.Context) (place, error) {
	if err := a.open(); err != nil {
		return place{}, err
	}
	location, err := a.repo(a.cwd).Locate(ctx)
	if err != nil {
		return place{}, usage(err)
	}
	key, err := store.RepoKey(a.home, location.Common)
	if err != nil {
		return place{}, err
	}
	claims, err := store.Claims(a.home, key)
	return place{repo: a.repo(location.Root), claims: claims}, err
}

// named finds a feature by its name or its branch.
func (p place) named(name string) (store.Claim, error) {
	var names []string
	for _, claim := range p.claims {
		if claim.Name == name || claim.Branch() == name {
			return claim, nil
		}
		names = append(names, claim.Name)
	}
	if i := slices.Index(names, plan.Slug(name)); i >= 0 {
		return p.claims[i], nil
	}
	if len(names) == 0 {
		return store.Claim{}, usagef("there is no feature %q, nor any other in %s; `pawl run PLAN` starts one",
			name, p.repo.Dir)
	}
	return store.Claim{}, usagef("there is no feature %q; this repository has %s", name, strings.Join(names, ", "))
}

// target is the feature that a command acts on.
type target struct {
	*app
	repo   git.Repo
	claim  store.Claim
	folder store.Folder
}

func (a *app) target(ctx context.Context) (*target, error) {
	here, err := a.locate(ctx)
	if err != nil {
		return nil, err
	}
	if a.feature != "" {
		claim, err := here.named(a.feature)
		return a.targetOf(here.repo, claim), err
	}
	if len(here.claims) == 0 {
		return nil, fmt.Errorf("no feature has run in %s; `pawl run PLAN` starts one", here.repo.Dir)
	}
	return a.targetOf(here.repo, here.claims[0]), nil
}

func (a *app) targetOf(repo git.Repo, claim store.Claim) *target {
	return &target{app: a, repo: repo, claim: claim, folder: store.At(a.home, claim.Ref)}
}

func (t *target) spec() (*store.Spec, error) {
	spec, found, err := t.folder.Spec()
	if err == nil && !found {
		err = fmt.Errorf("the feature %s is still opening; `pawl status` shows how far it is", t.claim.Name)
	}
	return spec, err
}

// tasks lists the plan's tasks and those that rework has added, without the service.
func (t *target) tasks() ([]plan.Task, error) {
	spec, found, err := t.folder.Spec()
	if err != nil || !found {
		return nil, err
	}
	journal, err := t.folder.Journal()
	return allTasks(spec, journal), err
}

func allTasks(spec *store.Spec, journal *store.Journal) []plan.Task {
	tasks := slices.Clone(spec.Plan.Tasks)
	for _, entry := range slices.Concat(journal.Only(store.Rework), journal.Only(store.Owed)) {
		if _, listed := spec.Plan.Task(entry.Task); !listed {
			task, _ := journal.Task(spec.Plan, entry.Task)
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// spelt returns the id that a person means by typed.
func (t *target) spelt(typed string) (string, error) {
	tasks, err := t.tasks()
	if err != nil {
		return "", err
	}
	ids := make([]string, len(tasks))
	for i, task := range tasks {
		ids[i] = task.ID
	}
	if id := textutil.Spelt(ids, typed); id != "" {
		return id, nil
	}
	return "", fmt.Errorf("the feature %s has no task %q; `pawl status` lists the ids", t.claim.Name, typed)
}

// secrets are those of this shell and of the feature's environment.
func (t *target) secrets() []string {
	saved, _, _ := t.folder.Env() // an ended feature has none
	return secret.Values(slices.Concat(t.env, saved))
}

// masked hides the secrets in text that is bound for history.
func (t *target) masked(text string) string { return secret.Mask(text, t.secrets()) }

// text joins the words of a message, which must say something.
func (t *target) text(words []string) (string, error) {
	text := strings.Join(words, " ")
	if strings.TrimSpace(text) == "" {
		return "", usagef("the text is empty; put what you want to say in quotes")
	}
	return t.masked(text), usage(textutil.CheckSize(text, "the text"))
}

// lendEnv gives an ended feature, which keeps no environment, this shell's for one more job.
func (t *target) lendEnv() error {
	if t.claim.Ended == "" {
		return nil
	}
	return t.folder.SaveEnv(t.env)
}

// sendEnv stores a parcel of this shell's environment, and returns the function to call with the request's outcome.
func (a *app) sendEnv(flags config.Flags) (id string, answered func(error), err error) {
	id, err = request.Send(a.home, request.Parcel{Flags: flags, Env: a.env})
	return id, func(err error) {
		if err == nil || failureType(err) != "" || errors.Is(err, errEnded) { // else the request may still be on its way
			request.Withdraw(a.home, id)
		}
	}, err
}
