package workflows

import (
	"context"

	"go.temporal.io/sdk/worker"

	"github.com/pawl/pawl/activities"
)

// activity is the shape of every step.
type activity[In, Out any] = func(context.Context, In) (Out, error)

// Register adds pawl's workflows and activities to a worker.
func Register(w worker.Registry, acts *activities.Activities) {
	RegisterWorkflows(w)
	w.RegisterActivity(acts)
}

// Registrar is a worker, a replayer or a test environment.
type Registrar interface{ RegisterWorkflow(workflow any) }

// RegisterWorkflows adds the workflows alone.
func RegisterWorkflows(r Registrar) {
	r.RegisterWorkflow(Feature)
	r.RegisterWorkflow(Task)
	r.RegisterWorkflow(Operator)
	r.RegisterWorkflow(Notice)
	r.RegisterWorkflow(Reservations)
	r.RegisterWorkflow(Merge)
}
