package service

import (
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"
)

// clusterBeat spaces the heartbeats to a cluster, which may bill each one, and is further away.
const clusterBeat = 10 * time.Second

// slowBeats gives steps a heartbeat timeout to match. A replay does not compare timeouts.
type slowBeats struct {
	interceptor.WorkerInterceptorBase
}

func (*slowBeats) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &slowBeatsIn{interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

type slowBeatsIn struct {
	interceptor.WorkflowInboundInterceptorBase
}

func (s *slowBeatsIn) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return s.Next.Init(&slowBeatsOut{interceptor.WorkflowOutboundInterceptorBase{Next: next}})
}

type slowBeatsOut struct {
	interceptor.WorkflowOutboundInterceptorBase
}

func (s *slowBeatsOut) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	if workflow.GetActivityOptions(ctx).HeartbeatTimeout > 0 {
		ctx = workflow.WithHeartbeatTimeout(ctx, 3*clusterBeat)
	}
	return s.Next.ExecuteActivity(ctx, name, args...)
}
