package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/cost"
)

const (
	// contextMark is the share of the context window, in percent, at which a run hands off.
	contextMark = 65
	// crowdedTurns are granted to a run that begins over the mark. Its successor would begin there too, so stopping
	// at once would only repeat the first turn for ever.
	crowdedTurns = 5
	maxSteps     = 40
)

// verdict is how a run ended, as far as the agent's output tells.
type verdict struct {
	Kind    Kind      `json:"kind"`
	Detail  string    `json:"detail,omitempty"`
	Report  Report    `json:"report"`
	ResetAt time.Time `json:"reset_at,omitzero"`
	// unreported says that the model ended its turn in plain words, or in none.
	unreported bool
}

// halt is a reason for pawl to stop a run.
type halt struct {
	Verdict verdict `json:"verdict"`
	// Final means that Verdict is the agent's result, and nothing that it prints as it dies replaces that.
	Final bool `json:"final,omitempty"`
	// after is how long the reason must last.
	after time.Duration
}

// progress is what is known of a run, in terms common to all agents.
type progress struct {
	meter
	// result is the agent's last word. settled says that it has shown no sign of work since.
	result  *verdict
	settled bool
	// stall is set while the CLI waits to retry a failed request.
	stall *halt
	// waits counts the times that the run settled or stalled, so that each is timed afresh.
	waits int

	// turns counts the main agent's replies whose tools have run. A final answer is not one, so no cap falls on it.
	turns                         int
	firstContext, context, window int64
	compacted                     bool
	// capsTurns and capsBudget say that the CLI enforces these itself.
	capsTurns, capsBudget bool
	// delegated says that a sub-agent has replied. It can spend much within one turn of the main agent.
	delegated bool
	terms     terms
	// payment is that of terms, and all that the run has shown since.
	payment cost.Payment

	calls   int
	steps   []string
	dropped int
	message []byte // said since the last tool call
	remark  string // the last thing said before that
	denied  []string
	// overlong says that a part of message was too long to keep.
	overlong bool
}

func (p *progress) settle(v verdict) {
	p.result, p.settled, p.stall = &v, true, nil
	p.waits++
}

func (p *progress) retrying(v verdict, patience time.Duration) {
	if p.stall == nil {
		p.waits++
	}
	p.stall = &halt{Verdict: v, after: patience}
}

func (p *progress) working() { p.settled, p.stall = false, nil }

// measure records the size of the main agent's context.
func (p *progress) measure(context int64) {
	p.firstContext, p.context = cmp.Or(p.firstContext, context), context
}

// due returns the reason to stop the run, if there is one.
func (p *progress) due(l Launch) (halt, bool) {
	over := func(context int64) bool { return p.window > 0 && context*100 >= p.window*contextMark }
	now := func(kind Kind, detail string) (halt, bool) {
		return halt{Verdict: verdict{Kind: kind, Detail: detail}}, true
	}
	switch {
	case p.settled:
		return halt{Verdict: *p.result, Final: true, after: l.AfterResult}, l.AfterResult > 0
	case p.stall != nil:
		return *p.stall, true
	case len(p.message) > 0: // this may be the final answer; if not, a tool call follows
		return halt{}, false
	case p.compacted:
		return now(Handoff, "the context filled up")
	case over(p.context) && (!over(p.firstContext) || p.turns >= crowdedTurns):
		return now(Handoff, fmt.Sprintf("context at %d%% of %d tokens", p.context*100/p.window, p.window))
	case !p.capsTurns && l.MaxTurns > 0 && p.turns >= l.MaxTurns:
		return now(Handoff, turnCap(l.MaxTurns))
	case (p.turns > 0 || p.delegated) && p.overBudget(l):
		return now(Budget, "the budget ran out")
	}
	return halt{}, false
}

// shows takes in a sign of how the run is paid for. Once it is paid use, all of it counts as such.
func (p *progress) shows(payment cost.Payment) { p.payment = p.payment.And(payment) }

// budget is what a run that is paid for in this way may spend. 0 is no cap.
func (l Launch) budget(payment cost.Payment) float64 {
	if l.FreeOnSubscription && payment == cost.BySubscription {
		return 0
	}
	return l.BudgetUSD
}

// overBudget tells whether pawl has to stop the run for its cost. A CLI's own cap is exact, and is left to act, unless
// a price is unknown: then the CLI may be counting less.
func (p *progress) overBudget(l Launch) bool {
	budget, used := l.budget(p.payment), p.usage(l.Prices)
	return budget > 0 && used.CostUSD >= budget && (!p.capsBudget || used.Unpriced)
}

func turnCap(turns int) string {
	if turns <= 0 {
		return "reached the agent's own turn cap"
	}
	return fmt.Sprintf("reached the turn cap of %d", turns)
}

// tooLong is the verdict when the API refuses a request for its size.
func (p *progress) tooLong() verdict {
	if p.calls == 0 {
		return verdict{Kind: Handoff, Detail: "the prompt is too long for the model: shorten the task or its context"}
	}
	return verdict{Kind: Handoff, Detail: "the context filled up"}
}

// say records a piece of the main agent's message.
func (p *progress) say(text string) {
	p.working()
	p.message = append(p.message, text...)
	if len(p.message) > 2*maxReport {
		p.message, p.overlong = slices.Clone(p.message[len(p.message)-maxReport:]), true
	}
}

// missed records a piece of the main agent's message that was too long to read. What it said before is no longer its
// last word.
func (p *progress) missed() {
	p.working()
	p.endMessage()
	p.result, p.overlong = nil, true
}

// paragraph records a whole block of the main agent's message.
func (p *progress) paragraph(text string) []Event {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil
	}
	if string(bytes.TrimSpace(p.message)) != text { // a model that is reminded to report may only repeat itself
		p.say(text + "\n\n")
	}
	return []Event{{EventText, head(text, maxNote)}}
}

// call records the main agent's use of a tool.
func (p *progress) call(tool, subject string) []Event {
	p.working()
	p.endMessage()
	p.calls++
	text := oneLine(tool+" "+subject, maxItem)
	p.step("- " + head(text, maxStep))
	return []Event{{EventTool, text}}
}

// returned records what a tool gave back.
func (p *progress) returned(output string, failed bool) []Event {
	output = strings.TrimSpace(output)
	if failed {
		p.step("  failed: " + oneLine(tail(output, maxStep), maxStep))
	}
	if output == "" {
		return nil
	}
	return []Event{{EventResult, head(output, 2*maxItem)}}
}

func (p *progress) endMessage() {
	if text := strings.TrimSpace(string(p.message)); text != "" {
		p.remark = Shorten(text, maxNote-maxItem)
		p.step("- said: " + oneLine(text, maxStep))
	}
	p.message, p.overlong = nil, false
}

func (p *progress) step(text string) {
	p.steps = append(p.steps, text)
	if len(p.steps) > maxSteps {
		p.steps = slices.Delete(p.steps, 0, 1)
		p.dropped++
	}
}

func (p *progress) deny(tool string) {
	tool = oneLine(tool, maxName)
	if tool != "" && len(p.denied) < maxItems && !slices.Contains(p.denied, tool) {
		p.denied = append(p.denied, tool)
	}
}

func (p *progress) trail() string {
	text := strings.Join(p.steps, "\n")
	if p.dropped > 0 {
		text = fmt.Sprintf("(%d earlier steps are left out)\n%s", p.dropped, text)
	}
	return tail(text, maxTrail)
}

// subjectOf picks what a tool call is about from its arguments.
func subjectOf(arguments json.RawMessage) string {
	a, _ := decode[struct {
		Command     string `json:"command"`
		File        string `json:"file_path"`
		FilePath    string `json:"filePath"`
		Path        string `json:"path"`
		Notebook    string `json:"notebook_path"`
		Pattern     string `json:"pattern"`
		URL         string `json:"url"`
		Query       string `json:"query"`
		Description string `json:"description"`
	}](arguments)
	return cmp.Or(a.Command, a.File, a.FilePath, a.Notebook, a.Pattern, a.Path, a.URL, a.Query, a.Description, string(arguments))
}
