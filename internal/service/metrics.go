package service

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/version"
)

// labels are the tags that are kept. Prometheus wants the same ones on every sample, and drops the empty.
var labels = [...]string{
	"operation", "status_code", "task_queue", "workflow_type", "activity_type", "worker_type", "poller_type", "event",
}

// From a call on loopback to an agent's longest run.
var buckets = []float64{.005, .025, .1, .5, 2.5, 10, 60, 300, 1800, 7200}

// metrics passes the Temporal SDK's measurements to a Prometheus registry.
type metrics struct {
	registry *prometheus.Registry
	families *sync.Map
	values   [len(labels)]string
}

func newMetrics() metrics {
	registry := prometheus.NewRegistry()
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "pawl_build_info", Help: "The service's version.",
		ConstLabels: prometheus.Labels{"version": version.String()},
	})
	build.Set(1)
	registry.MustRegister(build, collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return metrics{registry: registry, families: &sync.Map{}}
}

func (m metrics) WithTags(tags map[string]string) client.MetricsHandler {
	for name, value := range tags {
		if i := slices.Index(labels[:], name); i >= 0 {
			m.values[i] = value
		}
	}
	return m
}

func (m metrics) Counter(name string) client.MetricsCounter {
	name += "_total"
	return counter{family(m, name, func() *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: name}, labels[:])
	}).WithLabelValues(m.values[:]...)}
}

func (m metrics) Gauge(name string) client.MetricsGauge {
	return gauge{family(m, name, func() *prometheus.GaugeVec {
		return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: name}, labels[:])
	}).WithLabelValues(m.values[:]...)}
}

func (m metrics) Timer(name string) client.MetricsTimer {
	name += "_seconds"
	return timer{family(m, name, func() *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: name, Buckets: buckets}, labels[:])
	}).WithLabelValues(m.values[:]...)}
}

// family returns the collector of that name, making and registering it at first use.
func family[T prometheus.Collector](m metrics, name string, create func() T) T {
	known, _ := m.families.Load(name)
	if collector, ok := known.(T); ok {
		return collector
	}
	fresh := create()
	known, lost := m.families.LoadOrStore(name, fresh)
	if collector, ok := known.(T); lost && ok {
		return collector
	}
	_ = m.registry.Register(fresh) // a name that Prometheus refuses goes unreported
	return fresh
}

type counter struct{ to prometheus.Counter }

func (c counter) Inc(n int64) { c.to.Add(float64(max(n, 0))) }

type gauge struct{ to prometheus.Gauge }

func (g gauge) Update(value float64) { g.to.Set(value) }

type timer struct{ to prometheus.Observer }

func (t timer) Record(d time.Duration) { t.to.Observe(d.Seconds()) }
