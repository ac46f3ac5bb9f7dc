package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/job"
)

// Files that Run keeps in the job's folder. Their errors are ignored: what is missing is worked out again from the output.
const (
	// haltFile says why Run stopped the job. It is written first, so that a restart in between loses nothing.
	haltFile = "agent-halt.json"
	// termsFile has the terms of the launch, as the settings that they come from may change while it runs.
	termsFile = "agent-terms.json"
	// outcomeFile fixes the outcome, which also rests on things that change: settings, session files, free space.
	outcomeFile = "agent-outcome.json"
)

const pollInterval = 200 * time.Millisecond

// Run starts l's job or attaches to it, reads its output from the start, enforces the limits that the CLI cannot, and
// returns the outcome. Every call for one Dir gives the same. The end of ctx only detaches: the agent goes on.
func Run(ctx context.Context, jobs *job.Runner, l Launch) (Outcome, error) {
	if outcome, ok, _ := disk.Load[Outcome](filepath.Join(l.Dir, outcomeFile)); ok {
		return outcome, nil
	}
	r, err := newRun(l)
	if err != nil {
		return Outcome{}, err
	}
	j, err := r.start(ctx, jobs)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return Outcome{Kind: Disk, Detail: oneLine(err.Error(), maxDetail)}, nil
	}
	if err != nil {
		return Outcome{}, fmt.Errorf("start the %s agent: %w", l.Choice.Name, err)
	}
	if l.Started != nil {
		if err := l.Started(); err != nil {
			return Outcome{}, err
		}
	}

	watching, cancel := context.WithCancel(ctx)
	defer cancel()
	var watcher sync.WaitGroup
	if _, ended := job.Result(l.Dir); !ended {
		watcher.Go(func() { r.enforce(watching, j) })
	}
	exit, err := j.Follow(ctx, r.read)
	cancel()
	watcher.Wait()
	if err != nil {
		return Outcome{}, fmt.Errorf("follow the %s agent: %w", l.Choice.Name, err)
	}
	outcome := r.outcome(exit)
	disk.Cache(filepath.Join(l.Dir, outcomeFile), outcome)
	return outcome, nil
}

// Recorded returns the outcome of a job that has finished, or was stopped or lost, with its cost so far. It starts and
// stops nothing, and returns false if the job never started.
func Recorded(l Launch) (Outcome, bool) {
	if outcome, ok, _ := disk.Load[Outcome](filepath.Join(l.Dir, outcomeFile)); ok {
		return outcome, true
	}
	exit, ended := job.Result(l.Dir)
	l.Observe = nil
	r, err := newRun(l)
	if err != nil || !ended && !job.Started(l.Dir) {
		return Outcome{}, false
	}
	if !ended {
		exit = job.Exit{Ending: job.Lost}
	}
	_ = job.Lines(job.Stdout(l.Dir), r.read) // a job that died early has no output
	return r.outcome(exit), true
}

// terms are how a launch was to be paid for when it began, and the cap that followed from that.
type terms struct {
	Payment   cost.Payment `json:"payment"`
	BudgetUSD float64      `json:"budget_usd"`
}

// run is one call's view of a job.
type run struct {
	launch Launch
	agent  cli
	// wake has the limits looked at again.
	wake chan struct{}

	mu       sync.Mutex
	progress progress
	reader   reader
	// halted is this call's reason to stop, in case a full disk kept it from haltFile.
	halted *halt
}

func newRun(l Launch) (*run, error) {
	agent, err := find(l.Choice.Name)
	if err != nil {
		return nil, err
	}
	r := &run{launch: l, agent: agent, wake: make(chan struct{}, 1)}
	begun, saved, _ := disk.Load[terms](filepath.Join(l.Dir, termsFile))
	if !saved || !job.Started(l.Dir) {
		payment := l.payment()
		begun = terms{Payment: payment, BudgetUSD: l.budget(payment)}
	}
	r.progress.terms, r.progress.payment = begun, begun.Payment
	r.progress.vendor, _ = agent.models()
	r.reader = agent.open(l, &r.progress)
	return r, nil
}

// payment is how l would be paid for if it began now.
func (l Launch) payment() cost.Payment { return BillingRoute(l.Choice, l.Env, l.Cwd, l.Repo).Payment }

func (r *run) start(ctx context.Context, jobs *job.Runner) (*job.Job, error) {
	l := r.launch
	if !slices.Contains([]Access{Full, Edit, ReadOnly}, l.Access) {
		return nil, fmt.Errorf("unknown access level %q: use %s, %s or %s", l.Access, Full, Edit, ReadOnly)
	}
	if !job.Started(l.Dir) {
		disk.Cache(filepath.Join(l.Dir, termsFile), r.progress.terms)
	}
	l.BudgetUSD = r.progress.terms.BudgetUSD
	in := r.agent.invoke(l)
	for name, text := range in.files {
		// A live agent may be reading it.
		if string(readIn(l.Dir, name)) == text || job.Started(l.Dir) {
			continue
		}
		if err := os.WriteFile(filepath.Join(l.Dir, name), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	if agent, ok := r.agent.(preparer); ok && !job.Started(l.Dir) {
		if err := agent.prepare(l, &in); err != nil {
			return nil, err
		}
	}
	return jobs.Start(ctx, job.Spec{
		Dir: l.Dir, Argv: in.argv, Cwd: l.Cwd, Env: slices.Concat(l.Env, in.env), Secrets: l.Secrets, Sandbox: l.Sandbox,
		Stdin: filepath.Join(l.Dir, cmp.Or(in.stdin, PromptFile)), Idle: l.Idle, Total: l.Total, Pool: Pool, PoolSize: l.HostCap,
	})
}

func (r *run) read(line job.Line) {
	r.mu.Lock()
	events := r.reader.read(line)
	r.mu.Unlock()
	select {
	case r.wake <- struct{}{}:
	default:
	}
	if r.launch.Observe != nil {
		for _, event := range events {
			r.launch.Observe(event)
		}
	}
}

// enforce stops the job once a limit is due, or if an earlier call had set out to.
func (r *run) enforce(ctx context.Context, j *job.Job) {
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	_, stopping, _ := disk.Load[halt](filepath.Join(r.launch.Dir, haltFile))
	for waits, since := 0, time.Now(); ; {
		if !stopping {
			r.mu.Lock()
			r.reader.poll()
			if waits != r.progress.waits {
				waits, since = r.progress.waits, time.Now()
			}
			if h, due := r.progress.due(r.launch); due && time.Since(since) >= h.after {
				stopping, r.halted = true, &h
				_ = disk.Save(filepath.Join(r.launch.Dir, haltFile), h)
			}
			r.mu.Unlock()
		}
		if stopping {
			if _, err := j.Stop(ctx); err == nil {
				return
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
		case <-tick.C:
		}
	}
}
