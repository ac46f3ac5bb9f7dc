package workflows

import (
	"context"
	"fmt"

	sdkactivity "go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
)

// activity is the shape of every step.
type activity[In, Out any] = func(context.Context, In) (Out, error)

// Register adds pawl's workflows and activities to the worker of a host's queue.
func Register(w worker.Registry, acts *activities.Activities) {
	RegisterWorkflows(w)
	w.RegisterActivity(acts)
	// Not the method itself: the SDK would take its last name for an alias of "Record".
	record := func(ctx context.Context, in activities.Records) (activities.None, error) { return acts.Record(ctx, in) }
	for _, name := range shownEvents() {
		w.RegisterActivityWithOptions(record, sdkactivity.RegisterOptions{Name: name})
	}
}

// RegisterIntake adds to a worker of the shared queue the little that runs there. Any other workflow type fails
// with a reason, where the SDK would retry its first task for ever.
func RegisterIntake(w worker.Registry, acts *activities.Activities) {
	w.RegisterWorkflow(Feature)
	w.RegisterActivity(acts.Place)
	w.RegisterDynamicWorkflow(unknownType, workflow.DynamicRegisterOptions{})
}

func unknownType(ctx workflow.Context, _ converter.EncodedValues) error {
	return refuse(fmt.Sprintf("the task queue %s has no workflow type %q; start %q", TaskQueue,
		workflow.GetInfo(ctx).WorkflowType.Name, FeatureType))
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
	r.RegisterWorkflow(Draft)
	r.RegisterWorkflow(Watch)
}
