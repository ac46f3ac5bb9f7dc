package flow

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl/internal/cost"
)

// The roles that permits are for. A reviewer's is Reviewer(name).
const (
	Implementer = "implement"
	Researcher  = "research"
	Lead        = "lead"
	Operator    = "operator"
)

// Reviewer returns the role of the reviewer with this name.
func Reviewer(name string) string { return "review-" + name }

const (
	// warnAt is the part of the budget at which people are warned.
	warnAt = 0.8
	// reservePart of what is left is kept for the lead and the operator.
	reservePart = 0.1
	// usefulShare is the least, in USD, that an agent is started with while another will give some back.
	usefulShare = 1.0
	// operatorLife frees the share of an operator whose workflow was terminated.
	operatorLife = time.Hour
)

// Ledger is what has been spent, and what the launches in flight may still spend.
type Ledger struct {
	Spend   cost.Spend `json:"spend"`
	Permits []Permit   `json:"permits,omitempty"`
	// Warned is the budget of which 80% has been announced.
	Warned float64 `json:"warned,omitempty"`
}

// Permit pays for one launch. Its share of the budget is held until it is settled.
type Permit struct {
	ID   string `json:"id"`
	Role string `json:"role"`
	// Agent names the role's agent or one of its fallbacks.
	Agent    string    `json:"agent"`
	ShareUSD float64   `json:"share_usd"`
	Expires  time.Time `json:"expires,omitzero"`
}

// Settlement ends a permit. It may come twice, or late.
type Settlement struct {
	Permit string `json:"permit,omitempty"`
	// Cost is that of the permit's launch, if there was one. Total is the feature's spend as the store had it then.
	Cost  cost.Spend `json:"cost,omitzero"`
	Total cost.Spend `json:"total,omitzero"`
}

func (p Permit) expired(now time.Time) bool { return !p.Expires.IsZero() && !p.Expires.After(now) }

// helps reports whether a role works beside the others, from the reserve, one launch at a time.
func helps(role string) bool { return role == Lead || role == Operator }

func (s *State) spent() float64 { return s.Ledger.Spend.Counted(s.Policy.BudgetGiven) }

// leastShare is what is too little for any work, so that the budget counts as spent.
func (s *State) leastShare() float64 { return min(0.1, s.Policy.BudgetUSD/20) }

func (s *State) budgetSpent() bool {
	return !cost.Reached(s.Policy.BudgetUSD-s.spent(), s.leastShare())
}

// share returns what a launch would get as one of so many side by side, or 0 if it has to wait.
func (s *State) share(role string, sharers int, now time.Time) float64 {
	left := s.Policy.BudgetUSD - s.spent()
	free, least := left, s.leastShare()
	for _, p := range s.Ledger.Permits {
		switch {
		case p.expired(now):
			continue
		case helps(role) && p.Role == role:
			return 0
		case !helps(role) && !helps(p.Role):
			least = usefulShare
		}
		free -= p.ShareUSD
	}
	wanted := free / 2
	if !helps(role) {
		reserve := left * reservePart
		if !cost.Reached(reserve, s.leastShare()) {
			reserve = 0
		}
		free, wanted = free-reserve, (left-reserve)/float64(max(sharers, 1))
	}
	share := min(free, max(wanted, usefulShare))
	if !cost.Reached(share, least) {
		return 0
	}
	return math.Floor(share*1e6+1e-3) / 1e6
}

// obstacle returns what keeps a role from launching until a person acts or a limit resets, or nil.
func (s *State) obstacle(role string, now time.Time) *Summary {
	if s.budgetSpent() {
		return waitFor(ForBudget, fmt.Sprintf("the budget of $%.2f is spent", s.Policy.BudgetUSD))
	}
	if agent, until := s.agentFor(role, now); agent == "" {
		return &Summary{State: FeatureWaiting, Reason: ForLimit, Until: until, Detail: "the agent is at its usage limit"}
	}
	return nil
}

// halted reports whether no agent may start for the feature's own work.
func (s *State) halted() bool { return s.Paused != nil || s.Cancelled }

// MustQueue reports whether a launch has only to wait for another one to give its share back.
func (s *State) MustQueue(role string, sharers int, now time.Time) bool {
	return !s.halted() && s.obstacle(role, now) == nil && s.share(role, sharers, now) == 0
}

func (s *State) mayLaunch(role string, sharers int, now time.Time) bool {
	return !s.halted() && s.obstacle(role, now) == nil && s.share(role, sharers, now) > 0
}

// Grant reserves a share of the budget for one launch, as one of so many side by side. It returns nil if there is none.
func (s *State) Grant(role string, sharers int, now time.Time) *Permit {
	if !s.mayLaunch(role, sharers, now) {
		return nil
	}
	p := Permit{ID: s.Instance + "/" + strconv.Itoa(s.NextSerial()), Role: role, ShareUSD: s.share(role, sharers, now)}
	p.Agent, _ = s.agentFor(role, now)
	s.Ledger.Permits = append(s.Ledger.Permits, p)
	return &p
}

// GrantOperator is Grant for the operator, who also answers while the feature is paused. Asking again under the same
// id gives the same permit.
func (s *State) GrantOperator(id string, now time.Time) (Permit, error) {
	if i := slices.IndexFunc(s.Ledger.Permits, func(p Permit) bool { return p.ID == id }); i >= 0 {
		return s.Ledger.Permits[i], nil
	}
	// There is one operator, so any earlier launch is over.
	s.Ledger.Permits = slices.DeleteFunc(s.Ledger.Permits, func(p Permit) bool { return p.Role == Operator })
	if wait := s.obstacle(Operator, now); wait != nil {
		return Permit{}, Decline("%s", wait.Detail)
	}
	p := Permit{ID: id, Role: Operator, ShareUSD: s.share(Operator, 1, now), Expires: now.Add(operatorLife)}
	if p.ShareUSD == 0 {
		return Permit{}, Decline("the agents at work hold what is left of the budget")
	}
	p.Agent, _ = s.agentFor(Operator, now)
	s.Ledger.Permits = append(s.Ledger.Permits, p)
	return p, nil
}

// Settle counts what a launch cost, and frees the rest of its share.
func (s *State) Settle(paid Settlement, now time.Time) {
	l := &s.Ledger
	if slices.ContainsFunc(l.Permits, func(p Permit) bool { return p.ID == paid.Permit }) {
		l.Spend = l.Spend.Plus(paid.Cost)
	}
	l.Permits = slices.DeleteFunc(l.Permits, func(p Permit) bool { return p.ID == paid.Permit || p.expired(now) })
	// The store may know of a launch that never reported here. While permits are out, its total may include theirs.
	if lacking, lacks := l.Spend.Lacks(paid.Total); lacks && len(l.Permits) == 0 {
		l.Spend = l.Spend.Plus(lacking)
	}
	if budget := s.Policy.BudgetUSD; l.Warned != budget && cost.Reached(s.spent(), warnAt*budget) {
		l.Warned = budget
		s.Log("budget.warning", "", fmt.Sprintf("$%.2f of the budget of $%.2f is spent", s.spent(), budget))
	}
}

// setBudget replaces the budget. Agents whose shares no longer fit are stopped, to start again with new ones.
func (s *State) setBudget(usd float64, given bool) {
	before := s.Policy.BudgetUSD - s.spent()
	s.Policy.BudgetUSD, s.Policy.BudgetGiven = usd, given
	left, held := usd-s.spent(), 0.0
	for _, p := range s.Ledger.Permits {
		held += p.ShareUSD
	}
	if left >= before || cost.Reached(left, held) {
		return
	}
	for _, t := range s.Tasks {
		if t.Worker != nil && t.Worker.Permit != nil {
			t.Worker.Interrupted = true
		}
	}
	s.Doing.dropped = s.Doing.Kind != Land
}
