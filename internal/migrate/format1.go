package migrate

import (
	"time"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/workflows"
)

// These are the payloads of format 1, as far as they are needed.

// state is what a Feature continued as new with.
type state struct {
	Opened   bool           `json:"opened"`
	Policy   policy         `json:"policy"`
	Indexed  bool           `json:"indexed"`
	Parcel   string         `json:"parcel"`
	Scope    flow.Selection `json:"scope"`
	Serial   int            `json:"serial"`
	Tasks    []*task        `json:"tasks"`
	Head     string         `json:"head"`
	Queue    []flow.Unit    `json:"queue"`
	Held     []flow.Work    `json:"held"`
	Examined struct {
		Commit  string        `json:"commit"`
		Reviews []flow.Review `json:"reviews"`
	} `json:"examined"`
	Gate     *flow.GateStatus   `json:"gate"`
	Delivery flow.Delivery      `json:"delivery"`
	Spend    cost.Spend         `json:"spend"`
	Hold     *flow.Pause        `json:"hold"`
	Inbox    []workflows.Signal `json:"inbox"`
}

type policy struct {
	flow.Policy
	Attempts      int `json:"attempts"`
	Continuations int `json:"continuations"`
}

type task struct {
	ID                 string   `json:"id"`
	Counters           counters `json:"counters"`
	OutOfContinuations bool     `json:"out_of_continuations"`
	Unchecked          bool     `json:"unchecked"`
	Taken              bool     `json:"taken"`
	Question           string   `json:"question"`
	Answers            int      `json:"answers"`
	Holds              []string `json:"holds"`

	// seen is when history last spoke of the task, so that a later decision in the journal overrules it.
	seen  time.Time
	child *child
}

type counters struct {
	flow.Counters
	Proposed  agent.Kind `json:"proposed"`
	ExpectRed bool       `json:"expect_red"`
}

func (c counters) current() flow.Counters {
	if c.Proposed != "" {
		c.Proposal = &flow.Proposal{Noop: c.Proposed == agent.Noop, ExpectRed: c.ExpectRed}
	}
	return c.Counters
}

// message is any of the payloads between Feature and Task: an input, a checkpoint or a result.
type message struct {
	Task      string      `json:"task"`
	Team      int         `json:"team"`
	Held      []flow.Work `json:"held"`
	Counters  counters    `json:"counters"`
	Ending    string      `json:"ending"`
	Work      flow.Work   `json:"work"`
	Unchecked bool        `json:"unchecked"`
	Reason    string      `json:"reason"`
	Hold      *flow.Pause `json:"hold"`
	Spend     cost.Spend  `json:"spend"`
}

// step is the input of any activity.
type step struct {
	// kind is the activity's type.
	kind      string
	Task      string `json:"task"`
	Iteration int    `json:"iteration"`
	Round     int    `json:"round"`
	Phase     string `json:"phase"`
	Final     bool   `json:"final"`
	Commit    string `json:"commit"`
	Role      string `json:"role"`
	Reviewer  string `json:"reviewer"`
	Trigger   string `json:"trigger"`
	To        string `json:"to"`
	Permit    struct {
		Agent     string  `json:"agent"`
		BudgetUSD float64 `json:"budget_usd"`
	} `json:"permit"`
}

type opened struct {
	Refusal      string `json:"refusal"`
	Policy       policy `json:"policy"`
	Head         string `json:"head"`
	From         string `json:"from"`
	Only         string `json:"only"`
	SkipBlockers bool   `json:"skip_blockers"`
	Indexed      bool   `json:"indexed"`
}

type landing struct {
	Head    string      `json:"head"`
	Landed  []flow.Work `json:"landed"`
	Bounced []struct {
		Task     string `json:"task"`
		Conflict bool   `json:"conflict"`
	} `json:"bounced"`
}
