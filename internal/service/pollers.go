package service

import (
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"

	"github.com/pawl/pawl/internal/version"
)

// cachedWorkflows bounds memory, yet holds 50 features with all their tasks. An evicted workflow is replayed.
const cachedWorkflows = 600

// poll starts a worker on each task queue, and returns what stops them.
func (d *daemon) poll(register func(w worker.Worker, queue string), queues ...string) (stop func(), err error) {
	worker.SetStickyWorkflowCacheSize(cachedWorkflows)
	// Otherwise the SDK hashes the whole binary, which takes longer than the rest of a start.
	worker.SetBinaryChecksum("pawl-" + version.String())
	var started []worker.Worker
	stop = func() { stopAll(started) }
	for _, queue := range queues {
		w := worker.New(d.client, queue, d.workerOptions(queue))
		register(w, queue)
		if err := w.Start(); err != nil {
			stop()
			return nil, fmt.Errorf("cannot start the worker of task queue %s: %w", queue, err)
		}
		started = append(started, w)
	}
	return stop, nil
}

func (d *daemon) workerOptions(queue string) worker.Options {
	beat, interceptors := 500*time.Millisecond, []interceptor.WorkerInterceptor(nil)
	if d.external {
		beat, interceptors = clusterBeat, append(interceptors, &slowBeats{})
	}
	return worker.Options{
		Interceptors: interceptors,
		// An activity only watches a job, and the job runner has its own caps. One that waited for a slot here
		// could be the one that frees the others.
		MaxConcurrentActivityExecutionSize:          10_000,
		MaxConcurrentActivityTaskPollers:            4,
		MaxConcurrentWorkflowTaskPollers:            8,
		MaxEagerActivityReservationsPerWorkflowTask: new(16),
		// A cancel reaches an activity in the answer to a heartbeat.
		MaxHeartbeatThrottleInterval:     beat,
		DefaultHeartbeatThrottleInterval: beat,
		// How long a task waits for a worker that has died. Any shorter, and a busy machine would replay histories.
		StickyScheduleToStartTimeout: 2 * time.Second,
		// The default second passes easily while agents' builds have every core.
		DeadlockDetectionTimeout: time.Minute,
		WorkerStopTimeout:        50 * time.Millisecond,
		OnFatalError: func(err error) {
			d.fail(fmt.Errorf("the worker of task queue %s cannot go on: %w", queue, err))
		},
	}
}

// stopAll does not wait long: a worker says goodbye to its cluster, which may be down.
func stopAll(workers []worker.Worker) {
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		var all sync.WaitGroup
		for _, w := range workers {
			all.Go(w.Stop)
		}
		all.Wait()
	}()
	select {
	case <-stopped:
	case <-time.After(time.Second):
	}
}
