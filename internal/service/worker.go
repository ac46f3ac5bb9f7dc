package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"go.temporal.io/sdk/worker"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/migrate"
	"github.com/pawl/pawl/internal/notify"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/workflows"
)

func pawlEngine(views Views) engine {
	return engine{searchAttributes: workflows.SearchAttributes, page: views.Page,
		start: func(ctx context.Context, d *daemon) (func(), error) { return startWorkers(ctx, d, views.Describe) }}
}

// startWorkers runs pawl's workflows and activities on the shared task queue and on this host's.
func startWorkers(ctx context.Context, d *daemon, describe activities.Describe) (stop func(), err error) {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, onDemandVariable+"=") })
	if err := ownTemp(d.home); err != nil {
		return nil, err
	}
	program, err := pinExecutable(d.home)
	if err != nil {
		return nil, err
	}
	jobs, err := job.NewRunner(job.Options{Dir: d.home.Jobs(), Supervisor: []string{program, "supervise"}})
	if err != nil {
		return nil, fmt.Errorf("cannot prepare to run agents and checks: %w", err)
	}
	err = migrate.Run(ctx, migrate.Host{ID: d.host, Client: d.client, Log: d.log,
		Workspaces: &workspace.Manager{Home: d.home, Jobs: jobs, Env: env}})
	if err != nil {
		jobs.Close()
		return nil, err
	}
	queue := workflows.HostQueue(d.host)
	acts := activities.New(activities.Deps{
		Home: d.home, Host: d.host, Queue: queue, Client: d.client, Jobs: jobs, Sender: notify.New(),
		Env: env, Indexed: d.indexed, Log: d.log, Metrics: d.metrics, Describe: describe,
	})
	d.ownEnv = func(folder store.Folder) []string { return activities.OwnEnv(acts, folder) }
	register := func(w worker.Worker, queue string) {
		if queue == workflows.TaskQueue {
			workflows.RegisterIntake(w, acts)
		} else {
			workflows.Register(w, acts)
		}
	}
	stopPolling, err := d.poll(register, workflows.TaskQueue, queue)
	if err != nil {
		jobs.Close()
		return nil, err
	}
	d.metrics.registry.MustRegister(prometheus.NewGaugeFunc(
		prometheus.GaugeOpts{Name: "pawl_jobs_live", Help: "Agents, checks and hooks that are running."},
		func() float64 { return float64(len(jobs.Live())) }))
	jobs.Warm()
	go activities.Sweep(ctx, acts)
	return func() {
		stopPolling()
		jobs.Close()
	}, nil
}

// ownTemp gives the service an empty temp folder. That of the shell which started it may not last.
func ownTemp(h home.Home) error {
	dir := filepath.Join(h.Service(), "tmp")
	_ = disk.RemoveAll(dir) // what is left is only litter
	return errors.Join(os.MkdirAll(dir, 0o700), os.Setenv("TMPDIR", dir))
}
