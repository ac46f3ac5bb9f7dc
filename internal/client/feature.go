package client

import (
	"fmt"
	"slices"

	sdk "go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/workflows"
)

// Feature is one feature of a repository, open or ended.
type Feature struct {
	client *Client
	// env is what agents and checks get from here on. With nil they keep what they have.
	env  []string
	Repo git.Repo
	// Claim is as it was when the feature was found.
	Claim  store.Claim
	Folder store.Folder
}

// Tasks lists the plan's tasks and the extra ones, without the service.
func (f *Feature) Tasks() ([]plan.Task, error) {
	spec, found, err := f.Folder.Spec()
	if err != nil || !found {
		return nil, err
	}
	journal, err := f.Folder.Journal()
	return allTasks(spec, journal), err
}

func allTasks(spec *store.Spec, journal *store.Journal) []plan.Task {
	tasks := slices.Clone(spec.Plan.Tasks)
	add := func(id string) {
		if _, listed := spec.Plan.Task(id); !listed {
			task, _ := journal.Task(spec.Plan, id)
			tasks = append(tasks, task)
		}
	}
	for _, extra := range journal.Feature().Extras {
		add(extra.Task)
	}
	for _, owed := range journal.Feature().Owed {
		add(owed.Task)
	}
	return tasks
}

// TaskID returns the id that a person means by typed.
func (f *Feature) TaskID(typed string) (string, error) {
	tasks, err := f.Tasks()
	if err != nil {
		return "", err
	}
	ids := make([]string, len(tasks))
	for i, task := range tasks {
		ids[i] = task.ID
	}
	if id := textutil.FindID(ids, typed); id != "" {
		return id, nil
	}
	return "", fmt.Errorf("the feature %s has no task %q; `pawl status` lists the ids", f.Claim.Name, typed)
}

// secrets are those of the caller and of the feature's environment.
func (f *Feature) secrets() []string {
	saved, _, _ := f.Folder.Env() // an ended feature has none
	return secret.Values(slices.Concat(f.client.env, f.env, saved))
}

// masked hides the secrets in text that is bound for history.
func (f *Feature) masked(text string) string { return secret.Mask(text, f.secrets()) }

// prepareWorkflow returns the start options of a workflow that runs beside the feature's own. An ended feature keeps
// no environment, so it gets the caller's.
func (f *Feature) prepareWorkflow(id string) (sdk.StartWorkflowOptions, error) {
	host, err := f.client.home.HostID()
	if err == nil && !isOpen(f.Claim) {
		err = f.Folder.SaveEnv(f.env)
	}
	return workflows.StartOptions(id, host), err
}

// Costs divides the feature's spend by phase, task, role and model.
func (f *Feature) Costs() (evidence.CostReport, error) {
	journal, err := f.Folder.Journal()
	if err != nil {
		return evidence.CostReport{}, err
	}
	return evidence.Costs(journal), nil
}

// instance returns the folder with the id of the workflow that acts now, which names the folder of its jobs.
func (f *Feature) instance() store.Folder {
	folder := f.Folder
	if claim, claimed, _ := folder.Claim(); claimed {
		folder.Ref = claim.Ref
	}
	return folder
}
