// Package config resolves pawl's settings from flags, variables and files, and names the place of every mistake.
package config

import (
	"time"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/notify"
	"github.com/pawl/pawl/internal/sandbox"
)

// Settings are the resolved settings of a feature. They survive a round trip through JSON.
type Settings struct {
	// Agent is "" for the first installed one. At most one of Agent and AgentCmd is set.
	Agent     string   `json:"agent,omitempty"`
	AgentCmd  string   `json:"agent_cmd,omitempty"`
	Model     string   `json:"model,omitempty"`
	AgentArgs []string `json:"agent_args,omitempty"`
	Fallback  []string `json:"fallback,omitempty"`
	// Roles is keyed by implement, plan, research, review, judge, lead, operator, or a reviewer's name.
	Roles map[string]Role `json:"roles,omitempty"`

	Checks check.Set `json:"checks"`
	// ChecksGiven says that a person chose the checks, so none are detected at the start.
	ChecksGiven bool `json:"checks_given,omitempty"`
	// AutoCheck asks for detection on each commit, on top of Checks.
	AutoCheck  bool               `json:"auto_check,omitempty"`
	NoCheck    bool               `json:"no_check,omitempty"`
	DropCheck  []string           `json:"drop_check,omitempty"`
	AllowCheck []string           `json:"allow_check,omitempty"`
	AllowRed   bool               `json:"allow_red,omitempty"`
	Concerns   map[string]Concern `json:"concerns,omitempty"`
	// Proof is on, off or strict. A feature from before it existed has "", which is off.
	Proof string `json:"proof,omitempty"`
	Judge bool   `json:"judge,omitempty"`
	Watch bool   `json:"watch,omitempty"`

	Teams         int     `json:"teams"`
	Attempts      int     `json:"attempts"`
	Continuations int     `json:"continuations"`
	MaxTurns      int     `json:"max_turns"`
	MaxAgents     int     `json:"max_agents"`
	Budget        float64 `json:"budget"`
	BudgetGiven   bool    `json:"budget_given,omitempty"`

	Gate string `json:"gate"`
	// Review is empty, with ReviewGiven, after "none".
	Review      []string `json:"review,omitempty"`
	ReviewGiven bool     `json:"review_given,omitempty"`
	Lead        bool     `json:"lead,omitempty"`
	Research    bool     `json:"research,omitempty"`

	Base        string `json:"base"`
	Deliver     string `json:"deliver"`
	Remote      string `json:"remote"`
	Permissions string `json:"permissions"`
	Format      string `json:"format,omitempty"`
	Epic        string `json:"epic,omitempty"`
	// Subject is ConventionalSubject, or a text/template over SubjectData.
	Subject    string `json:"subject"`
	BumpParent bool   `json:"bump_parent,omitempty"`

	// Setup is "", with SetupGiven, when the user wants none.
	Setup      string   `json:"setup,omitempty"`
	SetupGiven bool     `json:"setup_given,omitempty"`
	Copy       []string `json:"copy,omitempty"`
	Protect    []string `json:"protect,omitempty"`
	Context    []string `json:"context,omitempty"`

	Sandbox sandbox.Settings `json:"sandbox,omitzero"`

	Timeouts Timeouts               `json:"timeouts"`
	Notify   []notify.Target        `json:"notify,omitempty"`
	Prices   map[string]agent.Price `json:"prices,omitempty"`
	Run      RunDefaults            `json:"run"`

	// Files are the settings files that were read, the user's before the repository's.
	Files []string `json:"files,omitempty"`
}

// Role is the agent of one role, where it differs from the main one.
type Role struct {
	Agent     string   `json:"agent,omitempty"`
	AgentCmd  string   `json:"agent_cmd,omitempty"`
	Model     string   `json:"model,omitempty"`
	AgentArgs []string `json:"agent_args,omitempty"`
}

// Concern is what a task's concern tag adds to its prompt and checks.
type Concern struct {
	Guidance string        `json:"guidance,omitempty"`
	Checks   []check.Check `json:"checks,omitempty"`
}

// Timeouts bound agents and checks.
type Timeouts struct {
	Idle        time.Duration `json:"idle"`
	Iteration   time.Duration `json:"iteration"`
	Check       time.Duration `json:"check"`
	AfterResult time.Duration `json:"after_result"`
	Poll        time.Duration `json:"poll,omitempty"`
}

// RunDefaults are the defaults of the flags that last for one run.
type RunDefaults struct {
	Name         string `json:"name,omitempty"`
	From         string `json:"from,omitempty"`
	Only         string `json:"only,omitempty"`
	SkipBlockers bool   `json:"skip_blockers,omitempty"`
	Continue     bool   `json:"continue,omitempty"`
	Detach       bool   `json:"detach,omitempty"`
	Fresh        bool   `json:"fresh,omitempty"`
	IncludeDirty bool   `json:"include_dirty,omitempty"`
}

// Implied are the settings that a plan's format implies. They rank just above the defaults.
type Implied struct {
	Gate   string   `json:"gate,omitempty"`
	Lead   bool     `json:"lead,omitempty"`
	Review []string `json:"review,omitempty"`
	Teams  int      `json:"teams,omitempty"`
}

// The values of the setting `proof`.
const (
	ProofOn     = "on"
	ProofOff    = "off"
	ProofStrict = "strict"
)

// Watches reports whether the feature stays open while its pull request is.
func (s Settings) Watches() bool { return s.Watch && s.Deliver == "pr" }

// Proves reports whether green work is proven too.
func (s Settings) Proves() bool { return s.Proof == ProofOn || s.Proof == ProofStrict }

func defaults() Settings {
	return Settings{
		Teams: 3, Attempts: 3, Continuations: 10, MaxTurns: 200, MaxAgents: 16, Budget: 50,
		Proof: ProofOn, Gate: "none", Base: "HEAD", Deliver: "branch", Remote: "origin", Permissions: "full",
		Subject: DefaultSubject, Sandbox: sandbox.Settings{Level: sandbox.Files, Backend: sandbox.Auto},
		Timeouts: Timeouts{
			Idle: 15 * time.Minute, Iteration: 2 * time.Hour, Check: 30 * time.Minute, AfterResult: 30 * time.Second,
			Poll: time.Minute,
		},
	}
}
