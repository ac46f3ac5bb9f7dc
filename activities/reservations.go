package activities

import (
	"context"
	"errors"
	"time"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/step/task"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// The workflow that keeps a repository's reservations, with its Update and its query.
const (
	ReservationsType = "Reservations"
	AcquireUpdate    = "acquire"
	LeasesQuery      = "leases"
)

// ReservationsID is the workflow id of the reservations of a feature's repository.
func ReservationsID(ref store.Ref) string { return store.ASCII(ref.Key) + "/.reservations" }

// Lease is a task's hold on the files that it names.
type Lease struct {
	Feature    store.Ref `json:"feature"`
	WorkflowID string    `json:"workflow_id"`
	Task       string    `json:"task"`
	Files      []string  `json:"files,omitempty"`
	Expires    time.Time `json:"expires,omitzero"`
}

// Holder names the lease's task as the tasks of a feature should see it.
func (l Lease) Holder(from store.Ref) string {
	if l.Feature.Name == from.Name {
		return l.Task
	}
	return l.Task + " of the feature " + l.Feature.Name
}

// Grant answers a request for a lease: all of the files, or the holder that is in the way.
type Grant struct {
	Files    []string `json:"files,omitempty"`
	WaitsFor string   `json:"waits_for,omitempty"`
}

// shownFiles is how many of a lease's files a feature's status lists.
const shownFiles = 20

// Reserve asks for a lease on a task's files. It does not wait: the feature is signalled when a lease ends.
func (a *Activities) Reserve(ctx context.Context, in Lease) (Grant, error) {
	return perform(ctx, a, in.Feature, in, func(ctx context.Context, f *workspace.Feature, in Lease) (grant Grant, err error) {
		in.Files = f.Task(in.Task).Files
		a.learnReserving(in.Feature.Key, true)
		start := a.deps.Client.NewWithStartWorkflowOperation(client.StartWorkflowOptions{
			ID: ReservationsID(in.Feature), TaskQueue: a.deps.Queue, WorkflowTaskTimeout: WorkflowTaskTimeout,
			WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		}, ReservationsType)
		handle, err := a.deps.Client.UpdateWithStartWorkflow(ctx, client.UpdateWithStartWorkflowOptions{
			StartWorkflowOperation: start,
			UpdateOptions: client.UpdateWorkflowOptions{UpdateName: AcquireUpdate, Args: []any{in},
				WaitForStage: client.WorkflowUpdateStageCompleted},
		})
		if err == nil {
			err = handle.Get(ctx, &grant)
		}
		if err != nil {
			return grant, unreachable{err}
		}
		if grant.WaitsFor == "" {
			grant.Files = in.Files[:min(len(in.Files), shownFiles)]
		}
		return grant, nil
	})
}

// HolderOpen reports whether the workflow that holds a lease is still running.
func (a *Activities) HolderOpen(ctx context.Context, in Lease) (bool, error) {
	return attend(ctx, a, func() (bool, error) {
		return a.running(ctx, store.Owner{WorkflowID: in.WorkflowID, Instance: in.Feature.Instance})
	})
}

func (a *Activities) learnReserving(key string, may bool) {
	a.reservingMu.Lock()
	defer a.reservingMu.Unlock()
	a.reserving[key] = a.reserving[key] || may
}

func (a *Activities) reservedByOthers(ctx context.Context, ref store.Ref, id string) ([]task.Reservation, error) {
	a.reservingMu.Lock()
	may, known := a.reserving[ref.Key]
	a.reservingMu.Unlock()
	if known && !may {
		return nil, nil
	}
	answer, err := a.deps.Client.QueryWorkflowWithOptions(ctx, &client.QueryWorkflowWithOptionsRequest{
		WorkflowID:           ReservationsID(ref),
		QueryType:            LeasesQuery,
		QueryRejectCondition: enums.QUERY_REJECT_CONDITION_NOT_OPEN,
	})
	if missing := (*serviceerror.NotFound)(nil); errors.As(err, &missing) || err == nil && answer.QueryRejected != nil {
		a.learnReserving(ref.Key, false)
		return nil, nil
	}
	if err != nil {
		return nil, unreachable{err}
	}
	var leases []Lease
	if err := answer.QueryResult.Get(&leases); err != nil {
		return nil, err
	}
	var others []task.Reservation
	for _, lease := range leases {
		if lease.Feature.Name == ref.Name && lease.Task == id {
			continue
		}
		if lease.Feature != ref { // a holder that was terminated keeps its lease until that runs out
			if open, err := a.running(ctx,
				store.Owner{WorkflowID: lease.WorkflowID, Instance: lease.Feature.Instance}); err != nil {
				return nil, err
			} else if !open {
				continue
			}
		}
		others = append(others, task.Reservation{Holder: lease.Holder(ref), Files: lease.Files})
	}
	return others, nil
}
