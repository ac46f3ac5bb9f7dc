package agent

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/job"
)

// A run that ends with no result after this much work was cut short, and did not just fail to get going.
const (
	longRun      = time.Minute
	longRunTurns = 20
)

// outcome concludes the run, once all of its output has been read.
func (r *run) outcome(exit job.Exit) Outcome {
	l, p := r.launch, &r.progress
	_, scripted := r.agent.(command)
	r.reader.poll()
	r.reader.finish(exit)
	v := r.verdict(exit)
	if (v.Kind == Crash || v.Kind == Lost || v.Kind == Stopped && exit.DiskFull) && r.diskFull(exit, !scripted) {
		v.Kind, v.Detail = Disk, "the disk is full; "+v.Detail
	}

	p.endMessage()
	if v.Kind == Handoff && v.Report.Status == "" {
		v.Report.Status = string(Handoff)
		v.Report.Note = "The agent left no report."
		if v.Detail != noReport {
			v.Report.Note = "The agent left no report (" + oneLine(v.Detail, maxDetail) + ")."
		}
		if p.remark != "" {
			v.Report.Note += " Its last words: " + p.remark
		}
	}
	if scripted {
		p.billed = cmp.Or(v.Report.CostUSD, p.billed) // the last line, or the one that it was stopped after
	} else {
		v.Report.CostUSD = nil // a model's claim
	}
	usage := p.usage(l.Prices)
	if silent := len(p.steps) == 0 && usage == (Usage{Model: usage.Model}); silent && !scripted {
		usage.Known = true // no reply ever came, so nothing was spent
	}
	p.shows(l.payment()) // the settings may have changed while it ran
	usage.Payment, usage.Notional = p.payment, p.payment == cost.BySubscription
	if v.ResetAt.Year() > 9999 { // JSON has no such time, and no limit lasts that long
		v.ResetAt = time.Time{}
	}
	return Outcome{
		Kind: v.Kind, Report: v.Report, Detail: oneLine(v.Detail, maxDetail), ResetAt: v.ResetAt,
		Denied: p.denied, Trail: p.trail(), Usage: usage,
		Started: exit.Started.UTC(), Ended: exit.Ended.UTC(), Elapsed: exit.Elapsed,
	}
}

// verdict weighs the agent's result, pawl's reason to stop it, and the way that the job ended.
func (r *run) verdict(exit job.Exit) verdict {
	l, p := r.launch, &r.progress
	h, halted, _ := disk.Load[halt](filepath.Join(l.Dir, haltFile))
	if !halted && r.halted != nil {
		h, halted = *r.halted, true
	}
	halted = halted && exit.Ending == job.Stopped
	switch {
	case halted && h.Final && (p.result == nil || p.result.Kind != h.Verdict.Kind):
		return h.Verdict
	case p.result != nil:
		return *p.result
	case halted:
		return h.Verdict
	}
	switch exit.Ending {
	case job.Stopped:
		return verdict{Kind: Stopped, Detail: exit.String()}
	case job.Lost:
		return verdict{Kind: Lost, Detail: cmp.Or(exit.Error, "the job's supervisor is gone")}
	case job.Unwatched:
		return verdict{Kind: Lost, Detail: "stopped because the service was away for too long"}
	case job.NotStarted:
		return verdict{Kind: Crash, Detail: "could not start: " + exit.Error}
	case job.Idle:
		if p.stall != nil {
			return p.stall.Verdict
		}
		return verdict{Kind: Crash, Detail: fmt.Sprintf("stopped after %s of silence (timeouts.idle)", l.Idle)}
	case job.Deadline:
		return verdict{Kind: Handoff, Detail: fmt.Sprintf("reached the time limit of %s (timeouts.iteration)", l.Total)}
	}
	if p.overlong {
		return overlong()
	}
	if p.calls > 0 && !exit.DiskFull && (exit.Elapsed >= longRun || p.turns >= longRunTurns) {
		return verdict{Kind: Handoff, Detail: "a long run ended with no result: " + died(exit, l.Dir)}
	}
	return verdict{Kind: Crash, Detail: "ended with no result: " + died(exit, l.Dir)}
}

// died gives the exit status and the last words on stderr.
func died(exit job.Exit, dir string) string {
	text := exit.String()
	lines := strings.Split(strings.TrimSpace(job.Tail(job.Stderr(dir), 2*maxItem)), "\n")
	if last := oneLine(strings.Join(lines[max(0, len(lines)-3):], " "), 2*maxItem); last != "" {
		text += ": " + tail(last, maxStep)
	}
	return text
}

// diskFull asks the file systems. A built-in CLI's stderr counts too, as no tool or model writes there.
func (r *run) diskFull(exit job.Exit, ownStderr bool) bool {
	var said string
	if ownStderr {
		said = job.Tail(job.Stderr(r.launch.Dir), 2*maxItem)
	}
	return exit.DiskFull || containsAny(strings.ToLower(said), "no space left on device", "disk quota exceeded") ||
		disk.NoSpace(r.launch.Cwd, r.launch.Dir)
}
