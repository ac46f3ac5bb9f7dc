// Package agent runs a coding agent as a job and says how the run ended. Each CLI is one file: arguments in, events
// and a verdict out. Everything that Run concludes comes from the job's folder, so a restarted service concludes
// the same.
package agent

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/sandbox"
)

// Access is what an agent may do in its worktree.
type Access string

// The access levels.
const (
	Full     Access = "full" // shell, network and caches, and never a prompt
	Edit     Access = "edit" // read and edit files only
	ReadOnly Access = "read" // no writes
)

// Choice names an agent and how to call it.
type Choice struct {
	Name    string   `json:"name"`              // one of Names, or command
	Command string   `json:"command,omitempty"` // the shell command of the command agent
	Model   string   `json:"model,omitempty"`
	Args    []string `json:"args,omitempty"` // more flags for the CLI
}

// Price is in USD per million tokens.
type Price struct {
	Input       float64 `json:"input"        yaml:"input"`
	CachedInput float64 `json:"cached_input" yaml:"cached_input"`
	Output      float64 `json:"output"       yaml:"output"`
}

// PromptFile is the prompt's name in a job's folder.
const PromptFile = "prompt.md"

// Pool is the job pool that Launch.HostCap bounds.
const Pool = "agents"

// Launch is one run of an agent.
type Launch struct {
	Choice Choice
	Access Access
	// Dir is the job's folder. The prompt is already there, as PromptFile.
	Dir string
	// Cwd is the agent's worktree. Repo is the user's checkout, whose settings for the CLI may apply there too.
	Cwd, Repo    string
	Env, Secrets []string
	// Readable are the files and folders outside Cwd that the prompt may point to.
	Readable []string
	// Sandbox confines the agent. Then the CLI's own is turned off, since few sandboxes work inside another.
	Sandbox *sandbox.Policy
	// PlainAnswer lets a final message with no report in it count as done, with the message as the note.
	PlainAnswer bool
	// Conventional has the report's schema ask for a commit's type and scope.
	Conventional bool
	// MaxTurns caps the model's replies. 0 is no cap.
	MaxTurns int
	// BudgetUSD is the run's share of the budget. 0 is no cap.
	BudgetUSD float64
	// FreeOnSubscription lifts BudgetUSD for as long as the run is known to be on a subscription.
	FreeOnSubscription bool
	// Idle bounds silence, Total the whole run, and AfterResult the process's life after its result. 0 is no limit.
	Idle, Total, AfterResult time.Duration
	// HostCap is how many agents may live on this host at once. 0 is no cap.
	HostCap int
	// Prices extends the built-in table, by model name or prefix.
	Prices map[string]Price
	// Started, if set, is called once the agent has its prompt. A call that attaches repeats it.
	Started func() error
	// Observe, if set, gets readable events as they come. A call that attaches repeats the earlier ones.
	Observe func(Event)
}

// Kind is how a run ended.
type Kind string

// The first five kinds are also the statuses that an agent may report.
const (
	Done     Kind = "done"
	Noop     Kind = "noop"
	Handoff  Kind = "handoff"
	Question Kind = "question"
	Blocked  Kind = "blocked"
	Crash    Kind = "crash"
	Lost     Kind = "lost"    // the supervisor died, or nobody watched the job
	Stopped  Kind = "stopped" // stopped from outside this package
	Limit    Kind = "limit"   // a rate or usage limit
	Overload Kind = "overload"
	Login    Kind = "login"
	Billing  Kind = "billing"
	Budget   Kind = "budget"
	Disk     Kind = "disk"
)

// Report is an agent's own account of its run.
type Report struct {
	Status       string          `json:"status"`
	Note         string          `json:"note,omitempty"`
	Focus        string          `json:"focus,omitempty"`
	Remaining    string          `json:"remaining,omitempty"`
	Decisions    []string        `json:"decisions,omitempty"`
	DeadEnds     []string        `json:"dead_ends,omitempty"`
	Learnings    []string        `json:"learnings,omitempty"`
	CostUSD      *float64        `json:"cost_usd,omitempty"`
	ExpectRed    bool            `json:"expect_red,omitempty"`
	Relay        bool            `json:"relay,omitempty"`
	Criteria     []CriterionNote `json:"criteria,omitempty"`
	Findings     []Finding       `json:"findings,omitempty"`
	ChangedTests []ChangedTest   `json:"changed_tests,omitempty"`
	// Plan is a planner's, in Markdown.
	Plan string `json:"plan,omitempty"`
	// Subject is that of the commit, for a task whose title does not say what changed.
	Subject string        `json:"subject,omitempty"`
	Files   []ChangedFile `json:"files,omitempty"`
	// Type and Scope are those of a conventional commit, as the agent gave them.
	Type  Hint `json:"type,omitempty"`
	Scope Hint `json:"scope,omitempty"`
}

// Hint is a word that pawl can do without, so one that is no string spoils no report.
type Hint string

// UnmarshalJSON reads anything but a string as empty.
func (h *Hint) UnmarshalJSON(data []byte) error {
	*h = Hint(oneLine(gjson.ParseBytes(data).Str, maxItem))
	return nil
}

// ChangedFile is an agent's account of one file.
type ChangedFile struct {
	Path   string `json:"path"`
	Change string `json:"change"`
}

// UnmarshalJSON also takes a bare path, which is what a list called files most often holds.
func (c *ChangedFile) UnmarshalJSON(data []byte) error {
	item := gjson.ParseBytes(data)
	c.Path, c.Change = cmp.Or(item.Str, item.Get("path").Str), item.Get("change").Str
	return nil
}

// ChangedTest is an agent's reason for changing or dropping a test.
type ChangedTest struct {
	Name string `json:"name"`
	Why  string `json:"why"`
}

// CriterionNote is what an agent says of one acceptance criterion.
type CriterionNote struct {
	Text  string `json:"text"`
	Done  bool   `json:"done"`
	Notes string `json:"notes,omitempty"`
}

// Finding is a fault that a reviewer found.
type Finding struct {
	Severity string `json:"severity"` // high, medium or low
	Text     string `json:"text"`
}

// Usage is what one run consumed.
type Usage struct {
	Model        string  `json:"model,omitempty"`
	InputTokens  int64   `json:"input_tokens,omitempty"`  // not read from the cache
	CachedTokens int64   `json:"cached_tokens,omitempty"` // read from the cache
	OutputTokens int64   `json:"output_tokens,omitempty"`
	CostUSD      float64 `json:"cost_usd"`
	Known        bool    `json:"known"`               // false: CostUSD is at most a part of the cost
	Estimated    bool    `json:"estimated,omitempty"` // priced by pawl from tokens
	Notional     bool    `json:"notional,omitempty"`  // on a subscription, so not billed
	// Unpriced says that a model had no known price, and was counted at its vendor's highest.
	Unpriced bool `json:"unpriced,omitempty"`
	// Payment is what the route and the CLI's events showed. Notional repeats BySubscription.
	Payment cost.Payment `json:"billing,omitempty"`
}

// Spend returns the run's part of a feature's spend.
func (u Usage) Spend() cost.Spend {
	spend := cost.Spend{Runs: 1, USD: u.CostUSD, Estimated: u.Estimated}
	if u.Notional {
		spend.NotionalUSD = u.CostUSD
	}
	if !u.Known {
		spend.Unknown = 1
	}
	if u.Unpriced {
		spend.Unpriced = 1
	}
	if free := u.Known && u.CostUSD == 0; !free || u.Payment != cost.UnknownPayment { // as before a login
		spend.Payment = u.Payment
	}
	return spend
}

// Outcome is the result of a run. Whatever was cut to bound it says so.
type Outcome struct {
	Kind   Kind   `json:"kind"`
	Report Report `json:"report"`
	// Detail says why in one line: the exit code, the turn cap, the API's message.
	Detail string `json:"detail,omitempty"`
	// Denied names the tools that were denied.
	Denied []string `json:"denied,omitempty"`
	// Trail is an account of what the agent did, for a successor.
	Trail string `json:"trail,omitempty"`
	// ResetAt is when a Limit ends. It is zero when unknown.
	ResetAt time.Time     `json:"reset_at,omitzero"`
	Usage   Usage         `json:"usage"`
	Started time.Time     `json:"started,omitzero"`
	Ended   time.Time     `json:"ended,omitzero"`
	Elapsed time.Duration `json:"elapsed"`
}

// Event is one readable step of a run.
type Event struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// The kinds of Event.
const (
	EventText   = "text"   // what the agent said
	EventTool   = "tool"   // a tool call
	EventResult = "result" // what a tool returned
	EventNotice = "notice" // what the CLI itself reports
)
