package temporalserver

import (
	"time"

	dc "go.temporal.io/server/common/dynamicconfig"
)

// tuning fits a server that is built for a fleet to one user on one machine.
func tuning() dc.StaticClient {
	const unlimited = 1_000_000
	return dc.StaticClient{
		// Latency. Each queue is otherwise read 20 times a second, a timer is at least 1 s away, and a run that
		// continues as new within 1 s is held back. Timers can wait, and every write would have their queue read.
		dc.TransferProcessorMaxPollRPS.Key():         unlimited,
		dc.TimerProcessorMaxPollRPS.Key():            20,
		dc.VisibilityProcessorMaxPollRPS.Key():       100,
		dc.TimerProcessorMaxTimeShift.Key():          10 * time.Millisecond,
		dc.WorkflowIdReuseMinimalInterval.Key():      time.Duration(0),
		dc.EnableActivityEagerExecution.Key():        true,
		dc.EnableEagerWorkflowStart.Key():            true,
		dc.MatchingNumTaskqueueReadPartitions.Key():  1,
		dc.MatchingNumTaskqueueWritePartitions.Key(): 1,

		// Recovery. A restart goes over every task since the last checkpoint.
		dc.TransferProcessorUpdateAckInterval.Key():   5 * time.Second,
		dc.TimerProcessorUpdateAckInterval.Key():      5 * time.Second,
		dc.VisibilityProcessorUpdateAckInterval.Key(): 5 * time.Second,
		// How long a task of a killed worker is waited for, where the client that started the workflow did not say.
		dc.DefaultWorkflowTaskTimeout.Key(): 3 * time.Second,
		// A write that outlasts this makes the shard reload; a busy laptop's disk can be that slow.
		dc.ShardIOTimeout.Key(): 30 * time.Second,

		// Limits that protect tenants from each other.
		dc.FrontendRPS.Key():                                            unlimited,
		dc.FrontendMaxNamespaceRPSPerInstance.Key():                     unlimited,
		dc.FrontendMaxNamespaceVisibilityRPSPerInstance.Key():           unlimited,
		dc.FrontendPersistenceMaxQPS.Key():                              unlimited,
		dc.HistoryRPS.Key():                                             unlimited,
		dc.HistoryPersistenceMaxQPS.Key():                               unlimited,
		dc.MatchingRPS.Key():                                            unlimited,
		dc.MatchingPersistenceMaxQPS.Key():                              unlimited,
		dc.AdminMatchingNamespaceTaskqueueToPartitionDispatchRate.Key(): float64(unlimited),
		dc.MaxBufferedQueryCount.Key():                                  1000,
		dc.MaximumBufferedEventsBatch.Key():                             1000,
		dc.MaximumSignalsPerExecution.Key():                             unlimited,
		dc.WorkflowExecutionMaxInFlightUpdates.Key():                    1000,
		dc.WorkflowExecutionMaxTotalUpdates.Key():                       unlimited,

		// Memory. By default 128,000 workflows stay cached for an hour, closed ones too, and 512 goroutines serve
		// each queue.
		dc.HistoryCacheHostLevelMaxSize.Key():                        1024,
		dc.EventsCacheMaxSizeBytes.Key():                             4 << 20,
		dc.TransferProcessorSchedulerWorkerCount.Key():               64,
		dc.TimerProcessorSchedulerWorkerCount.Key():                  32,
		dc.VisibilityProcessorSchedulerWorkerCount.Key():             2,
		dc.MemoryTimerProcessorSchedulerWorkerCount.Key():            8,
		dc.ArchivalProcessorSchedulerWorkerCount.Key():               1,
		dc.ReplicationProcessorSchedulerWorkerCount.Key():            1,
		dc.ReplicationLowPriorityProcessorSchedulerWorkerCount.Key(): 1,

		// Work that only feeds a fleet's load balancers.
		dc.PersistenceHealthSignalMetricsEnabled.Key():     false,
		dc.PersistenceHealthSignalAggregationEnabled.Key(): false,
		dc.HistoryHealthSignalMetricsEnabled.Key():         false,
		dc.KeepAliveMaxConnectionAge.Key():                 365 * 24 * time.Hour,

		// These need the system worker. Left on, ten or more children would outlive their parent.
		dc.EnableParentClosePolicyWorker.Key(): false,
		dc.FrontendEnableBatcher.Key():         false,
		dc.FrontendEnableSchedules.Key():       false,

		// This would report to Temporal's vendor.
		dc.EnableServerVersionCheck.Key(): false,
	}
}
