package agent

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/pretty"

	"github.com/pawl/pawl/internal/job"
)

// pi is the pi coding agent.
type pi struct{}

const (
	// PiNode is the oldest Node.js that runs pi. An older one gives only a syntax error.
	PiNode = "22.19"
	// piOwnWindow is what pi assumes of a model that the user has defined without one.
	piOwnWindow = 128_000
	// piPatience bounds its retries of one request. Its default three take 14 s.
	piPatience = 2 * time.Minute
)

func (pi) name() string { return "pi" }

func (pi) models() (string, []string) { return "", nil }

func (pi) invoke(l Launch) invocation {
	// It has no permissions, only a choice of tools. A project's extensions are code, so they need full access.
	argv := []string{"pi", "-p", "--mode", "json"}
	switch l.Access {
	case Full:
		argv = append(argv, "--approve")
	case Edit:
		argv = append(argv, "--no-approve", "--no-mcp", "--tools", "read,grep,find,ls,edit,write")
	default:
		argv = append(argv, "--no-approve", "--no-mcp", "--tools", "read,grep,find,ls")
	}
	if l.Choice.Model != "" {
		argv = append(argv, "--model", l.Choice.Model)
	}
	return invocation{argv: append(argv, l.Choice.Args...)}
}

func piHome(env []string) string { return configDir(env, "PI_CODING_AGENT_DIR", ".pi/agent") }

func (pi) footprint(c Choice, env []string) footprint {
	return footprint{
		home: piHome(env), variable: "PI_CODING_AGENT_DIR", login: "auth.json", private: within("models.json", piHome(env)),
		state: strings.Fields("sessions/"), alwaysStandIn: true, locksBesideLogin: true,
		others: strings.Fields("settings.json models.json mcp.json trust.json keybindings.json extensions skills prompts themes npm git"),
		Needs:  piSetup(c, env, nil).needs(env),
	}
}

type piModels struct {
	Providers map[string]struct {
		URL    string `json:"baseUrl"`
		Key    string `json:"apiKey"`
		Models []struct {
			ID     string    `json:"id"`
			Window int64     `json:"contextWindow"`
			Cost   *struct{} `json:"cost"`
		} `json:"models"`
	} `json:"providers"`
}

func piSetup(c Choice, env, projects []string) *providerSetup {
	s := &providerSetup{}
	for _, path := range within("models.json", piHome(env)) {
		s.found.parse(path, func(text []byte) bool {
			file, ok := decode[piModels](pretty.Spec(text))
			for name, provider := range file.Providers {
				own := ownProvider{url: provider.URL, key: provider.Key, models: map[string]modelFacts{}}
				for _, m := range provider.Models {
					own.models[m.ID] = modelFacts{window: cmp.Or(m.Window, piOwnWindow), priced: m.Cost != nil}
				}
				s.define(name, own)
			}
			return ok
		})
	}
	for _, path := range slices.Concat(within("settings.json", piHome(env)), within(".pi/settings.json", projects...)) {
		s.found.parse(path, func(text []byte) bool {
			settings, ok := decode[struct{ DefaultProvider string }](pretty.Spec(text))
			if settings.DefaultProvider != "" {
				s.chosen = append(s.chosen, settings.DefaultProvider)
			}
			return ok
		})
	}
	if named := append(flagValues(c.Args, "--model"), c.Model); strings.Join(named, "") != "" {
		s.chosen = flagValues(c.Args, "--provider") // a bare name may be any provider's
		for _, model := range named {
			s.choose(model)
		}
	}
	if len(flagValues(c.Args, "--api-key")) > 0 {
		s.found.add(billedTo("API key in agent_args"))
	}
	s.readLogins(piHome(env))
	return s
}

func (pi) route(c Choice, env, projects []string) Route {
	return piSetup(c, env, projects).route(env, "use /login in `pi` or set a provider's API key")
}

type piContent []struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func (c piContent) text() string {
	var parts []string
	for _, block := range c {
		if block.Type == "text" {
			parts = append(parts, block.Text)
		}
	}
	return strings.Join(parts, "\n\n")
}

type piMessage struct {
	Role     string    `json:"role"`
	Content  piContent `json:"content"`
	Provider string    `json:"provider"`
	Model    string    `json:"model"`
	Stop     string    `json:"stopReason"`
	Error    string    `json:"errorMessage"`
	Usage    struct {
		Input      int64 `json:"input"`
		Output     int64 `json:"output"`
		CacheRead  int64 `json:"cacheRead"`
		CacheWrite int64 `json:"cacheWrite"`
		Cost       struct {
			Total float64 `json:"total"`
		} `json:"cost"`
	} `json:"usage"`
}

type piEvent struct {
	Type    string          `json:"type"`
	Message piMessage       `json:"message"`
	Tool    string          `json:"toolName"`
	Args    json.RawMessage `json:"args"`
	IsError bool            `json:"isError"`
	Result  struct {
		Content piContent `json:"content"`
	} `json:"result"`
}

func (pi) open(l Launch, p *progress) reader {
	p.model = l.Choice.Model
	return &piReader{progress: p, launch: l, setup: piSetup(l.Choice, l.Env, nil)}
}

type piReader struct {
	*progress
	launch Launch
	setup  *providerSetup
	// last is how the run ends unless it goes on, as it does to retry or to run a tool.
	last *verdict
	// size is the context of the last reply. It counts once that reply's tools have run.
	size int64
}

func (r *piReader) read(line job.Line) []Event {
	e, ok := decodeLine[piEvent](line)
	if !ok {
		return plain(line.Text)
	}
	switch e.Type {
	case "message_end": // other events repeat its usage
		if e.Message.Role == "assistant" {
			return r.reply(e.Message, line.Cut())
		}
	case "tool_execution_start":
		r.last = nil
		return r.call(e.Tool, subjectOf(e.Args))
	case "tool_execution_end":
		output := e.Result.Content.text()
		if e.IsError && output == "Tool "+e.Tool+" not found" && r.launch.Access != Full {
			r.deny(e.Tool)
		}
		return r.returned(output, e.IsError)
	case "turn_end":
		if r.last == nil && r.size > 0 {
			r.turns++
			r.measure(r.size)
		}
	case "auto_retry_start":
		if r.last != nil {
			r.retrying(*r.last, piPatience)
		}
	case "compaction_start":
		r.compacted = true
	case "agent_settled":
		if r.last != nil {
			r.settle(*r.last)
		}
	}
	return nil
}

var piStatus = regexp.MustCompile(`^(?:[\w ]*API error \()?([45]\d\d)\b`)

func (r *piReader) reply(m piMessage, cut bool) []Event {
	r.last, r.size = nil, 0
	if cut {
		r.missed()
		return nil
	}
	r.model = cmp.Or(m.Model, r.model)
	facts := r.setup.facts(m.Provider, m.Model)
	r.window = cmp.Or(facts.window, usualWindow(r.model))
	t := tokens{m.Usage.Input, m.Usage.CacheWrite, m.Usage.CacheRead, m.Usage.Output}
	r.charge(r.launch, t, m.Usage.Cost.Total, facts)
	switch m.Stop {
	case "aborted":
		return notice("interrupted")
	case "error": // it still exits with 0
		status := 0
		if match := piStatus.FindStringSubmatch(m.Error); match != nil {
			status, _ = strconv.Atoi(match[1])
		}
		r.last = new(r.refused(status, cmp.Or(m.Error, "a request failed")))
		return notice(m.Error)
	}
	r.working()
	r.endMessage()
	events := r.paragraph(m.Content.text())
	if r.size = max(1, t.total()); m.Stop != "toolUse" {
		r.last = new(r.answered(r.launch))
	}
	return events
}

func (*piReader) poll() {}

func (r *piReader) finish(exit job.Exit) {
	switch said := job.Tail(job.Stderr(r.launch.Dir), maxTrail); {
	case r.result != nil:
	case r.last != nil && (exit.Ending == job.Exited || r.last.Report.Status != ""):
		r.settle(*r.last)
	case exit.Ending != job.Exited || r.calls > 0:
	case strings.Contains(said, "SyntaxError"):
		r.settle(verdict{Kind: Crash, Detail: "pi needs Node.js " + PiNode + " or later: " + died(exit, r.launch.Dir)})
	case containsAny(said, "No API key", "No models available"):
		r.settle(verdict{Kind: Login, Detail: died(exit, r.launch.Dir)})
	}
}
