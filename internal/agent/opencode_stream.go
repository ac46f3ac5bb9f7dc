package agent

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/job"
)

const (
	// opencodeAttempts take about 7 s. The CLI's own six take over a minute.
	opencodeAttempts = 3
	// opencodePatience bounds one wait between them, which lasts as long as the API asks.
	opencodePatience = 30 * time.Second
)

type opencodeEvent struct {
	Type string `json:"type"`
	Part struct {
		Text  string `json:"text"`
		Tool  string `json:"tool"`
		State struct {
			Status string          `json:"status"`
			Input  json.RawMessage `json:"input"`
			Output string          `json:"output"`
			Error  string          `json:"error"`
		} `json:"state"`
		Reason string  `json:"reason"`
		Cost   float64 `json:"cost"`
		Tokens struct {
			Input     int64 `json:"input"`
			Output    int64 `json:"output"`
			Reasoning int64 `json:"reasoning"`
			Cache     struct {
				Read  int64 `json:"read"`
				Write int64 `json:"write"`
			} `json:"cache"`
		} `json:"tokens"`
	} `json:"part"`
	Error struct {
		Name string `json:"name"`
		Data struct {
			Message string `json:"message"`
			Status  int    `json:"statusCode"`
			Body    string `json:"responseBody"`
		} `json:"data"`
	} `json:"error"`
}

func (opencode) open(l Launch, p *progress) reader {
	r := &opencodeReader{progress: p, launch: l}
	if l.Dir != "" {
		r.log.path = job.Stderr(l.Dir)
	}
	if provider, model, ok := strings.Cut(l.Choice.Model, "/"); ok {
		r.use(provider, model)
	}
	return r
}

type opencodeReader struct {
	*progress
	launch   Launch
	log      sessionFile
	facts    modelFacts
	failures int  // requests that have failed in a row
	called   bool // the reply under way has called a tool
	rejected bool // and was refused the permission, which ends the run
}

func (r *opencodeReader) use(provider, model string) {
	if model != r.model {
		r.model, r.facts = model, opencodeFacts(r.launch, provider, model)
		r.window = r.facts.window
	}
}

func (r *opencodeReader) read(line job.Line) []Event {
	e, ok := decodeLine[opencodeEvent](line)
	if !ok {
		return plain(line.Text)
	}
	switch part := e.Part; e.Type {
	case "step_start":
		r.working()
		r.endMessage()
		r.result, r.called, r.rejected = nil, false, false
	case "text":
		if line.Cut() {
			r.missed()
			return nil
		}
		return r.paragraph(part.Text)
	case "tool_use": // it comes once the tool has ended
		tool, state := part.Tool, part.State
		if tool == "invalid" {
			asked, _ := decode[struct{ Tool, Error string }](state.Input)
			if tool, state.Status = asked.Tool, "error"; strings.Contains(asked.Error, "unavailable tool") {
				r.deny(tool)
			}
		}
		rejected := strings.HasPrefix(state.Error, "The user rejected permission")
		if rejected || strings.HasPrefix(state.Error, "The user has specified a rule") {
			r.deny(tool)
		}
		r.called, r.rejected = true, r.rejected || rejected
		return append(r.call(tool, subjectOf(state.Input)), r.returned(cmp.Or(state.Output, state.Error), state.Status == "error")...)
	case "step_finish":
		r.poll() // for the model's name
		t := tokens{part.Tokens.Input, part.Tokens.Cache.Write, part.Tokens.Cache.Read, part.Tokens.Output + part.Tokens.Reasoning}
		r.charge(r.launch, t, part.Cost, r.facts)
		if r.called || part.Reason == "tool-calls" {
			r.endMessage()
			r.turns++
			r.measure(t.total())
		} else {
			r.settle(r.answered(r.launch))
		}
	case "error":
		return r.fail(e)
	}
	return nil
}

func (r *opencodeReader) fail(e opencodeEvent) []Event {
	data := e.Error.Data
	v := r.refused(data.Status, cmp.Or(data.Message, e.Error.Name, "the run failed"))
	switch {
	case e.Error.Name == "MessageAbortedError":
		return notice("interrupted")
	case e.Error.Name == "ContextOverflowError":
		v = r.tooLong()
	case e.Error.Name == "ProviderAuthError":
		v.Kind = Login
	case outOfMoney(data.Body):
		v.Kind = Billing
	}
	r.settle(v)
	return notice("ended: " + v.Detail)
}

var (
	opencodeLogLine = regexp.MustCompile(`^timestamp=\S+ level=\w+ run=\w+ message=(loop|stream|"stream error") `)
	opencodeRequest = regexp.MustCompile(` providerID=(\S+) modelID=(\S+) .*?small=false agent=(\S+)`)
	opencodeCause   = regexp.MustCompile(` error(?:\.error)?=("(?:[^"\\]|\\.)*"|\S+)`)
)

// poll reads the CLI's log on stderr. Tools do not write there.
func (r *opencodeReader) poll() {
	r.log.lines(func(line []byte) {
		entry := opencodeLogLine.FindSubmatch(line)
		if entry == nil {
			return
		}
		request := opencodeRequest.FindSubmatch(line)
		switch kind := string(entry[1]); {
		case kind == "loop":
			r.failures, r.stall = 0, nil
		case request == nil:
		case string(request[3]) == "compaction":
			r.compacted = true
		case kind == "stream":
			r.stall = nil
			r.use(string(request[1]), string(request[2]))
		default:
			r.requestFailed(line)
		}
	})
}

func (r *opencodeReader) requestFailed(line []byte) {
	cause := "a request failed"
	if m := opencodeCause.FindSubmatch(line); m != nil {
		unquoted, _ := strconv.Unquote(string(m[1]))
		cause = strings.TrimPrefix(cmp.Or(unquoted, string(m[1])), "AI_APICallError: ")
	}
	v, patience := r.refused(0, cause), opencodePatience
	if v.Kind == Crash { // the log has no status, and an error that is not retried ends the run at once
		v.Kind = Limit
	}
	if r.failures++; r.failures >= opencodeAttempts {
		patience = 0
	}
	r.retrying(v, patience)
}

func (r *opencodeReader) finish(exit job.Exit) {
	if r.result == nil && r.rejected && exit.OK() {
		r.settle(verdict{Kind: Handoff, Detail: "OpenCode ended the run when a permission was refused"})
	}
}
