package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/job"
)

type claudeEvent struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	// Parent is set on a sub-agent's events.
	Parent  string `json:"parent_tool_use_id"`
	Message struct {
		ID      string        `json:"id"`
		Model   string        `json:"model"`
		Content []claudeBlock `json:"content"`
		Usage   struct {
			Input      int64 `json:"input_tokens"`
			CacheWrite int64 `json:"cache_creation_input_tokens"`
			CacheRead  int64 `json:"cache_read_input_tokens"`
			Output     int64 `json:"output_tokens"`
		} `json:"usage"`
	} `json:"message"`
	Error string `json:"error"`

	KeySource   string `json:"apiKeySource"`
	ByAnthropic *bool  `json:"served_by_anthropic"`
	FastMode    string `json:"fast_mode_state"`

	Model string   `json:"model"`
	Tools []string `json:"tools"`
	Tool  string   `json:"tool_name"`
	Tasks []struct {
		Type string `json:"task_type"`
	} `json:"tasks"`
	Compaction struct {
		Trigger string `json:"trigger"`
	} `json:"compact_metadata"`
	Limit struct {
		Status       string `json:"status"`
		ResetsAt     int64  `json:"resetsAt"`
		UsingOverage bool   `json:"isUsingOverage"`
		OverageInUse bool   `json:"overageInUse"`
	} `json:"rate_limit_info"`

	IsError  bool            `json:"is_error"`
	Reason   string          `json:"terminal_reason"`
	Status   int             `json:"api_error_status"`
	APIError string          `json:"api_error"`
	Result   string          `json:"result"`
	Errors   []string        `json:"errors"`
	Report   json.RawMessage `json:"structured_output"`
	Cost     *float64        `json:"total_cost_usd"`
	Denials  []struct {
		Tool string `json:"tool_name"`
	} `json:"permission_denials"`
	Models map[string]struct {
		Input      int64   `json:"inputTokens"`
		CacheWrite int64   `json:"cacheCreationInputTokens"`
		CacheRead  int64   `json:"cacheReadInputTokens"`
		Output     int64   `json:"outputTokens"`
		Cost       float64 `json:"costUSD"`
		Basis      string  `json:"costBasis"`
		Provider   string  `json:"provider"`
	} `json:"modelUsage"`

	// cut says that the line was too long, so that the fields at its end are missing.
	cut bool
}

type claudeBlock struct {
	Type     string          `json:"type"`
	Text     string          `json:"text"`
	Thinking string          `json:"thinking"`
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	Input    json.RawMessage `json:"input"`
	CallID   string          `json:"tool_use_id"`
	Content  json.RawMessage `json:"content"`
	IsError  bool            `json:"is_error"`
}

// output is a tool result's text, which comes as a string or as blocks.
func (b claudeBlock) output() string {
	if text, ok := decode[string](b.Content); ok {
		return text
	}
	blocks, _ := decode[[]claudeBlock](b.Content)
	var parts []string
	for _, block := range blocks {
		parts = append(parts, block.Text)
	}
	return strings.Join(parts, "\n")
}

func (claude) open(l Launch, p *progress) reader {
	p.model, p.capsTurns, p.capsBudget = l.Choice.Model, true, p.terms.BudgetUSD > 0
	return &claudeReader{progress: p, launch: l, replies: map[string]string{}, pending: map[string]string{}}
}

type claudeReader struct {
	*progress
	launch Launch
	tools  []string
	// replies has each agent's latest reply, whose usage is repeated with every block.
	replies map[string]string
	// pending has the names of the main agent's unanswered calls, by id.
	pending map[string]string
	counted string // the reply last counted as a turn
	size    int64  // of the context at the latest reply
	// offered is a report that the CLI may not get to accept, because a cap falls on the same reply.
	offered    json.RawMessage
	fault      string // the class of the latest API error
	resetAt    time.Time
	delegating bool // a sub-agent works in the background
	delivered  bool // result is a report of the agent's own
	costCut    bool // the latest result was cut before its cost
}

func (*claudeReader) poll() {}

func (r *claudeReader) finish(job.Exit) {
	if !r.costCut {
		return
	}
	if cost := amountIn(job.Tail(job.Stdout(r.launch.Dir), maxReport), "total_cost_usd"); cost != nil {
		r.charge(claudeEvent{Cost: cost})
	}
}

func (r *claudeReader) read(line job.Line) []Event {
	e, ok := decodeLine[claudeEvent](line)
	if !ok {
		return plain(line.Text)
	}
	r.shows(e.payment())
	e.cut = line.Cut()
	if e.cut && e.Type == "" { // only a result has its type so late
		e.Type = "result"
	}
	switch e.Type {
	case "system":
		return r.system(e)
	case "assistant":
		return r.assistant(e)
	case "user":
		return r.toolResults(e)
	case "rate_limit_event":
		r.resetAt = time.Time{}
		if e.Limit.Status == "rejected" && e.Limit.ResetsAt > 0 {
			r.resetAt = time.Unix(e.Limit.ResetsAt, 0).UTC()
		}
	case "result":
		return r.conclude(e)
	}
	return nil
}

func (r *claudeReader) system(e claudeEvent) []Event {
	switch e.Subtype {
	case "init":
		r.working()
		r.endMessage()
		r.model, r.tools, r.window = e.Model, e.Tools, claudeWindow(e.Model, r.launch.Env)
		return notice("Claude Code started with " + e.Model)
	case "api_retry":
		return notice("retrying after an API error: " + e.Error)
	case "permission_denied":
		r.deny(e.Tool)
		return notice(e.Tool + " was denied")
	case "compact_boundary": // the window was smaller than claudeWindow knew
		r.compacted = r.compacted || e.Parent == "" && e.Compaction.Trigger == "auto"
	case "background_tasks_changed":
		r.delegating = false
		for _, task := range e.Tasks {
			r.delegating = r.delegating || containsAny(task.Type, "agent", "workflow")
		}
	}
	return nil
}

func (r *claudeReader) assistant(e claudeEvent) (events []Event) {
	m := e.Message
	if e.Error != "" || m.Model == "<synthetic>" { // the CLI's words, not the model's
		if e.Parent == "" {
			r.fault = e.Error
		}
		return nil
	}
	model := cmp.Or(m.Model, r.model)
	if m.ID == "" || r.replies[e.Parent] != m.ID {
		r.replies[e.Parent] = m.ID
		r.add(model, tokens{m.Usage.Input, m.Usage.CacheWrite, m.Usage.CacheRead, m.Usage.Output})
	}
	for _, b := range m.Content {
		// The stream's output count is from the reply's start, so go by length, at four bytes a token.
		r.add(model, tokens{output: int64(len(b.Text)+len(b.Thinking)+len(b.Input)) / 4})
	}
	if e.Parent != "" {
		r.delegated = true
		return nil
	}
	if e.cut {
		r.missed()
		r.offered, r.delivered = nil, false
	}
	r.fault, r.size = "", m.Usage.Input+m.Usage.CacheWrite+m.Usage.CacheRead
	for _, b := range m.Content {
		switch {
		case b.Type == "text":
			events = append(events, r.paragraph(b.Text)...)
		case b.Type == "tool_use" && b.Name == claudeReportTool:
			if !e.cut {
				r.offered = b.Input
			}
			r.say("\n") // the final answer has begun
			events = append(events, Event{EventText, head(string(b.Input), maxNote)})
		case b.Type == "tool_use":
			r.offered, r.pending[b.ID] = nil, b.Name
			events = append(events, r.call(b.Name, subjectOf(b.Input))...)
		}
	}
	return events
}

func (r *claudeReader) toolResults(e claudeEvent) (events []Event) {
	for _, b := range e.Message.Content {
		name, open := r.pending[b.CallID]
		if b.Type != "tool_result" || !open {
			continue
		}
		delete(r.pending, b.CallID)
		if b.IsError && r.launch.Access != Full && !slices.Contains(r.tools, name) {
			r.deny(name)
		}
		events = append(events, r.returned(b.output(), b.IsError)...)
		// The context counts only now, so that a stop does not cut short work that is already paid for.
		if reply := r.replies[""]; len(r.pending) == 0 && (reply == "" || reply != r.counted) {
			r.counted = reply
			r.turns++
			r.measure(r.size)
		}
	}
	return events
}

// charge takes the CLI's figure for the run so far. What the CLI has no price for, it counts as its default model or as
// free, so pawl prices that.
func (r *claudeReader) charge(e claudeEvent) {
	if e.Cost == nil || *e.Cost < 0 || *e.Cost == 0 && len(e.Models) == 0 && len(r.unbilled) > 0 {
		return
	}
	cost := *e.Cost
	r.billedTokens, r.unbilled = tokens{}, nil
	for _, model := range slices.Sorted(maps.Keys(e.Models)) {
		m := e.Models[model]
		used := tokens{m.Input, m.CacheWrite, m.CacheRead, m.Output}
		if m.Basis == "unknown" || *e.Cost == 0 {
			cost -= m.Cost
			r.add(model, used)
		} else {
			r.billedTokens = r.billedTokens.plus(used)
		}
	}
	r.billed = new(max(0, cost))
}

// conclude takes a result. One process gives several if a background task wakes it, each with the cost so far.
func (r *claudeReader) conclude(e claudeEvent) []Event {
	r.charge(e)
	r.costCut = e.cut && e.Cost == nil
	for _, denial := range e.Denials {
		r.deny(denial.Tool)
	}
	if strings.HasPrefix(e.Reason, "aborted") {
		return notice("interrupted")
	}
	if len(r.message) == 0 && !e.IsError {
		r.say(e.Result)
	}
	v, own := r.judge(e)
	if r.delivered && !own {
		v = *r.result
	}
	r.delivered = r.delivered || own
	if r.delegating && !r.delivered && !e.IsError { // it only waits for its sub-agents
		r.result = nil
		return nil
	}
	r.settle(v)
	return notice("ended: " + cmp.Or(v.Detail, string(v.Kind)))
}

// judge also tells whether the verdict comes from a report, sound or not, which replaces an earlier one.
func (r *claudeReader) judge(e claudeEvent) (v verdict, own bool) {
	capped := e.Subtype == "error_max_turns" || e.Subtype == "error_max_budget_usd"
	message := cmp.Or(strings.Join(e.Errors, "; "), e.Result, e.Subtype)
	switch {
	case e.cut:
		return overlong(), true
	case isReport(e.Report):
		return reported(e.Report), true
	case capped && isReport(r.offered) && reported(r.offered).Kind != Crash:
		return reported(r.offered), true
	case e.Subtype == "error_max_turns":
		return verdict{Kind: Handoff, Detail: turnCap(r.launch.MaxTurns)}, false
	case e.Subtype == "error_max_budget_usd":
		return verdict{Kind: Budget, Detail: "the budget ran out"}, false
	case e.Subtype == "error_max_structured_output_retries":
		return verdict{Kind: Crash, Detail: "the agent gave no valid report: " + message}, false
	case !e.IsError && e.Subtype == "success":
		v = r.answered(r.launch)
		return v, !v.unreported
	case e.Reason == "prompt_too_long" || e.Reason == "blocking_limit":
		return r.tooLong(), false
	}
	v = verdict{Kind: statusKind(e.Status), Detail: message}
	switch {
	case r.fault == "billing_error" || outOfMoney(message):
		v.Kind = Billing
	case r.fault == "authentication_failed" || e.APIError == "no_credential":
		v.Kind = Login
	case r.fault == "rate_limit" || v.Kind == Limit || e.APIError == "usage_limit_reached":
		v.Kind, v.ResetAt = Limit, r.resetAt
	case r.fault == "server_error" || r.fault == "overloaded" || e.APIError == "connection_failed":
		v.Kind = Overload
	case v.Kind == Crash && e.Status != 0:
		v.Detail = fmt.Sprintf("API status %d: %s", e.Status, message)
	}
	return v, false
}
