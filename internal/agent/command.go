package agent

import (
	"bytes"
	"strings"

	"github.com/pawl/pawl/internal/job"
)

// command is any shell command as the agent.
type command struct{}

func (command) name() string { return "command" }

func (command) invoke(l Launch) invocation {
	return invocation{argv: []string{"sh", "-c", l.Choice.Command}}
}

func (command) route([]string) Route {
	return Route{Description: "whatever the command uses; only the cost that it reports is counted", LoggedIn: true}
}

func (command) open(l Launch, p *progress) reader {
	p.model = l.Choice.Model
	return &commandReader{progress: p, dir: l.Dir}
}

type commandReader struct {
	*progress
	dir string
	// last is the last line's verdict, if that line is a report.
	last *verdict
}

func (r *commandReader) read(line []byte) []Event {
	text := bytes.TrimSpace(line)
	if len(text) == 0 {
		return nil
	}
	r.working()
	r.last, r.result = nil, nil
	if isReport(text) {
		r.last = new(reported(text))
		if r.last.Kind != Crash {
			r.settle(*r.last)
		}
	}
	return plain(line)
}

func (*commandReader) poll() {}

func (r *commandReader) finish(exit job.Exit) {
	for _, path := range []string{job.Stdout(r.dir), job.Stderr(r.dir)} {
		if end := strings.TrimSpace(job.Tail(path, maxTrail/2-10)); end != "" {
			r.step(end)
		}
	}
	if r.last != nil {
		r.billed = r.last.Report.CostUSD
	}
	switch {
	case exit.Ending != job.Exited:
	case !exit.OK():
		r.result = &verdict{Kind: Crash, Detail: died(exit, r.dir)}
		if r.last != nil {
			r.result.Report = r.last.Report
		}
	case r.last != nil:
		r.result = r.last
	default:
		r.result = &verdict{Kind: Done, Report: Report{Status: string(Done)}}
	}
}
