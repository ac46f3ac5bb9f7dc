package agent

import (
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/job"
)

// cli is one kind of agent.
type cli interface {
	name() string
	// models returns the CLI's vendor, and the names that stand for one of that vendor's current models.
	models() (vendor string, aliases []string)
	invoke(l Launch) invocation
	// open returns a reader that records one run in p.
	open(l Launch, p *progress) reader
	// route says who will pay. projects are the checkouts whose settings apply.
	route(c Choice, env, projects []string) Route
	// footprint says what it needs of the machine.
	footprint(c Choice, env []string) footprint
}

// invocation is how to start a CLI.
type invocation struct {
	argv  []string
	env   []string          // added to the launch's
	files map[string]string // written to the job's folder first, by name
	stdin string            // the file there to read in place of PromptFile
}

// preparer is a cli that needs files made before it starts.
type preparer interface {
	// prepare makes them, and points in to them.
	prepare(l Launch, in *invocation) error
}

// reader interprets one run.
type reader interface {
	// read takes a line of stdout.
	read(line job.Line) []Event
	// poll looks at what the CLI tells only elsewhere than on stdout.
	poll()
	// finish is called once, after the last line.
	finish(exit job.Exit)
}

// builtIn is in order of preference.
var builtIn = []cli{
	claude{},
	codex{},
	gemini{},
	opencode{},
	pi{},
}

func find(name string) (cli, error) {
	if name == (command{}).name() {
		return command{}, nil
	}
	for _, c := range builtIn {
		if c.name() == name {
			return c, nil
		}
	}
	return nil, fmt.Errorf("unknown agent %q: choose one of %s, or give --agent-cmd", name, strings.Join(Names(), ", "))
}

// Names lists the built-in agents, in order of preference.
func Names() []string {
	var names []string
	for _, c := range builtIn {
		names = append(names, c.name())
	}
	return names
}

// Installed lists the built-in agents that are on env's PATH, in order of preference.
func Installed(env []string) []string {
	var names []string
	for _, name := range Names() {
		if _, err := environ.LookPath(name, env); err == nil {
			names = append(names, name)
		}
	}
	return names
}

// NewTranscript returns a function that makes the named agent's stdout readable, a line at a time and in order.
// The output of an unknown agent is shown as plain text.
func NewTranscript(name string) func(line []byte) []Event {
	agent, err := find(name)
	if err != nil {
		agent = command{}
	}
	reader := agent.open(Launch{}, &progress{})
	return func(line []byte) []Event { return reader.read(job.Line{Text: line, Length: len(line)}) }
}

// statusKind classifies an API's HTTP status.
func statusKind(status int) Kind {
	switch {
	case status == 401 || status == 403:
		return Login
	case status == 402:
		return Billing
	case status == 429:
		return Limit
	case status == 408 || status >= 500:
		return Overload
	}
	return Crash
}
