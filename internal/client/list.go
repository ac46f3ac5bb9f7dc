package client

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/workflows"
)

// Summary is one feature in a list.
type Summary struct {
	Feature    string                `json:"feature"`
	WorkflowID string                `json:"workflow_id"`
	Repo       string                `json:"repo"`
	Branch     string                `json:"branch"`
	Plans      []string              `json:"plans"`
	State      workflows.State       `json:"state"`
	Reason     workflows.Reason      `json:"reason,omitempty"`
	Merged     bool                  `json:"merged"`
	Base       *workflows.BaseStatus `json:"base,omitempty"`
	Tasks      int                   `json:"tasks"`
	Done       int                   `json:"done"`
	CostUSD    float64               `json:"cost_usd"`
	Spend      cost.Spend            `json:"spend"`
	Updated    time.Time             `json:"updated"`
	// Task is the title of what `run --task` was given.
	Task string `json:"task,omitempty"`
}

// List sums up each of the repository's features.
func (r Repository) List(ctx context.Context) ([]Summary, error) {
	features := make([]Summary, len(r.Claims))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, claim := range r.Claims {
		group.Go(func() error {
			f := r.feature(claim)
			status, err := f.Status(ctx)
			status = f.WithGit(ctx, status)
			features[i] = Summary{
				Feature: claim.Name, WorkflowID: claim.WorkflowID, Repo: claim.Repo, Branch: claim.Branch(),
				Plans: append([]string{}, claim.Plans...), State: status.State, Reason: status.Reason, Tasks: len(status.Tasks),
				Done: len(status.Tasks) - Unfinished(status), CostUSD: status.CostUSD, Spend: status.Spend,
				Updated: claim.Updated, Merged: status.Merged, Base: status.Base,
			}
			if IsOneTask(f.Folder, claim.Plans) && len(status.Tasks) > 0 {
				features[i].Task = status.Tasks[0].Title
			}
			return err
		})
	}
	return features, group.Wait()
}

// Finished reports whether a task is done or needed no change.
func Finished(task workflows.TaskStatus) bool {
	return task.State == workflows.TaskDone || task.State == workflows.TaskNoop
}

// Unfinished counts the tasks that are not Finished.
func Unfinished(status workflows.Status) int {
	return len(slices.DeleteFunc(slices.Clone(status.Tasks), Finished))
}
